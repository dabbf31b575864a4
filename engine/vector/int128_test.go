package vector_test

import (
	"math/big"
	"testing"

	"pgregory.net/rapid"

	"github.com/allot/allot/engine/vector"
)

// drawInt128 draws a number of up to 38 digits.
func drawInt128(t *rapid.T) vector.Int128 {
	x, _ := vector.Product(rapid.Int64().Draw(t, "a"), rapid.Int64().Draw(t, "b")).Add(vector.Wide(rapid.Int64().Draw(t, "c")))
	return x
}

func TestInt128AgreesWithBigInt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for range 50 {
			x, y := drawInt128(t), drawInt128(t)
			check := func(op string, got vector.Int128, fits bool, want *big.Int) {
				if fits != (want.BitLen() < 128) || fits && got.Big().Cmp(want) != 0 {
					t.Fatalf("%v %s %v gives %v, %v; want %v", x.Big(), op, y.Big(), got.Big(), fits, want)
				}
			}
			product, fits := x.Multiply(y)
			check("*", product, fits, new(big.Int).Mul(x.Big(), y.Big()))
			if y.Sign() != 0 {
				quotient, remainder := x.Divide(y)
				check("/", quotient, true, new(big.Int).Quo(x.Big(), y.Big()))
				check("%", remainder, true, new(big.Int).Rem(x.Big(), y.Big()))
			}
			scale := rapid.IntRange(0, vector.MaxDigits).Draw(t, "scale")
			if want, _ := new(big.Rat).SetFrac(x.Big(), vector.Pow10(scale).Big()).Float64(); x.Float(scale) != want {
				t.Fatalf("%v at scale %d is %v, want %v", x.Big(), scale, x.Float(scale), want)
			}
		}
	})
}

func TestDecimalsEndAt38Digits(t *testing.T) {
	limit := vector.Pow10(vector.MaxDigits)
	last, _ := limit.Add(vector.Wide(-1))
	if limit.IsDecimal() || limit.Negate().IsDecimal() || !last.IsDecimal() || !last.Negate().IsDecimal() {
		t.Error("the last decimal should be 38 nines")
	}
}
