package scheduler

import (
	"math"
	"strings"
	"time"

	"github.com/allot/allot/pools"
	"github.com/allot/allot/preemption"
)

// queue is a pool, or a user in a pool: users are treated as equal child pools. All the jobs of a
// FIFO pool belong to one user with no name.
type queue struct {
	parent *queue
	entry  entry[offer] // in the parent's order, while it has any task
	head   *job         // next in line beneath it, of those that no deeper max holds back
	weight float64
	isUser bool
	capped bool // it has a max
	maxes  int  // how many queues have, from it up

	room // its limit is the max, stretched
	held pools.Resources
	tally
	rank   pools.Rank
	recent recent
	min    pools.Resources
	sharing
	hunger

	children index[queue, offer]
	jobs     index[job, offer]     // of a user: those with a task that waits and may run
	busy     roster[job]           // of a user: those with attempts
	short    index[attempt, plain] // of a user: those that are throttled or suspended, by job
	ready    roster[attempt]       // those of short that may find vcores on their node

	pool        *pools.Pool // for a user, the one that they are in
	user        string
	depth       int
	subpools    []*queue
	users       map[string]*queue
	gate        gate
	reserves    pools.Resources         // its part of State.reservedUnderMax
	ceiling     pools.Resources         // the largest slot that could ever run in it
	slots       map[pools.Resources]int // of unfinished jobs, if its max stretches
	preemptions int

	searched uint64 // the stamp of the last search for victims that set these two
	holder   *preemption.Holder
	exposed  bool
}

// offer summarises the waiting work of some jobs, or of some queues.
type offer struct {
	classes     classSet
	suspendable classSet      // the classes of the jobs that could be suspended
	shortest    time.Duration // time limit
	oldest      JobID
	peak        pools.Rank // the highest of the queues', counting what suspended tasks keep
	head        *job       // the first in line that no max holds back
}

var noOffer = offer{shortest: pools.Forever, oldest: math.MaxUint64}

func (offer) of(rows []row[offer]) offer {
	var classes, suspendable classSet
	var peak pools.Rank
	var head *job
	shortest, oldest := noOffer.shortest, noOffer.oldest
	for i := len(rows) - 1; i >= 0; i-- {
		o := &rows[i].sum
		classes, suspendable = classes|o.classes, suspendable|o.suspendable
		shortest, oldest, peak = min(shortest, o.shortest), min(oldest, o.oldest), max(peak, o.peak)
		if o.head != nil {
			head = o.head
		}
	}
	return offer{classes, suspendable, shortest, oldest, peak, head}
}

func wanting(o *offer) bool { return o.classes&wants != 0 }

// poolQueue returns the queue of the pool with that full name, which it creates if need be.
func (s *State) poolQueue(name string) *queue {
	if q := s.queues[name]; q != nil {
		return q
	}
	return s.addPool(s.cfg.Pools.Resolve(name))
}

func (s *State) addPool(p *pools.Pool) *queue {
	var parent *queue
	if p.Parent != nil {
		parent = s.poolQueue(p.Name[:strings.LastIndexByte(p.Name, '.')])
	}
	q := newQueue(parent, p)
	q.weight, q.min, q.limit, q.gate.limits = p.Weight, p.Min(s.capacity), p.Max(s.capacity), p.Spec.Jobs
	q.capped, q.ceiling = q.limit != pools.NoLimit, q.ceiling.Min(ceilingOf(p, s.capacity))
	if q.capped {
		q.maxes++
	}
	if !p.Stretch().IsZero() {
		q.slots = map[pools.Resources]int{}
	}
	if parent != nil {
		parent.subpools = append(parent.subpools, q)
	}
	s.queues[p.Name] = q
	s.watchful = s.watchful || s.cfg.Preemption.Enabled && min(p.Timeout, p.MinTimeout) != pools.Forever
	return q
}

func ceilingOf(p *pools.Pool, cluster pools.Resources) pools.Resources {
	return p.Max(cluster).Max(p.Stretch())
}

