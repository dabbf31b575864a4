//go:build linux

package api

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/allot/allot/client"
	"github.com/allot/allot/internal/config"
	"github.com/allot/allot/internal/server"
	"github.com/allot/allot/internal/view"
	"github.com/allot/allot/scheduler"
)

// How far a dry run looks ahead for evictions.
const (
	horizon  = 24 * time.Hour
	maxSteps = 10_000
)

// foreseeChange fills in what a configuration would do, by trying it on a copy of the scheduler.
func (a *api) foreseeChange(ctx context.Context, next *config.Config, shown *client.ConfigChange) error {
	before, err := a.server.Copy()
	if err != nil {
		return err
	}
	after := server.Copy{State: before.State.Clone(), Now: before.Now}
	after.State.Configure(next.At(server.Date(after.Now)))
	shown.Shares = shareChanges(before.State.Pools(), after.State.Pools())
	shown.Warnings = mapped(next.Warnings(after.State.Capacity()), config.Warning.String)
	for _, j := range after.State.Jobs() {
		if why := after.State.Reason(j.ID); why.Code == scheduler.TooLarge && before.State.Reason(j.ID).Code != scheduler.TooLarge {
			shown.Warnings = append(shown.Warnings, fmt.Sprintf("job %d of %s cannot start until it is moved or the max is raised: %s", j.ID, j.User, why))
		}
	}
	shown.Evictions = []client.Eviction{}
	if !shown.DryRun {
		return nil
	}
	anyway := evictions(ctx, before)
	for _, e := range evictions(ctx, after) {
		if !slices.ContainsFunc(anyway, func(due client.Eviction) bool {
			return due.Job.ID == e.Job.ID && due.How == e.How && due.Tasks >= e.Tasks && due.After <= e.After
		}) {
			shown.Evictions = append(shown.Evictions, e)
		}
	}
	return ctx.Err()
}

// shareChanges lists the pools of either side, each after its parent.
func shareChanges(before, after []scheduler.PoolStatus) (changes []client.ShareChange) {
	place := map[string]int{}
	row := func(p scheduler.PoolStatus) *client.ShareChange {
		if _, listed := place[p.Pool.Name]; !listed {
			place[p.Pool.Name] = len(changes)
			changes = append(changes, client.ShareChange{Pool: p.Pool.Name})
		}
		return &changes[place[p.Pool.Name]]
	}
	for _, p := range after {
		r := row(p)
		r.SteadyAfter, r.FairAfter = view.Resources(p.Steady), view.Resources(p.Fair)
	}
	for _, p := range before {
		r := row(p)
		r.SteadyBefore, r.FairBefore = view.Resources(p.Steady), view.Resources(p.Fair)
	}
	return changes
}

// evictions runs a copy forward, with nothing submitted and no task ending unless it is told to,
// and returns how the tasks that run now give way.
func evictions(ctx context.Context, copied server.Copy) (all []client.Eviction) {
	type kind struct {
		job scheduler.JobID
		how string
	}
	place := map[kind]int{}
	passOver := map[scheduler.AttemptID]bool{} // started in the trial, or counted already
	state, now := copied.State, copied.Now
	for step := 0; step < maxSteps && now.Sub(copied.Now) <= horizon && ctx.Err() == nil; step++ {
		state.Advance(now)
		decisions := slices.Clone(state.Decide())
		for _, d := range decisions {
			if d.Preemption && !passOver[d.Attempt.ID] {
				k := kind{d.Job, howEvicted(d)}
				if _, listed := place[k]; !listed {
					place[k] = len(all)
					all = append(all, client.Eviction{
						Job: client.JobRef{ID: client.JobID(d.Job), User: d.Attempt.User, Pool: d.Attempt.Pool},
						How: k.how, For: client.JobID(d.Attempt.For), After: *view.Until(now, copied.Now),
					})
				}
				all[place[k]].Tasks++
			}
			if d.Preemption || d.Kind == scheduler.Start {
				passOver[d.Attempt.ID] = true
			}
			if d.Kind == scheduler.Stop {
				state.Exit(scheduler.Exit{Attempt: d.Attempt.ID, Outcome: scheduler.Failed, At: now})
			}
		}
		if len(decisions) == 0 {
			now = max(state.Wake(), now+1)
		}
	}
	return all
}

func howEvicted(d scheduler.Decision) string {
	switch {
	case d.Kind == scheduler.Stop:
		return "killed"
	case d.Attempt.VCores == 0:
		return "suspended"
	}
	return "throttled"
}
