//go:build linux

package server

import (
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/allot/allot/internal/protocol"
	"github.com/allot/allot/scheduler"
)

// Hold is a client's presence at the other end of an attached job, which lasts only as long.
type Hold struct {
	s   *Server
	job *job // nil if it had ended
}

func (s *Server) hold(id scheduler.JobID) *Hold {
	h := &Hold{s, s.jobs[id]}
	if h.job != nil {
		h.job.holder = h
	}
	return h
}

// Rejoin takes hold of an attached job, in place of any earlier holder.
func (s *Server) Rejoin(id scheduler.JobID) (h *Hold, err error) {
	err = s.do(func() error { h = s.hold(id); return nil }, nil)
	return h, err
}

// Release cancels the job, unless it has ended, another has taken hold of it, or the server has stopped.
func (h *Hold) Release() {
	if h.job != nil {
		h.s.post(func() {
			if h.job.holder == h {
				h.s.abandon(h.job)
			}
		})
	}
}

// abandon cancels an attached job whose client has gone.
func (s *Server) abandon(j *job) {
	if j.Finished != 0 {
		return
	}
	if s.cancel(j) {
		j.Cause.Abandoned = true
	}
	if j.Attempt != 0 {
		s.send(protocol.Detach{Attempt: uint64(j.Attempt)})
	}
}

// A reader is the client of an attached attempt, which may still be reading after that has ended.
type reader struct {
	streams int         // open now
	absence *time.Timer // runs while there are none
}

func (s *Server) readerOf(id scheduler.AttemptID) *reader {
	r := s.readers[id]
	if r == nil {
		r = &reader{}
		s.readers[id] = r
	}
	if r.absence != nil {
		r.absence.Stop()
		r.absence = nil
	}
	return r
}

// awaitReader has the worker drop the output of an attempt that has ended, if no client comes for it.
func (s *Server) awaitReader(id scheduler.AttemptID) {
	r := s.readerOf(id)
	if r.streams > 0 {
		return
	}
	r.absence = s.after(s.options.Rejoin, func() {
		if r.streams == 0 {
			delete(s.readers, id)
			s.send(protocol.Detach{Attempt: uint64(id)})
		}
	})
}

// Attach opens the stream of an attached attempt, for splicing to its client.
func (s *Server) Attach(id scheduler.AttemptID) (net.Conn, error) {
	var w *protocol.Worker
	if err := s.do(nil, func() { w = s.worker; s.readerOf(id).streams++ }); err != nil {
		return nil, err
	}
	leave := sync.OnceFunc(func() {
		s.post(func() {
			if s.readerOf(id).streams--; s.attempts[id] == nil {
				s.awaitReader(id)
			}
		})
	})
	if w == nil {
		leave()
		return nil, ErrNoWorker
	}
	conn, err := w.Attach(uint64(id))
	if err != nil {
		leave()
		return nil, fmt.Errorf("%w: %w", ErrNoWorker, err)
	}
	return stream{conn, leave}, nil
}

type stream struct {
	net.Conn
	leave func()
}

func (s stream) Close() error {
	defer s.leave()
	return s.Conn.Close()
}
