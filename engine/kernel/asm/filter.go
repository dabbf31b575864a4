package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	rangeSignature = "(mask []uint64, live uint64, data []byte, lo, hi uint64)"
	setSignature   = "(mask []uint64, live uint64, data, flags, bitmap []byte)"

	// Predicates of the compare instructions.
	lessOrEqual    = U8(0x02)
	greaterOrEqual = U8(0x0D)

	// A page is the part of a set's bitmap that one VPERMI2B can look in. Beyond mostPages, trying
	// each is slower than a scalar look-up.
	pageBytes = 128
	mostPages = 16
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

func bitOfByte(i int) int { return 1 << (i % 8) }

// keepSet1 holds the whole bitmap in registers. One shuffle finds byte code/8, another bit code%8.
func (x isa) keepSet1() {
	x.routine("keepSet1", setSignature, func() {
		bitmap, bits, collect := Mem{Base: base("bitmap")}, x.pattern(bitOfByte), x.verdicts(1)
		var member func(codes, eighths vec) Op
		if x.wide() {
			// Twice over, since VPERMB heeds bit 5, which the shift fills from the next code.
			whole := x.vec()
			VBROADCASTI64X4(bitmap, whole)
			member = func(codes, eighths vec) Op {
				k := K()
				VPTESTMB(x.apply(VPERMB, eighths, whole), x.apply(VPERMB, codes, bits), k)
				return k
			}
		} else {
			low, high, nibble := x.vec(), x.vec(), x.constant(1, 0x0F)
			VBROADCASTI128(bitmap, low)
			VBROADCASTI128(bitmap.Offset(16), high)
			member = func(codes, eighths vec) Op {
				at, found := x.apply(x.and, eighths, nibble), x.vec()
				VPBLENDVB(codes, x.apply(VPSHUFB, high, at), x.apply(VPSHUFB, low, at), found)
				bit := x.apply(VPSHUFB, bits, x.apply(x.and, codes, nibble))
				return x.apply(VPCMPEQB, x.apply(x.and, found, bit), bit)
			}
		}
		liveRows(1, func(word, values Mem) {
			ANDQ(collect(func(i int) Op {
				codes := x.load(values.Offset(i * x.bytes))
				return member(codes, x.apply(VPSRLW, codes, U8(3)))
			}), word)
		})
	})
}

func (x isa) keepSet2() {
	x.routine("keepSet2", setSignature, func() {
		if x.wide() {
			large := label("large")
			CMPQ(length("bitmap"), U32(mostPages*pageBytes))
			JHI(large)
			x.keepByPages()
			VZEROUPPER()
			RET()
			mark(large)
		}
		flags := base("flags")
		keepOneByOne(2, func(verdict reg.GPVirtual, values Mem, row int) {
			flag := loadCode(1, Mem{Base: flags, Index: loadCode(2, values.Offset(2*row)), Scale: 1})
			LEAL(Mem{Base: flag, Index: verdict, Scale: 2}, verdict.As32())
		})
	})
}

// keepByPages looks up 64 codes at once in each page of the bitmap. A lane holds its byte's place in
// the page until its own page comes, and that byte from then on.
func (x isa) keepByPages() {
	bitmap, end := base("bitmap"), length("bitmap")
	ADDQ(bitmap, end)
	bits, ones, evens := x.pattern(bitOfByte), x.constant(1, 1), x.pattern(func(i int) int { return 2 * i })
	liveRows(2, func(word, values Mem) {
		low, high := x.load(values), x.load(values.Offset(64))
		lowBytes := func(low, high vec) vec {
			v := x.load(evens)
			VPERMI2B(high, low, v)
			return v
		}
		shifted := func(by U8) vec { return lowBytes(x.apply(VPSRLW, low, by), x.apply(VPSRLW, high, by)) }
		bit, found, pagesLeft := x.apply(VPERMB, lowBytes(low, high), bits), shifted(3), shifted(10)

		page, top, k := GP64(), label("page"), K()
		MOVQ(bitmap, page)
		mark(top)
		VPTESTNMB(pagesLeft, pagesLeft, k)
		VPERMI2B(Mem{Base: page, Disp: 64}, x.load(Mem{Base: page}), k, found)
		VPSUBB(ones, pagesLeft, pagesLeft)
		ADDQ(U32(pageBytes), page)
		CMPQ(page, end)
		JCS(top)

		verdict := GP64()
		VPTESTMB(bit, found, k)
		KMOVQ(k, verdict)
		ANDQ(verdict, word)
	})
}

func keepLargeSet(width int) {
	routine(numbered("keepSet", width)+"AMD64", setSignature, func() {
		bitmap, five := base("bitmap"), constant(5)
		keepOneByOne(width, func(verdict reg.GPVirtual, values Mem, row int) {
			var code reg.GPVirtual
			if width == 3 && row == 63 { // the byte after the last code may not be there
				code = loadCode(4, values.Offset(3*row-1))
				SHRL(U8(8), code.As32())
			} else {
				code = loadCode(width, values.Offset(width*row))
			}
			at := GP64()
			SHRXL(five.As32(), code.As32(), at.As32())
			BTL(code.As32(), loadCode(4, Mem{Base: bitmap, Index: at, Scale: 4}).As32())
			ADCL(verdict.As32(), verdict.As32())
		})
	})
}

// keepOneByOne has shiftIn double verdict and add a row's bit to it. Each quarter of a word has its
// own verdict, so that the processor can work on four at once.
func keepOneByOne(width int, shiftIn func(verdict reg.GPVirtual, values Mem, row int)) {
	liveRows(width, func(word, values Mem) {
		ANDQ(join(4, func(quarter int) reg.GPVirtual {
			verdict := zero()
			for row := 15; row >= 0; row-- {
				shiftIn(verdict, values, 16*quarter+row)
			}
			return verdict
		}), word)
	})
}
