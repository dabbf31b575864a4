package plan

import (
	"slices"

	"github.com/allot/allot/engine/expr"
	"github.com/allot/allot/engine/sql"
	"github.com/allot/allot/engine/table"
	"github.com/allot/allot/engine/vector"
)

// node is a Step in the making. Its rows are those of the product of its inner sources, extended by
// each left source, that pass its filters. So it says nothing yet about the order of the joins.
type node struct {
	at      sql.Pos
	sources []*source
	filters []*expr.Expr

	aggregates    bool // its values are keys, and its other outputs are calls
	outputs       []output
	order         []Order
	limit, offset int64

	readers int     // how many sources read it
	step    *Step   // once lowered
	rows    float64 // a rough guess, once lowered
}

// output is a value or a call.
type output struct {
	value *expr.Expr
	call  *aggregation

	used  bool // by some reader
	place int  // among the outputs of the Step
}

// aggregation is a Call that may be over the distinct values of its argument.
type aggregation struct {
	Call
	distinct bool
}

// source is a table, or the rows of some nodes with like outputs, as one node reads it.
type source struct {
	table *table.Snapshot
	name  string
	arms  []*node

	columns []*expr.Expr // by field or output
	filters []*expr.Expr // over columns alone

	left bool // the nullable side of a left join
	on   []*expr.Expr

	// A subquery in an expression belongs to no node, until joinSubqueries gives a copy to each that uses it.
	floating bool
	probe    *expr.Expr // of a floating source for IN: what to look for in its one column
}

func newNode(at sql.Pos, sources ...*source) *node {
	return &node{at: at, sources: sources, limit: NoLimit}
}

func (o output) resultType() vector.Type {
	if o.call != nil {
		return o.call.Type
	}
	return o.value.Type
}

func (n *node) selects(values ...*expr.Expr) *node {
	for _, v := range values {
		n.outputs = append(n.outputs, output{value: v})
	}
	return n
}

func (n *node) isCut() bool { return n.limit != NoLimit || n.offset > 0 }

// cut makes n give no more than rows.
func (n *node) cut(rows int64) {
	if n.limit == NoLimit || rows < n.limit {
		n.limit = rows
	}
}

// readsAggregate returns the node that aggregates, if that is all that n reads.
func (n *node) readsAggregate() *node {
	if len(n.sources) == 1 && len(n.sources[0].arms) == 1 && n.sources[0].arms[0].aggregates {
		return n.sources[0].arms[0]
	}
	return nil
}

func (n *node) hasKeys() bool {
	return slices.ContainsFunc(n.outputs, func(o output) bool { return o.call == nil })
}

// slots yields the place of each of n's expressions, but for the filters of its sources.
func (n *node) slots(yield func(**expr.Expr) bool) {
	var all []**expr.Expr
	for i := range n.filters {
		all = append(all, &n.filters[i])
	}
	for _, s := range n.sources {
		for i := range s.on {
			all = append(all, &s.on[i])
		}
	}
	for i, o := range n.outputs {
		if o.call != nil {
			all = append(all, &o.call.Arg, &o.call.Filter)
		} else {
			all = append(all, &n.outputs[i].value)
		}
	}
	for i := range n.order {
		all = append(all, &n.order[i].Expr)
	}
	for _, slot := range all {
		if *slot != nil && !yield(slot) {
			return
		}
	}
}

// rewrite replaces parts of all of n's expressions.
func (n *node) rewrite(with func(*expr.Expr) *expr.Expr) {
	for slot := range n.slots {
		*slot = (*slot).Replace(with)
	}
}

// bottomUp lists root and the nodes beneath it, each before its readers, and counts those.
// It gives each node to prepare before looking at its sources.
func bottomUp(root *node, prepare func(*node)) (nodes []*node) {
	seen := map[*node]bool{}
	var visit func(*node)
	visit = func(n *node) {
		seen[n], n.readers = true, 0
		prepare(n)
		for _, s := range n.sources {
			for _, arm := range s.arms {
				if !seen[arm] {
					visit(arm)
				}
				arm.readers++
			}
		}
		nodes = append(nodes, n)
	}
	visit(root)
	return nodes
}

// addColumn gives s its next column.
func (p *planner) addColumn(s *source, name string, t vector.Type) *expr.Expr {
	column := expr.Column(expr.ColumnID(len(p.origins)), name, t)
	p.origins = append(p.origins, origin{s, len(s.columns)})
	s.columns = append(s.columns, column)
	return column
}

// read makes a source of the rows of arms.
func (p *planner) read(arms ...*node) *source {
	s := &source{arms: arms}
	for _, o := range arms[0].outputs {
		p.addColumn(s, p.label(o), o.resultType())
	}
	return s
}

// readAs is read, with the names that the query gave.
func (p *planner) readAs(fields []field, arms ...*node) *source {
	s := &source{arms: arms}
	for i, f := range fields {
		p.addColumn(s, f.name, arms[0].outputs[i].resultType())
	}
	return s
}

// selectAll makes a node that outputs the columns of s.
func selectAll(at sql.Pos, s *source) *node { return newNode(at, s).selects(s.columns...) }

// clone returns a source like s, with columns of its own. Its conditions still speak of those of s.
func (p *planner) clone(s *source) *source {
	c := *s
	c.columns, c.on = nil, slices.Clone(s.on)
	for _, column := range s.columns {
		p.addColumn(&c, column.Name, column.Type)
	}
	return &c
}

// byOrigin adapts with for [expr.Expr.Replace]: it is asked about columns only, and returns nil to keep one.
func (p *planner) byOrigin(with func(origin) *expr.Expr) func(*expr.Expr) *expr.Expr {
	return func(e *expr.Expr) *expr.Expr {
		if e.Op != expr.OpColumn {
			return nil
		}
		return with(p.origins[e.Column])
	}
}

// sourcesOf returns the distinct sources whose columns e uses.
func (p *planner) sourcesOf(e *expr.Expr) (sources []*source) {
	for _, id := range e.Columns() {
		if s := p.origins[id].source; !slices.Contains(sources, s) {
			sources = append(sources, s)
		}
	}
	return sources
}
