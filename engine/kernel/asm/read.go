package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func (x isa) readRoutines() {
	for width := 1; width <= 4; width++ {
		x.widen(width)
		x.widenKept(width)
	}
	for width := 1; width <= 3; width++ {
		x.pack(width)
	}
	x.zeros()
}

// shifter returns a function that adds the parameter add to every code but 0.
func (x isa) shifter() func(codes vec) vec {
	adds, zeros := x.spread(4, number("add")), x.zero()
	return func(codes vec) vec { return x.unlessZero(x.apply(VPADDD, codes, adds), codes, zeros) }
}

func (x isa) widen(width int) {
	x.routine(numbered("widen", width), "(dst []uint32, data []byte, add uint32)", func() {
		dst, data, load, shift := base("dst"), Mem{Base: base("data")}, x.codes(width), x.shifter()
		loop(length("dst"), 64, func(i reg.Register) {
			for line := range width {
				PREFETCHT0(data.Offset(streamAhead + line*cacheLine))
			}
			for v := range 256 / x.bytes {
				x.move(shift(load(data, v)), place{i, v * x.bytes / 4}.in(dst, 4))
			}
			ADDQ(U32(64*width), data.Base)
		})
	})
}

func (x isa) widenKept(width int) {
	const signature = "(dst []uint32, data []byte, mask []uint64, live uint64, add uint32) int"
	x.routine(numbered("widenKept", width), signature, func() {
		dst, load, shift, out := base("dst"), x.codes(width), x.shifter(), x.newPacker()
		liveRows(width, func(word, values Mem) {
			for v := range 256 / x.bytes {
				chosen := out.bits(word, v)
				out.store(dst, out.pack(shift(load(values, v)), chosen), chosen)
			}
		})
		SUBQ(base("dst"), dst)
		SHRQ(U8(2), dst)
		Store(dst, ReturnIndex(0))
	})
}

func gather(width int) {
	routine(numbered("gather", width)+"AMD64", "(dst []uint32, data []byte, rows []uint32)", func() {
		dst, data, rows := base("dst"), base("data"), base("rows")
		unrolled(zero(), length("rows"), func(at place) {
			MOVL(loadRow(width, data, loadCode(4, at.in(rows, 4))).As32(), at.in(dst, 4))
		})
	})
}

func (x isa) pack(width int) {
	x.routine(numbered("pack", width), "(data []byte, src []uint32)", func() {
		data, src := Mem{Base: base("data")}, base("src")
		lowBytes := func(i int) int { return i/width*4 + i%width }
		var narrow func(from Mem) vec
		if x.wide() {
			order := x.pattern(lowBytes)
			narrow = func(from Mem) vec { return x.apply(VPERMB, order, from) }
		} else {
			inHalves := x.pattern(func(i int) int { return lowBytes(i % 16) })
			together := x.dwords(lowBytes)
			narrow = func(from Mem) vec { return x.apply(VPERMD, together, x.apply(VPSHUFB, x.load(from), inHalves)) }
		}
		x.blocks("src", 4, func(at place) {
			storeFirst(x.bytes/4*width, narrow(at.in(src, 4)), data)
			ADDQ(U8(x.bytes/4*width), data.Base)
		})
	})
}

// storeFirst writes the first n bytes of v.
func storeFirst(n int, v vec, to Mem) {
	switch n {
	case 8:
		VMOVQ(v.AsX(), to)
	case 16:
		VMOVDQU(v.AsX(), to)
	case 24:
		storeFirst(16, v, to)
		VEXTRACTI128(U8(1), v, v.AsX())
		storeFirst(8, v, to.Offset(16))
	case 32:
		VMOVDQU(v.AsY(), to)
	case 48:
		storeFirst(32, v, to)
		VEXTRACTI32X4(U8(2), v, to.Offset(32))
	}
}

func (x isa) zeros() {
	x.routine("zeros", "(dst []bool, codes []uint32)", func() {
		dst, codes, zeros, ones := base("dst"), base("codes"), x.zero(), x.constant(1, 1)
		if !x.wide() {
			narrow := x.narrower(4)
			loop(length("codes"), 32, func(i reg.Register) {
				verdicts := narrow(0, func(v int) Op { return x.apply(VPCMPEQD, zeros, place{i, 8 * v}.in(codes, 4)) })
				x.move(x.apply(x.and, verdicts, ones), place{i, 0}.in(dst, 1))
			})
			return
		}
		x.blocks("codes", 4, func(at place) {
			k, flags := K(), XMM()
			VPCMPEQD(at.in(codes, 4), zeros, k)
			VMOVDQU8_Z(ones.AsX(), k, flags)
			VMOVDQU(flags, at.in(dst, 1))
		})
	})
}
