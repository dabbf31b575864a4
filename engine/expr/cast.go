package expr

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/allot/allot/engine/vector"
)

// Cast converts e to a type. A literal that is not of that type is an error at once.
func Cast(e *Expr, to vector.Type) (*Expr, error) { return cast(OpCast, e, to, nil) }

// cast converts e, and then checks that it is from bounds[0] to bounds[1], if there are any.
func cast(op Op, e *Expr, to vector.Type, bounds []*Expr) (*Expr, error) {
	switch {
	case e.Type == to && !e.literal && bounds == nil:
		return e, nil
	case e.Op == opMonths:
		return nil, errMonths
	case e.literal && op == OpCast && to.Kind == interval:
		return Interval(e.Value.Strings[0], "")
	case e.literal && op == OpCast:
		value, err := parseConst(e.Value.Strings[0], to)
		if err != nil {
			return nil, err
		}
		return cast(op, value, to, bounds)
	}
	convert, fails := conversion(e.Type, to)
	if convert == nil {
		return nil, fmt.Errorf("cannot cast type %s to %s", e.Type, to)
	}
	m := method{run: convert, unary: true, fails: op == OpCast && (fails || bounds != nil)}
	if bounds != nil {
		m.run = then(convert, within(bounds[0].Value.Int128(0), bounds[1].Value.Int128(0)))
	}
	return node(op, to, m, append([]*Expr{e}, bounds...)...), nil
}

// CastNamed is CAST, or TRY_CAST, to a type as SQL names it: "numeric" with modifiers 10 and 2, say.
func CastNamed(e *Expr, typeName string, modifiers []int, try bool) (*Expr, error) {
	op := OpCast
	if try {
		op = OpTryCast
	}
	name := strings.ToLower(typeName)
	to, ok := typeNamed(name)
	switch {
	case !ok:
		return nil, fmt.Errorf("type %q does not exist or is not supported; use one such as bigint, numeric, "+
			"double precision, text, boolean, date or timestamp", typeName)
	case to.Kind == numeric:
		return castToNumeric(op, e, modifiers)
	case len(modifiers) > 0:
		return castModified(op, e, to, modifiers)
	case to.Kind == integer:
		return cast(op, e, to, integerBounds(name))
	case to == vector.Of(timestamp) && e.Type.Kind == timestamp:
		to.Scale = e.Type.Scale
	}
	return cast(op, e, to, nil)
}

func typeNamed(name string) (vector.Type, bool) {
	switch name {
	case "boolean", "bool":
		return vector.Of(boolean), true
	case "bigint", "int8", "long", "integer", "int", "int4", "smallint", "int2", "tinyint":
		return vector.Of(integer), true
	case "numeric", "decimal", "dec":
		return vector.Of(numeric), true
	case "double precision", "double", "float8", "float":
		return vector.Of(double), true
	case "real", "float4":
		return vector.Type{Kind: double, Single: true}, true
	case "text", "varchar", "character varying", "char", "character", "string":
		return vector.Of(text), true
	case "bytea", "blob":
		return vector.Of(bytea), true
	case "date":
		return vector.Of(date), true
	case "time", "time without time zone":
		return vector.Of(timeOfDay), true
	case "timestamp", "timestamp without time zone", "datetime":
		return vector.Of(timestamp), true
	case "timestamptz", "timestamp with time zone":
		return instant(), true
	case "interval":
		return vector.Of(interval), true
	}
	return vector.Type{}, false
}

func integerBounds(name string) []*Expr {
	switch name {
	case "integer", "int", "int4":
		return []*Expr{Int(math.MinInt32), Int(math.MaxInt32)}
	case "smallint", "int2":
		return []*Expr{Int(math.MinInt16), Int(math.MaxInt16)}
	case "tinyint":
		return []*Expr{Int(math.MinInt8), Int(math.MaxInt8)}
	}
	return nil
}

// castTypeName names the type of a cast, with its bounds.
func castTypeName(e *Expr) string {
	if len(e.Args) < 3 || !e.Args[2].isValue() {
		return e.Type.String()
	}
	top := e.Args[2].Value.Int128(0)
	if e.Type.Kind == numeric {
		return fmt.Sprintf("numeric(%d,%d)", len(top.AppendDecimal(nil, 0)), e.Type.Scale)
	}
	return cmp.Or(map[uint64]string{math.MaxInt16: "smallint", math.MaxInt8: "tinyint"}[top.Low], "integer")
}

func castToNumeric(op Op, e *Expr, modifiers []int) (*Expr, error) {
	if len(modifiers) == 0 {
		return castToAnyScale(op, e)
	}
	digits, scale := modifiers[0], 0
	if len(modifiers) > 1 {
		scale = modifiers[1]
	}
	if len(modifiers) > 2 || digits < 1 || digits > vector.MaxDigits || scale < 0 || scale > digits {
		return nil, fmt.Errorf("numeric takes a precision from 1 to %d, and a scale from 0 to the precision", vector.MaxDigits)
	}
	if digits == vector.MaxDigits {
		return cast(op, e, decimal(scale), nil)
	}
	top, _ := vector.Pow10(digits).Add(vector.Wide(-1))
	bounds := make([]*Expr, 2)
	for i, x := range []vector.Int128{top.Negate(), top} {
		v := vector.New(decimal(scale), 1)
		v.SetInt128(0, x)
		bounds[i] = Const(v)
	}
	return cast(op, e, decimal(scale), bounds)
}

// castToAnyScale is a cast to plain numeric, which must keep every digit. Where no one scale is known
// to do so, a float comes closest.
func castToAnyScale(op Op, e *Expr) (*Expr, error) {
	if e.literal {
		if number, err := Number(strings.TrimSpace(e.Value.Strings[0])); err == nil {
			e = number
		}
	}
	switch e.Type.Kind {
	case numeric, double:
		return e, nil
	case text:
		return cast(op, e, vector.Of(double), nil)
	default:
		return cast(op, e, decimal(0), nil)
	}
}

func castModified(op Op, e *Expr, to vector.Type, modifiers []int) (*Expr, error) {
	const singleBits, doubleBits = 24, 53
	switch n := modifiers[0]; {
	case len(modifiers) > 1:
	case to.Kind == text && n > 0: // an explicit cast cuts the string, as the standard says
		whole, err := cast(op, e, to, nil)
		if err != nil {
			return nil, err
		}
		return Call("left", whole, Int(int64(n)))
	case to.Kind == double && n > 0 && n <= doubleBits:
		to.Single = n <= singleBits
		return cast(op, e, to, nil)
	case to.Kind == timestamp && (n == vector.Micros || n == vector.Nanos):
		to.Scale = uint8(n)
		return cast(op, e, to, nil)
	case to.Kind == timestamp && n == 0:
		return castToSeconds(op, e, to)
	}
	return nil, fmt.Errorf("type %s cannot have the modifiers %v; leave them out", to, modifiers)
}

func castToSeconds(op Op, e *Expr, to vector.Type) (*Expr, error) {
	e, err := cast(op, e, to, nil)
	if err != nil {
		return nil, err
	}
	if e, err = Call(OpAdd, e, intConst(vector.Of(interval), vector.Second/2)); err != nil {
		return nil, err
	}
	return Call(OpDateTrunc, Literal("second"), e)
}
