//go:build linux

// Package conduit carries Go values, and open files beside them, between two of Allot's processes
// over a Unix socket. Start reading at [Conn].
package conduit

import (
	"encoding/gob"
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// Conn sends values of one type and receives those of another. Any number of goroutines may send,
// and one may receive.
type Conn[Out, In any] struct {
	wire    wire
	decoder *gob.Decoder

	sending sync.Mutex
	encoder *gob.Encoder
}

type envelope[T any] struct {
	Value   T
	HasFile bool
}

// New takes over a connection.
func New[Out, In any](socket *net.UnixConn) *Conn[Out, In] {
	c := &Conn[Out, In]{wire: wire{socket: socket, control: make([]byte, unix.CmsgSpace(4))}}
	c.encoder, c.decoder = gob.NewEncoder(&c.wire), gob.NewDecoder(&c.wire)
	return c
}

// FromFile takes over one end of a socket pair.
func FromFile[Out, In any](end *os.File) (*Conn[Out, In], error) {
	defer end.Close()
	conn, err := net.FileConn(end)
	if err != nil {
		return nil, err
	}
	socket, ok := conn.(*net.UnixConn)
	if !ok {
		return nil, errors.Join(errors.New("it is not a Unix socket"), conn.Close())
	}
	return New[Out, In](socket), nil
}

// Send sends a value, and a copy of a file's descriptor if file is not nil.
func (c *Conn[Out, In]) Send(value Out, file *os.File) error {
	c.sending.Lock()
	defer c.sending.Unlock()
	c.wire.outgoing = file
	return c.encoder.Encode(envelope[Out]{value, file != nil})
}

// ErrNoDescriptor means that a file was sent, but this process has too many open to take it.
// The connection is still good.
var ErrNoDescriptor = errors.New("too many open files; raise the server's limit with `ulimit -n` or LimitNOFILE")

// Receive returns the next value, and the file that came with it, if any, for the caller to close.
func (c *Conn[Out, In]) Receive() (value In, file *os.File, err error) {
	var e envelope[In]
	if err := c.decoder.Decode(&e); err != nil || !e.HasFile {
		return e.Value, nil, err
	}
	if len(c.wire.incoming) > 0 {
		file, c.wire.incoming = c.wire.incoming[0], c.wire.incoming[1:]
	}
	if file == nil {
		err = ErrNoDescriptor
	}
	return e.Value, file, err
}

// SetDeadline makes sending and receiving fail from a time on. The zero time is never.
func (c *Conn[Out, In]) SetDeadline(t time.Time) {
	_ = c.wire.socket.SetDeadline(t) // it fails only once the socket is closed, which does as well
}

// Close ends the connection. Files that came and were never received are closed when they are collected.
func (c *Conn[Out, In]) Close() { _ = c.wire.socket.Close() }

// A wire is the stream of bytes. A descriptor travels with the first byte of its value, and the
// kernel ends a read where one comes, so they arrive singly and in order.
type wire struct {
	socket   *net.UnixConn
	outgoing *os.File
	incoming []*os.File // nil for one that the kernel dropped
	control  []byte
}

func (w *wire) Write(p []byte) (int, error) {
	if w.outgoing == nil {
		return w.socket.Write(p)
	}
	n, _, err := w.socket.WriteMsgUnix(p, unix.UnixRights(int(w.outgoing.Fd())), nil)
	if w.outgoing = nil; err != nil || n == len(p) {
		return n, err
	}
	rest, err := w.socket.Write(p[n:])
	return n + rest, err
}

func (w *wire) Read(p []byte) (int, error) {
	n, controlled, flags, _, err := w.socket.ReadMsgUnix(p, w.control)
	if errors.Is(err, io.EOF) {
		return 0, io.EOF
	} else if err != nil {
		return 0, err
	}
	if controlled > 0 || flags&unix.MSG_CTRUNC != 0 {
		w.incoming = append(w.incoming, fileIn(w.control[:controlled]))
	}
	return n, nil
}

func fileIn(control []byte) *os.File {
	messages, err := unix.ParseSocketControlMessage(control)
	if err != nil || len(messages) == 0 {
		return nil
	}
	fds, err := unix.ParseUnixRights(&messages[0])
	if err != nil || len(fds) == 0 {
		return nil
	}
	return os.NewFile(uintptr(fds[0]), "")
}
