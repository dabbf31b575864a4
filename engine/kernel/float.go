package kernel

import "math"

// Power10 returns 10 to the power of digits, which is exact up to 22.
func Power10(digits uint8) float64 { return math.Pow10(int(digits)) }

// ToFloats writes (base + code) / 10^digits, rounded as one IEEE 754 division rounds it.
// base + code must be below 2^52 in size, and digits at most 15.
func ToFloats(dst []float64, codes []uint32, base int64, digits uint8) {
	n, scale := whole(len(codes), block), Power10(digits)
	if base < -1<<52 { // the vectors need 2^52 - base to be exact
		n = 0
	}
	best.toFloats(dst[:n], codes[:n], float64(base), scale)
	toFloats(dst[n:len(codes)], codes[n:], float64(base), scale)
}

func toFloats(dst []float64, codes []uint32, base, scale float64) {
	first := int64(base)
	for i, code := range codes[:len(dst)] {
		dst[i] = float64(first+int64(code)) / scale
	}
}

// ScaleFloats writes src * 10^digits, rounded, for digits up to 15. It reports whether every result is
// below 2^51 in size and [ToFloats] would give src back to the last bit, so -0, NaN and the infinities
// fail. It gives up soon after the first that fails.
func ScaleFloats(dst []int64, src []float64, digits uint8) bool {
	n, scale := whole(len(src), block), Power10(digits)
	return best.scaleFloats(dst[:n], src[:n], scale) && scaleFloats(dst[n:len(src)], src[n:], scale)
}

func scaleFloats(dst []int64, src []float64, scale float64) bool {
	for i, x := range src[:len(dst)] {
		scaled := math.RoundToEven(x * scale)
		dst[i] = int64(scaled)
		if fits := math.Abs(scaled) < 1<<51; !fits || math.Float64bits(float64(dst[i])/scale) != math.Float64bits(x) {
			return false
		}
	}
	return true
}

// Floor writes a, rounded down.
func Floor(dst, a []float64) {
	n := whole(len(dst), block)
	best.floor(dst[:n], a[:n])
	floor(dst[n:], a[n:len(dst)])
}

func floor(dst, a []float64) {
	for i, x := range a[:len(dst)] {
		dst[i] = math.Floor(x)
	}
}

// AddFloats fills dst, which may be a or b, with a + b, and reports whether every result is finite.
func AddFloats(dst, a, b []float64) (finite bool) {
	return combineFloats(dst, a, b, best.addFloats, addFloats)
}

// SubtractFloats is like [AddFloats], for a - b.
func SubtractFloats(dst, a, b []float64) (finite bool) {
	return combineFloats(dst, a, b, best.subtractFloats, subtractFloats)
}

// MultiplyFloats is like [AddFloats], for a * b.
func MultiplyFloats(dst, a, b []float64) (finite bool) {
	return combineFloats(dst, a, b, best.multiplyFloats, multiplyFloats)
}

// DivideFloats is like [AddFloats], for a / b.
func DivideFloats(dst, a, b []float64) (finite bool) {
	return combineFloats(dst, a, b, best.divideFloats, divideFloats)
}

func combineFloats(dst, a, b []float64, blocks, rest arithmetic) (finite bool) {
	n := whole(len(dst), block)
	finite = blocks(dst[:n], a[:n], b[:n])
	return rest(dst[n:], a[n:len(dst)], b[n:len(dst)]) && finite
}

// eachPair is small enough to be inlined, and op with it.
func eachPair(dst, a, b []float64, op func(x, y float64) float64) (finite bool) {
	var poison uint64
	for i := range dst {
		v := op(a[i], b[i])
		dst[i] = v
		poison |= math.Float64bits(v * 0) // a zero of either sign, unless v is not finite
	}
	return poison<<1 == 0
}

func addFloats(dst, a, b []float64) bool {
	return eachPair(dst, a, b, func(x, y float64) float64 { return x + y })
}

func subtractFloats(dst, a, b []float64) bool {
	return eachPair(dst, a, b, func(x, y float64) float64 { return x - y })
}

func multiplyFloats(dst, a, b []float64) bool {
	return eachPair(dst, a, b, func(x, y float64) float64 { return x * y })
}

func divideFloats(dst, a, b []float64) bool {
	return eachPair(dst, a, b, func(x, y float64) float64 { return x / y })
}
