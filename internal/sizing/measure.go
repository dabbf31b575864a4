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
	"strconv"
	"strings"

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
	Rows        int64   `json:"rows"` // that were cached, which may be more than the sample
	BytesPerRow float64 `json:"bytes_per_row"`
	// Its distinct strings grow as the rows to this power. It is 1 unless that was measured.
	Growth float64 `json:"growth"`
}

// BytesPerRowAt returns the bytes a row in a table of some size. Strings that recur are held once,
// so their share shrinks.
func (c Column) BytesPerRowAt(rows int64) float64 {
	if rows <= c.Rows || c.BytesPerRow <= codeBytes {
		return c.BytesPerRow
	}
	return codeBytes + (c.BytesPerRow-codeBytes)*math.Pow(float64(rows)/float64(c.Rows), c.Growth-1)
}

// Query is the speed of a query over cached columns.
type Query struct {
	SQL               string         `json:"sql"`
	Time              client.Seconds `json:"time_s"` // the best of several runs
	RowsPerCoreSecond float64        `json:"rows_per_core_second"`
}

const (
	enoughRows  = 1_000_000
	trustedRows = 100_000
	// A sample has at most so many rows and values, which bounds the time that it takes.
	mostRows, mostValues = 4_000_000, 48_000_000

	columnsAtOnce = 16 // few enough for a small cache
	codeBytes     = 4  // the most that a row takes to point at its string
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
	if err := s.chooseRows(ctx); err != nil {
		return Sample{}, err
	}
	err := s.measure(ctx, query)
	for client.CodeOf(err) == client.CodeOutOfMemory && s.Rows >= 2*trustedRows { // the sample is copied into working memory
		s.Rows, s.Queries = s.Rows/2, nil
		err = s.measure(ctx, query)
	}
	return s.Sample, err
}

func (s *sampler) measure(ctx context.Context, query string) error {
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
	return err
}

// chooseRows ends the sample where the engine ends a load, which is at the end of a segment. It then
// loads no more than is used, and the sample's rows are held as the table's own would be.
func (s *sampler) chooseRows(ctx context.Context) error {
	most := min(mostRows, mostValues/int64(len(s.Columns)))
	for s.Rows < min(enoughRows, s.TableRows) {
		steps, err := s.steps(ctx, "SELECT count(*) FROM "+s.sampleName(), s.Rows+1) // which loads no column
		if err != nil {
			return err
		}
		loaded := steps[0].rowsIn
		if loaded > most || loaded <= s.Rows {
			s.Rows = cmp.Or(s.Rows, min(most, s.TableRows))
			break
		}
		s.Rows = loaded
	}
	return nil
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

// onFirst makes the sample in a query stand for the table's first rows.
func (s *sampler) onFirst(rows int64, query string) string {
	with := fmt.Sprintf("WITH %s AS (SELECT %s FROM %s LIMIT %d)", s.sampleName(), list(s.Columns, "%s"), s.from(), rows)
	if own := regexp.MustCompile(`(?is)^(\s|--[^\n]*\n|/\*.*?\*/)*with\b`).FindString(query); own != "" {
		return with + "," + query[len(own):]
	}
	return with + " " + query
}

// weigh loads the sample of some columns, and sees what that takes in the cache.
func (s *sampler) weigh(ctx context.Context, columns []Column) error {
	if _, err := s.Query(ctx, s.onFirst(s.Rows, "SELECT "+list(columns, "count(%s)")+" FROM "+s.sampleName())); err != nil {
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
		c := &columns[i]
		c.Rows, c.BytesPerRow, c.Growth = cached[at].Rows, float64(cached[at].Bytes)/float64(cached[at].Rows), 1
		if c.Type == "text" && c.BytesPerRow > codeBytes && s.Rows >= trustedRows {
			if c.Growth, err = s.growth(ctx, c.Name); err != nil {
				return err
			}
		}
	}
	return nil
}

// growth compares the distinct values in some rows with those in half as many.
func (s *sampler) growth(ctx context.Context, column string) (float64, error) {
	var distinct [2]float64
	for i := range distinct {
		count := fmt.Sprintf("SELECT count(DISTINCT %s) FROM %s", identifier(column), s.sampleName())
		rows, err := s.Query(ctx, s.onFirst(min(s.Rows, enoughRows)>>i, count))
		if err == nil {
			distinct[i], err = strconv.ParseFloat(rows[0][0], 64)
		}
		if err != nil {
			return 0, err
		}
	}
	return min(math.Log2((distinct[0]+1)/(distinct[1]+1)), 1), nil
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
