//go:build linux

package cgroup

import (
	"fmt"
	"math"
	"sync"
	"syscall"
	"time"

	"github.com/allot/allot/internal/protocol"
)

const (
	freezeTimeout = 5 * time.Second
	purgeTimeout  = 30 * time.Second

	firstSample = 20 * time.Millisecond // after the start, doubling up to one of the next two
	kernelLimit = 2 * time.Second       // samples only look for the peak
	watchLimit  = 100 * time.Millisecond

	// The worker's thread is inside the slot while it forks, and must be able to finish.
	minMemory    = 1 << 20
	minProcesses = 2
	minForkCPU   = 50

	// A slot is reused only after a task so small that what it leaves behind cannot matter.
	reusePeak = 4 << 20
	reuseHeld = 128 << 10
)

// A group is the mechanism behind one slot. A limit for which it has no controller is ignored
// here, having been reported by the manager.
type group interface {
	setLimits(memory, processes int64) error
	setCPU(CPU) error
	// fork calls start, which must fork with attr on this thread, so that the child is born inside.
	fork(attr *syscall.SysProcAttr, start func() (int, error)) (int, error)
	// adopt names the session leader that was forked before an exec.
	adopt(leader int)
	pids() []int
	populated() bool
	// freeze asks, and reports whether everything has stopped. It is called until that is so.
	freeze() (bool, error)
	thaw() error
	// kill sends SIGKILL to every process, frozen or not. It is called until none is left.
	kill()
	cpuTime() time.Duration
	// meter returns nil if the kernel does not account the group's memory.
	meter() *meter
	// reusable is false if a job has changed the group in a way that the next would notice.
	reusable() bool
	remove() error
}

// CPU is a slot's claim on the processors.
type CPU struct {
	Milli int64 // sets its weight against other slots
	Hard  bool  // and is also the most that it may use
}

// Limits are the size of a slot.
type Limits struct {
	CPU       CPU
	Memory    int64 // swap included
	Processes int64
}

// A place is a group that may serve one slot after another, and the limits that are written in it.
type place struct {
	group
	id      uint32
	written Limits
	used    bool
}

// State is all that a [Slot] must carry across an exec.
type State struct {
	ID          uint32
	Limits      Limits
	Leader      int
	Frozen      bool
	Killed      bool
	OutOfMemory bool
	CPUBefore   time.Duration // used by earlier tasks in this place
	PeakBefore  int64         // reached by earlier tasks, where the kernel cannot reset it
	Usage       protocol.Usage
}

// Slot holds the processes of one attempt. Its methods may be called from any goroutine. Its life
// is Acquire, Fork, Drain, Release.
type Slot struct {
	manager *Manager

	mu      sync.Mutex
	place   *place // nil once released
	state   State
	sampler *time.Timer
}

// Acquire returns an empty slot with its limits in force.
func (m *Manager) Acquire(limits Limits) (*Slot, error) {
	limits.Memory, limits.Processes = max(limits.Memory, minMemory), max(limits.Processes, minProcesses)
	p, err := m.take()
	if err != nil {
		return nil, err
	}
	s := &Slot{manager: m, place: p, state: State{ID: p.id, Limits: limits}}
	if p.used {
		s.state.CPUBefore = p.cpuTime()
		if meter := p.meter(); meter != nil {
			s.state.PeakBefore = meter.resetPeak()
		}
	}
	if err := p.prepare(limits); err != nil {
		if _ = p.remove(); p.used { // what was left in it may exceed a very small limit
			return m.Acquire(limits)
		}
		return nil, fmt.Errorf("cannot limit the slot: %w", err)
	}
	p.used = true
	return s, nil
}

func (p *place) prepare(limits Limits) error {
	if limits.Memory != p.written.Memory || limits.Processes != p.written.Processes {
		if err := p.setLimits(limits.Memory, limits.Processes); err != nil {
			return err
		}
	}
	limits.CPU.Milli = max(limits.CPU.Milli, minForkCPU)
	// Writing a cap also forgives what the last task had used of the current period.
	if limits.CPU != p.written.CPU || limits.CPU.Hard && limits.CPU.Milli < 1000 {
		if err := p.setCPU(limits.CPU); err != nil {
			return err
		}
	}
	p.written = limits
	return nil
}

// Adopt returns the slot that state describes, after an exec.
func (m *Manager) Adopt(state State) (*Slot, error) {
	p, err := m.place(state.ID)
	if err != nil {
		return nil, err
	}
	p.used, p.written = true, state.Limits
	p.adopt(state.Leader)
	s := &Slot{manager: m, place: p, state: state}
	s.mu.Lock()
	defer s.mu.Unlock()
	if state.Killed { // the exec may have cut it short
		s.kill()
	}
	s.sampleAfter(firstSample)
	return s, nil
}

// State returns what Adopt needs.
func (s *Slot) State() State {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state
}

