// Package attach is both ends of the stream between `allot run` and its job.
//
// Stdin, stdout, stderr, signals and the exit status each travel in a lane of their own, so none
// waits behind another. A sender keeps every byte until the other end has used it. That gives
// back-pressure, and lets a new connection carry on from a broken one without losing or repeating
// a byte: whatever lies between the two ends needs no state. Start reading at [Client.Run]; the
// worker's end is [Job].
package attach

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
)

// Lane is one of the byte streams of a connection.
type Lane uint8

// The lanes. The client sends the first two, and the job the rest.
const (
	Stdin   Lane = iota
	Signals      // one byte each, numbered as on Linux
	Stdout
	Stderr
	statusLane // a Status, in JSON
	laneCount
)

const (
	window   = 256 << 10 // the most that is sent unacknowledged
	maxChunk = 64 << 10  // the most in one frame

	// ExactStdin is how much of stdin is passed in lock-step with the job's reading, so that the
	// client takes only what the job does. Beyond it, speed matters more and the client reads ahead.
	ExactStdin = 1 << 20
)

// A frame is a kind, a lane, an offset into the lane (8 bytes), a length (4 bytes) and the data.
const (
	frameData   = iota + 1 // the bytes at offset
	frameEnd               // the lane ends at offset
	frameAck               // everything before offset has been used
	frameRefuse            // nothing more will be used
	frameDone              // from the client: it has everything
	frameGone              // from the job's end: there is no such attempt

	headerSize = 14
)

// ErrGone means that the attempt's stream no longer exists, so dialling again is of no use.
var ErrGone = errors.New("the job's stream is gone")

var errDone = errors.New("the stream is complete")

// LaneState is what one end knows of a lane.
type LaneState struct {
	Offset  uint64 // of Data[0]; all before it has been used
	Data    []byte // at the sender, not yet acknowledged; at the receiver, not yet used
	Ended   bool   // nothing follows Data
	Refused bool
}

func (s *LaneState) end() uint64 { return s.Offset + uint64(len(s.Data)) }

func (s *LaneState) add(p []byte) {
	if len(s.Data) > 0 && cap(s.Data)-len(s.Data) < len(p) { // a backlog: do not copy it for every chunk
		s.Data = slices.Grow(s.Data, len(p)+2*min(len(s.Data), window))
	}
	s.Data = append(s.Data, p...)
}

func (s *LaneState) drop(n int) {
	s.Offset += uint64(n)
	if s.Data = s.Data[n:]; len(s.Data) == 0 {
		s.Data = nil // an idle lane holds no memory
	}
}

// told is what the peer has heard of a lane on one connection.
type told struct {
	offset uint64 // sent up to, or acknowledged up to
	closed bool   // ended, or refused
}

// A link is one end of the lanes. It outlives its connections.
type link struct {
	client bool

	mu      sync.Mutex
	changed [laneCount]sync.Cond // for the lane's producer or consumer
	pending sync.Cond            // for the connection's writer
	lanes   [laneCount]LaneState
	conn    io.Closer // the current connection, if any
	done    bool      // the client has everything, or has gone for good
}

func (l *link) init(client bool) {
	l.client = client
	l.pending.L = &l.mu
	for i := range l.changed {
		l.changed[i].L = &l.mu
	}
}

func (l *link) sends(lane Lane) bool { return (lane < Stdout) == l.client }

// update changes a lane and tells the peer.
func (l *link) update(lane Lane, change func(*LaneState)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change(&l.lanes[lane])
	l.changed[lane].Broadcast()
	l.pending.Broadcast()
}

// await waits until a lane is ready, and reports false if it never will be.
func (l *link) await(lane Lane, ready func(*LaneState) bool) (LaneState, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	s := &l.lanes[lane]
	for !l.done && !s.Refused && !ready(s) {
		l.changed[lane].Wait()
	}
	return *s, !l.done && !s.Refused
}

// room waits until a lane holds less than limit, and returns by how much: 0 if nobody is reading.
func (l *link) room(lane Lane, limit int) int {
	s, ok := l.await(lane, func(s *LaneState) bool { return len(s.Data) < limit || s.Ended })
	if !ok || s.Ended {
		return 0
	}
	return limit - len(s.Data)
}

// peek waits for bytes that have not been consumed. It returns none at the lane's end.
func (l *link) peek(lane Lane) []byte {
	s, ok := l.await(lane, func(s *LaneState) bool { return len(s.Data) > 0 || s.Ended })
	if !ok {
		return nil
	}
	return s.Data
}

func (l *link) write(lane Lane, p []byte) {
	l.update(lane, func(s *LaneState) {
		if !s.Refused && !l.done {
			s.add(p)
		}
	})
}

func (l *link) consume(lane Lane, n int) { l.update(lane, func(s *LaneState) { s.drop(n) }) }
func (l *link) end(lane Lane)            { l.update(lane, func(s *LaneState) { s.Ended = true }) }
func (l *link) refuse(lane Lane)         { l.update(lane, func(s *LaneState) { s.Refused = true }) }

func (l *link) finish() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.done = true
	for i := range l.changed {
		l.changed[i].Broadcast()
	}
	l.pending.Broadcast()
}

