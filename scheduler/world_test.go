package scheduler_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"pgregory.net/rapid"

	"github.com/allot/allot/pools"
	"github.com/allot/allot/scheduler"
)

// core is what the indexed scheduler and the naive one have in common.
type core interface {
	Advance(scheduler.Time)
	SetNode(scheduler.Node)
	Submit(scheduler.Job) error
	Cancel(scheduler.JobID) error
	Exit(scheduler.Exit)
	Decide() []scheduler.Decision
	Wake() scheduler.Time
}

// world plays the server, its store and the workers. It knows only what the decisions tell it.
type world struct {
	t      *rapid.T
	core   core
	config scheduler.Config
	now    scheduler.Time

	nodes       map[string]scheduler.Node
	jobs        map[scheduler.JobID]scheduler.Job
	progress    map[scheduler.JobID]scheduler.Progress
	live        map[taskID]scheduler.Attempt
	lastJob     scheduler.JobID
	lastAttempt scheduler.AttemptID

	transcript []string
	inspect    func(*world, []scheduler.Decision) // after each instant
}

type taskID struct {
	job   scheduler.JobID
	index int
}

func newWorld(t *rapid.T, h history, c core) *world {
	w := &world{
		t: t, core: c, config: h.config, inspect: func(*world, []scheduler.Decision) {},
		nodes: map[string]scheduler.Node{}, jobs: map[scheduler.JobID]scheduler.Job{},
		progress: map[scheduler.JobID]scheduler.Progress{}, live: map[taskID]scheduler.Attempt{},
	}
	for p := range h.config.Pools.All() {
		w.note("pool %s weight=%v min=%v max=%v preemptible=%v %s %s threshold=%v timeout=%v min_timeout=%v",
			p.Name, p.Weight, p.Spec.Min, p.Spec.Max, p.Preemptible, p.Mode, p.Spec.Policy, p.Threshold, p.Timeout, p.MinTimeout)
	}
	for _, n := range h.nodes {
		w.setNode(n)
	}
	return w
}

func (w *world) state() *scheduler.State { return w.core.(*scheduler.State) }

func (w *world) note(format string, args ...any) {
	w.transcript = append(w.transcript, fmt.Sprintf("%v: ", time.Duration(w.now))+fmt.Sprintf(format, args...))
}

func (w *world) fail(format string, args ...any) {
	w.t.Helper()
	w.t.Fatalf("%s\n%s", strings.Join(w.transcript, "\n"), fmt.Sprintf(format, args...))
}

func (w *world) play(instants []instant) {
	for _, in := range instants {
		w.wait(w.now.Add(in.after))
		for _, e := range in.events {
			w.apply(e)
		}
		w.decide()
	}
}

// wait moves time on, waking the scheduler on the way when it asks.
func (w *world) wait(until scheduler.Time) {
	for w.core.Wake() < until {
		if w.core.Wake() <= w.now {
			w.fail("the scheduler asks to be woken at %v, which is past", time.Duration(w.core.Wake()))
		}
		w.now = w.core.Wake()
		w.core.Advance(w.now)
		w.decide()
	}
	w.now = until
	w.core.Advance(until)
}

func (w *world) decide() {
	decisions := w.core.Decide()
	var lines []string
	for _, d := range decisions {
		lines = append(lines, describe(d))
		id := taskID{d.Job, d.Attempt.Task.Index}
		switch d.Kind {
		case scheduler.Finished:
			delete(w.jobs, d.Job)
		case scheduler.Ended:
			delete(w.live, id)
		default:
			if _, twice := w.live[id]; twice && d.Kind == scheduler.Start {
				w.fail("%s, but it is running", describe(d))
			}
			w.live[id], w.lastAttempt = d.Attempt, max(w.lastAttempt, d.Attempt.ID)
		}
		w.store(d.Job)
	}
	slices.Sort(lines)
	for _, line := range lines {
		w.note("  %s", line)
	}
	w.inspect(w, decisions)
}

func (w *world) store(id scheduler.JobID) {
	if s, ok := w.core.(*scheduler.State); ok {
		w.progress[id], _ = s.Progress(id)
	}
}

