//go:build linux

package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/allot/allot/acl"
	"github.com/allot/allot/client"
	"github.com/allot/allot/internal/store"
	"github.com/allot/allot/internal/view"
	"github.com/allot/allot/placement"
	"github.com/allot/allot/pools"
	"github.com/allot/allot/scheduler"
)

// Submission is a job that has been checked, but not yet placed or numbered.
type Submission struct {
	Owner   acl.Identity
	Pool    string // asked for; may be empty
	Job     store.Job
	Command store.Command
}

// Receipt says what became of a [Submission].
type Receipt struct {
	Job       scheduler.JobID
	Slot      pools.Resources
	Placement client.Placement
	Hold      *Hold // of an attached job; the caller must release it
}

// Submit places a job and stores it. If there is room, the same commit starts it. A key that the
// owner has used before gives the receipt of that job.
func (s *Server) Submit(sub Submission) (receipt Receipt, err error) {
	err = s.do(func() (err error) {
		if receipt, err = s.repeated(&sub); errors.Is(err, store.ErrNotFound) {
			receipt, err = s.admit(&sub)
		}
		if err == nil && sub.Job.Attached {
			receipt.Hold = s.hold(receipt.Job)
		}
		return err
	}, nil)
	return receipt, err
}

func (s *Server) repeated(sub *Submission) (Receipt, error) {
	if sub.Command.Key == "" {
		return Receipt{}, store.ErrNotFound
	}
	origin, err := s.writer.Reader().OriginByKey(sub.Command.UID, sub.Command.Key)
	if err != nil {
		return Receipt{}, err
	}
	var first store.Job
	if j := s.jobs[origin.Job]; j != nil {
		first = j.Job
	} else if first, err = s.writer.Reader().Job(origin.Job); err != nil {
		return Receipt{}, err
	}
	if first.Attached != sub.Job.Attached {
		return Receipt{}, fmt.Errorf("%w: it made job %d, and only one of the two is attached; use a new key", ErrKeyInUse, first.ID)
	}
	return Receipt{Job: first.ID, Slot: first.Slot, Placement: origin.Placement}, nil
}

// place fills in a submission's id, owner and pool.
func (s *Server) place(sub *Submission) (Receipt, error) {
	if s.closing != nil {
		return Receipt{}, ErrStopped
	}
	var placed placement.Result
	var err error
	if sub.Job.Service {
		placed, err = s.placeEngine(sub)
	} else {
		placed, err = s.core.Config().Place(sub.Owner, sub.Pool)
	}
	if name := pools.FullName(cmp.Or(sub.Pool, pools.RootName)); err != nil && s.core.IsDraining(name) {
		err = fmt.Errorf("%w: %s has been removed, and takes no new jobs while it drains; choose another from `allot pools`", placement.ErrUnknownPool, name)
	}
	if err != nil {
		return Receipt{}, err
	}
	j := &sub.Job
	j.ID, j.User, j.Pool, j.Submitted = s.marks.LastJob+1, sub.Owner.User, placed.Pool.Name, s.now()
	return Receipt{Job: j.ID, Slot: j.Slot, Placement: Placement(placed, sub.Owner.User, sub.Pool)}, nil
}

func (s *Server) admit(sub *Submission) (Receipt, error) {
	receipt, err := s.place(sub)
	if err == nil {
		err = s.core.Submit(sub.Job.Job)
	}
	if err != nil {
		return Receipt{}, err
	}
	c := sub.Command
	c.Job, c.Groups, c.Admin, c.Placement = receipt.Job, sub.Owner.Groups, sub.Owner.Admin, receipt.Placement
	s.writer.AddCommand(&c)
	j := &job{Job: sub.Job, command: &c}
	s.jobs[j.ID], s.marks.LastJob = j, j.ID
	if j.Service {
		s.engine = engineBooks{job: j, changed: s.engine.changed}
	}
	s.touch(j)
	return receipt, nil
}

// Rehearse submits a job to a copy of the scheduler, with the refusals of [Server.Submit].
func (s *Server) Rehearse(sub Submission) (receipt Receipt, copied Copy, err error) {
	var refusal error
	err = s.do(nil, func() {
		if receipt, refusal = s.place(&sub); refusal == nil {
			refusal = s.core.CheckSubmit(sub.Job.Job)
		}
		if refusal == nil {
			copied = s.copy()
		}
	})
	if err = errors.Join(err, refusal); err == nil {
		err = copied.State.Submit(sub.Job.Job)
	}
	if err != nil {
		return Receipt{}, Copy{}, err
	}
	copied.State.Decide()
	return receipt, copied, nil
}

