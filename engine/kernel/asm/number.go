package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

func (x isa) numberRoutines() {
	x.mulAdd()
	x.quotients()
	x.offsets()
	x.offsets32()
	x.toInts()
	x.toFloats()
	x.scaleFloats()
	x.arithmetic("addFloats", VADDPD)
	x.arithmetic("subtractFloats", VSUBPD)
	x.arithmetic("multiplyFloats", VMULPD)
	x.arithmetic("divideFloats", VDIVPD)
	x.floor()
}

func (x isa) mulAdd() {
	x.routine("mulAdd", "(dst, src []uint32, factor uint32)", func() {
		dst, src, factor := base("dst"), base("src"), x.spread(4, number("factor"))
		x.blocks("dst", 4, func(at place) {
			x.move(x.apply(VPADDD, x.apply(VPMULLD, factor, at.in(dst, 4)), at.in(src, 4)), at.in(dst, 4))
		})
	})
}

func (x isa) quotients() {
	x.routine("quotients", "(v []uint32, add, factor, shift uint32)", func() {
		v, adds, factor := base("v"), x.spread(4, number("add")), x.spread(4, number("factor"))
		shift, ones, zeros := x.spread(8, number("shift")), x.constant(4, 1), x.zero()
		divideEvens := func(n vec) vec { return x.apply(VPSRLVQ, x.apply(VPMULUDQ, n, factor), shift) }
		x.blocks("v", 4, func(at place) {
			codes := x.load(at.in(v, 4))
			n := x.apply(VPADDD, codes, adds)
			odds := x.apply(VPSLLQ, divideEvens(x.apply(VPSRLQ, n, U8(32))), U8(32))
			all := x.apply(x.or, divideEvens(n), odds)
			x.move(x.unlessZero(x.apply(VPADDD, all, ones), codes, zeros), at.in(v, 4))
		})
	})
}

func (x isa) offsets() {
	x.routine("offsets", "(dst []uint32, src []int64, base uint32)", func() {
		dst, src, bases := base("dst"), base("src"), x.spread(4, number("base"))
		evens := x.dwords(func(i int) int { return 2 * i })
		x.blocks("src", 4, func(at place) {
			v, next := x.load(at.in(src, 8)), at.in(src, 8).Offset(x.bytes)
			if x.wide() {
				VPERMT2D(next, evens, v)
			} else {
				VSHUFPS(U8(0b10_00_10_00), next, v, v)
				VPERMQ(U8(0b11_01_10_00), v, v)
			}
			x.move(x.apply(VPSUBD, v, bases), at.in(dst, 4))
		})
	})
}

func (x isa) offsets32() {
	x.routine("offsets32", "(dst []uint32, src []int32, base uint32)", func() {
		dst, src, bases := base("dst"), base("src"), x.spread(4, number("base"))
		x.blocks("src", 4, func(at place) {
			x.move(x.apply(VPSUBD, x.load(at.in(src, 4)), bases), at.in(dst, 4))
		})
	})
}

// quadwords loads 32-bit numbers into 64-bit lanes.
func (x isa) quadwords(from Mem) vec {
	v := x.vec()
	VPMOVZXDQ(from, v)
	return v
}

func (x isa) toInts() {
	x.routine("toInts", "(dst []int64, codes []uint32, base int64)", func() {
		dst, codes, bases := base("dst"), base("codes"), x.spread(8, number("base"))
		x.blocks("codes", 8, func(at place) {
			x.move(x.apply(VPADDQ, x.quadwords(at.in(codes, 4)), bases), at.in(dst, 8))
		})
	})
}

func (x isa) float(value float64) vec { return x.constant(8, math.Float64bits(value)) }

