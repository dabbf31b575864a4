//go:build linux

package e2e

import (
	"io"
	"syscall"
	"testing"

	"github.com/allot/allot/client"
)

func TestJobsAreUndisturbedWhenTheServerStops(t *testing.T) {
	t.Parallel()
	for _, sig := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
		t.Run(sig.String(), func(t *testing.T) {
			t.Parallel()
			s := serve(t)
			const begin = `trap 'echo disturbed' HUP INT TERM CONT; echo $$ >>pid$ALLOT_JOB_ID; `
			endsMeanwhile := s.submit("", begin+until("down")+"; echo meanwhile; exit 7")
			endsLater := s.submit("", begin+"echo before; "+until("up")+"; echo after")
			waiting := s.submit("--vcores 2", "exit 3")
			first, second := s.awaitFile("pid1"), s.awaitFile("pid2")
			follower := s.start("allot", "logs", "-f", endsLater)
			follower.await("before")
			waiter := s.start("allot", "submit", "--wait", "true")
			waiter.await("4")

			s.process.signal(sig)
			s.process.wait()
			s.allot("jobs").exits(1, "no server is running")
			s.write("down", "")
			awaitGone(t, first)
			expectEqual(t, "whether the other job lives", isAlive(second), true)

			s.boot()
			expectEqual(t, "its state", s.job(endsLater).State, client.Running)
			s.write("up", "")
			s.allot("wait", endsMeanwhile).exits(7)
			s.allot("wait", endsLater).exits(0)
			s.allot("wait", waiting).exits(3)
			waiter.wait().exits(0)
			expectEqual(t, "the first's output", s.ok("logs", endsMeanwhile), "meanwhile")
			expectEqual(t, "the second's output", follower.wait().exits(0).stdout, "before\nafter\n")
			expectEqual(t, "their processes", s.read("pid1")+s.read("pid2"), first+"\n"+second+"\n")
		})
	}
}

func TestARunCarriesOnAcrossARestart(t *testing.T) {
	t.Parallel()
	s := serve(t)
	cmd := s.command("allot", "run", "--vcores", "2", "sh", "-c", "cat; exit 5")
	stdin, err := cmd.StdinPipe()
	must(t, err)
	say := func(line string) {
		_, err := io.WriteString(stdin, line)
		must(t, err)
	}
	running := startCommand(t, cmd)
	say("before\n")
	running.await("before")
	waiting := s.start("allot", "run", "echo", "once")
	s.awaitState("2", client.Waiting)

	s.kill()
	say("meanwhile\n")
	s.boot()
	say("after\n")
	must(t, stdin.Close())
	expectEqual(t, "the output", running.wait().exits(5).stdout, "before\nmeanwhile\nafter\n")
	expectEqual(t, "the waiting run's output", waiting.wait().exits(0).stdout, "once\n")
	expectEqual(t, "the number of jobs", len(s.jobs()), 2)
}

func TestJobsOfAWorkerThatDiesAreLost(t *testing.T) {
	t.Parallel()
	s := serve(t)
	running := s.start("allot", "run", "sh", "-c", "echo $$ >pid; "+until("never"))
	pid := s.awaitFile("pid")
	must(t, syscall.Kill(s.node().WorkerPID, syscall.SIGKILL))
	running.wait().exits(125, "was lost")
	expectEqual(t, "the state", s.job("1").State, client.Lost)
	awaitGone(t, pid)
	expectEqual(t, "a later job's output", s.ok("run", "echo", "fine"), "fine")
}

func TestShutdownCancelsJobsAndKeepsTheHistory(t *testing.T) {
	t.Parallel()
	s := serve(t)
	batch := s.submit("", "echo $$ >pid; "+until("never"))
	running := s.start("allot", "run", "sh", "-c", "echo ready; "+until("never"))
	pid := s.awaitFile("pid")
	running.await("ready")

	s.shutdown()
	running.wait().exits(143, "cancelled")
	expectEqual(t, "whether the job lives", isAlive(pid), false)
	s.boot()
	expectEqual(t, "the state", s.job(batch).State, client.Cancelled)
}

func TestOutputIsNotShownToAnotherAfterTheStoreIsPutBack(t *testing.T) {
	t.Parallel()
	s := serve(t)
	s.shutdown()
	s.sh("cp " + s.stateDir + "/private/allot.db backup").exits(0)
	s.boot()
	s.submit("--wait", "echo secret")
	s.shutdown()
	s.sh("cp backup " + s.stateDir + "/private/allot.db").exits(0)
	s.boot()
	id := s.submit("", "echo >begun; "+until("never"))
	s.awaitFile("begun")
	expectEqual(t, "the output", s.ok("logs", id), "")
}
