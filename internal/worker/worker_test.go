//go:build linux

package worker

import (
	"bufio"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/allot/allot/internal/protocol"
	"github.com/allot/allot/internal/testenv"
)

func TestLifeGoesOnWithoutAServer(t *testing.T) {
	r := newRig(t)
	wait, open := r.gate()
	s := r.shell(`echo once >>ran; echo $$ >pid; ` + wait + `; echo late; exit 3`)
	r.Send(s, s)
	pid, first := r.pid("pid"), r.Hello
	must(t, r.Close())

	r.connect()
	if h := r.Hello; h.Incarnation != first.Incarnation || len(h.Live) != 1 || h.Live[0].Attempt != s.Attempt {
		t.Fatalf("got %+v", h)
	}
	r.Send(s)
	must(t, r.Close())
	open()
	testenv.Eventually(t, "the outcome is in a hello", func() bool {
		r.connect()
		return len(r.Hello.Outcomes) == 1
	})
	if e := r.wait(s.Attempt); e.ExitCode != 3 || alive(pid) || r.output(s.Attempt) != "late\n" {
		t.Errorf("got %+v", e)
	}
	r.Send(s, protocol.Forget{Attempt: s.Attempt}, s)
	r.expect(r.command("cat", "ran"), "once\n")
	if r.connect(); len(r.Hello.Outcomes) != 1 || r.Hello.Outcomes[0].Attempt == s.Attempt {
		t.Errorf("after Forget, got %+v", r.Hello.Outcomes)
	}
}

func TestLifeAfterACrashClearsUp(t *testing.T) {
	r := newRig(t)
	ended := r.start(r.shell("exit 5"))
	r.wait(ended)
	id := r.start(r.shell(daemon + spin))
	pid, crashed := r.pid("daemon"), r.Hello
	r.freeze(id)
	must(t, unix.Kill(crashed.PID, unix.SIGKILL))
	awaitEnd(t.Context(), r.Worker)

	r.connect()
	h := r.Hello
	if h.Incarnation == crashed.Incarnation || len(h.Live) != 0 || h.Outcomes[0].ExitCode != 5 || alive(pid) {
		t.Errorf("got %+v, and the daemon is alive: %v", h, alive(pid))
	}
	checkRemoved(t, crashed.Enforcement)
}

func TestLifeAcrossAnUpgrade(t *testing.T) {
	r := newRig(t)
	wait, open := r.gate()
	talker := r.start(r.shell(`echo before; ` + wait + `; echo after; exit 4`))
	frozen := r.start(r.shell(daemon + spin))
	pid, old := r.pid("daemon"), r.Hello
	r.awaitOutput(talker, "before")
	r.Send(protocol.SetCPU{Attempt: frozen})

	r.Send(protocol.Upgrade{Path: "/no/such/program"})
	awaitEnd(t.Context(), r.Worker)
	r.connect()
	r.upgrade()
	if h := r.Hello; h.PID != old.PID || h.Incarnation != old.Incarnation || len(h.Live) != 2 || h.Live[1].Granted != 0 {
		t.Fatalf("got %+v", h)
	}
	open()
	if e := r.wait(talker); e.ExitCode != 4 || r.output(talker) != "before\nafter\n" {
		t.Errorf("got %+v and %q", e, r.output(talker))
	}
	r.expect(r.command("ls", "/proc/self/fd"), "0\n1\n2\n3\n")
	r.Send(protocol.Stop{Attempt: frozen, Grace: time.Hour})
	if e := r.wait(frozen); e.Signal != unix.SIGTERM || alive(pid) {
		t.Errorf("got %+v, and the daemon is alive: %v", e, alive(pid))
	}
}

func TestNoOutcomeIsLostToUpgrades(t *testing.T) {
	r := newRig(t)
	for range 5 {
		for range 20 {
			r.start(r.shell("echo out; exit 9"))
		}
		r.upgrade()
	}
	for id := range r.last {
		if e := r.wait(id + 1); e.ExitCode != 9 || r.output(id+1) != "out\n" {
			t.Errorf("got %+v and %q", e, r.output(id+1))
		}
	}
}

