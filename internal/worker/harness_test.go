//go:build linux

package worker

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/allot/allot/internal/protocol"
	"github.com/allot/allot/internal/testenv"
)

const testCap = 1 << 20 // of output

// TestMain makes the test binary answer to `worker`, as the real one does.
func TestMain(m *testing.M) {
	if len(os.Args) != 4 || os.Args[1] != "worker" {
		os.Exit(m.Run())
	}
	s := defaults()
	s.batchCap, s.attachedCap = testCap, testCap/2
	if filepath.Base(os.Args[3]) == "impatient" {
		s.idleExit = 2 * time.Second
	}
	if err := run(context.Background(), os.Args[3], s); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// A rig plays the server to a real worker.
type rig struct {
	t        testing.TB
	stateDir string
	dir      string // where jobs run; open to all
	last     uint64
	outcomes map[uint64]protocol.Exited

	mu sync.Mutex // for attached clients, which dial from goroutines of their own
	*protocol.Worker
}

func newRig(t testing.TB) *rig { return newRigIn(t, filepath.Join(t.TempDir(), "state")) }

func newRigIn(t testing.TB, stateDir string) *rig {
	t.Helper()
	dir := t.TempDir()
	must(t, os.Chmod(filepath.Dir(dir), 0o755))
	must(t, os.Chmod(dir, 0o777))
	r := &rig{t: t, stateDir: stateDir, dir: dir, outcomes: map[uint64]protocol.Exited{}}
	r.connect()
	t.Cleanup(func() {
		if w, err := Find(context.Background(), stateDir); err == nil {
			w.Send(protocol.Shutdown{})
			awaitEnd(context.Background(), w)
		}
		r.awaitGone()
		if log, _ := os.ReadFile(homeOf(stateDir).log()); t.Failed() || bytes.Contains(log, []byte("DATA RACE")) {
			t.Errorf("the worker's log:\n%s", log)
		}
	})
	return r
}

func (r *rig) connect() {
	r.t.Helper()
	w, err := Local(r.t.Context(), r.stateDir)
	must(r.t, err)
	r.mu.Lock()
	r.Worker = w
	r.mu.Unlock()
	for _, e := range w.Hello.Outcomes {
		r.outcomes[e.Attempt] = e
	}
}

func (r *rig) upgrade() {
	r.t.Helper()
	r.Send(protocol.Upgrade{Path: "/proc/self/exe"})
	awaitEnd(r.t.Context(), r.Worker)
	r.connect()
}

// awaitGone waits for the worker to exit, and checks that it took its cgroups along.
func (r *rig) awaitGone() {
	r.t.Helper()
	testenv.Eventually(r.t, "the worker has exited", func() bool { return !alive(r.Hello.PID) })
	checkRemoved(r.t, r.Hello.Enforcement)
}

func checkRemoved(t testing.TB, e protocol.Enforcement) {
	t.Helper()
	for _, dir := range e.Cgroups {
		if _, err := os.Stat(strings.TrimSuffix(dir, "/slots")); err == nil {
			t.Errorf("%s is left behind", dir)
		}
	}
}

// needs ends a test of what only the kernel can enforce.
func (r *rig) needs(f protocol.Feature) {
	r.t.Helper()
	if r.Hello.Enforcement.By(f) != protocol.ByKernel {
		testenv.Lacks(r.t, "a cgroup with the "+string(f)+" controller")
	}
}

func (r *rig) command(argv ...string) protocol.Start {
	r.last++
	return protocol.Start{
		Attempt: r.last, Job: "7", Task: 3, Number: 1,
		Argv: argv, Env: []string{"PATH=/usr/bin:/bin"}, Dir: r.dir, Umask: 0o022,
		UID: uint32(os.Geteuid()), GID: uint32(os.Getegid()),
		MilliCPU: 1000, Granted: 1000, Burst: true, Memory: 256 << 20,
	}
}

func (r *rig) shell(script string) protocol.Start { return r.command("sh", "-c", script) }

func (r *rig) start(s protocol.Start) uint64 {
	r.Send(s)
	return s.Attempt
}

func (r *rig) wait(id uint64) protocol.Exited {
	r.t.Helper()
	w := r.Worker
	defer time.AfterFunc(2*time.Minute, func() { _ = w.Close() }).Stop() // ends a hang
	for {
		if e, ok := r.outcomes[id]; ok {
			return e
		}
		batch, err := w.Recv()
		must(r.t, err)
		for _, e := range batch {
			r.outcomes[e.Attempt] = e
		}
	}
}

func (r *rig) output(id uint64) string {
	r.t.Helper()
	stream, err := r.Output(id, false)
	must(r.t, err)
	defer stream.Close()
	text, err := io.ReadAll(stream)
	must(r.t, err)
	return string(text)
}

func (r *rig) run(s protocol.Start) (protocol.Exited, string) {
	r.t.Helper()
	return r.wait(r.start(s)), r.output(s.Attempt)
}

func (r *rig) expect(s protocol.Start, want string) {
	r.t.Helper()
	if e, got := r.run(s); e.ExitCode != 0 || got != want {
		r.t.Errorf("%q exited %d with %q, want 0 with %q", s.Argv, e.ExitCode, got, want)
	}
}

func (r *rig) awaitOutput(id uint64, text string) {
	r.t.Helper()
	testenv.Eventually(r.t, "the job prints "+text, func() bool { return strings.Contains(r.output(id), text) })
}

// pid waits for a job to write a pid, and a newline, to a file.
func (r *rig) pid(name string) (pid int) {
	r.t.Helper()
	testenv.Eventually(r.t, "the job writes "+name, func() bool {
		text, _ := os.ReadFile(filepath.Join(r.dir, name))
		pid, _ = strconv.Atoi(strings.TrimSpace(string(text)))
		return bytes.HasSuffix(text, []byte("\n"))
	})
	return pid
}

// gate returns shell text that waits until the function is called.
func (r *rig) gate() (string, func()) {
	r.t.Helper()
	r.last++
	path := filepath.Join(r.dir, "gate"+strconv.FormatUint(r.last, 10))
	must(r.t, unix.Mkfifo(path, 0o666))
	fifo, err := os.OpenFile(path, os.O_RDWR, 0)
	must(r.t, err)
	r.t.Cleanup(func() { _ = fifo.Close() })
	return "read _ <" + path, func() {
		_, err := fifo.WriteString("\n")
		must(r.t, err)
	}
}

func (r *rig) file(name, text string, mode os.FileMode) string {
	r.t.Helper()
	path := filepath.Join(r.dir, name)
	must(r.t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(r.t, os.WriteFile(path, []byte(text), mode))
	return path
}

func (r *rig) usage() map[uint64]protocol.Usage {
	r.t.Helper()
	usage, err := r.Measure(r.t.Context())
	must(r.t, err)
	return usage
}

// alive is true until a process has given up its memory.
func alive(pid int) bool {
	sizes, err := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid))
	return err == nil && !bytes.HasPrefix(sizes, []byte("0 "))
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// daemon is shell text for a process that leaves its parent, its session and its environment.
const daemon = `(setsid env -i /bin/sh -c 'echo $$ >daemon; exec /bin/sleep 600' >/dev/null 2>&1 &); `

const spin = `while :; do :; done`

// hold is shell text that takes some memory, and keeps it until it is killed.
func hold(megabytes int) string {
	return fmt.Sprintf("dd if=/dev/zero bs=%dM count=1 2>/dev/null | sleep 600", megabytes)
}