// divider returns a function that divides whole numbers n below 2^53 by scale, which is 10^k with
// k <= 15, and gives the same bits as a division would.
//
// The guess q = n*(1/scale) is within 2 ulp, so the remainder n - q*scale is exact in one FMA.
// Then q + remainder*(1/scale), before it is rounded, is within 2^-52 ulp of n/scale. That cannot
// carry it over a midpoint m between two floats: n - m*scale is a multiple of 2^k half-ulps and is not
// zero, so n/scale is at least 1/(2*5^k) > 2^-36 ulp from m.
func (x isa) divider(scale vec) func(n vec) vec {
	reciprocal := x.apply(VDIVPD, x.float(1), scale)
	return func(n vec) vec {
		q := x.apply(VMULPD, n, reciprocal)
		VFNMADD231PD(scale, q, n)
		VFMADD231PD(reciprocal, n, q)
		return q
	}
}

// toFloats converts by writing the code into the mantissa of 2^52.
func (x isa) toFloats() {
	x.routine("toFloats", "(dst []float64, codes []uint32, base, scale float64)", func() {
		dst, codes, divide := base("dst"), base("codes"), x.divider(x.spread(8, number("scale")))
		exponent := x.float(1 << 52)
		excess := x.apply(VSUBPD, exponent, x.spread(8, number("base")))
		x.blocks("codes", 8, func(at place) {
			n := x.apply(VSUBPD, x.apply(x.or, x.quadwords(at.in(codes, 4)), exponent), excess)
			x.move(divide(n), at.in(dst, 8))
		})
	})
}

// scaleFloats rounds by adding 1.5 * 2^52, which also leaves the integer in the mantissa.
func (x isa) scaleFloats() {
	x.routine("scaleFloats", "(dst []int64, src []float64, scale float64) bool", func() {
		dst, src, scale := base("dst"), base("src"), x.spread(8, number("scale"))
		divide, rounder, magnitude := x.divider(scale), x.float(3<<51), x.constant(8, math.MaxInt64)
		// Added to the bits of a magnitude, this sets the top bit from 2^51 up, and for NaN.
		limit := x.constant(8, 1<<63-math.Float64bits(1<<51))
		done := label("verdict")
		x.blocks("src", 8, func(at place) {
			v := x.load(at.in(src, 8))
			sum := x.apply(VADDPD, x.apply(VMULPD, v, scale), rounder)
			x.move(x.apply(VPSUBQ, sum, rounder), at.in(dst, 8))
			n := x.apply(VSUBPD, sum, rounder)
			tooLarge := x.apply(VPSRLQ, x.apply(VPADDQ, x.apply(x.and, n, magnitude), limit), U8(63))
			x.test(x.apply(x.or, tooLarge, x.apply(x.xor, divide(n), v)))
			JNZ(done)
		})
		zero() // sets the zero flag
		mark(done)
		returnZeroFlag()
	})
}

func returnZeroFlag() {
	flag := GP8()
	SETEQ(flag)
	Store(flag, ReturnIndex(0))
}

func (x isa) arithmetic(name string, combine op) {
	x.routine(name, "(dst, a, b []float64) bool", func() {
		dst, a, b, poison := base("dst"), base("a"), base("b"), x.zero()
		x.blocks("dst", 8, func(at place) {
			v := x.apply(combine, x.load(at.streamed(a, 8)), at.streamed(b, 8))
			x.move(v, at.in(dst, 8))
			x.or(x.apply(VSUBPD, v, v), poison, poison) // v-v is 0 if v is finite, and NaN if not
		})
		x.test(poison)
		returnZeroFlag()
	})
}

func (x isa) floor() {
	x.routine("floor", "(dst, a []float64)", func() {
		const down = U8(0b1001)
		dst, a := base("dst"), base("a")
		x.blocks("dst", 8, func(at place) {
			v := x.vec()
			if x.wide() {
				VRNDSCALEPD(down, at.streamed(a, 8), v)
			} else {
				VROUNDPD(down, at.streamed(a, 8), v)
			}
			x.move(v, at.in(dst, 8))
		})
	})
}