func TestAWorkerOfAnotherBuildIsUpgraded(t *testing.T) {
	self, err := os.ReadFile("/proc/self/exe")
	must(t, err)
	other, stateDir := filepath.Join(t.TempDir(), "allot"), t.TempDir()
	must(t, os.WriteFile(other, append(self, 0), 0o755))
	old := exec.Command(other, "worker", "--state-dir", stateDir)
	must(t, old.Start())
	t.Cleanup(func() { _ = old.Wait() })
	testenv.Eventually(t, "the other build answers", func() bool {
		w, err := Find(t.Context(), stateDir)
		return err == nil && w.Close() == nil && w.Hello.Build != Build()
	})
	if h := newRigIn(t, stateDir).Hello; h.Build != Build() || h.PID != old.Process.Pid {
		t.Errorf("got %+v, want build %s in process %d", h, Build(), old.Process.Pid)
	}
}

func TestEveryWayOfEndingLeavesNothing(t *testing.T) {
	for name, c := range map[string]struct {
		end  func(*rig)
		lost bool
	}{
		"shutdown": {func(r *rig) { r.Send(protocol.Shutdown{}) }, false},
		"SIGTERM":  {func(r *rig) { must(r.t, unix.Kill(r.Hello.PID, unix.SIGTERM)) }, true},
		"deletion": {func(r *rig) { must(r.t, os.RemoveAll(r.stateDir)) }, true},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			id := r.start(r.shell(daemon + "sleep 600"))
			pid := r.pid("daemon")
			r.Send(protocol.SetCPU{Attempt: id})
			c.end(r)
			if e := r.wait(id); !e.Stopped || e.Lost != c.lost || e.ExitCode == 0 || alive(pid) {
				t.Errorf("got %+v, and the daemon is alive: %v", e, alive(pid))
			}
			r.awaitGone()
			if _, err := Find(t.Context(), r.stateDir); !errors.Is(err, ErrNotRunning) {
				t.Errorf("Find gave %v", err)
			}
		})
	}
}

func TestAnIdleWorkerExitsAndKeepsItsOutcomes(t *testing.T) {
	t.Parallel()
	r := newRigIn(t, filepath.Join(t.TempDir(), "impatient"))
	r.run(r.shell("exit 6"))
	must(t, r.Close())
	r.awaitGone()
	if r.connect(); len(r.Hello.Outcomes) != 1 || r.Hello.Outcomes[0].ExitCode != 6 {
		t.Errorf("got %+v", r.Hello.Outcomes)
	}
}

func TestWorkersDoNotCollide(t *testing.T) {
	a, b := newRig(t), newRigIn(t, filepath.Join(t.TempDir(), strings.Repeat("long", 50)))
	wait, open := a.gate()
	id := a.start(a.shell("echo ready; " + wait))
	a.awaitOutput(id, "ready")
	b.expect(b.command("echo", "b"), "b\n")
	b.Send(protocol.Shutdown{})
	b.awaitGone()

	second, err := exec.Command("/proc/self/exe", "worker", "--state-dir", a.stateDir).CombinedOutput()
	if err == nil || !strings.Contains(string(second), "another worker") {
		t.Errorf("a second worker on one directory gave %v: %s", err, second)
	}
	open()
	if e := a.wait(id); e.ExitCode != 0 {
		t.Errorf("got %+v", e)
	}
}

func TestAWorkerThatCannotStartSaysWhy(t *testing.T) {
	stateDir := t.TempDir()
	must(t, os.MkdirAll(homeOf(stateDir).path(journalName), 0o700))
	if _, err := Local(t.Context(), stateDir); err == nil || !strings.Contains(err.Error(), "is a directory") {
		t.Errorf("got %v", err)
	}
}

func TestOutputIsFollowedCappedAndRemoved(t *testing.T) {
	r := newRig(t)
	wait, open := r.gate()
	id := r.start(r.shell(`echo first; ` + wait + `; head -c 3000000 /dev/zero`))
	stream, err := r.Output(id, true)
	must(t, err)
	defer stream.Close()
	lines := bufio.NewReader(stream)
	if line, err := lines.ReadString('\n'); line != "first\n" {
		t.Fatalf("got %q, %v", line, err)
	}
	open()
	rest, err := io.ReadAll(lines)
	must(t, err)
	mark := strings.TrimLeft(string(rest), "\x00")
	if len(rest)-len(mark) != testCap-len("first\n") || !strings.Contains(mark, "truncated: only the first 1.0 MiB") {
		t.Errorf("got %d bytes, ending %q", len(rest), mark)
	}
	if e := r.wait(id); e.ExitCode != 0 || e.OutputBytes != int64(len("first\n")+len(rest)) {
		t.Errorf("got %+v", e)
	}
	r.Send(protocol.RemoveOutput{Attempts: []uint64{id, 999}})
	testenv.Eventually(t, "the output is gone", func() bool { return r.output(id) == "" })
}
