package admission

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/allot/allot/internal/config"
	"github.com/allot/allot/internal/units"
	"github.com/allot/allot/pools"
)

// The ways in which a query is turned away or cut short. The error that wraps one gives the numbers.
var (
	ErrQueueFull    = errors.New("the queue is full")
	ErrQueueTimeout = errors.New("the query timed out in the queue")
	ErrQueryTimeout = errors.New("the query timed out")
)

// Gate keeps queries to their pools' limits. It is safe for concurrent use.
type Gate struct {
	mu      sync.Mutex
	config  *config.Config
	pressed bool
	running map[string]int // by pool, for its subtree
	queued  map[string]int // likewise
	byUser  map[string]int // running
	queue   []*Ticket      // oldest first
	inside  map[*Ticket]struct{}
}

// A Ticket is one query's place at a [Gate].
type Ticket struct {
	gate       *Gate
	pool, user string
	stop       context.CancelCauseFunc
	admitted   chan struct{}

	// Under the gate's lock.
	limits  Limits
	running bool
	since   time.Time // when it began to wait, or to run
	timer   *time.Timer
}

// NewGate returns a gate with no queries.
func NewGate(c *config.Config) *Gate {
	return &Gate{config: c, running: map[string]int{}, queued: map[string]int{}, byUser: map[string]int{}, inside: map[*Ticket]struct{}{}}
}

// Enter admits a query or queues it, or else fails with [ErrQueueFull]. When the query has waited or
// run for too long, the gate calls stop with the cause. The caller must call [Ticket.Leave].
func (g *Gate) Enter(pool, user string, stop context.CancelCauseFunc) (*Ticket, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	t := &Ticket{gate: g, pool: pool, user: user, stop: stop, admitted: make(chan struct{}), limits: LimitsOf(g.config, pool)}
	if g.mayRun(t) { // whoever is queued may not, so nobody is overtaken
		g.admit(t)
		return t, nil
	}
	if full, ok := reached(t.limits.Queued, g.queued); ok {
		return nil, fmt.Errorf("%w: %s, and %s has its limit of %d queued (max_queued); try again shortly",
			ErrQueueFull, g.obstacle(t), full.Pool, full.Most)
	}
	g.queue, t.since = append(g.queue, t), time.Now()
	count(g.queued, pool, 1)
	t.setTimer()
	return t, nil
}

// Configure applies new limits, also to the queries that wait or run. Lower counts stop none of them.
func (g *Gate) Configure(c *config.Config) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if c == g.config {
		return
	}
	g.config = c
	renew := func(t *Ticket) {
		t.limits = LimitsOf(c, t.pool)
		t.setTimer()
	}
	for _, t := range g.queue {
		renew(t)
	}
	for t := range g.inside {
		renew(t)
	}
	g.admitQueued()
}

// SetPressure says whether the engine is short of working memory. While it is, no query begins.
func (g *Gate) SetPressure(pressed bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.pressed = pressed
	g.admitQueued()
}

// Counts returns how many queries run, and how many wait.
func (g *Gate) Counts() (running, queued int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	return len(g.inside), len(g.queue)
}

func reached(limits []Count, counts map[string]int) (Count, bool) {
	for _, limit := range limits {
		if counts[limit.Pool] >= limit.Most {
			return limit, true
		}
	}
	return Count{}, false
}

// count adds to a pool and its ancestors.
func count(counts map[string]int, pool string, by int) {
	for end := len(pool); end > 0; end = strings.LastIndexByte(pool[:end], '.') {
		counts[pool[:end]] += by
	}
}

func (g *Gate) mayRun(t *Ticket) bool {
	_, full := reached(t.limits.Running, g.running)
	return !full && !g.pressed
}

// obstacle says why a query may not run.
func (g *Gate) obstacle(t *Ticket) string {
	if full, ok := reached(t.limits.Running, g.running); ok {
		return fmt.Sprintf("%s has its limit of %d running (max_running)", full.Pool, full.Most)
	}
	return fmt.Sprintf("the engine's working memory is above %d%% of its budget", pressurePercent)
}

func (g *Gate) admit(t *Ticket) {
	g.inside[t], t.running, t.since = struct{}{}, true, time.Now()
	g.byUser[t.user]++
	count(g.running, t.pool, 1)
	t.setTimer()
	close(t.admitted)
}

// admitQueued takes first the user who runs the fewest, then the oldest query.
func (g *Gate) admitQueued() {
	for {
		var next *Ticket
		for _, t := range g.queue {
			if (next == nil || g.byUser[t.user] < g.byUser[next.user]) && g.mayRun(t) {
				next = t
			}
		}
		if next == nil {
			return
		}
		g.dequeue(next)
		g.admit(next)
	}
}

func (g *Gate) dequeue(t *Ticket) {
	if i := slices.Index(g.queue, t); i >= 0 {
		g.queue = slices.Delete(g.queue, i, i+1)
		count(g.queued, t.pool, -1)
	}
}

// left returns how much longer the ticket may wait, or run.
func (t *Ticket) left() time.Duration {
	if t.running {
		return t.limits.QueryTimeout - time.Since(t.since)
	}
	return t.limits.QueueTimeout - time.Since(t.since)
}

func (t *Ticket) setTimer() {
	if t.timer == nil {
		t.timer = time.AfterFunc(pools.Forever, t.expire)
	}
	t.timer.Reset(t.left())
}

func (t *Ticket) expire() {
	t.gate.mu.Lock()
	defer t.gate.mu.Unlock()
	switch {
	case t.left() > 0: // it was admitted, or given longer, as the timer fired
	case t.running:
		t.stop(fmt.Errorf("%w: it ran for %s, which is the query_timeout of %s; make it smaller, or use another pool",
			ErrQueryTimeout, units.FormatDuration(t.limits.QueryTimeout), t.pool))
	default:
		t.gate.dequeue(t)
		t.stop(fmt.Errorf("%w: it waited for %s (queue_timeout) because %s; try again later",
			ErrQueueTimeout, units.FormatDuration(t.limits.QueueTimeout), t.gate.obstacle(t)))
	}
}

// Admitted is closed when the query may begin.
func (t *Ticket) Admitted() <-chan struct{} { return t.admitted }

// Memory returns the query's limit in bytes, or 0 if it has none of its own.
func (t *Ticket) Memory() int64 {
	t.gate.mu.Lock()
	defer t.gate.mu.Unlock()
	return t.limits.Memory
}

// Obstacle says why the query waits, or is empty if it has been admitted.
func (t *Ticket) Obstacle() string {
	t.gate.mu.Lock()
	defer t.gate.mu.Unlock()
	if t.running {
		return ""
	}
	return t.gate.obstacle(t)
}

// Leave gives up the ticket, be it queued or admitted.
func (t *Ticket) Leave() {
	g := t.gate
	g.mu.Lock()
	defer g.mu.Unlock()
	t.timer.Stop()
	if !t.running {
		g.dequeue(t)
		return
	}
	delete(g.inside, t)
	g.byUser[t.user]--
	count(g.running, t.pool, -1)
	g.admitQueued()
}
