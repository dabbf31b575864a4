//go:build linux

// Package worker runs attempts in slots, as a process of its own that is the parent of them all.
//
// It outlives the server. It starts an attempt at most once, reports the outcome only when the slot
// is empty, and keeps that on disk until the server has stored it. An upgrade replaces its code and
// keeps its children. The server calls [Local], and the process that it starts calls [Run]. Start
// reading at Run, then at the life of one attempt in attempt.go.
package worker

import (
	"context"
	"crypto/rand"
	"errors"
	"net"
	"os"
	"os/signal"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"golang.org/x/sys/unix"

	"github.com/allot/allot/internal/cgroup"
	"github.com/allot/allot/internal/protocol"
)

// settings are the worker's fixed figures, which tests shrink.
type settings struct {
	idleExit    time.Duration // with no server and nothing to do
	batchCap    int64         // of an attempt's output
	attachedCap int64         // of the copy that is kept of an attached attempt's
}

func defaults() settings {
	return settings{idleExit: time.Minute, batchCap: 1 << 30, attachedCap: 8 << 20}
}

const (
	signalGrace  = 5 * time.Second  // for jobs, when the worker itself is told to end
	drainTimeout = 30 * time.Second // for slots to empty after that
	farewell     = time.Second      // for attached clients to hear the end
)

// Run is the body of `allot worker --state-dir DIR`. It takes over the process (its signals, limits
// and children) and logs to standard error. It returns after a Shutdown, when it has long had no
// server and nothing to do, when its directory is deleted, on SIGTERM or SIGINT, or when ctx ends.
// By then its attempts are dead and its cgroups gone.
func Run(ctx context.Context, stateDir string) error { return run(ctx, stateDir, defaults()) }

func run(ctx context.Context, stateDir string, settings settings) error {
	if err := becomeWorker(); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(ctx, unix.SIGTERM, unix.SIGINT)
	defer stop()
	w, err := newWorker(stateDir, settings)
	if err != nil {
		return err
	}
	gone, watch, err := w.home.watch(w.lock)
	if err != nil { // not worth refusing to work for
		w.log.Warn("will not notice if the state directory is deleted", zap.Error(err))
	} else {
		defer watch.Close()
	}
	w.log.Info("started", zap.Int("pid", os.Getpid()), zap.String("build", w.build),
		zap.Any("enforcement", w.slots.Enforcement()))
	go w.reaper.run()
	go w.accept()

	select {
	case <-ctx.Done():
		return w.close("told to end", signalGrace, true)
	case <-gone:
		return w.close("its directory is gone", 0, true)
	case why := <-w.quit:
		return w.close(why, 0, false)
	}
}

func newWorker(stateDir string, settings settings) (w *worker, err error) {
	encoding := zap.NewProductionEncoderConfig()
	encoding.EncodeTime = zapcore.ISO8601TimeEncoder
	w = &worker{
		settings: settings,
		log:      zap.New(zapcore.NewCore(zapcore.NewConsoleEncoder(encoding), zapcore.Lock(os.Stderr), zap.InfoLevel)),
		build:    Build(),
		quit:     make(chan string, 1),
		live:     map[uint64]*attempt{},
		clients:  map[uint64]*client{},
	}
	w.reaper = newReaper(&w.gate)
	if w.spawner, err = newSpawner(); err != nil {
		return nil, err
	}
	if w.home, err = makeHome(stateDir); err != nil {
		return nil, err
	}
	handover, err := takeHandover()
	switch {
	case err != nil:
		return nil, err
	case handover != nil:
		err = w.resume(handover)
	default:
		err = w.begin()
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.changed()
	return w, err
}

func (w *worker) begin() (err error) {
	w.incarnation = rand.Text()
	if w.lock, err = w.home.lock(); err != nil {
		return err
	}
	if w.journal, err = openJournal(w.home.path(journalName), w.log); err != nil {
		return err
	}
	if w.listener, err = w.home.listen(); err != nil {
		return err
	}
	w.slots, err = cgroup.Open(w.home.path(slotsName))
	return err
}

// accept serves one server at a time. The old connection is silent before the new one is told
// anything, so no command can overtake a Hello.
func (w *worker) accept() {
	hangUp := func() {}
	for {
		conn, err := w.listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil { // out of descriptors, most likely
			w.log.Warn("cannot accept a connection", zap.Error(err))
			time.Sleep(100 * time.Millisecond)
			continue
		}
		hangUp()
		ended := make(chan struct{})
		hangUp = func() {
			_ = conn.Close()
			<-ended
		}
		go func() {
			defer close(ended)
			w.log.Info("a server has gone", zap.NamedError("cause", w.serve(conn)))
		}()
	}
}

func (w *worker) serve(conn net.Conn) error {
	w.mu.Lock()
	if w.closing { // the server will try again, and start another worker
		w.mu.Unlock()
		return conn.Close()
	}
	server, err := protocol.Accept(conn, w.hello())
	w.server = server
	w.changed()
	w.mu.Unlock()
	if err != nil {
		return err
	}
	err = server.Serve(w)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.server = nil
	w.changed()
	return err
}

// close ends every attempt and undoes begin. Unless a server asked for that, their outcomes say
// nothing about the jobs, and are reported as lost.
func (w *worker) close(why string, grace time.Duration, lost bool) error {
	w.log.Info("ending", zap.String("why", why))
	_ = w.listener.Close()
	w.mu.Lock()
	w.closing = true
	for _, a := range w.live {
		a.stop(unix.SIGTERM, grace, lost)
	}
	w.mu.Unlock()
	w.await(context.Background(), grace+drainTimeout, func() bool { return len(w.live) == 0 })
	w.await(context.Background(), farewell, func() bool { return w.server == nil || len(w.clients) == 0 })

	w.gate.Lock() // so that no slot is still being released
	err := w.slots.Close()
	w.gate.Unlock()
	w.journal.sync()
	_ = w.lock.Close()

	w.mu.Lock()
	server := w.server
	w.mu.Unlock()
	if server != nil {
		_ = server.Close()
	}
	return err
}
