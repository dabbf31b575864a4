package scheduler

import (
	"cmp"
	"maps"
	"slices"

	"github.com/allot/allot/pools"
)

// Configure puts a new policy in force. It stops nothing by itself: a pool that is no longer
// declared keeps its old settings until its jobs have finished.
func (s *State) Configure(cfg Config) {
	s.cfg, s.stale = cfg, true
	s.epoch++
}

// draining reports whether q's pool was declared once, and is no more.
func (s *State) draining(q *queue) bool {
	return q.pool.Declared && s.cfg.Pools.Find(q.pool.Name) == nil
}

// IsDraining reports whether the pool with that full name has been removed, and still has jobs.
func (s *State) IsDraining(pool string) bool {
	s.freshen()
	q := s.queues[pool]
	return q != nil && s.draining(q)
}

// negligible is the recent usage below which an idle user or undeclared pool is forgotten.
const negligible = 1e-9

// memory is what a queue carries over into a new tree.
type memory struct {
	Usage
	isUser               bool
	retired              *pools.Pool // to keep, although it is not declared now
	underShare, underMin Time
	preemptions          int
}

// freshen rebuilds the tree of queues if the policy or the cluster's size has changed, since either
// moves every limit and every rank. It is put off until needed, so that many changes cost one.
func (s *State) freshen() {
	if s.stale {
		s.rebuild(s.memories())
	}
}

func (s *State) rebuild(memories []memory) {
	jobs := s.sortedJobs()
	for _, j := range jobs {
		if j.owner != nil {
			s.withdraw(j)
		}
	}
	s.reserve(nil)
	s.stale, s.watchful, s.restored, s.decay = false, false, nil, decay{origin: s.now, growth: 1}
	s.queues, s.userGates = map[string]*queue{}, map[string]*gate{}
	s.alarms, s.claimants = calendar[queue]{}, roster[queue]{}

	for p := range s.cfg.Pools.All() {
		s.addPool(p)
	}
	s.root = s.queues[pools.RootName]
	for _, m := range memories {
		s.recollect(m)
	}
	// Those who are in come first, so that nobody takes their place at a gate.
	slices.SortStableFunc(jobs, func(a, b *job) int { return cmp.Compare(lastUnless(a.admitted), lastUnless(b.admitted)) })
	for _, j := range jobs {
		s.enrol(j)
	}
}

func (s *State) sortedJobs() []*job {
	return slices.SortedFunc(maps.Values(s.jobs), func(a, b *job) int { return cmp.Compare(a.ID, b.ID) })
}

// memories returns what is worth keeping of each queue, parents first.
func (s *State) memories() (all []memory) {
	s.root.walk(func(q *queue) {
		m := memory{
			Usage:  Usage{q.pool.Name, q.user, q.recent.average(s.decay.growth) * q.unweighted()},
			isUser: q.isUser, underShare: q.underShare, underMin: q.underMin, preemptions: q.preemptions,
		}
		draining := s.draining(q)
		if draining {
			m.retired = q.pool
		}
		if q.tasks > 0 || !draining && (m.Recent > negligible || q.pool.Declared && !q.isUser) {
			all = append(all, m)
		}
	})
	return append(all, s.restored...)
}

func (s *State) recollect(m memory) {
	if m.retired != nil && s.queues[m.Pool] == nil {
		s.addPool(m.retired)
	}
	q := s.poolQueue(m.Pool)
	if m.isUser {
		q = q.userQueue(m.User)
	}
	q.recent, q.preemptions = recent{sum: m.Recent / q.unweighted()}, m.preemptions
	if s.cfg.Preemption.Enabled && min(m.underShare, m.underMin) != Never {
		q.underShare, q.underMin, s.watchful = m.underShare, m.underMin, true
		s.rearm(q)
		s.refreshUp(q) // to be judged again, even if its jobs have gone
	}
}

// walk visits q and every queue beneath it, parents first and always in the same order.
func (q *queue) walk(visit func(*queue)) {
	if q == nil {
		return
	}
	visit(q)
	for _, child := range q.subpools {
		child.walk(visit)
	}
	if len(q.users) > 0 {
		for _, name := range slices.Sorted(maps.Keys(q.users)) {
			visit(q.users[name])
		}
	}
}
