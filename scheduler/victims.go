package scheduler

import (
	"github.com/allot/allot/pools"
	"github.com/allot/allot/preemption"
)

// tasksWeighed bounds the search for better victims once a claim on a large cluster is sure to
// succeed, and the search for victims under a max, who need not share a node.
const tasksWeighed = 512

// victimSearch is the scratch space of a claim.
type victimSearch struct {
	stamp     uint64
	effort    int // queues and tasks looked at so far
	hurried   bool
	claimants []*queue
	wants     []want

	forks      []fork
	short      []pools.Resources // on the node, then under each max that is in the way
	areas      []area            // where each of those is
	candidates []preemption.Candidate[*attempt]
	elsewhere  []*attempt // the victims for room under a max, whichever node is chosen
}

// fork is where the claimant's branch parts from others.
type fork struct {
	own     *queue
	contest preemption.Contest
}

// shortages lists what each max above the owner lacks for need, and leaves the node's place empty.
func (v *victimSearch) shortages(owner *queue, need pools.Resources, beside func(*occupancy) pools.Resources) {
	v.short, v.areas = append(v.short[:0], pools.Resources{}), append(v.areas[:0], area{})
	for q := owner; q != nil; q = q.parent {
		if !q.capped {
			continue
		}
		if short := q.lacks(need, beside(&q.occupancy)); !short.IsZero() {
			v.short, v.areas = append(v.short, short), append(v.areas, area{queue: q})
		}
	}
}

// within returns the shortages that the attempt could relieve.
func (v *victimSearch) within(a *attempt) (set uint32) {
	for i, w := range v.areas {
		if w != (area{}) && w.has(a) {
			set |= 1 << i
		}
	}
	return set
}

// findVictims returns the node on which the claim can be met, with the evictions left in the
// planner; or nil.
func (s *State) findVictims(w *want) *node {
	v := &s.search
	v.effort += w.job.owner.depth
	s.planner.Reset()
	v.shortages(w.job.owner, w.need, (*occupancy).settled)
	roomy := s.clearing(w)
	if roomy != nil && len(v.short) == 1 {
		return roomy // all that it takes is room that was reserved, or is being vacated
	}
	if !s.openForks(w) {
		return nil
	}
	v.elsewhere = v.elsewhere[:0]
	if len(v.short) > 1 {
		if !s.planUnderMax() {
			return nil
		}
		if roomy != nil {
			return roomy
		}
		for _, e := range s.planner.Evictions() {
			v.elsewhere = append(v.elsewhere, e.Task)
		}
		s.planner.Reset()
	}

	if w.attempt == nil {
		return (&nodeSearch{State: s, need: w.need}).run()
	}
	if s.planOn(w.attempt.node, w.need) {
		return w.attempt.node
	}
	return nil
}

// clearing returns a node that has room for the claim, or will when its dying attempts have gone.
func (s *State) clearing(w *want) *node {
	clears := func(n *node) bool { return n.lacks(w.need, n.settled()).IsZero() }
	if a := w.attempt; a != nil {
		if clears(a.node) {
			return a.node
		}
		return nil
	}
	if n := s.bestFit(w.need, nil); n != nil {
		return n
	}
	for _, n := range s.emptying.items {
		if !n.Draining && clears(n) {
			return n
		}
	}
	return nil
}

// openForks sets up a contest at each fork above the starved queue, and reports whether the claim
// beats anyone at all.
func (s *State) openForks(w *want) bool {
	v, e := &s.search, w.starved.entitlement()
	peersOnly := min(e.share, e.min) > s.now
	v.stamp++
	v.forks = v.forks[:0]
	for own := w.starved; own.parent != nil; own = own.parent {
		contest := preemption.NewContest(s.capacity, s.standing(own, false), w.gain)
		contest.Peers, contest.Lossless = own.isUser, peersOnly
		rival := own.parent.children.findLast(
			func(o *offer) bool { return contest.Beats(o.peak) },
			func(q *queue) bool { return q != own && q.pool.Preemptible })
		if rival != nil {
			v.forks = append(v.forks, fork{own, contest})
		}
		if peersOnly {
			break
		}
	}
	return len(v.forks) > 0
}

