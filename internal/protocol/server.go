package protocol

import (
	"context"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"io"
	"net"
	"sync"

	"github.com/hashicorp/yamux"
)

// Handler is a worker, as the protocol sees it.
type Handler interface {
	// Handle takes one command. Calls come one at a time, in order.
	Handle(Command)
	// Attach serves an attached attempt's stream, which is closed when it returns.
	Attach(ctx context.Context, attempt uint64, stream net.Conn)
	// Output copies an attempt's output to w. ctx ends when the reader has gone.
	Output(ctx context.Context, attempt uint64, follow bool, w io.Writer) error
	// Measure returns the usage of the live attempts.
	Measure() map[uint64]Usage
}

// Server is the worker's end of a connection.
type Server struct {
	session *yamux.Session
	hello   Hello
	reports *outbox[Exited]

	mu       sync.Mutex
	progress *sync.Cond
	taken    uint64 // commands handled
	ended    bool
}

// Accept begins the worker's end of a connection, without blocking, so that the caller can make
// hello and start reporting under one lock. It takes conn. Serve must follow.
func Accept(conn net.Conn, hello Hello) (*Server, error) {
	session, err := yamux.Server(conn, muxConfig(conn))
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	hello.Version = Version
	s := &Server{session: session, hello: hello, reports: newOutbox[Exited]()}
	s.progress = sync.NewCond(&s.mu)
	return s, nil
}

// Report queues an outcome, and never blocks.
func (s *Server) Report(e Exited) { s.reports.put(e) }

// Close sends the outcomes that are queued and ends the connection.
func (s *Server) Close() error { return s.reports.close(s.session) }

// Serve says hello and passes what the server asks to h. It returns why the connection ended, and
// calls Handle no more.
func (s *Server) Serve(h Handler) error {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	defer s.session.Close()
	defer s.advance(func() { s.ended = true })

	control, err := s.session.OpenStream()
	encode := encoder(control)
	if err == nil {
		err = encode(s.hello)
	}
	s.hello = Hello{}
	go s.reports.run(s.session, func(batch []Exited) error { return encode(report{batch}) })
	if err != nil {
		return err
	}
	go s.acceptStreams(ctx, h)

	commands := gob.NewDecoder(control)
	for {
		var batch []envelope
		if err := commands.Decode(&batch); err != nil {
			return err
		}
		for _, e := range batch {
			if c := e.unwrap(); c != nil {
				h.Handle(c)
			}
		}
		s.advance(func() { s.taken += uint64(len(batch)) })
	}
}

func (s *Server) advance(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	s.progress.Broadcast()
}

// await reports whether the first n commands were handled before the connection ended.
func (s *Server) await(n uint64) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.taken < n && !s.ended {
		s.progress.Wait()
	}
	return s.taken >= n
}

func (s *Server) acceptStreams(ctx context.Context, h Handler) {
	for {
		accepted, err := s.session.AcceptStream()
		if err != nil {
			return
		}
		go s.serveStream(ctx, h, stream{accepted})
	}
}

// serveStream drops write errors: the server sees a stream that ends early.
func (s *Server) serveStream(ctx context.Context, h Handler, conn net.Conn) {
	defer conn.Close()
	var head header
	if binary.Read(conn, binary.BigEndian, &head) != nil || !s.await(head.After) {
		return
	}
	switch head.Kind {
	case streamAttach:
		h.Attach(ctx, head.Attempt, conn)
	case streamMeasure:
		_ = encoder(conn)(h.Measure())
	case streamOutput:
		ctx, cancel := context.WithCancel(ctx)
		go func() { // the reader sends nothing, so this ends when it closes
			_, _ = conn.Read(make([]byte, 1))
			cancel()
			_ = conn.Close()
		}()
		if w := (chunkWriter{conn}); h.Output(ctx, head.Attempt, head.Follow, w) == nil {
			_ = w.length(0)
		}
	}
}
