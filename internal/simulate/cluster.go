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
	ended    bool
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
	ending agenda
}

func newCluster(state *scheduler.State, now scheduler.Time, behave func(*scheduler.Attempt) behaviour) *cluster {
	return &cluster{state: state, now: now, behave: behave, live: map[scheduler.AttemptID]*process{}}
}

// next returns when something next happens unprompted. It may be the present instant again.
func (c *cluster) next() scheduler.Time {
	if len(c.live) == 0 {
		return scheduler.Never // the scheduler's timers only ever take room from an attempt
	}
	return max(c.now, min(c.ending.next(), c.state.Wake()))
}

// advance moves the clock, and reports every attempt that has ended by then.
func (c *cluster) advance(now scheduler.Time) {
	c.now = now
	c.state.Advance(now)
	for c.ending.next() <= now {
		p := c.ending[0].process
		p.ended = true
		delete(c.live, p.id)
		c.state.Exit(p.exit())
	}
}

// decide has the scheduler decide, and obeys. The decisions are valid until the next call.
func (c *cluster) decide() []scheduler.Decision {
	decisions := c.state.Decide()
	for i := range decisions {
		switch d := &decisions[i]; d.Kind {
		case scheduler.Start:
			c.adopt(&d.Attempt)
		case scheduler.Resize, scheduler.Stop:
			c.follow(c.live[d.Attempt.ID], &d.Attempt)
		default:
		}
	}
	return decisions
}

// adopt takes on an attempt that starts now, or that is already under way.
func (c *cluster) adopt(a *scheduler.Attempt) {
	p := &process{behaviour: c.behave(a), id: a.ID, killedAt: scheduler.Never}
	c.follow(p, a)
	c.live[a.ID] = p
}

func (c *cluster) follow(p *process, a *scheduler.Attempt) {
	p.doneAt, p.stopping = max(c.now, a.Reaches(p.runs)), a.Stopping
	if a.Stopping != "" {
		p.killedAt = min(p.killedAt, c.now.Add(min(p.exitDelay, c.state.Config().Preemption.Grace)))
	}
	if at := p.endsAt(); at != scheduler.Never {
		heap.Push(&c.ending, end{at, p.id, p})
	}
}

// An end is when a process was due to end. It is stale if the process has changed speed since.
type end struct {
	at scheduler.Time
	id scheduler.AttemptID
	*process
}

// agenda is a heap of ends, the next on top. Comparing two reads no process.
type agenda []end

func (h agenda) Len() int { return len(h) }
func (h agenda) Less(i, j int) bool {
	return h[i].at < h[j].at || h[i].at == h[j].at && h[i].id < h[j].id
}
func (h agenda) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *agenda) Push(x any)   { *h = append(*h, x.(end)) }

func (h *agenda) Pop() any {
	*h = (*h)[:len(*h)-1]
	return nil
}

// next drops the stale ends on top, and returns the time of the first that stands, or Never.
func (h *agenda) next() scheduler.Time {
	for len(*h) > 0 {
		if top := (*h)[0]; !top.ended && top.at == top.endsAt() {
			return top.at
		}
		heap.Pop(h)
	}
	return scheduler.Never
}
