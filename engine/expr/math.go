package expr

import (
	"errors"
	"fmt"
	"math"
)

func mathTable() table {
	total := func(f func(float64) float64) []form { return []form{takes(double).gives(double, mapFloats(f))} }
	partial := func(f func(float64) float64) []form {
		return []form{takes(double).tries(double, then(mapFloats(f), checkDomain))}
	}
	test := func(holds func(float64) bool) []form {
		return []form{takes(double).gives(boolean, toInts(func(c *call, row int) int64 { return bit(holds(c.float(0, row))) }))}
	}
	return table{
		"sqrt":        {takes(double).tries(double, then(sqrt, checkDomain))},
		"cbrt":        total(math.Cbrt),
		"exp":         partial(math.Exp),
		"ln":          partial(ln),
		"log10":       partial(func(f float64) float64 { return logarithm(10, f) }),
		"log2":        partial(func(f float64) float64 { return logarithm(2, f) }),
		"log":         {takes(double).by(renamed("log10")), takes(double, double).tries(double, then(mapFloatPairs(logarithm), checkDomain))},
		"power,pow,^": {takes(double, double).tries(double, then(mapFloatPairs(power), checkDomain))},
		"pi":          {takes().by(func(Op, []*Expr) (*Expr, error) { return floatConst(math.Pi), nil })},
		"sin":         partial(math.Sin),
		"cos":         partial(math.Cos),
		"tan":         partial(math.Tan),
		"asin":        partial(math.Asin),
		"acos":        partial(math.Acos),
		"atan":        total(math.Atan),
		"atan2":       {takes(double, double).gives(double, mapFloatPairs(math.Atan2))},
		"degrees":     partial(func(f float64) float64 { return f * (180 / math.Pi) }),
		"radians":     total(func(f float64) float64 { return f * (math.Pi / 180) }),
		"isnan":       test(math.IsNaN),
		"isinf":       test(func(f float64) bool { return math.IsInf(f, 0) }),
		"isfinite":    test(isFinite),

		"width_bucket": {takes(double, double, double, integer).tries(integer, tryInts(widthBucket))},
	}
}

func mapFloats(f func(float64) float64) routine {
	return func(c *call) error {
		for row, x := range c.args[0].Floats {
			c.out.Floats[row] = f(x)
		}
		return nil
	}
}

func mapFloatPairs(f func(x, y float64) float64) routine {
	return func(c *call) error {
		for row, x := range c.args[0].Floats {
			c.out.Floats[row] = f(x, c.float(1, row))
		}
		return nil
	}
}

// checkDomain fails where a function has made a NaN or an infinity out of something better.
func checkDomain(c *call) error {
	for row, result := range c.out.Floats {
		if isFinite(result) || c.out.IsNull(row) {
			continue
		}
		x, y := c.float(0, row), c.float(0, row)
		if last := c.args[len(c.args)-1]; last.Type.Kind == double {
			y = last.Floats[row]
		}
		if math.IsNaN(x) || math.IsNaN(y) || !math.IsNaN(result) && (!isFinite(x) || !isFinite(y)) {
			continue
		}
		if !math.IsNaN(result) && x != 0 && y != 0 {
			return c.overflow(row)
		}
		shown := fmt.Sprint(x)
		if len(c.args) > 1 {
			shown += fmt.Sprint(", ", y)
		}
		return fmt.Errorf("%s(%s) is not defined; keep such rows out with WHERE or CASE", c.expr.Op, shown)
	}
	return nil
}

func sqrt(c *call) error {
	in := c.args[0].Floats
	out := c.out.Floats[:len(in)]
	for row, f := range in {
		out[row] = math.Sqrt(f)
	}
	return nil
}

// ln mends math.Log, which on amd64 is wrong for subnormal numbers.
func ln(f float64) float64 {
	if f > 0 && f < 0x1p-1022 {
		return math.Log(f*0x1p64) - 64*math.Ln2
	}
	return math.Log(f)
}

// logarithm is exact at the powers of its base. Falling short there would cost floor a whole step.
func logarithm(base, f float64) float64 {
	if base == 0 || base == 1 {
		return math.NaN()
	}
	log := ln(f) / ln(base)
	if whole := math.Round(log); math.Abs(log-whole) < 1e-12 && math.Pow(base, whole) == f {
		return whole
	}
	return log
}

func power(x, y float64) float64 {
	if y == 2 {
		return x * x
	}
	return math.Pow(x, y)
}

func widthBucket(c *call, row int) (int64, error) {
	x, low, high, count := c.float(0, row), c.float(1, row), c.float(2, row), c.int(3, row)
	if count <= 0 || count > math.MaxInt32 || low == high || !isFinite(high-low) || math.IsNaN(x) {
		return 0, errors.New("width_bucket needs a value that is not NaN, two different finite bounds and a count from 1 to 2147483647")
	}
	if low > high {
		x, low, high = -x, -low, -high
	}
	switch {
	case x < low:
		return 0, nil
	case x >= high:
		return count + 1, nil
	}
	// Multiplying first puts a value that is exactly on an edge into the bucket that starts there.
	place := float64(count) * (x - low) / (high - low)
	if !isFinite(place) {
		place = float64(count) * ((x - low) / (high - low))
	}
	return min(int64(place)+1, count), nil
}