// Placement shows where a user's job lands, and why.
func Placement(r placement.Result, user, requested string) client.Placement {
	shown := client.Placement{
		Requested: requested, Pool: r.Pool.Name, Redirected: r.Redirected(),
		Rule: string(r.Rule.Kind), RuleNumber: r.Step, Grant: Grant(r.Grant),
	}
	switch {
	case r.Group != "":
		shown.Reason = user + " is in group " + r.Group
	case r.Rule.Kind == placement.Specified || r.Step == 0:
		shown.Reason = "that pool was asked for"
	case r.Rule.Kind == placement.Default:
		shown.Reason = "that is the default pool"
	default:
		shown.Reason = "that pool is named after " + user
	}
	return shown
}

// Grant shows the entry that lets somebody in.
func Grant(g pools.Grant) client.Grant {
	if g.Entry.Kind == acl.ByAdmin {
		g.Pool = ""
	}
	return client.Grant{Right: string(g.Right), Kind: string(g.Entry.Kind), Name: g.Entry.Name, Pool: g.Pool}
}

// A Check says whether the caller may act on a job. It runs on the loop, so that the job cannot
// move to another pool between the check and the act.
type Check func(*store.Job) error

// Cancel stops a job in somebody's name. It leaves a job that has ended as it is.
func (s *Server) Cancel(ctx context.Context, id scheduler.JobID, by string, check Check) (Standing, error) {
	return s.act(ctx, id, check, func(j *job) error {
		if s.cancel(j) {
			j.Cause.CancelledBy = by
		}
		return nil
	})
}

// cancel reports whether this was the first time that the job was cancelled.
func (s *Server) cancel(j *job) bool {
	if j.Progress.Cancelled || s.core.Cancel(j.ID) != nil { // its last task may have just ended
		return false
	}
	j.Progress.Cancelled = true
	s.touch(j)
	return true
}

// Move puts an unfinished job in a pool to which the caller may submit.
func (s *Server) Move(ctx context.Context, id scheduler.JobID, pool string, caller acl.Identity, check Check) (Standing, error) {
	moved := false
	standing, err := s.act(ctx, id, check, func(j *job) error {
		target, err := placement.Target(s.core.Config().Pools, caller, pool)
		if err == nil && j.Service {
			err = checkProtected(target.Pool)
		}
		if err != nil {
			return err
		}
		if err := s.core.Move(id, target.Pool.Name); err != nil {
			return err
		}
		j.Pool, moved = target.Pool.Name, true
		s.touch(j)
		return nil
	})
	if err == nil && !moved || errors.Is(err, scheduler.ErrNoJob) {
		return Standing{}, fmt.Errorf("%w: job %d can no longer be moved", ErrEnded, id)
	}
	return standing, err
}

// act checks a job, changes it if it is unfinished, and returns how it then stands.
func (s *Server) act(ctx context.Context, id scheduler.JobID, check Check, change func(*job) error) (standing Standing, err error) {
	var j *job
	err = s.do(func() error {
		if j = s.jobs[id]; j == nil {
			return nil
		}
		if err := check(&j.Job); err != nil {
			return err
		}
		return change(j)
	}, func() {
		if j != nil {
			standing = s.standing(j)
		}
	})
	if err == nil && j == nil {
		if standing, err = s.finished(ctx, id); err == nil {
			err = check(&standing.Job)
		}
	}
	return standing, err
}

// Copy is a scheduler that belongs to the caller, for trying things out.
type Copy struct {
	State *scheduler.State
	Now   scheduler.Time
}

func (s *Server) copy() Copy { return Copy{s.core.Clone(), s.now()} }

// Copy returns a copy of the scheduler as it now stands.
func (s *Server) Copy() (copied Copy, err error) {
	err = s.do(nil, func() { copied = s.copy() })
	return copied, err
}

// Wait says why a job is not running in full, or is nil if it is.
func (c Copy) Wait(id scheduler.JobID) *client.Wait {
	return view.Wait(c.State.Why(id), c.Now, c.State.Job)
}
