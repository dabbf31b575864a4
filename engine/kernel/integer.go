package kernel

import "math/bits"

// MulAdd sets dst = dst*factor + src, wrapping.
func MulAdd(dst, src []uint32, factor uint32) {
	n := whole(len(dst), block)
	best.mulAdd(dst[:n], src[:n], factor)
	mulAdd(dst[n:], src[n:len(dst)], factor)
}

func mulAdd(dst, src []uint32, factor uint32) {
	for i, x := range src[:len(dst)] {
		dst[i] = dst[i]*factor + x
	}
}

// Quotients leaves each 0 alone, and sets any other v to (v+add)/divisor + 1. The sum v+add wraps, and
// must then be below 2^31.
func Quotients(v []uint32, add, divisor uint32) {
	// The factor is 2^shift/divisor rounded up, by less than 1. That adds less than 2^31/2^shift to a
	// quotient, which is at most 1/divisor, and so never reaches the next whole number.
	shift := uint32(31 + bits.Len32(divisor-1))
	factor := uint32((uint64(1)<<shift-1)/uint64(divisor) + 1)
	n := whole(len(v), block)
	best.quotients(v[:n], add, factor, shift)
	quotients(v[n:], add, factor, shift)
}

func quotients(v []uint32, add, factor, shift uint32) {
	for i, x := range v {
		v[i] = (uint32(uint64(x+add)*uint64(factor)>>(shift&63)) + 1) & -uint32(bit(x != 0))
	}
}

// ToInts writes base + code.
func ToInts(dst []int64, codes []uint32, base int64) {
	n := whole(len(codes), block)
	best.toInts(dst[:n], codes[:n], base)
	toInts(dst[n:len(codes)], codes[n:], base)
}

func toInts(dst []int64, codes []uint32, base int64) {
	for i, code := range codes[:len(dst)] {
		dst[i] = base + int64(code)
	}
}

// Offsets writes the low 32 bits of src - base.
func Offsets(dst []uint32, src []int64, base int64) {
	n := whole(len(src), block)
	best.offsets(dst[:n], src[:n], uint32(base))
	offsets(dst[n:len(src)], src[n:], uint32(base))
}

// Offsets32 writes src - base, wrapping.
func Offsets32(dst []uint32, src []int32, base int32) {
	n := whole(len(src), block)
	best.offsets32(dst[:n], src[:n], uint32(base))
	offsets(dst[n:len(src)], src[n:], uint32(base))
}

func offsets[T int32 | int64](dst []uint32, src []T, base uint32) {
	for i, x := range src[:len(dst)] {
		dst[i] = uint32(x) - base
	}
}
