package exec

import (
	"errors"
	"math"

	"github.com/allot/allot/engine/column"
	"github.com/allot/allot/engine/expr"
	"github.com/allot/allot/engine/kernel"
	"github.com/allot/allot/engine/plan"
	"github.com/allot/allot/engine/vector"
)

// wanted returns how many rows a select needs to find, those that its OFFSET skips included.
func wanted(s *plan.Select) int64 {
	if s.Limit == plan.NoLimit || s.Limit > math.MaxInt64-s.Offset {
		return math.MaxInt64
	}
	return s.Limit + s.Offset
}

// selectStored outputs rows in the order in which they are stored.
func (r *Run) selectStored(s source, mayStop bool, emit func(segment) error) error {
	out := &pager{skip: s.step.Select.Offset, left: wanted(s.step.Select), emit: emit}
	// If the first rows may be all that is wanted, load the segments in growing waves.
	wave := len(s.numbers)
	if s.step.From.Table != nil && (mayStop || s.step.Select.Limit != plan.NoLimit) {
		wave = 1
	}
	for rest := s.numbers; len(rest) > 0 && out.left > 0; rest, wave = rest[len(s.numbers):], 4*wave {
		s.numbers = rest[:min(wave, len(rest))]
		some, err := r.segmentsWithRows(s)
		if err != nil {
			return err
		}
		p, err := r.open(some)
		if err != nil {
			return err
		}
		if err := p.copyRows(out); err != nil {
			return err
		}
	}
	return nil
}

// copyRows sends on the rows of a pass, in order.
func (p *pass) copyRows(out *pager) error {
	exprs := p.tabulateAll(p.step.Select.Exprs)
	relay, left := p.newRelay(out), out.left
	defer relay.memory.release()
	copiers := make([]*copier, p.team.Size)
	err := p.scan(p.morsels, consumer{
		start: func(v *visit) {
			if copiers[v.worker] == nil {
				copiers[v.worker] = p.newCopier(exprs)
			}
			copiers[v.worker].left = left
		},
		rows: func(v *visit, b *batch) error {
			c := copiers[v.worker]
			if err := c.add(b); err != nil || c.rows < mostMorsel && c.bytes < segmentBytes {
				return err
			}
			return relay.take(v, c.flush(), false)
		},
		end: func(v *visit) error { return relay.take(v, copiers[v.worker].flush(), true) },
	})
	if err == nil {
		err = relay.drain(p.ctx, len(p.morsels))
	}
	if errors.Is(err, errSatisfied) {
		return nil
	}
	return err
}

func (p *pass) tabulateAll(exprs []*expr.Expr) []*expr.Expr {
	tabulated := make([]*expr.Expr, len(exprs))
	for i, e := range exprs {
		tabulated[i] = p.tabulate(e)
	}
	return tabulated
}

// copier turns one morsel's batches into segments. Strings that are in a dictionary stay there.
type copier struct {
	exprs  []*expr.Expr
	fields []*field // of those that are copied as codes
	codes  [][]uint32
	values []vector.Vector
	rows   int
	bytes  int64

	left int64 // rows that may still be of use
}

func (p *pass) newCopier(exprs []*expr.Expr) *copier {
	n := len(exprs)
	c := &copier{exprs: exprs, fields: make([]*field, n), codes: make([][]uint32, n), values: make([]vector.Vector, n)}
	for i, e := range exprs {
		if f := p.fieldOf(e); f != nil && f.dictionary != nil {
			c.fields[i] = f
		}
	}
	return c
}

// segmentBytes bounds the values that are gathered before they are stored.
const segmentBytes = 2 << 20

func (c *copier) add(b *batch) error {
	if int64(b.n) > c.left {
		b = b.first(int(c.left))
	}
	for i, e := range c.exprs {
		if f := c.fields[i]; f != nil {
			c.codes[i] = append(c.codes[i], b.codes(f)...)
			continue
		}
		v, err := b.eval(e)
		if err != nil {
			return err
		}
		c.values[i].Append(v)
		c.bytes += v.Size()
	}
	c.rows += b.n
	if c.left -= int64(b.n); c.left == 0 {
		return errEnough
	}
	return nil
}

// first returns the first n rows.
func (b *batch) first(n int) *batch {
	mask := b.emptyMask()
	kernel.Fill(mask[:(n+63)/64], n)
	return b.narrow(mask)
}

func (c *copier) flush() segment {
	if c.rows == 0 {
		return segment{}
	}
	s := segment{rows: c.rows, chunks: make([]*column.Chunk, len(c.exprs))}
	for i, f := range c.fields {
		if f != nil {
			s.chunks[i], c.codes[i] = f.chunkOfCodes(c.codes[i]), c.codes[i][:0]
		} else {
			s.chunks[i] = column.Encode(&c.values[i], nil)
			c.values[i].Reset(c.exprs[i].Type, 0)
		}
	}
	c.rows, c.bytes = 0, 0
	return s
}
