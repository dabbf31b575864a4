package exec

import (
	"math"
	"math/bits"
	"time"

	"github.com/allot/allot/engine/expr"
	"github.com/allot/allot/engine/kernel"
	"github.com/allot/allot/engine/vector"
)

// axis cuts the values of a field into numbered points, such that some expression is the same all
// through each. Point 0 is NULL. The others are the entries of a dictionary, or equal ranges of keys:
// floor(price / 100) has a point for each hundred, and extract(dow from ts) one for each day.
type axis struct {
	field  *field
	size   int64 // how many points
	origin int64 // the first key of point 1
	step   int64 // keys in a point
}

// mostPoints keeps points, and the arithmetic that finds them, within 32 bits.
const mostPoints = 1 << 30

// axisFor returns the shortest axis that it can find for e, or nil if e has none.
func (p *pass) axisFor(e *expr.Expr) *axis {
	f := p.soleField(e)
	switch {
	case f == nil:
		return nil
	case f.dictionary != nil:
		return &axis{field: f, size: int64(f.entries.Len()), step: 1}
	case !f.bounded || !f.coded && f.typ.Kind == vector.Float || f.lo < math.MinInt64/4 || f.hi > math.MaxInt64/4:
		return nil
	}
	if step := calendarStep(e); step > 1 {
		return newAxis(f, f.lo-(f.lo%step+step)%step, step)
	}
	if a := p.staircase(e, f); a != nil {
		return a
	}
	return newAxis(f, f.lo, 1)
}

func newAxis(f *field, origin, step int64) *axis {
	a := &axis{field: f, origin: origin, step: step, size: (f.hi-origin)/step + 2}
	if a.size > mostPoints || f.typ.Kind == vector.Float && !a.dividesCodes() {
		return nil
	}
	return a
}

// dividesCodes reports whether points can be had from codes, without decoding.
func (a *axis) dividesCodes() bool {
	return a.field.coded && a.field.hi-a.origin < mostPoints && a.step < mostPoints
}

// calendarStep returns how many ticks of a timestamp e cannot tell apart, or 1.
func calendarStep(e *expr.Expr) int64 {
	step := int64(math.MaxInt64)
	e.Replace(func(part *expr.Expr) *expr.Expr {
		var unit time.Duration
		column := part
		switch {
		case part.Op == expr.OpColumn:
		case part.Op == expr.OpCast && part.Type.Kind == vector.Date:
			column, unit = part.Args[0], 24*time.Hour
		case part.Op == expr.OpDateTrunc || part.Op == expr.OpDatePart:
			column, unit = part.Args[1], resolutionOf(part)
		default:
			return nil
		}
		if column.Op == expr.OpCast && column.Type.Kind == vector.Timestamp {
			column = column.Args[0]
		}
		if column.Op != expr.OpColumn {
			return nil
		}
		var ticks int64
		if column.Type.Kind == vector.Timestamp {
			ticks = int64(unit) / int64(kernel.Power10(vector.Nanos-column.Type.Scale))
		}
		step = min(step, max(ticks, 1))
		return part
	})
	return step
}

// resolutionOf returns a length of time within which a date_trunc or date_part cannot change.
// Each divides the next.
func resolutionOf(e *expr.Expr) time.Duration {
	switch unitOf(e) {
	case "minute":
		return time.Minute
	case "hour":
		return time.Hour
	case "day", "dow", "isodow", "doy", "week", "month", "quarter", "year", "isoyear", "decade", "century", "millennium":
		return 24 * time.Hour
	}
	return 0
}

// staircase finds the axis of an expression that rises or falls in equal steps. It measures one step,
// and then proves the rest: a monotone function that is equal at both ends of a range is level in it.
func (p *pass) staircase(e *expr.Expr, f *field) *axis {
	const fewEnough = 2 * batchRows
	if e.Op == expr.OpColumn || f.hi-f.lo < fewEnough || !isMonotoneOver(e, f) {
		return nil
	}
	c := newCurve(e, f)
	first, ok := c.levelUntil(f.lo, f.hi)
	if !ok {
		return nil
	}
	second, ok := c.levelUntil(min(first+1, f.hi), f.hi)
	step := second - first
	if second == f.hi {
		step = max(step, first-f.lo+1)
	}
	if !ok || step < 2 || first-f.lo >= step {
		return nil
	}
	a := newAxis(f, first+1-step, step)
	if a == nil || !p.worthUpTo(a.size, 8) || !a.isLevel(c) {
		return nil
	}
	return a
}

func (a *axis) isLevel(c *curve) bool {
	var ends []int64
	for point := int64(1); point < a.size; {
		for ends = ends[:0]; point < a.size && len(ends) < batchRows; point++ {
			ends = append(ends, a.firstKey(point), min(a.origin+point*a.step-1, a.field.hi))
		}
		v := c.at(ends...)
		for i := 0; i < len(ends); i += 2 {
			if v == nil || vector.Compare(v, i, v, i+1) != 0 {
				return false
			}
		}
	}
	return true
}

func (a *axis) firstKey(point int64) int64 { return max(a.origin+(point-1)*a.step, a.field.lo) }

// isCodes reports whether the points are the field's own codes.
func (a *axis) isCodes() bool { return a.field.coded && a.step == 1 }

// points returns each row's point, for the caller to change.
func (a *axis) points(b *batch) []uint32 {
	if a.isCodes() {
		return b.ownCodes(a.field)
	}
	if a.dividesCodes() {
		points := b.ownCodes(a.field)
		kernel.Quotients(points, uint32(a.field.lo-a.origin-1), uint32(a.step))
		return points
	}
	points, v := b.buffer(), b.values(a.field)
	origin, step := a.origin, uint64(a.step)
	reciprocal := math.MaxUint64 / step
	for i, key := range v.Ints {
		offset := uint64(key - origin)
		quotient, _ := bits.Mul64(offset, reciprocal) // exact, or one short
		_, exact := bits.Sub64(offset-quotient*step, step, 0)
		points[i] = uint32(quotient + 2 - exact)
	}
	zeroNulls(points, v)
	return points
}

// samples makes dst a value from each of the points from to to.
func (a *axis) samples(dst *vector.Vector, from, to int) {
	if a.field.dictionary != nil {
		dst.Reset(a.field.typ, to-from)
		for i := range dst.Strings {
			dst.Strings[i] = a.field.entries.At(from + i)
		}
	} else {
		keys := make([]int64, to-from)
		for i := range keys {
			keys[i] = a.firstKey(int64(from + i))
		}
		a.field.valuesOfKeys(dst, keys)
	}
	if from == 0 {
		dst.SetNull(0)
	}
}
