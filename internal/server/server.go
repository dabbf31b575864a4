//go:build linux

// Package server joins the scheduler, the store and the worker. One goroutine, the loop, owns the
// scheduler: it takes the events that have gathered, decides, commits, and only then answers and
// acts. So what it has acknowledged is never lost, and the worker does nothing that a restarted
// server would not know of. Who may do what is the caller's business, placement apart.
// Start reading at [Server.turn], then [Open].
package server

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/allot/allot/internal/accounting"
	"github.com/allot/allot/internal/protocol"
	"github.com/allot/allot/internal/store"
	"github.com/allot/allot/scheduler"
)

// The errors that callers tell apart, beside those of the scheduler and of placement.
var (
	ErrStopped  = errors.New("the server is stopping")
	ErrNoWorker = errors.New("the server is reconnecting to its worker")
	ErrNoJob    = errors.New("no such job")
	ErrEnded    = errors.New("the job has ended")
	ErrKeyInUse = errors.New("the key is in use")
	ErrStale    = errors.New("the configuration has changed")
)

const (
	// maxBatch bounds one turn, and so how long the first request in it waits.
	maxBatch = 1024
	// heartbeat is how often a busy server notes the time, which is what a reboot can leave uncharged.
	heartbeat = time.Minute
	// DefaultRejoin is how long the client of an attached job has to come back after a restart.
	DefaultRejoin = time.Minute
)

// Options are what a server is started with.
type Options struct {
	Dir            *Dir
	ConfigFile     string                 // absolute, or empty
	ReadConfig     func() ([]byte, error) // reads it at start; it may be a pipe, which the caller has read already
	VCores, Memory int64                  // in thousandths and MiB; 0 is the machine's
	User           string                 // whom the history names for changes that come from the file
	Rejoin         time.Duration          // [DefaultRejoin] if 0
	Log            *zap.Logger
}

// Server is a scheduler with its store and its worker. Its methods are safe for concurrent use,
// and those that need the loop wait for [Server.Run].
type Server struct {
	options Options
	log     *zap.Logger
	clock   clock
	store   *store.Store
	live    atomic.Pointer[Config]

	engineNow atomic.Pointer[Engine]

	requests chan *request
	stopped  chan struct{}  // closed when the loop has ended
	helpers  sync.WaitGroup // the goroutines that Run starts

	// The rest belongs to the loop.
	core     *scheduler.State
	writer   *store.Writer
	marks    store.Marks // its Clock is the time of this turn
	book     accounting.Book
	jobs     map[scheduler.JobID]*job         // unfinished
	attempts map[scheduler.AttemptID]*attempt // live
	readers  map[scheduler.AttemptID]*reader  // of attached attempts
	touched  []*job                           // in this turn
	outbox   []protocol.Command               // to send once this turn is committed
	engine   engineBooks

	node     scheduler.Node
	worker   *protocol.Worker // nil while out of reach
	hello    protocol.Hello   // of the latest worker, without its lists
	lastSeen scheduler.Time   // when a worker was last known to be there, if none is now

	nextBeat, nextSwitch scheduler.Time
	closing              *closing // set once Shutdown is called
	failure              error    // ends the loop before it commits anything more
}

// A request is work for the loop.
type request struct {
	change func() error // runs before the scheduler decides; may be nil
	read   func()       // runs after the commit, unless change failed; may be nil
	err    error
	done   chan struct{}
}

// do runs a request on the loop. If it returns nil, the change is durable.
func (s *Server) do(change func() error, read func()) error {
	r := &request{change: change, read: read, done: make(chan struct{})}
	select {
	case s.requests <- r:
	case <-s.stopped:
		return ErrStopped
	}
	select {
	case <-r.done:
	case <-s.stopped:
		if !isClosed(r.done) {
			return ErrStopped
		}
	}
	return r.err
}

// post hands the loop an event, without waiting for it to be taken. A loop that has ended drops it.
func (s *Server) post(event func()) {
	select {
	case s.requests <- &request{change: func() error { event(); return nil }, done: make(chan struct{})}:
	case <-s.stopped:
	}
}

