package simulate

import (
	"container/heap"
	"time"

	"github.com/allot/allot/scheduler"
)

// behaviour is what an attempt does when it is run.
type behaviour struct {
	runs      time.Duration // at full speed
	exitDelay time.Duration // from a stop signal until it obeys
	fails     bool          // once it has run
}

// process is a live attempt.
type process struct {
	behaviour
	id       scheduler.AttemptID
	doneAt   scheduler.Time // when its work is complete, at its present speed
	killedAt scheduler.Time // Never until it is told to stop
	stopping scheduler.JobState
	index    int // in the heap
}

func (p *process) endsAt() scheduler.Time { return min(p.doneAt, p.killedAt) }

// exit is what a worker would report. Work that completes while its task is being preempted
// stands; a task that has passed its time limit has timed out, however soon it then ends.
func (p *process) exit() scheduler.Exit {
	const terminated = 128 + 15
	e := scheduler.Exit{Attempt: p.id, At: p.endsAt(), Outcome: scheduler.Succeeded, Undisturbed: true}
	switch {
	case p.killedAt < p.doneAt || p.stopping != "" && p.stopping != scheduler.Preempted:
		e.Outcome, e.Code, e.Undisturbed = scheduler.Failed, terminated, false
	case p.fails:
		e.Outcome, e.Code = scheduler.Failed, 1
	}
	return e
}

// cluster plays the workers for a scheduler, on virtual time.
type cluster struct {
	state  *scheduler.State
	now    scheduler.Time
	behave func(*scheduler.Attempt) behaviour
	live   map[scheduler.AttemptID]*process
	ending byEnd
}

func newCluster(state *scheduler.State, now scheduler.Time, behave func(*scheduler.Attempt) behaviour) *cluster {
	return &cluster{state: state, now: now, behave: behave, live: map[scheduler.AttemptID]*process{}}
}

// next returns when something next happens unprompted. It may be the present instant again.
func (c *cluster) next() scheduler.Time {
	if len(c.ending) == 0 {
		return scheduler.Never // the scheduler's timers only ever take room from an attempt
	}
	return max(c.now, min(c.ending[0].endsAt(), c.state.Wake()))
}

// advance moves the clock, and reports every attempt that has ended by then.
func (c *cluster) advance(now scheduler.Time) {
	c.now = now
	c.state.Advance(now)
	for len(c.ending) > 0 && c.ending[0].endsAt() <= now {
		p := heap.Pop(&c.ending).(*process)
		delete(c.live, p.id)
		c.state.Exit(p.exit())
	}
}

// decide has the scheduler decide, and obeys. The decisions are valid until the next call.
func (c *cluster) decide() []scheduler.Decision {
	decisions := c.state.Decide()
	for i := range decisions {
		if d := &decisions[i]; d.Kind == scheduler.Start {
			c.adopt(&d.Attempt)
		} else if p := c.live[d.Attempt.ID]; p != nil {
			c.follow(p, &d.Attempt)
			heap.Fix(&c.ending, p.index)
		}
	}
	return decisions
}

// adopt takes on an attempt that starts now, or that is already under way.
func (c *cluster) adopt(a *scheduler.Attempt) {
	p := &process{behaviour: c.behave(a), id: a.ID, killedAt: scheduler.Never}
	c.follow(p, a)
	c.live[a.ID] = p
	heap.Push(&c.ending, p)
}

func (c *cluster) follow(p *process, a *scheduler.Attempt) {
	p.doneAt, p.stopping = max(c.now, a.Reaches(p.runs)), a.Stopping
	if a.Stopping != "" {
		p.killedAt = min(p.killedAt, c.now.Add(min(p.exitDelay, c.state.Config().Preemption.Grace)))
	}
}

// byEnd is a heap of processes, the next to end on top.
type byEnd []*process

func (h byEnd) Len() int { return len(h) }

func (h byEnd) Less(i, j int) bool {
	if a, b := h[i].endsAt(), h[j].endsAt(); a != b {
		return a < b
	}
	return h[i].id < h[j].id
}

func (h byEnd) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].index, h[j].index = i, j
}

func (h *byEnd) Push(x any) {
	p := x.(*process)
	p.index, *h = len(*h), append(*h, p)
}

func (h *byEnd) Pop() any {
	last := len(*h) - 1
	p := (*h)[last]
	(*h)[last], *h = nil, (*h)[:last]
	return p
}
