package exec

import (
	"math/bits"
	"slices"
)

// nth returns the number at a place in the order of all in blocks, and the one after it, if any.
// It narrows them down by histograms, and moves only the last few.
func nth[T uint32 | int64](blocks [][]T, place int) (at, next T) {
	const fewEnough, bucketBits = 512, 11
	n, lo, hi := 0, blocks[0][0], blocks[0][0]
	for _, block := range blocks {
		n += len(block)
		for _, number := range block {
			lo, hi = min(lo, number), max(hi, number)
		}
	}
	if lo == hi {
		return lo, lo
	}
	if n <= fewEnough {
		var room [fewEnough]T
		all := room[:0]
		for _, block := range blocks {
			all = append(all, block...)
		}
		return nthOfFew(all, place)
	}
	shift := max(bits.Len64(uint64(hi-lo))-bucketBits, 0) & 63
	var counts [1 << bucketBits]int
	for _, block := range blocks {
		for _, number := range block {
			counts[uint64(number-lo)>>shift%(1<<bucketBits)]++
		}
	}
	bucket := uint64(0)
	for ; place >= counts[bucket]; bucket++ {
		place -= counts[bucket]
	}
	within := make([]T, 0, counts[bucket])
	for _, block := range blocks {
		for _, number := range block {
			if uint64(number-lo)>>shift == bucket {
				within = append(within, number)
			}
		}
	}
	if at, next = nth([][]T{within}, place); place+1 == len(within) {
		next = leastAbove(blocks, at, hi)
	}
	return at, next
}

func leastAbove[T uint32 | int64](blocks [][]T, floor, least T) T {
	for _, block := range blocks {
		for _, number := range block {
			if number > floor {
				least = min(least, number)
			}
		}
	}
	return least
}

// nthOfFew is a quickselect whose partitions have no branch to mispredict. It reorders all.
func nthOfFew[T uint32 | int64](all []T, place int) (at, next T) {
	next = slices.Max(all)
	for {
		pivot := all[len(all)/2]
		below := moveForward(all, func(number T) bool { return number < pivot })
		if place < below {
			all, next = all[:below], pivot
			continue
		}
		upTo := below + moveForward(all[below:], func(number T) bool { return number == pivot })
		switch {
		case place+1 < upTo:
			return pivot, pivot
		case place+1 == upTo:
			return pivot, leastAbove([][]T{all[upTo:]}, pivot, next)
		}
		all, place = all[upTo:], place-upTo
	}
}

// moveForward puts first the numbers that pass a test, and counts them.
func moveForward[T uint32 | int64](all []T, passes func(T) bool) (n int) {
	for i, number := range all {
		all[i], all[n] = all[n], number
		step := 0
		if passes(number) {
			step = 1
		}
		n += step
	}
	return n
}
