package protocol

import (
	"bufio"
	"encoding/gob"
	"io"
	"net"
	"sync"
	"time"

	"github.com/hashicorp/yamux"
)

// A connection is a yamux session. The worker opens the control stream, which carries gob values:
// a Hello and then reports one way, batches of envelopes the other. The server opens every other
// stream, and begins it with a header.

type streamKind uint8

const (
	streamAttach streamKind = iota + 1
	streamOutput
	streamMeasure
)

type header struct {
	Kind    streamKind
	Follow  bool
	Attempt uint64
	After   uint64 // how many commands the worker must have taken before it serves the stream
}

type report struct{ Exited []Exited }

// flushTimeout bounds how long closing waits for a peer that has stopped reading.
const flushTimeout = 5 * time.Second

func muxConfig(conn net.Conn) *yamux.Config {
	config := yamux.DefaultConfig()
	config.LogOutput = io.Discard // every failure also comes back as an error
	config.ConnectionWriteTimeout = time.Minute
	// The kernel reports the death of a local peer, so an idle machine need not wake to ask.
	_, local := conn.(*net.UnixConn)
	config.EnableKeepAlive = !local
	return config
}

// An outbox sends in the background, in order, as many values at a time as have gathered.
type outbox[T any] struct {
	mu     sync.Mutex
	queue  []T
	total  uint64 // ever queued
	closed bool
	wake   chan struct{}
	done   chan struct{}
}

func newOutbox[T any]() *outbox[T] {
	return &outbox[T]{wake: make(chan struct{}, 1), done: make(chan struct{})}
}

func (o *outbox[T]) put(values ...T) {
	o.mu.Lock()
	if !o.closed {
		o.queue = append(o.queue, values...)
		o.total += uint64(len(values))
	}
	o.mu.Unlock()
	o.signal()
}

func (o *outbox[T]) signal() {
	select {
	case o.wake <- struct{}{}:
	default:
	}
}

func (o *outbox[T]) count() uint64 {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.total
}

func (o *outbox[T]) seal() {
	o.mu.Lock()
	o.closed = true
	o.mu.Unlock()
	o.signal()
}

// run sends until the outbox is sealed and empty or the session ends, and then ends the session.
func (o *outbox[T]) run(session *yamux.Session, send func([]T) error) {
	defer close(o.done)
	defer session.Close()
	defer o.seal()
	for {
		select {
		case <-o.wake:
		case <-session.CloseChan():
			return
		}
		o.mu.Lock()
		batch, closed := o.queue, o.closed
		o.queue = nil
		o.mu.Unlock()
		if len(batch) > 0 && send(batch) != nil || closed {
			return
		}
	}
}

// close sends what is queued and ends the session.
func (o *outbox[T]) close(session *yamux.Session) error {
	o.seal()
	select {
	case <-o.done:
	case <-time.After(flushTimeout):
	}
	return session.Close()
}

// encoder returns a function that sends one gob value in one write.
func encoder(w io.Writer) func(any) error {
	buffer := bufio.NewWriter(w)
	enc := gob.NewEncoder(buffer)
	return func(value any) error {
		if err := enc.Encode(value); err != nil {
			return err
		}
		return buffer.Flush()
	}
}

// stream is a yamux stream whose Close, like a socket's, also ends reads and writes under way.
type stream struct{ *yamux.Stream }

func (s stream) Close() error {
	_ = s.SetDeadline(time.Unix(1, 0)) // cannot fail
	return s.Stream.Close()
}
