//go:build linux

package server

import (
	"context"
	"fmt"
	"io"

	"github.com/allot/allot/internal/store"
	"github.com/allot/allot/scheduler"
)

// AllTasks chooses every task of a job.
const AllTasks = -1

// logPage is how many attempts are read at a time, so that a slow reader holds no connection to the store.
const logPage = 512

// Logs writes the output of a job's attempts, each whole, in the order in which they started. The
// task is counted from 0. With follow, it goes on until the job or that task has ended for good.
func (s *Server) Logs(ctx context.Context, id scheduler.JobID, task int, follow bool, to io.Writer) error {
	var after scheduler.AttemptID
	return s.Follow(ctx, id, func(Standing) (bool, error) {
		for {
			page, err := s.attemptsAfter(ctx, id, after)
			if err != nil {
				return false, err
			}
			for _, a := range page {
				if task == AllTasks || a.Task.Index == task {
					if err := s.output(ctx, &a, follow, to); err != nil {
						return false, err
					}
				}
				after = a.ID
			}
			if len(page) < logPage {
				break
			}
		}
		if !follow || task == AllTasks {
			return follow, nil
		}
		over, err := s.taskIsOver(ctx, id, task, after)
		return !over, err
	})
}

func (s *Server) attemptsAfter(ctx context.Context, id scheduler.JobID, after scheduler.AttemptID) (page []store.Attempt, err error) {
	err = s.store.Read(ctx, func(r store.Reader) error {
		return r.Attempts(id, after, func(a store.Attempt) bool {
			page = append(page, a)
			return len(page) < logPage
		})
	})
	return page, err
}

// taskIsOver reports whether a task has ended for good, in an attempt no later than upTo.
func (s *Server) taskIsOver(ctx context.Context, id scheduler.JobID, task int, upTo scheduler.AttemptID) (over bool, err error) {
	err = s.store.Read(ctx, func(r store.Reader) error {
		return r.Attempts(id, 0, func(a store.Attempt) bool {
			over = a.ID <= upTo && a.Task.Index == task && a.Outcome != "" && !a.Again
			return !over
		})
	})
	return over, err
}

func (s *Server) output(ctx context.Context, a *store.Attempt, follow bool, to io.Writer) error {
	if a.Outcome != "" && a.OutputBytes == 0 && a.ExitCode >= 0 { // a lost one was never counted
		return nil
	}
	w, err := s.connection()
	if err != nil {
		return err
	}
	from, err := w.Output(uint64(a.ID), follow)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrNoWorker, err)
	}
	defer from.Close()
	defer context.AfterFunc(ctx, func() { _ = from.Close() })()
	if _, err = io.Copy(to, from); err != nil {
		return fmt.Errorf("%w: %w", ErrNoWorker, err)
	}
	return nil
}
