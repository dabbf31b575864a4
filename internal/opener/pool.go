//go:build linux

package opener

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/allot/allot/engine"
	"github.com/allot/allot/engine/table"
	"github.com/allot/allot/internal/identity"
)

const (
	idleTimeout = 5 * time.Minute
	// describers bounds the processes that read footers, which run outside any slot.
	describers = 4
)

// Pool keeps an opener for each user whose files are in use. It is safe for concurrent use.
type Pool struct {
	describing chan struct{}

	mu     sync.Mutex
	byUser map[uint32]*process
}

// NewPool returns a pool that starts openers as they are needed.
func NewPool() *Pool {
	return &Pool{describing: make(chan struct{}, describers), byUser: map[uint32]*process{}}
}

// Close ends every opener.
func (p *Pool) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, opener := range p.byUser {
		opener.kill()
	}
}

// Source is a path as one user may read it. It is a [table.Source].
type Source struct {
	pool *Pool
	user identity.User
	path string
	use  Use
}

// Source returns a clean, absolute path as a user may read it.
func (p *Pool) Source(user identity.User, path string, use Use) *Source {
	return &Source{p, user, path, use}
}

// Path implements [table.Source].
func (s *Source) Path() string { return s.path }

// List implements [table.Source].
func (s *Source) List(ctx context.Context) ([]table.File, error) {
	got := s.ask(ctx, request{Verb: list})
	return got.Files, got.err
}

// Open implements [table.Source].
func (s *Source) Open(ctx context.Context, path string) (*os.File, error) {
	got := s.ask(ctx, request{Verb: open, File: path})
	return got.file, got.err
}

// Describe reads the footers, in a process of its own, so that what a damaged file does to that
// harms nothing else.
func (s *Source) Describe(ctx context.Context) (engine.Description, error) {
	select {
	case s.pool.describing <- struct{}{}:
		defer func() { <-s.pool.describing }()
	case <-ctx.Done():
		return engine.Description{}, context.Cause(ctx)
	}
	opener, err := start(s.user)
	if err != nil {
		return engine.Description{}, err
	}
	defer opener.kill()
	got := opener.ask(ctx, request{Verb: describe, Path: s.path, Use: s.use})
	if errors.Is(got.err, errGone) {
		got.err = refusal(fmt.Errorf("cannot read %s: %w; a file may be damaged", s.path, got.err))
	}
	return got.Description, got.err
}

// ask tries twice, since an opener may just have been retired, or killed by its user.
func (s *Source) ask(ctx context.Context, r request) (got result) {
	r.Path, r.Use = s.path, s.use
	for range 2 {
		opener, err := s.pool.openerOf(s.user)
		if err != nil {
			return result{err: err}
		}
		if got = opener.ask(ctx, r); !errors.Is(got.err, errGone) {
			break
		}
	}
	return got
}

// openerOf returns a process that has the user's groups as they now are.
func (p *Pool) openerOf(user identity.User) (*process, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	opener := p.byUser[user.UID]
	if opener == nil || opener.hasGone() || !slices.Equal(opener.user.GIDs, user.GIDs) {
		var err error
		if opener, err = start(user); err != nil { // one that it replaces finishes its work, and falls idle
			return nil, err
		}
		p.byUser[user.UID] = opener
	}
	return opener, nil
}
