package kernel

import (
	"math"
	"unsafe"
)

// Sum returns the sum of v.
func Sum(v []uint32) uint64 {
	n := whole(len(v), block)
	return best.sum(v[:n]) + sum(v[n:])
}

func sum(v []uint32) (total uint64) {
	for _, x := range v {
		total += uint64(x)
	}
	return total
}

// SumFloats returns the sum of v. The order of the additions depends on the [Level].
func SumFloats(v []float64) float64 {
	n := whole(len(v), block)
	return best.sumFloats(v[:n]) + sumFloats(v[n:])
}

// sumFloats keeps four sums, so that an addition need not wait for the one before.
func sumFloats(v []float64) float64 {
	var a, b, c, d float64
	for ; len(v) >= 4; v = v[4:] {
		a, b, c, d = a+v[0], b+v[1], c+v[2], d+v[3]
	}
	for _, x := range v {
		a += x
	}
	return (a + b) + (c + d)
}

// Extremes returns the least v-1, wrapping so that code 0 never wins, and the greatest v.
func Extremes(v []uint32) (low, high uint32) { return extremesOf(v, best.extremes, extremes) }

// IntExtremes returns the least and the greatest of v. If v is empty, lo > hi.
func IntExtremes(v []int64) (lo, hi int64) { return extremesOf(v, best.intExtremes, signedExtremes) }

// Int32Extremes is like [IntExtremes].
func Int32Extremes(v []int32) (lo, hi int32) {
	return extremesOf(v, best.int32Extremes, signedExtremes)
}

func extremesOf[T uint32 | int32 | int64](v []T, blocks, rest func([]T) (lo, hi T)) (lo, hi T) {
	n := whole(len(v), block)
	lo, hi = blocks(v[:n])
	restLo, restHi := rest(v[n:])
	return min(lo, restLo), max(hi, restHi)
}

func extremes(v []uint32) (low, high uint32) {
	low = math.MaxUint32
	for _, x := range v {
		low, high = min(low, x-1), max(high, x)
	}
	return low, high
}

func signedExtremes[T int32 | int64](v []T) (lo, hi T) {
	hi = -1 << (8*unsafe.Sizeof(hi) - 1)
	lo = ^hi
	for _, x := range v {
		lo, hi = min(lo, x), max(hi, x)
	}
	return lo, hi
}
