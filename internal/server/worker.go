//go:build linux

package server

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/allot/allot/internal/protocol"
	"github.com/allot/allot/internal/store"
	"github.com/allot/allot/internal/worker"
	"github.com/allot/allot/pools"
	"github.com/allot/allot/scheduler"
)

const (
	mebibyte = 1 << 20
	// respawnPause keeps a worker that dies as soon as it starts from taking a whole core.
	respawnPause = 200 * time.Millisecond
	// measureTimeout bounds how long a report waits to hear what running tasks have used.
	measureTimeout = 5 * time.Second
)

// keepWorker passes the worker's reports to the loop, and finds or starts another when it goes.
func (s *Server) keepWorker(ctx context.Context, w *protocol.Worker) {
	for {
		began := time.Now()
		cause := s.relay(ctx, w)
		wanted := false
		if s.do(func() error { wanted = s.loseWorker(cause); return nil }, nil) != nil || !wanted {
			return
		}
		select {
		case <-time.After(respawnPause - time.Since(began)):
		case <-ctx.Done():
			return
		}
		// A worker leaves when its directory is removed, and another would only make it again.
		err := s.options.Dir.check()
		if err == nil {
			w, err = worker.Local(ctx, s.options.Dir.Path)
		}
		if err != nil {
			s.post(func() { s.fail(fmt.Errorf("the worker has gone, and no other can be started: %w", err)) })
			return
		}
		if s.do(func() error { s.resync(w); return nil }, nil) != nil {
			_ = w.Close()
			return
		}
	}
}

// relay returns why the connection ended.
func (s *Server) relay(ctx context.Context, w *protocol.Worker) error {
	defer context.AfterFunc(ctx, func() { _ = w.Close() })()
	for {
		reports, err := w.Recv()
		if err != nil {
			return err
		}
		s.post(func() {
			for _, e := range reports {
				s.exit(e, s.now())
			}
		})
	}
}

// loseWorker reports whether another is wanted.
func (s *Server) loseWorker(cause error) bool {
	s.worker, s.lastSeen = nil, s.now()
	if s.closing != nil && s.closing.told {
		s.closing.workerGone = true
		for _, a := range s.liveAttempts() {
			s.lose(a)
		}
		return false
	}
	s.log.Warn("lost the worker; looking for it, or starting another", zap.Error(cause))
	return true
}

func (s *Server) liveAttempts() []*attempt {
	return slices.SortedFunc(maps.Values(s.attempts), func(a, b *attempt) int { return cmp.Compare(a.ID, b.ID) })
}

// exit passes an outcome to the scheduler.
func (s *Server) exit(e protocol.Exited, at scheduler.Time) {
	s.send(protocol.Forget{Attempt: e.Attempt})
	a := s.attempts[scheduler.AttemptID(e.Attempt)]
	if a == nil {
		return
	}
	outcome := scheduler.Succeeded
	switch {
	case e.Lost:
		outcome = scheduler.Lost
		s.log.Warn("an attempt is lost", zap.Uint64("job", uint64(a.Job)), zap.Int("task", a.Task.Index))
	case e.OutOfMemory:
		outcome = scheduler.OutOfMemory
	case e.ExitCode != 0:
		outcome = scheduler.Failed
	}
	a.exit = e
	s.core.Exit(scheduler.Exit{
		Attempt: a.ID, Outcome: outcome, Code: e.ExitCode, At: min(max(at, a.Since), s.now()),
		Undisturbed: !e.Stopped && !e.Lost,
	})
}

// lose ends an attempt that no worker knows, charging it for as long as it is known to have run.
func (s *Server) lose(a *attempt) {
	s.exit(protocol.Exited{Attempt: uint64(a.ID), ExitCode: -1, Lost: true}, s.lastSeen)
}

