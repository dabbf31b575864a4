package admission

import (
	"fmt"
	"sync"

	"github.com/dustin/go-humanize"

	"github.com/allot/allot/engine/work"
)

// pressurePercent is the part of the budget above which new queries wait.
const pressurePercent = 75

// Budget is the working memory of all of an engine's queries. It is safe for concurrent use.
type Budget struct {
	total int64

	mu      sync.Mutex
	used    int64
	crossed chan struct{}
}

// NewBudget returns a budget of so many bytes.
func NewBudget(bytes int64) *Budget { return &Budget{total: bytes, crossed: make(chan struct{})} }

// Used returns how many bytes are reserved.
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

func (b *Budget) pressed() bool { return b.used > b.total/100*pressurePercent }

// Account is one query's part of a [Budget]. It is a [work.Memory].
type Account struct {
	budget     *Budget
	pool       string
	limit      int64
	used, peak int64 // under the budget's lock
}

// Open returns an account for a query in a pool. A limit of 0 is none of its own.
func (b *Budget) Open(pool string, limit int64) *Account {
	return &Account{budget: b, pool: pool, limit: limit}
}

// Reserve implements [work.Memory].
func (a *Account) Reserve(n int64) error {
	const mend = "filter more, group by less, or add a LIMIT"
	size := func(n int64) string { return humanize.IBytes(uint64(n)) }
	b := a.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case n <= 0:
	case a.limit > 0 && n > a.limit-a.used:
		return fmt.Errorf("%w: over %s, which is the query_memory of %s; %s", work.ErrMemory, size(a.limit), a.pool, mend)
	case n > b.total-a.used:
		return fmt.Errorf("%w: over %s, which is all the engine's working memory; %s, or start the engine with more --memory or less --cache",
			work.ErrMemory, size(b.total), mend)
	case n > b.total-b.used:
		return fmt.Errorf("%w: over %s, while other queries hold the rest of the engine's %s; try again, or %s",
			work.ErrMemory, size(b.total-b.used+a.used), size(b.total), mend)
	}
	before := b.pressed()
	a.used, b.used = a.used+n, b.used+n
	a.peak = max(a.peak, a.used)
	if b.pressed() != before {
		close(b.crossed)
		b.crossed = make(chan struct{})
	}
	return nil
}

// Close gives back what is still reserved, and returns the most that ever was. Nothing may be reserving.
func (a *Account) Close() (peak int64) {
	_ = a.Reserve(-a.used) // giving back cannot fail
	return a.peak
}
