package expr_test

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/allot/allot/engine/expr"
	"github.com/allot/allot/engine/vector"
)

// drawExpr builds calls on columns, constants and earlier calls, so that parts are shared.
func drawExpr(t *rapid.T) *expr.Expr {
	parts := []*expr.Expr{expr.Null(), expr.Int(0), expr.Int(3), expr.Int(-2), must(expr.Number("2.5")), must(expr.Interval("1 day", "")),
		expr.Literal("month"), expr.Literal("a%"), expr.Literal("YYYY Mon"), call("/", 1, 0)}
	for _, name := range names {
		parts = append(parts, column(name))
	}
	lazy := rapid.SampledFrom([]string{"case", "and", "or", "coalesce", "greatest", "<", "=", "in", "+", "/", "cast"})
	// The text of these can be huge, and its limit is on a batch and not on a row.
	others := slices.DeleteFunc(expr.Functions(), func(name string) bool { return name == "repeat" || strings.HasSuffix(name, "pad") })
	for range rapid.IntRange(1, 12).Draw(t, "calls") {
		op := rapid.OneOf(lazy, rapid.SampledFrom(others)).Draw(t, "op")
		if e := tryArguments(rapid.Uint64().Draw(t, "arguments"), op, parts); e != nil {
			parts = append(parts, e)
		}
	}
	return parts[len(parts)-1]
}

// tryArguments looks for arguments that op takes, and likes the latest parts best.
func tryArguments(seed uint64, op string, parts []*expr.Expr) *expr.Expr {
	random := rand.New(rand.NewPCG(seed, 0))
	for range 100 {
		args := make([]*expr.Expr, 1+random.IntN(4))
		for i := range args {
			args[i] = parts[max(random.IntN(len(parts)), random.IntN(len(parts)))]
		}
		e, err := expr.Call(expr.Op(op), args...)
		if op == "cast" {
			e, err = expr.Cast(args[0], types[random.IntN(len(types))])
		}
		if err == nil {
			return e
		}
	}
	return nil
}

// reference evaluates one row, and is lazy in the plainest way: by recursion.
func reference(e *expr.Expr, row rows) (*expr.Expr, error) {
	if e.Op == expr.OpColumn {
		return expr.Const(row[e.Column]), nil
	}
	values := map[*expr.Expr]*expr.Expr{}
	for i := 0; i < len(e.Args); i++ {
		value, err := reference(e.Args[i], row)
		if err != nil {
			return nil, err
		}
		values[e.Args[i]] = value
		text := textOf(value.Value, 0)
		switch isCondition := e.Op == expr.OpCase && i%2 == 0 && i < len(e.Args)-1; {
		case isCondition && text != "true":
			i++
		case !isCondition && e.Op == expr.OpCase, e.Op == expr.OpCoalesce && !value.Value.IsNull(0),
			e.Op == expr.OpAnd && text == "false", e.Op == expr.OpOr && text == "true":
			return value, nil
		}
	}
	v, err := expr.NewEvaluator(e.Replace(func(part *expr.Expr) *expr.Expr { return values[part] })).Eval(row)
	if err != nil {
		return nil, err
	}
	return expr.Const(v), nil
}

func TestABatchIsItsRowsOneByOne(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		batches := []rows{drawRows(t, 3), drawRows(t, 10), drawRows(t, 0), drawRows(t, 1), drawRows(t, 2)}
		for range 30 {
			e := drawExpr(t)
			ev := expr.NewEvaluator(e)
			for _, in := range batches { // one evaluator must bear any length, and failures
				checkBatch(t, e, ev, in)
			}
		}
	})
}

func checkBatch(t *rapid.T, e *expr.Expr, ev *expr.Evaluator, in rows) {
	got, err := ev.Eval(in)
	if err != nil && !e.CanFail() {
		t.Fatalf("%s cannot fail, but: %v", e, err)
	}
	if err == nil && (got.Len() != in.Len() || got.Type != e.Type) {
		t.Fatalf("%s gave %d rows of %s, want %d of %s", e, got.Len(), got.Type, in.Len(), e.Type)
	}
	for i := range in.Len() {
		want, rowErr := reference(e, in.row(i))
		switch {
		case rowErr != nil && err != nil:
			return
		case rowErr != nil:
			t.Fatalf("%s passed over row %d, which fails: %v", e, i, rowErr)
		case err == nil && textOf(got, i) != textOf(want.Value, 0):
			t.Fatalf("%s is %s in row %d, want %s", e, textOf(got, i), i, want)
		}
	}
	if err != nil {
		t.Fatalf("%s fails on no row, but on the batch: %v", e, err)
	}
}

