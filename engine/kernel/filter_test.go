//go:build unix

package kernel

import (
	"math"
	"testing"
)

func (t trial) keeps(filter func(mask []uint64), passes func(row uint32) bool) {
	t.Helper()
	mask, rows := t.mask()
	want := make([]uint64, len(mask))
	for _, row := range rows {
		want[row/64] |= bit(passes(row)) << (row % 64)
	}
	filter(mask)
	same(t, mask, want)
}

func TestKeepRange(t *testing.T) {
	atEveryLevel(t, func(t trial) {
		for width := 1; width <= 4; width++ {
			c, values := t.codes(t.n, width, math.MaxUint32)
			end := func() uint32 { return t.any32(0) >> oneOf(t, 0, 32-8*width, 32-8*width, 32-8*width) }
			a, b := end(), end()
			if t.n > 0 && t.IntN(2) == 0 {
				a, b = oneOf(t, values...), oneOf(t, values...)
			}
			lo, hi := min(a, b), max(a, b)
			t.keeps(func(mask []uint64) { KeepRange(mask, c, lo, hi) },
				func(row uint32) bool { return lo <= values[row] && values[row] <= hi })
		}
	})
}

func TestKeepSet(t *testing.T) {
	atEveryLevel(t, func(t trial) {
		size := oneOf(t, 1, 2, 55, 129, 256, 1024, 1025, 6000, 16383, 16384, 65536, 70000)
		member := each(size, func(int) bool { return t.Uint64()&1 == 0 })
		set := NewSet(member)
		set.flags, set.bitmap = fenced(t, set.flags, 0), fenced(t, set.bitmap, 0)
		for width := 1; width <= 4; width++ {
			c, values := t.codes(t.n, width, uint32(size-1))
			t.keeps(func(mask []uint64) { KeepSet(mask, c, set) }, func(row uint32) bool { return member[values[row]] })
		}
	})
}

func TestKeepInts(t *testing.T) {
	atEveryLevel(t, func(t trial) {
		v, lo, hi := array(t, t.n, t.any64), t.any64(0), t.any64(0)
		t.keeps(func(mask []uint64) { KeepInts(mask, v, lo, hi) }, func(row uint32) bool { return lo <= v[row] && v[row] <= hi })
	})
}

func TestKeepFloats(t *testing.T) {
	atEveryLevel(t, func(t trial) {
		v, lo, hi := array(t, t.n, t.anyFloat), t.anyFloat(0), t.anyFloat(0)
		t.keeps(func(mask []uint64) { KeepFloats(mask, v, lo, hi) }, func(row uint32) bool { return lo <= v[row] && v[row] <= hi })
	})
}

func TestKeepFlags(t *testing.T) {
	atEveryLevel(t, func(t trial) {
		flags, want := array(t, t.n, func(int) bool { return oneOf(t, false, true) }), oneOf(t, false, true)
		t.keeps(func(mask []uint64) { KeepFlags(mask, flags, want) }, func(row uint32) bool { return flags[row] == want })
	})
}

func TestFillAndCount(t *testing.T) {
	atEveryLevel(t, func(t trial) {
		mask, rows := t.mask()
		equal(t, "the count", Count(mask), len(rows))
		n, want := t.IntN(t.n+1), make([]uint64, len(mask))
		for row := range n {
			want[row/64] |= 1 << (row % 64)
		}
		Fill(mask, n)
		same(t, mask, want)
	})
}

func TestMasksCombine(t *testing.T) {
	atEveryLevel(t, func(t trial) {
		check := func(kernel func(dst, src []uint64), op func(a, b uint64) uint64) {
			word := func(int) uint64 { return t.Uint64() }
			dst, src := array(t, t.n%300, word), array(t, t.n%300, word)
			want := each(len(dst), func(i int) uint64 { return op(dst[i], src[i]) })
			kernel(dst, src)
			same(t, dst, want)
		}
		check(And, func(a, b uint64) uint64 { return a & b })
		check(Or, func(a, b uint64) uint64 { return a | b })
		check(AndNot, func(a, b uint64) uint64 { return a &^ b })
	})
}

func TestIndexes(t *testing.T) {
	atEveryLevel(t, func(t trial) {
		for range 4 {
			mask, rows := t.mask()
			dst, first := t.room(len(rows)), t.any32(0)
			same(t, dst[:Indexes(dst, mask, first)], each(len(rows), func(i int) uint32 { return first + rows[i] }))
		}
	})
}

// room returns an empty slice with a capacity of n, or about as much more as the fast routines need.
func (t trial) room(n int) []uint32 {
	return fenced[uint32](t, nil, n+oneOf(t, 0, block-1, block, block, Slack))
}

func TestProbe(t *testing.T) {
	atEveryLevel(t, func(t trial) {
		letter := func(int) byte { return oneOf[byte](t, 'a', 'A', 'b', '[', '{', 0xC3) }
		text, part, fold := array(t, t.n, letter), each(oneOf(t, 1, 2, 3, 8, 70), letter), oneOf(t, false, true)
		agrees := func(start, i int) bool {
			a, b := text[start+i], part[i]
			return a == b || fold && a|0x20 == 'a' && b|0x20 == 'a'
		}
		mask, _ := t.mask()
		want := make([]uint64, len(mask))
		for start := range t.n - len(part) + 1 {
			want[start/64] |= bit(agrees(start, 0) && agrees(start, len(part)/2) && agrees(start, len(part)-1)) << (start % 64)
		}
		NewProbe(string(part), fold).Places(mask, text)
		same(t, mask, want)
	})
}
