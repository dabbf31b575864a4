package plan_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/allot/allot/engine/expr"
	"github.com/allot/allot/engine/plan"
	"github.com/allot/allot/engine/vector"
)

// steps lists the distinct Steps of a query, each before those that read it.
func steps(q *plan.Query) (all []*plan.Step) {
	seen := map[*plan.Step]bool{}
	var visit func(*plan.Step)
	visit = func(s *plan.Step) {
		if seen[s] {
			return
		}
		seen[s] = true
		for _, from := range s.From.Steps {
			visit(from)
		}
		for _, j := range s.Joins {
			visit(j.Build)
		}
		all = append(all, s)
	}
	visit(q.Root)
	return all
}

// outline writes a plan with a numbered paragraph for each Step.
func outline(q *plan.Query) string {
	all := steps(q)
	var out strings.Builder
	clause := func(keyword string, parts []string) {
		if len(parts) > 0 {
			fmt.Fprintf(&out, "   %s %s\n", keyword, strings.Join(parts, ", "))
		}
	}
	number := func(s *plan.Step) string { return fmt.Sprint("#", slices.Index(all, s)+1) }
	for _, s := range all {
		fmt.Fprintf(&out, "%s from %s%s %v\n", number(s), s.From.Name, strings.Join(each(s.From.Steps, number), " "), indexes(s.From.Columns))
		clause("where", each(s.From.Filter, (*expr.Expr).String))
		for _, j := range s.Joins {
			keys := each(j.Keys, func(k plan.JoinKey) string { return fmt.Sprintf("%s = [%d]", k.Probe, k.Build) })
			clause(map[bool]string{false: "join", true: "left join"}[j.Left], append([]string{fmt.Sprint(number(j.Build), " ", indexes(j.Columns))}, keys...))
			clause("on", each(j.On, (*expr.Expr).String))
			clause("where", each(j.Filter, (*expr.Expr).String))
		}
		if s.Aggregate != nil {
			clause("group", each(s.Aggregate.Keys, (*expr.Expr).String))
			clause("compute", each(s.Aggregate.Calls, describeCall))
			continue
		}
		clause("select", each(s.Select.Exprs, (*expr.Expr).String))
		clause("order", each(s.Select.Order, describeOrder))
		if s.Select.Limit != plan.NoLimit || s.Select.Offset > 0 {
			fmt.Fprintf(&out, "   limit %d offset %d\n", s.Select.Limit, s.Select.Offset)
		}
	}
	return out.String()
}

func each[T, U any](items []T, f func(T) U) (results []U) {
	for _, item := range items {
		results = append(results, f(item))
	}
	return results
}

func indexes(columns []plan.Column) []int {
	return each(columns, func(c plan.Column) int { return c.Index })
}

func describeCall(c plan.Call) string {
	text := "*"
	if c.Arg != nil {
		text = c.Arg.String()
	}
	if c.Fraction != 0 {
		text += fmt.Sprint(", ", c.Fraction)
	}
	if c.Descending {
		text += " desc"
	}
	if c.Filter != nil {
		text += " where " + c.Filter.String()
	}
	return string(c.Function) + "(" + text + ")"
}

func describeOrder(o plan.Order) string {
	text := o.Expr.String()
	if o.Descending {
		text += " desc"
	}
	if o.NullsFirst {
		text += " nulls first"
	}
	return text
}

// check reports how a plan breaks what plan.go promises the executor.
func check(q *plan.Query) error {
	if q.Root.Select == nil || len(q.Root.Select.Exprs) != len(q.Names) {
		return errors.New("the root does not select the named outputs")
	}
	var errs []error
	for i, s := range steps(q) {
		c := checker{used: map[expr.ColumnID]bool{}}
		c.step(s)
		if slices.Contains(slices.Collect(maps.Values(c.used)), false) {
			c.fault = "reads a column that it does not use"
		}
		if c.fault != "" {
			errs = append(errs, fmt.Errorf("step %d %s", i+1, c.fault))
		}
	}
	return errors.Join(errs...)
}

type checker struct {
	used  map[expr.ColumnID]bool // of those provided so far
	fault string
}

func (c *checker) step(s *plan.Step) {
	c.provide(s.From.Columns, s.From.Steps...)
	c.use(s.From.Filter...)
	for _, j := range s.Joins {
		for _, key := range j.Keys {
			c.use(key.Probe)
			if t := outputTypes(j.Build)[key.Build]; t.Kind != key.Probe.Type.Kind || t.Scale != key.Probe.Type.Scale {
				c.fault = "joins on keys of two types"
			}
		}
		c.provide(j.Columns, j.Build)
		c.use(slices.Concat(j.On, j.Filter)...)
	}
	if s.Select != nil {
		c.use(s.Select.Exprs...)
		c.use(each(s.Select.Order, func(o plan.Order) *expr.Expr { return o.Expr })...)
		return
	}
	c.use(s.Aggregate.Keys...)
	for _, call := range s.Aggregate.Calls {
		c.use(call.Arg, call.Filter)
	}
}

func (c *checker) provide(columns []plan.Column, from ...*plan.Step) {
	for _, column := range columns {
		if _, twice := c.used[column.ID]; twice {
			c.fault = "has two columns with one ID"
		}
		c.used[column.ID] = false
	}
	for _, s := range from {
		types := outputTypes(s)
		if slices.ContainsFunc(columns, func(c plan.Column) bool { return c.Index >= len(types) || types[c.Index] != c.Type }) {
			c.fault = "reads an output that is missing or of another type"
		}
	}
}

func (c *checker) use(exprs ...*expr.Expr) {
	for _, e := range slices.DeleteFunc(slices.Clone(exprs), func(e *expr.Expr) bool { return e == nil }) {
		for _, id := range e.Columns() {
			if _, provided := c.used[id]; !provided {
				c.fault = "uses a column before it has it"
			}
			c.used[id] = true
		}
	}
}

func outputTypes(s *plan.Step) []vector.Type {
	typeOf := func(e *expr.Expr) vector.Type { return e.Type }
	if s.Select != nil {
		return each(s.Select.Exprs, typeOf)
	}
	return append(each(s.Aggregate.Keys, typeOf), each(s.Aggregate.Calls, func(c plan.Call) vector.Type { return c.Type })...)
}
