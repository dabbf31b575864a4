//go:build linux

package e2e

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"syscall"
	"testing"

	"github.com/allot/allot/client"
	"github.com/allot/allot/internal/testenv"
)

// expectNoTraces checks that a temporary directory is empty, and that no process was started on it.
func expectNoTraces(t *testing.T, dir string) {
	t.Helper()
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("%s holds %v (%v)", dir, left, err)
	}
	testenv.Eventually(t, "no process names "+dir, func() bool {
		processes, _ := filepath.Glob("/proc/[0-9]*/cmdline")
		for _, process := range processes {
			if argv, _ := os.ReadFile(process); bytes.Contains(argv, []byte(dir+"/")) {
				return false
			}
		}
		return true
	})
}

func TestTheDemoShowsAPreemptionAndLeavesNothing(t *testing.T) {
	t.Parallel()
	for name, who := range map[string]func(*testing.T) person{
		"as whoever runs the tests": func(*testing.T) person { return person{} },
		"as an ordinary user":       ordinary,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sh := newShell(t).as(who(t))
			shown := sh.with("TMPDIR="+sh.dir).ok("demo", "--step", "400ms")
			if !regexp.MustCompile(`(?s)SUSPENDED for job 3.*RESUMED.*step 8 of 8.*VCORE-SECONDS +MEMORY-MB-SECONDS.*root\.high.*root\.low`).MatchString(shown) {
				t.Errorf("the demo showed:\n%s", shown)
			}
			expectNoTraces(t, sh.dir)
		})
	}
}

func TestAnInterruptedDemoLeavesNothing(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	demo := sh.with("TMPDIR="+sh.dir).start("allot", "demo", "--step", "400ms")
	demo.await("SUSPENDED")
	dirs, _ := filepath.Glob(sh.path("allot-demo-*"))
	node := decoded[[]client.Node](sh.with(client.EnvAddress+"="+client.SocketAddress(dirs[0])), "nodes")[0]

	must(t, syscall.Kill(-demo.cmd.Process.Pid, syscall.SIGINT)) // to its whole group, as from a terminal
	demo.wait().exits(130, "interrupted")
	expectNoTraces(t, sh.dir)
	for _, cgroup := range node.Enforcement.Cgroups {
		if _, err := os.Stat(cgroup); err == nil {
			t.Errorf("cgroup %s is left", cgroup)
		}
	}
}
