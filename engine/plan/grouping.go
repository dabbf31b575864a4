package plan

import (
	"slices"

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
	logicKeys   map[int][]*expr.Expr // the keys that are an AND, an OR or a NOT, by the id of their first operand
	constantKey bool                 // one was given, and left out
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
		keys: map[int]*expr.Expr{}, calls: map[callKey]*expr.Expr{}, logicKeys: map[int][]*expr.Expr{},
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
		if key.Op == expr.OpAnd || key.Op == expr.OpOr || key.Op == expr.OpNot {
			first := g.id(key.Args[0])
			g.logicKeys[first] = append(g.logicKeys[first], key)
		}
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
	return g.addCall(aggregation{Function: Count, Type: vector.Of(vector.Int), Filter: filter})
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
		if key := g.keys[g.id(part)]; key != nil {
			return key
		}
		if whole := g.restoreKey(part); whole != nil {
			return g.inTermsOfKeys(whole, report)
		}
		if part.Op != expr.OpColumn {
			return nil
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

// restoreKey finds a key that e absorbed when it was built: NOT cancels NOT, and AND and OR are
// flattened. It returns e with that key's column, or nil.
func (g *grouping) restoreKey(e *expr.Expr) *expr.Expr {
	build := g.at(g.from.at)
	for _, key := range g.logicKeys[g.id(e)] {
		if key.Op == expr.OpNot {
			return build.call(expr.OpNot, g.keys[g.id(key)])
		}
	}
	for i, operand := range e.Args {
		for _, key := range g.logicKeys[g.id(operand)] {
			end := min(i+len(key.Args), len(e.Args))
			if key.Op == e.Op && slices.EqualFunc(e.Args[i:end], key.Args, expr.Equal) {
				return build.call(e.Op, slices.Concat(e.Args[:i], []*expr.Expr{g.keys[g.id(key)]}, e.Args[end:])...)
			}
		}
	}
	return nil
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
