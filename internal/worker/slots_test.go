//go:build linux

package worker

import (
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/allot/allot/internal/protocol"
	"github.com/allot/allot/internal/testenv"
)

// The guest says in ALLOT_TEST_WANT what its machine must give: the mode, and what enforces memory.
func TestSlotsSayWhatHolds(t *testing.T) {
	h := newRig(t).Hello
	if h.Capacity.MilliCPU <= 0 || h.Capacity.Memory <= 0 || len(h.Enforcement.Controls) != 6 {
		t.Errorf("got %+v", h)
	}
	for _, c := range h.Enforcement.Controls {
		if explained := c.Why != "" && c.Mend != ""; explained == (c.By == protocol.ByKernel) {
			t.Errorf("want a cause and a mend just where the kernel does not enforce, got %+v", c)
		}
	}
	got := string(h.Enforcement.Mode) + "," + string(h.Enforcement.By(protocol.FeatureMemory))
	if want := os.Getenv("ALLOT_TEST_WANT"); want != "" && got != want {
		t.Errorf("got %s, want %s: %+v", got, want, h.Enforcement)
	}
}

func TestSlotsKillWhatAJobLeavesBehind(t *testing.T) {
	r := newRig(t)
	wait, open := r.gate()
	id := r.start(r.shell(daemon + wait))
	pid := r.pid("daemon")
	open()
	if e := r.wait(id); e.ExitCode != 0 || alive(pid) {
		t.Errorf("got %+v, and the daemon is alive: %v", e, alive(pid))
	}
	r.expect(r.command("echo", "next"), "next\n")
}

func TestSlotsEndAWholeJobOverItsMemoryAndNoOther(t *testing.T) {
	r := newRig(t)
	wait, open := r.gate()
	neighbour := r.start(r.shell(wait))
	s := r.shell(`(` + hold(96) + `) & sleep 600`)
	s.Memory = 32 << 20
	if e, _ := r.run(s); !e.OutOfMemory || e.ExitCode != 137 || e.PeakMemory < 24<<20 {
		t.Errorf("got %+v", e)
	}
	open()
	if e := r.wait(neighbour); e.ExitCode != 0 || e.OutOfMemory {
		t.Errorf("the neighbour got %+v", e)
	}
	if e, _ := r.run(r.command("true")); e.OutOfMemory || e.PeakMemory > 4<<20 {
		t.Errorf("the next job got %+v", e)
	}
}

func TestSlotsSuspendWithoutLosingWork(t *testing.T) {
	r := newRig(t)
	s := r.shell(`echo ready; until [ -e finish ]; do :; done; echo done`)
	id := r.start(s)
	r.awaitOutput(id, "ready")
	r.freeze(id)
	r.file("finish", "", 0o644)
	r.expect(r.command("echo", "meanwhile"), "meanwhile\n")
	if got := r.output(id); got != "ready\n" {
		t.Errorf("a frozen job wrote %q", got)
	}
	r.Send(protocol.SetCPU{Attempt: id, Granted: s.MilliCPU})
	if e := r.wait(id); e.ExitCode != 0 || r.output(id) != "ready\ndone\n" {
		t.Errorf("got %+v and %q", e, r.output(id))
	}
}

// freeze suspends a busy attempt, and waits until another has had CPU time while it had none.
func (r *rig) freeze(id uint64) {
	r.t.Helper()
	r.Send(protocol.SetCPU{Attempt: id})
	clock := r.start(r.shell(spin))
	since := r.usage()
	testenv.Eventually(r.t, "the job stands still", func() bool {
		now := r.usage()
		if now[id].CPU != since[id].CPU {
			since = now
		}
		return now[clock].CPU-since[clock].CPU > 200*time.Millisecond
	})
	r.Send(protocol.Stop{Attempt: clock})
	r.wait(clock)
}

func TestSlotsStopGently(t *testing.T) {
	r := newRig(t)
	// The outer shell dies at once; the inner one still gets to save its work.
	id := r.start(r.shell(`sh -c 'trap "/bin/echo saving; /bin/echo saved; exit" USR1; echo ready; ` + spin + `'; true`))
	r.awaitOutput(id, "ready")
	r.freeze(id)
	stop := protocol.Stop{Attempt: id, Signal: unix.SIGUSR1, Grace: time.Hour}
	r.Send(stop, stop)
	if e := r.wait(id); !e.Stopped || e.Signal != unix.SIGUSR1 || r.output(id) != "ready\nsaving\nsaved\n" {
		t.Errorf("got %+v and %q", e, r.output(id))
	}
}

func TestSlotsKillWhatWillNotStop(t *testing.T) {
	r := newRig(t)
	id := r.start(r.shell(`trap '' TERM; ` + daemon + spin))
	pid := r.pid("daemon")
	r.Send(protocol.SetCPU{Attempt: id}, protocol.Stop{Attempt: id, Grace: time.Hour},
		protocol.Stop{Attempt: id, Grace: 10 * time.Millisecond})
	if e := r.wait(id); !e.Stopped || e.Signal != unix.SIGKILL || e.OutOfMemory || alive(pid) {
		t.Errorf("got %+v, and the daemon is alive: %v", e, alive(pid))
	}
}

func TestSlotsMeasureMemory(t *testing.T) {
	r := newRig(t)
	id := r.start(r.shell(hold(32)))
	testenv.Eventually(t, "the memory is seen", func() bool { return r.usage()[id].Memory >= 32<<20 })
	r.Send(protocol.Stop{Attempt: id})
	if e := r.wait(id); e.PeakMemory < 32<<20 || e.PeakMemory > 48<<20 || e.Duration <= 0 {
		t.Errorf("got %+v", e)
	}
}

