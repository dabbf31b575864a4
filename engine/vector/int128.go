package vector

import (
	"cmp"
	"math/big"
	"math/bits"
)

// Int128 is a signed integer in two's complement.
type Int128 struct {
	High int64
	Low  uint64
}

// Wide returns x in 128 bits.
func Wide(x int64) Int128 { return Int128{High: x >> 63, Low: uint64(x)} }

// IsInt64 reports whether Low alone holds the value.
func (x Int128) IsInt64() bool { return x.High == int64(x.Low)>>63 }

// Compare returns -1, 0 or 1.
func (x Int128) Compare(y Int128) int {
	if x.High != y.High {
		return cmp.Compare(x.High, y.High)
	}
	return cmp.Compare(x.Low, y.Low)
}

// Add returns x + y, and whether that fits.
func (x Int128) Add(y Int128) (Int128, bool) {
	low, carry := bits.Add64(x.Low, y.Low, 0)
	high := x.High + y.High + int64(carry)
	return Int128{High: high, Low: low}, (x.High^high)&(y.High^high) >= 0
}

// Product returns a * b, which always fits.
func Product(a, b int64) Int128 {
	high, low := bits.Mul64(uint64(a), uint64(b))
	return Int128{High: int64(high) - a>>63&b - b>>63&a, Low: low}
}

// Big returns x as a big.Int.
func (x Int128) Big() *big.Int {
	b := big.NewInt(x.High)
	return b.Lsh(b, 64).Add(b, new(big.Int).SetUint64(x.Low))
}
