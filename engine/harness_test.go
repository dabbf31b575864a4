package engine_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"go.uber.org/goleak"

	"github.com/allot/allot/engine"
	"github.com/allot/allot/engine/result"
	"github.com/allot/allot/engine/table"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// sale is a row of the test table. Each value follows from the row's number, so answers can be worked out.
type sale struct {
	ID     int64     `parquet:"id"`
	Shop   string    `parquet:"shop"`
	Note   string    `parquet:"note"`
	Price  float64   `parquet:"price"`
	Weight float64   `parquet:"weight"`
	Units  *int64    `parquet:"units,optional"`
	At     time.Time `parquet:"at,timestamp(microsecond)"`
}

const (
	saleRows    = 300_000
	segmentRows = 10_000
)

func saleAt(i int) sale {
	s := sale{
		ID: int64(i), Shop: []string{"north", "south", "east"}[i%3], Note: fmt.Sprintf("order %x", i*7919),
		Price: float64(i*37%50_000) / 100, Weight: float64(i) / 7, At: time.Date(2024, 1, 1, 0, i, 0, 0, time.UTC),
	}
	if i%10 != 0 {
		s.Units = new(int64(i % 4))
	}
	return s
}

func writeSales(t testing.TB, path string, from, to int) {
	t.Helper()
	rows := make([]sale, 0, to-from)
	for i := from; i < to; i++ {
		rows = append(rows, saleAt(i))
	}
	if err := parquet.WriteFile(path, rows, parquet.MaxRowsPerRowGroup(segmentRows)); err != nil {
		t.Fatal(err)
	}
}

// folder is a catalog in which table t is the file t.parquet.
type folder string

func (f folder) Table(_ context.Context, name string) (table.Source, error) {
	path := filepath.Join(string(f), name+".parquet")
	if _, err := os.Stat(path); err != nil {
		return nil, errors.New("no such table")
	}
	return table.Local(path), nil
}

func (f folder) Files(_ context.Context, path string) (table.Source, error) {
	return table.Local(filepath.Join(string(f), path)), nil
}

// bench is an engine and its tables.
type bench struct {
	*testing.T
	*engine.Engine
	folder
}

func newBench(t *testing.T, cacheBytes int64) bench {
	b := bench{T: t, folder: folder(t.TempDir())}
	writeSales(t, b.path("sales"), 0, saleRows)
	return b.with(cacheBytes)
}

// with returns a new engine over the same tables.
func (b bench) with(cacheBytes int64) bench {
	b.Engine = engine.New(engine.Options{Threads: 3, CacheBytes: cacheBytes})
	return b
}

func (b bench) path(name string) string { return filepath.Join(string(b.folder), name+".parquet") }

// try returns the rows of an answer as CSV, with | between them.
func (b bench) try(ctx context.Context, q engine.Query) (string, engine.Stats, error) {
	var text strings.Builder
	sink := result.NewCSV(&text)
	q.Catalog = b.folder
	stats, err := b.Engine.Run(ctx, q, sink)
	if err != nil {
		return "", stats, err
	}
	err = sink.Close()
	return strings.Join(strings.Split(strings.TrimSpace(text.String()), "\n")[1:], "|"), stats, err
}

func (b bench) ask(sql string) (string, engine.Stats) {
	b.Helper()
	rows, stats, err := b.try(b.Context(), engine.Query{SQL: sql})
	if err != nil {
		b.Fatalf("%s: %v", sql, err)
	}
	return rows, stats
}

func (b bench) expect(sql, want string) engine.Stats {
	b.Helper()
	got, stats := b.ask(sql)
	if got != want {
		b.Errorf("%s\n got %.500s\nwant %s", sql, got, want)
	}
	return stats
}

// cachedRows returns how many rows of each column are in the cache.
func (b bench) cachedRows() map[string]int64 {
	rows := map[string]int64{}
	for _, u := range b.Cache().Usage() {
		if u.Column != "" {
			rows[u.Column] += u.Rows
		}
	}
	return rows
}
