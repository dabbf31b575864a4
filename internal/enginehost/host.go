//go:build linux

package enginehost

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/allot/allot/client"
	"github.com/allot/allot/engine"
	"github.com/allot/allot/internal/admission"
	"github.com/allot/allot/internal/conduit"
	"github.com/allot/allot/internal/identity"
	"github.com/allot/allot/internal/worker"
	"github.com/allot/allot/pools"
)

// Options are the flags of the engine's process.
type Options struct {
	Socket string // in a directory that only the server's user may enter
	Slot   pools.Resources
	Cache  float64
}

type host struct {
	about   Status // the part that never changes
	engine  *engine.Engine
	cores   *admission.Cores
	budget  *admission.Budget
	queries atomic.Int32
	resting *time.Timer
}

// Run is the body of the engine's job. It is started as the server's user, and gives up root once it
// listens, before it reads a byte from anybody. It runs until it is killed.
func Run(ctx context.Context, o Options) error {
	size := SizeFor(o.Slot, o.Cache)
	about := Status{Version: Version, Build: worker.Build(), PID: os.Getpid(), Started: time.Now(), Size: size}
	listener, err := listen(o.Socket)
	if err != nil {
		return err
	}
	if err := becomeNobody(ctx); err != nil {
		return err
	}
	fitRuntime(o.Slot, size.Threads)
	h := &host{
		about: about, engine: engine.New(engine.Options{Threads: size.Threads, CacheBytes: size.CacheCapacity}),
		cores: admission.NewCores(size.Threads), budget: admission.NewBudget(size.Budget),
	}
	h.resting = time.AfterFunc(restAfter, h.rest)
	for {
		socket, err := listener.AcceptUnix()
		if err != nil {
			return err
		}
		go h.serve(ctx, conduit.New[Reply, Request](socket))
	}
}

func listen(path string) (listener *net.UnixListener, err error) {
	_ = os.Remove(path) // an earlier engine's; if it stays, listening says so
	err = client.WithSocketPath(path, func(short string) (err error) {
		listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: short})
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %s: %w", path, err)
	}
	return listener, nil
}

// The ids that an engine may take, from ranges that neither distributions nor systemd hand out.
const (
	highIDs            = 0x7000_0000 // plus the process id, so that no two engines share one
	lowIDs, lowIDCount = 65520, 14   // for a container that has only 16 bits of them
)

// becomeNobody takes on a user and a group that have no account, and so no jobs and no files.
func becomeNobody(ctx context.Context) error {
	if os.Geteuid() != 0 {
		return identity.Become(identity.User{})
	}
	users, pid := identity.New(), uint32(os.Getpid())
	for _, id := range []uint32{highIDs + pid, lowIDs + pid%lowIDCount} {
		if _, err := users.ByUID(ctx, id, identity.Fresh); err == nil {
			continue
		}
		if err := identity.Become(identity.User{UID: id, GID: id}); !errors.Is(err, unix.EINVAL) {
			return err
		}
	}
	return fmt.Errorf("no user id is free for the engine; leave %d to %d without accounts", lowIDs, lowIDs+lowIDCount-1)
}

// serve takes the requests of one connection, until that ends, which cancels its work.
func (h *host) serve(ctx context.Context, conn *conduit.Conn[Reply, Request]) {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	defer conn.Close()
	asker, queries := newAsker(conn), make(chan *Query, 1)
	defer close(queries)
	go func() { // one for all the queries, since each new one would have to grow its stack
		for q := range queries {
			h.run(ctx, q, asker)
		}
	}()
	for {
		r, file, err := conn.Receive()
		switch {
		case r.Answer != nil:
			asker.deliver(answer{r.Answer, file, err})
			continue
		case err != nil:
		case r.Query != nil:
			queries <- r.Query
		case r.Cancel: // the server uses the connection no more
			hangUp()
		case r.Watch:
			go h.watch(ctx, conn)
		case r.Cache:
			cache := h.engine.Cache()
			err = conn.Send(Reply{Cache: &Cache{Bytes: cache.Used(), Capacity: cache.Capacity(), Columns: cache.Usage()}}, nil)
		default:
			if r.Forget != "" {
				h.engine.Cache().Forget(r.Forget)
				h.resting.Reset(restAfter)
			}
			err = conn.Send(Reply{Status: h.status()}, nil)
		}
		if err != nil {
			return
		}
	}
}

func (h *host) watch(ctx context.Context, conn *conduit.Conn[Reply, Request]) {
	for {
		_, changed := h.budget.Pressure()
		if conn.Send(Reply{Status: h.status()}, nil) != nil {
			return
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return
		}
	}
}

func (h *host) status() *Status {
	s := h.about
	s.Cached, s.Working = h.engine.Cache().Used(), h.budget.Used()
	s.Pressed, _ = h.budget.Pressure()
	return &s
}
