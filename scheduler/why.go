package scheduler

import (
	"fmt"
	"slices"

	"github.com/allot/allot/pools"
)

// aheadNamed is how many of the jobs ahead Why names.
const aheadNamed = 5

// Reason says what keeps a job from running in full: the fields of Wait down to Other.
// It is cheap enough to ask of every job in a list.
func (s *State) Reason(id JobID) Wait {
	s.freshen()
	w := Wait{ClaimsAt: Never}
	switch j := s.jobs[id]; {
	case j == nil || j.cancelled:
	case j.stranded && j.waiting() > 0:
		s.explainSize(&w, j)
	case j.parkedAt != nil:
		w.Code, w.Limit = UserJobLimit, *j.parkedAt.limits.Running
		for q := j.owner; q != nil; q = q.parent {
			if &q.gate == j.parkedAt {
				w.Code, w.Pool = PoolJobLimit, q.pool.Name
			}
		}
	case slices.ContainsFunc(s.promises.items, func(a *attempt) bool { return a.job == j }):
		w.Code = Evicting
	case j.wanting > 0:
		i := slices.IndexFunc(j.attempts.items, func(a *attempt) bool { return a.lacking() > 0 })
		a := j.attempts.items[i]
		w.Code, w.Other, w.Need, w.Free = GaveWay, a.gaveWay, a.Slot.VCores, a.kept
	case j.waiting() > 0:
		s.explainRoom(&w, j)
	}
	return w
}

// Why gives the Reason, and also who is ahead, when preemption may act and what would start sooner.
func (s *State) Why(id JobID) Wait {
	w := s.Reason(id)
	j := s.jobs[id]
	countAhead := func(other *job) bool {
		if other != j {
			if w.AheadJobs++; len(w.Ahead) < aheadNamed {
				w.Ahead = append(w.Ahead, other.ID)
			}
		}
		return other == j
	}
	if w.Code == PoolJobLimit || w.Code == UserJobLimit {
		j.parkedAt.parked.find(always, countAhead)
	}
	if w.Code == NotWaiting || !j.mayRun() {
		return w
	}
	for q := j.owner; q != nil; q = q.parent {
		e := q.entitlement()
		if q.isUser && (!q.pool.Preemptible || q.parent.held == q.held) {
			e.peers = Never // there is nobody in its pool to take from
		}
		w.ClaimsAt = min(w.ClaimsAt, e.first())
		w.Reserved = w.Reserved || q.capped && s.maxTerms(q).lender == j
	}
	w.Reserved = w.Reserved || s.reserved.lender == j
	w.TooWide = !j.Slot.Fits(s.exactShare(j.owner.parent))
	if w.Code == GaveWay || w.Code == Evicting {
		return w
	}
	s.root.firstInLine(countAhead)
	w.StartsNow = s.startsNow(j)
	return w
}

// firstInLine visits the waiting jobs beneath q in order, until accept takes one.
func (q *queue) firstInLine(accept func(*job) bool) bool {
	return q.jobs.find(always, accept) != nil ||
		q.children.find(wanting, func(child *queue) bool { return child.firstInLine(accept) }) != nil
}

func (s *State) exactShare(q *queue) pools.Resources {
	if q.parent == nil {
		return s.fairShare(q)
	}
	division := s.divideAfresh(q.parent, s.exactShare(q.parent))
	return division.portion(q)
}

func (w *Wait) lack(code WaitCode, slot, room pools.Resources) bool {
	r, over := slot.Exceeds(room)
	w.Code, w.Resource, w.Need, w.Free = code, r, slot.Of(r), room.Of(r)
	return over
}

func (s *State) explainSize(w *Wait, j *job) {
	for q := j.owner.parent; q != nil; q = q.parent {
		if w.lack(TooLarge, j.Slot, ceilingOf(q.pool, s.capacity)) {
			w.Pool = q.pool.Name
			return
		}
	}
	var closest pools.Resources // by a full order, as the sizes come in none
	for size := range s.sizes {
		if a, b := j.Slot.Beyond(size).Dominant(j.Slot), j.Slot.Beyond(closest).Dominant(j.Slot); a < b || a == b && size.String() < closest.String() {
			closest = size
		}
	}
	w.lack(TooLarge, j.Slot, closest)
}

