//go:build linux

package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/allot/allot/client"
	"github.com/allot/allot/internal/testenv"
)

// hangTimeout only ends a hang; it measures nothing.
const hangTimeout = 2 * time.Minute

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expectText(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}

func expectEqual[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %#v, not %#v", what, got, want)
	}
}

// A shell is a user, in a directory, with an environment. Its methods return changed copies.
type shell struct {
	t   testing.TB
	who person
	dir string // which every user may write to
	env []string
}

var directories atomic.Int32

func newDir(t testing.TB, owner person, mode os.FileMode) string {
	t.Helper()
	dir := filepath.Join(suiteDir, fmt.Sprint(directories.Add(1)))
	must(t, os.Mkdir(dir, 0o700))
	must(t, os.Chmod(dir, mode))
	if owner.credential != nil {
		must(t, os.Chown(dir, int(owner.credential.Uid), int(owner.credential.Gid)))
	}
	return dir
}

// newShell returns a shell whose address leads nowhere, so that no test can reach a real server.
func newShell(t testing.TB) shell {
	t.Helper()
	dir := newDir(t, person{}, 0o777|os.ModeSticky)
	return shell{t: t, dir: dir, env: []string{
		"PATH=" + filepath.Dir(program) + ":/usr/local/bin:/usr/bin:/bin",
		client.EnvAddress + "=" + client.SocketAddress(dir),
	}}
}

func (s shell) as(who person) shell {
	s.who = who
	return s
}

func (s shell) in(t testing.TB) shell {
	s.t = t
	return s
}

func (s shell) with(env ...string) shell {
	s.env = slices.Concat(s.env, env)
	return s
}

func (s shell) path(name string) string { return filepath.Join(s.dir, name) }

func (s shell) write(name, text string) string {
	s.t.Helper()
	must(s.t, os.WriteFile(s.path(name), []byte(text), 0o644))
	return s.path(name)
}

// read returns a file's text, or nothing if it is not there.
func (s shell) read(name string) string {
	text, _ := os.ReadFile(s.path(name))
	return string(text)
}

// awaitFile returns a file's text once it ends with a whole line.
func (s shell) awaitFile(name string) string {
	s.t.Helper()
	testenv.Eventually(s.t, name+" is written", func() bool { return strings.HasSuffix(s.read(name), "\n") })
	return strings.TrimSpace(s.read(name))
}

// until is shell text that waits for a file. Like spin, it ends with the tests at the latest.
func until(file string) string {
	return fmt.Sprintf("while [ ! -e %s ] && [ -d /proc/%d ]; do sleep 0.05; done", file, os.Getpid())
}

func spin() string { return fmt.Sprintf("while [ -d /proc/%d ]; do :; done", os.Getpid()) }

func (s shell) command(argv ...string) *exec.Cmd {
	if argv[0] == "allot" {
		argv = append([]string{program}, argv[1:]...)
	}
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = s.dir, s.env, time.Second
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: s.who.credential, Setsid: true}
	return cmd
}

// A transcript is output that may be read while it is written.
type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(p)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}

// A process is a command under way, which is killed if the test ends first.
type process struct {
	t              testing.TB
	cmd            *exec.Cmd
	stdout, stderr transcript
	exited         chan struct{}
}

func (s shell) start(argv ...string) *process {
	s.t.Helper()
	return startCommand(s.t, s.command(argv...))
}

func startCommand(t testing.TB, cmd *exec.Cmd) *process {
	t.Helper()
	p := &process{t: t, cmd: cmd, exited: make(chan struct{})}
	if cmd.Stdout == nil {
		cmd.Stdout, cmd.Stderr = &p.stdout, &p.stderr
	}
	must(t, cmd.Start())
	go func() {
		defer close(p.exited)
		_ = cmd.Wait()
	}()
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		<-p.exited
	})
	return p
}

func (p *process) hasExited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

func (p *process) signal(sig syscall.Signal) {
	p.t.Helper()
	must(p.t, p.cmd.Process.Signal(sig))
}

// await waits until the process has written some text to stdout.
func (p *process) await(text string) {
	p.t.Helper()
	testenv.Eventually(p.t, fmt.Sprintf("%v prints %q", p.cmd.Args, text), func() bool {
		return strings.Contains(p.stdout.String(), text)
	})
}

func (p *process) wait() result {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(hangTimeout):
		p.t.Fatalf("%v hangs\nstdout: %s\nstderr: %s", p.cmd.Args, &p.stdout, &p.stderr)
	}
	return result{p.t, p.cmd.Args[1:], p.stdout.String(), p.stderr.String(), p.cmd.ProcessState.ExitCode()}
}

type result struct {
	t              testing.TB
	args           []string
	stdout, stderr string
	code           int // -1 after a signal
}

// exits checks the exit code, and that stderr has some parts.
func (r result) exits(code int, stderr ...string) result {
	r.t.Helper()
	if r.code != code {
		r.t.Fatalf("%q exited %d, not %d\nstdout: %s\nstderr: %s", r.args, r.code, code, r.stdout, r.stderr)
	}
	expectText(r.t, r.stderr, stderr...)
	return r
}

func (s shell) allot(args ...string) result {
	s.t.Helper()
	return s.start(append([]string{"allot"}, args...)...).wait()
}

// ok runs allot, which must succeed, and returns its stdout.
func (s shell) ok(args ...string) string {
	s.t.Helper()
	return strings.TrimSpace(s.allot(args...).exits(0).stdout)
}

// sh runs a script, in which allot is on PATH.
func (s shell) sh(script string) result {
	s.t.Helper()
	return s.start("sh", "-c", script).wait()
}

