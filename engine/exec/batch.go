package exec

import (
	"github.com/allot/allot/engine/column"
	"github.com/allot/allot/engine/expr"
	"github.com/allot/allot/engine/kernel"
	"github.com/allot/allot/engine/vector"
)

// batchRows is the most rows in a batch: few enough that its working vectors stay in the nearest caches.
const batchRows = 4096

// batch is some rows of a pass. It holds where they are, and reads a column only when asked to.
// Whatever it returns is valid until it is given other rows.
type batch struct {
	pass   *pass
	n      int
	memory *holdings // of the worker

	worker   int
	at       int // which segment, in the source's numbers
	chunks   []*column.Chunk
	from, to int        // the scanned rows lie in this window of chunks:
	mask     []uint64   // all of it if this is nil, unless they are listed
	listed   bool       // in picks, and perhaps more than once each
	picks    [][]uint32 // by side, each row's place in that side's chunks

	read       memo[*field, []uint32]
	decoded    memo[*field, *vector.Vector]
	evaluated  memo[*expr.Expr, *vector.Vector]
	evaluators map[*expr.Expr]*expr.Evaluator

	buffers  pool[[batchRows + kernel.Slack]uint32]
	masks    pool[[batchRows / 64]uint64]
	decoders pool[column.Decoder]
	vectors  pool[vector.Vector]
	children pool[batch]
	words    keys

	few   []uint32 // rows of earlier windows that have passed the filter, and are yet to go on
	lists bool     // such rows have been asked for one by one, and not only counted
}

// pool hands out items, and the same ones again after it is reset.
type pool[T any] struct {
	items []*T
	used  int
}

func (p *pool[T]) next() *T {
	if p.used == len(p.items) {
		p.items = append(p.items, new(T))
	}
	p.used++
	return p.items[p.used-1]
}

// memo is a map of so few keys that a search is quicker.
type memo[K comparable, V any] struct {
	keys   []K
	values []V
}

func (m *memo[K, V]) get(key K) (value V, ok bool) {
	for i, k := range m.keys {
		if k == key {
			return m.values[i], true
		}
	}
	return value, false
}

func (m *memo[K, V]) put(key K, value V) V {
	m.keys, m.values = append(m.keys, key), append(m.values, value)
	return value
}

func (m *memo[K, V]) reset() { m.keys, m.values = m.keys[:0], m.values[:0] }

// window makes b rows from to to of its chunks.
func (b *batch) window(from, to int) {
	b.n, b.from, b.to, b.mask, b.listed = to-from, from, to, nil, false
	b.picks = append(b.picks[:0], nil)
	b.read.reset()
	b.decoded.reset()
	b.evaluated.reset()
	b.buffers.used, b.masks.used, b.decoders.used, b.vectors.used, b.children.used = 0, 0, 0, 0, 0
}

// under makes b an empty child of parent, to be given n of its rows.
func (b *batch) under(parent *batch, n int) *batch {
	b.pass, b.memory, b.worker, b.at, b.chunks = parent.pass, parent.memory, parent.worker, parent.at, parent.chunks
	b.window(parent.from, parent.to)
	b.n = n
	return b
}

func (b *batch) isWhole() bool { return b.mask == nil && !b.listed }

// buffer returns a number for each row, of any value.
func (b *batch) buffer() []uint32 { return b.buffers.next()[:b.n] }

// fullMask returns a mask of all the rows.
func (b *batch) fullMask() []uint64 {
	mask := b.masks.next()[:(b.n+63)/64]
	kernel.Fill(mask, b.n)
	return mask
}

func (b *batch) emptyMask() []uint64 {
	mask := b.masks.next()[:(b.n+63)/64]
	clear(mask)
	return mask
}

func (b *batch) copyMask(mask []uint64) []uint64 { return append(b.masks.next()[:0], mask...) }

// positions lists the bits of a mask of b's rows.
func (b *batch) positions(mask []uint64) []uint32 {
	list := b.buffer()
	return list[:kernel.Indexes(list, mask, 0)]
}

// kept returns those of perRow, a number for each row, that are in mask.
func (b *batch) kept(perRow []uint32, mask []uint64) []uint32 {
	list := b.buffer()
	return list[:kernel.WidenKept(list, kernel.AsCodes(perRow), mask, 0)]
}

// narrow returns the rows in mask, which must not change while they are in use.
func (b *batch) narrow(mask []uint64) *batch { return b.narrowTo(mask, kernel.Count(mask)) }

// narrowTo is narrow for a mask whose n rows have been counted.
func (b *batch) narrowTo(mask []uint64, n int) *batch {
	if n == b.n {
		return b
	}
	child := b.children.next().under(b, n)
	if n == 0 {
		return child
	}
	if b.isWhole() {
		child.mask = mask
	} else {
		child.listed, child.picks[scannedSide] = true, b.kept(b.picked(scannedSide), mask)
	}
	for _, rows := range b.picks[1:] {
		child.picks = append(child.picks, b.kept(rows, mask))
	}
	return child
}

