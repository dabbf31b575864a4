package scheduler

import (
	"cmp"
	"slices"

	"github.com/allot/allot/pools"
)

// keepPromises gives each claimant its room as soon as that is really empty, so that memory is never
// handed out twice. A claimant that still waits for its victims takes room elsewhere if there is some.
func (s *State) keepPromises() {
	if len(s.promises.items) == 0 {
		return
	}
	promised := slices.SortedFunc(slices.Values(s.promises.items), func(a, b *attempt) int { return cmp.Compare(a.seq, b.seq) })
	for _, a := range slices.Backward(promised) {
		// The node or a max may have shrunk since.
		holds := func(r *room) bool { return r.lacks(a.awaits(), r.settled().Sub(a.awaits())).IsZero() }
		if !a.seated && a.node.Draining || !holds(&a.node.room) || !a.job.owner.eachMax(holds) {
			s.breakPromise(a)
		}
	}
	for _, a := range promised {
		if a.promise != 0 {
			s.keepPromise(a)
		}
	}
}

func (s *State) keepPromise(a *attempt) {
	empty := func(r *room) bool { return a.awaits().Fits(r.vacant()) }
	switch {
	case !a.job.owner.eachMax(empty):
	case empty(&a.node.room):
		s.change(a, func() { a.seated, a.kept, a.owed = true, a.kept+a.owed, 0 })
	case !a.seated:
		if n := s.bestFit(a.Slot, a.node); n != nil {
			s.rehouse(a, n)
		}
	}
}

// awaits returns the room that is promised to the attempt.
func (a *attempt) awaits() pools.Resources {
	if a.seated {
		return pools.Resources{VCores: a.owed}
	}
	return a.Slot
}

// eachMax reports whether holds is true of the room under every max at or above q.
func (q *queue) eachMax(holds func(*room) bool) bool {
	for q != nil && (!q.capped || holds(&q.room)) {
		q = q.parent
	}
	return q == nil
}

// rehouse seats a promised attempt on another node.
func (s *State) rehouse(a *attempt, n *node) {
	s.release(a, false)
	s.occupy(s.assign(a.job, task{a.Task, a.claimed}, n))
}

// breakPromise lets go of the room held for a claimant, if there is any.
func (s *State) breakPromise(a *attempt) {
	switch {
	case !a.seated:
		s.takeBack(a)
	case a.owed > 0:
		s.change(a, func() { a.owed = 0 })
	}
}
