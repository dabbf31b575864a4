package scheduler

import (
	"math"

	"github.com/allot/allot/pools"
)

// Fair shares are worked out on demand, from the root down. A queue remembers how it last divided
// its share and keeps a running sum of the portions that its children would get by that division.
// While the sum still equals the share the division stands, so a backlog costs nothing to keep up.

const (
	// exactUpTo is the most queues beneath one whose division is kept exact. A larger tree lets
	// the sum drift by a thousandth first, so that one small pool does not set all the rest astir.
	exactUpTo = 256
	drift     = 1.0 / 1024
)

// sharing is a queue's part in fair shares.
type sharing struct {
	demand      pools.Resources // of its jobs, or the sum of its children's wants
	want        pools.Resources // demand, cut to its max
	division    division
	portions    [pools.Kinds]float64
	redivided   bool // since its children were last judged for starvation
	descendants int
}

type division [pools.Kinds]pools.Division

func (q *queue) bid(r pools.Resource) pools.Bid {
	most := q.want.Of(r)
	return pools.Bid{Weight: q.weight, Min: float64(min(q.min.Of(r), most)), Max: float64(most)}
}

// portion returns a child's fair share.
func (d *division) portion(child *queue) pools.Resources {
	return pools.Each(func(r pools.Resource) int64 { return int64(d[r].Portion(child.bid(r)) + 0.5) })
}

// rebid tells the parent of a change in what q wants.
func (q *queue) rebid() {
	want, parent := q.demand.Min(q.limit), q.parent
	if want == q.want || parent == nil {
		q.want = want
		return
	}
	parent.demand = parent.demand.Add(want.Sub(q.want))
	var before [pools.Kinds]float64
	for r := range pools.Kinds {
		before[r] = parent.division[r].Portion(q.bid(r))
	}
	q.want = want
	for r := range pools.Kinds {
		parent.portions[r] += parent.division[r].Portion(q.bid(r)) - before[r]
	}
}

// fairShare returns q's share of the cluster, given what everyone wants.
func (s *State) fairShare(q *queue) pools.Resources {
	if q.parent == nil {
		return q.want.Min(s.capacity)
	}
	s.redivide(q.parent, s.fairShare(q.parent))
	return q.parent.division.portion(q)
}

// redivide brings the division of q's share up to date.
func (s *State) redivide(q *queue, share pools.Resources) {
	for r := range pools.Kinds {
		total, slack := float64(share.Of(r)), 1e-3
		if q.descendants > exactUpTo {
			slack += total * drift
		}
		if math.Abs(q.portions[r]-total) > slack {
			fresh := s.divide(q, r, share.Of(r))
			q.redivided = q.redivided || fresh != q.division[r]
			q.division[r], q.portions[r] = fresh, total
		}
	}
}

// divide shares out one resource among q's children.
func (s *State) divide(q *queue, r pools.Resource, share int64) pools.Division {
	if share >= q.demand.Of(r) {
		return pools.Ample
	}
	s.bids = s.bids[:0]
	q.children.each(func(child *queue) { s.bids = append(s.bids, child.bid(r)) })
	return pools.Divide(float64(share), s.bids)
}

// divideAfresh is for reports: it is exact, and leaves alone what decisions rest on.
func (s *State) divideAfresh(q *queue, share pools.Resources) (d division) {
	for r := range pools.Kinds {
		d[r] = s.divide(q, r, share.Of(r))
	}
	return d
}
