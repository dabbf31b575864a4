package exec

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/allot/allot/engine/expr"
	"github.com/allot/allot/engine/plan"
)

// report is what happened in one step.
type report struct {
	rowsIn, rowsOut int64
	elapsed         time.Duration
	notes           []note
}

// note is a choice that was made. It is put into words only if someone asks.
type note struct {
	format string
	args   []any
}

func (r *Run) note(step *plan.Step, format string, args ...any) {
	r.reports[step].notes = append(r.reports[step].notes, note{format, args})
}

// Explain describes the steps up to root, in the order in which they run. Of those that have been
// run, it says what happened.
func (r *Run) Explain(root *plan.Step) []string {
	e := explanation{run: r}
	e.number(root)
	return e.lines
}

type explanation struct {
	run   *Run
	steps []*plan.Step
	lines []string
}

// number describes a step, after those that it reads, unless that has been done.
func (e *explanation) number(step *plan.Step) int {
	if at := slices.Index(e.steps, step); at >= 0 {
		return at + 1
	}
	var lines []string
	say := func(format string, args ...any) { lines = append(lines, "  "+fmt.Sprintf(format, args...)) }
	list := func(verb, between string, exprs []*expr.Expr) {
		if len(exprs) > 0 {
			say("%s %s", verb, joined(exprs, between, (*expr.Expr).String))
		}
	}
	say("Read %s", e.input(&step.From))
	list("Filter", " AND ", step.From.Filter)
	for _, j := range step.Joins {
		say("%s", e.join(j))
		list("Match", " AND ", j.On)
		list("Filter", " AND ", j.Filter)
	}
	if a := step.Aggregate; a != nil {
		if list("Group by", ", ", a.Keys); len(a.Calls) > 0 {
			say("Compute %s", joined(a.Calls, ", ", describeCall))
		}
	} else {
		list("Output", ", ", step.Select.Exprs)
		lines = append(lines, describeOrder(step.Select)...)
	}

	e.steps = append(e.steps, step)
	heading := fmt.Sprintf("Step %d", len(e.steps))
	if r := e.run.reports[step]; r != nil {
		heading += fmt.Sprintf(": %d rows in, %d out, %.2f ms", r.rowsIn, r.rowsOut, r.elapsed.Seconds()*1000)
		for _, n := range r.notes {
			say("("+n.format+")", n.args...)
		}
	}
	e.lines = append(append(e.lines, heading), slices.Compact(lines)...)
	return len(e.steps)
}

func joined[T any](items []T, between string, describe func(T) string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = describe(item)
	}
	return strings.Join(texts, between)
}

func (e *explanation) name(step *plan.Step) string { return fmt.Sprintf("step %d", e.number(step)) }

func (e *explanation) input(in *plan.Input) string {
	switch {
	case in.Table != nil:
		columns := joined(in.Columns, ", ", func(c plan.Column) string { return in.Table.Fields()[c.Index].Name })
		return fmt.Sprintf("%s (%s): %d of %d segments", in.Name, columns, len(prune(in)), len(in.Table.Segments()))
	case len(in.Steps) == 0:
		return "one row"
	}
	return joined(in.Steps, ", ", e.name)
}

func (e *explanation) join(j plan.Join) string {
	text := "Join "
	if j.Left {
		text = "Left join "
	}
	if text += e.name(j.Build); len(j.Keys) == 0 {
		return text + ", all rows"
	}
	return text + " on " + joined(j.Keys, " AND ", func(k plan.JoinKey) string {
		return fmt.Sprintf("%s = its output %d", k.Probe, k.Build+1)
	})
}

func describeCall(c plan.Call) string {
	arg := "*"
	if c.Arg != nil {
		arg = c.Arg.String()
	}
	if c.Function == plan.PercentileCont || c.Function == plan.PercentileDisc {
		arg += fmt.Sprintf(", %g", c.Fraction)
	}
	if c.Filter != nil {
		return fmt.Sprintf("%s(%s) FILTER (WHERE %s)", c.Function, arg, c.Filter)
	}
	return fmt.Sprintf("%s(%s)", c.Function, arg)
}

func describeOrder(s *plan.Select) (lines []string) {
	if len(s.Order) > 0 {
		lines = append(lines, "  Order by "+joined(s.Order, ", ", func(o plan.Order) string {
			if o.Descending {
				return o.Expr.String() + " DESC"
			}
			return o.Expr.String()
		}))
	}
	if s.Offset > 0 {
		lines = append(lines, fmt.Sprintf("  Skip %d", s.Offset))
	}
	if s.Limit != plan.NoLimit {
		lines = append(lines, fmt.Sprintf("  Keep %d", s.Limit))
	}
	return lines
}