func describe(d scheduler.Decision) string {
	a := d.Attempt
	task := fmt.Sprintf("%d.%d", d.Job, a.Task.Index)
	switch d.Kind {
	case scheduler.Start:
		return fmt.Sprintf("start %s on %s with %d", task, a.Node, a.VCores)
	case scheduler.Resize:
		return fmt.Sprintf("resize %s to %d, preemption=%v", task, a.VCores, d.Preemption)
	case scheduler.Stop:
		return fmt.Sprintf("stop %s: %s", task, a.Stopping)
	case scheduler.Moved:
		return fmt.Sprintf("moved %s to %s", task, a.Pool)
	case scheduler.Ended:
		return fmt.Sprintf("ended %s: %s, again=%v", task, d.Outcome, d.Again)
	default:
		return fmt.Sprintf("finished %d", d.Job)
	}
}

func (w *world) attempts(keep func(scheduler.Attempt) bool) (all []scheduler.Attempt) {
	for _, a := range w.live {
		if keep(a) {
			all = append(all, a)
		}
	}
	slices.SortFunc(all, func(a, b scheduler.Attempt) int {
		return (int(a.Job)-int(b.Job))*1000 + a.Task.Index - b.Task.Index
	})
	return all
}

func isRunning(a scheduler.Attempt) bool  { return a.VCores > 0 && a.Stopping == "" }
func isStopping(a scheduler.Attempt) bool { return a.Stopping != "" }

func (w *world) exit(a scheduler.Attempt, outcome scheduler.JobState) {
	w.note("exit %d.%d %s", a.Job, a.Task.Index, outcome)
	w.core.Exit(scheduler.Exit{Attempt: a.ID, Outcome: outcome, At: w.now})
}

func (w *world) setNode(n scheduler.Node) {
	w.note("node %+v", n)
	w.nodes[n.Name] = n
	w.core.SetNode(n)
}

func (w *world) apply(e event) {
	poolNames, ids := leaves(w.config), slices.Sorted(maps.Keys(w.jobs))
	pool := poolNames[e.where%len(poolNames)]
	switch e.kind {
	case submit:
		w.lastJob++
		e.job.ID, e.job.Pool = w.lastJob, pool
		err := w.core.Submit(e.job)
		if w.note("submit %+v, refused=%v", e.job, err != nil); err == nil {
			w.jobs[e.job.ID] = e.job
		}
	case exit:
		if running := w.attempts(isRunning); len(running) > 0 {
			w.exit(running[e.which%len(running)], e.outcome)
		}
	case obey:
		if stopping := w.attempts(isStopping); len(stopping) > 0 {
			w.exit(stopping[e.which%len(stopping)], scheduler.Failed)
		}
	case cancel, move:
		if len(ids) > 0 {
			w.control(e.kind, ids[e.which%len(ids)], pool)
		}
	case configure:
		w.note("configure")
		w.config = e.config
		w.state().Configure(e.config)
	case setNode:
		w.setNode(e.node)
	case removeNode:
		name := fmt.Sprint("n", 1+e.which%3)
		w.note("remove node %s", name)
		delete(w.nodes, name)
		w.state().RemoveNode(name)
	case restart:
		w.decide()
		w.restart()
	}
}

func (w *world) control(kind eventKind, id scheduler.JobID, pool string) {
	if kind == cancel {
		w.note("cancel %d, refused=%v", id, w.core.Cancel(id) != nil)
	} else if err := w.state().Move(id, pool); err == nil {
		w.note("move %d to %s", id, pool)
		j := w.jobs[id]
		j.Pool = pool
		w.jobs[id] = j
	}
	w.store(id)
}

// restart replaces the scheduler with one restored from the records alone.
func (w *world) restart() {
	w.note("restart")
	s := scheduler.New(w.config, w.now, w.lastAttempt)
	for _, name := range slices.Sorted(maps.Keys(w.nodes)) {
		s.SetNode(w.nodes[name])
	}
	s.RestoreUsage(w.state().Usage(), w.now)
	for _, id := range slices.Sorted(maps.Keys(w.jobs)) {
		live := w.attempts(func(a scheduler.Attempt) bool { return a.Job == id })
		if err := s.Restore(w.jobs[id], w.progress[id], live); err != nil {
			w.fail("%v", err)
		}
	}
	w.core = s
}

// used sums what the attempts that pass take up.
func (w *world) used(keep func(scheduler.Attempt) bool) (sum pools.Resources) {
	for _, a := range w.live {
		if keep(a) {
			sum = sum.Add(pools.Resources{VCores: a.VCores, Memory: a.Slot.Memory, GPUs: a.Slot.GPUs})
		}
	}
	return sum
}

func capacityOf(n scheduler.Node) pools.Resources {
	return pools.Resources{VCores: n.VCores, Memory: n.Memory, GPUs: int64(len(n.GPUs)) * pools.GPU}
}

func beneath(name, pool string) bool { return strings.HasPrefix(name+".", pool+".") }
