//go:build linux

package server

import (
	"fmt"
	"strconv"

	"go.uber.org/zap"

	"github.com/allot/allot/internal/accounting"
	"github.com/allot/allot/internal/protocol"
	"github.com/allot/allot/internal/store"
	"github.com/allot/allot/scheduler"
)

// A job is an unfinished job, as the loop holds it. Once it has ended it never changes again.
type job struct {
	store.Job
	command *store.Command // kept only while it runs: environments are large, and queues long
	holder  *Hold          // if it is attached, and its client is there

	touched bool
	lastEnd scheduler.Time // of the attempts that ended in this turn
	changed signal
	ended   signal
}

// An attempt is a live attempt, as the loop holds it.
type attempt struct {
	store.Attempt
	exit protocol.Exited // between the worker's report and the scheduler's decision
}

// A signal wakes goroutines that wait outside the loop. It costs nothing while none does.
type signal struct{ c chan struct{} }

func (s *signal) next() <-chan struct{} {
	if s.c == nil {
		s.c = make(chan struct{})
	}
	return s.c
}

func (s *signal) fire() {
	if s.c != nil {
		close(s.c)
		s.c = nil
	}
}

// touch has a job stored in this turn, and its followers told.
func (s *Server) touch(j *job) {
	if !j.touched {
		j.touched, s.touched = true, append(s.touched, j)
	}
}

// record writes a decision down, and queues what the worker must do about it.
func (s *Server) record(d scheduler.Decision) {
	j := s.jobs[d.Job]
	s.touch(j)
	if d.Kind == scheduler.Finished {
		j.State, j.Progress, j.Finished = d.Outcome, *d.Final, s.now()
		j.Progress.ExitCode = d.Code
		if j.lastEnd != 0 { // which is earlier if it ended while the server was away
			j.Finished = j.lastEnd
		}
		return
	}
	if closed, ok := s.book.Record(d); ok {
		s.writer.AddInterval(closed)
		j.Charged.Add(closed)
	}
	if d.Kind == scheduler.Start {
		s.attempts[d.Attempt.ID] = &attempt{}
	}
	a := s.attempts[d.Attempt.ID]
	a.Attempt.Attempt = d.Attempt
	if d.Preemption {
		s.notePreemption(j, a)
	}
	switch d.Kind {
	case scheduler.Start:
		s.marks.LastAttempt, j.Attempt = max(s.marks.LastAttempt, a.ID), a.ID
		if j.Started == 0 {
			j.Started = a.Started
		}
		if j.Service {
			s.startEngine(j, a)
		} else {
			s.start(j, a)
		}
	case scheduler.Resize:
		s.send(protocol.SetCPU{Attempt: uint64(a.ID), Granted: a.VCores})
	case scheduler.Stop:
		if s.stop(a.ID); j.Service && a.Worker == "" {
			s.endUnsent(a)
		}
	case scheduler.Ended:
		s.recordEnd(j, a, d)
	default:
	}
	s.writer.SaveAttempt(&a.Attempt)
}

func (s *Server) notePreemption(j *job, a *attempt) {
	if claimant := s.jobs[a.For]; claimant != nil {
		j.Cause.GaveWayTo = store.Claimant{Job: claimant.ID, User: claimant.User, Pool: claimant.Pool}
	}
	s.log.Debug("preempted", zap.Uint64("job", uint64(j.ID)), zap.Uint64("for", uint64(a.For)))
}

func (s *Server) recordEnd(j *job, a *attempt, d scheduler.Decision) {
	a.Outcome, a.Again, a.ExitCode, a.OutputBytes = d.Outcome, d.Again, d.Code, a.exit.OutputBytes
	a.Used = store.Used{CPU: a.exit.CPU, PeakMemory: a.exit.PeakMemory}
	s.writer.Settle(a.ID, accounting.Loses(d), a.Used)
	j.Used.Add(a.Used)
	j.lastEnd = max(j.lastEnd, a.Since)
	if d.Outcome != scheduler.Succeeded && !d.Again && j.Progress.Outcome == "" {
		j.Progress.Outcome = d.Outcome
		j.Cause.Task, j.Cause.Signal = a.Task.Index, int(a.exit.Signal)
		j.Cause.PeakMemory, j.Cause.Failure = a.exit.PeakMemory, a.exit.Failure
	}
	delete(s.attempts, a.ID)
	if j.Service {
		s.noteEngineExit(a, d)
	}
	if j.Attached {
		s.awaitReader(a.ID)
	}
}

// start sends an attempt to the worker, if there is one. The caller stores the attempt.
func (s *Server) start(j *job, a *attempt) {
	if s.worker == nil {
		return
	}
	if j.command == nil {
		command, err := s.writer.Reader().Command(j.ID)
		if err != nil {
			s.fail(fmt.Errorf("cannot read the command of job %d: %w", j.ID, err))
			return
		}
		j.command = &command
	}
	c := j.command
	a.Worker = s.hello.Incarnation
	s.send(protocol.Start{
		Attempt: uint64(a.ID), Job: strconv.FormatUint(uint64(j.ID), 10),
		Task: j.FirstIndex + int64(a.Task.Index), Number: a.Task.Attempts,
		Argv: c.Argv, Env: c.Env, Dir: c.Dir, Umask: c.Umask, UID: c.UID, GID: c.GID, Groups: c.GIDs,
		MilliCPU: a.Slot.VCores, Granted: a.VCores, Burst: a.Burst, Memory: a.Slot.Memory * mebibyte, GPUs: a.GPUs,
		Attached: j.Attached, MergeOutput: c.MergeOutput, Self: j.Service, Headroom: headroomOf(j),
	})
}

func (s *Server) stop(id scheduler.AttemptID) {
	s.send(protocol.Stop{Attempt: uint64(id), Grace: s.core.Config().Preemption.Grace})
}

// saveTouched stores each job that this turn changed, once.
func (s *Server) saveTouched() {
	for _, j := range s.touched {
		status, unfinished := s.core.Job(j.ID)
		if unfinished {
			j.State, j.Pool = status.State, status.Pool
			j.Progress, _ = s.core.Progress(j.ID)
		}
		if status.Running == 0 {
			j.command = nil
		}
		s.writer.SaveJob(&j.Job)
	}
}

// announceTouched wakes whoever follows the jobs that this turn changed.
func (s *Server) announceTouched() {
	for _, j := range s.touched {
		j.touched, j.lastEnd = false, 0
		if j.Finished != 0 {
			delete(s.jobs, j.ID)
			j.ended.fire()
		}
		j.changed.fire()
	}
	s.touched = nil
}
