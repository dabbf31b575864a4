// Package view turns the scheduler's records into the wire types of package client, so that the
// server and the simulator show the same thing in the same way. It fills in what the scheduler
// knows, and leaves names, dates and who may see what to its caller. Start reading at [Job].
package view

import (
	"time"

	"github.com/allot/allot/client"
	"github.com/allot/allot/internal/accounting"
	"github.com/allot/allot/pools"
	"github.com/allot/allot/scheduler"
)

// Job shows an unfinished job, without its reason: see [Wait].
func Job(s scheduler.JobStatus, p scheduler.Progress) client.Job {
	job := common(s.Job, p)
	job.State, job.Preemptions = client.State(s.State), s.Preemptions
	job.Running, job.Waiting, job.Suspended, job.Throttled = s.Running, s.Waiting, s.Suspended, s.Throttled
	return job
}

// FinishedJob shows a job from the Outcome, Code and Final of its Finished decision.
func FinishedJob(j scheduler.Job, outcome scheduler.JobState, code int, final scheduler.Progress) client.Job {
	job := common(j, final)
	job.State = client.State(outcome)
	if final.Next > 0 {
		job.ExitCode = &code
	}
	return job
}

func common(j scheduler.Job, p scheduler.Progress) client.Job {
	return client.Job{
		ID: client.JobID(j.ID), User: j.User, Pool: j.Pool,
		Tasks: j.Tasks, Succeeded: p.Succeeded, Failed: p.Failed, Preemptions: p.Preemptions,
		Slot: Resources(j.Slot), TimeLimit: client.SecondsOf(j.Limit), Retries: j.Retries,
		Priority: j.Priority, Preemption: string(j.Mode), Attached: j.Attached,
	}
}

// Charge shows on a job what it has been allocated.
func Charge(job *client.Job, allocated accounting.Sum) {
	job.VCoreSeconds, job.MemoryMBSeconds = allocated.VCoreSeconds(), allocated.MemoryMBSeconds()
	job.GPUSeconds = allocated.GPUSeconds()
}

// Usage shows a row of a report, without what was used, which only a worker can measure.
func Usage(row accounting.Row) client.Usage {
	return client.Usage{
		User: row.User, Pool: row.Pool,
		VCoreSeconds: row.Allocated.VCoreSeconds(), MemoryMBSeconds: row.Allocated.MemoryMBSeconds(),
		GPUSeconds:       row.Allocated.GPUSeconds(),
		LostVCoreSeconds: row.Lost.VCoreSeconds(), LostMemoryMBSeconds: row.Lost.MemoryMBSeconds(),
	}
}

// Pools shows what [scheduler.State.Pools] returned at a time.
func Pools(all []scheduler.PoolStatus, now scheduler.Time) []client.Pool {
	shown := make([]client.Pool, len(all))
	for i, p := range all {
		shown[i] = client.Pool{
			Name: p.Pool.Name, Weight: p.Pool.Weight, Leaf: p.Pool.IsLeaf(), Preemptible: p.Pool.Preemptible,
			Min: Resources(p.Min), Max: Limits(p.Max), SteadyShare: Resources(p.Steady), FairShare: Resources(p.Fair),
			Allocated: Resources(p.Allocated), Demand: Resources(p.Demand),
			Running: p.Running, Waiting: p.Waiting, Suspended: p.Suspended, Preemptions: p.Preemptions,
			Draining: p.Draining, ClaimsIn: Until(p.ClaimsAt, now),
		}
	}
	return shown
}

// Node shows a node as ready or draining, without what only its worker can tell.
func Node(n scheduler.NodeStatus) client.Node {
	state := "ready"
	if n.Draining {
		state = "draining"
	}
	return client.Node{
		Name: n.Name, State: state, Capacity: Resources(n.Capacity), Allocated: Resources(n.Allocated),
		Tasks: n.Attempts, ReservedFor: client.JobID(n.ReservedFor),
	}
}

// Wait shows why a job waits, or is nil if it does not. Its Message is the job's reason.
// For find, pass [scheduler.State.Job].
func Wait(w scheduler.Wait, now scheduler.Time, find func(scheduler.JobID) (scheduler.JobStatus, bool)) *client.Wait {
	if w.Code == scheduler.NotWaiting {
		return nil
	}
	shown := &client.Wait{
		Code: string(w.Code), Message: w.String(), Pool: w.Pool, Limit: w.Limit, Other: client.JobID(w.Other),
		AheadJobs: w.AheadJobs, Reserved: w.Reserved, ClaimsIn: Until(w.ClaimsAt, now), TooWide: w.TooWide,
	}
	if w.Need > 0 {
		shown.Resource, shown.Need, shown.Free = w.Resource.String(), amount(w.Resource, w.Need), amount(w.Resource, w.Free)
	}
	for _, id := range w.Ahead {
		if ahead, ok := find(id); ok {
			shown.Ahead = append(shown.Ahead, JobRef(ahead.Job))
		}
	}
	if !w.StartsNow.IsZero() {
		shown.StartsNow = new(Resources(w.StartsNow))
	}
	return shown
}

// JobRef shows what anybody may know of a job.
func JobRef(j scheduler.Job) client.JobRef {
	return client.JobRef{ID: client.JobID(j.ID), User: j.User, Pool: j.Pool}
}

// Until shows how far off a time is: 0 if it has passed, and nil if it never comes.
func Until(t, now scheduler.Time) *client.Seconds {
	if t == scheduler.Never {
		return nil
	}
	return new(client.SecondsOf(max(t, now).Sub(now).Round(time.Millisecond)))
}

// Resources shows an amount of each resource.
func Resources(r pools.Resources) client.Resources {
	return client.Resources{VCores: amount(pools.VCores, r.VCores), MemoryMB: r.Memory, GPUs: amount(pools.GPUs, r.GPUs)}
}

// Limits shows a max.
func Limits(r pools.Resources) (shown client.Limits) {
	all := Resources(r)
	if r.VCores < pools.Unlimited {
		shown.VCores = &all.VCores
	}
	if r.Memory < pools.Unlimited {
		shown.MemoryMB = &all.MemoryMB
	}
	if r.GPUs < pools.Unlimited {
		shown.GPUs = &all.GPUs
	}
	return shown
}

func amount(r pools.Resource, n int64) float64 {
	return float64(n) / [...]float64{pools.VCore, pools.MiB, pools.GPU}[r]
}
