//go:build unix

package kernel

import (
	"math"
	"testing"
)

func TestMulAdd(t *testing.T) {
	atEveryLevel(t, func(t trial) {
		dst, src, factor := array(t, t.n, t.any32), array(t, t.n, t.any32), t.any32(0)
		want := each(t.n, func(i int) uint32 { return dst[i]*factor + src[i] })
		MulAdd(dst, src, factor)
		same(t, dst, want)
	})
}

func TestQuotients(t *testing.T) {
	atEveryLevel(t, func(t trial) {
		add, divisor := t.any32(0), max(1, t.any32(0)>>t.IntN(32))
		v := array(t, t.n, func(int) uint32 {
			sum := uint32(t.upTo(math.MaxInt32))
			multiple := sum - sum%divisor
			return oneOf(t, 0, sum-add, multiple-add, max(multiple, 1)-1-add)
		})
		want := each(t.n, func(i int) uint32 { return ((v[i]+add)/divisor + 1) * min(v[i], 1) })
		Quotients(v, add, divisor)
		same(t, v, want)
	})
}

func TestToInts(t *testing.T) {
	atEveryLevel(t, func(t trial) {
		dst, codes, base := array(t, t.n, t.any64), array(t, t.n, t.any32), t.any64(0)
		ToInts(dst, codes, base)
		same(t, dst, each(t.n, func(i int) int64 { return base + int64(codes[i]) }))
	})
}

func TestOffsets(t *testing.T) {
	atEveryLevel(t, func(t trial) {
		dst, src, base := array(t, t.n, t.any32), array(t, t.n, t.any64), t.any64(0)
		Offsets(dst, src, base)
		same(t, dst, each(t.n, func(i int) uint32 { return uint32(src[i] - base) }))
		narrow := as[int32](array(t, t.n, t.any32))
		Offsets32(dst, narrow, int32(base))
		same(t, dst, each(t.n, func(i int) uint32 { return uint32(narrow[i] - int32(base)) }))
	})
}

func TestToFloatsRoundsAsDivisionDoes(t *testing.T) {
	atEveryLevel(t, func(t trial) {
		dst, codes, digits := array(t, t.n, blank[float64]), array(t, t.n, t.any32), uint8(t.IntN(16))
		base := int64(t.upTo(1<<52-1<<32)) * oneOf[int64](t, 1, -1)
		ToFloats(dst, codes, base, digits)
		same(t, as[uint64](dst), as[uint64](each(t.n, func(i int) float64 { return float64(base+int64(codes[i])) / Power10(digits) })))
	})
}

func TestScaleFloatsTakesOnlyExactDecimals(t *testing.T) {
	atEveryLevel(t, func(t trial) {
		digits := uint8(t.IntN(16))
		want := each(t.n, func(int) int64 { return int64(t.upTo(1<<50)) * oneOf[int64](t, 1, -1) })
		dst, src := array(t, t.n, t.any64), array(t, t.n, func(i int) float64 { return float64(want[i]) / Power10(digits) })
		equal(t, "exact", ScaleFloats(dst, src, digits), true)
		same(t, dst, want)
		if t.n == 0 {
			return
		}
		for _, odd := range []float64{
			math.Copysign(0, -1), math.NaN(), math.Inf(1), math.Inf(-1), 1e300, 5e-324, -5e-324, 0.3 / Power10(digits),
			math.Nextafter(7/Power10(digits), 0), 1<<51 + 1, -(1 << 51), 1 << 51, -(3 << 51), -1e18,
		} {
			src[t.IntN(t.n)] = odd
			if ScaleFloats(dst, src, digits) {
				t.Fatalf("took %v with %d digits", odd, digits)
			}
			clear(src)
		}
	})
}

// canonical returns the bits of v, with all NaNs alike.
func canonical(v []float64) []uint64 {
	return each(len(v), func(i int) uint64 {
		if math.IsNaN(v[i]) {
			return math.MaxUint64
		}
		return math.Float64bits(v[i])
	})
}

func TestFloatArithmetic(t *testing.T) {
	atEveryLevel(t, func(t trial) {
		check := func(kernel arithmetic, op func(a, b float64) float64) {
			tame := func(int) float64 { return t.NormFloat64() }
			a, b := array(t, t.n, tame), array(t, t.n, tame)
			for range min(t.n, oneOf(t, 0, 1, 1, 50)) {
				row := t.IntN(t.n)
				a[row], b[row] = t.anyFloat(0), t.anyFloat(0)
			}
			want, finite := each(t.n, func(i int) float64 { return op(a[i], b[i]) }), true
			for _, v := range want {
				finite = finite && math.Abs(v) <= math.MaxFloat64
			}
			dst := oneOf(t, a, b, array(t, t.n, blank[float64]))
			equal(t, "finite", kernel(dst, a, b), finite)
			same(t, canonical(dst), canonical(want))
		}
		check(AddFloats, func(a, b float64) float64 { return a + b })
		check(SubtractFloats, func(a, b float64) float64 { return a - b })
		check(MultiplyFloats, func(a, b float64) float64 { return a * b })
		check(DivideFloats, func(a, b float64) float64 { return a / b })
	})
}

func TestFloor(t *testing.T) {
	atEveryLevel(t, func(t trial) {
		dst, a := array(t, t.n, blank[float64]), array(t, t.n, t.anyFloat)
		Floor(dst, a)
		same(t, canonical(dst), canonical(each(t.n, func(i int) float64 { return math.Floor(a[i]) })))
	})
}
