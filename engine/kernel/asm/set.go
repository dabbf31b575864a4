package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	setSignature = "(mask []uint64, live uint64, data, flags, bitmap []byte)"

	// A page is the part of a set's bitmap that one VPERMI2B can look in. Beyond mostPages, trying
	// each is slower than a scalar look-up.
	pageBytes = 128
	mostPages = 16
)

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

// bitmapReader returns a function that loads the 32 bits of the bitmap that include a code's.
func bitmapReader() func(code reg.GPVirtual) reg.Register {
	bitmap, five := base("bitmap"), constant(5)
	return func(code reg.GPVirtual) reg.Register {
		at := GP64()
		SHRXL(five.As32(), code.As32(), at.As32())
		return loadCode(4, Mem{Base: bitmap, Index: at, Scale: 4}).As32()
	}
}

// keepSetByBit tests the rows of a word four at a time. Where fewer are left it tests row 0, which
// does no harm and spares a branch.
func keepSetByBit(width int) {
	routine(numbered("keepSetByBit", width)+"AMD64", setSignature, func() {
		around := bitmapReader()
		liveRows(width, func(word, values Mem) {
			left, verdict, top := GP64(), zero(), label("batch")
			MOVQ(word, left)
			mark(top)
			for range 4 {
				row := GP64()
				TZCNTQ(left, row)
				ANDL(U8(63), row.As32())
				found := loadRow(width, values.Base, row)
				SHRXL(found.As32(), around(found), found.As32())
				ANDL(U8(1), found.As32())
				SHLXQ(row, found, found)
				ORQ(found, verdict)
				BLSRQ(left, left)
			}
			JNZ(top)
			ANDQ(verdict, word)
		})
	})
}

func keepLargeSet(width int) {
	routine(numbered("keepSet", width)+"AMD64", setSignature, func() {
		around := bitmapReader()
		keepOneByOne(width, func(verdict reg.GPVirtual, values Mem, row int) {
			var code reg.GPVirtual
			if width == 3 && row == 63 { // the byte after the last code may not be there
				code = loadCode(4, values.Offset(3*row-1))
				SHRL(U8(8), code.As32())
			} else {
				code = loadCode(width, values.Offset(width*row))
			}
			BTL(code.As32(), around(code))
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
