//go:build linux

package enginehost

import (
	"context"

	"github.com/allot/allot/client"
	"github.com/allot/allot/engine"
	"github.com/allot/allot/engine/result"
	"github.com/allot/allot/engine/vector"
	"github.com/allot/allot/engine/work"
	"github.com/allot/allot/internal/conduit"
)

const (
	// exportChunk is how much of an export gathers before any is sent.
	exportChunk = 128 << 10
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
	memory work.Memory

	engine.Sink
	document interface{ Close() error }
	core     work.Core // nil unless it is held
	pending  []byte
	sent     bool // part of the result has gone
}

func newOutput(ctx context.Context, q *Query, conn *conduit.Conn[Reply, Request], cores work.Cores, memory work.Memory) *output {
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

// Close ends the document. What has not been sent is then pending.
func (o *output) Close() error { return o.document.Close() }

func (o *output) release() {
	if o.core != nil {
		o.core.Release()
		o.core = nil
	}
}

// Write takes the document's text, in whole rows. The latest is always kept back, so that the end of
// the document goes only with the news of success.
func (o *output) Write(p []byte) (int, error) {
	var err error
	switch size := len(o.pending) + len(p); {
	case size < exportChunk || o.export && len(o.pending) == 0:
	case o.export:
		err = o.send()
	case size > maxResult:
		err = client.Errorf(client.CodeTooManyRows, "the result is larger than %d MiB; ask for less, or export it: %s", maxResult/mebibyte, howToExport)
	default:
		err = o.memory.Reserve(int64(len(p)))
	}
	o.pending = append(o.pending, p...)
	if err == nil && o.core != nil {
		err = o.core.Yield(o.ctx)
	}
	return len(p), err
}

func (o *output) send() (err error) {
	held := o.core != nil
	o.release()
	if err = o.conn.Send(Reply{Rows: o.pending}, nil); err == nil && held {
		o.core, err = o.cores.Acquire(o.ctx)
	}
	o.pending, o.sent = o.pending[:0], true
	return err
}
