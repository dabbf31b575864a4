package main

import (
	"context"
	"fmt"
	"log"
	"maps"
	"math"
	"slices"
	"strings"
)

const (
	// A query runs until it has had mostRuns, or leastRuns and enoughSeconds. The fastest counts.
	leastRuns, mostRuns = 3, 10
	enoughSeconds       = 2
	// A long run that takes so many times another set-up's is not repeated.
	hopeless = 3

	firstTouchRuns   = 3
	firstTouchTarget = 1.5
)

// A board has each contender's best time for each query, and the set-up that made it.
type board map[entry]record

type entry struct {
	contender string
	query     int
}

type record struct {
	seconds float64
	setup   string
}

// seconds is NaN where there is no time, and so then is every figure made from it.
func (b board) seconds(contender string, query int) float64 {
	if r, ok := b[entry{contender, query}]; ok {
		return r.seconds
	}
	return math.NaN()
}

// time runs a query once, and keeps its time and its answer. If Allot fails, that is a fault, and the
// time is infinite.
func (t *trial) time(ctx context.Context, b board, setup string, who asker, query int) (seconds float64, err error) {
	a, err := who.ask(ctx, query)
	if err != nil {
		if setup != allot || ctx.Err() != nil {
			return 0, err
		}
		t.faults = append(t.faults, fmt.Errorf("query %d in %s: %w", query, setup, err))
		return math.Inf(1), nil
	}
	t.results = append(t.results, result{setup, query, a.Rows})
	key := entry{contenderOf(setup), query}
	if best, ok := b[key]; !ok || a.Seconds < best.seconds {
		b[key] = record{a.Seconds, setup}
	}
	return a.Seconds, nil
}

func (t *trial) timeWarm(ctx context.Context, b board, setup string, who asker) error {
	for _, query := range t.queries {
		spent, best := 0.0, math.Inf(1)
		for run := 0; run < leastRuns || run < mostRuns && spent < enoughSeconds; run++ {
			seconds, err := t.time(ctx, b, setup, who, query)
			if err != nil {
				return err
			}
			if run > 0 { // the first may load columns
				spent += seconds
			}
			best = min(best, seconds)
			if math.IsInf(seconds, 1) || best > max(enoughSeconds, hopeless*b.seconds(contenderOf(setup), query)) {
				break
			}
		}
		log.Printf("%s, query %d: %s ms", setup, query, figure(1e3*best))
	}
	return nil
}

func (t *trial) warm(ctx context.Context) error {
	fmt.Print("### Warm queries\n\n")
	b := board{}
	if err := t.withEngine(ctx, threads, func(u user) error { return t.timeWarm(ctx, b, allot, u) }); err != nil {
		return err
	}
	for _, setup := range peerSetups {
		if err := t.withPeer(ctx, setup, func(p *peer) error { return t.timeWarm(ctx, b, setup, p) }); err != nil {
			return err
		}
	}

	var overDuckDB, overPolars, overBetter []float64
	header("Query", "Allot, ms", "DuckDB, ms", "Polars, ms", "Over DuckDB", "Over Polars", "DuckDB's best", "Polars' best")
	for _, query := range t.queries {
		own, duck, polar := b.seconds(allot, query), b.seconds(duckDB, query), b.seconds(polars, query)
		overDuckDB, overPolars = append(overDuckDB, duck/own), append(overPolars, polar/own)
		overBetter = append(overBetter, min(duck, polar)/own)
		best := func(contender string) string {
			return strings.TrimPrefix(b[entry{contender, query}].setup, contender+"-")
		}
		row(query, 1e3*own, 1e3*duck, 1e3*polar, duck/own, polar/own, best(duckDB), best(polars))
	}
	targets := t.suite.Targets
	verdicts(
		atLeast("Geometric mean over the better peer", geometricMean(overBetter), targets.MeanOverBetterPeer),
		atLeast("Geometric mean over DuckDB", geometricMean(overDuckDB), targets.MeanOverDuckDB),
		atLeast("Worst query over DuckDB", slices.Min(overDuckDB), targets.LeastOverDuckDB),
		atLeast("Worst query over Polars", slices.Min(overPolars), targets.LeastOverPolars),
	)
	return nil
}

func (t *trial) firstTouch(ctx context.Context) error {
	fmt.Print("### First touch\n\n")
	for _, file := range slices.Concat(slices.Collect(maps.Values(t.files))...) {
		if err := readThrough(file); err != nil {
			return err
		}
	}
	b, runs := board{}, slices.Repeat(t.queries, firstTouchRuns)
	for _, query := range runs {
		err := t.withEngine(ctx, threads, func(u user) error {
			_, err := t.time(ctx, b, allot, u, query)
			return err
		})
		if err != nil {
			return err
		}
	}
	err := t.withPeer(ctx, duckDBOnParquet, func(p *peer) error {
		for _, query := range runs {
			if _, err := t.time(ctx, b, duckDBOnParquet, p, query); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}

	var ratios []float64
	header("Query", "Allot, ms", "DuckDB on Parquet, ms", "Time against DuckDB's")
	for _, query := range t.queries {
		own, duck := b.seconds(allot, query), b.seconds(duckDB, query)
		ratios = append(ratios, own/duck)
		row(query, 1e3*own, 1e3*duck, own/duck)
	}
	verdicts(
		atMost("Geometric mean against DuckDB", geometricMean(ratios), firstTouchTarget),
		atMost("Worst query against DuckDB", slices.Max(ratios), firstTouchTarget),
	)
	return nil
}

func geometricMean(values []float64) float64 {
	logs := 0.0
	for _, v := range values {
		logs += math.Log(v)
	}
	return math.Exp(logs / float64(len(values)))
}
