// Package work gives a query its share of the machine: cores to compute on, and memory to compute in.
package work

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"sync/atomic"

	"github.com/dustin/go-humanize"
)

// Cores decides when the goroutines of one query may compute. Several call it at once.
type Cores interface {
	// Acquire waits for a core. It fails only if ctx ends.
	Acquire(ctx context.Context) (Core, error)
}

// Core is held by one goroutine, which may wait on files but not on other goroutines.
type Core interface {
	// Yield is called between tasks, often. It may lend the core out and wait to get it back.
	// It fails only if ctx ends; Release is still called then.
	Yield(ctx context.Context) error
	Release()
}

// Memory is a query's allowance of working memory, which the cache of columns is no part of.
type Memory interface {
	// Reserve takes n more bytes, or gives back -n. It fails with an [ErrMemory].
	Reserve(n int64) error
}

// ErrMemory means that a query needs more working memory than it may have.
var ErrMemory = errors.New("the query needs too much memory")

// Limit is a Memory of a fixed size.
type Limit struct {
	Bytes int64
	used  atomic.Int64
}

// Reserve implements [Memory].
func (l *Limit) Reserve(n int64) error {
	if l.used.Add(n) > l.Bytes && n > 0 {
		l.used.Add(-n)
		return fmt.Errorf("%w: over its limit of %s; filter more, group by less, or add a LIMIT",
			ErrMemory, humanize.IBytes(uint64(l.Bytes)))
	}
	return nil
}

// Team runs the parallel parts of one query.
type Team struct {
	Size  int   // the most goroutines at once
	Cores Cores // nil: they need not ask
}

// Each calls do for tasks 0 to n-1, which start in order, and returns the first error. A worker is
// a number below Size that no two calls have at once. A panic in do fails this query alone.
func (t Team) Each(ctx context.Context, n int, do func(worker, task int) error) error {
	return t.EachLong(ctx, n, func(worker, task int, _ *Turn) error { return do(worker, task) })
}

// Turn is a task's hold on a core.
type Turn struct {
	team Team
	ctx  context.Context
	core Core
}

// Pause lets other queries have the core for a while. It fails if this query is to stop.
func (t *Turn) Pause() error {
	if t.ctx.Err() != nil || t.core.Yield(t.ctx) != nil {
		return context.Cause(t.ctx)
	}
	return nil
}

// Aside calls wait without the core, so that it may block. Its context ends if this query is to stop.
func (t *Turn) Aside(wait func(context.Context) error) error {
	t.core.Release()
	t.core = ownCore{}
	if err := wait(t.ctx); err != nil {
		return err
	}
	core, err := t.team.acquire(t.ctx)
	if err == nil {
		t.core = core
	}
	return err
}

// EachLong is [Team.Each] for tasks that may take more than a few milliseconds, and so must pause.
func (t Team) EachLong(ctx context.Context, n int, do func(worker, task int, turn *Turn) error) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	// Once the last task is taken, a worker that still waits for a core has nothing to wait for.
	waiting, allTaken := context.WithCancel(ctx)
	defer allTaken()

	var next atomic.Int64
	run := func(worker int) {
		defer func() {
			if p := recover(); p != nil {
				stop(Bug(p))
			}
		}()
		core, err := t.acquire(waiting)
		if err != nil {
			return
		}
		turn := &Turn{team: t, ctx: ctx, core: core}
		defer func() { turn.core.Release() }()
		for ctx.Err() == nil {
			task := int(next.Add(1)) - 1
			if task >= n-1 {
				allTaken()
			}
			if task >= n {
				return
			}
			if err := do(worker, task, turn); err != nil {
				stop(err)
			}
			if turn.core.Yield(waiting) != nil {
				return
			}
		}
	}
	var others sync.WaitGroup
	for worker := 1; worker < min(t.Size, n); worker++ {
		others.Go(func() { run(worker) })
	}
	if n > 0 {
		run(0)
	}
	others.Wait()
	return context.Cause(ctx)
}

func (t Team) acquire(ctx context.Context) (Core, error) {
	if t.Cores == nil {
		return ownCore{}, nil
	}
	return t.Cores.Acquire(ctx)
}

type ownCore struct{}

func (ownCore) Yield(context.Context) error { return nil }
func (ownCore) Release()                    {}

// ErrBug marks a failure that is the engine's fault and not the query's.
var ErrBug = errors.New("internal error in the engine")

// Bug turns a recovered panic into an error.
func Bug(recovered any) error { return fmt.Errorf("%w: %v\n%s", ErrBug, recovered, debug.Stack()) }