// after posts an event once a time has passed.
func (s *Server) after(d time.Duration, event func()) *time.Timer {
	return time.AfterFunc(d, func() { s.post(event) })
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// Run is the loop. It returns nil when ctx ends, which leaves the jobs running, or after
// [Server.Shutdown]. It returns an error when it can no longer keep its promises.
func (s *Server) Run(ctx context.Context) error {
	helping, dismiss := context.WithCancel(context.WithoutCancel(ctx))
	defer s.helpers.Wait()
	defer close(s.stopped)
	defer dismiss()
	first := s.worker
	s.helpers.Go(func() { s.keepWorker(helping, first) })
	if s.store.Size() > verifyAtOnce {
		s.helpers.Go(func() { s.verifyMeanwhile(helping) })
	}

	timer := time.NewTimer(0)
	defer timer.Stop()
	var batch []*request
	for !s.closing.over() {
		select {
		case r := <-s.requests:
			for batch = append(batch, r); len(batch) < maxBatch && len(s.requests) > 0; {
				batch = append(batch, <-s.requests)
			}
		case <-timer.C:
		case <-ctx.Done():
			s.nextBeat = 0
			return s.turn(nil)
		}
		if err := s.turn(batch); err != nil {
			return err
		}
		clear(batch)
		batch = batch[:0]
		if wake := min(s.core.Wake(), s.nextBeat, s.nextSwitch); wake == scheduler.Never {
			timer.Stop()
		} else {
			timer.Reset(wake.Sub(s.clock.now()))
		}
	}
	return nil
}

// turn takes the scheduler through one instant. If it fails, nobody in the batch is answered and
// the worker is told nothing.
func (s *Server) turn(batch []*request) error {
	s.marks.Clock = s.clock.now()
	s.core.Advance(s.now())
	if s.now() >= s.nextSwitch {
		s.configure()
	}
	for _, r := range batch {
		if r.change != nil {
			r.err = r.change()
		}
	}
	for _, d := range s.core.Decide() {
		s.record(d)
	}
	s.saveTouched()
	s.beat()
	s.proceedToClose()

	if s.failure == nil {
		if err := s.writer.Commit(s.marks); err != nil {
			s.failure = fmt.Errorf("cannot write to the store: %w", err)
		}
	}
	if s.failure != nil {
		return fmt.Errorf("%w. The server has stopped; running jobs carry on, and it takes them up when it is started again", s.failure)
	}

	if j := s.engine.job; j != nil && j.touched { // first, so that a stop is never taken for a crash
		s.publishEngine()
	}
	if s.worker != nil && len(s.outbox) > 0 {
		s.worker.Send(s.outbox...)
	}
	s.outbox = nil // a worker that is out of reach is brought up to date when it is back
	s.announceTouched()
	for _, r := range batch {
		if r.err == nil && r.read != nil {
			r.read()
		}
		close(r.done)
	}
	return nil
}

// now is the time of this turn.
func (s *Server) now() scheduler.Time { return s.marks.Clock }

func (s *Server) send(c protocol.Command) { s.outbox = append(s.outbox, c) }

func (s *Server) fail(err error) {
	if s.failure == nil {
		s.failure = err
	}
}

// beat stores recent usage, and with it the time, for as long as anything runs and once after.
func (s *Server) beat() {
	if s.now() >= s.nextBeat {
		s.writer.SaveRecentUsage(store.RecentUsage{AsOf: s.now(), Usage: s.core.Usage()})
		s.nextBeat = scheduler.Never
	}
	if s.nextBeat == scheduler.Never && len(s.attempts) > 0 {
		s.nextBeat = s.now().Add(heartbeat)
	}
}

// Close releases the store and the connection to the worker. Run must have returned, if it was called.
func (s *Server) Close() error {
	if s.worker != nil {
		_ = s.worker.Close() // the worker resynchronises with the next server, whatever it missed
	}
	return s.store.Close()
}

// Store returns the store, for reading. Its writer belongs to the loop.
func (s *Server) Store() *store.Store { return s.store }

// Commit makes a change that does not concern the scheduler, and returns once it is durable.
func (s *Server) Commit(change func(*store.Writer)) error {
	return s.do(func() error { change(s.writer); return nil }, nil)
}

// CommitLast is [Server.Commit] for the time between the end of Run and Close.
func (s *Server) CommitLast(change func(*store.Writer)) error {
	if s.failure != nil { // the writer may hold half a turn
		return ErrStopped
	}
	change(s.writer)
	return s.writer.Commit(s.marks)
}

// Now returns the server's time, in nanoseconds since 1970. It never goes back.
func (s *Server) Now() scheduler.Time { return s.clock.now() }

// A clock runs at the monotonic rate from the wall time at which it was made, so that a step of
// the system's clock changes no charge and fires no timer.
type clock struct {
	made  time.Time
	start scheduler.Time
}

func newClock(notBefore scheduler.Time) clock {
	made := time.Now()
	return clock{made, max(scheduler.Time(made.UnixNano()), notBefore)}
}

func (c clock) now() scheduler.Time { return c.start.Add(time.Since(c.made)) }

// Date returns a time of the server's clock as a date, and 0 as the zero date.
func Date(t scheduler.Time) time.Time {
	if t == 0 {
		return time.Time{}
	}
	return time.Unix(0, int64(t)).UTC()
}
