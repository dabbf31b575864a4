package scheduler

// deadline returns when the attempt reaches its time limit, at the speed that it now has.
func (a *attempt) deadline(now Time) Time {
	if !a.booked || !a.seated || a.stopping != "" || a.job.Limit == 0 {
		return Never
	}
	if a.announced() && a.kept == a.VCores {
		return a.Reaches(a.job.Limit)
	}
	paced := Attempt{Slot: a.Slot, VCores: a.kept, Since: now}
	if a.announced() {
		paced.Ran = a.RanBy(now)
	}
	return paced.Reaches(a.job.Limit)
}

// trackLimit dates the attempt's time limit in each calendar that needs it.
func (s *State) trackLimit(a *attempt) {
	if a.job.Limit == 0 {
		return
	}
	if rooms := 2 + a.job.owner.maxes; len(a.ends) < rooms {
		a.ends = make([]entry[plain], rooms)
	}
	at := a.deadline(s.now)
	s.limits.date(&a.ends[0], a, at)
	a.node.ends.date(&a.ends[1], a, at)
	i := 2
	for q := a.job.owner; q != nil; q = q.parent {
		if q.capped {
			q.ends.date(&a.ends[i], a, at)
			i++
		}
	}
}

// enforceLimits stops the attempts whose time is up.
func (s *State) enforceLimits() {
	for a, at := s.limits.next(); at <= s.now && a != nil; a, at = s.limits.next() {
		s.stop(a, TimedOut)
	}
}