// Fork calls start, which must fork with attr, so that the child is in the slot before its first
// instruction, and leads a session. The caller must be locked to a thread other than the main one,
// and must end that thread after an error. No other method may run meanwhile.
func (s *Slot) Fork(attr *syscall.SysProcAttr, start func() (int, error)) (int, error) {
	attr.Setsid = true
	pid, err := s.place.fork(attr, start)
	if err != nil {
		return 0, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.state.Leader = pid
	s.sampleAfter(firstSample)
	return pid, s.setCPU(s.state.Limits.CPU)
}

// SetCPU changes the slot's claim, and thaws it. With no vcores at all it freezes the slot, and
// returns once every process has stopped. If one has not in time, as in a hung system call, that is
// an error, and it stops when it can.
func (s *Slot) SetCPU(cpu CPU) error {
	if cpu.Milli == 0 {
		return s.freeze()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.place == nil || s.state.Killed {
		return nil
	}
	if err := s.setCPU(cpu); err != nil || !s.state.Frozen {
		return err
	}
	s.state.Frozen = false
	return s.place.thaw()
}

func (s *Slot) setCPU(cpu CPU) error {
	if cpu == s.place.written.CPU {
		return nil
	}
	if err := s.place.setCPU(cpu); err != nil {
		return fmt.Errorf("cannot set the slot's CPU: %w", err)
	}
	s.place.written.CPU, s.state.Limits.CPU = cpu, cpu
	return nil
}

func (s *Slot) freeze() (err error) {
	stopped := poll(freezeTimeout, func() (done bool) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.place == nil || s.state.Killed {
			return true
		}
		s.state.Frozen = true
		done, err = s.place.freeze()
		return done || err != nil
	})
	if !stopped {
		return fmt.Errorf("some process has not frozen after %v", freezeTimeout)
	}
	return err
}

// Signal sends sig to every process in the slot.
func (s *Slot) Signal(sig syscall.Signal) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.place != nil {
		signalAll(s.place.pids(), sig)
	}
}

// Kill sends SIGKILL to every process in the slot, frozen or not.
func (s *Slot) Kill() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.place != nil {
		s.kill()
	}
}

func (s *Slot) kill() {
	s.place.kill()
	s.state.Killed = true
	// Giving memory back takes CPU time, which a small cap would spread over minutes.
	_ = s.setCPU(CPU{Milli: max(s.state.Limits.CPU.Milli, 1000)})
}

// Empty reports whether every process has ended.
func (s *Slot) Empty() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.place == nil || !s.place.populated()
}

// Usage returns what the slot's processes have used so far.
func (s *Slot) Usage() protocol.Usage {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.place != nil {
		s.sample()
		s.measureCPU()
	}
	return s.state.Usage
}

func (s *Slot) measureCPU() {
	s.state.Usage.CPU = max(s.state.Usage.CPU, s.place.cpuTime()-s.state.CPUBefore)
}

func (s *Slot) sampleAfter(pause time.Duration) {
	limit := kernelLimit
	if s.place.meter() == nil {
		limit = watchLimit
	}
	s.sampler = time.AfterFunc(pause, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.place == nil {
			return
		}
		if !s.state.Frozen {
			s.sample()
		}
		s.sampleAfter(min(2*pause, limit))
	})
}

// sample notes the memory in use, and ends the job if it has run out. It returns the page cache.
func (s *Slot) sample() (cache int64) {
	var held int64
	var over bool
	if meter := s.place.meter(); meter != nil {
		held, cache = meter.read()
		over = meter.outOfMemory()
	} else {
		held = heldBy(recentPids(s.place.group), s.state.Limits.Memory)
		over = held > s.state.Limits.Memory
		s.measureCPU() // a watched process takes its time with it when it goes
	}
	s.state.Usage.Memory, s.state.Usage.PeakMemory = held, max(held, s.state.Usage.PeakMemory)
	if over && !s.state.OutOfMemory {
		s.state.OutOfMemory = true
		s.kill()
	}
	return cache
}

// Drain kills whatever the main process has left, and waits until the slot is empty, however long
// that takes. main is what wait4 said of that process. It returns the final usage, and whether the
// job ran out of memory.
func (s *Slot) Drain(main *syscall.Rusage) (usage protocol.Usage, outOfMemory bool) {
	poll(math.MaxInt64, func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		if !s.place.populated() {
			return true
		}
		s.sample()
		s.kill()
		return false
	})
	s.mu.Lock()
	defer s.mu.Unlock()
	u := &s.state.Usage
	if meter := s.place.meter(); meter != nil {
		cache := s.sample()
		s.measureCPU()
		// Samples miss a short peak. The kernel's own includes page cache, and the largest
		// process's includes mapped files, so believe only what both allow.
		if peak := meter.peak(); peak > s.state.PeakBefore {
			s.state.PeakBefore = peak
			if peak -= cache; !s.state.OutOfMemory {
				peak = min(peak, int64(main.Maxrss)<<10) //nolint:unconvert // 32 bits on some machines
			}
			u.PeakMemory = max(u.PeakMemory, peak)
		}
	}
	u.CPU = max(u.CPU, time.Duration(main.Utime.Nano()+main.Stime.Nano()))
	return *u, s.state.OutOfMemory
}

// Release gives back a slot that has been drained.
func (s *Slot) Release() error {
	s.mu.Lock()
	p, state := s.place, s.state
	s.place = nil
	if s.sampler != nil {
		s.sampler.Stop()
	}
	s.mu.Unlock()
	// Some kernels kill the next process that is forked into a cgroup that has been killed.
	clean := !state.Killed && !state.Frozen && state.PeakBefore < reusePeak && state.Usage.Memory < reuseHeld
	if clean && p.reusable() && s.manager.keep(p) {
		return nil
	}
	return p.remove()
}

// poll calls done, ever less often, until it is true or timeout has passed.
func poll(timeout time.Duration, done func() bool) bool {
	began := time.Now()
	for pause := 100 * time.Microsecond; !done(); pause = min(2*pause, 100*time.Millisecond) {
		if time.Since(began) > timeout {
			return false
		}
		time.Sleep(pause)
	}
	return true
}
