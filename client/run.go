package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/allot/allot/client/attach"
)

// Headers of a run.
const (
	// HeaderKey carries the [Submission.Key] of the run that a request rejoins or attaches to. A job
	// that is not the caller's, is not attached or has another key is not found.
	HeaderKey = "Allot-Key"
	// AttachProtocol is the value of Upgrade, both ways, for a stream of package attach.
	AttachProtocol = "allot-attach"
)

// verdictWait bounds the wait for the server's verdict on a job whose own status has arrived.
const verdictWait = 5 * time.Second

// Streams is the user's end of a run.
type Streams struct {
	Stdin          io.Reader // see [attach.Client]
	Stdout, Stderr io.Writer
	// Signals go to the job. Until it has started, those that ask for an end (INT, TERM, HUP and
	// QUIT) cancel it instead.
	Signals <-chan os.Signal
	// OnEvent, if set, is called with each event, in order, from one goroutine.
	OnEvent func(Event)
}

// Outcome is how a run ended.
type Outcome struct {
	Job    Job            // as last heard; not final only if the server was away at the end
	Status *attach.Status // nil if the job never started, or its stream was lost
	Signal os.Signal      // that cancelled it, if one did
}

// Run submits a job of one task that is never run twice, passes its streams, and returns when it
// has ended and its output has been written. It outlasts restarts of the server. The job is
// cancelled if ctx ends or this process dies.
//
//	POST /runs              Submission → an Event a line, as for Watch; the first has the Receipt
//	POST /jobs/{id}/rejoin  with HeaderKey → the same stream, in place of any earlier one
//	GET  /jobs/{id}/attach  with HeaderKey and Upgrade: AttachProtocol → 101, then the worker's stream
//
// The stream of events holds the job: when the client closes it before the final event, the server
// cancels the job and detaches its output. A server that stops cancels nothing, and once back it
// gives each attached job some time to be rejoined. A second POST /runs with the same key rejoins.
//
// The client attaches once an event shows Job.Started, which may be the final event: the worker
// keeps the output until it has been read. Losing that connection cancels nothing, and the client
// dials again unless it is refused with [CodeGone] or [CodeNotFound].
func (c *Client) Run(ctx context.Context, s Submission, streams Streams) (Outcome, error) {
	s.ensureKey()
	ctx, cancel := context.WithCancel(ctx)
	r := &run{
		client: c, streams: streams, submission: s,
		events: make(chan Event), held: make(chan error, 1),
		forward: make(chan os.Signal, 16), passed: make(chan passed, 1),
	}
	defer r.stop(cancel)
	go func() { r.held <- r.hold(ctx) }()
	return r.follow(ctx)
}

// run is the state of one call of Run.
type run struct {
	client     *Client
	streams    Streams
	submission Submission
	outcome    Outcome

	events chan Event
	held   chan error // the end of hold; nil once received
	away   atomic.Bool

	forward chan os.Signal
	passed  chan passed // the end of the attach stream; nil once received
	passing bool
}

type passed struct {
	status attach.Status
	err    error
}

// stop waits for the attach stream, which has unread input to give back.
func (r *run) stop(cancel context.CancelFunc) {
	if cancel(); r.passing {
		<-r.passed
	}
}

func (r *run) keyed(method string, id JobID, route string) request {
	return request{method: method, path: jobPath(id, route), header: http.Header{HeaderKey: {r.submission.Key}}}
}

// hold keeps the stream of events open until the final one.
func (r *run) hold(ctx context.Context) error {
	open := post("/runs", r.submission)
	return r.client.persist(ctx, 0, func(reached func()) error {
		err := r.client.readEvents(ctx, open, func(e Event) {
			reached()
			r.away.Store(false)
			open = r.keyed(http.MethodPost, e.Job.ID, "/rejoin")
			select {
			case r.events <- e:
			case <-ctx.Done():
			}
		})
		r.away.Store(err != nil)
		return err
	})
}

func (r *run) follow(ctx context.Context) (Outcome, error) {
	var failure error
	var giveUp <-chan time.Time
	for r.held != nil || r.passing {
		select {
		case e := <-r.events:
			r.see(ctx, e)
		case err := <-r.held:
			if r.held = nil; err != nil {
				return r.outcome, err
			}
		case end := <-r.passed:
			r.passing, r.passed = false, nil
			switch {
			case errors.Is(end.err, attach.ErrGone): // the events will say what became of it
			case errors.Is(end.err, attach.ErrInterrupted) || ctx.Err() != nil:
				return r.outcome, end.err
			default:
				r.outcome.Status, failure, giveUp = &end.status, end.err, time.After(verdictWait)
			}
		case <-giveUp:
			return r.outcome, failure
		case got := <-r.streams.Signals:
			if r.signal(ctx, got) {
				return r.outcome, failure
			}
		}
	}
	return r.outcome, failure
}

func (r *run) see(ctx context.Context, e Event) {
	r.outcome.Job = e.Job
	if r.streams.OnEvent != nil {
		r.streams.OnEvent(e)
	}
	if e.Job.Started.IsZero() || r.passing || r.passed == nil {
		return
	}
	r.passing = true
	stream := attach.Client{
		Dial:  func(ctx context.Context) (io.ReadWriteCloser, error) { return r.dial(ctx, e.Job.ID) },
		Stdin: r.streams.Stdin, Stdout: r.streams.Stdout, Stderr: r.streams.Stderr, Signals: r.forward,
	}
	go func(done chan<- passed) {
		status, err := stream.Run(ctx)
		done <- passed{status, err}
	}(r.passed)
}

// signal acts on a signal, and reports whether the run is over.
func (r *run) signal(ctx context.Context, got os.Signal) (over bool) {
	job := r.outcome.Job
	ends := got == syscall.SIGINT || got == syscall.SIGTERM || got == syscall.SIGHUP || got == syscall.SIGQUIT
	if !ends || r.passing && !job.State.Final() {
		select {
		case r.forward <- got:
		default: // signals of one kind may merge, as they do in the kernel
		}
		return false
	}
	if r.outcome.Status != nil {
		return true
	}
	again := r.outcome.Signal != nil
	r.outcome.Signal = got
	if again || job.ID == 0 || job.State.Final() || r.away.Load() {
		return true // closing the stream cancels the job
	}
	// Asking, rather than hanging up, means that the job has ended by the time that Run returns.
	ctx, cancel := context.WithTimeout(ctx, verdictWait)
	defer cancel()
	_, err := r.client.Cancel(ctx, job.ID)
	return err != nil
}

func (r *run) dial(ctx context.Context, id JobID) (io.ReadWriteCloser, error) {
	upgrade := r.keyed(http.MethodGet, id, "/attach")
	upgrade.header.Set("Connection", "Upgrade")
	upgrade.header.Set("Upgrade", AttachProtocol)
	resp, err := r.client.send(ctx, upgrade)
	if code := CodeOf(err); code != "" && code.Status() < http.StatusInternalServerError {
		return nil, fmt.Errorf("%w: %w", attach.ErrGone, err)
	}
	if err != nil {
		return nil, err
	}
	conn, ok := resp.Body.(io.ReadWriteCloser)
	if !ok || resp.StatusCode != http.StatusSwitchingProtocols {
		_ = resp.Body.Close()
		return nil, fmt.Errorf("%w: the connection was not upgraded (%s)", attach.ErrGone, resp.Status)
	}
	return conn, nil
}
