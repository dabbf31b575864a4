//go:build linux

package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/allot/allot/internal/protocol"
	"github.com/allot/allot/internal/store"
	"github.com/allot/allot/internal/worker"
	"github.com/allot/allot/scheduler"
)

// verifyAtOnce is the size of the largest store that is read through before the server starts.
// A larger one is read while it serves.
const verifyAtOnce = 32 * mebibyte

// Open takes up where the last server in the directory left off. In this order, it loads the
// store, asks the worker what has happened since, recounts, and only then schedules.
func Open(ctx context.Context, options Options) (_ *Server, err error) {
	options.Rejoin = cmp.Or(options.Rejoin, DefaultRejoin)
	records, err := store.Open(storePath(options.Dir.Path))
	if err != nil {
		return nil, err
	}
	s := &Server{
		options: options, log: options.Log, store: records, writer: records.Writer(),
		requests: make(chan *request, maxBatch), stopped: make(chan struct{}),
		jobs: map[scheduler.JobID]*job{}, attempts: map[scheduler.AttemptID]*attempt{},
		readers: map[scheduler.AttemptID]*reader{}, nextBeat: scheduler.Never,
	}
	defer func() {
		if err != nil {
			_ = s.Close() // the first error is the one to tell
		}
	}()
	if records.Size() <= verifyAtOnce {
		if err := records.Verify(ctx); err != nil {
			return nil, err
		}
	}
	if s.marks, err = s.writer.Reader().Marks(); err != nil {
		return nil, err
	}
	s.clock, s.lastSeen = newClock(s.marks.Clock), s.marks.Clock
	s.marks.Clock = s.clock.now()
	if err := s.recallEngine(); err != nil {
		return nil, err
	}
	if err := s.loadConfig(ctx); err != nil {
		return nil, err
	}
	if s.worker, err = worker.Local(ctx, options.Dir.Path); err != nil {
		return nil, err
	}
	if err := s.restore(s.worker.Hello); err != nil {
		return nil, err
	}
	s.resync(s.worker)
	if err := s.turn(nil); err != nil {
		return nil, err
	}
	return s, nil
}

// restore rebuilds the scheduler and the open intervals from the store.
func (s *Server) restore(hello protocol.Hello) error {
	// The worker may be ahead of a store that came from a backup, and no number may be used twice.
	known := knownTo(hello)
	for id := range known {
		s.marks.LastAttempt = max(s.marks.LastAttempt, id)
	}
	s.marks.Clock = s.clock.now()
	s.core = scheduler.New(s.Config().At(Date(s.now())), s.now(), s.marks.LastAttempt)
	s.node = s.nodeOf(hello)
	s.core.SetNode(s.node)

	r := s.writer.Reader()
	stored, err := r.LiveAttempts()
	if err != nil {
		return err
	}
	live := map[scheduler.JobID][]scheduler.Attempt{}
	for _, a := range stored {
		a.Node = s.node.Name // the machine may have been renamed
		if !known[a.ID] && neverArrived(&a, hello) {
			a.Started, a.Since, a.Ran = s.now(), s.now(), 0 // the outage costs it neither time nor money
		}
		s.attempts[a.ID] = &attempt{Attempt: a}
		s.book.Restore(a.Attempt)
		live[a.Job] = append(live[a.Job], a.Attempt)
	}
	var refused error
	err = r.Unfinished(func(stored store.Job) bool {
		refused = s.restoreJob(&job{Job: stored}, live[stored.ID])
		delete(live, stored.ID)
		return refused == nil
	})
	if err := errors.Join(err, refused); err != nil {
		return err
	}
	if len(live) > 0 {
		return fmt.Errorf("%w: %s has running attempts of %d jobs that have ended or are missing; restore it from a backup",
			store.ErrDamaged, storePath(s.options.Dir.Path), len(live))
	}
	if err := s.restoreRemovedPools(r); err != nil {
		return err
	}
	recent, err := r.RecentUsage()
	if err == nil && len(recent.Usage) > 0 {
		s.core.RestoreUsage(recent.Usage, recent.AsOf)
	}
	return err
}

func (s *Server) restoreJob(j *job, live []scheduler.Attempt) error {
	if err := s.core.Restore(j.Job.Job, j.Progress, live); err != nil {
		return fmt.Errorf("%w: cannot take up job %d: %w; restore %s from a backup",
			store.ErrDamaged, j.ID, err, storePath(s.options.Dir.Path))
	}
	s.jobs[j.ID] = j
	if j.Service {
		s.engine.job = j
		s.touch(j)
	}
	if j.Attached {
		s.after(s.options.Rejoin, func() {
			if j.holder == nil {
				s.abandon(j)
			}
		})
	}
	return nil
}

// restoreRemovedPools gives each pool that is draining the settings that it last had.
func (s *Server) restoreRemovedPools(r store.Reader) error {
	live, undeclared := s.Config(), map[string]bool{}
	for _, j := range s.jobs {
		if live.Base().Pools.Find(j.Pool) == nil {
			undeclared[j.Pool] = true
		}
	}
	for version := live.Record.Version - 1; version > 0 && len(undeclared) > 0; version-- {
		record, err := r.Config(version)
		if err != nil {
			return err
		}
		earlier, err := ParseStored(record)
		if err != nil {
			continue // the history is no reason not to start
		}
		for name := range undeclared {
			if pool := earlier.Base().Pools.Find(name); pool != nil {
				s.core.RestorePool(pool)
				delete(undeclared, name)
			}
		}
	}
	return nil
}

// verifyMeanwhile stops the server if the store turns out to be damaged.
func (s *Server) verifyMeanwhile(ctx context.Context) {
	if err := s.store.Verify(ctx); err != nil && ctx.Err() == nil {
		s.post(func() { s.fail(err) })
	}
}