func TestSlotsCarryNothingOver(t *testing.T) {
	r := newRig(t)
	r.run(r.shell("dd if=/dev/zero of=/dev/null bs=16M count=1"))
	busy := r.start(r.shell(spin))
	testenv.Eventually(t, "the job has worked", func() bool { return r.usage()[busy].CPU > 500*time.Millisecond })
	r.Send(protocol.Stop{Attempt: busy, Grace: time.Hour})
	before := r.wait(busy)
	for range 3 {
		if e, _ := r.run(r.command("true")); e.CPU > before.CPU/2 || e.PeakMemory > 4<<20 {
			t.Errorf("after %+v, got %+v", before, e)
		}
	}
}

func TestKernelSeesAShortPeakButNotPageCache(t *testing.T) {
	r := newRig(t)
	r.needs(protocol.FeatureMemory)
	if e, _ := r.run(r.shell("dd if=/dev/zero of=/dev/null bs=48M count=1")); e.PeakMemory < 46<<20 {
		t.Errorf("a short peak gave %+v", e)
	}
	var disk unix.Statfs_t
	must(t, unix.Statfs(r.dir, &disk))
	if disk.Type == unix.TMPFS_MAGIC {
		return // where files are memory, not cache
	}
	if e, _ := r.run(r.shell("dd if=/dev/zero of=big bs=64k count=1024")); e.ExitCode != 0 || e.PeakMemory > 16<<20 {
		t.Errorf("writing a file gave %+v", e)
	}
}

func TestKernelHoldsAJobFromItsFirstInstruction(t *testing.T) {
	r := newRig(t)
	r.needs(protocol.FeaturePids)
	if _, got := r.run(r.command("cat", "/proc/self/cgroup")); !strings.Contains(got, "/slot-") {
		t.Errorf("the job is in %q", got)
	}
	s := r.shell(`for i in 1 2 3 4 5 6 7 8 9; do sleep 600 & echo started $i; done`)
	s.Processes = 5
	if e, got := r.run(s); e.ExitCode == 0 || strings.Contains(got, "started 5") {
		t.Errorf("got %+v and %q", e, got)
	}
}

func TestKernelSurvivesTheSmallestSlots(t *testing.T) {
	r := newRig(t)
	s := r.shell(hold(32))
	s.Memory = 1
	if e, _ := r.run(s); !e.OutOfMemory {
		t.Errorf("a byte of memory gave %+v", e)
	}
	s = r.shell(spin)
	s.MilliCPU, s.Granted, s.Burst = 1, 1, false
	id := r.start(s)
	testenv.Eventually(t, "the job runs", func() bool { return r.usage()[id].CPU > 0 })
	r.Send(protocol.Stop{Attempt: id})
	if e := r.wait(id); e.Signal != unix.SIGKILL {
		t.Errorf("a thousandth of a vcore gave %+v", e)
	}
}

func TestKernelCapsCPU(t *testing.T) {
	r := newRig(t)
	r.needs(protocol.FeatureCPU)
	const twoLoops = "(" + spin + ") & " + spin
	hard, throttled := r.shell(twoLoops), r.shell(twoLoops)
	hard.MilliCPU, hard.Granted, hard.Burst = 500, 500, false
	throttled.Granted = 250
	r.Send(hard, throttled)
	testenv.Eventually(t, "the jobs have worked", func() bool { return r.usage()[hard.Attempt].CPU > time.Second })
	r.Send(protocol.Stop{Attempt: hard.Attempt}, protocol.Stop{Attempt: throttled.Attempt})
	// A busy machine may give less, but none may give more.
	for _, s := range []protocol.Start{hard, throttled} {
		e := r.wait(s.Attempt)
		got := 1000 * e.CPU.Seconds() / e.Duration.Seconds()
		t.Logf("%d thousandths granted, %.0f used", s.Granted, got)
		if got > 1.2*float64(s.Granted) {
			t.Errorf("%d thousandths were granted, but %.0f used", s.Granted, got)
		}
	}
}

func TestKernelSharesCPUByVcores(t *testing.T) {
	r := newRig(t)
	r.needs(protocol.FeatureCPU)
	// On one core, so that the result is the weights' doing and not the load balancer's.
	var allowed unix.CPUSet
	must(t, unix.SchedGetaffinity(0, &allowed))
	core := 0
	for !allowed.IsSet(core) {
		core++
	}
	var one unix.CPUSet
	one.Set(core)
	sizes := map[uint64]int64{}
	for _, milli := range []int64{150, 100, 50} {
		s := r.shell(`echo $$ >pid$ALLOT_TASK_INDEX; ` + spin)
		s.MilliCPU, s.Granted, s.Task = milli, milli, int64(len(sizes))
		id := r.start(s)
		must(t, unix.SchedSetaffinity(r.pid("pid"+string(rune('0'+s.Task))), &one))
		sizes[id] = milli
	}
	before := r.usage()
	var now map[uint64]protocol.Usage
	var total time.Duration
	testenv.Eventually(t, "the jobs have worked", func() bool {
		now, total = r.usage(), 0
		for id := range sizes {
			total += now[id].CPU - before[id].CPU
		}
		return total > 1500*time.Millisecond
	})
	for id, milli := range sizes {
		got := 300 * float64(now[id].CPU-before[id].CPU) / float64(total)
		if got < 0.9*float64(milli) || got > 1.1*float64(milli) {
			t.Errorf("a slot of %d thousandths in 300 got %.0f", milli, got)
		}
	}
}
