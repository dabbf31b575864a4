//go:build unix

package kernel

import (
	"math"
	"slices"
	"testing"
)

// small returns floats whose sums are exact in any order.
func (t trial) small(int) float64 { return float64(t.IntN(1<<20)-1<<19) / 8 }

// spiked returns values of which one or two, anywhere, stand out.
func spiked[T any](t trial, usual, spike func(int) T) []T {
	v := array(t, t.n, usual)
	for range min(t.n, 2) {
		v[t.IntN(t.n)] = spike(0)
	}
	return v
}

func TestSums(t *testing.T) {
	atEveryLevel(t, func(t trial) {
		ints, floats := array(t, t.n, t.any32), array(t, t.n, t.small)
		wantInt, wantFloat := uint64(0), 0.0
		for i := range t.n {
			wantInt, wantFloat = wantInt+uint64(ints[i]), wantFloat+floats[i]
		}
		equal(t, "Sum", Sum(ints), wantInt)
		equal(t, "SumFloats", SumFloats(floats), wantFloat)
	})
}

func TestExtremes(t *testing.T) {
	atEveryLevel(t, func(t trial) {
		middle := t.any64(0)
		codes := spiked(t, func(int) uint32 { return uint32(middle) + t.Uint32N(99) }, t.any32)
		low, high := Extremes(codes)
		equal(t, "low", low, slices.Min(append(each(t.n, func(i int) uint32 { return codes[i] - 1 }), math.MaxUint32)))
		equal(t, "high", high, slices.Max(append([]uint32{0}, codes...)))

		narrow := as[int32](codes)
		lo32, hi32 := Int32Extremes(narrow)
		equal(t, "lo of 32 bits", lo32, slices.Min(append([]int32{math.MaxInt32}, narrow...)))
		equal(t, "hi of 32 bits", hi32, slices.Max(append([]int32{math.MinInt32}, narrow...)))

		ints := spiked(t, func(int) int64 { return middle + t.Int64N(99) }, t.any64)
		lo, hi := IntExtremes(ints)
		equal(t, "lo", lo, slices.Min(append([]int64{math.MaxInt64}, ints...)))
		equal(t, "hi", hi, slices.Max(append([]int64{math.MinInt64}, ints...)))
	})
}

// groups returns each row's group among a number of them, which is on either side of each at which
// a kernel changes its ways.
func (t trial) groups() (groups []uint32, size int) {
	size = oneOf(t, 1, 2, 3, 4, 5, 6, 7, 56, 300, 17_000, 140_000)
	return array(t, t.n, func(int) uint32 { return uint32(t.upTo(uint64(size - 1))) }), size
}

// scatters checks that a kernel changes slots as update does, row by row.
func scatters[T comparable](t trial, start T, kernel func(slots []T, groups []uint32), update func(slot T, row int) T) {
	t.Helper()
	groups, size := t.groups()
	want := slices.Repeat([]T{start}, size)
	slots := fenced(t, want, 0)
	for row, g := range groups {
		want[g] = update(want[g], row)
	}
	kernel(slots, groups)
	same(t, slots, want)
}

func TestAggregatesByGroup(t *testing.T) {
	atEveryLevel(t, func(t trial) {
		ints, floats := array(t, t.n, t.any32), array(t, t.n, t.small)
		scatters(t, 7, CountGroups, func(n int64, _ int) int64 { return n + 1 })
		scatters(t, t.any32(0), func(lows, groups []uint32) { Lowest(lows, groups, ints) },
			func(low uint32, row int) uint32 { return min(low, ints[row]-1) })
		scatters(t, t.any32(0), func(highs, groups []uint32) { Highest(highs, groups, ints) },
			func(high uint32, row int) uint32 { return max(high, ints[row]) })
		scatters(t, 0.5, func(sums []float64, groups []uint32) { SumFloatGroups(sums, groups, floats) },
			func(sum float64, row int) float64 { return sum + floats[row] })
		scatters(t, 7, Prefetch, func(slot uint64, _ int) uint64 { return slot })
	})
}

func TestTallyStopsAtTheFirstTopBit(t *testing.T) {
	atEveryLevel(t, func(t trial) {
		groups, size := t.groups()
		values, counted := array(t, t.n, t.any32), 1<<15-1-uint64(t.IntN(t.n/oneOf(t, 1, 10)+1))
		want, done := slices.Repeat([]uint64{counted<<TallyShift + counted*math.MaxUint32}, size), 0
		tallies := fenced(t, want, 0)
		for row, g := range groups {
			want[g] += 1<<TallyShift + uint64(values[row])
			if done++; want[g] >= 1<<63 {
				break
			}
		}
		equal(t, "the rows done", Tally(tallies, groups, values), done)
		same(t, tallies, want)
	})
}

func TestMark(t *testing.T) {
	atEveryLevel(t, func(t trial) {
		want := make([]uint64, oneOf(t, 1, 5, 70_000))
		bitmap := fenced(t, want, 0)
		groups := array(t, t.n, func(int) uint32 { return uint32(t.upTo(uint64(64*len(want) - 1))) })
		for _, g := range groups {
			want[g/64] |= 1 << (g % 64)
		}
		Mark(bitmap, groups)
		same(t, bitmap, want)
	})
}
