package kernel

import "golang.org/x/sys/cpu"

// levels returns those that the processor has, best first. AVX-512 means that of Ice Lake, Zen 4 and
// later; the processors before them lack the byte permutes, and slow their clocks for 512-bit work.
func levels() []*level {
	x := &cpu.X86
	switch {
	case !x.HasAVX2 || !x.HasFMA || !x.HasBMI1 || !x.HasBMI2 || !x.HasPOPCNT:
		return []*level{&plain}
	case x.HasAVX512F && x.HasAVX512BW && x.HasAVX512DQ && x.HasAVX512VL && x.HasAVX512VBMI && x.HasAVX512VBMI2:
		return []*level{&avx512, &avx2, &plain}
	}
	return []*level{&avx2, &plain}
}

var avx2 = level{
	name: "AVX2",

	keepRange:  [9]rangeFilter{1: keepRange1AVX2, 2: keepRange2AVX2, 3: keepRange3AVX2, 4: keepRange4AVX2, 8: keepRange8AVX2},
	keepFloats: keepFloatsAVX2,
	keepSet:    [5]setFilter{1: keepSet1AVX2, 2: keepSet2AVX2, 3: keepSet3AMD64, 4: keepSet4AMD64},
	indexesFew: indexesFewAMD64, indexesSome: indexesSomeAVX2, indexesMany: indexesManyAVX2,
	widen:     [5]widener{1: widen1AVX2, 2: widen2AVX2, 3: widen3AVX2, 4: widen4AVX2},
	widenKept: [5]keptWidener{1: widenKept1AVX2, 2: widenKept2AVX2, 3: widenKept3AVX2, 4: widenKept4AVX2},
	zeros:     zerosAVX2, probe: probeAVX2,

	manyToIndex: 6, manyToWiden: 10,

	and: andAVX2, or: orAVX2, andNot: andNotAVX2, nonZero: nonZeroAVX2,
	pack:   [4]packer{1: pack1AVX2, 2: pack2AVX2, 3: pack3AVX2},
	mulAdd: mulAddAVX2, quotients: quotientsAVX2, offsets: offsetsAVX2, offsets32: offsets32AVX2,
	toInts: toIntsAVX2, toFloats: toFloatsAVX2, scaleFloats: scaleFloatsAVX2, floor: floorAVX2,
	addFloats: addFloatsAVX2, subtractFloats: subtractFloatsAVX2,
	multiplyFloats: multiplyFloatsAVX2, divideFloats: divideFloatsAVX2,
	sum: sumAVX2, sumFloats: sumFloatsAVX2, extremes: extremesAVX2,
	intExtremes: intExtremesAVX2, int32Extremes: int32ExtremesAVX2,

	fewGroups: 4,
	countOf:   countOfAVX2, tallyOf: tallyOfAVX2, sumFloatsOf: sumFloatsOfAVX2,
	lowestOf: lowestOfAVX2, highestOf: highestOfAVX2,

	scalar: &amd64,
}

var avx512 = level{
	name: "AVX-512",

	keepRange:  [9]rangeFilter{1: keepRange1AVX512, 2: keepRange2AVX512, 3: keepRange3AVX512, 4: keepRange4AVX512, 8: keepRange8AVX512},
	keepFloats: keepFloatsAVX512,
	keepSet:    [5]setFilter{1: keepSet1AVX512, 2: keepSet2AVX512, 3: keepSet3AMD64, 4: keepSet4AMD64},
	indexesFew: indexesFewAMD64, indexesSome: indexesSomeAVX512, indexesMany: indexesManyAVX512,
	widen:     [5]widener{1: widen1AVX512, 2: widen2AVX512, 3: widen3AVX512, 4: widen4AVX512},
	widenKept: [5]keptWidener{1: widenKept1AVX512, 2: widenKept2AVX512, 3: widenKept3AVX512, 4: widenKept4AVX512},
	zeros:     zerosAVX512, probe: probeAVX512,

	manyToIndex: 12, manyToWiden: 3,

	and: andAVX512, or: orAVX512, andNot: andNotAVX512, nonZero: nonZeroAVX512,
	pack:   [4]packer{1: pack1AVX512, 2: pack2AVX512, 3: pack3AVX512},
	mulAdd: mulAddAVX512, quotients: quotientsAVX512, offsets: offsetsAVX512, offsets32: offsets32AVX512,
	toInts: toIntsAVX512, toFloats: toFloatsAVX512, scaleFloats: scaleFloatsAVX512, floor: floorAVX512,
	addFloats: addFloatsAVX512, subtractFloats: subtractFloatsAVX512,
	multiplyFloats: multiplyFloatsAVX512, divideFloats: divideFloatsAVX512,
	sum: sumAVX512, sumFloats: sumFloatsAVX512, extremes: extremesAVX512,
	intExtremes: intExtremesAVX512, int32Extremes: int32ExtremesAVX512,

	fewGroups: mostFewGroups,
	countOf:   countOfAVX512, tallyOf: tallyOfAVX512, sumFloatsOf: sumFloatsOfAVX512,
	lowestOf: lowestOfAVX512, highestOf: highestOfAVX512,

	scalar: &amd64,
}

var amd64 = scalar{
	count:        countAMD64,
	gather:       [5]gatherer{1: gather1AMD64, 2: gather2AMD64, 3: gather3AMD64, 4: gather4AMD64},
	keepSetByBit: [5]setFilter{2: keepSetByBit2AMD64, 3: keepSetByBit3AMD64, 4: keepSetByBit4AMD64},
	countGroups:  countGroupsAMD64, tally: tallyAMD64, lowest: lowestAMD64, highest: highestAMD64,
	sumFloatGroups: sumFloatGroupsAMD64, mark: markAMD64, prefetch: prefetchAMD64,
}
