package difftest

import (
	"context"
	"flag"
	"math/rand/v2"
	"path/filepath"
	"sync"
	"testing"

	"github.com/allot/allot/engine"
	"github.com/allot/allot/engine/table"
	"github.com/allot/allot/engine/vector"
)

var (
	queryCount = flag.Int("queries", 3000, "how many queries to generate")
	seed       = flag.Uint64("seed", 1, "the seed of the tables and the queries")
)

func TestAgreesWithDuckDB(t *testing.T) {
	dir := t.TempDir()
	g := generator{Rand: rand.New(rand.NewPCG(*seed, 0)), tables: makeTables(t, dir, *seed)}
	queries, statements := make([]query, *queryCount), make([]string, *queryCount)
	for i := range queries {
		queries[i] = g.query()
		statements[i] = queries[i].theirs()
	}

	var cached, streamed []*collector
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() {
		cached = ask(t.Context(), engine.Options{Threads: 3, CacheBytes: 1 << 30}, folder(dir), queries)
		streamed = ask(t.Context(), engine.Options{Threads: 2, CacheBytes: 1 << 10}, folder(dir), queries)
	})
	expected := askDuckDB(t, dir, statements)
	running.Wait()

	t.Run("cached", func(t *testing.T) { checkAll(t, queries, cached, expected) })
	t.Run("streamed", func(t *testing.T) { checkAll(t, queries, streamed, expected) })
}

func ask(ctx context.Context, options engine.Options, tables folder, queries []query) []*collector {
	e, answers := engine.New(options), make([]*collector, len(queries))
	for i, q := range queries {
		answers[i] = new(collector)
		if _, err := e.Run(ctx, engine.Query{SQL: q.ours(), Catalog: tables}, answers[i]); err != nil {
			answers[i].err = err.Error()
		}
	}
	return answers
}

func checkAll(t *testing.T, queries []query, answers []*collector, expected []answer) {
	const maxReported = 25
	var compared, withRows, wrong int
	for i, q := range queries {
		problem := ""
		switch got, want := answers[i], expected[i]; {
		case got.err == "" && want.err == "":
			compared, withRows = compared+1, withRows+min(len(want.rows), 1)
			problem = difference(q, got.types, got.rows, want.rows)
		case !isDeparture(got.answer, want) && !isAboutValues(got.answer, want):
			problem = "our error: " + got.err + "\nDuckDB's error: " + want.err
		}
		if problem == "" {
			continue
		}
		t.Errorf("query %d of seed %d: %s\n%s", i, *seed, q.ours(), problem)
		if wrong++; wrong == maxReported {
			t.FailNow()
		}
	}
	t.Logf("of %d queries, both engines answered %d, and %d of those had rows", len(queries), compared, withRows)
	if compared < len(queries)*95/100 || withRows < len(queries)*70/100 {
		t.Error("too few answers were compared")
	}
}

// folder is a catalog with a table for each of its subfolders.
type folder string

func (f folder) Table(ctx context.Context, name string) (table.Source, error) {
	return f.Files(ctx, name)
}

func (f folder) Files(_ context.Context, path string) (table.Source, error) {
	return table.Local(filepath.Join(string(f), path)), nil
}

// collector is a sink that keeps a result as text.
type collector struct {
	answer
	types []vector.Type
}

func (c *collector) Columns(columns []engine.Column) error {
	for _, column := range columns {
		c.types = append(c.types, column.Type)
	}
	return nil
}

func (c *collector) Rows(vectors []vector.Vector) error {
	for i := range vectors[0].Len() {
		row := make([]string, len(vectors))
		for j, v := range vectors {
			if row[j] = null; !v.IsNull(i) {
				row[j] = string(v.AppendText(nil, i))
			}
		}
		c.rows = append(c.rows, row)
	}
	return nil
}
