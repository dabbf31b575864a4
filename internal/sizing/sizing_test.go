package sizing

import (
	"bytes"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/allot/allot/client"
	"github.com/allot/allot/engine"
	"github.com/allot/allot/engine/result"
	"github.com/allot/allot/engine/table"
)

func TestRowsAsPeopleTypeThem(t *testing.T) {
	for text, want := range map[string]int64{
		"7": 7, "500M": 500e6, "500m": 500e6, "2e9": 2e9, "2.5E+9": 2.5e9, "1_000_000": 1e6, "1,000,000": 1e6,
		"1.1B": 1.1e9, "4.35 million": 4.35e6, "3k": 3e3, "1T": 1e12,
		"": 0, "0": 0, "-5": 0, "1.5": 0, "500.000": 0, "1,5M": 0, "5GB": 0, "1e16": 0, "1e999": 0, "NaN": 0,
	} {
		if got, err := ParseRows(text); got != want || (err == nil) != (want > 0) {
			t.Errorf("%q gives %d, %v; want %d", text, got, err, want)
		}
	}
}

func TestTheSlowestQueryAndEveryColumnSetTheSize(t *testing.T) {
	sample := Sample{
		Rows:    enoughRows,
		Columns: []Column{{BytesPerRow: 3}, {Rows: 1 << 20, BytesPerRow: 36, Growth: 0.5}},
		Queries: []Query{{RowsPerCoreSecond: 4e9}, {RowsPerCoreSecond: 500e6}},
	}
	f := func(rows int64, node client.Resources, want string) {
		t.Helper()
		p := Recommend(sample, Target{Rows: rows, Latency: 100 * time.Millisecond, Node: node})
		if got := fmt.Sprint(p.VCores, p.MemoryMB, p.Nodes); got != want {
			t.Errorf("%d rows on nodes of %v: got %s, want %s", rows, node, got, want)
		}
	}
	f(1, client.Resources{VCores: 2, MemoryMB: 1024}, "1 256 1")
	f(1<<30, client.Resources{VCores: 32, MemoryMB: 12288}, "31 11008 1")
	f(1<<30, client.Resources{VCores: 8, MemoryMB: 10240}, "31 11008 4")
	f(1<<30, client.Resources{VCores: 32, MemoryMB: 4096}, "31 11008 3")
}

func TestOnlyStringsThatRecurShrink(t *testing.T) {
	var text strings.Builder
	text.WriteString("unique,recurring\n")
	for i := range trustedRows {
		fmt.Fprintf(&text, "the name of row %d,the name of group %d\n", i, i%(trustedRows/2))
	}
	e, described := newTable(t, text.String())
	s, err := Measure(t.Context(), e, described, "SELECT count(*) FROM "+literal(e.path))
	if err != nil || s.Rows != trustedRows {
		t.Fatal(s, err)
	}
	if unique, recurring := s.Columns[0].BytesPerRowAt(1e9), s.Columns[1].BytesPerRowAt(1e9); unique < 20 || recurring > codeBytes+1 {
		t.Errorf("they would take %g and %g bytes a row: %+v", unique, recurring, s.Columns)
	}
}

// oneTable is a real engine in which every name and path is the same file.
type oneTable struct {
	*engine.Engine
	path string
}

func (e oneTable) Table(context.Context, string) (table.Source, error) {
	return table.Local(e.path), nil
}
func (e oneTable) Files(context.Context, string) (table.Source, error) {
	return table.Local(e.path), nil
}
func (oneTable) VCores() float64 { return 1 }

func (e oneTable) Query(ctx context.Context, statement string) ([][]string, error) {
	var text bytes.Buffer
	out := result.NewCSV(&text)
	_, err := e.Run(ctx, engine.Query{SQL: statement, Catalog: e}, out)
	if err = errors.Join(err, out.Close()); err != nil {
		return nil, err
	}
	rows, err := csv.NewReader(&text).ReadAll()
	return rows[1:], err
}

func (e oneTable) Cached(context.Context) (columns []client.CachedColumn, _ error) {
	for _, u := range e.Cache().Usage() {
		columns = append(columns, client.CachedColumn{Table: u.Path, Column: u.Column, Bytes: u.Bytes, Rows: u.Rows})
	}
	return columns, nil
}

func newTable(t *testing.T, text string) (oneTable, client.Table) {
	t.Helper()
	e := oneTable{engine.New(engine.Options{Threads: 1, CacheBytes: 64 << 20}), filepath.Join(t.TempDir(), "it's.csv")}
	if err := os.WriteFile(e.path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	found, err := e.Describe(t.Context(), table.Local(e.path))
	if err != nil {
		t.Fatal(err)
	}
	described := client.Table{Path: client.Text(e.path), Rows: found.Rows, Columns: []client.TableColumn{{Name: "list", Unsupported: "it is a list"}}}
	for _, f := range found.Fields {
		described.Columns = append(described.Columns, client.TableColumn{Name: f.Name, Type: f.Type.String()})
	}
	return e, described
}

func TestTypicalQueriesFitAnyTable(t *testing.T) {
	var many strings.Builder
	for i := range 2 * mostGroups {
		fmt.Fprintf(&many, "x%d,O'%d,%d.5\n", i, i%50, i)
	}
	for text, want := range map[string]string{
		"id,\"the \"\"key\"\"\",paid\n" + many.String(): `SELECT count(*), sum("paid") FROM "sample" WHERE "the ""key""" = 'O''0'`,
		"name\nAnn\n":             `SELECT count(*), max("name") FROM "sample" WHERE "name" = 'Ann'`,
		"ok,day\ntrue,\nfalse,\n": `SELECT count(*), max("ok") FROM "sample" WHERE "ok" = 'false'`,
	} {
		e, described := newTable(t, text)
		s, err := Measure(t.Context(), e, described, "")
		if err != nil || s.Queries[0].SQL != want || s.Queries[0].RowsPerCoreSecond <= 0 || s.Columns[0].BytesPerRow <= 0 {
			t.Errorf("%.30q gives %+v, %v", text, s, err)
		}
	}
}

func TestAGivenQueryReadsTheSample(t *testing.T) {
	e, byPath := newTable(t, "a,b\n1,2\n")
	byName := byPath
	byName.Name = "t"
	f := func(described client.Table, query, want string) {
		t.Helper()
		s, err := Measure(t.Context(), e, described, query)
		if got := fmt.Sprint(s.Queries, err); !strings.Contains(got, want) {
			t.Errorf("%s gives %s", query, got)
		}
	}
	f(byPath, "SELECT sum(a) FROM "+literal(e.path), `{SELECT sum(a) FROM "sample"`)
	f(byName, "-- why\nWITH u AS (SELECT a FROM t) SELECT max(a) FROM u", "SELECT max(a) FROM u")
	f(byName, "SELECT 1 FROM other", `does not read the table; write FROM "t"`)
	f(client.Table{}, "", "nothing to measure")
}

func TestCopyingTheSampleIsNotTimed(t *testing.T) {
	e, described := newTable(t, "a,b\n1,2\n3,4\n")
	s := sampler{Engine: e, table: described, Rows: 2, Columns: []Column{{Name: "a"}}}
	steps, err := s.steps(t.Context(), `SELECT sum(a) FROM "sample"`, 2)
	if err != nil || len(steps) < 2 || !steps[0].copiesSample || steps[1].copiesSample {
		t.Errorf("got %+v, %v", steps, err)
	}
}