func (s *State) standing(q *queue, withFair bool) preemption.Standing {
	st := preemption.Standing{Weight: q.weight, Held: q.held, Gross: q.settled(), Min: q.min}
	if withFair || !q.min.IsZero() {
		st.Fair = s.fairShare(q)
	}
	return st
}

// holder returns q as the rules see it in this claim, or nil if it has nothing to fear.
func (s *State) holder(q *queue) *preemption.Holder {
	v := &s.search
	if q.searched != v.stamp {
		q.searched, q.exposed = v.stamp, q.parent != nil && q.pool.Preemptible && s.expose(q)
	}
	if !q.exposed {
		return nil
	}
	return q.holder
}

func (s *State) expose(q *queue) bool {
	if q.holder == nil {
		q.holder = &preemption.Holder{}
	}
	for i := range s.search.forks {
		if f := &s.search.forks[i]; f.own.parent == q.parent {
			if q == f.own || !f.contest.Beats(q.entry.own.peak) {
				return false
			}
			q.holder.Branch(&f.contest, s.standing(q, q.weight > f.own.weight))
			return true
		}
	}
	parent := s.holder(q.parent)
	if parent != nil {
		q.holder.Beneath(parent, s.standing(q, false))
	}
	return parent != nil
}

// eachVictim visits the attempts in the branches that the claim beats: the nearest fork first, and
// at each from the highest share down, until visit has had enough of that fork.
func (s *State) eachVictim(visit func(a *attempt, f *fork, branch *queue) (enough bool)) {
	var f *fork
	var walk func(q, branch *queue) bool
	walk = func(q, branch *queue) bool {
		if s.holder(q) == nil {
			return false
		}
		for _, j := range q.busy.items {
			for _, a := range j.attempts.items {
				if visit(a, f, branch) {
					return true
				}
			}
		}
		return q.children.findLast(always, func(child *queue) bool { return walk(child, branch) }) != nil
	}
	for i := range s.search.forks {
		f = &s.search.forks[i]
		f.own.parent.children.findLast(
			func(o *offer) bool { return f.contest.Beats(o.peak) },
			func(branch *queue) bool { return walk(branch, branch) })
	}
}

// planUnderMax plans for the shortages under each max alone.
func (s *State) planUnderMax() bool {
	v := &s.search
	v.candidates = v.candidates[:0]
	outermost := v.areas[len(v.areas)-1].queue
	s.eachVictim(func(a *attempt, _ *fork, branch *queue) bool {
		if !outermost.contains(branch) {
			return true
		}
		s.consider(a)
		return len(v.candidates) >= tasksWeighed && s.isLarge() || v.givesUp()
	})
	return s.planner.Plan(v.short, v.candidates)
}

// planOn reports whether the claim can be met on the node, and better than anywhere so far.
func (s *State) planOn(n *node, need pools.Resources) bool {
	v := &s.search
	v.short[0], v.areas[0] = n.lacks(need, n.settled()), area{node: n}
	v.candidates = v.candidates[:0]
	for _, a := range n.attempts.items {
		s.consider(a)
	}
	for _, a := range v.elsewhere {
		if a.node != n {
			s.consider(a)
		}
	}
	return s.planner.Plan(v.short, v.candidates)
}

// consider makes the attempt a candidate, unless it is out of the claim's reach.
func (s *State) consider(a *attempt) {
	if s.search.effort++; a.stopping != "" || a.owed > 0 {
		return
	}
	holder := s.holder(a.job.owner)
	if holder == nil {
		return
	}
	v := &s.search
	c := preemption.Candidate[*attempt]{
		Task: a, Holder: holder, Slot: a.Slot, VCores: a.kept, Mode: a.job.mode(),
		Within: v.within(a), Seq: a.seq, Killed: a.Task.Killed, Chosen: !a.announced(),
	}
	if a.announced() {
		c.Work = float64(a.RanBy(s.now)) * float64(a.Slot.VCores)
	}
	v.candidates = append(v.candidates, c)
}
