package scheduler

import (
	"slices"

	"github.com/allot/allot/pools"
	"github.com/allot/allot/preemption"
)

// loan is vcores that were reserved for a job's next task, and that an attempt uses until that can start.
type loan struct {
	borrower *attempt
	vcores   int64 // never more than the borrower keeps; 0 once the loan is over
}

// due returns the vcores that could be taken back now.
func (l *loan) due() int64 {
	if a := l.borrower; l.vcores > 0 && a.booked && a.stopping == "" && a.owed == 0 {
		return l.vcores
	}
	return 0
}

func (l *loan) isOver() bool { return l.vcores == 0 }

// lend notes that an attempt owes the job at least so many vcores.
func (s *State) lend(j *job, a *attempt, vcores int64) {
	l := j.loanTo(a)
	if l == nil {
		j.loans, a.debts = slices.DeleteFunc(j.loans, (*loan).isOver), slices.DeleteFunc(a.debts, (*loan).isOver)
		l = j.addLoan(a)
	}
	l.vcores = max(l.vcores, vcores)
	if j.owner.maxes > 0 {
		s.refreshUp(j.owner) // with the loan, a max may no longer hold it back
	}
}

func (j *job) addLoan(a *attempt) *loan {
	l := &loan{borrower: a}
	j.loans, a.debts = append(j.loans, l), append(a.debts, l)
	return l
}

func (j *job) loanTo(a *attempt) *loan {
	if len(a.debts) > 0 {
		for _, l := range j.loans {
			if l.borrower == a && l.vcores > 0 {
				return l
			}
		}
	}
	return nil
}

// forgive ends the job's reservation and its loans: the borrowers keep what they have.
func (j *job) forgive() {
	for _, l := range j.loans {
		l.vcores = 0
	}
	j.site, j.loans = nil, nil
}

// owedBy returns what one attempt could give back to the job.
func (j *job) owedBy(a *attempt) int64 {
	if l := j.loanTo(a); l != nil {
		return l.due()
	}
	return 0
}

// lent returns what the job's borrowers in the area could give back, and all that they take up.
func (j *job) lent(w area) (vcores int64, occupied pools.Resources) {
	for _, l := range j.loans {
		if due := l.due(); due > 0 && w.has(l.borrower) {
			vcores, occupied = vcores+due, occupied.Add(l.borrower.occupied())
		}
	}
	return vcores, occupied
}

// recall takes back enough borrowed vcores for the job to start, and returns the node; or nil.
// If a node has room as it is, only a max is in the way.
func (s *State) recall(j *job, roomy *node) *node {
	n := roomy
	if n == nil {
		n = j.site
	}
	if len(j.loans) == 0 || n == nil || n.Draining {
		return nil
	}
	v := &s.search
	v.shortages(j.owner, j.Slot, (*occupancy).taken)
	v.short[0], v.areas[0] = n.lacks(j.Slot, n.taken()), area{node: n}
	if lent, _ := j.lent(v.areas[0]); !v.short[0].Fits(pools.Resources{VCores: lent}) {
		return nil
	}
	v.candidates = v.candidates[:0]
	for _, l := range j.loans {
		if a := l.borrower; l.due() > 0 && a.job.suspendable() {
			v.candidates = append(v.candidates, preemption.Candidate[*attempt]{
				Task: a, Slot: a.Slot, VCores: l.due(), Mode: pools.Suspend, Within: v.within(a), Seq: a.seq,
			})
		}
	}
	s.planner.Reset()
	if !s.planner.Plan(v.short, v.candidates) {
		return nil
	}
	s.evict(j)
	return n
}
