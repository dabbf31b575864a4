package simulate

import (
	"fmt"
	"time"

	"github.com/allot/allot/acl"
	"github.com/allot/allot/client"
	"github.com/allot/allot/internal/view"
	"github.com/allot/allot/pools"
	"github.com/allot/allot/scheduler"
)

// FromHistory makes a workload of the jobs that a server was given, on its nodes of today. Each is
// placed afresh, and each task runs for as long as its last attempt did. A job that never started is
// left out, since nobody knows how long it runs.
func FromHistory(h client.History, o Options) (*Workload, error) {
	start := h.Since
	if start.IsZero() && len(h.Jobs) > 0 {
		start = h.Jobs[0].Submitted
	}
	w := &Workload{IsLog: true, Start: start, Until: scheduler.Time(max(h.Until.Sub(start), 0))}
	for i, node := range h.Nodes {
		size, err := view.FromResources(node)
		if err != nil {
			return nil, fmt.Errorf("node %d of the history: %w", i+1, err)
		}
		w.addNode(size)
	}
	for _, past := range h.Jobs {
		if len(past.Runs) == 0 {
			w.Skipped++
			continue
		}
		job, err := replayOf(past, start)
		if err != nil {
			return nil, fmt.Errorf("job %v of the history: %w", past.ID, err)
		}
		w.Jobs = append(w.Jobs, job)
	}
	return w, w.apply(o)
}

func replayOf(past client.HistoryJob, start time.Time) (Job, error) {
	slot, err := view.FromResources(past.Slot)
	job := Job{
		Name:  past.ID.String(),
		Owner: acl.Identity{User: past.User, Groups: past.Groups, Admin: past.Admin},
		Queue: past.Requested,
		At:    scheduler.Time(max(past.Submitted.Sub(start), 0)),
		Spec: scheduler.Job{
			Slot: slot, Tasks: past.Tasks, Limit: past.TimeLimit.Duration(),
			Priority: past.Priority, Mode: pools.Mode(past.Preemption), Attached: past.Attached,
		},
		Recorded: &Timing{
			Wait:       max(past.Started.Sub(past.Submitted), 0),
			Turnaround: past.Finished.Sub(past.Submitted), Ended: past.State.Final(),
		},
	}
	if past.State.Final() {
		job.Spec.Tasks = len(past.Runs) // any others were cancelled
	}
	for _, ran := range past.Runs {
		job.Runs = append(job.Runs, max(ran.Duration(), 0))
	}
	return job, err
}
