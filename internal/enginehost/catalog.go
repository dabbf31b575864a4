//go:build linux

package enginehost

import (
	"context"
	"io/fs"
	"os"
	"sync"

	"github.com/allot/allot/client"
	"github.com/allot/allot/engine/table"
	"github.com/allot/allot/internal/admission"
	"github.com/allot/allot/internal/conduit"
)

// An asker puts the questions of a connection's query to the server.
type asker struct {
	conn *conduit.Conn[Reply, Request]

	mu      sync.Mutex
	lastID  uint64
	waiting map[uint64]chan answer
}

type answer struct {
	*Answer
	file *os.File
	err  error
}

func newAsker(conn *conduit.Conn[Reply, Request]) *asker {
	return &asker{conn: conn, waiting: map[uint64]chan answer{}}
}

func (a *asker) ask(ctx context.Context, question Ask) answer {
	got := make(chan answer, 1)
	a.mu.Lock()
	a.lastID++
	question.ID, a.waiting[a.lastID] = a.lastID, got
	a.mu.Unlock()
	defer func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		if delete(a.waiting, question.ID); len(got) > 0 {
			(<-got).discard()
		}
	}()
	if err := a.conn.Send(Reply{Ask: &question}, nil); err != nil {
		return answer{err: err}
	}
	select {
	case reply := <-got:
		if reply.Error != nil {
			reply.err = refusal{reply.Error}
		}
		return reply
	case <-ctx.Done():
		return answer{err: context.Cause(ctx)}
	}
}

func (a *asker) deliver(reply answer) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if got := a.waiting[reply.ID]; got != nil {
		got <- reply
	} else {
		reply.discard()
	}
}

func (a answer) discard() {
	if a.file != nil {
		_ = a.file.Close()
	}
}

// A refusal is the server's, and is also to the engine what it would have been from a file.
type refusal struct{ cause *client.Error }

func (r refusal) Error() string { return r.cause.Message }
func (r refusal) Unwrap() error { return r.cause }

func (r refusal) Is(target error) bool {
	return target == fs.ErrNotExist && r.cause.Code == client.CodeNotFound || target == table.ErrChanged && r.cause.Code == client.CodeConflict
}

// A catalog is one query's [engine.Catalog].
type catalog struct {
	asker  *asker
	cores  *admission.Cores
	listed map[string]Answer // each is good for one use: a query that starts again asks afresh
}

func (c catalog) Table(ctx context.Context, name string) (table.Source, error) {
	if known, ok := c.listed[name]; ok {
		delete(c.listed, name)
		return c.source(Ask{Name: name}, &known), nil
	}
	return c.find(ctx, Ask{Name: name})
}

func (c catalog) Files(ctx context.Context, path string) (table.Source, error) {
	return c.find(ctx, Ask{Name: path, IsPath: true})
}

func (c catalog) find(ctx context.Context, which Ask) (table.Source, error) {
	got := c.asker.ask(ctx, which)
	if got.err != nil {
		return nil, got.err
	}
	return c.source(which, got.Answer), nil
}

func (c catalog) source(which Ask, found *Answer) *source {
	s := &source{catalog: c, which: which, path: found.Path, first: make(chan []table.File, 1)}
	s.first <- found.Files
	return s
}

// A source is a table whose files the server lists and opens.
type source struct {
	catalog
	which Ask
	path  string
	first chan []table.File // holds the listing that came with the path, which saves the first List a trip
}

func (s *source) Path() string { return s.path }

func (s *source) List(ctx context.Context) ([]table.File, error) {
	select {
	case files := <-s.first:
		return files, nil
	default:
	}
	got := s.asker.ask(ctx, s.which)
	if got.err != nil {
		return nil, got.err
	}
	return got.Files, nil
}

func (s *source) Open(ctx context.Context, path string) (*os.File, error) {
	defer s.cores.Idling()() // the owner's process may be stopped, or on a hung file system
	question := s.which
	question.File = path
	got := s.asker.ask(ctx, question)
	return got.file, got.err
}
