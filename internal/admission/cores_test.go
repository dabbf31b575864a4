package admission

import (
	"context"
	"math"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/allot/allot/engine/work"
)

const task = 100 * time.Microsecond

// A machine runs queries on virtual time, in which a task is a sleep.
type machine struct {
	t       *testing.T
	cores   *Cores
	threads int
	busy    atomic.Int32
	queries sync.WaitGroup
	ctx     context.Context
}

// simulate lets the queries that begin starts run for a second, and checks that every core comes back.
func simulate(t *testing.T, threads int, begin func(*machine)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		m := &machine{t: t, cores: NewCores(threads), threads: threads, ctx: ctx}
		begin(m)
		m.queries.Wait()
		if c := m.cores; c.free != threads || c.root.isReady() || c.young.Load() != 0 {
			t.Errorf("%d of %d cores are free, and %d young queries wait", c.free, threads, c.young.Load())
		}
	})
}

func (m *machine) compute(claim *Claim, tasks int) {
	_ = work.Team{Size: m.threads, Cores: claim}.Each(m.ctx, tasks, func(int, int) error { // it ends with the second
		if int(m.busy.Add(1)) > m.threads {
			m.t.Error("more goroutines compute than there are cores")
		}
		time.Sleep(task)
		m.busy.Add(-1)
		return nil
	})
}

// repeat runs queries of so many tasks back to back, and adds up what they get.
func (m *machine) repeat(tasks int, got *atomic.Int64, way ...Share) {
	m.queries.Go(func() {
		for m.ctx.Err() == nil {
			claim := m.cores.Claim(way)
			m.compute(claim, tasks)
			got.Add(int64(claim.Held()))
		}
	})
}

func TestCoresGoByWeightDownTheTreeAndThenByUser(t *testing.T) {
	for _, tasks := range []int{math.MaxInt, 20} {
		var got [5]atomic.Int64
		simulate(t, 2, func(m *machine) {
			prod, low := Share{"prod", 3}, Share{"low", 1}
			for range 2 {
				m.repeat(tasks, &got[0], prod, Share{"a", 2}, Share{"ann", 1})
				m.repeat(tasks, &got[1], prod, Share{"b", 1}, Share{"ann", 1})
				m.repeat(tasks, &got[2], low, Share{"ann", 1})
				m.repeat(tasks, &got[4], Share{"idle", 0}, Share{"ann", 1})
			}
			for range 10 {
				m.repeat(tasks, &got[3], low, Share{"bob", 1})
			}
		})
		for i, want := range []float64{1, 0.5, 0.25, 0.25, 0} {
			if seconds := time.Duration(got[i].Load()).Seconds(); math.Abs(seconds-want) > 0.03 {
				t.Errorf("with %d tasks a query, branch %d had %.3f s of the 2, not %.2f", tasks, i, seconds, want)
			}
		}
	}
}

func TestAShortQueryDoesNotWaitBehindLongOnes(t *testing.T) {
	simulate(t, 2, func(m *machine) {
		pool, ann := Share{"low", 1}, Share{"ann", 1}
		for range 10 {
			m.repeat(math.MaxInt, new(atomic.Int64), pool, ann)
		}
		for _, user := range []Share{{"bob", 1}, ann} {
			time.Sleep(300 * time.Millisecond)
			began, claim := time.Now(), m.cores.Claim([]Share{pool, user})
			for range 4 { // as a plan has several steps
				m.compute(claim, 4)
			}
			if took := time.Since(began); took > slice {
				t.Errorf("%s's query of %v took %v", user.Name, 16*task, took)
			}
		}
	})
}

func TestTimeAloneIsNotHeldAgainstAQuery(t *testing.T) {
	var early, late atomic.Int64
	simulate(t, 1, func(m *machine) {
		m.repeat(math.MaxInt, &early, Share{"a", 1})
		time.Sleep(800 * time.Millisecond)
		m.repeat(math.MaxInt, &late, Share{"b", 1})
	})
	if got := time.Duration(late.Load()); (got - 100*time.Millisecond).Abs() > credit {
		t.Errorf("the later query had %v of the last 200 ms", got)
	}
}

func TestAQueryThatWaitsForAFileHoldsUpNoOther(t *testing.T) {
	var got atomic.Int64
	simulate(t, 1, func(m *machine) {
		core, err := m.cores.Claim([]Share{{"a", 1}}).Acquire(m.ctx)
		if err != nil {
			t.Fatal(err)
		}
		defer core.Release()
		defer m.cores.Idling()()
		m.repeat(math.MaxInt, &got, Share{"b", 1})
		time.Sleep(500 * time.Millisecond)
	})
	if got := time.Duration(got.Load()); got < time.Second-2*credit {
		t.Errorf("the other query had only %v of the second", got)
	}
}

func BenchmarkYield(b *testing.B) {
	core, err := NewCores(1).Claim([]Share{{"low", 1}, {"ann", 1}}).Acquire(b.Context())
	for err == nil && b.Loop() {
		err = core.Yield(b.Context())
	}
	if err != nil {
		b.Fatal(err)
	}
}
