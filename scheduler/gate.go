package scheduler

import (
	"cmp"
	"iter"

	"github.com/allot/allot/pools"
)

// gate keeps to the limits on the number of jobs of a pool or a user.
type gate struct {
	limits  pools.JobLimits
	running int // jobs admitted, whether or not they hold anything
	waiting int // jobs that have not begun
	parked  index[job, offer]
}

func (g *gate) isFull() bool { return g.limits.Running != nil && g.running >= *g.limits.Running }

func (g *gate) refuses() bool { return g.limits.Waiting != nil && g.waiting >= *g.limits.Waiting }

func (s *State) userLimits(user string) pools.JobLimits {
	own, each := s.cfg.Users[user], s.cfg.EachUser
	return pools.JobLimits{Running: cmp.Or(own.Running, each.Running), Waiting: cmp.Or(own.Waiting, each.Waiting)}
}

func (s *State) userGate(user string) *gate {
	g := s.userGates[user]
	if g == nil {
		g = &gate{limits: s.userLimits(user)}
		s.userGates[user] = g
	}
	return g
}

// gates yields all that a job of the user in the pool must pass.
func (s *State) gates(pool *queue, user string) iter.Seq[*gate] {
	return func(yield func(*gate) bool) {
		for q := pool; q != nil; q = q.parent {
			if !yield(&q.gate) {
				return
			}
		}
		yield(s.userGate(user))
	}
}

// enterGates counts the job at its gates, and admits it or parks it at the first that is full.
// A job that was admitted before stays so: lowering a limit stops nothing.
func (s *State) enterGates(j *job) {
	if j.isAground() {
		j.admitted = false
	}
	if !j.admitted && !j.stranded {
		j.admitted = true
		for g := range s.gates(j.owner.parent, j.User) {
			if g.isFull() {
				j.admitted, j.parkedAt = false, g
				g.parked.set(&j.entry, j, key{a: uint64(j.ID)}, noOffer)
				break
			}
		}
	}
	s.countAtGates(j, 1)
}

// isAground reports whether nothing of the job runs or could start, so that it must hold no other back.
func (j *job) isAground() bool { return j.stranded && len(j.attempts.items) == 0 }

// giveUpPlace lets others through the gates of a job that has just run aground.
func (s *State) giveUpPlace(j *job) {
	if j.admitted && j.isAground() {
		s.leaveGates(j)
		s.enterGates(j)
		s.admitParked(j.owner.parent, j.User)
	}
}

func (s *State) leaveGates(j *job) {
	s.countAtGates(j, -1)
	if j.parkedAt != nil {
		j.parkedAt.parked.remove(&j.entry)
		j.parkedAt = nil
	}
}

func (s *State) countAtGates(j *job, by int) {
	for g := range s.gates(j.owner.parent, j.User) {
		if j.admitted {
			g.running += by
		}
		if !j.begun {
			g.waiting += by
		}
	}
}

// begin notes that the job has started an attempt.
func (s *State) begin(j *job) {
	if !j.begun {
		s.countAtGates(j, -1)
		j.begun = true
		s.countAtGates(j, 1)
	}
}

// admitParked lets jobs through the gates that a job of the user in the pool has left, oldest
// first. One that another gate stops is parked there instead.
func (s *State) admitParked(pool *queue, user string) {
	for {
		var oldest *job
		for g := range s.gates(pool, user) {
			if j, _ := g.parked.first(); j != nil && !g.isFull() && (oldest == nil || j.ID < oldest.ID) {
				oldest = j
			}
		}
		if oldest == nil {
			return
		}
		s.leaveGates(oldest)
		s.enterGates(oldest)
		s.book(oldest, &load{}, true)
	}
}
