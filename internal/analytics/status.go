//go:build linux

package analytics

import (
	"context"
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/allot/allot/client"
	"github.com/allot/allot/internal/enginehost"
	"github.com/allot/allot/internal/server"
	"github.com/allot/allot/internal/view"
	"github.com/allot/allot/internal/worker"
	"github.com/allot/allot/pools"
)

// Status says where the engine stands.
func (s *Service) Status(ctx context.Context) client.Engine {
	job := s.Server.Engine()
	if !job.Exists() {
		shown := client.Engine{State: client.EngineStopped}
		if by := job.Job.Cause.CancelledBy; by != "" {
			shown.Reason = "it was stopped by " + by
		}
		return shown
	}
	shown := client.Engine{
		Job: client.JobID(job.Job.ID), User: job.Job.User, Pool: job.Job.Pool, Slot: view.Resources(job.Job.Slot), Restarts: max(job.Attempt-1, 0),
	}
	shown.RunningQueries, shown.WaitingQueries = s.gate.Counts()
	if job.LastExit.Attempt != 0 {
		shown.Reason = "it was last restarted because it " + howItEnded(job)
	}
	switch {
	case job.Job.Progress.Cancelled:
		shown.State, shown.Reason = client.EngineStopping, "it was stopped by "+job.Job.Cause.CancelledBy
	case job.Attempt == 0:
		shown.State = client.EngineWaiting
		if standing, _ := s.Server.Job(ctx, job.Job.ID); standing.Wait != nil {
			shown.Reason = standing.Wait.Message
		}
	case s.addProcess(ctx, &shown):
		shown.State = client.EngineRunning
	case job.Attempt == 1:
		shown.State = client.EngineStarting
	default:
		shown.State = client.EngineRestarting
	}
	return shown
}

// addProcess adds what the engine says of itself, and reports whether it answers.
func (s *Service) addProcess(ctx context.Context, shown *client.Engine) bool {
	l := s.linked.Load().link
	if l == nil {
		return false
	}
	reply, err := l.ask(ctx, enginehost.Request{Status: true})
	if err != nil {
		return false
	}
	now := reply.Status
	shown.PID, shown.Started, shown.Threads = now.PID, now.Started.UTC(), now.Threads
	shown.CacheBytes, shown.CacheCapacity = now.Cached, now.CacheCapacity
	shown.WorkingBytes, shown.WorkingBudget = now.Working, now.Budget
	if now.Build != worker.Build() {
		shown.Notes = []string{"the engine runs another build of Allot than the server; stop and start it to change that"}
	}
	return true
}

// howItEnded completes a sentence about the engine's last process.
func howItEnded(job *server.Engine) string {
	switch exit := job.LastExit; {
	case exit.Lost:
		return "was lost with the worker or the machine"
	case exit.OutOfMemory:
		return "reached its memory limit of " + pools.Memory.Format(job.Job.Slot.Memory)
	case exit.Failure != "":
		return "could not be run (" + exit.Failure + ")"
	case exit.Signal != 0:
		return fmt.Sprintf("was killed by signal %d (%s)", exit.Signal, unix.SignalName(exit.Signal))
	default:
		return fmt.Sprintf("exited with code %d", exit.ExitCode)
	}
}

// noEngine says why there is nothing to answer a query.
func (s *Service) noEngine(ctx context.Context) error {
	switch now := s.Status(ctx); now.State {
	case client.EngineStopped, client.EngineStopping:
		return client.Errorf(client.CodeNoEngine, "the engine is not running; an admin starts it with `allot engine start`")
	case client.EngineWaiting:
		return client.Errorf(client.CodeNoEngine, "the engine is not running yet, as it waits for room: %s", now.Reason)
	default:
		return client.Errorf(client.CodeNoEngine, "the engine is %s, and does not answer yet; try again, or see `allot engine status`", now.State)
	}
}

// engineLost says why the engine went away under a query.
func (s *Service) engineLost() error {
	if job := s.Server.Engine().Job; job.Progress.Cancelled {
		return client.Errorf(client.CodeEngineLost, "the engine was stopped by %s while the query ran", job.Cause.CancelledBy)
	}
	return client.Errorf(client.CodeEngineLost, "the engine crashed while the query ran, and is being restarted; "+
		"run the query again, and see `allot engine status` for the cause")
}
