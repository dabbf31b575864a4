// Package accounting turns the scheduler's decisions into a ledger of intervals, and adds those up.
// Every millisecond of an attempt lies in exactly one interval and the sums are exact, so periods
// add up to the whole. It reads no clock and does no I/O. Start reading at [Book], then [Report].
package accounting

import (
	"iter"
	"time"

	"github.com/allot/allot/pools"
	"github.com/allot/allot/scheduler"
)

// Millis is milliseconds since the epoch of the scheduler's clock.
type Millis int64

// At returns the millisecond that t falls in.
func At(t scheduler.Time) Millis { return Millis(time.Unix(0, int64(t)).UnixMilli()) }

// Interval is a stretch of one attempt, over which it stayed in one pool and held one amount.
type Interval struct {
	Attempt scheduler.AttemptID
	Job     scheduler.JobID
	User    string
	Pool    string
	Held    pools.Resources // without the vcores that it gave up; with the memory and GPUs that it kept
	Period
	Lost bool // preemption killed the attempt, so its work was thrown away
}

// Book holds the open interval of each live attempt. The zero Book is empty and ready for use.
//
// An open interval follows from the attempt's latest decision alone. So a caller that stores that
// attempt together with the interval that the decision closed can rebuild the book with
// [Book.Restore] after a crash, and nothing is charged twice or not at all.
type Book struct {
	open map[scheduler.AttemptID]Interval
}

// Restore opens the interval of a live attempt, given as it stood in its latest decision.
func (b *Book) Restore(a scheduler.Attempt) { b.begin(&a) }

func (b *Book) begin(a *scheduler.Attempt) {
	if b.open == nil {
		b.open = map[scheduler.AttemptID]Interval{}
	}
	held := a.Slot
	held.VCores = a.VCores
	b.open[a.ID] = Interval{
		Attempt: a.ID, Job: a.Job, User: a.User, Pool: a.Pool, Held: held, From: At(a.Since),
	}
}

// Record takes in each decision, in order, and returns the interval that it closes, if there is one
// of any length. Where [Loses] holds, the caller also marks the attempt's earlier intervals as lost.
func (b *Book) Record(d scheduler.Decision) (closed Interval, ok bool) {
	if d.Kind == scheduler.Start {
		b.begin(&d.Attempt)
		return Interval{}, false
	}
	if d.Kind == scheduler.Finished {
		return Interval{}, false
	}
	closed, wasOpen := b.open[d.Attempt.ID]
	if d.Kind == scheduler.Ended {
		delete(b.open, d.Attempt.ID)
	} else {
		b.begin(&d.Attempt)
	}
	closed.To, closed.Lost = At(d.Attempt.Since), Loses(d)
	if !wasOpen || closed.Length() == 0 {
		return Interval{}, false
	}
	return closed, true
}

// Loses reports whether d is the end of an attempt that preemption killed.
func Loses(d scheduler.Decision) bool {
	return d.Kind == scheduler.Ended && d.Outcome == scheduler.Preempted
}

// Open yields the intervals that are still open, as if they ended now, in no particular order.
func (b *Book) Open(now scheduler.Time) iter.Seq[Interval] {
	return func(yield func(Interval) bool) {
		for id := range b.open {
			if open, _ := b.OpenOf(id, now); !yield(open) {
				return
			}
		}
	}
}

// OpenOf returns the open interval of one attempt, as if it ended now.
func (b *Book) OpenOf(id scheduler.AttemptID, now scheduler.Time) (Interval, bool) {
	open, ok := b.open[id]
	open.To = max(open.From, At(now))
	return open, ok
}
