package scheduler

import (
	"cmp"
	"slices"
	"time"

	"github.com/allot/allot/pools"
)

// job is an unfinished job. An array is one record, however many tasks it has, until they start.
type job struct {
	Job
	entry  entry[offer] // in its owner's line, or parked at a gate
	owner  *queue       // nil while it is out of the tree
	shape  *shape
	offer  offer // what it offers while a task waits
	fifo   bool
	bursts bool // by its pool's setting, or else its own

	next     int // the first task that has never been tried
	returned []task
	attempts roster[attempt]
	tally                    // of its attempts
	booked   tally           // what its waiting tasks add to its queues' books
	demanded pools.Resources // and to their demand
	busy     place

	begun    bool  // an attempt has started
	admitted bool  // it counts against the limits on running jobs
	parkedAt *gate // the limit that keeps it from being admitted
	stranded bool  // the nodes or a max have shrunk below its slot

	site  *node   // where room was last reserved for it
	loans []*loan // of the room reserved for its next task

	succeeded, failed, preemptions int
	cancelled                      bool
	outcome                        JobState
	exitCode                       int
}

// task is a Task that waits or runs.
type task struct {
	Task
	claimed uint64 // the epoch in which it last made a claim
}

func (j *job) waiting() int    { return j.Tasks - j.next + len(j.returned) }
func (j *job) unfinished() int { return j.waiting() + len(j.attempts.items) }
func (j *job) mayRun() bool    { return j.admitted && !j.stranded }

func (j *job) mode() pools.Mode { return cmp.Or(j.Mode, j.owner.pool.Mode) }

// suspendable reports whether the job's tasks can be made to give back vcores at no cost.
func (j *job) suspendable() bool { return j.offer.suspendable != 0 }

// timeLimit is Limit, with none as the longest.
func (j *job) timeLimit() time.Duration { return cmp.Or(j.Limit, pools.Forever) }

// nextTask returns the position in returned of the first waiting task that has made no claim in
// that epoch; len(returned) stands for one never tried. Epoch 0 takes any.
func (j *job) nextTask(epoch uint64) (int, bool) {
	for i, t := range j.returned {
		if epoch == 0 || t.claimed != epoch {
			return i, true
		}
	}
	return len(j.returned), j.next < j.Tasks
}

// takeTask removes the task that nextTask finds.
func (j *job) takeTask(epoch uint64) task {
	i, _ := j.nextTask(epoch)
	if i == len(j.returned) {
		j.next++
		return task{Index: j.next - 1}
	}
	t := j.returned[i]
	copy(j.returned[1:], j.returned[:i])
	j.returned = j.returned[1:]
	return t
}

// giveBack lets a task wait again: evicted ones first, then by index.
func (j *job) giveBack(t task) {
	i, _ := slices.BinarySearchFunc(j.returned, t, func(a, b task) int {
		return cmp.Or(cmp.Compare(lastUnless(a.Killed), lastUnless(b.Killed)), cmp.Compare(a.Index, b.Index))
	})
	j.returned = slices.Insert(j.returned, i, t)
}

func lastUnless(first bool) uint64 {
	if first {
		return 0
	}
	return 1
}

// order is the job's place among its owner's: evicted tasks first, then priority, fewest running,
// oldest. In a FIFO pool it does not matter how many are running.
func (j *job) order(evicted bool) key {
	k := key{a: lastUnless(evicted), b: ^ordered(int64(j.Priority)), d: uint64(j.ID)}
	if !j.fifo {
		k.c = uint64(j.running)
	}
	return k
}

// book brings the job's queues up to date with its waiting tasks, and with a change d in one of
// its attempts. Every change to a job in the tree ends here.
func (s *State) book(j *job, d *load, in bool) {
	j.count(d.tally)

	var now tally
	var demand pools.Resources
	if in {
		now.tasks, demand = j.unfinished(), j.Slot.Times(int64(len(j.attempts.items)))
		if j.mayRun() {
			now.wanting, demand = j.waiting(), j.Slot.Times(int64(now.tasks))
		}
	}
	d.tasks, d.wanting = now.tasks-j.booked.tasks, d.wanting+now.wanting-j.booked.wanting
	owner := j.owner
	owner.demand = owner.demand.Add(demand.Sub(j.demanded))
	j.booked, j.demanded = now, demand

	owner.busy.keep(j, &j.busy, in && len(j.attempts.items) > 0)
	switch {
	case now.wanting > 0:
		owner.jobs.set(&j.entry, j, j.order(len(j.returned) > 0 && j.returned[0].Killed), j.offer)
	case j.parkedAt == nil:
		owner.jobs.remove(&j.entry)
	}
	for q := owner; q != nil; q = q.parent {
		q.add(&d.occupancy)
		q.held = q.held.Add(d.held)
		q.count(d.tally)
		s.refresh(q)
	}
}

// enrol puts a job and its attempts into the tree, in its pool.
func (s *State) enrol(j *job) {
	j.owner = s.poolQueue(j.Pool).userQueue(j.User)
	j.shape = s.classes.acquire(j.Slot)
	s.open |= j.shape.bit()
	j.offer = offer{classes: j.shape.bit() | wants, shortest: j.timeLimit(), oldest: j.ID, head: j}
	p := j.owner.pool
	if j.fifo = p.Policy == pools.FIFO; s.cfg.Preemption.Enabled && p.Preemptible && j.mode().Suspends() {
		j.offer.suspendable = j.shape.bit()
	}
	j.bursts = p.CPU == pools.Burst || p.CPU == "" && j.Burst
	j.stranded = !j.Slot.Fits(j.owner.ceiling) || !s.fitsSomeNode(j.Slot)
	for q := j.owner.parent; q != nil; q = q.parent {
		q.stretch(j.Slot, s.capacity, 1)
	}
	s.enterGates(j)
	s.book(j, &load{}, true)
	for _, a := range j.attempts.items {
		s.change(a, func() { a.booked = true })
	}
}

// withdraw takes a job and its attempts out of the tree, and leaves them as they are.
func (s *State) withdraw(j *job) {
	for _, a := range j.attempts.items {
		s.change(a, func() { a.booked = false })
	}
	s.leaveGates(j)
	for q := j.owner.parent; q != nil; q = q.parent {
		q.stretch(j.Slot, s.capacity, -1)
	}
	s.book(j, &load{}, false)
	s.classes.release(j.shape)
	j.owner = nil
}

// vacate follows a job's leaving a pool for good.
func (s *State) vacate(pool *queue, user string) {
	s.admitParked(pool, user)
	if pool.tasks == 0 && s.draining(pool) {
		s.stale = true
	}
}

// finishIfDone forgets a job that has no task left.
func (s *State) finishIfDone(j *job) {
	if j.unfinished() > 0 {
		return
	}
	pool := j.owner.parent
	s.withdraw(j)
	delete(s.jobs, j.ID)
	s.vacate(pool, j.User)

	final := s.progress(j)
	done := Decision{Kind: Finished, Job: j.ID, Outcome: j.outcome, Code: j.exitCode, Final: &final}
	switch {
	case j.succeeded == j.Tasks:
		done.Outcome = Succeeded
	case j.cancelled:
		done.Outcome = Cancelled
	}
	s.out = append(s.out, done)
}
