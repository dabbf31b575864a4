package protocol

import (
	"bufio"
	"context"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"net"

	"github.com/hashicorp/yamux"
)

// Worker is the server's end of a connection. Its methods may be called at once from any
// goroutines, except that only one may call Recv. A stream is served only after every command that
// was sent before it was opened.
type Worker struct {
	// Hello is what the worker knew when the connection began.
	Hello Hello

	session  *yamux.Session
	reports  *gob.Decoder
	commands *outbox[envelope]
}

// Connect waits for the worker's Hello. It takes conn, and closes it if it fails. It accepts any
// version, so that the caller can send [Upgrade]; compare Hello.Version before sending more.
func Connect(ctx context.Context, conn net.Conn) (*Worker, error) {
	session, err := yamux.Client(conn, muxConfig(conn))
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	defer context.AfterFunc(ctx, func() { _ = session.Close() })()

	w := &Worker{session: session, commands: newOutbox[envelope]()}
	control, err := session.AcceptStream()
	if err == nil {
		w.reports = gob.NewDecoder(control)
		err = w.reports.Decode(&w.Hello)
	}
	if err != nil {
		_ = session.Close()
		return nil, fmt.Errorf("the worker did not say hello: %w", errors.Join(ctx.Err(), err))
	}
	encode := encoder(control)
	go w.commands.run(session, func(batch []envelope) error { return encode(batch) })
	return w, nil
}

// Send queues commands, and never blocks. If the connection has failed they are dropped, and Recv
// says so. The caller must not change a command's slices afterwards.
func (w *Worker) Send(commands ...Command) {
	batch := make([]envelope, len(commands))
	for i, c := range commands {
		batch[i] = c.wrap()
	}
	w.commands.put(batch...)
}

// Recv waits for the next outcomes. Any error ends the connection.
func (w *Worker) Recv() ([]Exited, error) {
	var r report
	if err := w.reports.Decode(&r); err != nil {
		_ = w.session.Close()
		return nil, fmt.Errorf("the connection to the worker ended: %w", err)
	}
	return r.Exited, nil
}

// Attach opens the stream of an attached attempt, to be spliced to a client of package attach. It
// may be opened a little before Start is sent, and after Forget. It replaces any earlier one. The
// worker closes it once the client has everything.
func (w *Worker) Attach(attempt uint64) (net.Conn, error) {
	return w.open(header{Kind: streamAttach, Attempt: attempt})
}

// Output reads what an attempt has written so far or, with follow, until it has ended. An unknown
// attempt reads as empty. If the connection fails first, reading gives io.ErrUnexpectedEOF. Close
// ends a Read that is under way.
func (w *Worker) Output(attempt uint64, follow bool) (io.ReadCloser, error) {
	s, err := w.open(header{Kind: streamOutput, Attempt: attempt, Follow: follow})
	if err != nil {
		return nil, err
	}
	return &chunkReader{Closer: s, from: bufio.NewReader(s)}, nil
}

// Measure returns what each live attempt has used so far.
func (w *Worker) Measure(ctx context.Context) (map[uint64]Usage, error) {
	s, err := w.open(header{Kind: streamMeasure})
	if err != nil {
		return nil, err
	}
	defer s.Close()
	defer context.AfterFunc(ctx, func() { _ = s.Close() })()
	var usage map[uint64]Usage
	if err := gob.NewDecoder(s).Decode(&usage); err != nil {
		return nil, fmt.Errorf("cannot measure the worker's attempts: %w", errors.Join(ctx.Err(), err))
	}
	return usage, nil
}

// Close sends the commands that are queued and ends the connection. The worker carries on.
func (w *Worker) Close() error { return w.commands.close(w.session) }

func (w *Worker) open(h header) (net.Conn, error) {
	h.After = w.commands.count()
	s, err := w.session.OpenStream()
	if err != nil {
		return nil, fmt.Errorf("cannot reach the worker: %w", err)
	}
	if err := binary.Write(s, binary.BigEndian, h); err != nil {
		_ = s.Close()
		return nil, fmt.Errorf("cannot reach the worker: %w", err)
	}
	return stream{s}, nil
}
