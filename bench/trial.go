package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"slices"

	"github.com/allot/allot/client"
)

// A trial is one suite at one size. Its parts are in speed.go and load.go. One contender at a time
// has the tables in memory.
type trial struct {
	options
	suite  *suite
	tables map[string]string   // the path of each
	files  map[string][]string // of each table
	server *server             // nil if Allot does not run

	sizes   map[string]footprint // of the peers' set-ups that have run
	results []result
	faults  []error // what failed, and the answers that were wrong
}

type result struct {
	setup string
	query int
	rows  [][]any
}

// An asker answers the suite's queries by their numbers.
type asker interface {
	ask(ctx context.Context, query int) (answer, error)
}

func runTrial(ctx context.Context, o options, s *suite, size string) (err error) {
	t := &trial{options: o, suite: s, files: map[string][]string{}, sizes: map[string]footprint{}}
	if err := t.chooseQueries(); err != nil {
		return err
	}
	if t.tables, err = s.tables(ctx, o, size); err != nil {
		return err
	}
	for name, path := range t.tables {
		if t.files[name], err = filesOf(path); err != nil {
			return err
		}
	}
	if t.runs(allot) {
		if t.server, err = startServer(ctx, o); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, t.server.stop()) }()
	}
	fmt.Printf("## %s, %s rows, %d threads\n\n", s.name, size, threads)
	for _, part := range parts {
		if !slices.Contains(o.parts, part.name) || ctx.Err() != nil {
			continue
		}
		if err := part.run(t, ctx); err != nil {
			fmt.Printf("This part failed: %v\n\n", err)
			t.faults = append(t.faults, fmt.Errorf("%s: %w", part.name, err))
		}
	}
	return t.checkAnswers()
}

func (t *trial) chooseQueries() error {
	n := len(t.suite.queries)
	if t.queries == nil {
		for i := range n {
			t.queries = append(t.queries, i+1)
		}
	}
	if n == 0 || slices.Min(t.queries) < 1 || slices.Max(t.queries) > n {
		return fmt.Errorf("the suite has %d queries, numbered from 1", n)
	}
	return nil
}

// runs reports whether a set-up was asked for, and can run the suite.
func (t *trial) runs(setup string) bool {
	if contenderOf(setup) == polars && t.suite.polars == "" {
		return false
	}
	return slices.Contains(t.contenders, setup) || slices.Contains(t.contenders, contenderOf(setup))
}

// withEngine calls use with an engine that has nothing cached, unless Allot does not run.
func (t *trial) withEngine(ctx context.Context, vcores float64, use func(user) error) (err error) {
	if t.server == nil {
		return nil
	}
	owner := t.server.owner
	slot := client.Resources{VCores: vcores, MemoryMB: t.memoryGiB << 10}
	if _, err := owner.StartEngine(ctx, client.EngineRequest{Slot: slot}); err != nil {
		return err
	}
	defer func() {
		_, failure := owner.StopEngine(context.WithoutCancel(ctx))
		err = errors.Join(err, failure)
	}()
	if _, err := owner.AwaitEngine(ctx); err != nil {
		return err
	}
	if err := t.addTables(ctx); err != nil {
		return err
	}
	u, err := t.server.newUser(t.suite.queries)
	if err != nil {
		return err
	}
	defer u.Close()
	return use(u)
}

func (t *trial) addTables(ctx context.Context) error {
	if added, err := t.server.owner.Tables(ctx); err != nil || len(added) > 0 {
		return err
	}
	for name, path := range t.tables {
		if _, err := t.server.owner.AddTable(ctx, client.NewTable{Name: name, Path: client.Text(path)}); err != nil {
			return err
		}
	}
	return nil
}

// withPeer calls use with a set-up that has loaded the tables, unless it does not run.
func (t *trial) withPeer(ctx context.Context, setup string, use func(*peer) error) error {
	if !t.runs(setup) {
		return nil
	}
	log.Printf("loading %s", setup)
	p, err := startPeer(ctx, t, setup)
	if err == nil {
		defer p.stop()
		t.sizes[setup] = footprint{p.size.Bytes, resident(p.process.Process.Pid)}
		err = use(p)
	}
	if failure, ok := errors.AsType[peerFailure](err); ok {
		fmt.Printf("`%s` did not finish: %s\n\n", setup, failure)
		return ctx.Err()
	}
	return err
}

// checkAnswers compares every answer with the first that DuckDB gave.
func (t *trial) checkAnswers() error {
	checked := 0
	for _, got := range t.results {
		want := slices.IndexFunc(t.results, func(r result) bool { return r.query == got.query && contenderOf(r.setup) == duckDB })
		if want < 0 {
			continue
		}
		if err := difference(got.rows, t.results[want].rows); err != nil {
			t.faults = append(t.faults, fmt.Errorf("query %d in %s: %w", got.query, got.setup, err))
		} else if got.setup == allot {
			checked++
		}
	}
	t.faults = slices.CompactFunc(t.faults, func(a, b error) bool { return a.Error() == b.Error() })
	fmt.Printf("%d of Allot's answers were found equal to DuckDB's. Failures and wrong answers, in all: %d.\n\n", checked, len(t.faults))
	return errors.Join(t.faults...)
}
