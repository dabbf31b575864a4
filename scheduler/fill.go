package scheduler

import (
	"cmp"
	"time"

	"github.com/allot/allot/pools"
)

// choice is a task that can have room now: a new one of a job, or one that gets vcores back.
type choice struct {
	job     *job
	node    *node
	lenders []*job // for whom that room is reserved, and who may take back its vcores

	owner *queue // of the attempts that may get vcores back
}

func (c *choice) made() bool { return c.job != nil || c.owner != nil }

// fill hands out room in order, for as long as any task can have some.
func (s *State) fill() {
	for more := true; more; {
		more = s.startNext()
	}
}

// startNext gives room to the first task in line that can have it, and reports whether to go on.
// If the job at the head of the line does not fit, the others go round its reservation.
func (s *State) startNext() bool {
	head := s.root.entry.own.head
	if s.root.entry.own.classes&resumes != 0 {
		if c := s.firstFit(s.root, filter{free: resumes}); c.made() && (head == nil || c.owner.precedes(head.owner)) {
			s.resume(c.owner, nil)
			return true
		}
	}
	if head != nil && s.startHead(head) {
		return true
	}

	s.reserve(head)
	c := s.firstFit(s.root, s.nodeFilter())
	switch {
	case c.owner != nil:
		s.resume(c.owner, head)
	case c.job != nil:
		a := s.start(c.job, c.node)
		for _, lender := range c.lenders {
			s.lend(lender, a, a.kept)
		}
	}
	return c.made()
}

// startHead starts the job at the head of the line if it fits, or would without its borrowers.
// If not, it has a site.
func (s *State) startHead(j *job) bool {
	n := s.bestFit(j.Slot, nil)
	if n == nil || j.owner.tightest(j.Slot) != nil {
		j.site = s.chooseSite(j)
		if n = cmp.Or(n, j.site); n == nil || !s.recall(j, n) {
			return false
		}
	}
	s.start(j, n)
	return true
}

// tightest returns the nearest queue at or above q whose max has no room for the slot, or nil.
func (q *queue) tightest(slot pools.Resources) *queue {
	for q != nil && (!q.capped || slot.Fits(q.free())) {
		q = q.parent
	}
	return q
}

// firstFit finds the first task beneath q that can have room. The filter spares it most of the
// jobs that cannot; seat has the last word.
func (s *State) firstFit(q *queue, f filter) (c choice) {
	if q.capped {
		f = f.and(s.filterOf(s.maxTerms(q), q.entry.own.classes))
	}
	may := func(o *offer) bool { return f.admits(o) != 0 }
	switch {
	case !q.isUser:
		q.children.find(may, func(child *queue) bool { c = s.firstFit(child, f); return c.made() })
	case f.free&resumes != 0 && len(q.ready.items) > 0:
		c.owner = q
	default:
		q.jobs.find(may, func(j *job) bool { c = s.seat(j); return c.made() })
	}
	return c
}

// seat finds room for a task of a job that is not at the head of the line.
func (s *State) seat(j *job) choice {
	c := choice{job: j}
	for q := j.owner.parent; q != nil; q = q.parent {
		if q.capped && !s.agree(&c, s.maxTerms(q)) {
			return choice{}
		}
	}
	if c.node = s.bestFit(j.Slot, s.reserved.node); c.node == nil {
		if c.node = s.reserved.node; c.node == nil || !s.agree(&c, s.reserved.terms) {
			return choice{}
		}
	}
	return c
}

// filter picks out, by their offers, the jobs that may find room.
type filter struct {
	free        classSet // these classes may simply fit
	suspendable classSet // these may if the job can be suspended
	brief       classSet // these may if its time limit is shorter than window
	window      time.Duration
}

// admits returns the classes of the offer that pass.
func (f *filter) admits(o *offer) classSet {
	pass := o.classes&f.free | o.classes&o.suspendable&f.suspendable
	if o.shortest < f.window {
		pass |= o.classes & f.brief
	}
	return pass
}

// and returns a filter that passes all that both do, and not much else.
func (f filter) and(g filter) filter {
	both := (f.free | f.suspendable | f.brief) & (g.free | g.suspendable | g.brief)
	return filter{f.free & g.free, both & (f.suspendable | g.suspendable), both & (f.brief | g.brief), max(f.window, g.window)}
}

// filterOf returns the filter for one room. Only the classes in among need be right.
func (s *State) filterOf(t terms, among classSet) filter {
	fit := s.classes.fitting(t.free, among)
	f := filter{free: fit}
	if t.lender != nil && fit != 0 {
		f = filter{free: s.classes.fitting(t.spare, fit), suspendable: s.classes.fitting(t.lendable, fit)}
		if t.until != Never {
			f.brief, f.window = fit, t.until.Sub(s.now)
		}
	}
	if t.free.VCores > 0 {
		f.free |= resumes
	}
	return f
}

// nodeFilter returns the filter for all the nodes together. On the way it closes the classes that
// fit no node, which then stay closed until room comes free: a full cluster costs nothing to search.
func (s *State) nodeFilter() filter {
	waiting := s.root.entry.own.classes & anySlot
	var fit classSet
	if n := s.freed; n != nil && n != s.reserved.node && n.byRoom.isIn() {
		fit = s.classes.having(waiting, n.free().Holds)
	}
	doubtful := s.open & waiting &^ fit
	fit |= s.classes.having(doubtful, func(slot pools.Resources) bool { return s.bestFit(slot, s.reserved.node) != nil })
	s.open &^= doubtful &^ fit

	f := s.filterOf(s.reserved.terms, waiting&^fit)
	f.free |= fit | resumes
	return f
}