func ints(values ...int64) rows { return rows{{Type: vector.Of(vector.Int), Ints: values}} }

func TestGuardsNestDeeply(t *testing.T) {
	e := call("/", 6, "i")
	for depth := range 200 {
		e = call("case", call("<>", "i", depth+10), e, depth)
	}
	ev := expr.NewEvaluator(e)
	if _, err := ev.Eval(ints(2, 0, 10)); err == nil || !strings.Contains(err.Error(), "division by zero") {
		t.Errorf("got %v, want a division by zero", err)
	}
	if got := eval(t, ev, ints(2, 15)).Ints; !slices.Equal(got, []int64{3, 5}) {
		t.Errorf("got %v, want 3 and 5", got)
	}
}

func TestSharedPartsAreVisitedOnce(t *testing.T) {
	doubled := func(e *expr.Expr) *expr.Expr {
		for range 60 {
			e = call("+", e, e)
		}
		return e
	}
	a, b := doubled(column("i")), doubled(column("j"))
	moved := b.Replace(func(part *expr.Expr) *expr.Expr {
		if part.Op == expr.OpColumn {
			return column("i")
		}
		return nil
	})
	if expr.Equal(a, b) || !expr.Equal(a, moved) {
		t.Error("only the trees over the same column should be equal")
	}
	if got := call("-", b, a).Columns(); !slices.Equal(got, []expr.ColumnID{0, 1}) {
		t.Errorf("the columns are %v, want 0 and 1", got)
	}
	if !strings.HasSuffix(a.String(), "…") {
		t.Error("the text of a huge tree should be cut")
	}
	if got := eval(t, expr.NewEvaluator(call("+", a, moved)), ints(1)).Ints[0]; got != 1<<61 {
		t.Errorf("got %d, want 2^61", got)
	}
}

func TestAHugeExpressionTakesLittleMemory(t *testing.T) {
	const branches, batch = 5000, 2048
	var args []any
	for n := range branches {
		args = append(args, call("=", "i", n), -n)
	}
	ev, in := expr.NewEvaluator(call("case", args...)), ints(make([]int64, batch)...)
	for row := range in[0].Ints {
		in[0].Ints[row] = int64(3 * row)
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	got := eval(t, ev, in)
	runtime.ReadMemStats(&after)
	if taken, whole := after.TotalAlloc-before.TotalAlloc, uint64(3*branches*batch*8); taken > whole/8 {
		t.Errorf("it took %d bytes, and every row of every part would take %d", taken, whole)
	}
	for row, n := range in[0].Ints {
		if got.IsNull(row) != (n >= branches) || n < branches && got.Ints[row] != -n {
			t.Fatalf("%d gives %s", n, textOf(got, row))
		}
	}
}

func TestStringsOutliveTheirBatch(t *testing.T) {
	ev := expr.NewEvaluator(call("||", "'row '", "i"))
	var kept []string
	for n := range int64(1000) {
		kept = append(kept, eval(t, ev, ints(n)).Strings[0])
	}
	for n, s := range kept {
		if s != fmt.Sprint("row ", n) {
			t.Fatalf("row %d has become %q", n, s)
		}
	}
}

func TestTheLimitOnTextIsOnABatch(t *testing.T) {
	ev := expr.NewEvaluator(call("repeat", "'x'", "i"))
	const half = expr.MaxStringBytes / 2
	if _, err := ev.Eval(ints(half, half+1)); err == nil {
		t.Error("two rows passed the limit between them")
	}
	if got := len(eval(t, ev, ints(half+1)).Strings[0]); got != half+1 {
		t.Errorf("the next batch made %d bytes, want %d", got, half+1)
	}
}

func TestNumbersNeedNoAllocation(t *testing.T) {
	var in expr.Input = benchmarkRows(100)
	for name, e := range benchmarks() {
		ev := expr.NewEvaluator(e)
		if allocations := testing.AllocsPerRun(3, func() { eval(t, ev, in) }); allocations > 0 && e.Type.Kind != vector.Text {
			t.Errorf("%s allocates %v times a batch", name, allocations)
		}
	}
}
