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

// On a large cluster all claims together have two allowances of tasks to look at: one for finding
// better victims than the first, and one for finding none. While one is spent, as when thousands of
// pools are a little under their shares, each claim makes do with a glance for that purpose.
const (
	allowancePerSecond = 1 << 9
	allowanceSaved     = 10 * time.Minute
	glance             = 128 // tasks
)

// An allowance is the time from which it is in credit.
type allowance Time

func fullAllowance(now Time) allowance { return allowance(now - Time(allowanceSaved)) }

func (a allowance) isSpent(now Time) bool { return Time(a) > now }

func (a *allowance) spend(now Time, effort int) {
	if !a.isSpent(now) {
		*a = max(*a, fullAllowance(now)) + allowance(time.Duration(effort)*time.Second/allowancePerSecond)
	}
}

// givesUp reports whether a search has had all the time that it can be given.
func (v *victimSearch) givesUp() bool { return v.hurried && v.effort >= glance }
