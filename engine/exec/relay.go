package exec

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/allot/allot/engine/column"
	"github.com/allot/allot/engine/kernel"
)

// relay takes the segments that threads make from morsels, and sends them on in the morsels' order.
// A thread that gets too far ahead of the reader waits.
type relay struct {
	out      *pager
	worthy   int64 // so many rows are worth sending before the pass ends
	capacity int64 // bytes
	memory   holdings

	mu      sync.Mutex
	changed *sync.Cond
	made    [][]segment // by morsel
	ended   []bool
	next    int // the first morsel that may have more to send
	sending bool
	rows    int64 // in made
}

// errSatisfied ends a pass whose LIMIT has been reached, and is no failure.
var errSatisfied = errors.New("the limit is reached")

func (p *pass) newRelay(out *pager) *relay {
	r := &relay{
		out: out, worthy: min(out.left, leastMorsel), capacity: int64(p.team.Size) * segmentBytes, memory: holdings{run: p.Run},
		made: make([][]segment, len(p.morsels)), ended: make([]bool, len(p.morsels)),
	}
	if roomy := 16 * r.capacity; p.rowsIn > r.worthy && p.hasRoom(4*roomy) {
		r.capacity = roomy
	}
	r.changed = sync.NewCond(&r.mu)
	return r
}

// take accepts the next segment of a morsel, which may be empty.
func (r *relay) take(v *visit, s segment, last bool) error {
	if err := r.memory.add(s.size()); err != nil {
		return err
	}
	r.mu.Lock()
	if r.ended[v.morsel], r.rows = last, r.rows+int64(s.rows); s.rows > 0 {
		r.made[v.morsel] = append(r.made[v.morsel], s)
	}
	due := r.isFull() || r.rows >= r.worthy && r.canSend()
	r.changed.Broadcast()
	r.mu.Unlock()
	if !due {
		return nil
	}
	turn, err := v.offerCore()
	if err != nil {
		return err
	}
	return turn.Aside(func(ctx context.Context) error { return r.drain(ctx, v.morsel) })
}

func (r *relay) isFull() bool { return r.memory.bytes.Load() > r.capacity }

func (r *relay) canSend() bool {
	for r.next < len(r.made) && r.ended[r.next] && len(r.made[r.next]) == 0 {
		r.next++
	}
	return !r.sending && r.next < len(r.made) && len(r.made[r.next]) > 0
}

// drain sends what is ready. While too much is held it also waits, unless everything that is held
// waits for more of the given morsel.
func (r *relay) drain(ctx context.Context, morsel int) error {
	defer context.AfterFunc(ctx, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.changed.Broadcast()
	})()
	r.mu.Lock()
	defer r.mu.Unlock()
	for ctx.Err() == nil {
		switch {
		case r.canSend():
			if err := r.sendOne(); err != nil {
				return err
			}
		case !r.isFull() || r.next == morsel && !r.sending:
			return nil
		default:
			r.changed.Wait()
		}
	}
	return context.Cause(ctx)
}

// sendOne lets go of the lock meanwhile. After an error nothing more is sent.
func (r *relay) sendOne() error {
	s := r.made[r.next][0]
	r.made[r.next], r.sending = slices.Delete(r.made[r.next], 0, 1), true
	size := s.size()
	if err := r.unlocked(func() error { return r.out.send(s) }); err != nil {
		return err
	}
	if r.out.left == 0 {
		return errSatisfied
	}
	r.sending, r.rows = false, r.rows-int64(s.rows)
	r.changed.Broadcast()
	return r.memory.add(-size)
}

func (r *relay) unlocked(do func() error) error {
	r.mu.Unlock()
	defer r.mu.Lock()
	return do()
}

// pager applies OFFSET and LIMIT.
type pager struct {
	skip, left int64 // left counts the rows to skip too
	emit       func(segment) error
}

func (p *pager) send(s segment) error {
	to := min(int64(s.rows), p.left)
	from := min(p.skip, to)
	p.skip, p.left = p.skip-from, p.left-to
	if from == to {
		return nil
	}
	if int(to-from) < s.rows {
		for i, c := range s.chunks {
			s.chunks[i] = cut(c, int(from), int(to))
		}
		s.rows = int(to - from)
	}
	return p.emit(s)
}

// cut returns rows from to to of c.
func cut(c *column.Chunk, from, to int) *column.Chunk {
	if c.Form != column.Entries {
		return column.Encode(new(column.Decoder).Range(c, from, to), nil)
	}
	codes := kernel.Buffer[uint32](nil, to-from)
	kernel.Widen(codes, c.Codes.Slice(from, to), 0)
	return column.OfCodes(c.Type, c.Dictionary, codes)
}
