package table

import (
	"fmt"

	"github.com/allot/allot/engine/vector"
)

// wider returns a type that holds the values of both a and b, if there is one. Where only some
// values fit, as with integers in floats, [widen] refuses the others. Columns of CSV files have no
// types of their own, so they can also be read as floats or as the text that they are.
func wider(a, b vector.Type, aIsCSV, bIsCSV bool) (vector.Type, bool) {
	if a.Kind > b.Kind {
		return wider(b, a, bIsCSV, aIsCSV)
	}
	switch pair := [2]vector.Kind{a.Kind, b.Kind}; {
	case a.Kind == b.Kind:
		return vector.Type{Kind: a.Kind, Scale: max(a.Scale, b.Scale), Single: a.Single && b.Single, Zoned: a.Zoned || b.Zoned}, true
	case a.Kind == vector.Null, pair == [2]vector.Kind{vector.Int, vector.Decimal},
		pair == [2]vector.Kind{vector.Date, vector.Timestamp}, pair == [2]vector.Kind{vector.Text, vector.Bytes} && !aIsCSV:
		return b, true
	case pair == [2]vector.Kind{vector.Int, vector.Float}, pair == [2]vector.Kind{vector.Decimal, vector.Float} && aIsCSV:
		return vector.Of(vector.Float), true
	}
	return vector.Of(vector.Text), (aIsCSV || a.Kind == vector.Text) && (bIsCSV || b.Kind == vector.Text)
}

// widen converts v, which has no NULLs, to a type that [wider] gave.
func widen(v *vector.Vector, to vector.Type) error {
	from := v.Type
	v.Type = to
	switch {
	case from.InInts() && to.Kind == vector.Float:
		return intsToFloats(v)
	case from.Kind == vector.Date && to.Kind == vector.Timestamp:
		const secondsInDay = 24 * 60 * 60
		return multiply(v, vector.Wide(secondsInDay*to.PerSecond()))
	case to.Scale > from.Scale:
		return multiply(v, vector.Pow10(int(to.Scale-from.Scale)))
	}
	return nil
}

func errDoesNotFit(t vector.Type) error {
	return fmt.Errorf("it holds a value that does not fit %v, its type in other files of the table", t)
}

func intsToFloats(v *vector.Vector) error {
	const exact = 1 << 53
	v.Floats = make([]float64, len(v.Ints))
	for i, x := range v.Ints {
		if x > exact || x < -exact {
			return errDoesNotFit(v.Type)
		}
		v.Floats[i] = float64(x)
	}
	v.Ints = nil
	return nil
}

func multiply(v *vector.Vector, factor vector.Int128) error {
	for i := range v.Ints {
		x, ok := v.Int128(i).Multiply(factor)
		if !ok || !x.IsDecimal() || v.Type.Kind != vector.Decimal && !x.IsInt64() {
			return errDoesNotFit(v.Type)
		}
		v.SetInt128(i, x)
	}
	return nil
}