// submit submits a script with some flags, and returns the job's id.
func (s shell) submit(flags, script string) string {
	s.t.Helper()
	return s.ok(slices.Concat([]string{"submit"}, strings.Fields(flags), []string{"--", "sh", "-c", script})...)
}

func decoded[T any](s shell, args ...string) (value T) {
	s.t.Helper()
	must(s.t, json.Unmarshal([]byte(s.ok(append(args, "--json")...)), &value))
	return value
}

func (s shell) job(id string) client.Job {
	s.t.Helper()
	return decoded[client.Job](s, "show", id)
}

func (s shell) jobs() []client.Job {
	s.t.Helper()
	return decoded[[]client.Job](s, "jobs")
}

// awaitState waits for a job, which need not have been submitted yet, to be in a state.
func (s shell) awaitState(id string, state client.State) (job client.Job) {
	s.t.Helper()
	testenv.Eventually(s.t, fmt.Sprintf("job %s is %s", id, state), func() bool {
		job = client.Job{}
		_ = json.Unmarshal([]byte(s.allot("show", id, "--json").stdout), &job)
		return job.State == state || job.State.Final()
	})
	if job.State != state {
		s.t.Fatalf("job %s is %s (%s), not %s", id, job.State, job.Reason, state)
	}
	return job
}

func (s shell) pool(name string) client.Pool {
	s.t.Helper()
	all := decoded[[]client.Pool](s, "pools")
	i := slices.IndexFunc(all, func(p client.Pool) bool { return p.Name == name })
	if i < 0 {
		s.t.Fatalf("no pool %s in %+v", name, all)
	}
	return all[i]
}

// A server is `allot serve`, and a shell of its own user that is pointed at it.
type server struct {
	shell
	stateDir string
	argv     []string
	process  *process
}

// serve starts a server of 2 vcores and 4 GiB, unless flags say otherwise.
func serve(t testing.TB, flags ...string) *server {
	t.Helper()
	return newShell(t).serve(flags...)
}

// serve starts a server as the shell's user, and shuts it down after the test.
func (s shell) serve(flags ...string) *server {
	s.t.Helper()
	stateDir := filepath.Join(newDir(s.t, s.who, 0o755), "state")
	return s.with(client.EnvAddress+"="+client.SocketAddress(stateDir)).serveIn(stateDir, append(flags, "--state-dir", stateDir)...)
}

func (s shell) serveIn(stateDir string, flags ...string) *server {
	s.t.Helper()
	srv := &server{shell: s, stateDir: stateDir,
		argv: append([]string{"allot", "serve", "--listen", "127.0.0.1:0", "--vcores", "2", "--memory", "4G"}, flags...)}
	s.t.Cleanup(func() { must(s.t, os.RemoveAll(stateDir)) }) // which ends a worker that a failure has left
	srv.boot()
	return srv
}

// boot starts the server's process, for the first time or again.
func (s *server) boot() {
	s.t.Helper()
	p := s.start(s.argv...)
	s.process = p
	s.t.Cleanup(func() {
		if !p.hasExited() {
			s.shutdown()
		}
		if s.t.Failed() {
			s.t.Logf("the server said:\n%s%s", &p.stdout, &p.stderr)
		}
	})
	testenv.Eventually(s.t, "the server answers", func() bool {
		if p.hasExited() {
			s.t.Fatal("the server did not start")
		}
		// The socket comes first, so that a client that looks for its server never tries the system's.
		_, err := os.Stat(filepath.Join(s.stateDir, client.SocketName))
		return err == nil && s.allot("pools").code == 0
	})
}

func (s *server) kill() {
	s.t.Helper()
	s.process.signal(syscall.SIGKILL)
	s.process.wait()
}

// shutdown also checks that the server leaves no worker and no cgroup.
func (s *server) shutdown() {
	s.t.Helper()
	node := s.node()
	s.ok("shutdown")
	s.process.wait().exits(0)
	for _, dir := range node.Enforcement.Cgroups {
		if _, err := os.Stat(dir); err == nil {
			s.t.Errorf("cgroup %s is left", dir)
		}
	}
	awaitGone(s.t, fmt.Sprint(node.WorkerPID))
}

func (s *server) node() client.Node {
	s.t.Helper()
	return decoded[[]client.Node](s.shell, "nodes")[0]
}

// client returns a client of the Go package, on the socket.
func (s *server) client() *client.Client {
	s.t.Helper()
	c, err := client.New(client.SocketAddress(s.stateDir), "")
	must(s.t, err)
	s.t.Cleanup(c.Close)
	return c
}

// url is the address of the server's TCP listener.
func (s *server) url() string {
	s.t.Helper()
	status, err := s.client().Status(context.Background())
	must(s.t, err)
	return status.URL
}

// needsKernel ends the test unless the kernel enforces a feature in this server's slots.
func (s *server) needsKernel(feature string) {
	s.t.Helper()
	if !slices.ContainsFunc(s.node().Enforcement.Controls, func(c client.Control) bool { return c.Feature == feature && c.By == "kernel" }) {
		testenv.Lacks(s.t, "a cgroup with the "+feature+" controller")
	}
}

// isAlive takes a zombie for dead: a container may have nobody to reap orphans.
func isAlive(pid string) bool {
	stat, err := os.ReadFile("/proc/" + pid + "/stat")
	return err == nil && !bytes.Contains(stat, []byte(") Z "))
}

func awaitGone(t testing.TB, pid string) {
	t.Helper()
	testenv.Eventually(t, "process "+pid+" has gone", func() bool { return !isAlive(pid) })
}
