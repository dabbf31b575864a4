package main

import (
	"context"
	"fmt"
	"io"
	"math"
	"os"
	"slices"

	"github.com/allot/allot/client"
)

// A footprint is the bytes that a contender holds with every column loaded.
type footprint struct {
	tables   float64 // by its own count
	resident float64 // the whole process, by the kernel's
}

// resident is NaN if the process has gone.
func resident(pid int) float64 {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid))
	var mapped, pages int
	if _, err := fmt.Sscan(string(text), &mapped, &pages); err != nil {
		return math.NaN()
	}
	return float64(pages * os.Getpagesize())
}

func (t *trial) memory(ctx context.Context) error {
	fmt.Print("### Memory with every column loaded\n\n")
	err := t.withEngine(ctx, threads, func(u user) error {
		for name := range t.tables {
			if err := loadEveryColumn(ctx, u, name); err != nil {
				return err
			}
		}
		engine, err := u.Engine(ctx)
		t.sizes[allot] = footprint{float64(engine.CacheBytes), resident(engine.PID)}
		return err
	})
	if _, known := t.sizes[duckDBCompressed]; err == nil && !known {
		err = t.withPeer(ctx, duckDBCompressed, func(*peer) error { return nil })
	}
	if err != nil {
		return err
	}

	header("Set-up", "Tables, MB", "Process, MB")
	for _, setup := range append([]string{allot}, peerSetups...) {
		if size, ok := t.sizes[setup]; ok {
			row(setup, size.tables/1e6, size.resident/1e6)
		}
	}
	own, limit := t.sizes[allot], t.sizes[duckDBCompressed].tables
	if own.tables == 0 || limit == 0 {
		limit = math.NaN()
	}
	verdicts(
		atMost("The cache against DuckDB's compressed tables", own.tables/limit, 1),
		atMost("The whole process against those tables", own.resident/limit, 1),
	)
	return nil
}

// loadEveryColumn fails unless the engine's cache then has the whole table.
func loadEveryColumn(ctx context.Context, u user, name string) error {
	table, err := u.Table(ctx, name)
	if err != nil {
		return err
	}
	for _, column := range table.Columns {
		query := fmt.Sprintf("SELECT count(%q), max(%[1]q) FROM %q", column.Name, name)
		if _, err := u.SQL(ctx, client.Statement{SQL: query}, io.Discard); err != nil {
			return err
		}
	}
	cache, err := u.EngineCache(ctx)
	if err != nil {
		return err
	}
	for _, column := range table.Columns {
		if !slices.ContainsFunc(cache.Columns, func(c client.CachedColumn) bool {
			return c.Table == name && c.Column == column.Name && c.Rows == table.Rows
		}) {
			return fmt.Errorf("%s.%s is not wholly in the cache; try more --memory", name, column.Name)
		}
	}
	return nil
}
