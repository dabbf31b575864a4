package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func (x isa) probe() {
	x.routine("probe", "(mask []uint64, first, middle, last []byte, bytes, cases uint64)", func() {
		mask, texts := base("mask"), []reg.Register{base("first"), base("middle"), base("last")}
		bytes, cases := number("bytes"), number("cases")
		var wanted, folds []vec
		for range texts {
			wanted, folds = append(wanted, x.spread(1, bytes)), append(folds, x.spread(1, cases))
			SHRQ(U8(8), bytes)
			SHRQ(U8(8), cases)
		}
		zeros, collect := x.zero(), x.verdicts(1)
		loop(length("first"), 64, func(i reg.Register) {
			PREFETCHT0(place{i, streamAhead}.in(texts[0], 1))
			MOVQ(collect(func(part int) Op {
				differences := zeros
				for t, text := range texts {
					folded := x.apply(x.or, folds[t], place{i, part * x.bytes}.in(text, 1))
					if difference := x.apply(x.xor, folded, wanted[t]); t == 0 {
						differences = difference
					} else {
						differences = x.apply(x.or, differences, difference)
					}
				}
				if !x.wide() {
					return x.apply(VPCMPEQB, differences, zeros)
				}
				k := K()
				VPCMPEQB(differences, zeros, k)
				return k
			}), Mem{Base: mask})
			ADDQ(U8(8), mask)
		})
	})
}
