package exec

import (
	"math"
	"strings"

	"github.com/allot/allot/engine/expr"
	"github.com/allot/allot/engine/kernel"
	"github.com/allot/allot/engine/plan"
	"github.com/allot/allot/engine/vector"
)

// ranking is the best rows so far.
type ranking struct {
	*rankingPlan
	columns  []vector.Vector // the keys, and then the outputs that are not keys
	segments vector.Vector   // where each row came from
	bytes    int64
	memory   holding

	sorted []uint32
	// Once enough rows are held, only one that beats row last can matter.
	full  bool
	last  int
	sieve condition
}

// rankingPlan is what all threads' rankings share.
type rankingPlan struct {
	order   []plan.Order
	exprs   []*expr.Expr // by column
	outputs []int        // columns
	want    int64
	first   *field // the first key, if it is a field that a sieve can test
}

func (r *ranking) add(b *batch) (err error) {
	if r.full || int64(b.n)/4 > r.want {
		if b, err = r.contenders(b); err != nil || b.n == 0 {
			return err
		}
	}
	for i, e := range r.exprs {
		v, err := b.eval(e)
		if err != nil {
			return err
		}
		r.columns[i].Append(v)
		r.bytes += v.Size()
	}
	for range b.n {
		r.segments.Ints = append(r.segments.Ints, int64(b.pass.numbers[b.at]))
	}
	r.bytes += int64(b.n) * 8
	if int64(r.segments.Len()-64)/2 >= r.want {
		r.trim()
	}
	return r.memory.cover(2 * r.bytes) // for slices that grow by copying
}

// contenders returns the rows of b that may be among the best.
func (r *ranking) contenders(b *batch) (*batch, error) {
	mask := b.fullMask()
	if err := keepAll(b, mask, r.sieve); err != nil || isEmpty(mask) {
		return b.narrow(mask), err
	}
	b = b.narrow(mask)
	v, err := b.eval(r.exprs[0])
	if err != nil {
		return nil, err
	}
	if mask = b.fullMask(); !v.Type.InStrings() && !v.IsWide() {
		r.keepPromising(b, mask, v)
	}
	if !r.full {
		return b.narrow(mask), nil
	}
	return r.better(b, mask)
}

// keepPromising clears the rows whose first key is worse than the last row's, or than enough others'
// in the batch. It leaves NULLs to slower tests.
func (r *ranking) keepPromising(b *batch, mask []uint64, v *vector.Vector) {
	keys := b.keys(v)
	keepUpTo := func(bar int64) {
		if r.order[0].Descending {
			kernel.KeepInts(mask, keys, bar, math.MaxInt64)
		} else {
			kernel.KeepInts(mask, keys, math.MinInt64, bar)
		}
	}
	nulls := b.emptyMask()
	if v.HasNulls() {
		nulls = b.fullMask()
		kernel.KeepFlags(nulls, v.Nulls, true)
		kernel.AndNot(mask, nulls)
	}
	if held := &r.columns[0]; r.full && !held.IsNull(r.last) && !held.IsWide() {
		last := held.Slice(r.last, r.last+1)
		keepUpTo(b.keys(&last)[0])
	}
	if n := kernel.Count(mask); int64(n)/4 > r.want {
		left := b.gathered(&vector.Vector{Ints: keys}, mask)
		place := int(r.want) - 1
		if r.order[0].Descending {
			place = n - 1 - place
		}
		bar, _ := nth([][]int64{left.Ints}, place)
		keepUpTo(bar)
	}
	if r.order[0].NullsFirst || !r.full || r.columns[0].IsNull(r.last) {
		kernel.Or(mask, nulls)
	}
}

// better returns the rows in tied that come before the last one held.
func (r *ranking) better(b *batch, tied []uint64) (*batch, error) {
	better := b.emptyMask()
	for k := 0; k < len(r.order) && !isEmpty(tied); k++ {
		v, err := b.narrow(tied).eval(r.exprs[k])
		if err != nil {
			return nil, err
		}
		for i, position := range b.positions(tied) {
			order := compareBy(r.order[k], v, i, &r.columns[k], r.last)
			if order < 0 {
				better[position/64] |= 1 << (position % 64)
			}
			if order != 0 {
				tied[position/64] &^= 1 << (position % 64)
			}
		}
	}
	return b.narrow(better), nil
}

func (r *ranking) sort() {
	r.sorted = sortedRows(r.columns, r.order)
	r.sorted = r.sorted[:min(int64(len(r.sorted)), r.want)]
}

// trim drops all but the best rows, and raises the bar.
func (r *ranking) trim() {
	r.sort()
	keep := func(v *vector.Vector) {
		var kept vector.Vector
		kept.Gather(v, r.sorted)
		*v = kept
		r.bytes += kept.Size()
	}
	r.bytes = 0
	keep(&r.segments)
	for i := range r.columns {
		keep(&r.columns[i])
		// Copies, so that a streamed segment is not kept for the sake of one row.
		for row, text := range r.columns[i].Strings {
			r.columns[i].Strings[row] = strings.Clone(text)
		}
	}
	r.full, r.last = true, len(r.sorted)-1
	r.sieve = r.noWorseThanLast()
}

// noWorseThanLast returns a quick test of the first key, or nil.
func (r *ranking) noWorseThanLast() condition {
	f, o := r.first, r.order[0]
	switch {
	case f == nil || r.columns[0].IsNull(r.last) && !o.NullsFirst:
		return nil
	case r.columns[0].IsNull(r.last):
		return nullness{field: f, null: true}
	}
	var values condition
	switch last := &r.columns[0]; {
	case f.typ.InStrings():
		values = oneSided(f, last.Strings[r.last], !o.Descending)
	case o.Descending:
		values = &span{field: f, lo: f.keyOf(last, r.last), hi: f.hi}
	default:
		values = &span{field: f, lo: f.lo, hi: f.keyOf(last, r.last)}
	}
	if o.NullsFirst && f.nullable {
		return anyOf{values, nullness{field: f, null: true}}
	}
	return values
}

// finish takes in the rows of others, and sorts.
func (r *ranking) finish(others []ranking) error {
	for i := range others {
		other := &others[i]
		if r.bytes += other.bytes; other.segments.Len() == 0 {
			continue
		}
		if err := r.memory.cover(r.bytes); err != nil {
			return err
		}
		r.segments.Append(&other.segments)
		for c := range r.columns {
			r.columns[c].Append(&other.columns[c])
		}
		other.columns = nil
		other.memory.release()
	}
	if err := r.memory.cover(r.bytes + int64(r.segments.Len())*sortBytesPerRow); err != nil {
		return err
	}
	r.sort()
	return nil
}
