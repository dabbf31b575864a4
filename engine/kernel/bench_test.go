//go:build unix

package kernel

import (
	"fmt"
	"math/rand/v2"
	"testing"
)

const (
	batch = 4096
	// A streamed column is too large for any cache.
	streamedBytes = 256 << 20
)

// measure runs a kernel on one batch after another at each level, and reports the time for a row.
func measure(b *testing.B, name string, kernel func(round int)) {
	for _, l := range levels() {
		b.Run(name+"/"+l.name, func(b *testing.B) {
			use(b, l)
			for round := 0; b.Loop(); round++ {
				kernel(round)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*batch), "ns/row")
		})
	}
}

// batches cuts up values, each of the given number of elements, and returns the batch for a round.
func batches[T any](values []T, elements int) func(round int) []T {
	size := batch * elements
	count := len(values) / size
	return func(round int) []T { return values[round%count*size:][:size] }
}

// below returns random numbers, in too many batches for a branch predictor to learn.
func below(top, count int) func(round int) []uint32 {
	return batches(each(count*batch, func(int) uint32 { return rand.Uint32N(uint32(top)) }), 1)
}

func streamed(width, top int) func(round int) Codes {
	c, values := NewCodes(width, streamedBytes/width), below(top, 256)
	for round := range c.Len() / batch {
		Pack(c.Slice(round*batch, c.Len()), values(round))
	}
	data := batches(c.Data, width)
	return func(round int) Codes { return Codes{width, data(round)} }
}

func masks(percent float64) func(round int) []uint64 {
	words := make([]uint64, batch)
	for row := range batch * word {
		words[row/word] |= bit(100*rand.Float64() < percent) << (row % word)
	}
	return func(round int) []uint64 { return words[round%word*word:][:word] }
}

func BenchmarkStreamed(b *testing.B) {
	mask, dst := make([]uint64, batch/word), Buffer[uint32](nil, batch)
	for _, shape := range []struct{ width, top int }{{1, 56}, {2, 6000}, {3, 1e6}, {4, 1e6}} {
		codes, set := streamed(shape.width, shape.top), NewSet(each(shape.top, func(int) bool { return rand.IntN(9) == 0 }))
		measure(b, fmt.Sprintf("Widen/width=%d", shape.width), func(i int) { Widen(dst, codes(i), 1) })
		for _, percent := range []float64{1, 5, 15, 35, 100} {
			name, start := fmt.Sprintf("/width=%d/%v%%", shape.width, percent), masks(percent)
			measure(b, "KeepRange"+name, func(i int) { copy(mask, start(i)); KeepRange(mask, codes(i), 5, 30) })
			measure(b, "KeepSet"+name, func(i int) { copy(mask, start(i)); KeepSet(mask, codes(i), set) })
			measure(b, "WidenKept"+name, func(i int) { WidenKept(dst, codes(i), start(i), 1) })
		}
	}
	floats := batches(each(streamedBytes/8, func(int) float64 { return rand.Float64() }), 1)
	measure(b, "KeepInts", func(i int) { Fill(mask, batch); KeepInts(mask, as[int64](floats(i)), 0, 1<<62) })
	measure(b, "KeepFloats", func(i int) { Fill(mask, batch); KeepFloats(mask, floats(i), 0.2, 0.7) })
	measure(b, "SumFloats", func(i int) { SumFloats(floats(i)) })
}

func BenchmarkMasks(b *testing.B) {
	dst := Buffer[uint32](nil, batch)
	for _, percent := range []float64{0.1, 2, 5, 10, 15, 35, 95} {
		mask := masks(percent)
		measure(b, fmt.Sprintf("Indexes/%v%%", percent), func(i int) { Indexes(dst, mask(i), 0) })
	}
	mask := masks(50)
	measure(b, "Count", func(i int) { Count(mask(i)) })
	measure(b, "And", func(i int) { And(mask(i), mask(i+1)) })
}

func BenchmarkGroups(b *testing.B) {
	values, floats := below(1e6, 16), make([]float64, batch)
	for _, size := range []int{2, 4, 8, 56, 5000, 100_000, 1e6, 1e7} {
		name, groups, slots := fmt.Sprint("/groups=", size), below(size, 16+size/batch), make([]uint64, size)
		run := func(kernel string, f func(int)) { clear(slots); measure(b, kernel+name, f) }
		ends := as[uint32](slots)[:size]
		run("CountGroups", func(i int) { CountGroups(as[int64](slots), groups(i)) })
		run("Tally", func(i int) {
			for g, v := groups(i), values(i); len(g) > 0; {
				done := Tally(slots, g, v)
				slots[g[done-1]], g, v = 0, g[done:], v[done:]
			}
		})
		run("Lowest", func(i int) { Lowest(ends, groups(i), values(i)) })
		run("Highest", func(i int) { Highest(ends, groups(i), values(i)) })
		run("SumFloatGroups", func(i int) { SumFloatGroups(as[float64](slots), groups(i), floats) })
		run("Mark", func(i int) { Mark(slots[:size/word+1], groups(i)) })
	}
}

func BenchmarkCached(b *testing.B) {
	codes, dst, table := below(1000, 1)(0), make([]uint32, batch), NewCodes(2, 1000)
	ints, floats, out := make([]int64, batch), make([]float64, batch), make([]float64, batch)
	flags, packed := make([]bool, batch), NewCodes(3, batch)
	ToFloats(floats, codes, 1, 2)
	for _, k := range []struct {
		name string
		run  func(int)
	}{
		{"Gather", func(int) { Gather(dst, table, codes, 0) }},
		{"MulAdd", func(int) { MulAdd(dst, codes, 91) }},
		{"Quotients", func(int) { Quotients(dst, 0, 100) }},
		{"ToInts", func(int) { ToInts(ints, codes, 5) }},
		{"ToFloats", func(int) { ToFloats(out, codes, 5, 2) }},
		{"Zeros", func(int) { Zeros(flags, codes) }},
		{"Sum", func(int) { Sum(codes) }},
		{"Extremes", func(int) { Extremes(codes) }},
		{"MultiplyFloats", func(int) { MultiplyFloats(out, floats, floats) }},
		{"DivideFloats", func(int) { DivideFloats(out, floats, floats) }},
		{"Floor", func(int) { Floor(out, floats) }},
		{"Pack", func(int) { Pack(packed, codes) }},
		{"IntExtremes", func(int) { IntExtremes(ints) }},
		{"Int32Extremes", func(int) { Int32Extremes(as[int32](codes)) }},
		{"Offsets", func(int) { Offsets(dst, ints, 5) }},
		{"ScaleFloats", func(int) { ScaleFloats(ints, floats, 2) }},
	} {
		measure(b, k.name, k.run)
	}
}
