package scheduler_test

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/allot/allot/pools"
	"github.com/allot/allot/scheduler"
)

// cluster describes a saturated cluster whose backlog never runs out.
type cluster struct {
	nodes, pools, jobs int
	tasks              int // to a job
	sizes              int // of slots
	timed              bool
	threshold          float64
	timeout            time.Duration
}

var reference = cluster{nodes: 5000, pools: 1000, jobs: 10_000, tasks: 100, sizes: 20, timeout: pools.Forever}

func (c cluster) with(change func(*cluster)) cluster {
	change(&c)
	return c
}

// BenchmarkStarts reports task starts a second. Each task ends at an instant of its own and is
// followed by a Decide, and a job that has started all its tasks is replaced by a new one.
func BenchmarkStarts(b *testing.B) {
	for _, variant := range []struct {
		name string
		cluster
	}{
		{"reference", reference},
		{"10x-nodes", reference.with(func(c *cluster) { c.nodes *= 10 })},
		{"10x-pools", reference.with(func(c *cluster) { c.pools *= 10 })},
		{"10x-jobs", reference.with(func(c *cluster) { c.jobs *= 10 })},
		{"1000-sizes", reference.with(func(c *cluster) { c.sizes = 1000 })},
		{"time-limits", reference.with(func(c *cluster) { c.timed = true })},
		{"claims-at-half-share", reference.with(func(c *cluster) { c.threshold, c.timeout = 0.5, 3*time.Minute })},
		{"claims-at-once", reference.with(func(c *cluster) { c.threshold, c.timeout = 1, 0 })},
	} {
		b.Run(variant.name, func(b *testing.B) {
			l := newLoad(b, variant.cluster)
			// Let the tasks of the first instant go first, unless claims are already sweeping them away.
			for warm := 2 * len(l.running); l.starts < warm && l.preemptions < warm/10; {
				l.step()
			}
			runtime.GC()
			l.starts, l.preemptions = 0, 0
			for b.Loop() {
				l.step()
			}
			b.ReportMetric(float64(l.starts)/b.Elapsed().Seconds(), "starts/s")
			b.ReportMetric(float64(l.preemptions)/float64(l.starts), "preemptions/start")
			b.ReportMetric(100*l.s.Pools()[0].Allocated.Dominant(l.s.Capacity()), "%busy")
		})
	}
}

// BenchmarkNothingFits submits a job to a full cluster, decides, and cancels it again.
func BenchmarkNothingFits(b *testing.B) {
	for _, jobs := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(jobs, "-jobs"), func(b *testing.B) {
			l := newLoad(b, reference.with(func(c *cluster) { c.jobs = jobs }))
			fitted := 0
			for b.Loop() {
				l.submit()
				if slices.ContainsFunc(l.s.Decide(), func(d scheduler.Decision) bool { return d.Kind == scheduler.Start }) {
					fitted++
				}
				must(b, l.s.Cancel(l.lastJob))
			}
			if fitted > 0 {
				b.Fatalf("%d jobs fitted", fitted)
			}
		})
	}
}

// BenchmarkVictims times one claim on 5,000 full nodes with 50,000 tasks of 1,000 users.
func BenchmarkVictims(b *testing.B) {
	for _, claim := range []struct {
		name string
		slot pools.Resources
	}{
		{"one-throttled", pools.Resources{VCores: 1 * pools.VCore, Memory: 1 * pools.GiB}},
		{"many-suspended", pools.Resources{VCores: 20 * pools.VCore, Memory: 1 * pools.GiB}},
		{"many-killed", pools.Resources{VCores: 20 * pools.VCore, Memory: 70 * pools.GiB}},
	} {
		b.Run(claim.name, func(b *testing.B) {
			s, now := fullCluster(b)
			for id := scheduler.JobID(1_000_000); b.Loop(); id++ {
				must(b, s.Submit(scheduler.Job{ID: id, User: "ann", Pool: "high", Slot: claim.slot, Tasks: 1}))
				decisions := s.Decide()
				b.StopTimer()
				if len(decisions) == 0 || !decisions[0].Preemption {
					b.Fatal("nothing was preempted")
				}
				must(b, s.Cancel(id))
				obeyStops(s, decisions)
				now = now.Add(time.Minute) // so that every search is a thorough one
				s.Advance(now)
				b.StartTimer()
			}
		})
	}
}

func obeyStops(s *scheduler.State, decisions []scheduler.Decision) {
	for ; len(decisions) > 0; decisions = s.Decide() {
		for _, d := range decisions {
			if d.Kind == scheduler.Stop {
				s.Exit(scheduler.Exit{Attempt: d.Attempt.ID, Outcome: scheduler.Failed, At: scheduler.Never})
			}
		}
	}
}

