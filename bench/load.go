package main

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/allot/allot/client"
)

const (
	users = 10
	// The two sides of a comparison take turns, so that a drift in the machine's speed falls on both.
	turns = 3
	// A turn is the same whole number of passes over the queries on both sides, and about this long.
	turnSeconds = 4

	batchTarget = 1.5
)

// passes runs every query n times, starting at a given one, and returns the times.
func (t *trial) passes(ctx context.Context, u user, n, first int) (seconds []float64, err error) {
	for i := range n * len(t.queries) {
		query := t.queries[(first+i)%len(t.queries)]
		a, err := u.ask(ctx, query)
		if err != nil {
			return nil, fmt.Errorf("query %d: %w", query, err)
		}
		seconds = append(seconds, a.Seconds)
	}
	return seconds, nil
}

// warmUp loads the columns, and returns how many passes make a turn.
func (t *trial) warmUp(ctx context.Context, u user) (int, error) {
	if _, err := t.passes(ctx, u, 1, 0); err != nil {
		return 0, err
	}
	start := time.Now()
	_, err := t.passes(ctx, u, 1, 0)
	return int(math.Ceil(turnSeconds / time.Since(start).Seconds())), err
}

func (t *trial) tenUsers(ctx context.Context) error {
	return t.withEngine(ctx, threads, func(u user) error {
		fmt.Print("### Ten users at once\n\n")
		n, err := t.warmUp(ctx, u)
		if err != nil {
			return err
		}
		each := (n + users - 1) / users
		var alone, together float64
		for range turns {
			one, err := t.throughput(ctx, 1, each*users)
			if err != nil {
				return err
			}
			ten, err := t.throughput(ctx, users, each)
			if err != nil {
				return err
			}
			alone, together = max(alone, one), max(together, ten)
		}
		header("Users", "Queries a second")
		row(1, alone)
		row(users, together)
		verdicts(atLeast("Throughput against one user's", together/alone, 1))
		return nil
	})
}

// throughput returns the queries a second while so many users each make n passes.
func (t *trial) throughput(ctx context.Context, users, n int) (float64, error) {
	group, ctx := errgroup.WithContext(ctx)
	start := time.Now()
	for i := range users {
		group.Go(func() error {
			u, err := t.server.newUser(t.suite.queries)
			if err != nil {
				return err
			}
			defer u.Close()
			_, err = t.passes(ctx, u, n, i)
			return err
		})
	}
	err := group.Wait()
	return float64(users*n*len(t.queries)) / time.Since(start).Seconds(), err
}

func (t *trial) besideBatch(ctx context.Context) error {
	return t.withEngine(ctx, 1, func(u user) error {
		fmt.Print("### One vcore, with batch work on the other\n\n")
		n, err := t.warmUp(ctx, u)
		if err != nil {
			return err
		}
		var quiet, busy []float64
		measure := func(into *[]float64) error {
			seconds, err := t.passes(ctx, u, n, 0)
			*into = append(*into, seconds...)
			return err
		}
		for range turns {
			if err := measure(&quiet); err != nil {
				return err
			}
			if err := t.server.whileBusy(ctx, func() error { return measure(&busy) }); err != nil {
				return err
			}
		}
		header("The other core", "Queries", "Median, ms", "p95, ms")
		row("quiet", len(quiet), 1e3*percentile(quiet, 50), 1e3*percentile(quiet, 95))
		row("busy", len(busy), 1e3*percentile(busy, 50), 1e3*percentile(busy, 95))
		verdicts(atMost("p95 against quiet", percentile(busy, 95)/percentile(quiet, 95), batchTarget))
		return nil
	})
}

// whileBusy calls measure while a batch job keeps one core busy.
func (s *server) whileBusy(ctx context.Context, measure func() error) error {
	receipt, err := s.owner.Submit(ctx, client.Submission{
		Argv: client.Texts([]string{"/bin/sh", "-c", "while :; do :; done"}),
		Dir:  "/",
		Slot: client.Resources{VCores: 1, MemoryMB: 64},
	})
	if err != nil {
		return err
	}
	if err := measure(); err != nil {
		return err
	}
	job, err := s.owner.Job(ctx, receipt.ID)
	if err != nil {
		return err
	}
	if job.State != client.Running {
		return fmt.Errorf("the batch job is %s, not running: %s", job.State, job.Reason)
	}
	if _, err = s.owner.Cancel(ctx, job.ID); err == nil {
		_, err = s.owner.Wait(ctx, job.ID)
	}
	return err
}

func percentile(values []float64, p int) float64 {
	return slices.Sorted(slices.Values(values))[(len(values)*p+99)/100-1]
}