// swap makes next the current connection, and closes the one before.
func (l *link) swap(next io.Closer) {
	l.mu.Lock()
	old := l.conn
	l.conn = next
	l.pending.Broadcast()
	l.mu.Unlock()
	if old != nil {
		_ = old.Close()
	}
}

// hangup gives a connection an identity, whatever its type.
type hangup struct{ io.Closer }

// serve carries the lanes over conn until it fails or is replaced, and closes it.
func (l *link) serve(conn io.ReadWriteCloser) error {
	id := &hangup{conn}
	l.swap(id)
	var writer sync.WaitGroup
	writer.Go(func() { l.transmit(conn, id) })
	err := l.receive(conn)

	l.mu.Lock()
	if l.conn == id {
		l.conn = nil
	}
	l.pending.Broadcast()
	l.mu.Unlock()
	_ = conn.Close()
	writer.Wait()
	return err
}

// transmit leaves a failure for the reader to find, which may still have frames to read.
func (l *link) transmit(conn io.Writer, id io.Closer) {
	var heard [laneCount]told
	var out []byte
	for {
		out = out[:0]
		l.mu.Lock()
		for l.conn == id && !l.done {
			if out = l.news(out, &heard); len(out) > 0 {
				break
			}
			l.pending.Wait()
		}
		last := len(out) == 0
		if last && l.done && l.client {
			out = appendFrame(nil, frameDone, 0, 0, nil)
		}
		l.mu.Unlock()
		if len(out) > 0 {
			if _, err := conn.Write(out); err != nil {
				return
			}
		}
		if last {
			return
		}
	}
}

// news appends the frames that the peer has not had. A new connection starts from what has been
// acknowledged, and the peer drops what it already has, so resuming needs no handshake.
func (l *link) news(out []byte, heard *[laneCount]told) []byte {
	for lane := range laneCount {
		s, t := &l.lanes[lane], &heard[lane]
		if !l.sends(lane) {
			if t.offset < s.Offset {
				out, t.offset = appendFrame(out, frameAck, lane, s.Offset, nil), s.Offset
			}
			if s.Refused && !t.closed {
				out, t.closed = appendFrame(out, frameRefuse, lane, 0, nil), true
			}
			continue
		}
		t.offset = max(t.offset, s.Offset)
		if data := s.Data[t.offset-s.Offset : min(len(s.Data), window)]; len(data) > 0 {
			data = data[:min(len(data), maxChunk)]
			out = appendFrame(out, frameData, lane, t.offset, data)
			t.offset += uint64(len(data))
		}
		if s.Ended && !t.closed && t.offset == s.end() {
			out, t.closed = appendFrame(out, frameEnd, lane, t.offset, nil), true
		}
	}
	return out
}

func appendFrame(out []byte, kind byte, lane Lane, offset uint64, data []byte) []byte {
	out = append(out, kind, byte(lane))
	out = binary.BigEndian.AppendUint64(out, offset)
	out = binary.BigEndian.AppendUint32(out, uint32(len(data)))
	return append(out, data...)
}

// receive never waits for a consumer: the window bounds what it can be sent.
func (l *link) receive(conn io.Reader) error {
	r := bufio.NewReader(conn)
	var head [headerSize]byte
	var data []byte
	for {
		if _, err := io.ReadFull(r, head[:]); err != nil {
			return err
		}
		kind, lane := head[0], Lane(head[1])
		offset, size := binary.BigEndian.Uint64(head[2:]), binary.BigEndian.Uint32(head[10:])
		switch {
		case lane >= laneCount || size > maxChunk:
			return badFrame(kind, lane, offset)
		case kind == frameGone && l.client:
			return ErrGone
		case kind == frameDone && !l.client:
			return errDone
		}
		data = slices.Grow(data[:0], int(size))[:size]
		if _, err := io.ReadFull(r, data); err != nil {
			return err
		}
		if !l.apply(kind, lane, offset, data) {
			return badFrame(kind, lane, offset)
		}
	}
}

// apply reports whether a frame made sense. One that does not changes nothing.
func (l *link) apply(kind byte, lane Lane, offset uint64, data []byte) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	defer l.changed[lane].Broadcast()
	s, sends := &l.lanes[lane], l.sends(lane)
	switch {
	case s.Refused:
	case offset > s.end():
		return false
	case kind == frameAck && sends:
		s.drop(int(max(offset, s.Offset) - s.Offset))
		l.pending.Broadcast() // the window has moved
	case kind == frameRefuse && sends:
		s.Refused = true
		s.drop(len(s.Data))
	case kind == frameEnd && !sends && offset == s.end():
		s.Ended = true
	case kind == frameData && !sends:
		fresh := data[min(s.end()-offset, uint64(len(data))):]
		if len(s.Data)+len(fresh) > window || s.Ended && len(fresh) > 0 {
			return false
		}
		s.add(fresh)
	default:
		return false
	}
	return true
}

func badFrame(kind byte, lane Lane, offset uint64) error {
	return fmt.Errorf("%w: the other end sent a frame that makes no sense (kind %d, lane %d, offset %d)",
		ErrGone, kind, lane, offset)
}
