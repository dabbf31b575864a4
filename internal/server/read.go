//go:build linux

package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/allot/allot/client"
	"github.com/allot/allot/internal/protocol"
	"github.com/allot/allot/internal/store"
	"github.com/allot/allot/internal/view"
	"github.com/allot/allot/scheduler"
)

const (
	// listChunk is how many jobs a listing reads in one turn of the loop.
	listChunk = 256
	// recheckWait is how often a follower asks again why a job waits: that changes with other jobs.
	recheckWait = time.Second
	// arrayPause gathers the changes of an array, which may come by the thousand each second.
	arrayPause = 50 * time.Millisecond
)

// Standing is how a job stands at one moment. Its charge includes the intervals that are open.
type Standing struct {
	store.Job
	Status scheduler.JobStatus // zero once it has ended
	Wait   *client.Wait        // the limit that binds, if any; [Copy.Wait] tells more
}

func (s *Server) standing(j *job) Standing {
	standing := Standing{Job: j.Job}
	if j.Finished != 0 {
		return standing
	}
	standing.Status, _ = s.core.Job(j.ID)
	for _, a := range s.core.Attempts(j.ID) {
		if open, ok := s.book.OpenOf(a.ID, s.now()); ok {
			standing.Charged.Add(open)
		}
	}
	if status := standing.Status; status.Waiting+status.Suspended+status.Throttled > 0 {
		standing.Wait = view.Wait(s.core.Reason(j.ID), s.now(), s.core.Job)
	}
	return standing
}

// finished reads a job that the loop does not hold.
func (s *Server) finished(ctx context.Context, id scheduler.JobID) (standing Standing, err error) {
	err = s.store.Read(ctx, func(r store.Reader) (err error) {
		standing.Job, err = r.Job(id)
		return err
	})
	// An unfinished one was submitted only after the loop was asked for it.
	if errors.Is(err, store.ErrNotFound) || err == nil && standing.Finished == 0 {
		err = fmt.Errorf("%w: %d; `allot jobs` lists them", ErrNoJob, id)
	}
	return standing, err
}

// Job returns how a job stands.
func (s *Server) Job(ctx context.Context, id scheduler.JobID) (standing Standing, err error) {
	err = s.Follow(ctx, id, func(now Standing) (bool, error) {
		standing = now
		return false, nil
	})
	return standing, err
}

// Follow calls see with how a job stands, and again whenever that may have changed, until the job
// has ended or see wants no more.
func (s *Server) Follow(ctx context.Context, id scheduler.JobID, see func(Standing) (more bool, _ error)) error {
	var j *job
	var ended <-chan struct{}
	for {
		var standing Standing
		var changed <-chan struct{}
		err := ErrEnded
		if !isClosed(ended) {
			err = s.do(nil, func() {
				if held := s.jobs[id]; held != nil {
					j, ended, changed = held, held.ended.next(), held.changed.next()
					standing = s.standing(j)
				}
			})
		}
		switch {
		case changed != nil:
		case isClosed(ended): // which holds even if the server has stopped since
			standing, err = Standing{Job: j.Job}, nil
		case err == nil:
			standing, err = s.finished(ctx, id)
		}
		if err != nil {
			return err
		}
		if more, err := see(standing); !more || err != nil || standing.Finished != 0 {
			return err
		}
		if err := s.awaitChange(ctx, standing, changed, ended); err != nil {
			return err
		}
	}
}

func (s *Server) awaitChange(ctx context.Context, last Standing, changed, ended <-chan struct{}) error {
	var recheck <-chan time.Time
	if last.Wait != nil {
		recheck = time.After(recheckWait)
	}
	select {
	case <-changed:
	case <-recheck:
	case <-s.stopped:
	case <-ctx.Done():
		return ctx.Err()
	}
	if last.Tasks > 1 {
		select {
		case <-ended:
		case <-time.After(arrayPause):
		}
	}
	return nil
}

// Await returns a job once it has ended.
func (s *Server) Await(ctx context.Context, id scheduler.JobID) (Standing, error) {
	var j *job
	var ended <-chan struct{}
	err := s.do(nil, func() {
		if j = s.jobs[id]; j != nil {
			ended = j.ended.next()
		}
	})
	if err != nil {
		return Standing{}, err
	}
	if j == nil {
		return s.finished(ctx, id)
	}
	select {
	case <-ended:
	case <-s.stopped:
	case <-ctx.Done():
		return Standing{}, ctx.Err()
	}
	if !isClosed(ended) {
		return Standing{}, ErrStopped
	}
	return Standing{Job: j.Job}, nil
}

// Jobs returns the jobs that match, by id: all that are unfinished, and at most so many of the last
// to end. The loop runs match, which must be quick.
func (s *Server) Jobs(ctx context.Context, match func(*store.Job) bool, finished int) ([]Standing, error) {
	var held []*job
	err := s.do(nil, func() {
		for _, j := range s.jobs {
			if match(&j.Job) {
				held = append(held, j)
			}
		}
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(held, func(a, b *job) int { return cmp.Compare(a.ID, b.ID) }) // an id never changes

	all := make([]Standing, 0, len(held))
	for chunk := range slices.Chunk(held, listChunk) {
		err := s.do(nil, func() {
			for _, j := range chunk {
				all = append(all, s.standing(j))
			}
		})
		if err != nil {
			return nil, err
		}
	}
	all = slices.DeleteFunc(all, func(j Standing) bool { return j.Finished != 0 || !match(&j.Job) })

	var ended []Standing
	if finished > 0 {
		err = s.store.Scan(ctx, func(r store.Reader) error {
			return r.Finished(func(j store.Job) bool {
				if match(&j) {
					ended = append(ended, Standing{Job: j})
				}
				return len(ended) < finished
			})
		})
	}
	// A job that ended between the two readings is in both, and the later one is kept.
	all = append(ended, all...)
	slices.SortStableFunc(all, func(a, b Standing) int { return cmp.Compare(a.ID, b.ID) })
	return slices.CompactFunc(all, func(a, b Standing) bool { return a.ID == b.ID }), err
}

// Pools returns where each pool stands.
func (s *Server) Pools() (shown []client.Pool, err error) {
	err = s.do(nil, func() { shown = view.Pools(s.core.Pools(), s.now()) })
	return shown, err
}

// Node is where a node stands, and what is known of its worker.
type Node struct {
	scheduler.NodeStatus
	Worker    protocol.Hello // without its lists
	Reachable bool
}

// Nodes returns where each node stands.
func (s *Server) Nodes() (nodes []Node, err error) {
	err = s.do(nil, func() {
		for _, n := range s.core.Nodes() {
			nodes = append(nodes, Node{n, s.hello, s.worker != nil})
		}
	})
	return nodes, err
}
