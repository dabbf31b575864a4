package exec

import (
	"math"

	"github.com/allot/allot/engine/expr"
	"github.com/allot/allot/engine/kernel"
	"github.com/allot/allot/engine/vector"
)

// numberingOfWholes numbers a key that is computed row by row, if its values are whole numbers in a
// short range, as those of id % 10 and of floor(weight / 5) are.
func (p *pass) numberingOfWholes(e *expr.Expr) *numbering {
	if !isWhole(e) {
		return nil
	}
	lo, hi, ok := p.rangeOf(e)
	if !ok || hi-lo > nearPoints {
		return nil
	}
	wholes := &field{typ: e.Type, coded: true, bounded: true, lo: lo, hi: hi}
	e = p.tabulate(e)
	return &numbering{
		size:  hi - lo + 2,
		chunk: wholes.chunkOfCodes,
		numbers: func(b *batch) ([]uint32, error) {
			v, err := b.eval(e)
			if err != nil {
				return nil, err
			}
			numbers := b.buffer()
			kernel.Offsets(numbers[:len(v.Ints)], v.Ints, lo-1)
			for i, f := range v.Floats {
				numbers[i] = uint32(int64(f) - lo + 1)
			}
			zeroNulls(numbers, v)
			return numbers, nil
		},
	}
}

func zeroNulls(numbers []uint32, v *vector.Vector) {
	for row, null := range v.Nulls {
		keep := numbers[row]
		if null {
			keep = 0
		}
		numbers[row] = keep
	}
}

func isWhole(e *expr.Expr) bool {
	if e.Type.Kind != vector.Float {
		return e.Type.Kind == vector.Int || e.Type.Kind == vector.Date || e.Type.Kind == vector.Bool
	}
	switch e.Op {
	case expr.OpConst:
		return e.Value.Floats[0] == math.Floor(e.Value.Floats[0])
	case expr.OpFloor, "ceil", "round", "trunc":
		return len(e.Args) == 1
	case expr.OpAdd, expr.OpSubtract, expr.OpMultiply:
		return isWhole(e.Args[0]) && isWhole(e.Args[1])
	}
	return false
}

// rangeOf returns bounds on a whole e, if it can find some that a float holds exactly.
func (p *pass) rangeOf(e *expr.Expr) (lo, hi int64, ok bool) {
	var ends [2]float64
	switch f := p.soleField(e); {
	case e.Type.Kind == vector.Bool:
		ends[1] = 1
	case e.Op == expr.OpModulo && e.Args[1].Op == expr.OpConst:
		ends[1] = math.Abs(float64(e.Args[1].Value.Ints[0]))
		ends[0] = -ends[1]
	case f != nil && isMonotoneOver(e, f):
		v := newCurve(e, f).at(f.lo, f.hi)
		if v == nil {
			return 0, 0, false
		}
		ends = [2]float64{numberAt(v, 0), numberAt(v, 1)}
	default:
		return 0, 0, false
	}
	least, most := min(ends[0], ends[1]), max(ends[0], ends[1])
	return int64(least), int64(most), -exactInFloat < least && most < exactInFloat
}

// numberAt returns a value that is not a string, as a float.
func numberAt(v *vector.Vector, row int) float64 {
	if v.Type.Kind == vector.Float {
		return v.Floats[row]
	}
	return v.Int128(row).Float(int(v.Type.Scale))
}