func (s *State) explainRoom(w *Wait, j *job) {
	if q := j.owner.tightest(j.Slot); q != nil {
		w.Pool = q.pool.Name
		w.lack(PoolAtMax, j.Slot, q.free())
		return
	}
	if s.bestFit(j.Slot, nil) == nil {
		w.lack(NoNodeFits, j.Slot, s.closestRoom(j))
		return
	}
	w.Code = RoomReserved
	if s.reserved.lender != nil {
		w.Other = s.reserved.lender.ID
	}
	for q := j.owner.parent; q != nil; q = q.parent {
		if q.capped {
			if t := s.maxTerms(q); !s.agree(&choice{job: j}, t) {
				w.Pool, w.Other = q.pool.Name, t.lender.ID
				return
			}
		}
	}
}

// closestRoom returns what is free on the node that comes closest to holding the job.
func (s *State) closestRoom(j *job) pools.Resources {
	if n := s.chooseSite(j); n != nil {
		return n.free()
	}
	return pools.Resources{}
}

// startsNow returns the largest slot within the job's own that would start at once, or zero.
func (s *State) startsNow(j *job) (best pools.Resources) {
	free, spare := j.Slot, j.Slot
	for q := j.owner.parent; q != nil; q = q.parent {
		if q.capped {
			t := s.maxTerms(q)
			if free = free.Min(t.free); t.lender != nil && t.lender != j {
				spare = spare.Min(t.spare)
			}
		}
	}
	try := func(slot pools.Resources) {
		trial := &job{Job: j.Job, owner: j.owner, offer: j.offer}
		trial.Slot = slot
		larger := slot.VCores > best.VCores || slot.VCores == best.VCores && slot.Memory > best.Memory
		if !larger || slot == j.Slot || slot.Memory == 0 || slot.VCores == 0 || slot.GPUs < j.Slot.GPUs {
			return
		}
		if c := s.seat(trial); c.made() || s.reserved.lender == j || s.reserved.lender == nil && slot.Fits(spare) {
			best = slot
		}
	}
	s.byRoom.each(func(n *node) {
		try(free.Min(n.free()))
		try(free.Min(n.free()).Min(spare))
	})
	if s.reserved.node != nil {
		try(free.Min(spare).Min(s.reserved.spare))
	}
	return best
}

// String gives the reason as a sentence, with its numbers.
func (w Wait) String() string {
	need, free := w.Resource.Format(w.Need), w.Resource.Format(w.Free)
	switch w.Code {
	case PoolJobLimit:
		return fmt.Sprintf("pool %s is at its limit of %d running jobs", w.Pool, w.Limit)
	case UserJobLimit:
		return fmt.Sprintf("its owner is at the limit of %d running jobs", w.Limit)
	case TooLarge:
		if w.Pool != "" {
			return fmt.Sprintf("it needs %s, and the max of pool %s is now only %s", need, w.Pool, free)
		}
		return fmt.Sprintf("it needs %s, and the node that comes closest now has only %s", need, free)
	case PoolAtMax:
		return fmt.Sprintf("it needs %s, and pool %s has %s left under its max", need, w.Pool, free)
	case NoNodeFits:
		return fmt.Sprintf("it needs %s, and the node that comes closest has %s free", need, free)
	case RoomReserved:
		return fmt.Sprintf("the free room is reserved for job %d, which is ahead of it", w.Other)
	case Evicting:
		return "room is held for it, and the tasks in its way are stopping"
	case GaveWay:
		if w.Free == 0 {
			return fmt.Sprintf("it was suspended for job %d, and resumes as vcores come free", w.Other)
		}
		return fmt.Sprintf("it was throttled to %s of its %s for job %d, and gets them back as they come free", free, need, w.Other)
	default:
		return ""
	}
}
