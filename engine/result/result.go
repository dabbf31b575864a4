// Package result writes a query's result as JSON or CSV while its rows arrive, in constant memory.
// Each writer is an [engine.Sink]. Start reading at [JSON].
package result

import (
	"errors"
	"fmt"
	"io"

	"github.com/dustin/go-humanize"

	"github.com/allot/allot/engine"
	"github.com/allot/allot/engine/vector"
)

// ErrTooManyRows means that a result passed the cap of a [Capped] sink.
var ErrTooManyRows = errors.New("the result has too many rows")

// Capped returns a sink that passes at most rows rows to s, and fails if there are more.
func Capped(s engine.Sink, rows int) engine.Sink { return &capped{Sink: s, most: rows} }

type capped struct {
	engine.Sink
	most, seen int
}

func (c *capped) Rows(columns []vector.Vector) error {
	if c.seen += rowsIn(columns); c.seen > c.most {
		return fmt.Errorf("%w: more than %s; add a LIMIT, aggregate, or export it", ErrTooManyRows, humanize.Comma(int64(c.most)))
	}
	return c.Sink.Rows(columns)
}

func rowsIn(columns []vector.Vector) int {
	if len(columns) == 0 {
		return 0
	}
	return columns[0].Len()
}

// spillAt is how many bytes a writer gathers before it writes them.
const spillAt = 64 << 10

// A document gathers whole rows, so that what has been written never ends inside one.
type document struct {
	to   io.Writer
	text []byte
}

func (d *document) endRow() error {
	if len(d.text) < spillAt {
		return nil
	}
	return d.flush()
}

func (d *document) flush() error {
	_, err := d.to.Write(d.text)
	d.text = d.text[:0]
	return err
}
