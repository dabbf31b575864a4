package scheduler

import (
	"slices"

	"github.com/allot/allot/pools"
	"github.com/allot/allot/preemption"
)

// loan is vcores that were reserved for a job's next task, and that an attempt uses until that can
// start. The room is still reserved room, so a job that comes ahead of the lender may recall it too.
type loan struct {
	lender   *job
	borrower *attempt
	vcores   int64 // never more than the borrower keeps; 0 once the loan is over
}

func (l *loan) isOver() bool { return l.vcores == 0 }

// isOpenTo reports whether the job may recall the loan. Nobody gains by swapping one of their own
// tasks for another, unless the room was theirs.
func (l *loan) isOpenTo(j *job) bool {
	borrower := l.borrower.job
	return borrower != j && (borrower.owner != j.owner || l.lender.owner == j.owner)
}

// lend notes that an attempt owes the job at least so many vcores.
func (s *State) lend(j *job, a *attempt, vcores int64) {
	s.change(a, func() {
		l := j.loanTo(a)
		l.vcores = max(l.vcores, vcores)
	})
}

// loanTo returns the job's loan to the attempt, which it opens if need be.
func (j *job) loanTo(a *attempt) *loan {
	j.loans, a.debts = slices.DeleteFunc(j.loans, (*loan).isOver), slices.DeleteFunc(a.debts, (*loan).isOver)
	if i := slices.IndexFunc(a.debts, func(l *loan) bool { return l.lender == j }); i >= 0 {
		return a.debts[i]
	}
	l := &loan{lender: j, borrower: a}
	j.loans, a.debts = append(j.loans, l), append(a.debts, l)
	return l
}

// forgive ends the job's reservation and its loans: the borrowers keep what they have.
func (s *State) forgive(j *job) {
	for _, l := range j.loans {
		if !l.isOver() {
			s.change(l.borrower, func() { l.vcores = 0 })
		}
	}
	j.site, j.loans = nil, nil
}

// trackDebts lists the attempt in each room that it is in, for as long as it could give vcores back.
func (a *attempt) trackDebts() {
	owes := a.booked && a.stopping == "" && a.owed == 0 && slices.ContainsFunc(a.debts, func(l *loan) bool { return !l.isOver() })
	if owes == a.borrows {
		return
	}
	a.borrows = owes
	list := func(r *room) bool {
		if owes {
			r.borrowers = append(r.borrowers, a)
		} else {
			r.borrowers = slices.DeleteFunc(r.borrowers, func(o *attempt) bool { return o == a })
		}
		return true
	}
	list(&a.node.room)
	a.job.owner.eachMax(list)
}

// owedBy returns what one attempt could give back to the job.
func (j *job) owedBy(a *attempt) (vcores int64) {
	for _, l := range a.debts {
		if a.borrows && l.vcores > vcores && l.isOpenTo(j) {
			vcores = l.vcores
		}
	}
	return vcores
}

// lent returns what the borrowers in a room could give back to the job, and all that they take up.
func (j *job) lent(r *room) (back, occupied pools.Resources) {
	for _, a := range r.borrowers {
		if due := j.owedBy(a); due > 0 {
			back.VCores, occupied = back.VCores+due, occupied.Add(a.occupied())
		}
	}
	return back, occupied
}

// recall takes back enough borrowed vcores for the job to start on the node, or reports that it cannot.
func (s *State) recall(j *job, n *node) bool {
	short := n.lacks(j.Slot, n.taken())
	if lent, _ := j.lent(&n.room); !short.Fits(lent) {
		return false
	}
	v := &s.search
	v.shortages(j.owner, j.Slot, (*occupancy).taken)
	v.short[0], v.areas[0] = short, area{node: n}
	v.candidates = v.candidates[:0]
	for i, w := range v.areas {
		for _, a := range w.room().borrowers {
			within := v.within(a)
			if met := within&(1<<i-1) != 0; !met && j.owedBy(a) > 0 && a.job.suspendable() {
				v.candidates = append(v.candidates, preemption.Candidate[*attempt]{
					Task: a, Slot: a.Slot, VCores: j.owedBy(a), Mode: pools.Suspend, Within: within, Seq: a.seq,
				})
			}
		}
	}
	s.planner.Reset()
	if !s.planner.Plan(v.short, v.candidates) {
		return false
	}
	s.evict(j)
	return true
}
