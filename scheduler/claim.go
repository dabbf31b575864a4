package scheduler

import (
	"slices"

	"github.com/allot/allot/pools"
)

// A starved queue tries its waiting tasks in order, as a small one may find victims where a wide one
// does not. These bound the tries, so that a long line of hopeless tasks costs little.
const (
	triesPerUser  = 16
	triesPerClaim = 64
)

// want is one task's claim on behalf of a starved queue.
type want struct {
	starved *queue
	job     *job
	attempt *attempt        // if it has started, and wants vcores back
	need    pools.Resources // the room that it takes
	gain    pools.Resources // what that adds to its share
}

// equals reports whether another want of the same user would fare the same.
func (w want) equals(o want) bool {
	if w.attempt != nil && o.attempt != nil && w.attempt.node != o.attempt.node {
		return false
	}
	return w.need == o.need && w.gain == o.gain
}

// claim makes room for one task of the first starved queue that can have it, and reports whether it did.
func (s *State) claim() bool {
	s.watch()
	if len(s.claimants.items) == 0 || !s.crowded() {
		return false
	}
	v := &s.search
	v.claimants = append(v.claimants[:0], s.claimants.items...)
	slices.SortFunc(v.claimants, func(a, b *queue) int {
		if a.precedes(b) {
			return -1
		}
		return 1
	})
	round := 0
	for _, q := range v.claimants {
		v.effort, v.hurried = 0, s.isLarge() && s.inVain.isSpent(s.now)
		if s.claimFor(q) {
			return true
		}
		s.inVain.spend(s.now, v.effort)
		if round += v.effort; s.isLarge() || round > tiring {
			s.rest(q, v.effort)
		}
	}
	return false
}

func (s *State) claimFor(starved *queue) bool {
	for _, w := range s.wants(starved) {
		if n := s.findVictims(&w); n != nil {
			s.grant(&w, n)
			return true
		}
		if s.search.givesUp() {
			break
		}
	}
	return false
}

// wants lists the claims that a starved queue could make, in order.
func (s *State) wants(starved *queue) []want {
	v := &s.search
	v.wants = v.wants[:0]
	s.collectWants(starved, starved)
	return v.wants
}

func (s *State) collectWants(starved, q *queue) (full bool) {
	v := &s.search
	if !q.isUser {
		return q.children.find(wanting, func(child *queue) bool { return s.collectWants(starved, child) }) != nil
	}
	from := len(v.wants)
	add := func(w want) {
		if w.need.VCores > 0 && !slices.ContainsFunc(v.wants[from:], w.equals) {
			v.wants = append(v.wants, w)
		}
	}
	var short []*attempt
	q.short.find(always, func(a *attempt) bool {
		if a.claimed != s.epoch && a.owed == 0 {
			short = append(short, a)
		}
		return len(short) == triesPerUser
	})
	slices.SortFunc(short, resumeOrder)
	for _, a := range short {
		add(s.wantBack(starved, a))
	}
	tries, untried := 0, anySlot
	q.jobs.find(func(o *offer) bool { return o.classes&untried != 0 }, func(j *job) bool {
		if _, may := j.nextTask(s.epoch); may {
			add(want{starved: starved, job: j, need: j.Slot, gain: j.Slot})
			if tries++; s.classes.isAlone(j.shape) {
				untried &^= j.shape.bit()
			}
		}
		return tries == triesPerUser
	})
	return len(v.wants) >= triesPerClaim
}

// wantBack returns the claim of an attempt that is short of vcores. A suspended one claims all or
// nothing; a throttled one, only what brings the starved queue up to its fair share.
func (s *State) wantBack(starved *queue, a *attempt) want {
	vcores := a.lacking()
	if a.kept > 0 {
		vcores = min(vcores, s.fairShare(starved).VCores-starved.held.VCores)
	}
	gain := a.Slot.Part(a.kept + vcores).Sub(a.Slot.Part(a.kept))
	return want{starved, a.job, a, pools.Resources{VCores: vcores}, gain}
}

// grant carries out the planned evictions, and promises the room to the claimant.
func (s *State) grant(w *want, n *node) {
	a, j := w.attempt, w.job
	if a == nil {
		a = s.assign(j, j.takeTask(s.epoch), n)
		defer s.forgive(j)
	}
	a.claimed = s.epoch
	s.change(a, func() { a.booked, a.owed = true, w.need.VCores })
	s.evict(j)
	s.keepPromise(a)
}

// evict carries out the planner's evictions for the sake of a job.
func (s *State) evict(j *job) {
	for _, e := range s.planner.Evictions() {
		if e.Kill {
			e.Task.gaveWay = j.ID
			s.stop(e.Task, Preempted)
		} else {
			s.throttle(e.Task, e.VCores, j)
		}
	}
}
