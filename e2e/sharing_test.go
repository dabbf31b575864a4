//go:build linux

package e2e

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/allot/allot/client"
	"github.com/allot/allot/internal/testenv"
)

// eatMemory is shell text that takes some 100 MB and keeps it.
const eatMemory = `hoard=$(head -c 100000000 /dev/zero | tr '\0' x)`

// cpuSeconds is the CPU time that the kernel has given some processes.
func cpuSeconds(t *testing.T, pids []string) (total float64) {
	t.Helper()
	for _, pid := range pids {
		const schedulerClock = 2 // as clock_getcpuclockid(3) builds it
		var used unix.Timespec
		must(t, unix.ClockGettime(^int32(number(pid))<<3|schedulerClock, &used))
		total += time.Duration(used.Nano()).Seconds()
	}
	return total
}

func (s shell) awaitPIDs(file string, n int) []string {
	s.t.Helper()
	testenv.Eventually(s.t, fmt.Sprintf("%s lists %d processes", file, n), func() bool { return strings.Count(s.read(file), "\n") == n })
	return strings.Fields(s.read(file))
}

// The cap is on CPU time over real time, so this needs the clock. A busy machine can only lower
// that rate: no stretch may be above the cap, and one must reach it.
func TestTwoBusyLoopsInHalfAVCoreGetHalfACPU(t *testing.T) {
	s := serve(t)
	s.needsKernel("cpu")
	s.submit("--vcores 0.5", "for i in 1 2; do "+spin()+" & echo $! >>loops; done; wait")
	loops := s.awaitPIDs("loops", 2)

	testenv.Eventually(t, "the loops get half a CPU", func() bool {
		began := time.Now()
		before := cpuSeconds(t, loops)
		testenv.Eventually(t, "the loops have had a second of CPU", func() bool { return cpuSeconds(t, loops)-before > 1 })
		rate := (cpuSeconds(t, loops) - before) / time.Since(began).Seconds()
		if t.Logf("%.3f CPU", rate); rate > 0.55 {
			t.Fatal("that is above the slot's cap")
		}
		return rate > 0.45
	})
}

func TestSaturatedPoolsGetCPUTimeByWeight(t *testing.T) {
	users := realUsers(t)
	s := serve(t, "--vcores", "0.6") // far less than the machine, so that the kernel can give every slot its cap
	s.needsKernel("cpu")
	pools := []struct {
		name   string
		user   person
		weight int
	}{{"low", users.stranger, 5}, {"medium", users.medium, 10}, {"high", users.high, 15}}

	// All three must be waiting when room appears, or medium would wait out its minute to preempt.
	blocker := s.submit("-q engine --vcores 0.6 --memory 64M", until("release"))
	s.awaitState(blocker, client.Running)
	for _, p := range pools {
		s.as(p.user).submit("--array 1-100 --vcores 0.02 --memory 16M -q "+p.name, "echo $$ >>"+p.name+"; "+spin())
	}
	s.write("release", "")
	var all []string
	loops := map[string][]string{}
	for _, p := range pools {
		loops[p.name] = s.awaitPIDs(p.name, p.weight)
		all = append(all, loops[p.name]...)
		expectEqual(t, p.name+"'s running tasks", s.pool("root."+p.name).Running, p.weight)
	}

	before := map[string]float64{}
	for name, pids := range loops {
		before[name] = cpuSeconds(t, pids)
	}
	start := cpuSeconds(t, all)
	testenv.Eventually(t, "the loops have had three seconds of CPU", func() bool { return cpuSeconds(t, all)-start > 3 })
	total := cpuSeconds(t, all) - start
	for _, p := range pools {
		parts := 30 * (cpuSeconds(t, loops[p.name]) - before[p.name]) / total
		if t.Logf("%s got %.2f parts in 30", p.name, parts); math.Abs(parts/float64(p.weight)-1) > 0.1 {
			t.Errorf("that is not within 10%% of %d", p.weight)
		}
	}
}

func TestAJobOverItsMemoryDiesAlone(t *testing.T) {
	t.Parallel()
	s := serve(t)
	neighbour := s.submit("--memory 64M", until("release")+"; echo unharmed")
	s.awaitState(neighbour, client.Running)

	hog := s.submit("--memory 32M", eatMemory+"; "+until("never"))
	s.allot("wait", hog).exits(137, "out of memory", "32", "peak", "--memory")
	expectEqual(t, "the state", s.job(hog).State, client.OutOfMemory)
	s.allot("run", "--memory", "32M", "sh", "-c", eatMemory+"; "+until("never")).exits(137, "out of memory", "32", "peak", "--memory")

	s.write("release", "")
	s.ok("wait", neighbour)
	expectEqual(t, "the neighbour's output", s.ok("logs", neighbour), "unharmed")
}

