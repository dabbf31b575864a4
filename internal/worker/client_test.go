//go:build linux

package worker

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/allot/allot/client/attach"
	"github.com/allot/allot/internal/protocol"
	"github.com/allot/allot/internal/testenv"
)

// attach starts a client, and returns a function that waits for it.
func (r *rig) attach(id uint64, c attach.Client) func() (attach.Status, error) {
	c.Dial = func(context.Context) (io.ReadWriteCloser, error) {
		r.mu.Lock()
		defer r.mu.Unlock()
		return r.Attach(id)
	}
	var status attach.Status
	done := make(chan error, 1)
	go func() {
		var err error
		status, err = c.Run(r.t.Context())
		done <- err
	}()
	return func() (attach.Status, error) {
		err := <-done
		return status, err
	}
}

func attached(s protocol.Start) protocol.Start {
	s.Attached = true
	return s
}

func (r *rig) runAttached(s protocol.Start, c attach.Client) attach.Status {
	r.t.Helper()
	wait := r.attach(s.Attempt, c) // before Start, which it may overtake
	r.Send(attached(s))
	status, err := wait()
	must(r.t, err)
	return status
}

func TestAttachedStreamsPassThrough(t *testing.T) {
	r := newRig(t)
	var stdout, stderr bytes.Buffer
	s := r.shell(`cat; echo err >&2; exit 3`)
	status := r.runAttached(s, attach.Client{Stdin: strings.NewReader("in\n"), Stdout: &stdout, Stderr: &stderr})
	if status.ExitCode != 3 || stdout.String() != "in\n" || stderr.String() != "err\n" || r.wait(s.Attempt).OutputBytes != 7 {
		t.Errorf("got %+v, %q and %q", status, &stdout, &stderr)
	}
	if _, err := r.attach(s.Attempt, attach.Client{})(); !errors.Is(err, attach.ErrGone) {
		t.Errorf("attaching after the end gave %v", err)
	}

	stdout.Reset()
	s = r.shell(`echo 1; echo 2 >&2; echo 3`)
	s.MergeOutput = true
	if r.runAttached(s, attach.Client{Stdout: &stdout}); stdout.String() != "1\n2\n3\n" {
		t.Errorf("merged, got %q", &stdout)
	}
	if status := r.runAttached(r.command("no-such-program"), attach.Client{}); status.ExitCode != 127 || status.Failure == "" {
		t.Errorf("a missing program gave %+v", status)
	}
}

func TestAttachedJobTakesOnlyTheStdinThatItReads(t *testing.T) {
	r := newRig(t)
	input := "one\ntwo\n" + strings.Repeat("rest\n", 5000)
	file, err := os.Open(r.file("input", input, 0o644))
	must(t, err)
	defer file.Close()
	pipe, feed, err := os.Pipe()
	must(t, err)
	defer pipe.Close()
	go func() {
		_, _ = feed.WriteString(input)
		_ = feed.Close()
	}()
	for _, stdin := range []*os.File{file, pipe} {
		var stdout bytes.Buffer
		for _, script := range []string{"true", "read a; echo $a", "true", "read a; echo $a"} {
			r.runAttached(r.shell(script), attach.Client{Stdin: stdin, Stdout: &stdout})
		}
		rest, err := io.ReadAll(stdin)
		must(t, err)
		if stdout.String() != input[:8] || string(rest) != input[8:] {
			t.Errorf("from %s the jobs read %q and left %d bytes of %d", stdin.Name(), &stdout, len(rest), len(input)-8)
		}
	}
}

func TestAttachedJobGetsSIGPIPE(t *testing.T) {
	r := newRig(t)
	reader, stdout, err := os.Pipe()
	must(t, err)
	defer stdout.Close()
	must(t, reader.Close())
	if status := r.runAttached(r.command("yes"), attach.Client{Stdout: stdout}); status.Signal != int(unix.SIGPIPE) {
		t.Errorf("got %+v", status)
	}
}

func TestAttachedJobHearsSignalsEvenWhenFrozen(t *testing.T) {
	r := newRig(t)
	id := r.start(attached(r.shell(`trap 'echo usr1' USR1; echo ready; ` + spin)))
	signals := make(chan os.Signal, 1)
	// A stdin that the job never reads must not hold them up.
	wait := r.attach(id, attach.Client{Signals: signals, Stdin: rand.NewChaCha8([32]byte{})})
	r.awaitOutput(id, "ready")
	signals <- unix.SIGUSR1
	r.awaitOutput(id, "usr1")
	r.freeze(id)
	signals <- unix.SIGINT
	if status, err := wait(); err != nil || status.ExitCode != 130 || status.Stopped {
		t.Errorf("got %+v, %v", status, err)
	}
}

func TestAttachedBytesSurviveLostServersAndUpgrades(t *testing.T) {
	r := newRig(t)
	input := make([]byte, 6<<20)
	_, _ = rand.NewChaCha8([32]byte{1}).Read(input)
	results, stdout := io.Pipe()
	id := r.start(attached(r.command("cat")))
	wait := r.attach(id, attach.Client{Stdin: bytes.NewReader(input), Stdout: stdout})
	got := make([]byte, len(input))
	for i := range 12 {
		_, err := io.ReadFull(results, got[i<<19:][:1<<19])
		must(t, err)
		if i%3 == 0 {
			r.upgrade()
		} else {
			r.connect() // which cuts the connection before
		}
	}
	if status, err := wait(); err != nil || status.ExitCode != 0 || !bytes.Equal(got, input) {
		t.Errorf("got %+v, %v; the bytes are equal: %v", status, err, bytes.Equal(got, input))
	}
	if kept := r.output(id); !strings.HasPrefix(kept, string(input[:testCap/2])+"\n[allot: output truncated") {
		t.Errorf("the log has %d bytes", len(kept))
	}
}

func TestAttachedOutputWaitsForASlowClientButTheSlotDoesNot(t *testing.T) {
	r := newRig(t)
	id := r.start(attached(r.command("head", "-c", "280000", "/dev/zero"))) // more than a window, less than that and a pipe
	r.wait(id)
	r.Send(protocol.Forget{Attempt: id})
	if r.upgrade(); len(r.Hello.Attached) != 1 {
		t.Fatalf("got %+v", r.Hello)
	}
	var stdout bytes.Buffer
	if _, err := r.attach(id, attach.Client{Stdout: &stdout})(); err != nil || stdout.Len() != 280000 {
		t.Errorf("got %d bytes, %v", stdout.Len(), err)
	}
	testenv.Eventually(t, "the stream is dropped", func() bool {
		r.connect()
		return len(r.Hello.Attached) == 0
	})
}

func TestAttachedJobRunsOnAfterDetach(t *testing.T) {
	r := newRig(t)
	id := r.start(attached(r.shell(`echo ready; head -c 3000000 /dev/zero && cat`)))
	r.awaitOutput(id, "ready")
	r.Send(protocol.Detach{Attempt: id})
	if e := r.wait(id); e.ExitCode != 0 {
		t.Errorf("got %+v", e)
	}
}
