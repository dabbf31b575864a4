package simulate

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/allot/allot/client"
	"github.com/allot/allot/internal/accounting"
	"github.com/allot/allot/internal/view"
	"github.com/allot/allot/scheduler"
)

const (
	// reportEvery is how many steps pass between two reports of progress.
	reportEvery = 256
	// scheduleCycle is long enough for every set of a schedule to have had its turn.
	scheduleCycle = 15 * 24 * time.Hour
)

// Run plays a workload out, and leaves it as it was. If progress is not nil, it is told now and then
// what fraction is done. Only ctx can make it fail: a job that is refused is part of the result.
func Run(ctx context.Context, w *Workload, progress func(done float64)) (*Result, error) {
	r := newRun(w)
	for steps := 1; r.step(); steps++ {
		if steps%reportEvery != 0 {
			continue
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if progress != nil {
			progress(r.done())
		}
	}
	return r.result(), nil
}

// record is how far a job has come.
type record struct {
	*Job
	spec              scheduler.Job // as submitted
	shown             client.Job
	started, finished scheduler.Time // Never until then
	usage             accounting.Usage
	kills             int
}

// run is a workload being played out.
type run struct {
	*cluster
	workload *Workload
	jobs     []record // in order of arrival, which is that of their ids
	arrived  int

	book   accounting.Book
	atRisk map[scheduler.AttemptID]accounting.Sum // what live attempts have been charged, and may yet lose

	switchAt          scheduler.Time // of the schedule
	decidedAt         scheduler.Time // when anything last arrived or was decided
	unfinished        int
	tasks, tasksEnded int
}

func newRun(w *Workload) *run {
	r := &run{workload: w, jobs: make([]record, len(w.Jobs)), atRisk: map[scheduler.AttemptID]accounting.Sum{}}
	order := make([]*Job, len(w.Jobs))
	for i := range w.Jobs {
		order[i] = &w.Jobs[i]
		r.tasks += w.Jobs[i].Spec.Tasks
	}
	slices.SortStableFunc(order, func(a, b *Job) int { return cmp.Compare(a.At, b.At) })
	for i, job := range order {
		r.jobs[i] = record{Job: job, spec: job.Spec, started: scheduler.Never, finished: scheduler.Never}
		r.jobs[i].spec.ID, r.jobs[i].spec.User = scheduler.JobID(i+1), job.Owner.User
	}
	r.cluster = newCluster(scheduler.New(w.Config.At(w.Start), 0, 0), 0, r.behaviourOf)
	r.planSwitch()
	for _, node := range w.Nodes {
		r.state.SetNode(node)
	}
	return r
}

func (r *run) job(id scheduler.JobID) *record { return &r.jobs[id-1] }

func (r *run) behaviourOf(a *scheduler.Attempt) behaviour {
	job := r.job(a.Job)
	return behaviour{runs: job.Runs[a.Task.Index%len(job.Runs)], exitDelay: job.ExitDelay, fails: a.Task.Failures < job.Fails}
}

// step applies together all that happens next, then has the scheduler decide. It reports false,
// and does nothing, once the run is over.
func (r *run) step() bool {
	now := r.nextEvent()
	if now == scheduler.Never || now > r.workload.Until {
		return false
	}
	r.advance(now)
	if now == r.switchAt {
		r.state.Configure(r.workload.Config.At(r.date()))
		r.planSwitch()
	}
	for ; r.arrived < len(r.jobs) && r.jobs[r.arrived].At == now; r.arrived++ {
		r.submit(&r.jobs[r.arrived])
		r.decidedAt = now
	}
	decisions := r.decide()
	for i := range decisions {
		r.note(&decisions[i])
		r.decidedAt = now
	}
	return true
}

func (r *run) nextEvent() scheduler.Time {
	next := r.next()
	if r.arrived < len(r.jobs) {
		next = min(next, r.jobs[r.arrived].At)
	}
	// A schedule switches for ever, so by itself it keeps a run going only while it may yet help a job.
	mayHelp := r.unfinished > 0 && r.switchAt <= r.decidedAt.Add(scheduleCycle)
	if next != scheduler.Never || r.workload.Until != scheduler.Never || mayHelp {
		next = min(next, r.switchAt)
	}
	return next
}

func (r *run) date() time.Time { return r.workload.Start.Add(time.Duration(r.now)) }

func (r *run) planSwitch() {
	r.switchAt = scheduler.Never
	if at, ok := r.workload.Config.NextSwitch(r.date()); ok {
		r.switchAt = scheduler.Time(at.Sub(r.workload.Start))
	}
}

func (r *run) submit(job *record) {
	pool, err := job.place(r.state.Config())
	if job.spec.Pool = pool; err == nil {
		err = r.state.Submit(job.spec)
	}
	if err != nil {
		job.shown = view.Job(scheduler.JobStatus{Job: job.spec}, scheduler.Progress{})
		job.shown.State, job.shown.Reason = client.Rejected, err.Error()
		r.tasksEnded += job.spec.Tasks
		return
	}
	r.unfinished++
}

func (j *Job) place(policy scheduler.Config) (string, error) {
	if j.Pinned {
		return policy.Pools.Find(j.Queue).Name, nil
	}
	placed, err := policy.Place(j.Owner, j.Queue)
	if err != nil {
		return "", err
	}
	return placed.Pool.Name, nil
}

// note keeps the books as a server would.
func (r *run) note(d *scheduler.Decision) {
	job, attempt := r.job(d.Job), d.Attempt.ID
	closed, _ := r.book.Record(*d)
	charged := closed.Usage(accounting.Always).Allocated
	job.usage.Allocated = job.usage.Allocated.Add(charged)
	switch d.Kind {
	case scheduler.Start:
		job.started = min(job.started, r.now)
	case scheduler.Ended:
		if accounting.Loses(*d) {
			job.usage.Lost = job.usage.Lost.Add(r.atRisk[attempt]).Add(charged)
			job.kills++
		}
		if !d.Again {
			r.tasksEnded++
		}
		delete(r.atRisk, attempt)
	case scheduler.Finished:
		job.finished, job.shown = r.now, view.FinishedJob(job.spec, d.Outcome, d.Code, *d.Final)
		r.unfinished--
	default:
		r.atRisk[attempt] = r.atRisk[attempt].Add(charged)
	}
}

// done returns how far the run has come: by the tasks ended or by the clock, whichever is further.
func (r *run) done() float64 {
	return max(float64(r.tasksEnded)/float64(max(r.tasks, 1)), float64(r.now)/float64(max(r.workload.Until, 1)))
}
