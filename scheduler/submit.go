package scheduler

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/allot/allot/pools"
)

// The ways in which a request is refused. The error that wraps one gives the numbers and the mend.
var (
	ErrBadJob         = errors.New("the job is not valid")
	ErrNeverFits      = errors.New("the job can never fit")
	ErrTooManyWaiting = errors.New("too many jobs are waiting")
	ErrNoRoom         = errors.New("there is no room for the job's running tasks")
	ErrNoJob          = errors.New("no such job is waiting or running")
)

// DefaultSlot fills in what was not asked for: 1 vcore, and 1 GiB for each vcore.
func DefaultSlot(asked pools.Resources) pools.Resources {
	asked.VCores = cmp.Or(asked.VCores, pools.VCore)
	perVCore := (min(asked.VCores, pools.Unlimited/pools.GiB)*pools.GiB + pools.VCore - 1) / pools.VCore
	asked.Memory = cmp.Or(asked.Memory, perVCore)
	return asked
}

// Submit takes in a job, or refuses it and changes nothing.
func (s *State) Submit(spec Job) error {
	if err := s.CheckSubmit(spec); err != nil {
		return err
	}
	if s.jobs[spec.ID] != nil || spec.ID == 0 {
		return fmt.Errorf("%w: the id %d is taken", ErrBadJob, spec.ID)
	}
	spec.Pool = pools.FullName(spec.Pool)
	j := &job{Job: spec}
	s.jobs[j.ID] = j
	s.enrol(j)
	s.endRest(j.owner)
	s.epoch++
	return nil
}

// CheckSubmit returns the error that Submit would.
func (s *State) CheckSubmit(spec Job) error {
	s.freshen()
	if err := spec.validate(); err != nil {
		return fmt.Errorf("%w: %w", ErrBadJob, err)
	}
	if err := s.checkNodes(spec.Slot); err != nil {
		return err
	}
	if g := s.userGate(spec.User); g.refuses() {
		return fmt.Errorf("%w: user %q may have %d; submit again when some have started, or make them one array",
			ErrTooManyWaiting, spec.User, *g.limits.Waiting)
	}
	return s.checkPool(&job{Job: spec}, spec.Pool)
}

func (j *Job) validate() error {
	switch {
	case j.Tasks < 1 || j.Tasks > MaxTasks:
		return fmt.Errorf("it has %d tasks, and must have from 1 to %d", j.Tasks, MaxTasks)
	case j.Slot.VCores <= 0 || j.Slot.Memory <= 0:
		return errors.New("a slot needs at least 0.001 vcores and 1 MiB of memory")
	case j.Slot.GPUs < 0 || j.Slot.GPUs%pools.GPU != 0:
		return errors.New("GPUs are given out whole")
	case j.Limit < 0 || j.Retries < 0:
		return errors.New("its time limit and its retries cannot be negative")
	case j.Attached && j.Tasks > 1:
		return errors.New("an array cannot be attached; submit it instead")
	case !slices.Contains([]pools.Mode{"", pools.Auto, pools.Suspend, pools.Requeue, pools.Fail}, j.Mode):
		return fmt.Errorf("its preemption mode is %q, and must be auto, suspend, requeue or fail", j.Mode)
	}
	return nil
}

func (s *State) checkNodes(slot pools.Resources) error {
	if s.fitsSomeNode(slot) {
		return nil
	}
	if r, over := slot.Exceeds(s.largestNode()); over {
		return fmt.Errorf("%w: it needs %s but the largest node has %s; %s",
			ErrNeverFits, r.Format(slot.Of(r)), r.Format(s.largestNode().Of(r)), askForLess(slot, r))
	}
	return fmt.Errorf("%w: no one node has all of %s; ask for less of one of them", ErrNeverFits, slot)
}

func askForLess(slot pools.Resources, r pools.Resource) string {
	if r == pools.Memory && slot.Memory == DefaultSlot(pools.Resources{VCores: slot.VCores}).Memory {
		return "ask for less with --memory (the default is 1 GiB for each vcore)"
	}
	return "ask for less with --" + r.String()
}

