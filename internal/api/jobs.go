//go:build linux

package api

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/allot/allot/client"
	"github.com/allot/allot/internal/server"
	"github.com/allot/allot/internal/simulate"
	"github.com/allot/allot/internal/store"
	"github.com/allot/allot/placement"
	"github.com/allot/allot/pools"
	"github.com/allot/allot/scheduler"
)

// typicalSample is how many of a job's attempts its typical run time is taken from.
const typicalSample = 200

func ignoreNotFound(err error) error {
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	return err
}

// job returns the job that the path names.
func (a *api) job(c *call) (server.Standing, error) {
	id, err := c.jobID()
	if err != nil {
		return server.Standing{}, err
	}
	return a.server.Job(c.context(), id)
}

func (a *api) listJobs(c *call) error {
	states, err := c.choices("state", "waiting", "running", "suspended", "succeeded", "failed",
		"out_of_memory", "timed_out", "preempted", "cancelled", "lost")
	if err != nil {
		return err
	}
	finished, err := c.number("finished", math.MaxInt)
	if err != nil {
		return err
	}
	if len(states) > 0 && !slices.ContainsFunc(states, func(s string) bool { return client.State(s).Final() }) {
		finished = 0
	}
	user, pool := c.query.Get("user"), pools.FullName(cmp.Or(c.query.Get("pool"), pools.RootName))
	if err := checkPoolName(pool); err != nil {
		return err
	}
	beneath := pool + "."
	jobs, err := a.server.Jobs(c.context(), func(j *store.Job) bool {
		return (user == "" || j.User == user) && (j.Pool == pool || strings.HasPrefix(j.Pool, beneath)) &&
			(len(states) == 0 || slices.Contains(states, string(j.State)))
	}, int(finished))
	if err != nil {
		return err
	}
	// A pool that was removed, or made by placement, is known by its jobs.
	if len(jobs) == 0 && c.policy.Pools.Find(pool) == nil {
		return client.Errorf(client.CodeUnknownPool, "there is no pool %q, and no such job was ever in one; did you mean %q?",
			pool, placement.Nearest(c.policy.Pools, pool))
	}
	return c.ok(mapped(jobs, c.showJob))
}

func (a *api) showJob(c *call) error {
	s, err := a.job(c)
	if err != nil {
		return err
	}
	var command *client.Command
	var live []store.Attempt
	err = a.server.Store().Read(c.context(), func(r store.Reader) (err error) {
		if c.controls(&s.Job) {
			stored, err := r.Command(s.ID)
			if err != nil {
				return err
			}
			command = &client.Command{Argv: client.Texts(stored.Argv), Dir: client.Text(stored.Dir)}
		}
		if s.Status.Running+s.Status.Suspended > 0 {
			live, err = r.LiveAttemptsOf(s.ID)
		}
		return err
	})
	if err != nil {
		return err
	}
	for _, attempt := range a.measured(c.context(), live) {
		s.Used.Add(attempt.Used)
	}
	shown := c.showJob(s)
	shown.Command = command
	return c.ok(shown)
}

// measured fills in what the live ones among some attempts have used so far.
func (a *api) measured(ctx context.Context, attempts []store.Attempt) []store.Attempt {
	if slices.ContainsFunc(attempts, func(a store.Attempt) bool { return a.Outcome == "" }) {
		used := a.server.Measure(ctx)
		for i := range attempts {
			if attempts[i].Outcome == "" {
				attempts[i].Used = used[attempts[i].ID]
			}
		}
	}
	return attempts
}

func (a *api) listAttempts(c *call) error {
	s, err := a.job(c)
	if err != nil {
		return err
	}
	var attempts []store.Attempt
	err = a.server.Store().Scan(c.context(), func(r store.Reader) error {
		return r.Attempts(s.ID, 0, func(a store.Attempt) bool {
			attempts = append(attempts, a)
			return true
		})
	})
	if err != nil {
		return err
	}
	slices.SortStableFunc(attempts, func(a, b store.Attempt) int { return cmp.Compare(a.Task.Index, b.Task.Index) })
	return c.ok(mapped(a.measured(c.context(), attempts), func(a store.Attempt) client.Attempt { return showAttempt(&s.Job, a) }))
}

func (a *api) why(c *call) error {
	s, err := a.job(c)
	if err != nil {
		return err
	}
	shown := client.Why{Job: c.showJob(s)}
	if to := s.Cause.GaveWayTo; to.Job != 0 {
		shown.PreemptedFor = &client.JobRef{ID: client.JobID(to.Job), User: to.User, Pool: to.Pool}
	}
	if s.Wait != nil {
		err = a.rehearse(c, func() error {
			copied, err := a.server.Copy()
			if err == nil {
				shown.Wait, shown.Estimate = a.foresee(c.context(), copied, s.ID)
			}
			return err
		})
	} else if s.Finished == 0 && shown.Job.Reason == "" {
		err = a.server.Store().Read(c.context(), func(r store.Reader) error {
			live, err := r.LiveAttemptsOf(s.ID)
			shown.Job.Reason = whyStopping(&s.Job, live, c.policy.Preemption.Grace)
			return err
		})
	}
	if err != nil {
		return err
	}
	return c.ok(shown)
}

