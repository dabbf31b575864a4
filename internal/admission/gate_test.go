package admission

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/allot/allot/engine/work"
	"github.com/allot/allot/internal/config"
)

func configured(t *testing.T, pools string) *config.Config {
	t.Helper()
	c, err := config.Parse("test", []byte("pools: "+pools))
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// A visitor is a query at a gate.
type visitor struct {
	*Ticket
	ctx context.Context
}

func visit(g *Gate, pool, user string) visitor {
	ctx, stop := context.WithCancelCause(context.Background())
	ticket, err := g.Enter("root."+pool, user, stop)
	if err != nil {
		stop(err)
	}
	return visitor{ticket, ctx}
}

func expect(t *testing.T, visitors []visitor, want string) {
	t.Helper()
	synctest.Wait()
	words := map[error]string{ErrQueueFull: "refused", ErrQueueTimeout: "gave-up", ErrQueryTimeout: "cut"}
	var got []string
	for _, v := range visitors {
		switch cause := context.Cause(v.ctx); {
		case cause != nil:
			got = append(got, words[errors.Unwrap(cause)])
		case v.Obstacle() == "":
			got = append(got, "runs")
		default:
			got = append(got, "waits")
		}
	}
	if strings.Join(got, " ") != want {
		t.Fatalf("got %q, want %q", got, want)
	}
}

func TestCountsBindASubtreeAndTimeoutsAreInherited(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewGate(configured(t, `{other: {}, prod: {
			admission: {max_running: 3, max_queued: 2, queue_timeout: 10s, query_timeout: 5m},
			pools: {a: {}, b: {admission: {queue_timeout: 20s}}}}}`))
		var all []visitor
		for _, pool := range []string{"prod.a", "prod.b", "prod.a", "prod.b", "prod.a", "prod.b", "other"} {
			all = append(all, visit(g, pool, "ann"))
		}
		expect(t, all, "runs runs runs waits waits refused runs")
		time.Sleep(10 * time.Second)
		expect(t, all, "runs runs runs waits gave-up refused runs")
		all[4].Leave()
		all[0].Leave()
		time.Sleep(290 * time.Second)
		expect(t, all[1:], "cut cut runs gave-up refused runs")
	})
}

func TestAFreePlaceGoesToTheUserWhoRunsTheFewest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewGate(configured(t, "{p: {admission: {max_running: 2}}}"))
		var all []visitor
		for _, user := range []string{"ann", "ann", "ann", "ann", "bob"} {
			all = append(all, visit(g, "p", user))
		}
		all[0].Leave()
		expect(t, all[1:], "runs waits waits runs")
		g.Configure(configured(t, "{p: {admission: {max_running: 3, query_timeout: never}}}"))
		expect(t, all[1:], "runs runs waits runs")
		time.Sleep(2 * DefaultQueryTimeout)
		expect(t, all[1:], "runs runs gave-up runs")
	})
}

func TestNewQueriesWaitWhileMemoryIsShort(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, budget := NewGate(configured(t, "{p: {}}")), NewBudget(1000)
		reserve := func(a *Account, n int64, wantErr string) {
			t.Helper()
			before, changed := budget.Pressure()
			if err := a.Reserve(n); errors.Is(err, work.ErrMemory) != (wantErr != "") || !strings.Contains(fmt.Sprint(err), wantErr) {
				t.Fatalf("reserving %d gave %v, not %q", n, err, wantErr)
			}
			if pressed, _ := budget.Pressure(); pressed != before {
				<-changed
				g.SetPressure(pressed)
			}
		}
		large, small := budget.Open("root.p", 0), budget.Open("root.p", 300)
		reserve(large, 750, "")
		all := []visitor{visit(g, "p", "ann")}
		reserve(large, 1, "")
		all = append(all, visit(g, "p", "ann"))
		expect(t, all, "runs waits")
		reserve(small, 301, "query_memory of root.p")
		reserve(small, 250, "other queries hold the rest")
		reserve(large, 250, "all the engine's working memory")
		reserve(large, -1, "")
		expect(t, all, "runs runs")
		if large.Close(); budget.Used() != 0 {
			t.Errorf("%d is left in use", budget.Used())
		}
	})
}
