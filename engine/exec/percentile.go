package exec

import (
	"math"
	"slices"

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
	at := c.state(plan.PercentileDisc, uncast, s, 8, c.newRanker(uncast))
	return func(p *partial, groups int) (*vector.Vector, error) {
		values := p.accumulators[at].(ranker)
		v, pair := vector.New(call.Type, groups), new(vector.Vector)
		for group := range groups {
			n := values.count(group)
			if n == 0 {
				v.SetNull(group)
				continue
			}
			place, beyond := placeOf(call, n)
			pair.Reset(uncast.Type, 2)
			switch values.neighbours(pair, group, place); {
			case call.Type.Kind == vector.Float:
				v.Floats[group] = between(pair, beyond)
			case call.Type.InStrings():
				v.Strings[group] = pair.Strings[0]
			default:
				v.SetInt128(group, pair.Int128(0))
			}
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
	at, next := nth(r.blocks(group), place)
	r.order.field.valuesOfCodes(dst, r.order.codesOf([]uint32{at, next}))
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
	at, next := nth(r.blocks(group), place)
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
	r.pile(groups, r.keep(v))
	return nil
}

// keep stores values, and returns their rows.
func (r *rankedValues) keep(v *vector.Vector) []int64 {
	rows := make([]int64, v.Len())
	for i := range rows {
		rows[i] = int64(r.values.Len() + i)
	}
	r.values.Append(v)
	r.bytes += 2 * v.Size()
	return rows
}

// of returns the values of a group.
func (r *rankedValues) of(group int) *vector.Vector {
	var rows []uint32
	for _, row := range slices.Concat(r.blocks(group)...) {
		rows = append(rows, uint32(row))
	}
	v := new(vector.Vector)
	v.Gather(&r.values, rows)
	return v
}

func (r *rankedValues) merge(other accumulator, from, to []uint32) {
	for i, group := range from {
		v := other.(*rankedValues).of(int(group))
		r.give(to[i], r.keep(v))
	}
}

func (r *rankedValues) neighbours(dst *vector.Vector, group, place int) {
	v := r.of(group)
	rows := sortedRows([]vector.Vector{*v}, []plan.Order{{}})
	dst.Gather(v, []uint32{rows[place], rows[min(place+1, len(rows)-1)]})
}
