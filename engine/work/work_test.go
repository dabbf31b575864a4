package work

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// oneCore lends out a single core.
type oneCore chan struct{}

func (c oneCore) Acquire(ctx context.Context) (Core, error) {
	select {
	case c <- struct{}{}:
		return c, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
func (c oneCore) Yield(context.Context) error { return nil }
func (c oneCore) Release()                    { <-c }

func TestEachTaskRunsOnceAndNoWorkerTwiceAtOnce(t *testing.T) {
	var runs [1000]atomic.Int32
	var busy [4]atomic.Bool
	err := Team{Size: len(busy)}.Each(t.Context(), len(runs), func(worker, task int) error {
		if busy[worker].Swap(true) {
			return errors.New("two calls have one worker")
		}
		defer busy[worker].Store(false)
		runs[task].Add(1)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	for task := range runs {
		if n := runs[task].Load(); n != 1 {
			t.Fatalf("task %d ran %d times", task, n)
		}
	}
}

func TestATeamLargerThanItsCoresFinishesAndReturnsThem(t *testing.T) {
	cores := make(oneCore, 1)
	done := 0 // guarded by the core
	err := Team{Size: 8, Cores: cores}.Each(t.Context(), 100, func(_, _ int) error { done++; return nil })
	if err != nil || done != 100 || len(cores) != 0 {
		t.Fatalf("error %v, %d tasks done, %d cores still held", err, done, len(cores))
	}
}

func TestAFailureStopsTasksThatPause(t *testing.T) {
	broken := errors.New("broken")
	err := Team{Size: 2}.EachLong(t.Context(), 2, func(_, task int, turn *Turn) error {
		for task == 0 {
			if err := turn.Pause(); err != nil {
				return err
			}
		}
		return broken
	})
	if !errors.Is(err, broken) {
		t.Fatalf("got %v", err)
	}
}

func TestATaskThatStandsAsideLetsAnotherHaveTheOneCore(t *testing.T) {
	cores, second := make(oneCore, 1), make(chan struct{})
	err := Team{Size: 2, Cores: cores}.EachLong(t.Context(), 2, func(_, task int, turn *Turn) error {
		if task == 1 {
			close(second)
			return nil
		}
		return turn.Aside(func(context.Context) error { <-second; return nil })
	})
	if err != nil || len(cores) != 0 {
		t.Fatalf("error %v, %d cores still held", err, len(cores))
	}
}

func TestAPanicIsAnError(t *testing.T) {
	err := Team{Size: 2}.Each(t.Context(), 10, func(_, _ int) error { panic("oops") })
	if !errors.Is(err, ErrBug) {
		t.Fatalf("got %v", err)
	}
}

func TestALimitRefusesWithoutTaking(t *testing.T) {
	limit := &Limit{Bytes: 100}
	if err := errors.Join(limit.Reserve(60), limit.Reserve(-10)); err != nil {
		t.Fatal(err)
	}
	if err := limit.Reserve(51); !errors.Is(err, ErrMemory) {
		t.Fatalf("got %v", err)
	}
	if err := limit.Reserve(50); err != nil {
		t.Fatal(err)
	}
}
