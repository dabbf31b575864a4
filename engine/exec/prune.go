package exec

import (
	"math"

	"github.com/allot/allot/engine/expr"
	"github.com/allot/allot/engine/plan"
	"github.com/allot/allot/engine/table"
	"github.com/allot/allot/engine/vector"
)

// prune returns the segments of a table in which, going by their statistics, a row may pass the filter.
func prune(input *plan.Input) []int {
	rows := input.Table.Segments()
	ruledOut := pruner{input: input, segments: len(rows)}.none(expr.Predicate(expr.OpAnd, input.Filter...))
	numbers := make([]int, 0, len(rows))
	for number, out := range ruledOut {
		if !out && rows[number] > 0 {
			numbers = append(numbers, number)
		}
	}
	return numbers
}

type pruner struct {
	input    *plan.Input
	segments int
}

// none returns, by segment, whether test is certainly true of no row.
func (p pruner) none(test *expr.Expr) []bool {
	out := make([]bool, p.segments)
	if op, parts := connective(test); op != "" {
		for i, part := range parts {
			for number, none := range p.none(part) {
				if op == expr.OpAnd || i == 0 {
					out[number] = out[number] || none
				} else {
					out[number] = out[number] && none
				}
			}
		}
	} else if ids := test.Columns(); len(ids) == 1 {
		for _, c := range p.input.Columns {
			if c.ID == ids[0] {
				ruleOut(out, test, p.input.Table.Bounds(c.Index))
			}
		}
	}
	return out
}

// ruleOut marks the segments in which a test of one column is true neither of NULL nor of any value
// within the bounds.
func ruleOut(out []bool, test *expr.Expr, bounds *table.Bounds) {
	null := vector.New(bounds.Min.Type, 1)
	null.SetNull(0)
	ofNull := answers(test, null)
	if ofNull == nil {
		return
	}
	nullPasses := !ofNull.IsNull(0) && ofNull.Ints[0] != 0
	ofMin, ofMax := answers(test, &bounds.Min), answers(test, &bounds.Max)
	positive, _ := withoutNot(test)
	monotone := isMonotone(test)
	// Whether a column is NULL is the same question for all its values.
	noValuePasses := nullPasses && positive.Op == expr.OpIsNull && positive.Args[0].Op == expr.OpColumn

	for i := range out {
		noValue := noValuePasses || bounds.OnlyNulls[i]
		if !noValue && isFalse(ofMin, i) && isFalse(ofMax, i) && !bounds.Min.IsNull(i) && !bounds.Max.IsNull(i) {
			noValue = monotone && (isFiniteAt(bounds, i) || comparesColumn(test)) ||
				bounds.Min.Type.Kind != vector.Float && vector.Compare(&bounds.Min, i, &bounds.Max, i) == 0
		}
		out[i] = noValue && (!nullPasses || bounds.NoNulls[i])
	}
}

// answers evaluates a test of one column, or returns nil.
func answers(test *expr.Expr, values *vector.Vector) *vector.Vector {
	v, err := expr.NewEvaluator(test).Eval(oneColumn{values})
	if err != nil {
		return nil
	}
	return v
}

func isFalse(v *vector.Vector, i int) bool { return v != nil && !v.IsNull(i) && v.Ints[i] == 0 }

func isFiniteAt(bounds *table.Bounds, i int) bool {
	return bounds.Min.Type.Kind != vector.Float || bounds.Min.Floats[i] >= -math.MaxFloat64 && bounds.Max.Floats[i] <= math.MaxFloat64
}
