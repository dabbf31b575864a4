package plan_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/allot/allot/engine"
	"github.com/allot/allot/engine/plan"
	"github.com/allot/allot/engine/result"
	"github.com/allot/allot/engine/sql"
	"github.com/allot/allot/engine/table"
	"github.com/allot/allot/engine/work"
)

var update = flag.Bool("update", false, "rewrite the transcripts in testdata")

const divider = "\n----\n"

type example struct{ query, want string }

// readTranscript reads a file of examples, each a query, a divider, the outcome and a blank line.
func readTranscript(t testing.TB, name string) (examples []example) {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	for paragraph := range strings.SplitSeq(strings.TrimSpace(string(text)), "\n\n") {
		query, want, _ := strings.Cut(paragraph, divider)
		examples = append(examples, example{query, want})
	}
	return examples
}

// transcript checks that answer gives the outcomes in a file.
func transcript(t *testing.T, name string, answer func(query string) (string, error)) {
	t.Helper()
	var cases []string
	for _, c := range readTranscript(t, name) {
		query, want := c.query, c.want
		got, err := answer(query)
		if fault, ok := errors.AsType[*sql.Error](err); ok {
			got = fault.Excerpt(query) + " " + fault.Err.Error()
		} else if err != nil {
			got = "error: " + err.Error()
		}
		if got = strings.TrimRight(got, "\n"); got != want && !*update {
			t.Errorf("%s\n-- got --\n%s\n-- want --\n%s", query, got, want)
		}
		cases = append(cases, query+divider+got)
	}
	if *update {
		if err := os.WriteFile(filepath.Join("testdata", name), []byte(strings.Join(cases, "\n\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

// catalog has the CSV files of testdata, and "nested", in which the column tags is a list.
type catalog map[string]string

func newCatalog(t testing.TB) catalog {
	t.Helper()
	type row struct {
		ID   int64    `parquet:"id"`
		Tags []string `parquet:"tags,list"`
	}
	c := catalog{"nested": filepath.Join(t.TempDir(), "nested.parquet")}
	err := parquet.WriteFile(c["nested"], []row{{1, []string{"a"}}})
	for _, name := range []string{"sales", "stores", "regions"} {
		path, absErr := filepath.Abs(filepath.Join("testdata", name+".csv"))
		c[name], err = path, errors.Join(err, absErr)
	}
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func (c catalog) Table(_ context.Context, name string) (table.Source, error) {
	if c[name] == "" {
		return nil, fmt.Errorf("there is no table %q", name)
	}
	return table.Local(c[name]), nil
}

func (c catalog) Files(ctx context.Context, path string) (table.Source, error) {
	return c.Table(ctx, strings.TrimSuffix(path, ".csv"))
}

// newPlanner returns a function that plans queries over the catalog.
func newPlanner(t testing.TB) func(query string) (*plan.Query, error) {
	t.Helper()
	cache, snapshots := table.NewCache(1<<20), map[string]*table.Snapshot{}
	for name, path := range newCatalog(t) {
		s, err := cache.Open(t.Context(), table.Local(path), work.Team{})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(s.Close)
		snapshots[name] = s
	}
	return func(query string) (*plan.Query, error) {
		s, err := sql.Parse(query)
		if err != nil {
			return nil, err
		}
		return plan.Plan(s, func(name string, _ bool) (*table.Snapshot, error) {
			if s := snapshots[strings.TrimSuffix(name, ".csv")]; s != nil {
				return s, nil
			}
			return nil, fmt.Errorf("there is no table %q", name)
		})
	}
}

func TestPlansAndErrors(t *testing.T) {
	planned := newPlanner(t)
	for _, name := range []string{"plans.txt", "errors.txt"} {
		transcript(t, name, func(query string) (string, error) {
			q, err := planned(query)
			if err != nil {
				return "", err
			}
			return outline(q), check(q)
		})
	}
}

func TestAnswers(t *testing.T) {
	e, tables := engine.New(engine.Options{Threads: 2, CacheBytes: 1 << 24}), newCatalog(t)
	transcript(t, "answers.txt", func(query string) (string, error) {
		var out strings.Builder
		sink := result.NewCSV(&out)
		_, err := e.Run(t.Context(), engine.Query{SQL: query, Catalog: tables}, sink)
		err = errors.Join(err, sink.Close())
		return out.String(), err
	})
}
