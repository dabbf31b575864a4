//go:build linux

package api

import (
	"fmt"
	"math"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/allot/allot/client"
	"github.com/allot/allot/internal/server"
	"github.com/allot/allot/internal/store"
	"github.com/allot/allot/internal/units"
	"github.com/allot/allot/internal/view"
	"github.com/allot/allot/pools"
	"github.com/allot/allot/scheduler"
)

const mebibyte = 1 << 20

// showJob shows a job as the caller may see it. Every route that sends a job sends it from here.
func (c *caller) showJob(s server.Standing) client.Job {
	var j client.Job
	private := c.controls(&s.Job)
	if s.Finished == 0 {
		j = view.Job(s.Status, s.Progress)
		j.Reason = whyUnfinished(s)
	} else {
		j = view.FinishedJob(s.Job.Job, s.State, s.Progress.ExitCode, s.Progress)
		j.Reason = whyEnded(&s.Job, private)
		if s.Started == 0 || s.Progress.ExitCode < 0 {
			j.ExitCode = nil
		}
	}
	if private {
		j.Name = s.Name
	}
	if s.IsArray {
		j.Array = &client.Range{First: s.FirstIndex, Last: s.FirstIndex + int64(s.Tasks) - 1}
	}
	j.PreemptedFor = client.JobID(s.Cause.GaveWayTo.Job)
	j.Submitted, j.Started, j.Finished = server.Date(s.Submitted), server.Date(s.Started), server.Date(s.Finished)
	j.VCoreSeconds, j.MemoryMBSeconds = rounded(s.Charged.VCoreSeconds), rounded(s.Charged.MemoryMBSeconds)
	j.GPUSeconds = rounded(s.Charged.GPUSeconds)
	j.CPUSeconds, j.PeakMemoryMB = showUsed(s.Used)
	return j
}

// rounded drops what floating point adds beyond the ledger's smallest step.
func rounded(x float64) float64 { return math.Round(x*1e6) / 1e6 }

func showUsed(u store.Used) (cpuSeconds, peakMB float64) {
	return rounded(u.CPU.Seconds()), math.Round(float64(u.PeakMemory)/mebibyte*100) / 100
}

func showAttempt(j *store.Job, a store.Attempt) client.Attempt {
	shown := client.Attempt{
		Task: j.FirstIndex + int64(a.Task.Index), Number: a.Task.Attempts, State: client.Running,
		Node: a.Node, Started: server.Date(a.Started),
	}
	shown.CPUSeconds, shown.PeakMemoryMB = showUsed(a.Used)
	switch {
	case a.Outcome != "":
		shown.State, shown.Finished = client.State(a.Outcome), server.Date(a.Since)
		if a.ExitCode >= 0 {
			shown.ExitCode = &a.ExitCode
		}
	case a.VCores == 0:
		shown.State = client.Suspended
	}
	return shown
}

func whyUnfinished(s server.Standing) string {
	switch to := s.Cause.GaveWayTo; {
	case s.Progress.Cancelled:
		return whyCancelled(s.Cause) + ", and is stopping"
	case s.Wait == nil:
		return ""
	case s.State == scheduler.Waiting && to.Job != 0:
		return fmt.Sprintf("it was preempted for %s, and waits again: %s", claimant(to), s.Wait.Message)
	}
	return s.Wait.Message
}

// whyStopping explains the first of a job's attempts that is in its grace time, if any is.
func whyStopping(j *store.Job, live []store.Attempt, grace time.Duration) string {
	i := slices.IndexFunc(live, func(a store.Attempt) bool { return a.Stopping != "" })
	if i < 0 {
		return ""
	}
	cause := "reached its time limit"
	if live[i].Stopping == scheduler.Preempted {
		cause = "was preempted for " + claimant(j.Cause.GaveWayTo)
	}
	return fmt.Sprintf("%s %s and is stopping, for which it has %s", subject(j, live[i].Task.Index), cause, units.FormatDuration(grace))
}

// subject is what a sentence calls one of a job's tasks.
func subject(j *store.Job, task int) string {
	if j.IsArray {
		return fmt.Sprintf("task %d", j.FirstIndex+int64(task))
	}
	return "it"
}

func claimant(c store.Claimant) string {
	return fmt.Sprintf("job %d (%s, in %s)", c.Job, c.User, c.Pool)
}

func whyCancelled(cause store.Cause) string {
	switch {
	case cause.Abandoned:
		return "it was cancelled because its `allot run` went away"
	case cause.Shutdown:
		return "it was cancelled when " + cause.CancelledBy + " shut the server down"
	}
	return "it was cancelled by " + cause.CancelledBy
}

// whyEnded explains an outcome, with the mend. Only a private sentence may name the program.
func whyEnded(j *store.Job, private bool) string {
	it := subject(j, j.Cause.Task)
	switch j.State {
	case scheduler.Succeeded:
		return ""
	case scheduler.Cancelled:
		return whyCancelled(j.Cause)
	case scheduler.OutOfMemory:
		peak := (j.Cause.PeakMemory + mebibyte/2) / mebibyte
		return fmt.Sprintf("%s reached its memory limit of %s (peak %s); ask for more, such as --memory %s",
			it, pools.Memory.Format(j.Slot.Memory), pools.Memory.Format(peak), units.FormatSize(2*max(j.Slot.Memory, peak)))
	case scheduler.TimedOut:
		return fmt.Sprintf("%s reached its time limit of %s; ask for longer with --time", it, units.FormatDuration(j.Limit))
	case scheduler.Preempted:
		return fmt.Sprintf("%s was preempted for %s", it, claimant(j.Cause.GaveWayTo))
	case scheduler.Lost:
		return fmt.Sprintf("the worker or the machine stopped while %s ran, so how it ended is unknown; --retries runs such a task again", it)
	default:
		return it + " " + howItFailed(j, private)
	}
}

func howItFailed(j *store.Job, private bool) string {
	switch cause := j.Cause; {
	case cause.Failure != "" && private:
		return "could not start: " + cause.Failure
	case cause.Failure != "":
		return "could not start"
	case cause.Signal != 0:
		return fmt.Sprintf("was killed by signal %d (%s)", cause.Signal, unix.SignalName(syscall.Signal(cause.Signal)))
	}
	return fmt.Sprintf("exited with code %d", j.Progress.ExitCode)
}
