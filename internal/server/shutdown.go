//go:build linux

package server

import (
	"maps"
	"slices"
	"time"

	"github.com/allot/allot/internal/protocol"
)

// maxShutdownGrace bounds how long a shutdown waits for tasks that ignore their signal.
const maxShutdownGrace = 20 * time.Second

// closing is how far a shutdown has come.
type closing struct {
	overdue    bool // what still runs is to be killed
	told       bool // the worker has been told to go
	workerGone bool
}

func (c *closing) over() bool { return c != nil && c.workerGone }

// Shutdown cancels every job in somebody's name, and has the worker remove its cgroups and exit.
// It returns once the outcomes are stored, and [Server.Run] returns too.
func (s *Server) Shutdown(by string) error {
	err := s.do(func() error {
		if s.closing != nil {
			return nil
		}
		s.closing = &closing{}
		for _, id := range slices.Sorted(maps.Keys(s.jobs)) {
			if j := s.jobs[id]; s.cancel(j) {
				j.Cause.CancelledBy, j.Cause.Shutdown = by, true
			}
		}
		// The extra second lets the clients of tasks killed at the end of their grace hear of it.
		s.after(min(s.core.Config().Preemption.Grace, maxShutdownGrace)+time.Second, func() { s.closing.overdue = true })
		return nil
	}, nil)
	if err != nil {
		return err
	}
	if <-s.stopped; !s.closing.over() {
		return ErrStopped
	}
	return nil
}

// proceedToClose tells the worker to go, once nothing runs and no client is still reading.
func (s *Server) proceedToClose() {
	c := s.closing
	if c == nil || c.told || s.worker == nil {
		return
	}
	busy := len(s.attempts) > 0
	for _, r := range s.readers {
		busy = busy || r.streams > 0
	}
	if !busy || c.overdue {
		c.told = true
		s.send(protocol.Shutdown{})
	}
}
