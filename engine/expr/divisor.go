package expr

import (
	"math/bits"

	"github.com/allot/allot/engine/vector"
)

// divisor divides by a constant from 2 up by multiplying, which is several times faster.
type divisor struct {
	by, reciprocal uint64
	shift          uint
}

func newDivisor(by int64) divisor {
	shift := uint(bits.Len64(uint64(by-1)) - 1)
	reciprocal, _ := bits.Div64(1<<shift, uint64(by-1), uint64(by))
	return divisor{by: uint64(by), reciprocal: reciprocal, shift: shift}
}

// divide rounds x / by towards zero, or away from it if the remainder is at least up, for a positive x,
// or down, for a negative one.
func (d divisor) divide(dst, src []int64, up, down uint64) {
	dst = dst[:len(src)]
	for i, x := range src {
		sign := x >> 63
		size := uint64(x ^ sign - sign)
		quotient, _ := bits.Mul64(size, d.reciprocal)
		quotient >>= d.shift & 63
		away := bit(size-quotient*d.by >= up^(up^down)&uint64(sign))
		dst[i] = (int64(quotient) + away) ^ sign - sign
	}
}

// divideDown divides the last argument by a constant from 2 up, rounding towards minus infinity.
func divideDown(by int64) routine {
	d := newDivisor(by)
	return func(c *call) error {
		d.divide(c.out.Ints, c.args[len(c.args)-1].Ints, d.by, 1)
		return nil
	}
}

// rounding is a way to drop digits.
type rounding uint8

const (
	towardsZero rounding = iota
	downwards
	upwards
	halfAway
)

// dropDigits divides an Int or a Decimal by 10^digits, for digits from 1 to [vector.MaxDigits].
func dropDigits(digits int, mode rounding) routine {
	power := vector.Pow10(digits)
	up, down := power, power // the least remainders that round away from zero
	switch mode {
	case downwards:
		down = vector.Wide(1)
	case upwards:
		up = vector.Wide(1)
	case halfAway:
		up, _ = power.Divide(vector.Wide(2))
		down = up
	case towardsZero:
	}
	return func(c *call) error {
		in := c.args[0]
		if !in.IsWide() && power.IsInt64() {
			newDivisor(int64(power.Low)).divide(c.out.Ints, in.Ints, up.Low, down.Low)
			return nil
		}
		return c.each(func(row int) error {
			quotient, remainder := in.Int128(row).Divide(power)
			away := bit(remainder.Compare(up) >= 0) - bit(remainder.Negate().Compare(down) >= 0)
			quotient, ok := quotient.Add(vector.Wide(away))
			return c.setExact(row, quotient, ok)
		})
	}
}
