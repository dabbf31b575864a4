//go:build linux

package e2e

import (
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"

	"github.com/allot/allot/client"
	"github.com/allot/allot/internal/testenv"
)

// Each script is run with RUN empty, and then with it set to `allot run`. Nothing may differ.
func TestAJobBehavesAsInItsOwnersShell(t *testing.T) {
	t.Parallel()
	s := serve(t)
	owner := s.shell
	if os.Geteuid() == 0 {
		owner = s.as(realUsers(t).medium)
	}
	for name, script := range map[string]string{
		"user and groups":      `$RUN id`,
		"directory":            `mkdir -p 'a dir' && ln -sfn 'a dir' link && cd link && $RUN sh -c 'pwd; pwd -P'`,
		"environment":          `A='two  words' B="$(printf 'x\ny=\377')" C= $RUN env | grep -av '^ALLOT_\|^RUN=\|^_=' | sort`,
		"umask":                `umask 027; $RUN sh -c umask`,
		"arguments":            `$RUN printf '[%s]' '' 'a b' '$HOME' '*' "$(printf '\377\376')" --help -q --`,
		"bytes in a directory": `d=$(printf 'd\377'); mkdir -p $d; cd $d; $RUN pwd`,
		"pipe":                 `seq 200000 | $RUN sort -rn | cksum`,
		"binary data":          `$RUN cat <"$(command -v sh)" | cksum`,
		"two streams":          `$RUN sh -c 'echo out; echo err >&2'`,
		"merged streams":       `$RUN sh -c 'for i in 1 2 3 4 5; do echo out; echo err >&2; done' 2>&1`,
		"exit code":            `$RUN sh -c 'exit 42'`,
		"death by a signal":    `exec 2>/dev/null; $RUN sh -c 'kill -USR1 $$'; echo $?`,
		"reader goes away":     `{ $RUN yes; echo $? >&2; } | head -1`,
		"unread input stays":   `printf 'a\nb\nc\n' | while read l; do $RUN echo $l; done`,
		"no input":             `$RUN cat </dev/null`,
		"script on PATH":       `echo 'echo found' >tool; chmod +x tool; PATH=.:$PATH; $RUN tool`,
	} {
		t.Run(name, func(t *testing.T) {
			sh := owner.in(t)
			want, got := sh.with("RUN=").sh(script), sh.with("RUN=allot run").sh(script)
			expectEqual(t, "stdout", got.stdout, want.stdout)
			expectEqual(t, "stderr", got.stderr, want.stderr)
			expectEqual(t, "the exit code", got.code, want.code)
		})
	}
	t.Run("setuid programs gain nothing", func(t *testing.T) {
		expectEqual(t, "the flag", owner.in(t).ok("run", "grep", "NoNewPrivs", "/proc/self/status"), "NoNewPrivs:\t1")
	})
	t.Run("thread counts match a capped slot", func(t *testing.T) {
		const show = `echo ${OMP_NUM_THREADS-unset} ${GOMAXPROCS-unset}`
		sh := owner.in(t)
		expectEqual(t, "when capped", sh.with("GOMAXPROCS=7").ok("run", "--vcores", "1.5", "sh", "-c", show), "2 7")
		expectEqual(t, "when not", sh.ok("run", "sh", "-c", show), "unset unset")
	})
}

func TestSignalsPassThroughRun(t *testing.T) {
	t.Parallel()
	s := serve(t)
	for _, sig := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		plain := s.start("allot", "run", "sh", "-c", "echo ready; exec sleep 120")
		plain.await("ready")
		plain.signal(sig)
		plain.wait().exits(128 + int(sig))

		trapping := s.start("allot", "run", "sh", "-c", "trap 'echo caught; exit 9' INT TERM; echo ready; "+until("never"))
		trapping.await("ready")
		trapping.signal(sig)
		expectEqual(t, "the output", trapping.wait().exits(9).stdout, "ready\ncaught\n")
	}
}

func TestCtrlCEndsARunThatWaitsOrIsSuspended(t *testing.T) {
	t.Parallel()
	s := serve(t)
	suspended := s.start("allot", "run", "--vcores", "2", "--memory", "64M", "sh", "-c", "echo ready; exec sleep 120")
	suspended.await("ready")
	s.submit("-q high --vcores 2 --memory 64M", until("never"))
	waiting := s.start("allot", "run", "touch", "ran")
	s.awaitState("1", client.Suspended)
	s.awaitState("3", client.Waiting)

	waiting.signal(syscall.SIGINT)
	waiting.wait().exits(130)
	expectEqual(t, "whether it started", s.awaitState("3", client.Cancelled).Started.IsZero(), true)
	suspended.signal(syscall.SIGINT)
	suspended.wait().exits(130)
}

