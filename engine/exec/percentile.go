package exec

import (
	"math"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/allot/allot/engine/expr"
	"github.com/allot/allot/engine/kernel"
	"github.com/allot/allot/engine/plan"
	"github.com/allot/allot/engine/vector"
)

// ranker is an accumulator that keeps every value.
type ranker interface {
	count(group int) int
	// neighbours makes the two rows of dst the values at a place in a group's order, and at the next
	// place if there is one.
	neighbours(dst *vector.Vector, group, place int)
}

func (c *calls) percentile(call plan.Call, arg *expr.Expr, s *subset) func(*partial, int) (*vector.Vector, error) {
	c.slowToFinish = true
	// A cast to float keeps the order, so it can wait for the result.
	uncast := arg
	if arg.Op == expr.OpCast && arg.Type == vector.Of(vector.Float) && arg.Args[0].Type.IsNumber() {
		uncast = c.pass.tabulate(arg.Args[0])
	}
	at := c.state(plan.PercentileDisc, uncast, s, 48, c.newRanker(uncast))
	return func(p *partial, groups int) (*vector.Vector, error) {
		values := p.accumulators[at].(ranker)
		v, pair := vector.New(call.Type, 0), vector.New(uncast.Type, 2)
		for group := range groups {
			n := values.count(group)
			place, beyond := placeOf(call, n)
			if pair.Reset(uncast.Type, 2); n == 0 {
				pair.SetNull(0)
			} else {
				values.neighbours(pair, group, place)
			}
			result := pair.Slice(0, 1)
			if call.Type.Kind == vector.Float {
				result = vector.Vector{Type: call.Type, Floats: []float64{between(pair, beyond)}, Nulls: result.Nulls}
			}
			v.Append(&result)
		}
		return v, nil
	}
}

// placeOf returns where a percentile lies among n values in rising order: at a place, or some way beyond.
func placeOf(call plan.Call, n int) (place int, beyond float64) {
	if call.Function == plan.PercentileDisc {
		place = max(int(math.Ceil(call.Fraction*float64(n)))-1, 0)
		if call.Descending {
			place = n - 1 - place
		}
		return place, 0
	}
	exact := call.Fraction * float64(n-1)
	if call.Descending {
		exact = float64(n-1) - exact
	}
	whole, beyond := math.Modf(exact)
	return int(whole), beyond
}

// between returns the number that lies a share of the way from row 0 of pair to row 1.
func between(pair *vector.Vector, share float64) float64 {
	lo, hi := numberAt(pair, 0), numberAt(pair, 1)
	switch gap := hi - lo; {
	case share == 0 || lo == hi:
		return lo
	case math.IsInf(gap, 0):
		return lo*(1-share) + hi*share
	default:
		return lo + gap*share
	}
}

func (c *calls) newRanker(arg *expr.Expr) func() accumulator {
	switch order := c.pass.codeOrderOf(arg); {
	case order != nil:
		return func() accumulator { return &rankedCodes{order: order} }
	case arg.Type.InStrings() || c.pass.mayBeWide(arg):
		return func() accumulator { return &rankedValues{arg: arg} }
	}
	return func() accumulator { return &rankedKeys{arg: arg} }
}

// piles keeps numbers by group, in blocks that are never copied: merging only hands them over.
type piles[T uint32 | int64] struct {
	open  [][]T   // by group, the block being filled
	full  [][][]T // by group
	bytes int64
}

func (p *piles[T]) grow(groups int) { p.open, p.full = extend(p.open, groups), extend(p.full, groups) }

func (p *piles[T]) hoard() int64 { return p.bytes }

func (p *piles[T]) pile(groups []uint32, numbers []T) {
	open := p.open
	for i, number := range numbers {
		block := &open[groups[i]]
		if len(*block) == cap(*block) {
			p.nextBlock(groups[i])
		}
		n := len(*block)
		*block = (*block)[:n+1]
		(*block)[n] = number
	}
}

func (p *piles[T]) nextBlock(group uint32) {
	const least, most = 4, 16 << 10
	last := p.open[group]
	if last != nil {
		p.full[group] = append(p.full[group], last)
	}
	size := min(max(2*len(last), least), most)
	p.open[group] = make([]T, 0, size)
	p.bytes += int64(size)*int64(unsafe.Sizeof(last[0])) + 24
}

func (p *piles[T]) take(other *piles[T], from, to []uint32) {
	for i, group := range from {
		if other.open[group] != nil {
			p.full[to[i]] = append(append(p.full[to[i]], other.full[group]...), other.open[group])
		}
	}
}

func (p *piles[T]) count(group int) (n int) {
	for _, block := range p.full[group] {
		n += len(block)
	}
	return n
}

