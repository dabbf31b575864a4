package scheduler

import (
	"math"

	"github.com/allot/allot/pools"
	"github.com/allot/allot/preemption"
)

// hunger is a queue's starvation.
type hunger struct {
	underShare, underMin Time // since when; Never if it is not

	changed  bool     // since it was last judged
	unjudged []*queue // its children that have
	alarm    *entry[plain]
	claimant place

	restsUntil Time
	restedIn   uint64 // an epoch
}

var fed = hunger{underShare: Never, underMin: Never, restsUntil: math.MinInt64}

// notice marks a queue whose books have changed, to be judged once the instant's starts are made.
func (s *State) notice(q *queue) {
	if s.watchful && !q.changed {
		if q.changed = true; q.parent != nil {
			q.parent.unjudged = append(q.parent.unjudged, q)
		}
	}
}

// judge starts and stops the starvation clocks of q, and of each queue beneath it whose books or
// fair share have changed.
func (s *State) judge(q *queue, share pools.Resources) {
	q.changed = false
	p, waits := q.pool, q.wanting > 0 && q.parent != nil
	// A parent's threshold and timeout are only defaults for the pools in it, but its min is its own.
	byShare := q.isUser && p.Policy != pools.FIFO || len(q.users) > 0
	underShare := s.since(q.underShare, waits && byShare && p.Timeout != pools.Forever && preemption.Starved(q.held, share, p.Threshold))
	underMin := s.since(q.underMin, waits && p.MinTimeout != pools.Forever && q.held.Under(q.min.Min(share)))
	if underShare != q.underShare || underMin != q.underMin {
		q.underShare, q.underMin = underShare, underMin
		s.rearm(q)
	}
	if q.isUser {
		return
	}
	if q.wanting > 0 {
		s.redivide(q, share)
		if q.redivided {
			q.redivided = false
			q.children.find(wanting, func(child *queue) bool { s.notice(child); return false })
		}
	}
	for _, child := range q.unjudged {
		s.judge(child, q.division.portion(child))
	}
	q.unjudged = q.unjudged[:0]
}

func (s *State) since(start Time, starved bool) Time {
	if !starved {
		return Never
	}
	return min(start, s.now)
}

// entitlement says from when a starved queue may claim on each ground.
type entitlement struct {
	peers Time // from the other users of its pool, at no loss of work
	share Time
	min   Time
}

func (q *queue) entitlement() entitlement {
	e := entitlement{Never, q.underShare.Add(q.pool.Timeout), q.underMin.Add(q.pool.MinTimeout)}
	if q.isUser {
		e.peers = q.underShare.Add(preemption.PeerTimeout(q.pool.Timeout))
	}
	return e
}

func (e entitlement) first() Time { return min(e.peers, e.share, e.min) }

// rearm lists the queue as a claimant if its time has come, and sets its alarm for what is to come.
func (s *State) rearm(q *queue) {
	e, next := q.entitlement(), Never
	s.claimants.keep(q, &q.claimant, max(e.first(), q.restsUntil) <= s.now)
	for _, at := range [...]Time{e.peers, e.share, e.min} {
		if at = max(at, q.restsUntil); at > s.now {
			next = min(next, at)
		}
	}
	if q.alarm == nil {
		q.alarm = &entry[plain]{}
	}
	s.alarms.date(q.alarm, q, next)
}

// watch brings the clocks and the list of claimants up to date.
func (s *State) watch() {
	if s.root.changed {
		s.judge(s.root, s.fairShare(s.root))
	}
	for q, at := s.alarms.next(); at <= s.now && q != nil; q, at = s.alarms.next() {
		s.rearm(q)
	}
}

// crowded reports whether enough of the cluster is held or reserved for claims to be made.
func (s *State) crowded() bool {
	taken := s.root.taken().Add(s.reservedUnderMax)
	if r := s.reserved; r.node != nil && r.lender.owner.tightest(r.lender.Slot) == nil {
		taken = taken.Add(r.free.Min(r.lender.Slot))
	}
	return taken.Min(s.capacity).Dominant(s.capacity) > s.cfg.Preemption.Utilization
}
