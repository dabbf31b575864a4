package kernel

import (
	"iter"
	"math/bits"
)

// Fill sets the first n bits of mask and clears the rest.
func Fill(mask []uint64, n int) {
	full := mask[:n/word]
	for i := range full {
		full[i] = 1<<word - 1
	}
	clear(mask[len(full):])
	if n%word != 0 {
		mask[len(full)] = 1<<(n%word) - 1
	}
}

// Count returns the number of set bits.
func Count(mask []uint64) int { return best.count(mask) }

func count(mask []uint64) (n int) {
	for _, w := range mask {
		n += bits.OnesCount64(w)
	}
	return n
}

// And sets dst &= src.
func And(dst, src []uint64) { combineMasks(dst, src, best.and, and) }

// Or sets dst |= src.
func Or(dst, src []uint64) { combineMasks(dst, src, best.or, or) }

// AndNot sets dst &^= src.
func AndNot(dst, src []uint64) { combineMasks(dst, src, best.andNot, andNot) }

func combineMasks(dst, src []uint64, blocks, rest func(dst, src []uint64)) {
	n := whole(len(dst), block)
	blocks(dst[:n], src[:n])
	rest(dst[n:], src[n:len(dst)])
}

func and(dst, src []uint64) {
	for i, w := range src[:len(dst)] {
		dst[i] &= w
	}
}

func or(dst, src []uint64) {
	for i, w := range src[:len(dst)] {
		dst[i] |= w
	}
}

func andNot(dst, src []uint64) {
	for i, w := range src[:len(dst)] {
		dst[i] &^= w
	}
}

// stretch is up to 64 words of a mask.
type stretch struct {
	row  int // the first
	mask []uint64
	live uint64 // which of the words are not zero
}

// stretches cuts up a mask, so that routines can visit its live words without a test for each.
func stretches(mask []uint64) iter.Seq[stretch] {
	return func(yield func(stretch) bool) {
		for at := 0; at < len(mask); at += word {
			words := mask[at:min(at+word, len(mask))]
			n := whole(len(words), block)
			if !yield(stretch{at * word, words, best.nonZero(words[:n]) | nonZero(words[n:])<<n}) {
				return
			}
		}
	}
}

func nonZero(mask []uint64) (live uint64) {
	for i, w := range mask {
		live |= bit(w != 0) << (i & (word - 1))
	}
	return live
}

// setBits yields the positions of the set bits of w, lowest first.
func setBits(w uint64) iter.Seq[int] {
	return func(yield func(int) bool) {
		for w != 0 && yield(bits.TrailingZeros64(w)) {
			w &= w - 1
		}
	}
}

// Indexes writes first plus the position of each set bit, and returns how many that is.
// It is the capacity of dst that must hold them.
func Indexes(dst []uint32, mask []uint64, first uint32) (n int) {
	for s := range stretches(mask) {
		set, words := Count(s.mask), bits.OnesCount64(s.live)
		write := best.indexesSome
		switch {
		case cap(dst) < n+set+block:
			write = indexesFew // which alone writes nothing past the last
		case 2*set <= 3*words:
			write = best.indexesFew
		case set >= best.manyToIndex*words:
			write = best.indexesMany
		}
		write(dst[n:n+set], s.mask, s.live, first+uint32(s.row))
		n += set
	}
	return n
}

func indexesFew(dst []uint32, mask []uint64, live uint64, first uint32) {
	n := 0
	for w := range setBits(live) {
		for i := range setBits(mask[w]) {
			dst[n] = first + uint32(w*word+i)
			n++
		}
	}
}

// indexesMany stores four indexes for every four rows, so that no branch depends on the mask.
func indexesMany(dst []uint32, mask []uint64, live uint64, first uint32) {
	dst = dst[:cap(dst)]
	for w := range setBits(live) {
		row := first + uint32(w*word)
		for left, end := mask[w], row+word; row != end; left, row = left>>4, row+4 {
			next, at := (*[4]uint32)(dst), &nibbleBits[left&15]
			next[0], next[1], next[2], next[3] = row+at[0], row+at[1], row+at[2], row+at[3]
			dst = dst[at[4]:]
		}
	}
}

// nibbleBits has, for each value of 4 bits, the positions of the set bits, and last their number.
var nibbleBits = [16][5]uint32{
	{0, 0, 0, 0, 0}, {0, 0, 0, 0, 1}, {1, 0, 0, 0, 1}, {0, 1, 0, 0, 2},
	{2, 0, 0, 0, 1}, {0, 2, 0, 0, 2}, {1, 2, 0, 0, 2}, {0, 1, 2, 0, 3},
	{3, 0, 0, 0, 1}, {0, 3, 0, 0, 2}, {1, 3, 0, 0, 2}, {0, 1, 3, 0, 3},
	{2, 3, 0, 0, 2}, {0, 2, 3, 0, 3}, {1, 2, 3, 0, 3}, {0, 1, 2, 3, 4},
}
