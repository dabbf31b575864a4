package scheduler

import "time"

// isLarge reports whether there are too many attempts to weigh them all for every claim.
func (s *State) isLarge() bool { return s.root.running+s.root.suspended > 4096 }

// A claim that finds no victims is tried again at every event. On a large cluster that would be
// most of the scheduler's work, so there it rests in between, for longer the more it cost.
const (
	tiring        = 1 << 15 // tasks looked at in one round, on a cluster of any size
	restPerEffort = 50 * time.Millisecond
	shortestRest  = time.Second
	longestRest   = 30 * time.Second
)

func (s *State) rest(q *queue, effort int) {
	if q.restedIn != s.epoch { // or else nothing has happened, and waking again would be for nothing
		rest := min(shortestRest+time.Duration(effort)*restPerEffort, longestRest)
		if s.search.hurried {
			rest = longestRest
		}
		q.restedIn, q.restsUntil = s.epoch, s.now.Add(rest)
		s.rearm(q)
	}
}

// endRest lets a new task claim at once, whatever came of its queues' earlier ones.
func (s *State) endRest(owner *queue) {
	for q := owner; q != nil; q = q.parent {
		if q.restsUntil > s.now {
			q.restsUntil = s.now
			s.rearm(q)
		}
	}
}

// On a large cluster all claims together have an allowance of tasks to look at. While it is spent, as
// when thousands of pools are a little under their shares at once, each makes do with a glance.
const (
	allowancePerSecond = 1 << 9
	allowanceSaved     = 10 * time.Minute
	glance             = 128 // tasks
)

// spend charges a search to the allowance.
func (s *State) spend(effort int) {
	if s.isLarge() && !s.search.hurried {
		s.spentUntil = max(s.spentUntil, s.now-Time(allowanceSaved)).Add(time.Duration(effort) * time.Second / allowancePerSecond)
	}
}

// beginSearch starts the count of a starved queue's effort.
func (s *State) beginSearch() {
	s.search.effort, s.search.hurried = 0, s.isLarge() && s.spentUntil > s.now
}

// givesUp reports whether a search has had all the time that it can be given.
func (v *victimSearch) givesUp() bool { return v.hurried && v.effort >= glance }
