//go:build linux

package worker

import (
	"context"
	"net"
	"sync/atomic"
	"time"

	"github.com/allot/allot/client/attach"
	"github.com/allot/allot/internal/protocol"
)

const (
	startPatience  = 5 * time.Second // for a Start that its stream has overtaken
	clientPatience = time.Hour       // for the client of an ended attempt to come back
)

// clientState is what an upgrade carries of a client.
type clientState struct {
	Job   attach.JobState
	Ended bool
}

// A client is the stream of an attached attempt. It outlives the attempt until the user has had
// all of the output, so that a slow reader does not keep a slot.
type client struct {
	w        *worker
	id       uint64
	job      *attach.Job
	detached atomic.Bool

	// Guarded by w.mu.
	ended       bool
	connections int
	expiry      *time.Timer
}

// newClient is called under w.mu.
func (w *worker) newClient(id uint64, state clientState) *client {
	c := &client{w: w, id: id, job: attach.NewJob(state.Job), ended: state.Ended}
	w.clients[id] = c
	c.changed()
	return c
}

// changed is called under w.mu.
func (c *client) changed() {
	if c.expiry != nil {
		c.expiry.Stop()
	}
	if c.ended && c.connections == 0 && !c.detached.Load() {
		c.expiry = time.AfterFunc(clientPatience, func() { c.w.detach(c.id) })
	}
}

// room waits until the client can take more output. It is 0 if the user has closed that stream.
func (c *client) room(lane attach.Lane) int {
	if n := c.job.Room(lane); n > 0 || !c.detached.Load() {
		return n
	}
	return chunkSize
}

// exit is called under w.mu.
func (c *client) exit(e protocol.Exited, stdinRead uint64) {
	c.job.Refuse(attach.Stdin)
	c.job.Refuse(attach.Signals)
	c.job.End(attach.Stdout)
	c.job.End(attach.Stderr)
	c.job.Exit(attach.Status{
		ExitCode: e.ExitCode, Signal: int(e.Signal), OutOfMemory: e.OutOfMemory, Stopped: e.Stopped,
		Lost: e.Lost, Failure: e.Failure, PeakMemory: e.PeakMemory, StdinRead: stdinRead,
	})
	c.ended = true
	c.changed()
}

func (w *worker) detach(id uint64) {
	w.mu.Lock()
	c := w.clients[id]
	if c == nil {
		w.mu.Unlock()
		return
	}
	delete(w.clients, id)
	c.detached.Store(true)
	c.changed()
	w.changed()
	w.mu.Unlock()
	c.job.Close()
}

// Attach implements [protocol.Handler].
func (w *worker) Attach(ctx context.Context, id uint64, stream net.Conn) {
	var c *client
	w.await(ctx, startPatience, func() bool {
		if c = w.clients[id]; c == nil {
			return w.knows(id)
		}
		c.connections++
		c.changed()
		return true
	})
	if c == nil {
		_ = attach.Gone(stream)
		return
	}
	if c.job.Serve(stream) == nil {
		w.detach(id)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	c.connections--
	c.changed()
}
