package kernel

import (
	"math"
	"math/bits"
)

// KeepRange clears the bit of each row unless lo <= code <= hi.
func KeepRange(mask []uint64, c Codes, lo, hi uint32) {
	hi = min(hi, 1<<(8*c.Width)-1)
	if lo > hi {
		clear(mask)
		return
	}
	keepWords(mask, c.Data, c.Width, best.keepRange[c.Width], uint64(lo), uint64(hi))
	keepLast(mask, c.Len(), func(row int) bool { return c.At(row)-lo <= hi-lo })
}

// KeepInts clears the bit of each row unless lo <= v <= hi.
func KeepInts(mask []uint64, v []int64, lo, hi int64) {
	if lo > hi {
		clear(mask)
		return
	}
	keepWords(mask, as[byte](v), 8, best.keepRange[8], uint64(lo), uint64(hi))
	keepLast(mask, len(v), func(row int) bool { return uint64(v[row]-lo) <= uint64(hi-lo) })
}

// KeepFloats clears the bit of each row unless lo <= v <= hi as IEEE 754 has it, so NaN fails.
func KeepFloats(mask []uint64, v []float64, lo, hi float64) {
	keepWords(mask, as[byte](v), 8, best.keepFloats, math.Float64bits(lo), math.Float64bits(hi))
	keepLast(mask, len(v), func(row int) bool { return bit(lo <= v[row])&bit(v[row] <= hi) != 0 })
}

// KeepFlags clears the bit of each row whose flag is not want.
func KeepFlags(mask []uint64, flags []bool, want bool) {
	KeepRange(mask, Codes{Width: 1, Data: as[byte](flags)}, uint32(bit(want)), uint32(bit(want)))
}

// keepWords filters the whole words, whose values have the given size.
func keepWords(mask []uint64, data []byte, size int, filter rangeFilter, lo, hi uint64) {
	for s := range stretches(mask[:len(data)/size/word]) {
		filter(s.mask, s.live, data[s.row*size:], lo, hi)
	}
}

// keepLast filters those of n rows that are after the whole words.
func keepLast(mask []uint64, n int, test func(row int) bool) {
	if n%word == 0 {
		return
	}
	var kept uint64
	for i := range setBits(mask[n/word]) {
		kept |= bit(test(whole(n, word)+i)) << i
	}
	mask[n/word] = kept
}

func keepRange[C code](mask []uint64, live uint64, data []byte, lo, hi uint64) {
	words, span := as[[word]C](data), hi-lo
	for w := range setBits(live) {
		var kept uint64
		for i, codes := word-1, &words[w]; i >= 0; i-- {
			kept = 2*kept + bit(uint64(valueOf(&codes[i]))-lo <= span)
		}
		mask[w] &= kept
	}
}

func keepInts(mask []uint64, live uint64, data []byte, lo, hi uint64) {
	words, span := as[[word]uint64](data), hi-lo
	for w := range setBits(live) {
		var kept uint64
		for i, v := word-1, &words[w]; i >= 0; i-- {
			kept = 2*kept + bit(v[i]-lo <= span)
		}
		mask[w] &= kept
	}
}

func keepFloats(mask []uint64, live uint64, data []byte, loBits, hiBits uint64) {
	words, lo, hi := as[[word]float64](data), math.Float64frombits(loBits), math.Float64frombits(hiBits)
	for w := range setBits(live) {
		var kept uint64
		for i, v := word-1, &words[w]; i >= 0; i-- {
			kept = 2*kept + bit(lo <= v[i])&bit(v[i] <= hi)
		}
		mask[w] &= kept
	}
}

// keepRangeInWords tests all the codes in 8 bytes at once. Each subtraction is done without the lanes'
// top bits, so that no borrow leaves a lane, and the top bits are then worked out by logic.
func keepRangeInWords[Lane uint8 | uint16](mask []uint64, live uint64, data []byte, lo, hi uint64) {
	size := bits.Len64(uint64(^Lane(0)))
	lanes, ones := word/size, math.MaxUint64/uint64(^Lane(0))
	tops, lows, spans := ones<<(size-1), ones*lo, ones*(hi-lo)
	collect := uint64(0x0002040810204081) // times the top bits, puts them side by side at the top
	if lanes == 4 {
		collect = 0x0000200040008001
	}
	groups := as[uint64](data)
	for w := range setBits(live) {
		var kept uint64
		for _, codes := range groups[w*size:][:size] {
			offsets := ((codes | tops) - lows&^tops) ^ (codes^^lows)&tops
			inside := (spans&^offsets | ^(spans^offsets)&((spans|tops)-offsets&^tops)) & tops
			kept = kept>>lanes | inside*collect&^(math.MaxUint64>>lanes)
		}
		mask[w] &= kept
	}
}
