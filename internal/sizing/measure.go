package sizing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/allot/allot/client"
	"github.com/allot/allot/engine/sql"
)

// Engine is an engine to measure.
type Engine interface {
	// Query runs a statement, and returns its rows as text.
	Query(ctx context.Context, statement string) ([][]string, error)
	// Cached returns what the cache holds, with each table known by its path.
	Cached(ctx context.Context) ([]client.CachedColumn, error)
	// VCores is how many cores a query runs on.
	VCores() float64
}

// Sample is what was measured of a table's first rows.
type Sample struct {
	Rows      int64    `json:"rows"`
	TableRows int64    `json:"table_rows"`
	VCores    float64  `json:"vcores"`
	Columns   []Column `json:"columns"`
	Queries   []Query  `json:"queries"`
}

// Column is the size of a column in the cache.
type Column struct {
	Name        string  `json:"name"`
	Type        string  `json:"type"`
	BytesPerRow float64 `json:"bytes_per_row"`
}

// Query is the speed of a query over cached columns.
type Query struct {
	SQL               string         `json:"sql"`
	Time              client.Seconds `json:"time_s"` // the best of several runs
	RowsPerCoreSecond float64        `json:"rows_per_core_second"`
}

const (
	// A sample has at most so many rows and values, which bounds the time that it takes.
	sampleRows, sampleValues = 1_000_000, 32_000_000
	trustedRows              = 100_000

	columnsAtOnce = 16 // few enough for a small cache
	runs          = 5
)

// A sampler measures one table.
type sampler struct {
	Engine
	table client.Table
	Sample
}

// Measure samples a table, which is known by its Name if it has one. It times the given query or, if that is
// empty, typical ones.
func Measure(ctx context.Context, e Engine, table client.Table, query string) (Sample, error) {
	s := &sampler{Engine: e, table: table, Sample: Sample{TableRows: table.Rows, VCores: e.VCores()}}
	for _, c := range table.Columns {
		if c.Unsupported == "" {
			s.Columns = append(s.Columns, Column{Name: c.Name, Type: c.Type})
		}
	}
	if table.Rows == 0 || len(s.Columns) == 0 {
		return Sample{}, errors.New("there is nothing to measure, as the table has no rows or no column that can be read")
	}
	s.Rows = min(table.Rows, sampleRows, sampleValues/int64(len(s.Columns)))

	queries, err := s.choose(ctx, query)
	for some := range slices.Chunk(s.Columns, columnsAtOnce) {
		if err == nil {
			err = s.weigh(ctx, some)
		}
	}
	for _, query := range queries {
		if err == nil {
			err = s.time(ctx, query)
		}
	}
	return s.Sample, err
}

// from names the table in SQL.
func (s *sampler) from() string {
	if s.table.Name != "" {
		return identifier(s.table.Name)
	}
	return literal(string(s.table.Path))
}

// sampleName stands for the sample in a query. For a table it is the table's own name, which it hides.
func (s *sampler) sampleName() string { return identifier(cmp.Or(s.table.Name, "sample")) }

func identifier(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

func literal(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

func list(columns []Column, format string) string {
	items := make([]string, len(columns))
	for i, c := range columns {
		items[i] = fmt.Sprintf(format, identifier(c.Name))
	}
	return strings.Join(items, ", ")
}

// onSample makes a query read the sample.
func (s *sampler) onSample(query string) string {
	with := fmt.Sprintf("WITH %s AS (SELECT %s FROM %s LIMIT %d)", s.sampleName(), list(s.Columns, "%s"), s.from(), s.Rows)
	if own := regexp.MustCompile(`(?is)^(\s|--[^\n]*\n|/\*.*?\*/)*with\b`).FindString(query); own != "" {
		return with + "," + query[len(own):]
	}
	return with + " " + query
}

// weigh loads the sample of some columns, and sees what that takes in the cache.
func (s *sampler) weigh(ctx context.Context, columns []Column) error {
	if _, err := s.Query(ctx, s.onSample("SELECT "+list(columns, "count(%s)")+" FROM "+s.sampleName())); err != nil {
		return err
	}
	cached, err := s.Cached(ctx)
	if err != nil {
		return err
	}
	for i, column := range columns {
		at := slices.IndexFunc(cached, func(c client.CachedColumn) bool {
			return c.Column == column.Name && samePath(c.Table, string(s.table.Path))
		})
		if at < 0 {
			return fmt.Errorf("the sample of column %q does not fit in the engine's cache; give the engine more memory", column.Name)
		}
		columns[i].BytesPerRow = float64(cached[at].Bytes) / float64(cached[at].Rows)
	}
	return nil
}

func samePath(a, b string) bool {
	a, errA := filepath.Abs(a)
	b, errB := filepath.Abs(b)
	return errA == nil && errB == nil && a == b
}

// choose returns the queries to time, which name the sample.
func (s *sampler) choose(ctx context.Context, query string) ([]string, error) {
	if query == "" {
		return s.typical(ctx)
	}
	reads := slices.Contains(sql.Tables(query), s.table.Name)
	for _, path := range sql.Files(query) {
		if samePath(path, string(s.table.Path)) {
			query, reads = strings.ReplaceAll(query, literal(path), s.sampleName()), true
		}
	}
	if !reads {
		return nil, fmt.Errorf("the query does not read the table; write FROM %s", s.from())
	}
	return []string{query}, nil
}

// time runs a query, and counts all its steps but the one that copies the sample.
func (s *sampler) time(ctx context.Context, query string) error {
	const resolution = 10 * time.Microsecond // of EXPLAIN ANALYZE
	best := time.Duration(math.MaxInt64)
	for range runs {
		steps, err := s.steps(ctx, query)
		if err != nil {
			return err
		}
		var took time.Duration
		for _, step := range steps {
			if !step.copiesSample {
				took += step.took
			}
		}
		best = min(best, max(took, resolution))
	}
	rate := float64(s.Rows) / (best.Seconds() * s.Sample.VCores)
	s.Queries = append(s.Queries, Query{SQL: query, Time: client.SecondsOf(best), RowsPerCoreSecond: math.Ceil(rate)})
	return nil
}

type step struct {
	took         time.Duration
	copiesSample bool
}

// steps runs a query on the sample, and reads what EXPLAIN ANALYZE says of it.
func (s *sampler) steps(ctx context.Context, query string) (steps []step, _ error) {
	lines, err := s.Query(ctx, "EXPLAIN ANALYZE "+s.onSample(query))
	if err != nil {
		return nil, err
	}
	explained := strings.Join(slices.Concat(lines...), "\n") + "\n"
	for _, found := range regexp.MustCompile(`(?m)^Step \d+: .* (\d+\.\d+) ms\n((?:  .*\n)*)`).FindAllStringSubmatch(explained, -1) {
		took, err := time.ParseDuration(found[1] + "ms")
		if err != nil {
			return nil, err
		}
		readsTable, keepsSample := strings.Contains(found[2], " segments\n"), strings.Contains(found[2], fmt.Sprintf("Keep %d\n", s.Rows))
		steps = append(steps, step{took: took, copiesSample: readsTable && keepsSample})
	}
	if len(steps) == 0 {
		return nil, fmt.Errorf("cannot find the times in the engine's plan:\n%s", explained)
	}
	return steps, nil
}