func TestKillingRunEndsItsJob(t *testing.T) {
	t.Parallel()
	s := serve(t)
	running := s.start("allot", "run", "sh", "-c", "(setsid sh -c 'echo $$ >daemon; "+until("never")+"' &); "+until("never"))
	daemon := s.awaitFile("daemon")
	running.signal(syscall.SIGKILL)
	s.awaitState("1", client.Cancelled)
	expectEqual(t, "whether its daemon lives", isAlive(daemon), false)
}

func TestRunNeverExitsZeroUnlessTheJobSucceeded(t *testing.T) {
	t.Parallel()
	s := serve(t)
	const obeys = "trap 'exit 0' TERM; echo ready; "
	cancelled := s.start("allot", "run", "sh", "-c", obeys+until("never"))
	cancelled.await("ready")
	s.ok("cancel", "1")
	cancelled.wait().exits(143, "job 1 was cancelled")

	s.allot("run", "--time", "0.2s", "sleep", "120").exits(143, "job 2 timed out", "--time")
	expectEqual(t, "the state", s.job("2").State, client.TimedOut)

	s.sh("printf '#!/no/such/interpreter\n' >script; chmod +x script; allot run ./script").exits(127, "could not start")
}

// onTerminal starts a command whose streams are a terminal. All that it shows counts as stdout.
func (s shell) onTerminal(argv ...string) (p *process, keyboard io.Writer) {
	s.t.Helper()
	screen, terminal, err := pty.Open()
	must(s.t, err)
	defer terminal.Close()
	s.t.Cleanup(func() { _ = screen.Close() })
	cmd := s.command(argv...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = terminal, terminal, terminal
	cmd.SysProcAttr.Setctty = true
	p = startCommand(s.t, cmd)
	go func() { _, _ = io.Copy(&p.stdout, screen) }()
	return p, screen
}

func TestOnATerminalRunTellsItsStory(t *testing.T) {
	t.Parallel()
	s := serve(t)
	s.submit("--vcores 2 --memory 64M", until("room"))
	p, keyboard := s.onTerminal("allot", "run", "--vcores", "2", "--memory", "256M", "sh", "-c", `read name; echo "hello $name"; exec sleep 120`)
	p.await("job 2 in root.low: 2 vcores, 256 MiB")
	p.await("waiting: it needs 2 vcores")

	s.write("room", "")
	p.await("started after")
	fmt.Fprintln(keyboard, "world")
	p.await("hello world")

	s.submit("-q high --vcores 2 --memory 64M", until("release"))
	p.await("preempted for job 3: suspended")
	s.write("release", "")
	p.await("resumed")

	fmt.Fprint(keyboard, "\x03")
	p.wait().exits(130)

	failing, _ := s.onTerminal("allot", "run", "false")
	failing.await("job 4 failed")
	failing.wait().exits(1)
}

func TestCtrlCLeavesAScriptsLoop(t *testing.T) {
	t.Parallel()
	s := serve(t)
	p, keyboard := s.onTerminal(testenv.Program(t, "bash"), "-c", "for i in 1 2; do allot run sh -c 'echo ready; exec sleep 120'; done")
	p.await("ready")
	fmt.Fprint(keyboard, "\x03")
	p.wait()
	expectEqual(t, "the number of jobs", len(s.jobs()), 1)
}

func TestAnotherUsersOutputCannotDriveATerminal(t *testing.T) {
	t.Parallel()
	users := realUsers(t)
	s := serve(t)
	s.as(users.stranger).ok("submit", "--wait", "--name", "\x1b[2Jname", "printf", `\033[2Jtext\n`)
	for command, want := range map[string]string{"logs 1": "text", "jobs": "name", "show 1": "name"} {
		p, _ := s.onTerminal(strings.Fields("allot " + command)...)
		p.await(`\x1b[2J` + want)
	}
	expectEqual(t, "the output in a pipe", s.ok("logs", "1"), "\x1b[2Jtext")
}

func TestAJobKeepsTheGroupAndTheClosedDirectoryOfItsShell(t *testing.T) {
	t.Parallel()
	users := realUsers(t)
	s := serve(t)
	s.dir = newDir(t, person{}, 0o700)
	as := testenv.Program(t, "setpriv") + " --reuid " + users.medium.name + " --regid medium --init-groups "
	got := s.sh(as + `allot run -- sh -c 'id -gn; ls . || ls .. || touch file || echo closed'`).exits(0)
	expectEqual(t, "the output", got.stdout, "medium\nclosed\n")
}
