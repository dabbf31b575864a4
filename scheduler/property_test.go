package scheduler_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/allot/allot/pools"
	"github.com/allot/allot/scheduler"
)

var (
	turbulent = scope{nodes: 4, preempt: true, upsets: true}
	steady    = scope{nodes: 3, preempt: true}
)

// forAll plays random histories on the real scheduler, inspecting it after every instant.
func forAll(t *testing.T, sc scope, inspect func(*world, []scheduler.Decision), then func(*world)) {
	t.Helper()
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		h := histories(sc).Draw(t, "history")
		w := newWorld(t, h, scheduler.New(h.config, 0, 0))
		if inspect != nil {
			w.inspect = inspect
		}
		if w.play(h.instants); then != nil {
			then(w)
		}
	})
}

func TestTheBooksEqualARecount(t *testing.T) {
	forAll(t, turbulent, func(w *world, _ []scheduler.Decision) {
		if err := w.state().Check(); err != nil {
			w.fail("%v", err)
		}
		for _, p := range w.state().Pools() {
			if told := w.used(func(a scheduler.Attempt) bool { return beneath(a.Pool, p.Pool.Name) }); told != p.Allocated {
				w.fail("pool %s has %v by the decisions, but %v by the books", p.Pool.Name, told, p.Allocated)
			}
		}
		if got := len(w.state().Jobs()); got != len(w.jobs) {
			w.fail("%d jobs are unfinished by the decisions, but %d by the books", len(w.jobs), got)
		}
	}, nil)
}

// A node or a max may shrink below what it holds. What must never happen is that it is given more.
func TestNothingIsOverbooked(t *testing.T) {
	forAll(t, turbulent, func(w *world, decisions []scheduler.Decision) {
		for _, d := range decisions {
			a := d.Attempt
			if d.Kind != scheduler.Start && (d.Kind != scheduler.Resize || d.Preemption || w.live[taskID{d.Job, a.Task.Index}].Stopping != "") {
				continue
			}
			given := a.Slot
			if d.Kind == scheduler.Resize {
				given = pools.Resources{VCores: 1}
			} else if w.nodes[a.Node].Draining || int64(len(a.GPUs))*pools.GPU != a.Slot.GPUs {
				w.fail("%s with GPUs %v, on %+v", describe(d), a.GPUs, w.nodes[a.Node])
			}
			within := func(where string, used, limit pools.Resources) {
				if !used.Beyond(limit).Min(given).IsZero() {
					w.fail("%s, so that %s holds %v of %v", describe(d), where, used, limit)
				}
			}
			within(a.Node, w.used(func(o scheduler.Attempt) bool { return o.Node == a.Node }), capacityOf(w.nodes[a.Node]))
			for _, p := range w.state().Pools() {
				if beneath(a.Pool, p.Pool.Name) {
					within(p.Pool.Name, w.used(func(o scheduler.Attempt) bool { return beneath(o.Pool, p.Pool.Name) }), w.maxOf(p.Pool))
				}
			}
		}
	}, nil)
}

// maxOf returns a pool's max, stretched.
func (w *world) maxOf(p *pools.Pool) pools.Resources {
	var cluster pools.Resources
	for _, n := range w.nodes {
		cluster = cluster.Add(capacityOf(n))
	}
	most := p.Max(cluster)
	for _, j := range w.jobs {
		if beneath(j.Pool, p.Name) {
			most = most.Max(j.Slot.Min(p.Stretch()))
		}
	}
	return most
}

func TestLimitsOnRunningJobsHold(t *testing.T) {
	forAll(t, steady, func(w *world, _ []scheduler.Decision) {
		within := func(who string, limit *int, counts func(scheduler.Attempt) bool) {
			jobs := map[scheduler.JobID]bool{}
			for _, a := range w.attempts(counts) {
				jobs[a.Job] = true
			}
			if limit != nil && len(jobs) > *limit {
				w.fail("%s runs %d jobs, and may run %d", who, len(jobs), *limit)
			}
		}
		for p := range w.config.Pools.All() {
			within(p.Name, p.Spec.Jobs.Running, func(a scheduler.Attempt) bool { return beneath(a.Pool, p.Name) })
		}
		for _, j := range w.jobs {
			within(j.User, w.config.EachUser.Running, func(a scheduler.Attempt) bool { return a.User == j.User })
		}
	}, nil)
}

func TestProtectedPoolsLoseNothingAndModesHold(t *testing.T) {
	forAll(t, turbulent, func(w *world, decisions []scheduler.Decision) {
		for _, d := range decisions {
			a := d.Attempt
			throttled := d.Kind == scheduler.Start && a.VCores < a.Slot.VCores || d.Kind == scheduler.Resize && d.Preemption
			killed := d.Kind == scheduler.Stop && a.Stopping == scheduler.Preempted
			p := w.config.Pools.Find(a.Pool)
			if !throttled && !killed || p == nil {
				continue
			}
			mode := w.jobs[d.Job].Mode
			if mode == "" {
				mode = p.Mode
			}
			if !p.Preemptible || throttled && !mode.Suspends() || killed && !mode.Kills() {
				w.fail("%s, in mode %s of pool %s, preemptible=%v", describe(d), mode, p.Name, p.Preemptible)
			}
		}
	}, nil)
}

