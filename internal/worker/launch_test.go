//go:build linux

package worker

import (
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/allot/allot/internal/protocol"
	"github.com/allot/allot/internal/testenv"
)

func TestAJobIsAsInItsOwnersShell(t *testing.T) {
	r := newRig(t)
	s := r.shell(`pwd; umask; echo $A $ALLOT_JOB_ID $ALLOT_TASK_INDEX $ALLOT_ATTEMPT; cat`)
	s.Umask, s.Env = 0o027, append(s.Env, "A=b", "ALLOT_JOB_ID=outer")
	r.expect(s, r.dir+"\n0027\nb 7 3 1\n")

	r.expect(r.shell(`echo 1; echo 2 >&2; echo 3 >/dev/stdout; echo 4 >/dev/stderr`), "1\n2\n3\n4\n")
	r.expect(r.command("printf", "%s|", "\xff\xfe", "", "a b"), "\xff\xfe||a b|")
	r.expect(r.command("env"), "PATH=/usr/bin:/bin\nALLOT_JOB_ID=7\nALLOT_TASK_INDEX=3\nALLOT_ATTEMPT=1\n")
	r.expect(r.shell(`set -- $(cat /proc/$$/stat); test $6 = $$ && echo tty $7`), "tty 0\n")

	r.file("bin/plain", `echo "plain $1"`, 0o755)
	r.file("first/plain", "not executable, so passed over", 0o644)
	s = r.command("plain", "x")
	s.Env = []string{"PATH=/nowhere:first:bin"}
	r.expect(s, "plain x\n")

	if e, _ := r.run(r.shell("exit 42")); e.ExitCode != 42 || e.Signal != 0 || e.OutputBytes != 0 {
		t.Errorf("exit 42 gave %+v", e)
	}
	if e, _ := r.run(r.shell("kill -USR1 $$")); e.ExitCode != 138 || e.Signal != unix.SIGUSR1 || e.Stopped {
		t.Errorf("a signal gave %+v", e)
	}
}

func TestAJobInheritsNothingFromTheServer(t *testing.T) {
	stray, err := unix.FcntlInt(0, unix.F_DUPFD, 100) // not closed on exec
	must(t, err)
	defer unix.Close(stray)
	t.Setenv("SECRET", "1")
	signal.Ignore(unix.SIGHUP, unix.SIGINT, unix.SIGTTOU)
	defer signal.Reset(unix.SIGHUP, unix.SIGINT, unix.SIGTTOU)

	r := newRig(t)
	r.expect(r.command("ls", "/proc/self/fd"), "0\n1\n2\n3\n") // the last is the listing's own
	r.expect(r.command("grep", "-E", "^(SigBlk|SigIgn|NoNewPrivs)", "/proc/self/status"),
		"SigBlk:\t0000000000000000\nSigIgn:\t0000000000000000\nNoNewPrivs:\t1\n")
	if _, env := r.run(r.shell("cat /proc/$PPID/environ")); strings.Contains(env, "SECRET") {
		t.Errorf("the worker has the server's environment: %q", env)
	}
}

func TestThreadCountsMatchACappedSlot(t *testing.T) {
	r := newRig(t)
	const script = `echo "$OMP_NUM_THREADS,$GOMAXPROCS,$MKL_NUM_THREADS,$CUDA_VISIBLE_DEVICES"`
	r.expect(r.shell(script), ",,,\n")
	s := r.shell(script)
	s.MilliCPU, s.Granted, s.Burst, s.GPUs = 1500, 200, false, []string{"GPU-a", "GPU-b"}
	s.Env = append(s.Env, "GOMAXPROCS=9")
	r.expect(s, "2,9,2,GPU-a,GPU-b\n")
}

func TestAFailureToStartSaysWhy(t *testing.T) {
	r := newRig(t)
	r.file("data", "", 0o644)
	r.file("orphan", "#!/no/such/interpreter\n", 0o755)
	r.file("foreign", "\x7fELF\x00\x00\x00", 0o755)
	for want, c := range map[string]struct {
		code int
		edit func(*protocol.Start)
	}{
		"command not found":     {127, func(s *protocol.Start) { s.Argv[0] = "no-such-program" }},
		"no such file":          {127, func(s *protocol.Start) { s.Argv[0] = "./missing" }},
		"its interpreter":       {127, func(s *protocol.Start) { s.Argv[0] = "./orphan" }},
		`directory "/nowhere"`:  {127, func(s *protocol.Start) { s.Dir = "/nowhere" }},
		"chmod +x":              {126, func(s *protocol.Start) { s.Argv[0] = "./data" }},
		"is a directory":        {126, func(s *protocol.Start) { s.Argv[0] = "/tmp" }},
		"another kind":          {126, func(s *protocol.Start) { s.Argv[0] = "./foreign" }},
		"argument list too":     {126, func(s *protocol.Start) { s.Argv = append(s.Argv, strings.Repeat("x", 3<<20)) }},
		"NUL":                   {126, func(s *protocol.Start) { s.Env = []string{"A=\x00"} }},
		"no command":            {126, func(s *protocol.Start) { s.Argv = nil }},
		"needs some CPU and me": {126, func(s *protocol.Start) { s.Memory = 0 }},
	} {
		s := r.command("true")
		c.edit(&s)
		e, log := r.run(s)
		if e.ExitCode != c.code || !strings.Contains(e.Failure, want) || log != "allot: "+e.Failure+"\n" {
			t.Errorf("got %d, %q and the log %q; want %d and %q", e.ExitCode, e.Failure, log, c.code, want)
		}
	}
	r.expect(r.command("echo", "still well"), "still well\n")
}

func TestAJobHasItsOwnersRightsAndNoMore(t *testing.T) {
	testenv.Root(t)
	r := newRig(t)
	as := func(s protocol.Start, groups ...uint32) protocol.Start {
		s.UID, s.GID, s.Groups = 54321, 54322, groups
		return s
	}
	r.expect(as(r.shell(`id -u; id -G; grep CapEff /proc/self/status; echo ok >/dev/stdout`), 54323),
		"54321\n54322 54323\nCapEff:\t0000000000000000\nok\n")
	r.expect(as(r.shell(`ulimit -c; ulimit -s; cat /proc/self/oom_score_adj`)), "0\n8192\n0\n")

	team := filepath.Dir(r.file("team/tool", "#!/bin/sh\necho team\n", 0o755))
	r.file("all/tool", "#!/bin/sh\necho all\n", 0o755)
	must(t, os.Chown(team, 0, 54323))
	must(t, os.Chmod(team, 0o750))
	tool := func() protocol.Start {
		s := r.command("tool")
		s.Env = []string{"PATH=team:all"}
		return s
	}
	r.expect(as(tool(), 54323), "team\n")
	r.expect(as(tool()), "all\n")

	s := as(r.command("true"))
	s.Dir = team
	if e, _ := r.run(s); e.ExitCode != 126 || !strings.Contains(e.Failure, "cannot enter") {
		t.Errorf("a closed directory gave %+v", e)
	}
	if e, _ := r.run(as(r.command("ls", string(homeOf(r.stateDir))))); e.ExitCode == 0 {
		t.Error("a job can read the worker's directory")
	}
}
