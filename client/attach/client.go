package attach

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// ErrInterrupted means that the user signalled twice while the job could not be reached.
var ErrInterrupted = errors.New("interrupted while the job could not be reached")

const (
	firstPause = 10 * time.Millisecond // between dials, doubling
	lastPause  = 500 * time.Millisecond
	linger     = time.Second // for the job's end to close first, once the client has everything
)

// Client is the user's end of one attempt's stream.
type Client struct {
	// Dial connects to the attempt's stream. It is called again whenever the connection breaks or
	// it fails, for as long as Run's context lasts, unless its error wraps ErrGone.
	Dial func(context.Context) (io.ReadWriteCloser, error)

	// Stdin may be nil. Give an *os.File as it is, unwrapped: then what the job does not read is
	// left in a file or a pipe, and a terminal is read only while this process is in the foreground.
	Stdin io.Reader
	// Stdout and Stderr are written from a goroutine each. If a write fails, the job gets SIGPIPE.
	Stdout, Stderr io.Writer
	// Signals, if set, are passed to the job's process group; see Forwarded.
	Signals <-chan os.Signal
	// OnLink, if set, is called with the cause when the connection breaks, and with nil once it
	// has been dialled again.
	OnLink func(error)
}

// Forwarded lists the signals that a [Client] can pass on, for signal.Notify.
func Forwarded() []os.Signal {
	var all []os.Signal
	for _, s := range signalNumbers() {
		all = append(all, s.local)
	}
	return all
}

type signalNumber struct {
	local syscall.Signal
	linux byte
}

// SameFile reports whether stdout and stderr lead to one place, as on a terminal or after 2>&1. The
// job should then be given one pipe for both, because two would not keep their order.
func SameFile(stdout, stderr *os.File) bool {
	a, errA := stdout.Stat()
	b, errB := stderr.Stat()
	return errA == nil && errB == nil && os.SameFile(a, b)
}

// Run passes the streams until the attempt has ended and all of its output has been written, and
// returns how it ended. If output could not be written, for any reason but a closed pipe, it
// returns that error beside the status.
func (c Client) Run(ctx context.Context) (Status, error) {
	// Without this, the runtime would answer a closed stdout by killing this process, not the job.
	pipes := make(chan os.Signal, 1)
	signal.Notify(pipes, syscall.SIGPIPE)
	defer signal.Stop(pipes)
	return c.run(ctx)
}

func (c Client) run(ctx context.Context) (Status, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	r := &run{Client: c, cancel: cancel}
	r.link.init(true)
	stdin := newSource(c.Stdin, c.Stdout)
	go r.sendStdin(stdin)
	go r.sendSignals(ctx)
	ended := make(chan ending, 1)
	go func() { ended <- r.receiveAll() }()
	hungUp := make(chan struct{})
	go func() {
		defer close(hungUp)
		cancel(r.stayConnected(ctx))
	}()
	defer r.link.swap(nil)

	select {
	case end := <-ended:
		r.complete.Store(true)
		r.link.finish()
		stdin.settle(end.status.StdinRead)
		// Hanging up first would look, to the server between, like a client that was killed.
		if r.connected.Load() {
			select {
			case <-hungUp:
			case <-time.After(linger):
			}
		}
		return end.status, end.err
	case <-ctx.Done():
		r.link.swap(nil)
		r.link.finish()
		stdin.settle(r.stdinAcknowledged())
		return Status{}, context.Cause(ctx)
	}
}

// run is the state of one call of Run.
type run struct {
	Client
	link      link
	cancel    context.CancelCauseFunc
	connected atomic.Bool
	complete  atomic.Bool
	unheard   atomic.Int32 // signals since the connection broke
}

type ending struct {
	status Status
	err    error
}

func (r *run) stayConnected(ctx context.Context) error {
	broken := false
	for pause := firstPause; ; pause = min(2*pause, lastPause) {
		conn, err := r.Dial(ctx)
		if err == nil {
			if broken {
				r.tell(nil)
			}
			broken = false
			began := time.Now()
			if err = r.use(ctx, conn); time.Since(began) > lastPause {
				pause = firstPause
			}
		}
		if r.complete.Load() || ctx.Err() != nil {
			return ctx.Err()
		}
		if r.hasEverything() { // only the writing of it remains, which needs no connection
			<-ctx.Done()
			return nil
		}
		if errors.Is(err, ErrGone) {
			return err
		}
		if !broken {
			r.tell(err)
		}
		broken = true
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return nil
		}
	}
}

func (r *run) use(ctx context.Context, conn io.ReadWriteCloser) error {
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	r.unheard.Store(0)
	r.connected.Store(true)
	defer r.connected.Store(false)
	return r.link.serve(conn)
}

func (r *run) tell(err error) {
	if r.OnLink != nil {
		r.OnLink(err)
	}
}

func (r *run) hasEverything() bool {
	r.link.mu.Lock()
	defer r.link.mu.Unlock()
	for _, s := range r.link.lanes[Stdout:] {
		if !s.Ended && !s.Refused {
			return false
		}
	}
	return true
}

func (r *run) stdinAcknowledged() uint64 {
	r.link.mu.Lock()
	defer r.link.mu.Unlock()
	return r.link.lanes[Stdin].Offset
}

func (r *run) receiveAll() (end ending) {
	var outErr, errErr error
	var copies sync.WaitGroup
	copies.Go(func() { outErr = r.copyOut(Stdout, r.Stdout) })
	copies.Go(func() { errErr = r.copyOut(Stderr, r.Stderr) })
	s, _ := r.link.await(statusLane, func(s *LaneState) bool { return s.Ended })
	if err := json.Unmarshal(s.Data, &end.status); err != nil {
		end.err = fmt.Errorf("cannot read the job's exit status: %w", err)
	}
	copies.Wait()
	end.err = errors.Join(end.err, outErr, errErr)
	return end
}

func (r *run) copyOut(lane Lane, w io.Writer) error {
	if w == nil {
		w = io.Discard
	}
	for data := r.link.peek(lane); len(data) > 0; data = r.link.peek(lane) {
		if _, err := w.Write(data); err != nil {
			r.link.refuse(lane)
			if errors.Is(err, syscall.EPIPE) || errors.Is(err, io.ErrClosedPipe) {
				return nil
			}
			return fmt.Errorf("cannot write the job's output: %w", err)
		}
		r.link.consume(lane, len(data))
	}
	return nil
}

func (r *run) sendStdin(from source) {
	buffer := make([]byte, maxChunk)
	for sent := 0; ; {
		// In lock-step, nothing is read until all that was sent has been.
		exact, limit := sent < ExactStdin, window-maxChunk
		if exact {
			limit = 1
		}
		if r.link.room(Stdin, limit) == 0 {
			return
		}
		n, err := from.read(buffer, exact)
		r.link.write(Stdin, buffer[:n])
		sent = min(sent+n, ExactStdin)
		if err != nil { // a stdin that cannot be read is, to the job, one that has ended
			r.link.end(Stdin)
			return
		}
	}
}

func (r *run) sendSignals(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case got, open := <-r.Signals:
			if !open {
				return
			}
			r.sendSignal(got)
		}
	}
}

func (r *run) sendSignal(got os.Signal) {
	for _, s := range signalNumbers() {
		if s.local == got {
			r.link.write(Signals, []byte{s.linux})
		}
	}
	if (got == syscall.SIGINT || got == syscall.SIGTERM) && !r.connected.Load() && r.unheard.Add(1) > 1 {
		r.cancel(ErrInterrupted)
	}
}
