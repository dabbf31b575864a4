package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// isa is a vector instruction set. It hides the differences that are only spelling, so that most
// routines are written once.
type isa struct {
	name                 string
	bytes                int // in a vector
	vec                  func() vec
	move                 func(from, to Op)
	and, or, xor, andNot op
}

type (
	vec = reg.VecVirtual
	// op is an instruction of the form dst = second OP first.
	op = func(...Op)
)

var (
	avx2 = isa{
		name: "AVX2", bytes: 32, vec: YMM, move: VMOVDQU,
		and: variadic(VPAND), or: variadic(VPOR), xor: variadic(VPXOR), andNot: variadic(VPANDN),
	}
	avx512 = isa{
		name: "AVX512", bytes: 64, vec: ZMM, move: func(from, to Op) { VMOVDQU64(from, to) },
		and: VPANDQ, or: VPORQ, xor: VPXORQ, andNot: VPANDNQ,
	}
)

func variadic(instruction func(a, b, dst Op)) op {
	return func(o ...Op) { instruction(o[0], o[1], o[2]) }
}

// wide reports whether x is AVX-512.
func (x isa) wide() bool { return x.bytes == 64 }

// routine writes a function that uses vectors.
func (x isa) routine(name, signature string, body func()) {
	routine(name+x.name, signature, func() {
		body()
		VZEROUPPER()
	})
}

// apply returns a OP b, where b may be in memory.
func (x isa) apply(instruction op, a, b Op) vec {
	v := x.vec()
	instruction(b, a, v)
	return v
}

func (x isa) load(from Op) vec {
	v := x.vec()
	x.move(from, v)
	return v
}

func (x isa) zero() vec {
	v := x.vec()
	x.xor(v, v, v)
	return v
}

// spread fills lanes of the given size with the low bytes of a 64-bit register.
func (x isa) spread(size int, from Op) vec {
	v := x.vec()
	VMOVQ(from, v.AsX())
	map[int]op{1: VPBROADCASTB, 2: VPBROADCASTW, 4: VPBROADCASTD, 8: VPBROADCASTQ}[size](v.AsX(), v)
	return v
}

func (x isa) constant(size int, value uint64) vec { return x.spread(size, constant(value)) }

// pattern returns the vector whose byte i is at(i).
func (x isa) pattern(at func(i int) int) vec { return x.load(table(x.bytes, at)) }

// dwords returns the vector whose 32-bit lane i is at(i), which is below 256.
func (x isa) dwords(at func(i int) int) vec {
	v := x.vec()
	VPMOVZXBD(table(x.bytes/4, at), v)
	return v
}

// unlessZero returns v, but zero in the 32-bit lanes where test is zero.
func (x isa) unlessZero(v, test, zero vec) vec {
	if !x.wide() {
		return x.apply(x.andNot, x.apply(VPCMPEQD, test, zero), v)
	}
	k, kept := K(), x.vec()
	VPTESTMD(test, test, k)
	VMOVDQA32_Z(v, k, kept)
	return kept
}

// test sets the zero flag if v is all zeros.
func (x isa) test(v vec) {
	if !x.wide() {
		VPTEST(v, v)
		return
	}
	k := K()
	VPTESTMD(v, v, k)
	KORTESTW(k, k)
}

// fold combines all the lanes of v, which have the given size, and returns the result.
func (x isa) fold(v vec, size int, combine op) reg.GPVirtual {
	half := x.vec()
	if x.wide() {
		VEXTRACTI64X4(U8(1), v, half.AsY())
		combine(half, v, v)
	}
	VEXTRACTI128(U8(1), v.AsY(), half.AsX())
	combine(half, v, v)
	for bytes := 8; bytes >= size; bytes /= 2 {
		VPSRLDQ(U8(bytes), v, half)
		combine(half, v, v)
	}
	result := GP64()
	VMOVQ(v.AsX(), result)
	return result
}

// blocks loops over the length of a slice parameter, a multiple of 16, and calls each with the place
// of every vector of a block, for elements of the given size.
func (x isa) blocks(slice string, size int, each func(at place)) {
	loop(length(slice), 16, func(i reg.Register) {
		for row := 0; row < 16; row += x.bytes / size {
			each(place{i, row})
		}
	})
}

// codes returns a function that loads vector i of 64 codes into 32-bit lanes. It reads nothing beyond
// those codes.
func (x isa) codes(width int) func(from Mem, i int) vec {
	if width == 3 {
		return x.triples()
	}
	return func(from Mem, i int) vec {
		at, v := from.Offset(i*x.bytes/4*width), x.vec()
		switch width {
		case 1:
			VPMOVZXBD(at, v)
		case 2:
			VPMOVZXWD(at, v)
		default:
			x.move(at, v)
		}
		return v
	}
}

func (x isa) triples() func(from Mem, i int) vec {
	if x.wide() {
		low3 := K()
		KMOVQ(constant(0x7777777777777777), low3)
		order := x.pattern(func(i int) int { return i/4*3 + i%4 })
		last := x.pattern(func(i int) int { return i/4*3 + i%4 + 16 })
		return func(from Mem, i int) vec {
			v := x.vec()
			if i < 3 {
				VPERMB_Z(from.Offset(48*i), order, low3, v)
			} else {
				VPERMB_Z(from.Offset(128), last, low3, v)
			}
			return v
		}
	}
	// The halves are loaded from bytes 0 and 8 of the 24.
	order := x.pattern(func(i int) int {
		if i%4 == 3 {
			return 0x80
		}
		return i/4*3 + i%4 - i/16*8
	})
	return func(from Mem, i int) vec {
		v := x.vec()
		VBROADCASTI128(from.Offset(24*i), v)
		VINSERTI128(U8(1), from.Offset(24*i+8), v, v)
		return x.apply(VPSHUFB, v, order)
	}
}
