package scheduler

import (
	"math"
	"time"
)

const (
	halfLife = 24 * time.Hour
	// rebaseAfter keeps growth small enough to be precise.
	rebaseAfter = 8 * halfLife
)

// decay ages recent usage without visiting anyone: rather than shrink the past, it counts the
// present for more.
type decay struct {
	origin Time
	growth float64 // what a moment now counts for, against one at the origin
}

// advance reports false when it is time to choose a new origin.
func (d *decay) advance(now Time) bool {
	d.growth = doubling(now.Sub(d.origin))
	return now.Sub(d.origin) < rebaseAfter
}

func doubling(d time.Duration) float64 { return math.Exp2(float64(d) / float64(halfLife)) }

// recent is a queue's weighted dominant share, summed over time with the later counting for more.
type recent struct {
	sum   float64 // up to the last change
	since float64 // the growth then
	share float64 // held since
}

func (r *recent) hold(share, growth float64) {
	if share != r.share {
		*r = recent{r.sum + r.share*(growth-r.since), growth, share}
	}
}

// average returns the share that, held for ever, would have come to the same.
func (r *recent) average(growth float64) float64 { return r.share + (r.sum-r.share*r.since)/growth }

// order ranks queues by recent usage. It only breaks ties between equal shares, whose sums grow
// alike, so it can leave that growth out and need not change as time passes.
func (r *recent) order() uint64 {
	const resolution = 1 << 40 // coarse enough that equal usage ties, however it was added up
	rounded := math.RoundToEven((r.sum - r.share*r.since) * resolution)
	if rounded < 0 {
		return ^math.Float64bits(rounded)
	}
	return math.Float64bits(rounded) | 1<<63
}

// unweighted turns a queue's weighted share into a fraction of the cluster.
func (q *queue) unweighted() float64 {
	if q.weight == 0 {
		return 1
	}
	return q.weight
}
