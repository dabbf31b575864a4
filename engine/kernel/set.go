package kernel

import (
	"math/bits"
	"slices"
)

const (
	// setPage is the bytes of a bitmap that AVX-512 reads at once.
	setPage = 128
	// Below fewToTest set bits to a word, it is quicker to test only those rows.
	fewToTest = 10
)

// Set is a set of codes. It never changes.
type Set struct {
	flags  []byte // 0 or 1 for each code that fits in 2 bytes
	bitmap []byte // a bit for each code, in whole pages
}

// NewSet returns the codes for which member is true.
func NewSet(member []bool) *Set {
	bitmap := make([]uint64, (len(member)/(8*setPage)+1)*setPage/8)
	Fill(bitmap, len(member))
	KeepFlags(bitmap, member, true)
	return &Set{flags: slices.Clone(as[byte](member[:min(len(member), 1<<16)])), bitmap: as[byte](bitmap)}
}

func has(bitmap []byte, code uint32) uint64 { return uint64(bitmap[code/8]) >> (code % 8) & 1 }

// KeepSet clears the bit of each row whose code is not in s. Every code, in the mask or not, must be
// below the length that s was made from.
func KeepSet(mask []uint64, c Codes, s *Set) {
	n := c.Len()
	for part := range stretches(mask[:n/word]) {
		filter := best.keepSet[c.Width]
		if c.Width > 1 && Count(part.mask) < fewToTest*bits.OnesCount64(part.live) {
			filter = c.scalars().keepSetByBit[c.Width]
		}
		filter(part.mask, part.live, c.Data[part.row*c.Width:], s.flags, s.bitmap)
	}
	keepLast(mask, n, func(row int) bool { return has(s.bitmap, c.At(row)) != 0 })
}

func keepSet[C code](mask []uint64, live uint64, data, flags, bitmap []byte) {
	words := as[[word]C](data)
	for w := range setBits(live) {
		var kept uint64
		for i, codes := word-1, &words[w]; i >= 0; i-- {
			if code := valueOf(&codes[i]); len(codes[i]) <= 2 {
				kept = 2*kept + uint64(flags[code])
			} else {
				kept = 2*kept + has(bitmap, code)
			}
		}
		mask[w] &= kept
	}
}

func keepSetByBit[C code](mask []uint64, live uint64, data, _, bitmap []byte) {
	words := as[[word]C](data)
	for w := range setBits(live) {
		var kept uint64
		codes := &words[w]
		for i := range setBits(mask[w]) {
			kept |= has(bitmap, valueOf(&codes[i])) << i
		}
		mask[w] = kept
	}
}
