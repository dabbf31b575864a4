// Package engine answers SQL over Parquet and CSV files. It is a library, and knows nothing of users
// or pools: a [Query] brings its own tables, cores and memory. Start reading at [Engine.Run].
package engine

import (
	"context"
	"time"

	"github.com/allot/allot/engine/table"
	"github.com/allot/allot/engine/vector"
	"github.com/allot/allot/engine/work"
)

// Query is one statement, and what it may use.
type Query struct {
	SQL     string
	Catalog Catalog
	Cores   work.Cores  // nil: all of the engine's threads
	Memory  work.Memory // nil: no limit; all that was reserved is given back before Run returns
}

// Catalog says where a query's tables are. Its errors reach the user, with the position of the name.
type Catalog interface {
	// Table finds a table by name, which is in lower case unless the query quoted it.
	Table(ctx context.Context, name string) (table.Source, error)
	// Files resolves the path, folder or glob of FROM 'path'.
	Files(ctx context.Context, path string) (table.Source, error)
}

// Column describes a column of a result.
type Column struct {
	Name string
	Type vector.Type
}

// Sink receives a result. Calls come one at a time, from a goroutine that holds no core, and an error ends
// the query. A query may still fail after some rows.
type Sink interface {
	// Columns is called once, first.
	Columns([]Column) error
	// Rows gives the next rows, as one vector a column. They are valid until it returns.
	Rows([]vector.Vector) error
}

// Stats says what a query did.
type Stats struct {
	Rows       int64 // in the result
	Scanned    int64 // rows of tables, after pruning
	PeakMemory int64
	Elapsed    time.Duration
}