// nth returns the number at a place in the order of all in blocks, and the one after it, if any.
// It narrows them down by histograms, and sorts only the last few.
func nth[T uint32 | int64](blocks [][]T, place int) (at, next T) {
	const fewEnough, bucketBits = 256, 11
	n, lo, hi := 0, blocks[0][0], blocks[0][0]
	for _, block := range blocks {
		n += len(block)
		for _, number := range block {
			lo, hi = min(lo, number), max(hi, number)
		}
	}
	if lo == hi {
		return lo, lo
	}
	if n <= fewEnough {
		all := slices.Concat(blocks...)
		slices.Sort(all)
		return all[place], all[min(place+1, n-1)]
	}
	shift := max(bits.Len64(uint64(hi-lo))-bucketBits, 0) & 63
	var counts [1 << bucketBits]int
	for _, block := range blocks {
		for _, number := range block {
			counts[uint64(number-lo)>>shift%(1<<bucketBits)]++
		}
	}
	bucket := uint64(0)
	for ; place >= counts[bucket]; bucket++ {
		place -= counts[bucket]
	}
	within := make([]T, 0, counts[bucket])
	for _, block := range blocks {
		for _, number := range block {
			if uint64(number-lo)>>shift == bucket {
				within = append(within, number)
			}
		}
	}
	if at, next = nth([][]T{within}, place); place+1 == len(within) {
		next = leastAbove(blocks, at, hi)
	}
	return at, next
}

func leastAbove[T uint32 | int64](blocks [][]T, floor, least T) T {
	for _, block := range blocks {
		for _, number := range block {
			if number > floor {
				least = min(least, number)
			}
		}
	}
	return least
}

// rankedCodes keeps the values of a coded field.
type rankedCodes struct {
	piles[uint32]
	order *codeOrder
}

func (r *rankedCodes) add(b *batch, groups []uint32) error {
	codes := r.order.read(b)
	if r.order.field.nullable {
		mask := b.fullMask()
		kernel.KeepRange(mask, kernel.AsCodes(codes), 1, math.MaxUint32)
		groups, codes = b.kept(groups, mask), b.kept(codes, mask)
	}
	r.pile(groups, codes)
	return nil
}

func (r *rankedCodes) merge(other accumulator, from, to []uint32) {
	r.take(&other.(*rankedCodes).piles, from, to)
}

func (r *rankedCodes) neighbours(dst *vector.Vector, group, place int) {
	at, next := nth(r.full[group], place)
	*dst = *r.order.field.valuesOfCodes(r.order.codesOf([]uint32{at, next}))
}

// rankedKeys keeps 64-bit values.
type rankedKeys struct {
	piles[int64]
	arg *expr.Expr
}

func (r *rankedKeys) add(b *batch, groups []uint32) error {
	v, err := b.eval(r.arg)
	if err != nil {
		return err
	}
	v, groups = b.present(groups, v)
	r.pile(groups, b.keys(v))
	return nil
}

func (r *rankedKeys) merge(other accumulator, from, to []uint32) {
	r.take(&other.(*rankedKeys).piles, from, to)
}

func (r *rankedKeys) neighbours(dst *vector.Vector, group, place int) {
	at, next := nth(r.full[group], place)
	setKey(dst, 0, at)
	setKey(dst, 1, next)
}

// rankedValues keeps strings or wide decimals, and piles their rows.
type rankedValues struct {
	piles[int64]
	arg    *expr.Expr
	values vector.Vector
}

func (r *rankedValues) add(b *batch, groups []uint32) error {
	v, err := b.eval(r.arg)
	if err != nil {
		return err
	}
	v, groups = b.present(groups, v)
	r.keep(groups, v)
	return nil
}

func (r *rankedValues) keep(groups []uint32, v *vector.Vector) {
	rows := make([]int64, v.Len())
	for i := range rows {
		rows[i] = int64(r.values.Len() + i)
	}
	r.pile(groups, rows)
	r.values.Append(v)
	r.bytes += 2 * v.Size()
}

// of returns the values of a group.
func (r *rankedValues) of(group int) *vector.Vector {
	var rows []uint32
	for _, row := range append(slices.Concat(r.full[group]...), r.open[group]...) {
		rows = append(rows, uint32(row))
	}
	v := new(vector.Vector)
	v.Gather(&r.values, rows)
	return v
}

func (r *rankedValues) count(group int) int { return r.piles.count(group) + len(r.open[group]) }

func (r *rankedValues) merge(other accumulator, from, to []uint32) {
	for i, group := range from {
		if v := other.(*rankedValues).of(int(group)); v.Len() > 0 {
			r.keep(slices.Repeat(to[i:i+1], v.Len()), v)
		}
	}
}

func (r *rankedValues) neighbours(dst *vector.Vector, group, place int) {
	v := r.of(group)
	rows := sortedRows([]vector.Vector{*v}, []plan.Order{{}})
	dst.Gather(v, []uint32{rows[place], rows[min(place+1, len(rows)-1)]})
}