// repeat makes b the rows of parent at the given positions, each paired with a row of one more side.
func (b *batch) repeat(parent *batch, positions, paired []uint32) *batch {
	b.under(parent, len(positions))
	b.listed, b.picks = true, b.picks[:0]
	for side := range parent.picks {
		rows := b.buffer()
		kernel.Gather(rows, kernel.AsCodes(parent.picked(side)), positions, 0)
		b.picks = append(b.picks, rows)
	}
	b.picks = append(b.picks, paired)
	return b
}

// where returns the rows that pass c, and their mask. A nil c passes all.
func (b *batch) where(c condition) (*batch, []uint64, error) {
	if c == nil {
		return b, nil, nil
	}
	mask := b.fullMask()
	if err := c.keep(b, mask); err != nil {
		return nil, nil, err
	}
	return b.narrow(mask), mask, nil
}

// picked returns each row's place in the chunks of a side.
func (b *batch) picked(side int) []uint32 {
	if b.picks[side] == nil {
		mask := b.mask
		if mask == nil {
			mask = b.fullMask()
		}
		b.picks[side] = b.buffer()
		kernel.Indexes(b.picks[side], mask, uint32(b.from))
	}
	return b.picks[side]
}

func (b *batch) chunk(f *field) *column.Chunk {
	if f.isScanned() {
		return b.chunks[f.slot]
	}
	return f.chunk
}

// placesIn returns each row's place in f's chunk.
func (b *batch) placesIn(f *field) []uint32 {
	if f.axis != nil {
		return f.axis.points(b)
	}
	return b.picked(f.side)
}

// storedCodes returns the rows' codes as f's chunk has them, in place if they lie together.
func (b *batch) storedCodes(f *field) kernel.Codes {
	if f.isScanned() && b.isWhole() {
		return b.chunk(f).Codes.Slice(b.from, b.to)
	}
	return kernel.AsCodes(b.shiftedCodes(f, 0))
}

func (b *batch) shiftedCodes(f *field, add uint32) []uint32 {
	codes, stored := b.buffer(), b.chunk(f).Codes
	switch {
	case f.isScanned() && b.isWhole():
		kernel.Widen(codes, stored.Slice(b.from, b.to), add)
	case f.isScanned() && !b.listed && b.n*4 > b.to-b.from:
		kernel.WidenKept(codes, stored.Slice(b.from, b.to), b.mask, add)
	default:
		kernel.Gather(codes, stored, b.placesIn(f), add)
	}
	return codes
}

// ownCodes returns the codes of a coded field, for the caller to change.
func (b *batch) ownCodes(f *field) []uint32 {
	c := b.chunk(f)
	switch {
	case c.Nulls == c.Rows:
		codes := b.buffer()
		clear(codes)
		return codes
	case f.dictionary != nil:
		return b.shiftedCodes(f, 0)
	case c.Digits == f.digits:
		return b.shiftedCodes(f, uint32(c.Base-f.lo+1))
	}
	codes, factor := b.shiftedCodes(f, 0), int64(kernel.Power10(f.digits-c.Digits))
	for i, code := range codes {
		if code != 0 {
			codes[i] = uint32((c.Base+int64(code))*factor - f.lo + 1)
		}
	}
	return codes
}

// codes returns the codes of a coded field.
func (b *batch) codes(f *field) []uint32 {
	if codes, ok := b.read.get(f); ok {
		return codes
	}
	return b.read.put(f, b.ownCodes(f))
}

// values decodes a field.
func (b *batch) values(f *field) *vector.Vector {
	if v, ok := b.decoded.get(f); ok {
		return v
	}
	if f.isScanned() && b.isWhole() {
		return b.decoded.put(f, b.decoders.next().Range(b.chunk(f), b.from, b.to))
	}
	return b.decoded.put(f, b.decoders.next().Rows(b.chunk(f), b.placesIn(f)))
}

// Len implements [expr.Input].
func (b *batch) Len() int { return b.n }

// Column implements [expr.Input].
func (b *batch) Column(id expr.ColumnID) *vector.Vector { return b.values(b.pass.fields[id]) }

// eval computes e for each row.
func (b *batch) eval(e *expr.Expr) (*vector.Vector, error) {
	if e.Op == expr.OpColumn {
		return b.Column(e.Column), nil
	}
	if v, ok := b.evaluated.get(e); ok {
		return v, nil
	}
	evaluator := b.evaluators[e]
	if evaluator == nil {
		if b.evaluators == nil {
			b.evaluators = map[*expr.Expr]*expr.Evaluator{}
		}
		evaluator = b.pass.newEvaluator(e, b.memory)
		b.evaluators[e] = evaluator
	}
	v, err := evaluator.Eval(b)
	if err != nil {
		return nil, err
	}
	return b.evaluated.put(e, v), nil
}