// userQueue returns the queue of a user in this pool, which it creates if need be.
func (q *queue) userQueue(user string) *queue {
	if q.pool.Policy == pools.FIFO {
		user = ""
	}
	u := q.users[user]
	if u == nil {
		u = newQueue(q, q.pool)
		u.isUser, u.user = true, user
		if q.users == nil {
			q.users = map[string]*queue{}
		}
		q.users[user] = u
	}
	return u
}

func newQueue(parent *queue, p *pools.Pool) *queue {
	q := &queue{parent: parent, pool: p, weight: 1, ceiling: pools.NoLimit, hunger: fed}
	q.limit, q.entry.own = pools.NoLimit, noOffer
	if parent != nil {
		q.depth, q.maxes, q.ceiling = parent.depth+1, parent.maxes, parent.ceiling
	}
	for above := parent; above != nil; above = above.parent {
		above.descendants++
	}
	return q
}

// stretch counts a job's slot in or out, and lets a percentage max follow the largest.
func (q *queue) stretch(slot, cluster pools.Resources, by int) {
	if q.slots == nil {
		return
	}
	q.slots[slot] += by
	if by > 0 {
		q.limit = q.limit.Max(slot.Min(q.pool.Stretch()))
		return
	}
	if q.slots[slot] > 0 {
		return
	}
	delete(q.slots, slot)
	if base := q.pool.Max(cluster); q.limit != base {
		q.limit = base
		for other := range q.slots {
			q.limit = q.limit.Max(other.Min(q.pool.Stretch()))
		}
	}
}

// refreshUp refreshes q and each queue above it.
func (s *State) refreshUp(q *queue) {
	for ; q != nil; q = q.parent {
		s.refresh(q)
	}
}

// refresh works out, from q's books and its children, what it offers and where it stands in line.
func (s *State) refresh(q *queue) {
	o := q.gather()
	if q.head = o.head; q.capped {
		s.cutToMax(q, &o)
	}
	q.rebid()
	s.notice(q)

	q.rank = pools.RankOf(q.held.Dominant(s.capacity), q.weight)
	q.recent.hold(q.rank.Value(), s.decay.growth)
	if o.peak = q.rank; q.settled() != q.held {
		o.peak = pools.RankOf(q.settled().Dominant(s.capacity), q.weight)
	}
	switch {
	case q.parent == nil:
		q.entry.own = o
	case q.tasks == 0:
		q.parent.children.remove(&q.entry)
	default:
		q.parent.children.set(&q.entry, q, key{q.neediness(), uint64(q.rank), q.recent.order(), uint64(o.oldest)}, o)
	}
}

// gather sums the offers beneath q.
func (q *queue) gather() offer {
	o := noOffer
	if all, some := q.jobs.total(); some {
		o = all
	} else if all, some := q.children.total(); some {
		o = all
	}
	if first, _ := q.short.first(); first != nil {
		o.classes |= wants
		o.oldest = min(o.oldest, first.Job)
	}
	if len(q.ready.items) > 0 {
		o.classes |= resumes
	}
	return o
}

// neediness puts those under their min first, the furthest under it ahead: that is what shrinks
// mins in proportion when they do not all fit.
func (q *queue) neediness() uint64 {
	if least := q.min.Min(q.want); q.held.Under(least) {
		return uint64(pools.RankOf(q.held.Dominant(least), 1))
	}
	return math.MaxUint64
}

// precedes reports whether q comes before o in line, where their branches part.
// A queue comes before those beneath it, and before itself.
func (q *queue) precedes(o *queue) bool {
	above := q.depth <= o.depth
	for q.depth > o.depth {
		q = q.parent
	}
	for o.depth > q.depth {
		o = o.parent
	}
	if q == o {
		return above
	}
	for q.parent != o.parent {
		q, o = q.parent, o.parent
	}
	return q.entry.key.less(&o.entry.key)
}

// contains reports whether o is q or is beneath it.
func (q *queue) contains(o *queue) bool {
	for o.depth > q.depth {
		o = o.parent
	}
	return o == q
}
