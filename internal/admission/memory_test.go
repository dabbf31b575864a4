package admission

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
)

func TestACrowdedQueryWaitsAndThenGetsFurther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		budget := NewBudget(1000)
		holding := func(n int64) *Account {
			t.Helper()
			a := budget.Open("root.p", 0)
			if err := a.Reserve(n); err != nil {
				t.Fatal(err)
			}
			return a
		}
		await := func(ctx context.Context, a *Account, more int64) <-chan error {
			t.Helper()
			crowded, ok := errors.AsType[*CrowdedError](a.Reserve(more))
			if !ok {
				t.Fatalf("a query that asks for %d more is not crowded out", more)
			}
			ended := make(chan error, 1)
			go func() { ended <- a.Await(ctx, crowded) }()
			synctest.Wait()
			return ended
		}
		expectUsed := func(want int64) {
			t.Helper()
			if got := budget.Used(); got != want {
				t.Fatalf("%d is in use, not %d", got, want)
			}
		}

		hog, victim, quitter := holding(850), holding(100), holding(0)
		ctx, quit := context.WithCancel(t.Context())
		gaveUp, resumed := await(ctx, quitter, 300), await(t.Context(), victim, 100)
		expectUsed(850)
		holding(150).Close() // those that wait hold up nobody
		if quit(); !errors.Is(<-gaveUp, context.Canceled) || len(resumed) > 0 {
			t.Fatal("the wrong wait has ended")
		}
		quitter.Close()

		small := holding(100)
		if err := hog.Reserve(51); err == nil || errors.As(err, new(*CrowdedError)) {
			t.Fatalf("a query that wants nearly all there is got %v", err)
		}
		small.Close()
		hog.Close()
		if err := <-resumed; err != nil {
			t.Fatal(err)
		}
		expectUsed(400)
		holding(600)
		if err := errors.Join(victim.Reserve(400), victim.Reserve(-400), victim.Reserve(1)); err != nil {
			t.Fatalf("what was set aside has been taken: %v", err)
		}
		expectUsed(1000)
		victim.Close()
		expectUsed(600)
	})
}

func TestAQueryThatCannotStartOverKeepsAMargin(t *testing.T) {
	budget := NewBudget(1000)
	export, other := budget.Open("root.p", 0), budget.Open("root.p", 0)
	if err := errors.Join(export.Reserve(100), other.Reserve(801)); err != nil {
		t.Fatal(err)
	}
	if err := export.Secure(); !errors.As(err, new(*CrowdedError)) {
		t.Fatalf("with no room for a margin it got %v", err)
	}
	if err := errors.Join(other.Reserve(-1), export.Secure(), export.Reserve(-100)); err != nil {
		t.Fatal(err)
	}
	if other.Reserve(1) == nil || export.Reserve(200) != nil {
		t.Error("its memory went to another query")
	}
}
