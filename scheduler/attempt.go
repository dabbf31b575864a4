package scheduler

import "github.com/allot/allot/pools"

// attempt is a task that has been given a node. Within an instant the scheduler changes its own
// fields freely; the embedded Attempt stays as it was last announced, so the two can be netted.
type attempt struct {
	job      *job
	node     *node
	kept     int64    // vcores
	owed     int64    // vcores promised to it, once the victims of its claim have gone
	stopping JobState // why it is to stop
	seated   bool     // it has its memory and GPUs; until then its whole slot is only promised
	booked   bool     // it is counted on its node and in its queues
	borrows  bool     // it is among the borrowers of its rooms
	touched  bool
	seq      uint64 // higher for a later choice
	claimed  uint64 // the epoch in which it last made a claim
	gaveWay  JobID
	debts    []*loan

	Attempt

	onNode, onJob, promise, dormant, ready place

	short *entry[plain]  // among its owner's, once it has been short of vcores
	ends  []entry[plain] // its time limit: in State.limits, on its node, and under each max
}

func (a *attempt) announced() bool { return a.ID != 0 }

// lacking returns the vcores that it waits to get back.
func (a *attempt) lacking() int64 {
	if !a.booked || a.stopping != "" {
		return 0
	}
	return a.Slot.VCores - a.kept - a.owed
}

func (a *attempt) occupied() pools.Resources {
	return pools.Resources{VCores: a.kept, Memory: a.Slot.Memory, GPUs: a.Slot.GPUs}
}

// load returns the attempt's part in the books. Evictions under way count: a dying attempt holds no
// share any more, and a claimant holds what it is promised.
func (a *attempt) load() (l load) {
	switch {
	case !a.booked:
		return l
	case !a.seated:
		l.promised, l.held = a.Slot, a.Slot
		return l
	}
	l.used = a.occupied()
	switch a.kept {
	case a.Slot.VCores:
		l.running = 1
	case 0:
		l.suspended = 1
	default:
		l.running, l.throttled = 1, 1
	}
	if a.stopping != "" {
		l.dying = l.used
		return l
	}
	l.promised.VCores, l.held = a.owed, a.Slot.Part(a.kept+a.owed)
	if a.kept == 0 {
		l.frozen = l.used
	}
	if a.lacking() > 0 {
		l.wanting = 1
	}
	return l
}

// change applies an edit to an attempt, and follows it through the books and the indexes.
func (s *State) change(a *attempt, edit func()) {
	before := a.load()
	edit()
	d := a.load()
	d.subtract(&before)

	n := a.node
	free := n.free()
	n.add(&d.occupancy)
	s.promises.keep(a, &a.promise, a.booked && a.owed > 0)
	s.trackShort(a)
	s.trackLimit(a)
	a.trackDebts()
	s.book(a.job, &d, true)
	s.reindex(n, !n.free().Fits(free) || a.dormant != 0)

	if !a.touched {
		a.touched, s.touched = true, append(s.touched, a)
	}
}

// assign gives a task of the job a node. The caller books it, seated or promised.
func (s *State) assign(j *job, t task, n *node) *attempt {
	s.choices++
	if len(s.unused) == 0 {
		s.unused = append(s.unused, &attempt{})
	}
	a := s.unused[len(s.unused)-1]
	s.unused = s.unused[:len(s.unused)-1]
	*a = attempt{job: j, node: n, seq: s.choices, claimed: t.claimed, touched: a.touched, short: a.short, ends: a.ends}
	a.Job, a.Task, a.User, a.Pool, a.Node, a.Slot = j.ID, t.Task, j.User, j.Pool, n.Name, j.Slot
	j.attempts.keep(a, &a.onJob, true)
	n.attempts.keep(a, &a.onNode, true)
	return a
}

// start chooses the job's next task to run on a node.
func (s *State) start(j *job, n *node) *attempt {
	j.warm()
	a := s.assign(j, j.takeTask(0), n)
	s.occupy(a)
	s.forgive(j)
	return a
}

func (s *State) occupy(a *attempt) {
	s.change(a, func() { a.booked, a.seated, a.kept = true, true, a.Slot.VCores })
}

// release takes an attempt out of everything. Its task waits again, or is over.
// The record may be read until the next assign.
func (s *State) release(a *attempt, again bool) {
	s.change(a, func() {
		a.booked = false
		a.job.attempts.keep(a, &a.onJob, false)
		a.node.attempts.keep(a, &a.onNode, false)
		if again {
			a.job.giveBack(task{a.Task, a.claimed})
		}
	})
	for _, l := range a.debts {
		l.vcores = 0
	}
	s.giveUpPlace(a.job)
	s.unused = append(s.unused, a)
}

// takeBack undoes the choice of an attempt that nobody has been told of.
func (s *State) takeBack(a *attempt) { s.release(a, true) }

// stop tells an attempt to exit. Its room stays taken until it has.
func (s *State) stop(a *attempt, why JobState) {
	switch {
	case !a.announced():
		s.takeBack(a)
	case a.stopping == "":
		s.change(a, func() { a.stopping, a.owed = why, 0 })
	}
}

// throttle takes vcores from an attempt for the sake of a job. With none left it is suspended.
func (s *State) throttle(a *attempt, vcores int64, to *job) {
	a.gaveWay = to.ID
	if vcores == a.kept && !a.announced() {
		s.takeBack(a)
		return
	}
	for _, l := range a.debts {
		l.vcores = min(l.vcores, a.kept-vcores)
	}
	s.change(a, func() { a.kept -= vcores })
}

// Exit frees the slot of an attempt that has ended. A report of an unknown attempt is ignored.
func (s *State) Exit(e Exit) {
	s.freshen()
	a := s.attempts.get(e.Attempt)
	if a == nil {
		return
	}
	j, outcome := a.job, e.Outcome
	a.warm()
	if a.Stopping != "" && !e.Undisturbed && outcome != Lost {
		outcome = a.Stopping
	}
	if outcome != Preempted {
		s.epoch++
	}
	again, n := j.conclude(a, outcome, e.Code), a.node
	inPlace := again && j.Service && a.stopping == "" && a.kept == a.Slot.VCores && !n.Draining
	s.attempts.remove(a)
	a.node.markGPUs(a.GPUs, false)
	s.release(a, again)

	a.catchUp(max(min(e.At, s.now), a.Since))
	d := s.emit(Ended, a)
	d.Outcome, d.Code, d.Again = outcome, e.Code, again
	if inPlace && j.mayRun() {
		s.start(j, n)
	}
	s.finishIfDone(j)
}

// conclude records how an attempt ended, and reports whether its task runs again. Running out of
// memory or time is not retried: with the same limits it would only happen again. A service always is.
func (j *job) conclude(a *attempt, outcome JobState, code int) (again bool) {
	repeatable := !j.Attached && !j.cancelled
	switch {
	case j.Service && repeatable:
		return true
	case outcome == Succeeded:
		j.succeeded++
		return false
	case outcome == Preempted && repeatable && j.mode() != pools.Fail:
		a.Task.Killed = true
		return true
	case (outcome == Failed || outcome == Lost) && repeatable && a.Task.Failures < j.Retries:
		a.Task.Failures++
		return true
	}
	j.failed++
	if j.outcome == "" {
		j.outcome, j.exitCode = outcome, code
	}
	return false
}

// catchUp counts the time that the attempt has run up to t.
func (a *Attempt) catchUp(t Time) { a.Ran, a.Since = a.RanBy(t), t }
