package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	// In an array of more than largeBytes, the slot for scatterAhead rows on is prefetched.
	largeBytes   = 512 << 10
	scatterAhead = 32
	// With more than manyGroups, a new extreme is too common for a branch to be predicted.
	manyGroups = 16 << 10
	tallyShift = 48
)

func scatterRoutines() {
	countGroups()
	tally()
	sumFloatGroups()
	markGroups()
	extremeByGroup("lowest", -1, JHI, CMOVLLS)
	extremeByGroup("highest", 0, JCS, CMOVLCC)
	prefetch()
}

// scatter updates the slots of one array, the routine's first parameter, in the order of the rows.
type scatter struct {
	i, n, array, groups reg.Register
	size                int // of a slot
	shift               U8  // a group's slot is group>>shift
}

func newScatter(size int) scatter {
	array := Load(ParamIndex(0).Base(), GP64())
	return scatter{i: zero(), n: length("groups"), array: array, groups: base("groups"), size: size}
}

func (s scatter) slot(at place) Mem {
	group := loadCode(4, at.in(s.groups, 4))
	if s.shift > 0 {
		SHRL(s.shift, group.As32())
	}
	return Mem{Base: s.array, Index: group, Scale: uint8(s.size)}
}

// jumpIfAtMost jumps if the array has no more than so many slots.
func (s scatter) jumpIfAtMost(slots int, to LabelRef) {
	CMPQ(Load(ParamIndex(0).Len(), GP64()), U32(slots))
	JLS(to)
}

func (s scatter) run(update func(at place)) {
	near := label("near")
	s.jumpIfAtMost(largeBytes/s.size, near)
	advance(s.i, s.n, 8, 8+scatterAhead, func() {
		for row := range 8 {
			PREFETCHT0(s.slot(place{s.i, row + scatterAhead}))
			update(place{s.i, row})
		}
	})
	mark(near)
	unrolled(s.i, s.n, update)
}

func countGroups() {
	routine("countGroupsAMD64", "(counts []int64, groups []uint32)", func() {
		s := newScatter(8)
		s.run(func(at place) { ADDQ(U8(1), s.slot(at)) })
	})
}

func tally() {
	routine("tallyAMD64", "(tallies []uint64, groups, values []uint32) int", func() {
		s, values, one := newScatter(8), base("values"), constant(1<<tallyShift)
		var full [8]LabelRef // by the row's place in the unrolled loop
		for row := range full {
			full[row] = label("full")
		}
		s.run(func(at place) {
			v := loadCode(4, at.in(values, 4))
			ORQ(one, v)
			ADDQ(v, s.slot(at))
			JMI(full[at.row])
		})
		Store(s.i, ReturnIndex(0))
		RET()
		for row := 7; row >= 0; row-- {
			mark(full[row])
			INCQ(s.i)
		}
		Store(s.i, ReturnIndex(0))
	})
}

func sumFloatGroups() {
	routine("sumFloatGroupsAMD64", "(sums []float64, groups []uint32, values []float64)", func() {
		s, values := newScatter(8), base("values")
		s.run(func(at place) {
			slot, sum := s.slot(at), XMM()
			VMOVSD(at.streamed(values, 8), sum)
			VADDSD(slot, sum, sum)
			VMOVSD(sum, slot)
		})
	})
}

func markGroups() {
	routine("markAMD64", "(bitmap []uint64, groups []uint32)", func() {
		s, one := newScatter(8), constant(1)
		s.shift = 6
		s.run(func(at place) {
			bit := loadCode(4, at.in(s.groups, 4))
			SHLXQ(bit, one, bit)
			ORQ(bit, s.slot(at))
		})
	})
}

// extremeByGroup stores value+offset in the group's slot if that is better. The two instructions
// follow a comparison of the slot with it.
func extremeByGroup(name string, offset int, jumpIfBetter func(Op), moveIfKept func(from, to Op)) {
	routine(name+"AMD64", "(ends, groups, values []uint32)", func() {
		s, values := newScatter(4), base("values")
		candidate := func(at place) reg.Register {
			v := loadCode(4, at.in(values, 4)).As32()
			if offset != 0 {
				ADDL(I8(offset), v)
			}
			return v
		}
		few := label("few")
		s.jumpIfAtMost(manyGroups, few)
		s.run(func(at place) {
			slot, v := s.slot(at), candidate(at)
			old := loadCode(4, slot).As32()
			CMPL(old, v)
			moveIfKept(old, v)
			MOVL(v, slot)
		})
		RET()

		// Among few groups, rows that store nothing do not wait for each other. The stores are out of
		// line, so that the usual row takes no jump.
		mark(few)
		var stores []func()
		unrolled(s.i, s.n, func(at place) {
			slot, v, better, back := s.slot(at), candidate(at), label("better"), label("back")
			CMPL(slot, v)
			jumpIfBetter(better)
			mark(back)
			stores = append(stores, func() {
				mark(better)
				MOVL(v, slot)
				JMP(back)
			})
		})
		RET()
		for _, store := range stores {
			store()
		}
	})
}

func prefetch() {
	routine("prefetchAMD64", "(slots []uint64, groups []uint32)", func() {
		s := newScatter(8)
		unrolled(s.i, s.n, func(at place) { PREFETCHT0(s.slot(at)) })
	})
}
