package expr

import (
	"fmt"
	"math"
	"strconv"

	"github.com/allot/allot/engine/vector"
)

// conversion returns the routine of a cast, or nil if there is none, and whether it may fail.
func conversion(from, to vector.Type) (run routine, fails bool) {
	isNumber := func(t vector.Type) bool { return t.IsNumber() || t.Kind == boolean }
	switch {
	case from.Kind == vector.Null:
		return allNull, false
	case from == to:
		return copyValues, false
	case to.Kind == text:
		return toStrings(func(dst []byte, c *call, row int) ([]byte, error) { return c.args[0].AppendText(dst, row), nil }), false
	case from.Kind == text:
		return parseText, true
	case isNumber(from) && isNumber(to):
		return numberConversion(from, to)
	}
	return timeConversion(from, to)
}

func numberConversion(from, to vector.Type) (run routine, fails bool) {
	const int64Digits = 19
	switch more := int(to.Scale) - int(from.Scale); {
	case to.Kind == boolean:
		return toInts(func(c *call, row int) int64 { return bit(signOf(c.args[0], row) != 0) }), false
	case from.Kind == double && to.Single:
		return then(copyValues, roundToSingle), true
	case from.Kind == double && to.Kind == double:
		return copyValues, false
	case to.Single:
		return then(exactToFloat, roundToSingle), false
	case to.Kind == double:
		return exactToFloat, false
	case from.Kind == double && to.Kind == integer:
		return floatToInt, true
	case from.Kind == double:
		return floatToDecimal, true
	case more == 0 && (from.Kind != numeric || to.Kind == numeric):
		return copyValues, false
	case more < 0:
		return dropDigits(-more, halfAway), to.Kind == integer
	default:
		return multiplyBy(vector.Pow10(more)), from.Kind == numeric || more > vector.MaxDigits-int64Digits
	}
}

func timeConversion(from, to vector.Type) (run routine, fails bool) {
	const nanosPerMicro = 1000
	perDay := 86400 * from.PerSecond()
	switch pair := [2]vector.Kind{from.Kind, to.Kind}; {
	case pair == [2]vector.Kind{date, timestamp}:
		return multiplyBy(vector.Wide(86400 * to.PerSecond())), true
	case pair == [2]vector.Kind{timestamp, date}:
		return divideDown(perDay), false
	case pair == [2]vector.Kind{timestamp, timeOfDay}:
		perMicro := from.PerSecond() / vector.Second
		return toInts(func(c *call, row int) int64 {
			_, clock := vector.FloorDivide(c.int(0, row), perDay)
			return clock / perMicro
		}), false
	case pair == [2]vector.Kind{timeOfDay, interval}:
		return copyValues, false
	case pair != [2]vector.Kind{timestamp, timestamp}:
		return nil, false
	case from.Scale < to.Scale:
		return multiplyBy(vector.Wide(nanosPerMicro)), true
	case from.Scale > to.Scale:
		return divideDown(nanosPerMicro), false
	}
	return copyValues, false
}

func then(first, second routine) routine {
	return func(c *call) error {
		if err := first(c); err != nil {
			return err
		}
		return second(c)
	}
}

// reject fails on a row, unless the call is a TRY_CAST, which makes it NULL.
func (c *call) reject(row int, err error) error {
	if c.expr.Op != OpTryCast {
		return err
	}
	c.out.SetNull(row)
	return nil
}

// overflow rejects a row whose result does not fit its type.
func (c *call) overflow(row int) error {
	switch c.expr.Op {
	case OpTryCast:
		return c.reject(row, nil)
	case opRescale:
		beyond, _ := vector.Pow10(vector.MaxDigits).Multiply(vector.Wide(signOf(c.args[0], row)))
		c.out.SetInt128(row, beyond)
		return nil
	case OpCast:
		return fmt.Errorf("%.50s is out of range for type %s", c.args[0].AppendText(nil, row), castTypeName(c.expr))
	default:
	}
	mend := ""
	if c.out.Type.Kind == integer || c.out.Type.Kind == numeric {
		mend = "; cast an operand to a wider type, such as double precision"
	}
	return fmt.Errorf("%s out of range: overflow in %.200s%s", c.out.Type, c.expr, mend)
}

// setExact stores a row of a result that is held in Ints, if it fits.
func (c *call) setExact(row int, x vector.Int128, ok bool) error {
	if !ok || !x.IsInt64() && (c.out.Type.Kind != numeric || !x.IsDecimal()) {
		return c.overflow(row)
	}
	c.out.SetInt128(row, x)
	return nil
}

