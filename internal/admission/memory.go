package admission

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/dustin/go-humanize"

	"github.com/allot/allot/engine/work"
)

const (
	// pressurePercent is the part of the budget above which new queries wait.
	pressurePercent = 75
	// hogPercent is the part above which a query that finds no more has itself to blame. Otherwise one
	// that will never fit would have to wait for every other query to end before it could be told so.
	hogPercent = 90
	// mostMargin bounds what [Account.Secure] adds, in bytes.
	mostMargin = 64 << 20
)

// Budget is the working memory of all of an engine's queries. It is safe for concurrent use.
type Budget struct {
	total int64

	mu      sync.Mutex
	used    int64
	waiting []waiter // oldest first
	crossed chan struct{}
}

type waiter struct {
	account *Account
	need    int64
	granted chan struct{}
}

// NewBudget returns a budget of so many bytes.
func NewBudget(bytes int64) *Budget { return &Budget{total: bytes, crossed: make(chan struct{})} }

// Used returns how many bytes are reserved or set aside.
func (b *Budget) Used() int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.used
}

// Pressure reports whether new queries should wait, and returns a channel that is closed when that changes.
func (b *Budget) Pressure() (pressed bool, changed <-chan struct{}) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.pressed(), b.crossed
}

func (b *Budget) percent(n int64) int64 { return b.total / 100 * n }

func (b *Budget) pressed() bool { return b.used > b.percent(pressurePercent) }

// Account is one query's part of a [Budget]. It is a [work.Memory].
type Account struct {
	budget *Budget
	pool   string
	limit  int64

	// Under the budget's lock.
	used  int64
	aside int64 // what no other query may take, even while this one does not use it
}

// Open returns an account for a query in a pool. A limit of 0 is none of its own.
func (b *Budget) Open(pool string, limit int64) *Account {
	return &Account{budget: b, pool: pool, limit: limit}
}

// CrowdedError is the [work.ErrMemory] of a query that might fit but for the others. See [Account.Await].
type CrowdedError struct{ need, total int64 }

func (e *CrowdedError) Error() string {
	return fmt.Sprintf("the query needs %s of memory, while other queries hold the rest of the engine's %s; try again", size(e.need), size(e.total))
}

func (e *CrowdedError) Unwrap() error { return work.ErrMemory }

func size(bytes int64) string { return humanize.IBytes(uint64(bytes)) }

// Reserve implements [work.Memory]. It never waits: its caller holds a core, and may only be probing.
func (a *Account) Reserve(n int64) error {
	const mend = "filter more, group by less, or add a LIMIT"
	b := a.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case a.limit > 0 && n > a.limit-a.used:
		return fmt.Errorf("%w: over %s, which is the query_memory of %s; %s", work.ErrMemory, size(a.limit), a.pool, mend)
	case n <= a.reach()-a.used:
		a.update(a.used+n, a.aside)
		return nil
	case n > b.percent(hogPercent)-a.used:
		return fmt.Errorf("%w: all the engine's working memory is %s; %s; an admin can start the engine with more --memory or less --cache",
			work.ErrMemory, size(b.total), mend)
	}
	return &CrowdedError{a.used + n, b.total}
}

// Await gives back all that a query holds, and waits until what it was refused is free. That and up to as
// much again is then set aside for it, so each time that it starts over it gets further, whatever others
// do. Nothing may be reserving.
func (a *Account) Await(ctx context.Context, refused *CrowdedError) error {
	b, w := a.budget, waiter{a, refused.need, make(chan struct{})}
	b.mu.Lock()
	b.waiting = append(b.waiting, w)
	a.update(0, 0)
	b.mu.Unlock()
	select {
	case <-w.granted:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Secure is for a query that is about to pass the point from which it cannot start over. It sets aside
// what the query uses and a margin, or else fails with a [CrowdedError].
func (a *Account) Secure() error {
	b := a.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	need := max(a.used, min(a.used+min(a.used, mostMargin), b.percent(pressurePercent)))
	if need > a.reach() {
		return &CrowdedError{need, b.total}
	}
	a.update(a.used, max(a.aside, need))
	return nil
}

// Close gives back what is still held, and any place among those that wait. Nothing may be reserving.
func (a *Account) Close() {
	b := a.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	b.waiting = slices.DeleteFunc(b.waiting, func(w waiter) bool { return w.account == a })
	a.update(0, 0)
}

func (a *Account) held() int64 { return max(a.used, a.aside) }

// reach returns the most that the other accounts leave to this one.
func (a *Account) reach() int64 { return a.budget.total - a.budget.used + a.held() }

// update changes what an account holds, and tells whomever that concerns.
func (a *Account) update(used, aside int64) {
	b := a.budget
	before := b.pressed()
	b.used += max(used, aside) - a.held()
	a.used, a.aside = used, aside
	b.waiting = slices.DeleteFunc(b.waiting, b.grant)
	if b.pressed() != before {
		close(b.crossed)
		b.crossed = make(chan struct{})
	}
}

// grant ends a wait if there is room. The margin alone never makes new queries wait.
func (b *Budget) grant(w waiter) bool {
	if w.need > b.total-b.used {
		return false
	}
	w.account.aside = max(w.need, min(2*w.need, b.percent(pressurePercent)-b.used))
	b.used += w.account.aside
	close(w.granted)
	return true
}