// largestNode returns the most that any node has of each resource.
func (s *State) largestNode() (largest pools.Resources) {
	for size := range s.sizes {
		largest = largest.Max(size)
	}
	return largest
}

// fitsAtTimes reports whether some scheduled set lets the pool hold the slot.
func (s *State) fitsAtTimes(pool string, slot pools.Resources) bool {
	return slices.ContainsFunc(s.cfg.Scheduled, func(t *pools.Tree) bool { return s.couldHold(t.Resolve(pool), slot) })
}

// couldHold reports whether every max from the pool up has room for the slot, when it is empty.
func (s *State) couldHold(p *pools.Pool, slot pools.Resources) bool {
	return p == nil || slot.Fits(ceilingOf(p, s.capacity)) && s.couldHold(p.Parent, slot)
}

// checkPool reports what keeps a job out of a pool, be it new or in another pool so far.
func (s *State) checkPool(j *job, name string) error {
	var settled pools.Resources
	for _, a := range j.attempts.items {
		l := a.load()
		settled = settled.Add(l.taken())
	}
	for p := s.cfg.Pools.Resolve(name); p != nil; p = p.Parent {
		if r, over := j.Slot.Exceeds(ceilingOf(p, s.capacity)); over && !s.fitsAtTimes(name, j.Slot) {
			return fmt.Errorf("%w: it needs %s but pool %q has a max of %s; %s, or use another pool",
				ErrNeverFits, r.Format(j.Slot.Of(r)), p.Name, r.Format(p.Max(s.capacity).Of(r)), askForLess(j.Slot, r))
		}
		target := room{limit: p.Max(s.capacity)}
		g := gate{limits: p.Spec.Jobs}
		if q := s.queues[p.Name]; q != nil {
			if j.owner != nil && q.contains(j.owner) {
				continue
			}
			target, g = q.room, q.gate
		}
		target.limit = target.limit.Max(j.Slot.Min(p.Stretch()))
		if r, over := settled.Exceeds(target.free()); over {
			return fmt.Errorf("%w: they hold %s and pool %q has %s left under its max; move it when there is more",
				ErrNoRoom, r.Format(settled.Of(r)), p.Name, r.Format(target.free().Of(r)))
		}
		if j.begun && g.isFull() {
			return fmt.Errorf("%w: pool %q runs its limit of %d jobs; move it when one has ended", ErrNoRoom, p.Name, *g.limits.Running)
		}
		if !j.begun && g.refuses() {
			return fmt.Errorf("%w: pool %q takes %d; submit again when some have started, or make them one array",
				ErrTooManyWaiting, p.Name, *g.limits.Waiting)
		}
	}
	return nil
}

// Cancel drops a job's waiting tasks and stops its attempts. It is finished once they have exited.
func (s *State) Cancel(id JobID) error {
	s.freshen()
	j := s.jobs[id]
	if j == nil {
		return ErrNoJob
	}
	for _, a := range slices.Clone(j.attempts.items) {
		s.stop(a, Cancelled)
	}
	j.failed += j.waiting()
	j.cancelled, j.next, j.returned = true, j.Tasks, nil
	s.forgive(j)
	s.book(j, &load{}, true)
	s.finishIfDone(j)
	s.epoch++
	return nil
}

// Move puts a job in another pool. Its attempts go on running, and are charged there from now on.
func (s *State) Move(id JobID, pool string) error {
	s.freshen()
	j := s.jobs[id]
	if j == nil {
		return ErrNoJob
	}
	if pool = pools.FullName(pool); pool == j.Pool {
		return nil
	}
	if err := s.checkPool(j, pool); err != nil {
		return err
	}
	for _, a := range slices.Clone(j.attempts.items) {
		s.breakPromise(a)
	}
	from := j.owner.parent
	s.withdraw(j)
	j.Pool, j.admitted = pool, j.begun
	s.forgive(j)
	for _, a := range j.attempts.items {
		a.Pool = pool
		a.catchUp(s.now)
		s.emit(Moved, a)
	}
	s.enrol(j)
	s.vacate(from, j.User)
	s.epoch++
	return nil
}
