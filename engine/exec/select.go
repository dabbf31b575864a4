package exec

import (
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

// copyRows reads morsels in rounds, between which their rows are sent on and no core is held.
func (p *pass) copyRows(out *pager) error {
	const roundRows = 1 << 18
	exprs := p.tabulateAll(p.step.Select.Exprs)
	copiers := make([]*copier, p.team.Size)
	round := p.team.Size
	for rest := p.morsels; len(rest) > 0 && out.left > 0; {
		morsels := rest[:min(round, len(rest))]
		rest = rest[len(morsels):]
		rows, err := p.copyRound(morsels, exprs, copiers, out)
		if err != nil {
			return err
		}
		if rows < roundRows {
			round *= 2
		} else {
			round = max(round/2, p.team.Size)
		}
	}
	return nil
}

func (p *pass) copyRound(morsels []morsel, exprs []*expr.Expr, copiers []*copier, out *pager) (rows int, err error) {
	memory := holdings{run: p.Run}
	defer memory.release()
	made := make([][]segment, len(morsels))
	err = p.scan(morsels, consumer{
		start: func(v *visit) {
			if copiers[v.worker] == nil {
				copiers[v.worker] = p.newCopier(exprs)
			}
			c := copiers[v.worker]
			c.left, c.made, c.memory = out.left, &made[v.morsel], &memory
		},
		rows: func(v *visit, b *batch) error { return copiers[v.worker].add(b) },
		end:  func(v *visit) error { return copiers[v.worker].flush() },
	})
	for _, segments := range made {
		for i := 0; i < len(segments) && err == nil; i++ {
			rows += segments[i].rows
			err = out.send(segments[i])
		}
	}
	return rows, err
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

	left   int64 // rows that may still be of use
	made   *[]segment
	memory *holdings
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
const segmentBytes = 4 << 20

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
	switch c.left -= int64(b.n); {
	case c.left == 0:
		return errEnough
	case c.rows >= mostMorsel || c.bytes >= segmentBytes:
		return c.flush()
	}
	return nil
}

// first returns the first n rows.
func (b *batch) first(n int) *batch {
	mask := b.emptyMask()
	kernel.Fill(mask[:(n+63)/64], n)
	return b.narrow(mask)
}

func (c *copier) flush() error {
	if c.rows == 0 {
		return nil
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
	*c.made, c.rows, c.bytes = append(*c.made, s), 0, 0
	return c.memory.add(s.size() + 64)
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