// fits reports whether a node and every max above the pool have room for need.
func (w *world) fits(need pools.Resources, pool string, n scheduler.Node) bool {
	for _, p := range w.state().Pools() {
		if beneath(pool, p.Pool.Name) && !need.Fits(w.maxOf(p.Pool).Beyond(p.Allocated)) {
			return false
		}
	}
	return need.Fits(capacityOf(n).Beyond(w.used(func(a scheduler.Attempt) bool { return a.Node == n.Name })))
}

func (w *world) couldStart(id scheduler.JobID) bool {
	for _, n := range w.nodes {
		if !n.Draining && w.fits(w.jobs[id].Slot, w.jobs[id].Pool, n) {
			return true
		}
	}
	return false
}

func TestNothingIdlesWhileAPermittedTaskFits(t *testing.T) {
	forAll(t, turbulent, func(w *world, _ []scheduler.Decision) {
		s := w.state()
		if slices.ContainsFunc(s.Jobs(), func(j scheduler.JobStatus) bool { return s.Reason(j.ID).Code == scheduler.Evicting }) {
			return // room is being held, and the decisions do not say where
		}
		for _, a := range w.live {
			if a.Stopping == "" && a.VCores < a.Slot.VCores && w.fits(pools.Resources{VCores: 1}, a.Pool, w.nodes[a.Node]) {
				w.fail("task %d.%d is short of vcores beside idle ones", a.Job, a.Task.Index)
			}
		}
		for _, j := range s.Jobs() {
			switch why := s.Why(j.ID); why.Code {
			case scheduler.PoolJobLimit, scheduler.UserJobLimit, scheduler.GaveWay:
			case scheduler.RoomReserved:
				if _, waits := w.jobs[why.Other]; !waits || why.Other == j.ID || w.couldStart(why.Other) && !w.heldBack(why.Other) {
					w.fail("job %d waits for a reservation that is not needed: %v", j.ID, why)
				}
			default:
				if j.Waiting > 0 && (why.Code == scheduler.NotWaiting || w.couldStart(j.ID)) {
					w.fail("job %d could start, but waits: %q", j.ID, why)
				}
			}
		}
	}, nil)
}

func (w *world) heldBack(id scheduler.JobID) bool {
	return w.state().Reason(id).Code != scheduler.NoNodeFits && w.state().Reason(id).Code != scheduler.PoolAtMax
}

func TestEvictionsEnd(t *testing.T) {
	forAll(t, steady, nil, func(w *world) {
		for range 2000 {
			evicted := w.attempts(func(a scheduler.Attempt) bool { return a.Stopping == scheduler.Preempted })
			for _, a := range evicted {
				w.exit(a, scheduler.Failed)
			}
			if len(evicted) == 0 {
				if w.core.Wake() == scheduler.Never {
					return
				}
				w.wait(w.core.Wake())
			}
			w.decide()
		}
		w.fail("with no arrival and no exit, the evictions go on")
	})
}

func TestOnceArrivalsStopEveryJobThatFitsFinishes(t *testing.T) {
	forAll(t, turbulent, nil, func(w *world) {
		for _, n := range w.state().Nodes() {
			n.Draining = false
			w.setNode(n.Node)
		}
		w.config.EachUser = pools.JobLimits{}
		w.state().Configure(w.config)
		w.decide()
		for range 5000 {
			active := w.attempts(func(a scheduler.Attempt) bool { return isRunning(a) || isStopping(a) })
			if len(active) == 0 {
				break
			}
			w.wait(w.now.Add(7 * time.Second))
			w.exit(active[0], scheduler.Succeeded)
			w.decide()
		}
		for id := range w.jobs {
			if why := w.state().Reason(id); why.Code != scheduler.TooLarge {
				w.fail("job %d never finishes: %v", id, why)
			}
		}
	})
}

func TestEqualHistoriesGiveEqualDecisionsWhoeverLooks(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		h := histories(turbulent).Draw(t, "history")
		alone, watched := newWorld(t, h, scheduler.New(h.config, 0, 0)), newWorld(t, h, scheduler.New(h.config, 0, 0))
		watched.inspect = func(w *world, _ []scheduler.Decision) {
			s := w.state()
			s.Pools()
			s.Clone().Decide()
			for _, j := range s.Jobs() {
				s.Why(j.ID)
			}
		}
		agree(h, alone, watched)
	})
}

func TestASecondDecideFindsNothingToDo(t *testing.T) {
	forAll(t, turbulent, func(w *world, _ []scheduler.Decision) {
		if again := w.core.Decide(); len(again) > 0 {
			w.fail("then also: %s", describe(again[0]))
		}
	}, nil)
}

func TestTheIndexedCoreAgreesWithANaiveOne(t *testing.T) {
	// Which of several nodes with equally good victims is chosen depends on the index, so
	// preemption is compared on one node, and the choice of nodes without it.
	for name, sc := range map[string]scope{
		"one node, preempting":    {nodes: 1, preempt: true},
		"many nodes":              {nodes: 5},
		"more sizes than classes": {nodes: 3, sizes: 64},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rapid.Check(t, func(t *rapid.T) {
				h := histories(sc).Draw(t, "history")
				agree(h, newWorld(t, h, newNaive(h.config)), newWorld(t, h, scheduler.New(h.config, 0, 0)))
			})
		})
	}
}

func agree(h history, want, got *world) {
	for i := range h.instants {
		from := len(want.transcript)
		want.play(h.instants[i : i+1])
		got.play(h.instants[i : i+1])
		if !slices.Equal(want.transcript[from:], got.transcript[from:]) {
			want.fail("but the other did:\n%s", strings.Join(got.transcript[from:], "\n"))
		}
	}
}
