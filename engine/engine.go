package engine

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"time"

	"github.com/allot/allot/engine/exec"
	"github.com/allot/allot/engine/plan"
	"github.com/allot/allot/engine/sql"
	"github.com/allot/allot/engine/table"
	"github.com/allot/allot/engine/vector"
	"github.com/allot/allot/engine/work"
)

// Options sizes an engine.
type Options struct {
	Threads    int // for one query; 0 means as many as Go may run at once
	CacheBytes int64
}

// Engine runs queries, any number at once, over one cache of columns.
type Engine struct {
	threads int
	cache   *table.Cache
}

// New returns an engine with an empty cache.
func New(o Options) *Engine {
	if o.Threads <= 0 {
		o.Threads = runtime.GOMAXPROCS(0)
	}
	return &Engine{threads: o.Threads, cache: table.NewCache(o.CacheBytes)}
}

// Cache returns the engine's columns.
func (e *Engine) Cache() *table.Cache { return e.cache }

// Description is what the footers of a table's files say.
type Description struct {
	Fields []table.Field
	Rows   int64
	Files  int
}

// Describe reads a table's footers, and none of its columns.
func (e *Engine) Describe(ctx context.Context, source table.Source) (Description, error) {
	t, err := e.cache.Open(ctx, source, work.Team{Size: e.threads})
	if err != nil {
		return Description{}, err
	}
	defer t.Close()
	return Description{Fields: t.Fields(), Rows: t.Rows(), Files: t.Files()}, nil
}

// attempts is how often a query starts before it gives up on files that keep changing.
const attempts = 3

// Run answers a query. A fault in its text is an [*sql.Error].
//
// If a file changes while it is being read, the query starts again, or fails if it has sent rows:
// an answer never mixes two versions.
func (e *Engine) Run(ctx context.Context, q Query, sink Sink) (stats Stats, err error) {
	defer func(start time.Time) {
		if p := recover(); p != nil {
			err = work.Bug(p)
		}
		stats.Elapsed = time.Since(start)
	}(time.Now())
	statement, err := sql.Parse(q.SQL)
	if err != nil {
		return stats, err
	}
	for attempt := 1; ; attempt++ {
		a := answer{engine: e, query: q, sink: sink, stats: &stats, tables: map[tableName]*table.Snapshot{}}
		err = a.run(ctx, statement)
		if !errors.Is(err, table.ErrChanged) || a.begun {
			return stats, err
		}
		if attempt == attempts {
			return stats, fmt.Errorf("%w, %d times over; write to another name and then rename it", err, attempts)
		}
	}
}

// answer is one attempt at a query.
type answer struct {
	engine *Engine
	query  Query
	tables map[tableName]*table.Snapshot // so that a table named twice is one version
	stats  *Stats

	sink    Sink
	columns []Column
	begun   bool // the sink has been given the columns
}

type tableName struct {
	text   string
	isPath bool
}

func (a *answer) team() work.Team { return work.Team{Size: a.engine.threads, Cores: a.query.Cores} }

func (a *answer) run(ctx context.Context, statement *sql.Statement) error {
	defer func() {
		for _, t := range a.tables {
			t.Close()
		}
	}()
	planned, err := plan.Plan(statement, func(name string, isPath bool) (*table.Snapshot, error) { return a.open(ctx, name, isPath) })
	if err != nil {
		return err
	}
	run := exec.NewRun(ctx, a.team(), a.query.Memory)
	defer func() {
		a.stats.Scanned, a.stats.PeakMemory = run.Scanned(), run.PeakMemory()
		run.Close()
	}()
	if planned.Explain {
		return a.explain(run, planned)
	}
	for i, e := range planned.Root.Select.Exprs {
		a.columns = append(a.columns, Column{Name: planned.Names[i], Type: e.Type})
	}
	if err := run.Stream(planned.Root, a.send); err != nil {
		return err
	}
	return a.begin()
}

func (a *answer) open(ctx context.Context, name string, isPath bool) (*table.Snapshot, error) {
	if t := a.tables[tableName{name, isPath}]; t != nil {
		return t, nil
	}
	find := a.query.Catalog.Table
	if isPath {
		find = a.query.Catalog.Files
	}
	source, err := find(ctx, name)
	if err != nil {
		return nil, err
	}
	t, err := a.engine.cache.Open(ctx, source, a.team())
	if err == nil {
		a.tables[tableName{name, isPath}] = t
	}
	return t, err
}

func (a *answer) explain(run *exec.Run, planned *plan.Query) error {
	if planned.Analyze {
		if err := run.Stream(planned.Root, func([]vector.Vector) error { return nil }); err != nil {
			return err
		}
	}
	text := vector.Of(vector.Text)
	a.columns = []Column{{Name: "plan", Type: text}}
	return a.send([]vector.Vector{{Type: text, Strings: run.Explain(planned.Root)}})
}

// begin is put off until there are rows, so that a query that fails before then has sent nothing.
func (a *answer) begin() error {
	if a.begun {
		return nil
	}
	a.begun = true
	return a.sink.Columns(a.columns)
}

func (a *answer) send(rows []vector.Vector) error {
	if err := a.begin(); err != nil {
		return err
	}
	a.stats.Rows += int64(rows[0].Len())
	return a.sink.Rows(rows)
}