func TestHighStartsAtOnceAndTheSuspendedJobKeepsItsWork(t *testing.T) {
	t.Parallel()
	users := realUsers(t)
	s := serve(t)
	low := s.as(users.stranger).submit("--vcores 2 --memory 64M",
		`n=0; while [ ! -e finish ]; do n=$((n+1)); echo $n >>count; sleep 0.01; done; echo "attempt $ALLOT_ATTEMPT counted $n"`)
	s.awaitFile("count")

	high := s.as(users.high).submit("-q high --vcores 2 --memory 64M", "echo >started; "+until("release"))
	expectEqual(t, "high, as soon as it is submitted,", s.job(high).State, client.Running)
	expectEqual(t, "low", s.job(low).State, client.Suspended)
	expectText(t, s.ok("why", low), "suspended", "job "+high, users.high.name)

	// Were low running, it would see this file and end before high does.
	s.awaitFile("started")
	frozenAt := s.read("count")
	s.write("finish", "")
	s.as(users.high).sh("sleep 0.2; touch release").exits(0)
	s.ok("wait", low, high)
	if s.job(low).Finished.Before(s.job(high).Finished) {
		t.Error("low ran while it was suspended")
	}

	counts := strings.Fields(s.read("count"))
	for i, count := range counts {
		expectEqual(t, "a count", count, fmt.Sprint(i+1))
	}
	if more := len(counts) - len(strings.Fields(frozenAt)); more > 1 {
		t.Errorf("low counted %d more while it was suspended", more)
	}
	expectEqual(t, "low's output", s.ok("logs", low), fmt.Sprint("attempt 1 counted ", len(counts)))
	expectEqual(t, "low's preemptions", s.job(low).Preemptions, 1)
}

func TestAJobWhoseMemoryIsNeededIsRequeuedButARunIsNot(t *testing.T) {
	t.Parallel()
	s := serve(t)
	const work = `trap 'echo saved; exit 0' TERM; echo "attempt $ALLOT_ATTEMPT"; `
	batch := s.submit("--memory 1500M", work+"echo >began; "+until("finish"))
	s.awaitFile("began")
	attached := s.start("allot", "run", "--memory", "1500M", "sh", "-c", work+until("finish"))
	attached.await("attempt 1")

	s.ok("run", "-q", "high", "--vcores", "2", "--memory", "4G", "touch", "finish")
	expectEqual(t, "the run's output", attached.wait().exits(143, "preempted").stdout, "attempt 1\nsaved\n")
	expectEqual(t, "the run's state", s.job("2").State, client.Preempted)
	s.ok("wait", batch)
	expectText(t, s.ok("logs", batch), "attempt 1\n", "saved\n", "attempt 2")
}

func TestWhyGivesTheLimitAndWhatWouldHelp(t *testing.T) {
	t.Parallel()
	s := serve(t)
	s.submit("--vcores 1.5 --memory 64M --time 1h", until("never"))
	id := s.submit("--vcores 2 --memory 64M", "true")
	expectText(t, s.ok("why", id), "waiting", "2 vcores", "0.5 vcores", "Start")
	why := decoded[client.Why](s.shell, "why", id)
	if why.Wait == nil || why.Wait.Resource != "vcores" || why.Wait.Need != 2 || why.Wait.Free != 0.5 || why.Estimate == nil {
		t.Errorf("got %+v and %+v", why.Wait, why.Estimate)
	}
	expectText(t, s.ok("submit", "--dry-run", "--vcores", "2", "true"), "Would wait")
}

func TestWhyNamesWhoIsAheadAtAJobLimitAndAJobThatIsStopping(t *testing.T) {
	t.Parallel()
	s := serve(t)
	s.ok("pool", "set", "low", "max_running_jobs=1")
	first := s.submit("--time 1s", "trap 'echo >told' TERM; "+until("end"))
	second, third := s.submit("", "true"), s.submit("", "true")
	s.awaitFile("told")
	expectText(t, s.ok("why", third), "limit of 1", "job "+second)
	expectText(t, s.ok("why", first), "reached its time limit and is stopping")
	s.write("end", "")
}
