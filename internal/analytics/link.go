//go:build linux

package analytics

import (
	"context"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/allot/allot/internal/enginehost"
)

const (
	// An engine that has its room is looked for at first often, and then less.
	firstLook, lastLook = 2 * time.Millisecond, 100 * time.Millisecond
	// answerTimeout bounds what an engine answers from memory. One with a sliver of a vcore is slow.
	answerTimeout = 10 * time.Second
	idleConns     = 64
)

// A link is the way to one process of the engine.
type link struct {
	socket string
	lost   chan struct{}

	mu   sync.Mutex
	idle []*enginehost.Conn // the last to be used is taken first, as its buffers and stacks are warm
}

// linkState is the link, or nil while no engine answers. It never changes.
type linkState struct {
	*link
	changed chan struct{}
}

func (s *Service) setLink(l *link) {
	close(s.linked.Swap(&linkState{l, make(chan struct{})}).changed)
}

// keepLink connects to the engine whenever its job has an attempt.
func (s *Service) keepLink(ctx context.Context) {
	for pause := firstLook; ctx.Err() == nil; {
		job := s.Server.Engine()
		var again <-chan time.Time
		if job.Attempt > 0 {
			if s.follow(ctx) {
				pause = firstLook
			}
			again, pause = time.After(pause), min(pause+firstLook, lastLook)
		}
		select {
		case <-job.Changed:
			pause = firstLook
		case <-again:
		case <-ctx.Done():
		}
	}
}

// follow keeps a link for as long as the engine's process lives, and reports whether there was one.
func (s *Service) follow(ctx context.Context) bool {
	conn, err := enginehost.Dial(ctx, s.Socket)
	if err != nil {
		return false
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, conn.Close)()
	reply, err := exchange(conn, enginehost.Request{Watch: true})
	if err != nil || reply.Status == nil {
		return false
	}
	if reply.Status.Version != enginehost.Version {
		s.Log.Info("restarting the engine, which speaks another protocol", zap.Int("its version", reply.Status.Version))
		for err = s.Server.RestartEngine(); err == nil; {
			_, _, err = conn.Receive()
		}
		return false
	}
	l := &link{socket: s.Socket, lost: make(chan struct{})}
	s.setLink(l)
	for ; err == nil && reply.Status != nil; reply, _, err = conn.Receive() {
		s.gate.SetPressure(reply.Status.Pressed)
	}
	s.setLink(nil)
	s.gate.SetPressure(false)
	close(l.lost)
	for idle := l.takeIdle(); idle != nil; idle = l.takeIdle() {
		idle.Close()
	}
	return true
}

func exchange(conn *enginehost.Conn, r enginehost.Request) (reply enginehost.Reply, err error) {
	conn.SetDeadline(time.Now().Add(answerTimeout))
	defer conn.SetDeadline(time.Time{})
	if err = conn.Send(r, nil); err == nil {
		reply, _, err = conn.Receive()
	}
	return reply, err
}

func (l *link) takeIdle() (conn *enginehost.Conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if last := len(l.idle) - 1; last >= 0 {
		conn, l.idle = l.idle[last], l.idle[:last]
	}
	return conn
}

func (l *link) take(ctx context.Context) (*enginehost.Conn, error) {
	if conn := l.takeIdle(); conn != nil {
		return conn, nil
	}
	return enginehost.Dial(ctx, l.socket)
}

// keep takes back a connection on which nothing is under way.
func (l *link) keep(conn *enginehost.Conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.idle) < idleConns {
		l.idle = append(l.idle, conn)
	} else {
		conn.Close()
	}
}

// ask makes a request that has one reply.
func (l *link) ask(ctx context.Context, r enginehost.Request) (enginehost.Reply, error) {
	conn, err := l.take(ctx)
	if err != nil {
		return enginehost.Reply{}, err
	}
	reply, err := exchange(conn, r)
	if err != nil {
		conn.Close()
	} else {
		l.keep(conn)
	}
	return reply, err
}

// awaitLink returns the link, and waits a little for an engine that has its room and is on its way.
func (s *Service) awaitLink(ctx context.Context) (*link, error) {
	var patience <-chan time.Time
	for {
		job, state := s.Server.Engine(), s.linked.Load()
		switch {
		case job.Attempt == 0 || job.Job.Progress.Cancelled:
			return nil, s.noEngine(ctx)
		case state.link != nil:
			return state.link, nil
		case patience == nil:
			patience = time.After(answerTimeout)
		}
		select {
		case <-job.Changed:
		case <-state.changed:
		case <-patience:
			return nil, s.noEngine(ctx)
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}
