//go:build linux

package server

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/allot/allot/internal/config"
	"github.com/allot/allot/internal/protocol"
	"github.com/allot/allot/internal/store"
	"github.com/allot/allot/placement"
	"github.com/allot/allot/pools"
	"github.com/allot/allot/scheduler"
)

// The refusals that concern the engine.
var (
	ErrEngineExists = errors.New("the engine has been started already")
	ErrUnprotected  = errors.New("the engine needs a pool that is not preemptible")
)

const (
	// The engine is restarted at once after a crash. Each further one soon after doubles a pause.
	firstCrashPause = 100 * time.Millisecond
	lastCrashPause  = 30 * time.Second
	steadyAfter     = time.Minute

	// engineHeadroom, in thousandths of a vcore, is for the threads that collect garbage and move
	// bytes. Without it they would get all of the engine's threads throttled whenever those are busy.
	engineHeadroom = 200
)

// Engine is how the job of the analytics engine stands: the one service that a server may have.
// It never changes.
type Engine struct {
	Job      store.Job       // zero if there has been none since the server started
	Attempt  int             // the number of the live attempt; 0 if there is none
	LastExit protocol.Exited // of the latest attempt to end under this server
	Changed  <-chan struct{} // closed once this is out of date
}

// Exists reports whether the engine's job has been submitted, and has not ended.
func (e *Engine) Exists() bool { return e.Job.ID != 0 && e.Job.Finished == 0 }

// engineBooks is what the loop keeps of the engine.
type engineBooks struct {
	job      *job // the latest, which may have ended
	lastExit protocol.Exited
	crashes  int // in quick succession
	changed  signal
}

// Engine returns how the engine's job stands, without troubling the loop.
func (s *Server) Engine() *Engine { return s.engineNow.Load() }

func (s *Server) publishEngine() {
	outdated := s.engine.changed
	s.engine.changed = signal{}
	now := &Engine{LastExit: s.engine.lastExit, Changed: s.engine.changed.next()}
	if j := s.engine.job; j != nil {
		now.Job = j.Job
		if a := s.attempts[j.Attempt]; a != nil {
			now.Attempt = a.Task.Attempts
		}
	}
	s.engineNow.Store(now)
	outdated.fire()
}

// recallEngine finds the engine's job before the scheduler exists, since it bears on the configuration.
func (s *Server) recallEngine() error {
	stored, err := s.writer.Reader().Service()
	if err == nil {
		s.engine.job = &job{Job: stored}
	} else if !errors.Is(err, store.ErrNotFound) {
		return err
	}
	s.publishEngine()
	return nil
}

// livePool returns the pool of an engine that has not ended, or "".
func (e *engineBooks) livePool() string {
	if e.job == nil || e.job.Finished != 0 {
		return ""
	}
	return e.job.Pool
}

// placeEngine applies no rule of placement.
func (s *Server) placeEngine(sub *Submission) (placement.Result, error) {
	if s.engine.livePool() != "" {
		return placement.Result{}, ErrEngineExists
	}
	placed, err := placement.Target(s.core.Config().Pools, sub.Owner, sub.Pool)
	if err == nil {
		err = checkProtected(placed.Pool)
	}
	return placed, err
}

func checkProtected(p *pools.Pool) error {
	if p.Preemptible {
		return fmt.Errorf("%w, and %s is preemptible; choose another, or have an admin run `allot pool set %[2]s preemptible=false`", ErrUnprotected, p.Name)
	}
	return nil
}

// checkShelters refuses a configuration that would leave an engine in that pool open to preemption.
func checkShelters(next *config.Config, pool string) error {
	if pool == "" {
		return nil
	}
	change := "makes preemptible"
	if p := next.Base().Pools.Find(pool); p == nil {
		change = "removes"
	} else if !p.Preemptible {
		return nil
	}
	return fmt.Errorf("%w, and runs in %s, which this change %s; first move its job with `allot move`, or run `allot engine stop`",
		ErrUnprotected, pool, change)
}

// CheckShelters returns the refusal that [Server.Reconfigure] would give for the engine's sake.
func (s *Server) CheckShelters(next *config.Config) error {
	if e := s.Engine(); e.Exists() {
		return checkShelters(next, e.Job.Pool)
	}
	return nil
}

// ParseConfig reads a whole new configuration. While the engine runs in its default pool, a file
// that has never heard of that pool keeps it.
func (s *Server) ParseConfig(name string, data []byte) (*config.Config, error) {
	parsed, err := config.Parse(name, data)
	if e := s.Engine(); err == nil && e.Exists() && e.Job.Pool == pools.FullName(config.EnginePool) {
		return parsed.WithEnginePool()
	}
	return parsed, err
}

// noteEngineExit counts an end of the engine's process.
func (s *Server) noteEngineExit(a *attempt, d scheduler.Decision) {
	if a.exit.Duration > steadyAfter {
		s.engine.crashes = 0
	}
	s.engine.lastExit = a.exit
	if d.Again {
		s.engine.crashes++
		s.log.Warn("the engine has ended, and is restarted", zap.Uint64("job", uint64(a.Job)),
			zap.String("outcome", string(d.Outcome)), zap.Int("exit code", d.Code))
	}
}

// startEngine sends an attempt of the engine to the worker. In a crash loop it waits first, while
// the attempt holds the room.
func (s *Server) startEngine(j *job, a *attempt) {
	if s.engine.crashes < 2 {
		s.start(j, a)
		return
	}
	s.after(min(firstCrashPause<<min(s.engine.crashes-2, 16), lastCrashPause), func() {
		if s.attempts[a.ID] == a && a.Worker == "" && a.Stopping == "" {
			s.start(j, a)
			s.writer.SaveAttempt(&a.Attempt)
		}
	})
}

// endUnsent ends an attempt that was told to stop while startEngine held it back.
func (s *Server) endUnsent(a *attempt) {
	id := uint64(a.ID)
	s.after(0, func() { s.exit(protocol.Exited{Attempt: id, ExitCode: -1, Stopped: true}, s.now()) })
}

// RestartEngine ends the engine's process, which then starts again in its room, as the worker's build.
func (s *Server) RestartEngine() error {
	return s.do(func() error {
		s.stop(cmp.Or(s.engine.job, &job{}).Attempt)
		return nil
	}, nil)
}

// headroomOf returns how far above its vcores a job's hard cap lies.
func headroomOf(j *job) int64 {
	if j.Service && j.Slot.VCores%pools.VCore == 0 {
		return engineHeadroom
	}
	return 0
}
