//go:build linux

package worker

import (
	"cmp"
	"errors"
	"math"
	"sync"
	"syscall"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sys/unix"

	"github.com/allot/allot/internal/cgroup"
	"github.com/allot/allot/internal/protocol"
)

const (
	// A frozen job cannot hear Ctrl-C, so a signal from its client lends it a little CPU. It is too
	// little to be worth catching the signal for.
	loanMilli = 50
	loanTime  = time.Second

	leftoverPoll = 20 * time.Millisecond
	never        = time.Duration(math.MaxInt64)
)

// progress is where an attempt has got to. Its instants are readings of uptime, which mean the
// same after an exec and do not jump with the wall clock.
type progress struct {
	ID       uint64
	MilliCPU int64
	Headroom int64
	Burst    bool
	Started  time.Time
	Began    time.Duration
	PID      int
	Main     *death // of the main process, once it is reaped

	Granted   int64
	LoanUntil time.Duration
	Stopping  bool
	Lost      bool
	Signal    syscall.Signal // still to be sent
	KillAt    time.Duration
}

// An attempt is one run of one task. Its own goroutine takes it through run; others only change
// its progress, and wake that goroutine to make it so.
type attempt struct {
	w      *worker
	output *output
	client *client // nil unless attached
	pipes  pipes
	wake   chan struct{}

	mu sync.Mutex
	progress
	slot *cgroup.Slot // set once the fork is over
}

func uptime() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // this clock always exists
	return time.Duration(now.Nano())
}

// newAttempt is called under w.mu.
func (w *worker) newAttempt(p progress, attached bool) *attempt {
	a := &attempt{w: w, progress: p, wake: make(chan struct{}, 1)}
	a.output = &output{path: w.home.output(p.ID), log: w.log, limit: w.batchCap}
	if attached {
		a.output.limit = w.attachedCap
	}
	w.live[p.ID] = a
	return a
}

func (a *attempt) change(edit func(*progress)) {
	a.mu.Lock()
	edit(&a.progress)
	a.mu.Unlock()
	select {
	case a.wake <- struct{}{}:
	default:
	}
}

func (a *attempt) grant(milli int64) { a.change(func(p *progress) { p.Granted = milli }) }
func (a *attempt) reaped(d death)    { a.change(func(p *progress) { p.Main = &d }) }

func (a *attempt) stop(sig syscall.Signal, grace time.Duration, lost bool) {
	now := uptime()
	killAt := now + min(grace, never-now-1)
	a.change(func(p *progress) {
		switch {
		case p.Stopping:
			p.KillAt = min(p.KillAt, killAt)
		case p.Main == nil:
			p.Stopping, p.Lost, p.Signal, p.KillAt = true, lost, cmp.Or(sig, unix.SIGTERM), killAt
		}
	})
}

// interrupt passes a client's signal to the job's process group, as a terminal would.
func (a *attempt) interrupt(sig syscall.Signal) {
	a.change(func(p *progress) {
		if p.Main == nil {
			_ = unix.Kill(-p.PID, sig)
			p.LoanUntil = uptime() + loanTime
		}
	})
}

func (a *attempt) describe() protocol.Live {
	a.mu.Lock()
	defer a.mu.Unlock()
	return protocol.Live{Attempt: a.ID, Started: a.Started, Granted: a.Granted, Stopping: a.Stopping}
}

func (a *attempt) usage() protocol.Usage {
	a.mu.Lock()
	slot := a.slot
	a.mu.Unlock()
	if slot == nil {
		return protocol.Usage{}
	}
	return slot.Usage()
}

// cpu is what the slot should have now.
func (p *progress) cpu(now time.Duration) cgroup.CPU {
	switch {
	case p.Granted >= p.MilliCPU:
		return cgroup.CPU{Milli: p.MilliCPU + p.Headroom, Hard: !p.Burst}
	case p.Granted > 0:
		return cgroup.CPU{Milli: p.Granted, Hard: true}
	case p.Stopping: // it needs its vcores to save its work
		return cgroup.CPU{Milli: p.MilliCPU, Hard: true}
	case now < p.LoanUntil:
		return cgroup.CPU{Milli: min(loanMilli, p.MilliCPU), Hard: true}
	}
	return cgroup.CPU{}
}

