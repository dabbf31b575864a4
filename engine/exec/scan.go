package exec

import (
	"errors"

	"github.com/allot/allot/engine/kernel"
	"github.com/allot/allot/engine/work"
)

// visit is one thread's turn at one morsel.
type visit struct {
	worker, morsel int
	consume        func(*visit, *batch) error
	turn           *work.Turn
	streamed       *batch // whose chunks are charged to nobody yet

	// sieve, if the consumer sets it, is tried before the filter, for the rest of the morsel.
	sieve condition
}

// offerCore returns the turn, to be paused. There is room outside all accounts for one streamed
// segment a core, so from now on the query pays for its own.
func (v *visit) offerCore() (*work.Turn, error) {
	b := v.streamed
	if v.streamed = nil; b == nil {
		return v.turn, nil
	}
	return v.turn, b.memory.add(segment{chunks: b.chunks}.size())
}

// consumer takes the rows of a pass.
type consumer struct {
	start func(*visit)               // optional
	rows  func(*visit, *batch) error // given at least one row; may return errEnough
	end   func(*visit) error         // optional
}

// errEnough ends the reading of a morsel, and is no failure.
var errEnough = errors.New("enough rows")

// scan reads morsels in parallel.
func (p *pass) scan(morsels []morsel, c consumer) error {
	defer func() {
		for worker := range p.batches {
			p.dropBatch(worker)
		}
	}()
	return p.team.EachLong(p.ctx, len(morsels), func(worker, task int, turn *work.Turn) error {
		v := &visit{worker: worker, morsel: task, turn: turn, consume: c.rows}
		if c.start != nil {
			c.start(v)
		}
		if err := p.scanMorsel(v, morsels[task]); err != nil && !errors.Is(err, errEnough) {
			return err
		}
		if !p.cached {
			v.streamed = nil
			p.dropBatch(worker)
		}
		if c.end != nil {
			return c.end(v)
		}
		return nil
	})
}

func (p *pass) dropBatch(worker int) {
	if b := p.batches[worker]; b != nil {
		b.memory.release()
		p.batches[worker] = nil
	}
}

// pauseRows is how many rows are scanned between chances for other queries to have the core.
const pauseRows = 8 * batchRows

func (p *pass) scanMorsel(v *visit, m morsel) error {
	b, err := p.batchAt(v.worker, m.at)
	if err != nil {
		return err
	}
	if b.few = room(b.few, batchRows); !p.cached {
		v.streamed = b
	}
	for from := m.from; from < m.to; from += batchRows {
		b.window(from, min(from+batchRows, m.to))
		if err := p.scanWindow(v, b); err != nil {
			return err
		}
		if p.cached && (b.to-m.from)%pauseRows == 0 {
			if err := v.turn.Pause(); err != nil {
				return err
			}
		}
	}
	return p.pushFew(v, b)
}

func (p *pass) scanWindow(v *visit, b *batch) error {
	if v.sieve == nil && p.filter == nil {
		return p.push(v, b, 0)
	}
	mask := b.fullMask()
	if err := keepAll(b, mask, v.sieve, p.filter); err != nil {
		return err
	}
	// Where few rows pass, those of many windows go on together. That spreads the fixed costs of a
	// batch, and has many reads from memory under way at once.
	const sparse = batchRows / 16
	n := kernel.Count(mask)
	if n == 0 {
		return nil
	}
	alone := n > sparse || !b.lists
	if alone || len(b.few)+n > batchRows {
		if err := p.pushFew(v, b); err != nil {
			return err
		}
	}
	if alone {
		passed := b.narrowTo(mask, n)
		err := p.push(v, passed, 0)
		b.lists = b.lists || passed.picks[scannedSide] != nil
		return err
	}
	had := len(b.few)
	b.few = b.few[:had+n]
	kernel.Indexes(b.few[had:], mask, uint32(b.from))
	return nil
}

func (p *pass) pushFew(v *visit, b *batch) error {
	few := b.children.next().under(b, len(b.few))
	few.listed, few.picks[scannedSide], b.few = true, b.few, b.few[:0]
	return p.push(v, few, 0)
}

// push sends b through the joins from the given one on, and to the consumer.
func (p *pass) push(v *visit, b *batch, join int) error {
	switch {
	case b.n == 0:
		return nil
	case join == len(p.probes):
		return v.consume(v, b)
	}
	return p.probes[join].probe(v, b)
}

// batchAt returns a worker's batch, set on the chunks of one segment.
func (p *pass) batchAt(worker, at int) (b *batch, err error) {
	if p.batches[worker] == nil {
		p.batches[worker] = &batch{pass: p, worker: worker, memory: &holdings{run: p.Run}}
	}
	b = p.batches[worker]
	if b.at = at; !p.cached {
		b.chunks, err = p.step.From.Table.Read(p.ctx, p.source.fields(), p.numbers[at])
		return b, err
	}
	b.chunks = b.chunks[:0]
	for _, chunks := range p.chunks {
		b.chunks = append(b.chunks, chunks[at])
	}
	return b, nil
}
