package vector

import (
	"math"
	"math/bits"
	"strconv"
	"sync"
)

// Negate returns -x.
func (x Int128) Negate() Int128 {
	low, borrow := bits.Sub64(0, x.Low, 0)
	return Int128{High: -x.High - int64(borrow), Low: low}
}

// Abs returns x without its sign.
func (x Int128) Abs() Int128 {
	if x.High < 0 {
		return x.Negate()
	}
	return x
}

// Sign returns -1, 0 or 1.
func (x Int128) Sign() int { return x.Compare(Int128{}) }

// Multiply returns x * y, and whether that fits.
func (x Int128) Multiply(y Int128) (Int128, bool) {
	a, b := x.Abs(), y.Abs()
	if b.High != 0 {
		a, b = b, a
	}
	carry, low := bits.Mul64(a.Low, b.Low)
	over, high := bits.Mul64(uint64(a.High), b.Low)
	high, carry = bits.Add64(high, carry, 0)
	product := Int128{High: int64(high), Low: low}
	fits := b.High == 0 && over|carry == 0 && product.High >= 0
	if x.High^y.High < 0 {
		product = product.Negate()
	}
	return product, fits
}

// Divide returns x / y rounded towards zero, and the remainder. y must not be zero.
func (x Int128) Divide(y Int128) (quotient, remainder Int128) {
	a, b := x.Abs(), y.Abs()
	if b.High == 0 {
		quotient.High = int64(uint64(a.High) / b.Low)
		quotient.Low, remainder.Low = bits.Div64(uint64(a.High)%b.Low, a.Low, b.Low)
	} else {
		// Dividing by the top 64 bits of b comes within one of the quotient.
		shift := bits.LeadingZeros64(uint64(b.High))
		guess, _ := bits.Div64(uint64(a.High)>>1, uint64(a.High)<<63|a.Low>>1, uint64(b.High)<<shift|b.Low>>(64-shift))
		quotient.Low = max(guess>>(63-shift), 1) - 1
		taken, _ := quotient.Multiply(b)
		remainder, _ = a.Add(taken.Negate())
		if remainder.Compare(b) >= 0 {
			quotient.Low++
			remainder, _ = remainder.Add(b.Negate())
		}
	}
	if x.High^y.High < 0 {
		quotient = quotient.Negate()
	}
	if x.High < 0 {
		remainder = remainder.Negate()
	}
	return quotient, remainder
}

var powersOfTen = sync.OnceValue(func() *[MaxDigits + 1]Int128 {
	powers := [MaxDigits + 1]Int128{Wide(1)}
	for n := range MaxDigits {
		powers[n+1], _ = powers[n].Multiply(Wide(10))
	}
	return &powers
})

// Pow10 returns 10^n, for n from 0 to [MaxDigits].
func Pow10(n int) Int128 { return powersOfTen()[n] }

// IsDecimal reports whether x has at most [MaxDigits] digits.
func (x Int128) IsDecimal() bool {
	const high, low = 0x4B3B4CA85A86C47A, 0x098A224000000000 // 10^38
	size := x.Abs()
	return uint64(size.High) < high || size.High == high && size.Low < low
}

// Float returns the float nearest to x / 10^scale.
func (x Int128) Float(scale int) float64 {
	const exactInts, exactPowers = 1 << 53, 22
	n := int64(x.Low)
	if x.IsInt64() && (scale == 0 || scale <= exactPowers && -exactInts <= n && n <= exactInts) {
		return float64(n) / math.Pow10(scale)
	}
	var buffer [MaxDigits + 4]byte
	f, _ := strconv.ParseFloat(string(x.AppendDecimal(buffer[:0], scale)), 64) // a decimal is always in range
	return f
}
