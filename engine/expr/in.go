package expr

import (
	"slices"

	"github.com/allot/allot/engine/vector"
)

func buildIn(op Op, args []*Expr) (*Expr, error) {
	args, common, err := meet(op, args)
	if err != nil {
		return nil, err
	}
	value, list := args[0], args[1:]
	if len(list) == 1 || !all(list, (*Expr).isConst) {
		return anyEqual(value, list)
	}
	if fitting, ok := narrowAll(list, value.Type, common); ok {
		args, common = append([]*Expr{value}, fitting...), value.Type
	}
	cast, err := castAll(args, common)
	if err != nil {
		return nil, err
	}
	if !all(cast[1:], (*Expr).isConst) { // one is out of the common type's range
		return anyEqual(value, list)
	}
	run := membership(slices.DeleteFunc(slices.Clone(cast[1:]), (*Expr).isNull), common)
	if slices.ContainsFunc(list, (*Expr).isNull) {
		run = then(run, nullUnlessTrue)
	}
	return node(op, vector.Of(boolean), method{run: run, unary: true}, cast...), nil
}

func anyEqual(value *Expr, list []*Expr) (_ *Expr, err error) {
	tests := make([]*Expr, len(list))
	for i, item := range list {
		if tests[i], err = Call(OpEqual, value, item); err != nil {
			return nil, err
		}
	}
	return Call(OpOr, tests...)
}

// narrowAll returns the constants that are values of type t, unless that leaves none or cannot be told.
func narrowAll(list []*Expr, t, common vector.Type) (fitting []*Expr, ok bool) {
	for _, item := range list {
		if item.isNull() {
			fitting = append(fitting, nullConst(t))
			continue
		}
		near, order, ok := narrow(item, t, common)
		if !ok {
			return nil, false
		}
		if order == 0 {
			fitting = append(fitting, near)
		}
	}
	return fitting, fitting != nil
}

func nullUnlessTrue(c *call) error {
	c.out.AllowNulls()
	for row, found := range c.out.Ints {
		c.out.Nulls[row] = c.out.Nulls[row] || found == 0
	}
	return nil
}

// membership returns a routine that looks values up in a list of constants.
func membership(list []*Expr, t vector.Type) routine {
	var items vector.Vector
	for _, item := range list {
		items.Append(item.Value)
	}
	switch {
	case t.InStrings():
		set := newSet(items.Strings)
		return func(c *call) error {
			set.find(c.out.Ints, c.args[0].Strings)
			return nil
		}
	case t.Kind == double:
		set := newSet(floatKeys(nil, items.Floats))
		return func(c *call) error {
			set.find(c.out.Ints, floatKeys(c.out.Ints, c.args[0].Floats))
			return nil
		}
	}
	wide := map[vector.Int128]bool{}
	for i := range list {
		wide[items.Int128(i)] = true
	}
	findWide := toInts(func(c *call, row int) int64 { return bit(wide[c.args[0].Int128(row)]) })
	findNarrow := intMembership(items.Ints)
	return func(c *call) error {
		if items.IsWide() || c.args[0].IsWide() {
			return findWide(c)
		}
		findNarrow(c.out.Ints, c.args[0].Ints)
		return nil
	}
}

func floatKeys(dst []int64, floats []float64) []int64 {
	dst = vector.Resize(dst, len(floats))
	for i, f := range floats {
		dst[i] = vector.FloatKey(f)
	}
	return dst
}

// intMembership uses a bitmap for items that are close together.
func intMembership(items []int64) func(out, values []int64) {
	const maxBitsPerItem = 4096
	if len(items) == 0 {
		return newSet(items).find
	}
	least := slices.Min(items)
	span := uint64(slices.Max(items) - least)
	if span/maxBitsPerItem >= uint64(len(items)) {
		return newSet(items).find
	}
	bitmap := make([]uint64, (span+1)/64+1) // with a clear bit at the end, for the values outside
	for _, item := range items {
		bitmap[(item-least)/64] |= 1 << ((item - least) % 64)
	}
	return func(out, values []int64) {
		for i, x := range values {
			at := min(uint64(x-least), span+1)
			out[i] = int64(bitmap[at/64] >> (at % 64) & 1)
		}
	}
}

// set is searched in order while it is short, and by hash once it is long.
type set[T int64 | string] struct {
	short []T
	long  map[T]bool
}

func newSet[T int64 | string](items []T) set[T] {
	const maxShort = 8
	if len(items) <= maxShort {
		return set[T]{short: items}
	}
	long := make(map[T]bool, len(items))
	for _, item := range items {
		long[item] = true
	}
	return set[T]{long: long}
}

// find writes whether each value is in the set. out may be values.
func (s set[T]) find(out []int64, values []T) {
	for i, value := range values {
		var found int64
		if s.long != nil {
			found = bit(s.long[value])
		}
		for _, item := range s.short {
			found |= bit(item == value)
		}
		out[i] = found
	}
}