func fullCluster(b *testing.B) (*scheduler.State, scheduler.Time) {
	root := pools.Spec{Pools: []pools.Spec{{Name: "high", Weight: new(100.0), Threshold: new(1.0), Timeout: new(time.Duration(0))}}}
	for i := range 100 {
		root.Pools = append(root.Pools, pools.Spec{Name: fmt.Sprint("p", i)})
	}
	s, random := newCluster(b, root, 5000), rand.New(rand.NewPCG(1, 2))
	var now scheduler.Time
	for id := range scheduler.JobID(50_000) {
		now = now.Add(time.Millisecond)
		s.Advance(now)
		must(b, s.Submit(scheduler.Job{
			ID: id + 1, User: fmt.Sprint("u", random.IntN(10)), Pool: fmt.Sprint("p", random.IntN(100)), Tasks: 1,
			Slot: pools.Resources{VCores: []int64{2000, 3000, 4000, 3000, 4000}[id%5], Memory: 8*pools.GiB + random.Int64N(5)*pools.GiB},
		}))
		s.Decide()
	}
	if root := s.Pools()[0]; root.Running != 50_000 {
		b.Fatalf("%d tasks run", root.Running)
	}
	return s, now
}

// BenchmarkWaitingJob reports the memory that the core keeps for each waiting job.
func BenchmarkWaitingJob(b *testing.B) {
	heapSize := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	const jobs = 100_000
	for b.Loop() {
		l := newLoad(b, reference)
		before := heapSize()
		for range jobs {
			l.submit()
		}
		b.ReportMetric((heapSize()-before)/jobs, "B/job")
		runtime.KeepAlive(l)
	}
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func newCluster(b *testing.B, root pools.Spec, nodes int) *scheduler.State {
	tree, err := pools.NewTree(root)
	must(b, err)
	s := scheduler.New(scheduler.Config{Pools: tree, Preemption: scheduler.Preemption{Enabled: true, Utilization: 0.7}}, 0, 0)
	for i := range nodes {
		s.SetNode(scheduler.Node{Name: fmt.Sprint("n", i), VCores: 32 * pools.VCore, Memory: 128 * pools.GiB})
	}
	return s
}

type load struct {
	cluster
	b                   *testing.B
	s                   *scheduler.State
	random              *rand.Rand
	leaves              []string
	users               []string
	slots               []pools.Resources
	now                 scheduler.Time
	running, stopped    []scheduler.AttemptID
	lastJob             scheduler.JobID
	starts, preemptions int
}

func newLoad(b *testing.B, c cluster) *load {
	l := &load{cluster: c, b: b, random: rand.New(rand.NewPCG(1, 2)), users: []string{"ann", "bob", "cat"}}
	root := pools.Spec{Threshold: &c.threshold, Timeout: &c.timeout}
	for i := range c.pools / 50 {
		parent := pools.Spec{Name: fmt.Sprint("d", i), Weight: new(float64(1 + i%3))}
		for k := range 50 {
			parent.Pools = append(parent.Pools, pools.Spec{Name: fmt.Sprint("p", k), Weight: new(float64(1 + k%4))})
			l.leaves = append(l.leaves, fmt.Sprintf("root.d%d.p%d", i, k))
		}
		root.Pools = append(root.Pools, parent)
	}
	for i := range int64(c.sizes) {
		vcores := []int64{1, 1, 2, 4, 8}[i%5]
		l.slots = append(l.slots, pools.Resources{VCores: vcores * pools.VCore, Memory: vcores * (pools.GiB + l.random.Int64N(5*pools.GiB))})
	}
	l.s = newCluster(b, root, c.nodes)
	for range c.jobs {
		l.submit()
	}
	l.decide()
	l.starts = 0
	return l
}

func (l *load) submit() {
	l.lastJob++
	j := scheduler.Job{
		ID: l.lastJob, User: l.users[l.random.IntN(len(l.users))], Pool: l.leaves[l.random.IntN(len(l.leaves))],
		Slot: l.slots[l.random.IntN(len(l.slots))], Tasks: l.tasks,
	}
	if l.timed {
		j.Limit = time.Duration(1+l.random.IntN(24)) * time.Hour
	}
	must(l.b, l.s.Submit(j))
}

// step ends a task: one that was told to stop, or else any, at the pace at which each lasts five
// minutes on average.
func (l *load) step() {
	var ending scheduler.AttemptID
	if len(l.stopped) > 0 {
		ending, l.stopped = l.stopped[0], l.stopped[1:]
	} else {
		i, last := l.random.IntN(len(l.running)), len(l.running)-1
		ending, l.running[i], l.running = l.running[i], l.running[last], l.running[:last]
		l.now = l.now.Add(5 * time.Minute / time.Duration(last+1))
	}
	l.s.Advance(l.now)
	l.s.Exit(scheduler.Exit{Attempt: ending, Outcome: scheduler.Succeeded, At: l.now})
	l.decide()
}

func (l *load) decide() {
	decisions := l.s.Decide()
	for i := range decisions {
		d := &decisions[i]
		if d.Preemption {
			l.preemptions++
		}
		switch d.Kind {
		case scheduler.Start:
			l.starts++
			l.running = append(l.running, d.Attempt.ID)
			if d.Attempt.Task.Index == l.tasks-1 && d.Attempt.Task.Attempts == 1 {
				l.submit()
			}
		case scheduler.Stop:
			l.stopped = append(l.stopped, d.Attempt.ID)
		default:
		}
	}
}