// within checks a result that is held in Ints.
func within(low, high vector.Int128) routine {
	least, most := int64(math.MinInt64), int64(math.MaxInt64)
	if high.IsInt64() {
		least, most = int64(low.Low), int64(high.Low)
	}
	return func(c *call) error {
		outside := bit(c.out.IsWide())
		for _, x := range c.out.Ints {
			outside |= bit(uint64(x-least) > uint64(most-least))
		}
		if outside == 0 {
			return nil
		}
		return c.each(func(row int) error {
			if x := c.out.Int128(row); x.Compare(low) < 0 || x.Compare(high) > 0 {
				return c.overflow(row)
			}
			return nil
		})
	}
}

func allNull(c *call) error {
	c.out.AllowNulls()
	for row := range c.out.Nulls {
		c.out.Nulls[row] = true
	}
	return nil
}

func copyValues(c *call) error {
	copyInto(&c.out, c.args[0])
	return nil
}

// copyInto copies the values of a vector of the same length, but not its NULLs.
func copyInto(dst, src *vector.Vector) {
	copy(dst.Ints, src.Ints)
	copy(dst.Floats, src.Floats)
	copy(dst.Strings, src.Strings)
	dst.High = append(dst.High[:0], src.High...)
}

func parseText(c *call) error {
	return c.each(func(row int) error {
		if err := c.out.Parse(row, c.text(0, row)); err != nil {
			return c.reject(row, err)
		}
		return nil
	})
}

func multiplyBy(factor vector.Int128) routine { return then(copyValues, multiplyResult(factor)) }

// multiplyResult multiplies a result that is held in Ints by a positive constant.
func multiplyResult(factor vector.Int128) routine {
	return func(c *call) error {
		out, by, sizes := c.out.Ints, int64(factor.Low), int64(0)
		for _, x := range out {
			sizes |= x ^ x>>63
		}
		if c.out.IsWide() || !factor.IsInt64() || !productsFit(sizes, by) {
			return c.each(func(row int) error {
				x, ok := c.out.Int128(row).Multiply(factor)
				return c.setExact(row, x, ok)
			})
		}
		for row := range out {
			out[row] *= by
		}
		return nil
	}
}

// The integers up to these are all doubles, and reals, too.
const maxExactFloat, maxExactSingle = 1 << 53, 1 << 24

func exactToFloat(c *call) error {
	in, scale := c.args[0], int(c.args[0].Type.Scale)
	out, sizes := c.out.Floats[:len(in.Ints)], int64(0)
	if scale == 0 {
		for i, x := range in.Ints {
			out[i] = float64(x)
		}
	} else {
		power := math.Pow10(scale)
		for i, x := range in.Ints {
			out[i] = float64(x) / power
			sizes |= x ^ x>>63
		}
	}
	const maxExactPower = 22
	if in.IsWide() || sizes >= maxExactFloat || scale > maxExactPower { // dividing would round twice
		for i := range out {
			out[i] = in.Int128(i).Float(scale)
		}
	}
	return nil
}

func roundToSingle(c *call) error {
	for row, f := range c.out.Floats {
		single := float64(float32(f))
		c.out.Floats[row] = single
		if !isFinite(single) && isFinite(f) && !c.out.IsNull(row) {
			if err := c.overflow(row); err != nil {
				return err
			}
		}
	}
	return nil
}

func floatToInt(c *call) error {
	for row, f := range c.args[0].Floats {
		f = math.RoundToEven(f)
		c.out.Ints[row] = int64(f)
		if fits := f >= -1<<63 && f < 1<<63; !fits && !c.out.IsNull(row) {
			if err := c.overflow(row); err != nil {
				return err
			}
		}
	}
	return nil
}

func floatToDecimal(c *call) error {
	power := math.Pow10(int(c.out.Type.Scale))
	for row, f := range c.args[0].Floats {
		if scaled := roundHalfAway(f * power); math.Abs(scaled) < maxExactFloat {
			c.out.SetInt128(row, vector.Wide(int64(scaled)))
		} else if !c.out.IsNull(row) && c.out.Parse(row, strconv.FormatFloat(f, 'e', -1, 64)) != nil {
			if err := c.overflow(row); err != nil {
				return err
			}
		}
	}
	return nil
}