func (a *attempt) run(spec protocol.Start) {
	err := a.launch(spec)
	if err != nil {
		a.finish(err)
	}
	a.w.mu.Lock()
	a.w.starting--
	a.w.changed()
	a.w.mu.Unlock()
	if err == nil {
		a.supervise()
	}
}

// supervise follows a forked attempt to its end.
func (a *attempt) supervise() {
	a.startPumps()
	var timer <-chan time.Time
	for applied := (cgroup.CPU{Milli: -1}); ; timer = nil {
		wait, over := a.step(&applied)
		if over {
			break
		}
		if wait != never {
			timer = time.After(wait)
		}
		select {
		case <-a.wake:
		case <-timer:
		}
	}
	a.finish(nil)
}

// step makes the slot as progress says. It returns when to look again, unless the attempt is over.
func (a *attempt) step(applied *cgroup.CPU) (wait time.Duration, over bool) {
	a.w.gate.RLock()
	defer a.w.gate.RUnlock()
	now := uptime()
	a.mu.Lock()
	p := a.progress
	a.Signal = 0
	a.mu.Unlock()

	inGrace := p.Stopping && now < p.KillAt
	if p.Main != nil && (!inGrace || a.slot.Empty()) {
		return 0, true
	}
	if p.Stopping && !inGrace {
		a.slot.Kill()
		return never, false
	}
	if p.Signal != 0 { // before any thaw, so that a frozen job does no more work first
		a.slot.Signal(p.Signal)
		a.slot.Signal(unix.SIGCONT)
	}
	if cpu := p.cpu(now); cpu != *applied {
		*applied = cpu
		if err := a.slot.SetCPU(cpu); err != nil {
			a.w.log.Warn("cannot change an attempt's vcores", zap.Uint64("attempt", p.ID), zap.Error(err))
		}
	}
	switch {
	case p.Main != nil: // a shell dies at once, and its child is still owed the grace
		return min(leftoverPoll, p.KillAt-now), false
	case inGrace:
		return p.KillAt - now, false
	case now < p.LoanUntil:
		return p.LoanUntil - now, false
	}
	return never, false
}

// finish empties the slot and reports the outcome. failed is why the attempt did not start.
func (a *attempt) finish(failed error) {
	a.mu.Lock()
	p := a.progress
	a.mu.Unlock()
	main := cmp.Or(p.Main, &death{})
	var usage protocol.Usage
	e := protocol.Exited{Attempt: p.ID, ExitCode: main.Status.ExitStatus(), Stopped: p.Stopping, Lost: p.Lost}
	if a.slot != nil {
		usage, e.OutOfMemory = a.slot.Drain(&main.Usage)
	}
	e.Ended, e.Duration, e.CPU, e.PeakMemory = time.Now(), uptime()-p.Began, usage.CPU, usage.PeakMemory
	switch {
	case e.Lost:
		e.ExitCode = -1
	case e.OutOfMemory: // whatever a parent made of its child's death
		e.ExitCode, e.Signal = 128+int(unix.SIGKILL), unix.SIGKILL
	case failed != nil:
		e.ExitCode, e.Failure = cannotExecute, failed.Error()
		if errors.As(failed, new(missing)) {
			e.ExitCode = notFound
		}
	case main.Status.Signaled():
		e.ExitCode, e.Signal = 128+int(main.Status.Signal()), main.Status.Signal()
	}

	defer a.pipes.close()
	a.w.gate.RLock()
	defer a.w.gate.RUnlock()
	stdinRead := a.flushPipes()
	if e.Failure != "" {
		a.output.write([]byte("allot: " + e.Failure + "\n"))
	}
	e.OutputBytes = a.output.close()
	a.w.mu.Lock()
	a.w.report(e)
	if a.client != nil {
		a.client.exit(e, stdinRead)
	}
	a.w.mu.Unlock()
	if a.slot == nil {
		return
	}
	if err := a.slot.Release(); err != nil {
		a.w.log.Warn("cannot remove a slot", zap.Uint64("attempt", p.ID), zap.Error(err))
	}
}
