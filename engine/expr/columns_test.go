package expr_test

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/allot/allot/engine/expr"
	"github.com/allot/allot/engine/vector"
)

// The columns that the tests' expressions read, in the order of their IDs.
var (
	names = []string{"i", "j", "p", "q", "f", "g", "r", "s", "u", "b", "d", "t", "n"}
	types = []vector.Type{
		vector.Of(vector.Int), vector.Of(vector.Int), {Kind: vector.Decimal, Scale: 2}, {Kind: vector.Decimal, Scale: 5},
		vector.Of(vector.Float), vector.Of(vector.Float), {Kind: vector.Float, Single: true},
		vector.Of(vector.Text), vector.Of(vector.Text), vector.Of(vector.Bool), vector.Of(vector.Date),
		vector.Of(vector.Timestamp), {Kind: vector.Timestamp, Scale: vector.Nanos},
	}
)

func column(name string) *expr.Expr {
	id := slices.Index(names, name)
	return expr.Column(expr.ColumnID(id), name, types[id])
}

func must(e *expr.Expr, err error) *expr.Expr {
	if err != nil {
		panic(err)
	}
	return e
}

// call builds an expression. An argument may also be an int, a column's name or a constant in SQL.
func call(op expr.Op, args ...any) *expr.Expr {
	operands := make([]*expr.Expr, len(args))
	for i, arg := range args {
		switch arg := arg.(type) {
		case int:
			operands[i] = expr.Int(int64(arg))
		case string:
			if slices.Contains(names, arg) {
				operands[i] = column(arg)
			} else {
				operands[i] = must(bind(arg))
			}
		case *expr.Expr:
			operands[i] = arg
		}
	}
	return must(expr.Call(op, operands...))
}

func eval(t testing.TB, ev *expr.Evaluator, in expr.Input) *vector.Vector {
	t.Helper()
	v, err := ev.Eval(in)
	if err != nil {
		t.Fatal(err)
	}
	return v
}

var (
	anyInt = rapid.OneOf(rapid.Int64Range(-3, 3), rapid.Int64Range(-1000, 1000), rapid.Int64(),
		rapid.SampledFrom([]int64{math.MinInt64, math.MaxInt64}))
	anyFloat = rapid.OneOf(rapid.SampledFrom([]float64{0, 1, -2.5, math.NaN(), math.Inf(1), math.Inf(-1), math.MaxFloat64}), rapid.Float64())
	anyText  = rapid.StringOfN(rapid.RuneFrom([]rune(`aAé1%_\(-`)), 0, 4, -1)
)

// drawRows returns n rows of every column. The NULL rows hold values that no other row could.
func drawRows(t *rapid.T, n int) rows {
	in := make(rows, len(types))
	for id, typ := range types {
		v := vector.New(typ, n)
		hasNulls, isWide := rapid.Bool().Draw(t, "nulls"), typ.Kind == vector.Decimal && rapid.Bool().Draw(t, "wide")
		for row := range n {
			if hasNulls && rapid.Bool().Draw(t, "null") {
				v.SetNull(row)
			}
			drawValue(t, v, row, isWide)
		}
		in[id] = v
	}
	return in
}

func drawValue(t *rapid.T, v *vector.Vector, row int, isWide bool) {
	switch kind := v.Type.Kind; {
	case kind == vector.Text:
		v.Strings[row] = anyText.Draw(t, "text")
	case v.Type.Single:
		v.Floats[row] = float64(float32(anyFloat.Draw(t, "real")))
	case kind == vector.Float:
		v.Floats[row] = anyFloat.Draw(t, "float")
	case isWide:
		v.SetInt128(row, vector.Product(anyInt.Draw(t, "high"), anyInt.Draw(t, "low")))
	case kind == vector.Bool && !v.IsNull(row):
		v.Ints[row] = anyInt.Draw(t, "bool") & 1
	case kind == vector.Date && !v.IsNull(row):
		v.Ints[row] = int64(int32(anyInt.Draw(t, "date")))
	default:
		v.Ints[row] = anyInt.Draw(t, "int")
	}
}

// row returns one row of in.
func (r rows) row(i int) rows {
	one := make(rows, len(r))
	for id, v := range r {
		one[id] = expr.Const(new(v.Slice(i, i+1))).Value
	}
	return one
}
