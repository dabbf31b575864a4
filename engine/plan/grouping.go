package plan

import (
	"github.com/allot/allot/engine/expr"
	"github.com/allot/allot/engine/vector"
)

// grouping gathers the keys and calls of an aggregate, each once, and gives the columns that hold them.
type grouping struct {
	*planner
	from   *node   // the rows to group, which may gain sources and filters until reader is called
	node   *node   // aggregates them
	source *source // reads node

	keys        map[int]*expr.Expr // by the id of the key's shape
	calls       map[callKey]*expr.Expr
	constantKey bool // one was given, and left out
}

// callKey is the same for equal calls.
type callKey struct {
	aggregation // without its expressions
	arg, filter int
}

func (p *planner) newGrouping(from *node) *grouping {
	n := newNode(from.at)
	n.aggregates = true
	return &grouping{
		planner: p, from: from, node: n, source: &source{arms: []*node{n}},
		keys: map[int]*expr.Expr{}, calls: map[callKey]*expr.Expr{},
	}
}

func (g *grouping) add(o output) *expr.Expr {
	g.node.outputs = append(g.node.outputs, o)
	return g.addColumn(g.source, g.label(o), o.resultType())
}

func (g *grouping) addKey(key *expr.Expr) {
	switch {
	case isConst(key):
		g.constantKey = true
	case g.keys[g.id(key)] == nil:
		g.keys[g.id(key)] = g.add(output{value: key})
	}
}

func (g *grouping) addCall(call aggregation) *expr.Expr {
	key := callKey{call, g.id(call.Arg), g.id(call.Filter)}
	key.Arg, key.Filter = nil, nil
	if g.calls[key] == nil {
		g.calls[key] = g.add(output{call: &call})
	}
	return g.calls[key]
}

// countRows returns the number of a group's rows that pass filter, which may be nil.
func (g *grouping) countRows(filter *expr.Expr) *expr.Expr {
	return g.addCall(aggregation{Call: Call{Function: Count, Type: vector.Of(vector.Int), Filter: filter}})
}

// reader returns a node that reads the groups, and has no outputs yet.
func (g *grouping) reader() *node {
	g.node.sources, g.node.filters = g.from.sources, g.from.filters
	n := newNode(g.from.at, g.source)
	if g.constantKey && len(g.keys) == 0 { // no rows make no group, but an aggregate without keys gives one
		n.filters = []*expr.Expr{g.at(n.at).positive(g.countRows(nil))}
	}
	return n
}

// regroup gives t in terms of the keys and calls.
func (g *grouping) regroup(t *term) *expr.Expr {
	return g.inTermsOfKeys(t.value, func(column *expr.Expr) {
		at, ok := t.uses[column]
		if !ok {
			at = t.at
		}
		g.fail(at, "column %q must be in GROUP BY or inside an aggregate", column.Name)
	})
}

// inTermsOfKeys replaces the keys in e by their columns, and reports each column of the rows that is left.
func (g *grouping) inTermsOfKeys(e *expr.Expr, report func(column *expr.Expr)) *expr.Expr {
	return e.Replace(func(part *expr.Expr) *expr.Expr {
		if key := g.keys[g.id(part)]; key != nil || part.Op != expr.OpColumn {
			return key
		}
		switch s := g.origins[part.Column].source; {
		case s.probe != nil:
			set := g.clone(s)
			set.probe = g.inTermsOfKeys(s.probe, report)
			return set.columns[0]
		case s != g.source && !s.floating:
			report(part)
		}
		return part
	})
}

// distinct returns a node that gives each row of n once, and the grouping by which it does so.
func (p *planner) distinct(n *node) (*node, *grouping) {
	g := p.newGrouping(n)
	for _, o := range n.outputs {
		g.addKey(o.value)
	}
	reader := g.reader()
	for _, o := range n.outputs {
		if isConst(o.value) {
			reader.selects(o.value)
		} else {
			reader.selects(g.keys[p.id(o.value)])
		}
	}
	return reader, g
}
