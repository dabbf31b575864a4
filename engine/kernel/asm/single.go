package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// singleRoutines writes the routines that aggregate the rows of one group, and pass over the others.
func (x isa) singleRoutines() {
	x.countOf()
	x.tallyOf()
	x.lowestOf()
	x.highestOf()
	x.sumFloatsOf()
}

// members finds the rows that are in the parameter group.
type members struct {
	isa
	groups reg.Register
	wanted vec
}

func (x isa) newMembers() members {
	return members{x, base("groups"), x.spread(4, number("group"))}
}

// at compares a vector of rows, into a mask register or a vector.
func (m members) at(p place) Op {
	if !m.wide() {
		return m.apply(VPCMPEQD, m.wanted, p.in(m.groups, 4))
	}
	k := K()
	VPCMPEQD(p.in(m.groups, 4), m.wanted, k)
	return k
}

// only loads the values of the members, and 0 for the other rows.
func (m members) only(member Op, values Mem) vec {
	if !m.wide() {
		return m.apply(m.and, member, values)
	}
	v := m.vec()
	VMOVDQU32_Z(values, member, v)
	return v
}

// counter returns counts for each lane, and a function that adds the members to them.
func (m members) counter() (counts vec, add func(member Op)) {
	counts = m.zero()
	if !m.wide() {
		return counts, func(member Op) { VPSUBD(member, counts, counts) }
	}
	ones := m.constant(4, 1)
	return counts, func(member Op) { VPADDD(ones, counts, member, counts) }
}

func (x isa) countOf() {
	x.routine("countOf", "(group uint32, groups []uint32) uint32", func() {
		m := x.newMembers()
		counts, count := m.counter()
		x.blocks("groups", 4, func(at place) { count(m.at(at)) })
		Store(x.fold(counts, 4, VPADDD).As32(), ReturnIndex(0))
	})
}

// tallyOf adds values two at a time, as 64-bit numbers, and the upper of each pair once more on its
// own. That is enough to take the pairs' sum apart at the end.
func (x isa) tallyOf() {
	x.routine("tallyOf", "(group uint32, groups, values []uint32) uint64", func() {
		m, values, pairs, uppers := x.newMembers(), base("values"), x.zero(), x.zero()
		counts, count := m.counter()
		x.blocks("groups", 4, func(at place) {
			member := m.at(at)
			count(member)
			v := m.only(member, at.in(values, 4))
			VPADDQ(v, pairs, pairs)
			VPADDQ(x.apply(VPSRLQ, v, U8(32)), uppers, uppers)
		})
		lowers := x.apply(VPSUBQ, pairs, x.apply(VPSLLQ, uppers, U8(32)))
		tally := x.fold(counts, 4, VPADDD)
		SHLQ(U8(tallyShift), tally)
		ADDQ(x.fold(x.apply(VPADDQ, lowers, uppers), 8, VPADDQ), tally)
		Store(tally, ReturnIndex(0))
	})
}

func (x isa) lowestOf() {
	x.routine("lowestOf", "(group uint32, groups, values []uint32) uint32", func() {
		m, values, minusOne := x.newMembers(), base("values"), x.constant(4, math.MaxUint32)
		low := x.load(minusOne)
		x.blocks("groups", 4, func(at place) {
			VPMINUD(x.apply(VPADDD, m.only(m.at(at), at.in(values, 4)), minusOne), low, low)
		})
		Store(x.fold(low, 4, VPMINUD).As32(), ReturnIndex(0))
	})
}

func (x isa) highestOf() {
	x.routine("highestOf", "(group uint32, groups, values []uint32) uint32", func() {
		m, values, high := x.newMembers(), base("values"), x.zero()
		x.blocks("groups", 4, func(at place) { VPMAXUD(m.only(m.at(at), at.in(values, 4)), high, high) })
		Store(x.fold(high, 4, VPMAXUD).As32(), ReturnIndex(0))
	})
}

func (x isa) sumFloatsOf() {
	x.routine("sumFloatsOf", "(group uint32, groups []uint32, values []float64) float64", func() {
		groups, values, wanted := base("groups"), base("values"), x.spread(8, number("group"))
		x.addUp("groups", func(at place, sum vec) {
			found := x.quadwords(at.in(groups, 4))
			if !x.wide() {
				VADDPD(x.apply(x.and, x.apply(VPCMPEQQ, found, wanted), at.streamed(values, 8)), sum, sum)
				return
			}
			k := K()
			VPCMPEQQ(found, wanted, k)
			VADDPD(at.streamed(values, 8), sum, k, sum)
		})
	})
}
