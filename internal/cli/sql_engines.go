package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/allot/allot/client"
	"github.com/allot/allot/engine"
	"github.com/allot/allot/engine/result"
	"github.com/allot/allot/engine/sql"
	files "github.com/allot/allot/engine/table"
	"github.com/allot/allot/engine/work"
)

// engines sends each query to the server's engine or, failing that, to one in this process.
type engines struct {
	server *client.Client
	pool   string

	own *ownEngine // nil until it is needed
}

// run runs a statement, whose relative paths start in the working directory. The answer of this
// process's engine has no pool.
func (e *engines) run(ctx context.Context, s client.Statement, w io.Writer) (client.Answer, error) {
	dir, _ := os.Getwd() // without it, only relative paths fail
	s.Pool, s.Dir = e.pool, client.Text(dir)
	answer, err := e.server.SQL(ctx, s, w)
	if !hasNoEngine(err) || len(sql.Tables(s.SQL)) > 0 && !errors.Is(err, client.ErrNoServer) {
		return answer, err
	}
	own, err := e.ownEngine()
	if err != nil {
		return answer, err
	}
	return own.run(ctx, s, w)
}

// hasNoEngine reports whether err leaves a query to this process. A server that the user named and
// that does not answer is a fault, which running the query elsewhere would hide.
func hasNoEngine(err error) bool {
	return client.CodeOf(err) == client.CodeNoEngine || errors.Is(err, client.ErrNoServer) && os.Getenv(client.EnvAddress) == ""
}

// describe gives the columns and the size of a table or of a path. A table has a Name.
func (e *engines) describe(ctx context.Context, name string) (client.Table, error) {
	path := strings.Trim(name, "'")
	if path == name && !strings.ContainsAny(name, "/.*") {
		described, err := e.server.Table(ctx, strings.ToLower(name))
		if _, noFile := os.Stat(path); noFile != nil || !hasNoEngine(err) && client.CodeOf(err) != client.CodeNotFound {
			return described, err
		}
	}
	own, err := e.ownEngine()
	if err != nil {
		return client.Table{}, err
	}
	found, err := own.Describe(ctx, files.Local(path))
	described := client.Table{Path: client.Text(path), Rows: found.Rows, Files: found.Files}
	for _, f := range found.Fields {
		described.Columns = append(described.Columns, client.TableColumn{Name: f.Name, Type: f.Type.String(), Unsupported: f.Unsupported})
	}
	return described, err
}

func (e *engines) ownEngine() (_ *ownEngine, err error) {
	if e.own == nil {
		e.own, err = newOwnEngine()
	}
	return e.own, err
}

// An ownEngine runs queries in this process, as its user.
type ownEngine struct {
	*engine.Engine
	threads int
	memory  int64 // all that the process may use
	working int64 // the memory that a query may have

	// ballast is never touched, so it takes no memory. It keeps the collector from running while the heap is small.
	ballast []byte
}

// newOwnEngine takes over the process's memory. The cache and a query's allowance leave room for
// garbage, so that a query that is too large fails before the kernel kills the process. Even a single
// query gets a cache: it holds only the columns used, and streaming them instead is several times slower.
func newOwnEngine() (*ownEngine, error) {
	memory, err := spareMemory()
	if err != nil {
		return nil, err
	}
	const program = 24 << 20 // its code, and what the kernel keeps for it
	heap := max(memory-program, memory/2)
	cache, working := heap*4/10, heap*3/10
	e := &ownEngine{threads: runtime.GOMAXPROCS(0), memory: memory, working: working, ballast: make([]byte, min(heap/8, 128<<20))}
	e.Engine = engine.New(engine.Options{Threads: e.threads, CacheBytes: cache})
	debug.SetMemoryLimit(heap*85/100 + int64(len(e.ballast)))
	return e, nil
}

// run is [client.Client.SQL] for this process.
func (e *ownEngine) run(ctx context.Context, s client.Statement, w io.Writer) (client.Answer, error) {
	var held bytes.Buffer
	out := &watchedWriter{to: w}
	if !s.Export {
		out.to = &held
	}
	var document interface {
		engine.Sink
		Close() error
	} = result.NewJSON(out)
	if s.Format == client.FormatCSV {
		document = result.NewCSV(out)
	}
	var sink engine.Sink = document
	if !s.Export {
		sink = result.Capped(sink, client.MaxRows)
	}

	stats, err := e.Run(ctx, engine.Query{SQL: s.SQL, Catalog: ownFiles{}, Memory: &work.Limit{Bytes: e.working}}, sink)
	if err != nil {
		refused := refusalOf(err)
		if json, ok := document.(*result.JSON); ok && out.written {
			_ = json.Fail(refused) // the query's own error matters more
		}
		return client.Answer{}, refused
	}
	if err = document.Close(); err == nil {
		_, err = held.WriteTo(w)
	}
	return client.Answer{Rows: stats.Rows, Scanned: stats.Scanned, Elapsed: client.SecondsOf(stats.Elapsed)}, err
}

type watchedWriter struct {
	to      io.Writer
	written bool
}

func (w *watchedWriter) Write(p []byte) (int, error) {
	w.written = true
	return w.to.Write(p)
}

// refusalOf words an error as a server would send it.
func refusalOf(err error) *client.Error {
	refused := &client.Error{Code: client.CodeBadQuery, Message: err.Error()}
	if fault, ok := errors.AsType[*sql.Error](err); ok {
		refused.Position = &client.Position{Offset: fault.Offset, Line: fault.Line, Column: fault.Column}
	}
	if errors.Is(err, result.ErrTooManyRows) {
		refused.Code = client.CodeTooManyRows
	}
	return refused
}

// ownFiles is the catalog of an engine that has no server.
type ownFiles struct{}

func (ownFiles) Files(_ context.Context, path string) (files.Source, error) {
	return files.Local(path), nil
}

func (ownFiles) Table(_ context.Context, name string) (files.Source, error) {
	return nil, fmt.Errorf("there is no table %q, as no server is running; start one with `allot serve`, "+
		"or name a file in single quotes, as in FROM '%s.parquet'", name, name)
}
