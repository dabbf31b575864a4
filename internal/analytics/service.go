//go:build linux

// Package analytics is the server's side of the analytics engine: its job, its tables, and the way
// of a query through placement, admission and access to the log. A query takes no turn of the
// server's loop and waits for no disk. Nothing here knows HTTP. Start reading at [Service.Query].
package analytics

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"go.uber.org/zap"

	"github.com/allot/allot/acl"
	"github.com/allot/allot/client"
	"github.com/allot/allot/internal/admission"
	"github.com/allot/allot/internal/identity"
	"github.com/allot/allot/internal/opener"
	"github.com/allot/allot/internal/server"
	"github.com/allot/allot/internal/store"
)

// Caller is somebody who has signed in.
type Caller struct {
	acl.Identity
	Account identity.User
	ByToken bool
}

// isRoot reports whether the caller can read every file anyway. A token of root's cannot.
func (c *Caller) isRoot() bool { return c.Account.UID == 0 && !c.ByToken }

// mayOpenFiles refuses a caller whose own rights to files must not be used.
func (c *Caller) mayOpenFiles() error {
	if c.Account.UID == 0 && c.ByToken {
		return client.Errorf(client.CodeForbidden, "a token never reads files as root; use an ordinary user's token, "+
			"or add a table with `allot table add` on the server's socket and query that")
	}
	return nil
}

// Options are what a service is made from.
type Options struct {
	Server  *server.Server
	Socket  string // the engine's
	Self    identity.User
	Account func(ctx context.Context, uid uint32) (identity.User, error)
	Log     *zap.Logger
}

// Service is safe for concurrent use.
type Service struct {
	Options
	gate    *admission.Gate
	openers *opener.Pool
	journal *journal

	editing sync.Mutex // held from reading the tables to replacing them
	tables  atomic.Pointer[map[string]store.Table]

	linked  atomic.Pointer[linkState]
	stop    context.CancelFunc
	helpers sync.WaitGroup
}

// Open takes up the tables, the log and any engine that an earlier server left running.
func Open(ctx context.Context, o Options) (*Service, error) {
	s := &Service{Options: o, gate: admission.NewGate(o.Server.Config().Config), openers: opener.NewPool()}
	err := o.Server.Store().Read(ctx, func(r store.Reader) (err error) {
		s.journal, err = openJournal(r, o.Server)
		return errors.Join(err, s.loadTables(r))
	})
	if err != nil {
		return nil, err
	}
	s.linked.Store(&linkState{changed: make(chan struct{})})
	ctx, s.stop = context.WithCancel(context.WithoutCancel(ctx))
	s.helpers.Go(func() { s.keepLink(ctx) })
	s.helpers.Go(func() { s.journal.keepWriting(ctx) })
	return s, nil
}

// Reconfigure applies the configuration that is now in force to the queries under way.
func (s *Service) Reconfigure() { s.gate.Configure(s.Server.Config().Config) }

// Close ends the queries under way and completes the log. It leaves the engine running. The server's
// loop must have ended, and its store must still be open.
func (s *Service) Close() error {
	s.journal.endAll(client.Errorf(client.CodeUnavailable, "the server stopped under the query; run it again when that is back"))
	s.stop()
	s.helpers.Wait()
	s.openers.Close()
	if err := s.journal.write(s.Server.CommitLast); !errors.Is(err, server.ErrStopped) {
		return err
	}
	return nil // the loop has failed, and says why
}
