package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	rangeSignature = "(mask []uint64, live uint64, data []byte, lo, hi uint64)"

	// Predicates of the compare instructions.
	lessOrEqual    = U8(0x02)
	greaterOrEqual = U8(0x0D)
)

var (
	add      = map[int]op{1: VPADDB, 2: VPADDW, 4: VPADDD, 8: VPADDQ}
	greater  = map[int]op{1: VPCMPGTB, 2: VPCMPGTW, 4: VPCMPGTD, 8: VPCMPGTQ}
	unsigned = map[int]op{1: VPCMPUB, 2: VPCMPUW, 4: VPCMPUD, 8: VPCMPUQ}
)

func (x isa) filterRoutines() {
	for _, width := range []int{1, 2, 3, 4, 8} {
		x.keepRange(width)
	}
	x.keepFloats()
	x.keepSet1()
	x.keepSet2()
	x.probe()
}

// verdicts returns a function that makes a mask's word from the comparisons of 64 lanes of the given
// size. Those are in mask registers under AVX-512, and in vectors under AVX2.
func (x isa) verdicts(size int) func(compare func(i int) Op) reg.GPVirtual {
	if x.wide() {
		return func(compare func(i int) Op) reg.GPVirtual {
			word := GP64()
			KMOVQ(concatenate(0, size, 64/size, compare), word)
			return word
		}
	}
	parts, extract, narrow := 2, VPMOVMSKB, x.narrower(size)
	if size == 8 {
		parts, extract = 16, VMOVMSKPD
	}
	return func(compare func(i int) Op) reg.GPVirtual {
		return join(parts, func(i int) reg.GPVirtual {
			part := GP64()
			extract(narrow(i, compare), part.As32())
			return part
		})
	}
}

// concatenate joins the mask registers of n comparisons, each of the given number of lanes.
func concatenate(first, n, lanes int, compare func(i int) Op) Op {
	if n == 1 {
		return compare(first)
	}
	low, high := concatenate(first, n/2, lanes, compare), concatenate(first+n/2, n/2, lanes, compare)
	map[int]func(low, high, dst Op){16: KUNPCKBW, 32: KUNPCKWD, 64: KUNPCKDQ}[n*lanes](low, high, low)
	return low
}

// narrower returns a function that gives comparisons 32i to 32i+31 as the bytes of one AVX2 vector.
// Lanes of 8 bytes are left as they are.
func (x isa) narrower(size int) func(i int, compare func(i int) Op) Op {
	switch size {
	case 2:
		return func(i int, compare func(i int) Op) Op {
			v := x.apply(VPACKSSWB, compare(2*i), compare(2*i+1))
			VPERMQ(U8(0b11_01_10_00), v, v)
			return v
		}
	case 4:
		order := x.dwords(func(i int) int { return i/2 + i%2*4 })
		return func(i int, compare func(i int) Op) Op {
			low := x.apply(VPACKSSDW, compare(4*i), compare(4*i+1))
			high := x.apply(VPACKSSDW, compare(4*i+2), compare(4*i+3))
			return x.apply(VPERMD, order, x.apply(VPACKSSWB, low, high))
		}
	}
	return func(i int, compare func(i int) Op) Op { return compare(i) }
}

// keepRange tests value-lo <= hi-lo, unsigned. AVX2 compares only signed numbers, so there both sides
// have their top bit flipped, and the comparison finds the rows to drop.
func (x isa) keepRange(width int) {
	x.routine(numbered("keepRange", width), rangeSignature, func() {
		size, load := width, func(from Mem, i int) Op { return from.Offset(i * x.bytes) }
		if width == 3 {
			triples := x.triples()
			size, load = 4, func(from Mem, i int) Op { return triples(from, i) }
		}
		offset, span := number("lo"), number("hi")
		SUBQ(offset, span)
		NEGQ(offset)
		if !x.wide() {
			BTCQ(U8(8*size-1), offset)
			BTCQ(U8(8*size-1), span)
		}
		offsets, spans, collect := x.spread(size, offset), x.spread(size, span), x.verdicts(size)
		liveRows(width, func(word, values Mem) {
			verdict := collect(func(i int) Op {
				v := x.apply(add[size], offsets, load(values, i))
				if !x.wide() {
					return x.apply(greater[size], v, spans)
				}
				k := K()
				unsigned[size](lessOrEqual, spans, v, k)
				return k
			})
			if !x.wide() {
				NOTQ(verdict)
			}
			ANDQ(verdict, word)
		})
	})
}

func (x isa) keepFloats() {
	x.routine("keepFloats", rangeSignature, func() {
		lo, hi, collect := x.spread(8, number("lo")), x.spread(8, number("hi")), x.verdicts(8)
		liveRows(8, func(word, values Mem) {
			ANDQ(collect(func(i int) Op {
				v := x.load(values.Offset(i * x.bytes))
				if x.wide() {
					k := K()
					VCMPPD(greaterOrEqual, lo, v, k)
					VCMPPD(lessOrEqual, hi, v, k, k)
					return k
				}
				above := x.vec()
				VCMPPD(greaterOrEqual, lo, v, above)
				VCMPPD(lessOrEqual, hi, v, v)
				return x.apply(x.and, above, v)
			}), word)
		})
	})
}
