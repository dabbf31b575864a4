package expr

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/allot/allot/engine/vector"
)

// Column refers to a column of the [Input].
func Column(id ColumnID, name string, t vector.Type) *Expr {
	return sealed(Expr{Op: OpColumn, Type: t, Column: id, Name: name})
}

// Const is the value in the first row of v.
func Const(v *vector.Vector) *Expr {
	value := vector.New(v.Type, 1)
	switch {
	case v.IsNull(0) || v.Type.Kind == vector.Null:
		value.SetNull(0)
	case v.Type.InStrings():
		value.Strings[0] = v.Strings[0]
	case v.Type.Kind == vector.Float:
		value.Floats[0] = v.Floats[0]
	default:
		value.SetInt128(0, v.Int128(0))
	}
	return sealed(Expr{Op: OpConst, Type: v.Type, Value: value})
}

// Literal is a quoted constant. It takes the type of what it meets, and is otherwise Text.
func Literal(s string) *Expr {
	e := textConst(s)
	e.literal = true
	return e
}

// Int is a constant integer.
func Int(n int64) *Expr { return intConst(vector.Of(vector.Int), n) }

// Bool is TRUE or FALSE.
func Bool(b bool) *Expr { return intConst(vector.Of(vector.Bool), bit(b)) }

// Null is a NULL that takes the type of what it meets.
func Null() *Expr { return nullConst(vector.Of(vector.Null)) }

// Number is a constant of the first of Int, Decimal and Float that holds it. With an exponent it is a Float.
func Number(literal string) (*Expr, error) {
	if n, err := strconv.ParseInt(literal, 10, 64); err == nil {
		return Int(n), nil
	}
	_, fraction, _ := strings.Cut(literal, ".")
	if len(fraction) <= vector.MaxDigits && !strings.ContainsAny(literal, "eE") {
		if e, err := parseConst(literal, decimal(len(fraction))); err == nil {
			return e, nil
		}
	}
	return parseConst(literal, vector.Of(vector.Float))
}

// Interval is INTERVAL 'text', or with a unit INTERVAL 'text' UNIT.
func Interval(text, unit string) (*Expr, error) {
	if unit != "" {
		if _, known := vector.UnitNamed(unit); !known {
			return nil, fmt.Errorf("%q is not a unit of time; use one such as year, month, day or hour", unit)
		}
		if _, err := strconv.ParseFloat(strings.TrimSpace(text), 64); err == nil {
			text += " " + unit
		}
	}
	months, micros, err := vector.ParseInterval(text)
	if err != nil {
		return nil, err
	}
	fixed := intConst(vector.Of(vector.Interval), micros)
	if months == 0 {
		return fixed, nil
	}
	return withMonths(Int(months), fixed), nil
}

func intConst(t vector.Type, n int64) *Expr {
	return Const(&vector.Vector{Type: t, Ints: []int64{n}})
}

func floatConst(f float64) *Expr {
	return Const(&vector.Vector{Type: vector.Of(vector.Float), Floats: []float64{f}})
}

func textConst(s string) *Expr {
	return Const(&vector.Vector{Type: vector.Of(vector.Text), Strings: []string{s}})
}

func nullConst(t vector.Type) *Expr { return Const(&vector.Vector{Type: t, Nulls: []bool{true}}) }

func parseConst(s string, t vector.Type) (*Expr, error) {
	v := vector.New(t, 1)
	if err := v.Parse(0, s); err != nil {
		return nil, err
	}
	return Const(v), nil
}

func decimal(scale int) vector.Type { return vector.Type{Kind: vector.Decimal, Scale: uint8(scale)} }

func (e *Expr) isConst() bool { return e.Op == OpConst }

func (e *Expr) isNull() bool { return e.isConst() && e.Value.IsNull(0) }

// isValue reports whether e is a constant other than NULL.
func (e *Expr) isValue() bool { return e.isConst() && !e.isNull() }

// isBool reports whether a boolean is the constant b.
func (e *Expr) isBool(b bool) bool { return e.isValue() && e.Value.Ints[0] == bit(b) }

// isUntyped reports whether e takes the type of what it meets.
func (e *Expr) isUntyped() bool { return e.literal || e.Type.Kind == vector.Null }

// bit compiles to no branch.
func bit(b bool) int64 {
	if b {
		return 1
	}
	return 0
}
