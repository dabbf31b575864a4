//go:build linux

package enginehost

import (
	"bytes"
	"context"
	"slices"

	"github.com/allot/allot/client"
	"github.com/allot/allot/engine"
	"github.com/allot/allot/engine/result"
	"github.com/allot/allot/engine/vector"
	"github.com/allot/allot/engine/work"
	"github.com/allot/allot/internal/admission"
	"github.com/allot/allot/internal/conduit"
)

const (
	// maxResult bounds a result that is no export, which is held whole until the query has succeeded.
	maxResult = 64 * mebibyte

	howToExport = "send the output of `allot sql` to a file or a pipe, or set \"export\": true in the request"
)

// An output is a query's [engine.Sink]. Writing text is work like any other, so it takes a core,
// which it lets go while it waits for the reader.
type output struct {
	ctx    context.Context
	export bool
	conn   *conduit.Conn[Reply, Request]
	cores  work.Cores
	memory *admission.Account

	engine.Sink
	document interface{ Close() error }
	core     work.Core // nil unless it is held
	parts    [][]byte  // not yet sent
	size     int       // of all that has been written
	sent     bool      // part of the result has gone
}

func newOutput(ctx context.Context, q *Query, conn *conduit.Conn[Reply, Request], cores work.Cores, memory *admission.Account) *output {
	o := &output{ctx: ctx, export: q.Export, conn: conn, cores: cores, memory: memory}
	if q.CSV {
		csv := result.NewCSV(o)
		o.Sink, o.document = csv, csv
	} else {
		json := result.NewJSON(o)
		o.Sink, o.document = json, json
	}
	if !q.Export {
		o.Sink = result.Capped(o.Sink, client.MaxRows)
	}
	return o
}

func (o *output) Rows(columns []vector.Vector) (err error) {
	if o.core, err = o.cores.Acquire(o.ctx); err != nil {
		return err
	}
	defer o.release()
	return o.Sink.Rows(columns)
}

// finish ends the document, and sends all but its last part, which it returns.
func (o *output) finish() (last []byte, err error) {
	if err = o.document.Close(); err == nil {
		err = o.send(len(o.parts) - 1)
	}
	if err != nil {
		return nil, err
	}
	return o.parts[0], nil
}

func (o *output) release() {
	if o.core != nil {
		o.core.Release()
		o.core = nil
	}
}

// Write takes a part of the document, which ends with a whole row. The latest is always kept back, so
// that the end of the document goes only with the news of success.
func (o *output) Write(p []byte) (int, error) {
	var err error
	switch o.size += len(p); {
	case o.export:
		if len(o.parts) > 0 && !o.sent {
			err = o.memory.Secure()
		}
		if err == nil {
			err = o.send(len(o.parts))
		}
	case o.size > maxResult:
		err = client.Errorf(client.CodeTooManyRows, "the result is larger than %d MiB; ask for less, or export it: %s", maxResult/mebibyte, howToExport)
	default:
		err = o.memory.Reserve(int64(len(p)))
	}
	if err != nil {
		return 0, err
	}
	if o.parts = append(o.parts, bytes.Clone(p)); o.core != nil {
		err = o.core.Yield(o.ctx)
	}
	return len(p), err
}

// send sends the first n parts one by one, since a message is copied whole on its way.
func (o *output) send(n int) (err error) {
	if n == 0 {
		return nil
	}
	held := o.core != nil
	o.release()
	for _, part := range o.parts[:n] {
		if err := o.conn.Send(Reply{Rows: part}, nil); err != nil {
			return err
		}
	}
	if o.parts, o.sent = slices.Delete(o.parts, 0, n), true; held {
		o.core, err = o.cores.Acquire(o.ctx)
	}
	return err
}
