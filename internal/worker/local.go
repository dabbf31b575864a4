//go:build linux

package worker

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/allot/allot/internal/cgroup"
	"github.com/allot/allot/internal/protocol"
)

// ErrNotRunning means that a state directory has no worker.
var ErrNotRunning = errors.New("no worker is running")

// startTimeout bounds finding, starting or upgrading a worker, should the caller's context not.
const startTimeout = time.Minute

// Local returns a connection to the worker of a state directory. If there is none, it starts this
// same executable as `worker --state-dir DIR`, detached, and that command must call [Run]. A worker
// of another build is upgraded in place first. Call it again whenever the connection ends.
//
// A worker serves one connection: a new one ends the one before.
func Local(ctx context.Context, stateDir string) (*protocol.Worker, error) {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	dir, err := makeHome(stateDir)
	if err != nil {
		return nil, err
	}
	program, err := os.Executable()
	if err != nil {
		return nil, fmt.Errorf("cannot find this program, to start a worker: %w", err)
	}
	w, err := findOrStart(ctx, dir, program)
	if err == nil && w.Hello.Build != Build() {
		w.Send(protocol.Upgrade{Path: ownImage()})
		awaitEnd(ctx, w)
		w, err = findOrStart(ctx, dir, program)
	}
	if err != nil {
		return nil, err
	}
	if w.Hello.Version != protocol.Version {
		_ = w.Close()
		return nil, fmt.Errorf("the worker (process %d) speaks protocol %d, not %d, and could not be upgraded; see %s",
			w.Hello.PID, w.Hello.Version, protocol.Version, dir.log())
	}
	return w, nil
}

// Find connects to the worker of a state directory, and fails with [ErrNotRunning] if there is none.
func Find(ctx context.Context, stateDir string) (*protocol.Worker, error) {
	return homeOf(stateDir).connect(ctx)
}

// Build identifies the running executable.
func Build() string {
	sum := sha256.New()
	if exe, err := os.Open("/proc/self/exe"); err == nil {
		defer exe.Close()
		// The linker puts its hash of the whole program in the first pages.
		_, _ = io.CopyN(sum, exe, 16<<10)
		size, _ := exe.Seek(0, io.SeekEnd)
		fmt.Fprint(sum, size)
	}
	return hex.EncodeToString(sum.Sum(nil)[:8])
}

func awaitEnd(ctx context.Context, w *protocol.Worker) {
	defer context.AfterFunc(ctx, func() { _ = w.Close() })()
	for {
		if _, err := w.Recv(); err != nil { // outcomes come again in the next Hello
			return
		}
	}
}

func (h home) connect(ctx context.Context) (*protocol.Worker, error) {
	var conn net.Conn
	err := h.withSocket(func(path string) (err error) {
		conn, err = new(net.Dialer).DialContext(ctx, "unix", path)
		return err
	})
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ECONNREFUSED) {
		return nil, fmt.Errorf("%w in %s", ErrNotRunning, h)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot reach the worker in %s: %w", h, err)
	}
	return protocol.Connect(ctx, conn)
}

// findOrStart tries each way of starting a worker in turn, until one answers.
func findOrStart(ctx context.Context, dir home, program string) (*protocol.Worker, error) {
	ways := launchers([]string{program, "worker", "--state-dir", dir.stateDir()})
	var exited <-chan error // of the process started last, while it runs
	var failure error
	for pause := time.Millisecond; ; pause = min(pause+time.Millisecond, 50*time.Millisecond) {
		w, err := dir.connect(ctx)
		if err == nil {
			return w, nil
		}
		// A worker that holds the lock and does not answer is on its way in or out.
		if exited == nil && !dir.locked() {
			if len(ways) == 0 {
				return nil, fmt.Errorf("cannot start a worker: %w%s", failure, dir.lastWords())
			}
			exited, ways = launch(dir, ways[0]), ways[1:]
		}
		select {
		case failure = <-exited:
			exited = nil
		case <-time.After(pause):
		case <-ctx.Done():
			return nil, fmt.Errorf("the worker does not answer: %w; see %s", err, dir.log())
		}
	}
}

// launchers returns the commands that may start a worker, the best first. Under systemd and cgroup
// v2 that is a delegated scope, which also keeps the worker alive when the server's unit stops.
func launchers(worker []string) []*exec.Cmd {
	direct := &exec.Cmd{Path: ownImage(), Args: worker}
	run, err := exec.LookPath("systemd-run")
	if err != nil || !cgroup.WantsScope() {
		return []*exec.Cmd{direct}
	}
	scope := []string{
		"--scope", "--quiet", "--collect", "--description=Allot worker",
		"--property=Delegate=yes", "--property=TasksMax=infinity",
	}
	if os.Geteuid() != 0 {
		scope = append(scope, "--user")
	}
	return []*exec.Cmd{exec.Command(run, append(append(scope, "--"), worker...)...), direct}
}

// ownImage names the running program, even if its file has since been replaced or deleted.
func ownImage() string { return fmt.Sprintf("/proc/%d/exe", os.Getpid()) }

// launch starts a process that shares nothing with this one, and reports why it ended.
func launch(dir home, cmd *exec.Cmd) <-chan error {
	exited := make(chan error, 1)
	log, err := dir.openLog()
	if err != nil {
		exited <- err
		return exited
	}
	defer log.Close()
	cmd.Dir, cmd.Env = "/", []string{}
	// The first two are how systemd-run finds a user's manager.
	for _, name := range []string{"XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS", "GOCOVERDIR"} {
		if value, ok := os.LookupEnv(name); ok {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = &unix.SysProcAttr{Setsid: true}
	SealDescriptors()
	if err := cmd.Start(); err != nil {
		exited <- err
		return exited
	}
	go func() {
		_ = cmd.Wait()
		exited <- fmt.Errorf("%s ended with %s", filepath.Base(cmd.Args[0]), cmd.ProcessState)
	}()
	return exited
}

// lastWords returns the last line of the worker's log, to end an error with.
func (h home) lastWords() string {
	text, _ := os.ReadFile(h.log())
	lines := strings.TrimSpace(string(text))
	if lines == "" {
		return ""
	}
	return fmt.Sprintf(": %s (from %s)", lines[strings.LastIndexByte(lines, '\n')+1:], h.log())
}
