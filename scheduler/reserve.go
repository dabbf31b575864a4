package scheduler

import "github.com/allot/allot/pools"

// reservation is room kept on one node for the job at the head of the line.
type reservation struct {
	node *node
	terms
}

// terms say who may use a room in which space may be reserved for a job, the lender.
type terms struct {
	free     pools.Resources
	lender   *job
	spare    pools.Resources // the part of free that is not reserved
	lendable pools.Resources // what a task that can be suspended may take
	until    Time            // a task that must end before then may take any of free; Never if none may
}

// area is where a room is: on a node, or else beneath a queue.
type area struct {
	node  *node
	queue *queue
}

func (w area) room() *room {
	if w.node != nil {
		return &w.node.room
	}
	return &w.queue.room
}

func (w area) has(a *attempt) bool {
	if w.node != nil {
		return a.node == w.node
	}
	return w.queue.contains(a.job.owner)
}

// termsFor returns the terms of a room that is reserved for a job.
func (s *State) termsFor(j *job, w area) terms {
	r := w.room()
	t := terms{free: r.free(), lender: j, until: Never}
	if t.free.VCores == 0 {
		return t
	}
	t.spare = t.free.Beyond(j.Slot)

	// A suspended borrower keeps its memory, so that must fit beside the lender's.
	_, borrowers := j.lent(r)
	t.lendable = r.limit.Beyond(j.Slot.Add(borrowers).Add(r.frozen)).Min(t.free)
	t.lendable.VCores = t.free.VCores
	t.until = s.clearsAt(j, w)
	return t
}

// clearsAt returns by when time limits will have made room for the job in the area, or Never.
func (s *State) clearsAt(j *job, w area) Time {
	r := w.room()
	lent, _ := j.lent(r)
	short := r.lacks(j.Slot, r.settled()).Beyond(lent)
	if short.IsZero() {
		return s.now
	}
	last := r.ends.find(always, func(a *attempt) bool {
		freed := a.occupied()
		freed.VCores -= j.owedBy(a)
		short = short.Beyond(freed)
		return short.IsZero()
	})
	if last == nil {
		return Never
	}
	return last.deadline(s.now)
}

// agree reports whether the terms let the chosen job in, and notes if it is as a borrower.
func (s *State) agree(c *choice, t terms) bool {
	switch j := c.job; {
	case !j.Slot.Fits(t.free):
		return false
	case t.lender == nil || j.Slot.Fits(t.spare) || t.until != Never && s.now.Add(j.timeLimit()) < t.until:
		return true
	case j.suspendable() && j.Slot.Fits(t.lendable):
		c.lenders = append(c.lenders, t.lender)
		return true
	}
	return false
}

// reserve keeps room on a node for the head of the line, which cannot start; or with nil, for nobody.
func (s *State) reserve(head *job) {
	before := s.reserved.node
	s.reserved = reservation{}
	if head != nil && head.site != nil {
		s.reserved = reservation{head.site, s.siteTerms(head)}
	}
	if before != s.reserved.node {
		s.openClasses(before)
	}
}

// siteTerms returns the terms of the node that is reserved for a job. While a max holds the job
// back, the node keeps only what is left under that max: the rest comes with the exits that it awaits.
func (s *State) siteTerms(j *job) terms {
	t := s.termsFor(j, area{node: j.site})
	if q := j.owner.tightest(j.Slot); q != nil && t.free.VCores > 0 {
		lent, _ := j.lent(&q.room)
		t.spare = t.free.Beyond(j.Slot.Min(q.free().Add(lent)))
		if clears := s.clearsAt(j, area{queue: q}); clears != Never {
			t.until = max(t.until, clears)
		}
	}
	return t
}

// sitesWeighed is how many of the emptiest nodes are considered for a reservation.
const sitesWeighed = 8

// chooseSite returns the node where the job should start soonest: by time limits, or else the one
// that lacks least. While it has borrowers on a node, it stays there.
func (s *State) chooseSite(j *job) *node {
	var site *node
	var soonest Time
	var least float64
	weigh := func(n *node) {
		at, lack := s.clearsAt(j, area{node: n}), n.lacks(j.Slot, n.settled()).Dominant(j.Slot)
		if site == nil || at < soonest || at == soonest && lack < least {
			site, soonest, least = n, at, lack
		}
	}
	if n := j.site; n != nil && !n.Draining && j.Slot.Fits(n.limit) {
		if lent, _ := j.lent(&n.room); !lent.IsZero() {
			return n
		}
		weigh(n)
	}
	left := sitesWeighed
	large := func(r *nodeRoom) bool { return j.Slot.Fits(r.capacity) }
	enough := func(n *node) bool { weigh(n); left--; return left == 0 }
	if s.byRoom.findLast(large, enough) == nil {
		s.bySize.find(large, func(n *node) bool { return !n.byRoom.isIn() && enough(n) })
	}
	return site
}

// maxTerms returns the terms of the room under q's max. It is reserved for q's head if that does
// not fit in it, and also if that waits for a node: else the room would be gone when the node clears.
func (s *State) maxTerms(q *queue) terms {
	head, free := q.head, q.free()
	if head == nil || head != s.reserved.lender && head.Slot.Fits(free) {
		return terms{free: free}
	}
	t := s.termsFor(head, area{queue: q})
	if head == s.reserved.lender && t.until != Never && s.reserved.until != Never {
		t.until = max(t.until, s.reserved.until)
	}
	return t
}

// cutToMax leaves in o what q can offer, given its max.
func (s *State) cutToMax(q *queue, o *offer) {
	t := terms{free: q.free()}
	var reserves pools.Resources
	if head := q.head; head != nil && !head.Slot.Fits(t.free) {
		// One that may come to reserve a node too does so on terms that only the search knows.
		if reserves = t.free.Min(head.Slot); !q.needsNode(head) {
			t, o.head = s.termsFor(head, area{queue: q}), nil
		}
	}
	s.reservedUnderMax, q.reserves = s.reservedUnderMax.Sub(q.reserves).Add(reserves), reserves
	f := s.filterOf(t, o.classes)
	o.classes = f.admits(o) | o.classes&wants
}

// needsNode reports whether a job that does not fit under q's max must also keep its place in line
// for a node: borrowers are all that is in its way, or it is wider than all else under that max,
// whose exits therefore cannot make its room.
func (q *queue) needsNode(j *job) bool {
	lent, _ := j.lent(&q.room)
	short := j.Slot.Beyond(q.free().Add(lent))
	return short.IsZero() || !short.Min(j.Slot.Beyond(q.taken().Sub(lent))).IsZero()
}