// resync takes up a worker, and brings it and the scheduler into agreement; see package protocol.
func (s *Server) resync(w *protocol.Worker) {
	hello := w.Hello
	s.worker, s.hello = w, hello
	s.hello.Live, s.hello.Outcomes, s.hello.Attached = nil, nil, nil

	known := knownTo(hello)
	for _, e := range hello.Outcomes {
		at := s.lastSeen
		if a := s.attempts[scheduler.AttemptID(e.Attempt)]; a != nil && e.Duration > 0 {
			at = a.Started.Add(e.Duration) // which no step of the wall clock can have changed
		}
		s.exit(e, at)
	}
	for _, live := range hello.Live {
		id := scheduler.AttemptID(live.Attempt)
		if a := s.attempts[id]; a != nil {
			s.repeatOrders(a, live.Granted)
		} else {
			s.log.Warn("stopping an attempt of which the store has no record", zap.Uint64("attempt", live.Attempt))
			s.stop(id)
		}
	}
	for _, a := range s.liveAttempts() {
		switch {
		case known[a.ID]:
		case neverArrived(&a.Attempt, hello) && a.Stopping == "":
			s.start(s.jobs[a.Job], a)
			s.writer.SaveAttempt(&a.Attempt)
			s.touch(s.jobs[a.Job])
			s.repeatOrders(a, a.VCores)
		default:
			s.lose(a)
		}
	}
	for _, id := range hello.Attached {
		if s.attempts[scheduler.AttemptID(id)] == nil {
			s.awaitReader(scheduler.AttemptID(id))
		}
	}
}

// knownTo returns the attempts that a worker runs or has run.
func knownTo(hello protocol.Hello) map[scheduler.AttemptID]bool {
	known := map[scheduler.AttemptID]bool{}
	for _, live := range hello.Live {
		known[scheduler.AttemptID(live.Attempt)] = true
	}
	for _, e := range hello.Outcomes {
		known[scheduler.AttemptID(e.Attempt)] = true
	}
	return known
}

// neverArrived reports whether an attempt that the worker does not know is certain not to have run.
func neverArrived(a *store.Attempt, hello protocol.Hello) bool {
	return a.Worker == "" || a.Worker == hello.Incarnation
}

// repeatOrders sends what the worker may have missed about an attempt that it runs.
func (s *Server) repeatOrders(a *attempt, granted int64) {
	if granted != a.VCores {
		s.send(protocol.SetCPU{Attempt: uint64(a.ID), Granted: a.VCores})
	}
	if a.Stopping != "" {
		s.stop(a.ID)
	}
	if s.jobs[a.Job].Cause.Abandoned {
		s.send(protocol.Detach{Attempt: uint64(a.ID)})
	}
}

// nodeOf returns the worker's machine, at the size that the server may hand out.
func (s *Server) nodeOf(hello protocol.Hello) scheduler.Node {
	memory := hello.Capacity.Memory / mebibyte
	// For the kernel, the server and people's shells, so that full slots do not starve the machine.
	system := min(max(512*pools.MiB, memory/20), memory/4)
	return scheduler.Node{
		Name:   cmp.Or(hello.Host, "localhost"),
		VCores: cmp.Or(s.options.VCores, hello.Capacity.MilliCPU),
		Memory: cmp.Or(s.options.Memory, memory-system),
	}
}

// connection returns the worker, once it has been sent all that has been committed.
func (s *Server) connection() (w *protocol.Worker, err error) {
	if err := s.do(nil, func() { w = s.worker }); err != nil {
		return nil, err
	}
	if w == nil {
		return nil, ErrNoWorker
	}
	return w, nil
}

// Measure returns what each running attempt has used so far: nothing, if the worker cannot say.
func (s *Server) Measure(ctx context.Context) map[scheduler.AttemptID]store.Used {
	w, err := s.connection()
	if err != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, measureTimeout)
	defer cancel()
	measured, err := w.Measure(ctx)
	if err != nil {
		s.log.Debug("cannot measure running attempts", zap.Error(err))
	}
	used := make(map[scheduler.AttemptID]store.Used, len(measured))
	for id, u := range measured {
		used[scheduler.AttemptID(id)] = store.Used{CPU: u.CPU, PeakMemory: u.PeakMemory}
	}
	return used
}
