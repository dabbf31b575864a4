package main

import (
	"math/bits"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const indexesSignature = "(dst []uint32, mask []uint64, live uint64, first uint32)"

func (x isa) maskRoutines() {
	x.combineMasks("and", x.and)
	x.combineMasks("or", x.or)
	x.combineMasks("andNot", x.andNot)
	x.nonZero()
	x.indexesMany()
	if x.wide() {
		x.indexesSome()
	}
}

func (x isa) combineMasks(name string, combine op) {
	x.routine(name, "(dst, src []uint64)", func() {
		dst, src := base("dst"), base("src")
		x.blocks("dst", 8, func(at place) {
			x.move(x.apply(combine, x.load(at.in(src, 8)), at.in(dst, 8)), at.in(dst, 8))
		})
	})
}

func count() {
	routine("countAMD64", "(mask []uint64) int", func() {
		mask, totals := base("mask"), []reg.GPVirtual{zero(), zero()}
		unrolled(zero(), length("mask"), func(at place) {
			n := GP64()
			MOVQ(at.in(mask, 8), n)
			POPCNTQ(n, n)
			ADDQ(n, totals[at.row%2])
		})
		ADDQ(totals[1], totals[0])
		Store(totals[0], ReturnIndex(0))
	})
}

func (x isa) nonZero() {
	x.routine("nonZero", "(mask []uint64) uint64", func() {
		mask, live, zeros := base("mask"), zero(), x.zero()
		loop(length("mask"), 16, func(i reg.Register) {
			block := zero()
			for row := 0; row < 16; row += x.bytes / 8 {
				words, part := place{i, row}.in(mask, 8), GP64()
				if x.wide() {
					k := K()
					VPCMPEQQ(words, zeros, k)
					KMOVB(k, part.As32())
				} else {
					VMOVMSKPD(x.apply(VPCMPEQQ, zeros, words), part.As32())
				}
				SHLQ(U8(row), part)
				ORQ(part, block)
			}
			XORQ(U32(0xFFFF), block)
			SHLXQ(i, block, block)
			ORQ(block, live)
		})
		Store(live, ReturnIndex(0))
	})
}

// firstRow returns the number of a word's first row.
func firstRow(first, index reg.GPVirtual) reg.GPVirtual {
	row := GP64()
	IMUL3Q(U32(64), index, row)
	ADDQ(first, row)
	return row
}

// inBatches calls write, which stores batch indexes at dst, until every bit of word has one. It then
// leaves dst after the last that was wanted. A batch is sized so that one is nearly always enough.
func inBatches(dst reg.Register, word Op, batch int, write func()) {
	end, top := GP64(), label("batch")
	POPCNTQ(word, end)
	LEAQ(Mem{Base: dst, Index: end, Scale: 4}, end)
	mark(top)
	write()
	ADDQ(U8(4*batch), dst)
	CMPQ(dst, end)
	JCS(top)
	MOVQ(end, dst)
}

func indexesByBit(name string, batch int) {
	routine(name, indexesSignature, func() {
		dst, first := base("dst"), number("first")
		liveWords(func(word Mem, index reg.GPVirtual) {
			left, row := GP64(), firstRow(first, index)
			MOVQ(word, left)
			inBatches(dst, left, batch, func() {
				for i := range batch {
					position := GP64()
					TZCNTQ(left, position)
					BLSRQ(left, left)
					ADDL(row.As32(), position.As32())
					MOVL(position.As32(), Mem{Base: dst, Disp: 4 * i})
				}
			})
		})
	})
}

func identity(i int) int { return i }

func (x isa) indexesSome() {
	x.routine("indexesSome", indexesSignature, func() {
		dst, first, all := base("dst"), number("first"), x.pattern(identity)
		liveWords(func(word Mem, index reg.GPVirtual) {
			k, positions, row := K(), x.load(all), x.spread(4, firstRow(first, index))
			KMOVQ(word, k)
			VPCOMPRESSB(positions, k, positions)
			inBatches(dst, word, 16, func() {
				v := x.vec()
				VPMOVZXBD(positions.AsX(), v)
				x.move(x.apply(VPADDD, v, row), Mem{Base: dst})
				VALIGND(U8(4), positions, positions, positions)
			})
		})
	})
}

func (x isa) indexesMany() {
	x.routine("indexesMany", indexesSignature, func() {
		dst, first, out := base("dst"), number("first"), x.newPacker()
		lanes, step := x.dwords(identity), x.constant(4, uint64(x.bytes/4))
		liveWords(func(word Mem, index reg.GPVirtual) {
			row := x.spread(4, firstRow(first, index))
			for i := range 256 / x.bytes {
				if i > 0 {
					VPADDD(step, row, row)
				}
				chosen := out.bits(word, i)
				if x.wide() {
					out.store(dst, out.pack(x.apply(VPADDD, row, lanes), chosen), chosen)
				} else {
					out.store(dst, x.apply(VPADDD, row, out.positions(chosen)), chosen)
				}
			}
		})
	})
}

// packer appends the chosen 32-bit lanes of vectors to an array.
type packer struct {
	isa
	table reg.Register // AVX2: for each byte, the positions of its set bits
}

func (x isa) newPacker() packer {
	p := packer{isa: x, table: GP64()}
	if !x.wide() {
		LEAQ(table(256*8, func(i int) int {
			left := uint8(i / 8)
			for range i % 8 {
				left &= left - 1
			}
			return bits.TrailingZeros8(left) % 8
		}), p.table)
	}
	return p
}

// bits returns the part of a mask's word that chooses among the lanes of vector i.
func (p packer) bits(word Mem, i int) reg.GPVirtual {
	return loadCode(p.bytes/32, word.Offset(i*p.bytes/32))
}

func (p packer) positions(chosen reg.GPVirtual) vec {
	v := p.vec()
	VPMOVZXBD(Mem{Base: p.table, Index: chosen, Scale: 8}, v)
	return v
}

// pack moves the chosen lanes of v to the front.
func (p packer) pack(v vec, chosen reg.GPVirtual) vec {
	if !p.wide() {
		return p.apply(VPERMD, p.positions(chosen), v)
	}
	// In place: Zen 4 takes hundreds of cycles to compress to memory, and waits for the old value of
	// any other register.
	k := K()
	KMOVW(chosen.As32(), k)
	VPCOMPRESSD(v, k, v)
	return v
}

// store writes all of packed, and moves dst past the lanes that were chosen.
func (p packer) store(dst reg.Register, packed vec, chosen reg.GPVirtual) {
	p.move(packed, Mem{Base: dst})
	POPCNTL(chosen.As32(), chosen.As32())
	LEAQ(Mem{Base: dst, Index: chosen, Scale: 4}, dst)
}
