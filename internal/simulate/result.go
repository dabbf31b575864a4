package simulate

import (
	"fmt"
	"time"

	"github.com/allot/allot/client"
	"github.com/allot/allot/internal/accounting"
	"github.com/allot/allot/internal/units"
	"github.com/allot/allot/internal/view"
	"github.com/allot/allot/scheduler"
)

// Result is the state at the end of a run.
type Result struct {
	End     client.Seconds `json:"end_s"`
	Summary Summary        `json:"summary"`
	Pools   []client.Pool  `json:"pools"`
	Jobs    []JobResult    `json:"jobs"` // by id, which is in order of arrival
}

// JobResult is a job as a server shows it, with its times counted from the start of the run.
type JobResult struct {
	client.Job
	SubmittedAt client.Seconds  `json:"submitted_s"`
	StartedAt   *client.Seconds `json:"started_s"`  // first; nil if not yet
	FinishedAt  *client.Seconds `json:"finished_s"` // nil if not yet
}

// maxReasons bounds the waiting jobs that are explained, since each explanation surveys the queue.
const maxReasons = 1000

func (r *run) result() *Result {
	if r.workload.Until != scheduler.Never {
		r.advance(r.workload.Until)
	}
	for open := range r.book.Open(r.now) {
		job := r.job(open.Job)
		job.usage = job.usage.Add(open.Usage(accounting.Always))
	}
	r.showUnfinished()
	result := &Result{
		End:     *seconds(r.now),
		Summary: summarize(r.jobs[:r.arrived], r.state.Capacity(), r.now),
		Pools:   view.Pools(r.state.Pools(), r.now),
		Jobs:    make([]JobResult, len(r.jobs)),
	}
	result.Summary.Skipped = r.workload.Skipped
	for i := range r.jobs {
		result.Jobs[i] = r.jobs[i].result()
	}
	return result
}

func (r *run) showUnfinished() {
	explained := 0
	for _, status := range r.state.Jobs() {
		job := r.job(status.ID)
		progress, _ := r.state.Progress(status.ID)
		job.shown = view.Job(status, progress)
		if status.Waiting+status.Suspended+status.Throttled == 0 || explained == maxReasons {
			continue
		}
		explained++
		if wait := view.Wait(r.state.Why(status.ID), r.now, r.state.Job); wait != nil {
			job.shown.Reason = wait.Message
		}
	}
	for i := r.arrived; i < len(r.jobs); i++ {
		job := &r.jobs[i]
		job.spec.Pool, _ = job.place(r.state.Config()) // none, if it is going to be refused
		job.shown = view.Job(scheduler.JobStatus{Job: job.spec, State: scheduler.Waiting}, scheduler.Progress{})
		job.shown.Reason = "it is not submitted until " + units.FormatDuration(time.Duration(job.At))
	}
}

func (job *record) result() JobResult {
	shown := job.shown
	shown.Name = job.Name
	view.Charge(&shown, job.usage.Allocated)
	switch shown.State {
	case client.TimedOut:
		shown.Reason = fmt.Sprintf("it reached its time limit of %s", units.FormatDuration(job.spec.Limit))
	case client.Preempted:
		shown.Reason = "it was killed to make room, and may not run again"
	default:
	}
	return JobResult{shown, *seconds(job.At), seconds(job.started), seconds(job.finished)}
}

// seconds shows a time of the run to the millisecond, or as nil if it never came.
func seconds(t scheduler.Time) *client.Seconds { return view.Until(t, 0) }
