package admission

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/allot/allot/engine/work"
)

const (
	// slice is how long a core stays with a goroutine before it is offered round. A query that has
	// had less than one is young: it may well be short, so older ones offer it theirs at once.
	slice = 3 * time.Millisecond
	// A query that has had more keeps a core for as long again, up to longSlice, since after each turn
	// its tables must come back into the processor's cache.
	longSlice = 8 * slice
	// credit is how much of its share a pool or a user can save up by not using it.
	credit = 4 * slice
	// leastWeight stands in for a weight of 0, which gets little more than what nobody wants.
	leastWeight = 0.001
)

// Cores shares an engine's threads: down the tree of pools by weight, then equally between users,
// then between one user's queries. At each level a core goes to the waiting branch that has had the
// least for its weight, as in start-time fair queueing. It is safe for concurrent use.
type Cores struct {
	now   func() time.Duration
	young atomic.Int32 // how many of the waiters were young when they began to wait

	mu   sync.Mutex
	free int // at most 0 while anybody waits
	root branch
	held time.Duration // by all queries, ever
}

// A branch is a pool, a user in it, or a query.
type branch struct {
	parent   *branch
	children map[string]*branch // pools and users, which stay so that their past counts
	weight   float64

	had     float64   // time on cores, over weight
	clock   float64   // the most that a child had had when it was chosen
	holding int       // cores
	ready   []*branch // the children that have a waiter beneath them
	queue   []*core   // the waiters of a query
}

// NewCores returns so many cores to share.
func NewCores(n int) *Cores {
	began := time.Now()
	return &Cores{free: n, now: func() time.Duration { return time.Since(began) }}
}

// Held returns for how long all queries together have held cores.
func (c *Cores) Held() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.held
}

// Idling is for a goroutine that is about to wait on something outside the engine, perhaps with a
// core. If that takes long there is one core more until it calls done, so nobody waits with it.
func (c *Cores) Idling() (done func()) {
	add := func(cores int) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.free += cores
		c.handOut()
	}
	timer := time.AfterFunc(credit, func() { add(1) })
	return func() {
		if !timer.Stop() {
			add(-1)
		}
	}
}

// Claim is one query's way to the cores. It is a [work.Cores].
type Claim struct {
	cores *Cores
	branch
	held atomic.Int64
}

// Claim returns a claim for a query at the end of a way from the root.
func (c *Cores) Claim(way []Share) *Claim {
	c.mu.Lock()
	defer c.mu.Unlock()
	at := &c.root
	for _, step := range way {
		if at.children == nil {
			at.children = map[string]*branch{}
		}
		if at.children[step.Name] == nil {
			at.children[step.Name] = &branch{parent: at}
		}
		at = at.children[step.Name]
		at.weight = max(step.Weight, leastWeight)
	}
	return &Claim{cores: c, parent: at, weight: 1}
}

// Held returns for how long the query has held cores.
func (q *Claim) Held() time.Duration { return time.Duration(q.held.Load()) }

// A core is a goroutine's hold on one, or its wait for one.
type core struct {
	claim   *Claim
	since   time.Duration // when it was last charged
	granted chan struct{}

	// Under the lock.
	holds, young bool
}

// Acquire implements [work.Cores].
func (q *Claim) Acquire(ctx context.Context) (work.Core, error) {
	k := &core{claim: q, granted: make(chan struct{}, 1)}
	q.cores.mu.Lock()
	if err := k.compete(ctx); err != nil {
		return nil, err
	}
	return k, nil
}

// Yield implements [work.Core]. Within a slice it reads the clock, and takes no lock.
func (k *core) Yield(ctx context.Context) error {
	c := k.claim.cores
	if held := k.claim.Held(); c.now()-k.since < min(max(held, slice), longSlice) && (c.young.Load() == 0 || held < slice) {
		return nil
	}
	c.mu.Lock()
	if k.holds { // as it does unless an earlier Yield has failed
		k.giveBack()
	}
	return k.compete(ctx)
}

// Release implements [work.Core].
func (k *core) Release() {
	c := k.claim.cores
	c.mu.Lock()
	defer c.mu.Unlock()
	if k.holds {
		k.giveBack()
		c.handOut()
	}
}

// compete joins the waiters, lets go of the lock, and returns with a core unless ctx ends first.
func (k *core) compete(ctx context.Context) error {
	c := k.claim.cores
	k.enqueue()
	c.handOut()
	holds := k.holds
	c.mu.Unlock()
	var ended <-chan struct{}
	if !holds {
		ended = ctx.Done()
	}
	select {
	case <-k.granted:
		k.since = c.now()
		return nil
	case <-ended:
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if k.holds { // it came just then
		<-k.granted
		k.since = c.now()
		k.giveBack()
		c.handOut()
	} else {
		k.dequeue()
	}
	return context.Cause(ctx)
}

func (k *core) giveBack() {
	c := k.claim.cores
	spent := c.now() - k.since
	for b := &k.claim.branch; b.parent != nil; b = b.parent {
		b.had += float64(spent) / b.weight
		b.holding--
	}
	k.claim.held.Add(int64(spent))
	c.held += spent
	c.free++
	k.holds = false
}

func (b *branch) isReady() bool { return len(b.ready)+len(b.queue) > 0 }

func (k *core) enqueue() {
	if k.young = k.claim.Held() < slice; k.young {
		k.claim.cores.young.Add(1)
	}
	b := &k.claim.branch
	known := b.isReady()
	for b.queue = append(b.queue, k); !known && b.parent != nil; b = b.parent {
		known = b.parent.isReady()
		b.had = max(b.had, b.parent.clock-float64(credit)/b.weight)
		b.parent.ready = append(b.parent.ready, b)
	}
}

func (k *core) dequeue() {
	if k.young {
		k.claim.cores.young.Add(-1)
	}
	b := &k.claim.branch
	for b.queue = without(b.queue, k); !b.isReady() && b.parent != nil; b = b.parent {
		b.parent.ready = without(b.parent.ready, b)
	}
}

func without[T comparable](all []T, one T) []T {
	i := slices.Index(all, one)
	return slices.Delete(all, i, i+1)
}

// standing favours a branch that is running, unless a young query waits. Threads then move from query
// to query together, and one query's scan does not flush another's tables from the cache that they share.
func (c *Cores) standing(b *branch) float64 {
	if b.holding == 0 || c.young.Load() > 0 {
		return b.had
	}
	return b.had - float64(longSlice)/b.weight
}

// handOut gives the free cores to the most deserving waiters.
func (c *Cores) handOut() {
	for ; c.free > 0 && c.root.isReady(); c.free-- {
		b := &c.root
		for len(b.ready) > 0 {
			next := b.ready[0]
			for _, other := range b.ready[1:] {
				if c.standing(other) < c.standing(next) {
					next = other
				}
			}
			b.clock, b = max(b.clock, next.had), next
			b.holding++
		}
		k := b.queue[0]
		k.dequeue()
		k.holds = true
		k.granted <- struct{}{}
	}
}
