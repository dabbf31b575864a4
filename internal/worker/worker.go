//go:build linux

package worker

import (
	"context"
	"maps"
	"net"
	"os"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/allot/allot/internal/cgroup"
	"github.com/allot/allot/internal/protocol"
)

// worker is the [protocol.Handler]. Locks are taken in the order gate, mu, then an attempt's.
type worker struct {
	settings
	log         *zap.Logger
	home        home
	build       string
	incarnation string
	lock        *os.File
	listener    net.Listener
	slots       *cgroup.Manager
	spawner     *spawner
	reaper      *reaper
	journal     *journal
	quit        chan string // why

	// gate is held for reading around each step that moves something out of the kernel and into
	// memory, such as reaping a child or reading a pipe. An upgrade shuts it, and so finds every
	// attempt between steps.
	gate sync.RWMutex

	mu       sync.Mutex
	live     map[uint64]*attempt
	clients  map[uint64]*client
	starting int // live attempts that are not yet forked
	server   *protocol.Server
	closing  bool
	idle     *time.Timer
	change   beacon
}

// A beacon wakes those who wait for a change, and costs nothing when nobody does. Its owner's lock
// guards it.
type beacon struct{ waiters chan struct{} }

func (b *beacon) next() <-chan struct{} {
	if b.waiters == nil {
		b.waiters = make(chan struct{})
	}
	return b.waiters
}

func (b *beacon) fire() {
	if b.waiters != nil {
		close(b.waiters)
		b.waiters = nil
	}
}

// changed follows every change to what mu guards.
func (w *worker) changed() {
	w.change.fire()
	idle := w.server == nil && len(w.live) == 0 && len(w.clients) == 0
	switch {
	case idle && w.idle == nil:
		w.idle = time.AfterFunc(w.idleExit, w.expire)
	case !idle && w.idle != nil:
		w.idle.Stop()
		w.idle = nil
	}
}

func (w *worker) expire() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.idle != nil { // no server has come at the last moment
		w.closing = true
		w.end("no server and nothing to do")
	}
}

// await reports whether holds, which is called under mu, became true in time.
func (w *worker) await(ctx context.Context, timeout time.Duration, holds func() bool) bool {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	w.mu.Lock()
	defer w.mu.Unlock()
	for !holds() {
		if ctx.Err() != nil {
			return false
		}
		change := w.change.next()
		w.mu.Unlock()
		select {
		case <-change:
		case <-ctx.Done():
		}
		w.mu.Lock()
	}
	return true
}

func (w *worker) end(why string) {
	select {
	case w.quit <- why:
	default:
	}
}

func (w *worker) hello() protocol.Hello {
	host, _ := os.Hostname()
	hello := protocol.Hello{
		Build:       w.build,
		Incarnation: w.incarnation,
		Host:        host,
		PID:         os.Getpid(),
		Capacity:    w.slots.Capacity(),
		Enforcement: w.slots.Enforcement(),
		Outcomes:    w.journal.outcomes(),
		Attached:    slices.Sorted(maps.Keys(w.clients)),
	}
	for _, id := range slices.Sorted(maps.Keys(w.live)) {
		hello.Live = append(hello.Live, w.live[id].describe())
	}
	return hello
}

func (w *worker) find(id uint64) *attempt {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.live[id]
}

// knows is called under mu.
func (w *worker) knows(id uint64) bool { return w.live[id] != nil || w.journal.knows(id) }

// Handle never waits for an attempt: each has a goroutine that does what it is told.
func (w *worker) Handle(command protocol.Command) {
	switch c := command.(type) {
	case protocol.Start:
		w.start(c)
	case protocol.SetCPU:
		if a := w.find(c.Attempt); a != nil {
			a.grant(c.Granted)
		}
	case protocol.Stop:
		if a := w.find(c.Attempt); a != nil {
			a.stop(c.Signal, c.Grace, false)
		}
	case protocol.Forget:
		w.journal.forget(c.Attempt)
	case protocol.Detach:
		w.detach(c.Attempt)
	case protocol.RemoveOutput:
		go w.removeOutput(c.Attempts)
	case protocol.Upgrade:
		w.log.Error("cannot upgrade", zap.String("to", c.Path), zap.Error(w.upgrade(c.Path)))
		w.hangUp()
	case protocol.Shutdown:
		w.end("shut down by the server")
	}
}

func (w *worker) hangUp() {
	w.mu.Lock()
	server := w.server
	w.mu.Unlock()
	_ = server.Close()
}

func (w *worker) start(spec protocol.Start) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.knows(spec.Attempt) {
		return
	}
	if w.closing {
		w.report(protocol.Exited{Attempt: spec.Attempt, Ended: time.Now(), ExitCode: -1, Lost: true})
		return
	}
	a := w.newAttempt(progress{
		ID:       spec.Attempt,
		MilliCPU: spec.MilliCPU,
		Headroom: spec.Headroom,
		Burst:    spec.Burst,
		Granted:  spec.Granted,
		Started:  time.Now(),
		Began:    uptime(),
	}, spec.Attached)
	if spec.Attached {
		a.client = w.newClient(spec.Attempt, clientState{})
	}
	w.starting++
	w.changed()
	go a.run(spec)
}

// report is called under mu, so that a Hello has either the attempt or its outcome.
func (w *worker) report(outcome protocol.Exited) {
	w.journal.add(outcome)
	if w.server != nil {
		w.server.Report(outcome)
	}
	delete(w.live, outcome.Attempt)
	w.changed()
}

// Measure implements [protocol.Handler].
func (w *worker) Measure() map[uint64]protocol.Usage {
	w.mu.Lock()
	live := maps.Clone(w.live)
	w.mu.Unlock()
	usage := make(map[uint64]protocol.Usage, len(live))
	for id, a := range live {
		usage[id] = a.usage()
	}
	return usage
}
