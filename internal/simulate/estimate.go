package simulate

import (
	"context"
	"time"

	"github.com/allot/allot/client"
	"github.com/allot/allot/internal/view"
	"github.com/allot/allot/pools"
	"github.com/allot/allot/scheduler"
)

// estimateBudget bounds each look ahead, in instants and decisions, however long the queue is.
const estimateBudget = 20_000

// Estimate says when a waiting job should start, or a suspended one resume, if nothing else is
// submitted. It returns nil if that is unknown.
//
// It runs the scheduler forward twice. In the quick future each task takes its typical time, or ends
// at once if it has none. In the slow one each takes its whole time limit and grace; without a limit,
// twice its typical time or twice as long as it has run; with neither, for ever.
//
// It uses state up. So the server takes [scheduler.State.Clone] and the time of its last Advance on
// its loop, and calls this off the loop with the request's context. For a dry run, it first submits
// the job to the clone. typical may be nil; it returns how long a job's tasks usually run, or 0.
func Estimate(ctx context.Context, state *scheduler.State, now scheduler.Time, id scheduler.JobID,
	typical func(scheduler.JobID) time.Duration,
) *client.Estimate {
	if typical == nil {
		typical = func(scheduler.JobID) time.Duration { return 0 }
	}
	limits := map[scheduler.JobID]time.Duration{}
	for _, job := range state.Jobs() {
		limits[job.ID] = job.Limit
	}
	if _, unfinished := limits[id]; !unfinished {
		return nil
	}
	quick := func(a *scheduler.Attempt) behaviour { return behaviour{runs: typical(a.Job)} }
	slow := func(a *scheduler.Attempt) behaviour {
		b := behaviour{runs: pools.Forever, exitDelay: pools.Forever}
		if usual := typical(a.Job); usual > 0 && limits[a.Job] == 0 {
			b.runs = 2 * min(max(usual, a.RanBy(now)), pools.Forever/2)
		}
		return b
	}
	earliest, found := lookAhead(ctx, newCluster(state.Clone(), now, quick), id)
	latest, bounded := lookAhead(ctx, newCluster(state, now, slow), id)
	switch {
	case ctx.Err() != nil:
		return nil
	case bounded:
		// Either may come first: a task that ends early can let in another that keeps the job out.
		return &client.Estimate{Earliest: *view.Until(min(earliest, latest), now), Latest: view.Until(max(earliest, latest), now)}
	case found && earliest > now:
		return &client.Estimate{Earliest: *view.Until(earliest, now)}
	}
	return nil
}

// lookAhead returns when a job next gets vcores or, failing that, how far it got.
func lookAhead(ctx context.Context, c *cluster, id scheduler.JobID) (at scheduler.Time, found bool) {
	for _, job := range c.state.Jobs() {
		for _, a := range c.state.Attempts(job.ID) {
			c.adopt(&a)
		}
	}
	for spent, next := 0, c.now; spent < estimateBudget && next != scheduler.Never && ctx.Err() == nil; next = c.next() {
		c.advance(next)
		decisions := c.decide()
		for i := range decisions {
			d := &decisions[i]
			if d.Job == id && (d.Kind == scheduler.Start || d.Kind == scheduler.Resize && !d.Preemption) && d.Attempt.VCores > 0 {
				return c.now, true
			}
		}
		spent += 1 + len(decisions)
	}
	return c.now, false
}
