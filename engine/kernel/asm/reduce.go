package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

func (x isa) reduceRoutines() {
	x.sum()
	x.sumFloats()
	x.extremes()
	x.signedExtremes("int32Extremes", "(v []int32) (lo, hi int32)", 4, VPMINSD, VPMAXSD)
	least, greatest := op(VPMINSQ), op(VPMAXSQ)
	if !x.wide() {
		least, greatest = x.choose(0, 1), x.choose(1, 0)
	}
	x.signedExtremes("intExtremes", "(v []int64) (lo, hi int64)", 8, least, greatest)
}

func (x isa) sum() {
	x.routine("sum", "(v []uint32) uint64", func() {
		v, evens, odds, low := base("v"), x.zero(), x.zero(), x.constant(8, math.MaxUint32)
		x.blocks("v", 4, func(at place) {
			pairs := x.load(at.in(v, 4))
			VPADDQ(x.apply(x.and, pairs, low), evens, evens)
			VPADDQ(x.apply(VPSRLQ, pairs, U8(32)), odds, odds)
		})
		Store(x.fold(x.apply(VPADDQ, evens, odds), 8, VPADDQ), ReturnIndex(0))
	})
}

func (x isa) sumFloats() {
	x.routine("sumFloats", "(v []float64) float64", func() {
		v := base("v")
		x.addUp("v", func(at place, sum vec) { VADDPD(at.streamed(v, 8), sum, sum) })
	})
}

// addUp has add put each vector of floats in a block into a sum of its own, and returns their total.
func (x isa) addUp(slice string, add func(at place, sum vec)) {
	sums := make([]vec, 128/x.bytes)
	for i := range sums {
		sums[i] = x.zero()
	}
	x.blocks(slice, 8, func(at place) { add(at, sums[at.row*8/x.bytes]) })
	for _, sum := range sums[1:] {
		VADDPD(sum, sums[0], sums[0])
	}
	// Store would use SSE, which Intel processors punish while the upper halves are in use.
	MOVQ(x.fold(sums[0], 8, VADDPD), resolve(ReturnIndex(0)).Addr)
}

func (x isa) extremes() {
	x.routine("extremes", "(v []uint32) (low, high uint32)", func() {
		v, minusOne := base("v"), x.constant(4, math.MaxUint32)
		low, high := x.load(minusOne), x.zero()
		x.blocks("v", 4, func(at place) {
			values := x.load(at.in(v, 4))
			VPMINUD(x.apply(VPADDD, values, minusOne), low, low)
			VPMAXUD(values, high, high)
		})
		Store(x.fold(low, 4, VPMINUD).As32(), ReturnIndex(0))
		Store(x.fold(high, 4, VPMAXUD).As32(), ReturnIndex(1))
	})
}

// choose makes up for AVX2's lack of a 64-bit minimum and maximum: the result is the second operand,
// unless operand number a is less than operand number b.
func (x isa) choose(a, b int) op {
	return func(o ...Op) { VBLENDVPD(x.apply(VPCMPGTQ, o[b], o[a]), o[0], o[1], o[2]) }
}

func (x isa) signedExtremes(name, signature string, size int, least, greatest op) {
	x.routine(name, signature, func() {
		v, sign := base("v"), uint64(1)<<(8*size-1)
		var ends [2][]vec // the lowest and the highest, for each vector of a block
		for range 16 * size / x.bytes {
			ends[0], ends[1] = append(ends[0], x.constant(size, sign-1)), append(ends[1], x.constant(size, sign))
		}
		keep := [2]op{least, greatest}
		x.blocks("v", size, func(at place) {
			values, i := x.load(at.in(v, size)), at.row*size/x.bytes
			for end, best := range ends {
				keep[end](values, best[i], best[i])
			}
		})
		for end, best := range ends {
			for _, other := range best[1:] {
				keep[end](other, best[0], best[0])
			}
			if result := x.fold(best[0], size, keep[end]); size == 4 {
				Store(result.As32(), ReturnIndex(end))
			} else {
				Store(result, ReturnIndex(end))
			}
		}
	})
}
