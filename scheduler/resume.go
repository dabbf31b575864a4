package scheduler

import "slices"

// An attempt that is short of vcores can get them only on its own node. It is either ready, and
// then its owner's offer says so, or dormant on that node until vcores come free there.

// trackShort follows a change in whether the attempt is short of vcores.
func (s *State) trackShort(a *attempt) {
	owner := a.job.owner
	if a.lacking() > 0 {
		if a.short == nil {
			a.short = &entry[plain]{}
		}
		owner.short.set(a.short, a, key{a: uint64(a.Job), b: uint64(a.Task.Index)}, plain{})
		a.node.dormant.keep(a, &a.dormant, a.ready == 0)
	} else if a.short != nil {
		owner.short.remove(a.short)
		owner.ready.keep(a, &a.ready, false)
		a.node.dormant.keep(a, &a.dormant, false)
	}
}

// rouse makes ready the dormant attempts of a node that has free vcores.
func (s *State) rouse(n *node) {
	for len(n.dormant.items) > 0 {
		a := n.dormant.items[len(n.dormant.items)-1]
		owner := a.job.owner
		n.dormant.keep(a, &a.dormant, false)
		owner.ready.keep(a, &a.ready, true)
		if len(owner.ready.items) == 1 {
			s.refreshUp(owner)
		}
	}
}

// resume gives the first of a user's ready attempts what vcores it can have. Those that are reserved
// for a job ahead of it, such as head, are a loan.
func (s *State) resume(owner *queue, head *job) {
	for _, a := range slices.Backward(owner.ready.items) {
		if a.node.free().VCores == 0 {
			owner.ready.keep(a, &a.ready, false)
			a.node.dormant.keep(a, &a.dormant, true)
		}
	}
	if len(owner.ready.items) == 0 {
		s.refreshUp(owner)
		return
	}
	a := slices.MinFunc(owner.ready.items, resumeOrder)

	rooms := []terms{{free: a.node.free()}}
	if head != nil && a.node == s.reserved.node {
		rooms[0] = s.reserved.terms
	}
	for q := owner.parent; q != nil; q = q.parent {
		if q.capped {
			rooms = append(rooms, s.maxTerms(q))
		}
	}
	gain := a.lacking()
	for i, t := range rooms {
		gain = min(gain, t.free.VCores)
		if t.lender != nil && owner.precedes(t.lender.owner) {
			rooms[i].lender = nil
		}
	}
	owes := make([]int64, len(rooms))
	for i, t := range rooms {
		if t.lender != nil && gain > t.spare.VCores {
			owes[i] = gain - t.spare.VCores + t.lender.owedBy(a)
		}
	}
	s.change(a, func() { a.kept += gain })
	for i, t := range rooms {
		if owes[i] > 0 {
			s.lend(t.lender, a, owes[i])
		}
	}
}

// resumeOrder orders the attempts of one user as their jobs are, then by index.
func resumeOrder(a, b *attempt) int {
	if a.job == b.job {
		return a.Task.Index - b.Task.Index
	}
	if first, second := a.job.order(true), b.job.order(true); first.less(&second) {
		return -1
	}
	return 1
}
