package scheduler

// announce turns the net change in each attempt into decisions.
func (s *State) announce() {
	for _, a := range s.touched {
		if a.booked && a.announced() {
			s.announceLoss(a)
		}
	}
	for _, a := range s.touched {
		switch a.touched = false; {
		case !a.booked || !a.seated:
		case !a.announced():
			s.announceStart(a)
		case a.kept != a.VCores:
			s.announceResize(a)
		}
	}
	clear(s.touched)
	s.touched = s.touched[:0]
}

// announceLoss tells of vcores taken and of a stop. Together they count as one preemption.
func (s *State) announceLoss(a *attempt) {
	stopped := a.stopping != a.Stopping
	var last *Decision
	if a.kept < a.VCores {
		a.For = a.gaveWay
		last = s.announceResize(a)
	} else if stopped && a.kept > a.VCores {
		s.announceResize(a)
	}
	if stopped {
		if a.Stopping = a.stopping; a.Stopping == Preempted {
			a.For = a.gaveWay
		}
		a.catchUp(s.now)
		if last = s.emit(Stop, a); a.Stopping != Preempted {
			return
		}
	}
	if last != nil {
		last.Preemption = true
		a.job.preemptions++
		for q := a.job.owner; q != nil; q = q.parent {
			q.preemptions++
		}
	}
}

func (s *State) announceResize(a *attempt) *Decision {
	a.catchUp(s.now)
	a.VCores = a.kept
	return s.emit(Resize, a)
}

func (s *State) announceStart(a *attempt) {
	s.lastAttempt++
	a.ID, a.VCores, a.Started, a.Since, a.For = s.lastAttempt, a.kept, s.now, s.now, a.gaveWay
	a.Task.Attempts++
	a.Burst = a.job.bursts
	if a.Slot.GPUs > 0 {
		a.GPUs = a.node.takeGPUs(a.Slot.GPUs)
	}
	s.attempts.add(a)
	s.begin(a.job)
	s.emit(Start, a)
}

// emit adds a decision on an attempt, and returns it for the caller to complete at once.
func (s *State) emit(kind Kind, a *attempt) *Decision {
	s.out = append(s.out, Decision{Kind: kind, Job: a.Job, Attempt: a.Attempt})
	return &s.out[len(s.out)-1]
}