// rehearse runs work that copies the scheduler, of which only a little goes on at once.
func (a *api) rehearse(c *call, work func() error) error {
	select {
	case a.rehearsing <- struct{}{}:
		defer func() { <-a.rehearsing }()
		return work()
	case <-c.context().Done():
		return c.context().Err()
	}
}

// foresee says why a job waits and when it should start. It uses the copy up.
func (a *api) foresee(ctx context.Context, copied server.Copy, id scheduler.JobID) (*client.Wait, *client.Estimate) {
	copied.State.Decide()
	wait := copied.Wait(id)
	if wait == nil {
		return nil, nil
	}
	known := map[scheduler.JobID]time.Duration{}
	return wait, simulate.Estimate(ctx, copied.State, copied.Now, id, func(id scheduler.JobID) time.Duration {
		if _, ok := known[id]; !ok {
			known[id] = a.typicalRun(ctx, id)
		}
		return known[id]
	})
}

// typicalRun returns the median run time of a job's first tasks to succeed, or 0 if that is unknown.
func (a *api) typicalRun(ctx context.Context, id scheduler.JobID) time.Duration {
	var runs []time.Duration
	seen := 0
	err := a.server.Store().Read(ctx, func(r store.Reader) error {
		return r.Attempts(id, 0, func(a store.Attempt) bool {
			if seen++; a.Outcome == scheduler.Succeeded {
				runs = append(runs, a.Ran)
			}
			return seen < typicalSample
		})
	})
	if err != nil || len(runs) == 0 {
		return 0
	}
	slices.Sort(runs)
	return runs[len(runs)/2]
}

func (a *api) wait(c *call) error {
	id, err := c.jobID()
	if err != nil {
		return err
	}
	s, err := a.server.Await(c.context(), id)
	if err != nil {
		return err
	}
	return c.ok(c.showJob(s))
}

func (a *api) cancel(c *call) error {
	id, err := c.jobID()
	if err != nil {
		return err
	}
	s, err := a.server.Cancel(c.context(), id, c.User, c.toControl("cancel"))
	if err != nil {
		return err
	}
	a.logAct(c, "cancelled another user's job", &s.Job)
	return c.ok(c.showJob(s))
}

func (a *api) move(c *call) error {
	id, errID := c.jobID()
	to, errBody := decode[client.Move](c)
	if err := cmp.Or(errID, errBody, checkPoolName(to.Pool)); err != nil {
		return err
	}
	if to.Pool == "" {
		return invalid("there is no pool to move job %d to; name one with --queue", id)
	}
	s, err := a.server.Move(c.context(), id, to.Pool, c.Identity, c.toControl("move"))
	if err != nil {
		return err
	}
	a.logAct(c, "moved another user's job", &s.Job)
	return c.ok(c.showJob(s))
}

func (a *api) logAct(c *call, act string, j *store.Job) {
	if j.User != c.User {
		a.log.Info(act, zap.Uint64("job", uint64(j.ID)), zap.String("pool", j.Pool), zap.String("by", c.User))
	}
}

func (a *api) logs(c *call) error {
	s, err := a.job(c)
	if err == nil {
		err = c.toControl("read the output of")(&s.Job)
	}
	if err != nil {
		return err
	}
	index, errTask := c.number("task", server.AllTasks)
	offset, errOffset := c.number("offset", 0)
	follow, errFollow := strconv.ParseBool(cmp.Or(c.query.Get("follow"), "false"))
	last := s.FirstIndex + int64(s.Tasks) - 1
	switch {
	case errTask != nil || errOffset != nil:
		return cmp.Or(errTask, errOffset)
	case errFollow != nil:
		return invalid("follow is %.50q; it must be true or false", c.query.Get("follow"))
	case s.Attached:
		return client.Errorf(client.CodeConflict, "job %d sent its output to its `allot run`, and none is kept; `allot submit` keeps it", s.ID)
	case index == server.AllTasks:
	case index < s.FirstIndex || index > last:
		return client.Errorf(client.CodeNotFound, "job %d has no task %d; its tasks are %d to %d", s.ID, index, s.FirstIndex, last)
	default:
		index -= s.FirstIndex
	}
	c.begin(http.StatusOK, "text/plain; charset=utf-8")
	if _, err := c.Write(nil); err != nil { // a follower may have long to wait for the first byte
		return err
	}
	return a.server.Logs(c.context(), s.ID, int(index), follow, &skipper{c, offset})
}

// A skipper drops the first bytes that are written to it.
type skipper struct {
	to   io.Writer
	left int64
}

func (s *skipper) Write(p []byte) (int, error) {
	skip := int(min(s.left, int64(len(p))))
	s.left -= int64(skip)
	n, err := s.to.Write(p[skip:])
	return skip + n, err
}
