package kernel

// Level names the instructions in use: "AVX-512", "AVX2" or "plain". GODEBUG=cpu.avx512f=off and
// GODEBUG=cpu.avx2=off choose a lower level than the processor has.
func Level() string { return best.name }

var best = levels()[0]

// A routine of a level takes a multiple of block rows, or of word rows. An exported kernel gives it
// as many as it can, and the rest to the plain Go twin, which takes any number.
const (
	block = 16
	word  = 64
)

// whole rounds n down to a multiple of size, a power of two.
func whole(n, size int) int { return n &^ (size - 1) }

// level is the routines for one instruction set. Each has the name of its twin. Arrays are indexed
// by the width of a code. Where there is a parameter live, the mask is one of [stretches].
type level struct {
	name string

	// Rows by the word.
	keepRange   [9]rangeFilter // at 8, for int64
	keepFloats  rangeFilter
	keepSet     [5]setFilter
	indexesFew  indexer
	indexesSome indexer
	indexesMany indexer
	widen       [5]widener
	widenKept   [5]keptWidener // none in plain Go
	zeros       func(dst []bool, codes []uint32)
	probe       func(mask []uint64, first, middle, last []byte, bytes, cases uint64)

	// From these numbers of set bits to a word, indexesMany beats indexesSome, and widenKept beats
	// indexes and gather together.
	manyToIndex, manyToWiden int

	// Elements by the block.
	and, or, andNot func(dst, src []uint64)
	nonZero         func(mask []uint64) uint64
	pack            [4]packer
	mulAdd          func(dst, src []uint32, factor uint32)
	quotients       func(v []uint32, add, factor, shift uint32)
	offsets         func(dst []uint32, src []int64, base uint32)
	offsets32       func(dst []uint32, src []int32, base uint32)
	toInts          func(dst []int64, codes []uint32, base int64)
	toFloats        func(dst []float64, codes []uint32, base, scale float64)
	scaleFloats     func(dst []int64, src []float64, scale float64) bool
	addFloats       arithmetic
	subtractFloats  arithmetic
	multiplyFloats  arithmetic
	divideFloats    arithmetic
	floor           func(dst, a []float64)
	sum             func(v []uint32) uint64
	sumFloats       func(v []float64) float64
	extremes        func(v []uint32) (low, high uint32)
	intExtremes     func(v []int64) (lo, hi int64)
	int32Extremes   func(v []int32) (lo, hi int32)

	// Rows by the block. These aggregate one group, and have no twins: a pass of one for each of up to
	// fewGroups groups is quicker than scattering, where rows wait for each other's stores.
	fewGroups           int
	countOf             func(group uint32, groups []uint32) uint32
	tallyOf             func(group uint32, groups, values []uint32) uint64
	lowestOf, highestOf func(group uint32, groups, values []uint32) uint32
	sumFloatsOf         func(group uint32, groups []uint32, values []float64) float64

	*scalar
}

type (
	rangeFilter func(mask []uint64, live uint64, data []byte, lo, hi uint64)
	setFilter   func(mask []uint64, live uint64, data, flags, bitmap []byte)
	indexer     func(dst []uint32, mask []uint64, live uint64, first uint32)
	widener     func(dst []uint32, data []byte, add uint32)
	keptWidener func(dst []uint32, data []byte, mask []uint64, live uint64, add uint32) int
	gatherer    func(dst []uint32, data []byte, rows []uint32)
	packer      func(data []byte, src []uint32)
	arithmetic  func(dst, a, b []float64) (finite bool)
)

// scalar is the routines that vectors do not speed up. They take any number of rows, and at
// width 3 may read one byte past the codes.
type scalar struct {
	count           func(mask []uint64) int
	gather          [5]gatherer
	keepSetByBit    [5]setFilter
	countGroups     func(counts []int64, groups []uint32)
	tally           func(tallies []uint64, groups, values []uint32) int
	lowest, highest func(ends, groups, values []uint32)
	sumFloatGroups  func(sums []float64, groups []uint32, values []float64)
	mark, prefetch  func(slots []uint64, groups []uint32)
}

var plain = level{
	name: "plain",

	keepRange: [9]rangeFilter{
		1: keepRangeInWords[uint8], 2: keepRangeInWords[uint16], 3: keepRange[[3]byte], 4: keepRange[[4]byte], 8: keepInts,
	},
	keepFloats: keepFloats,
	keepSet: [5]setFilter{
		1: keepSet[[1]byte], 2: keepSet[[2]byte], 3: keepSet[[3]byte], 4: keepSet[[4]byte],
	},
	indexesFew: indexesFew, indexesSome: indexesFew, indexesMany: indexesMany,
	widen: [5]widener{1: widen[[1]byte], 2: widen[[2]byte], 3: widen[[3]byte], 4: widen[[4]byte]},
	zeros: zeros, probe: probe,

	manyToIndex: 20, manyToWiden: word + 1,

	and: and, or: or, andNot: andNot, nonZero: nonZero,
	pack:   [4]packer{1: pack[[1]byte], 2: pack[[2]byte], 3: pack[[3]byte]},
	mulAdd: mulAdd, quotients: quotients, offsets: offsets[int64], offsets32: offsets[int32],
	toInts: toInts, toFloats: toFloats, scaleFloats: scaleFloats, floor: floor,
	addFloats: addFloats, subtractFloats: subtractFloats, multiplyFloats: multiplyFloats, divideFloats: divideFloats,
	sum: sum, sumFloats: sumFloats, extremes: extremes, intExtremes: signedExtremes[int64], int32Extremes: signedExtremes[int32],

	scalar: &scalar{
		count: count,
		gather: [5]gatherer{
			1: gather[[1]byte], 2: gather[[2]byte], 3: gather[[3]byte], 4: gather[[4]byte],
		},
		keepSetByBit: [5]setFilter{2: keepSetByBit[[2]byte], 3: keepSetByBit[[3]byte], 4: keepSetByBit[[4]byte]},
		countGroups:  countGroups, tally: tally, lowest: lowest, highest: highest,
		sumFloatGroups: sumFloatGroups, mark: mark, prefetch: func([]uint64, []uint32) {},
	},
}
