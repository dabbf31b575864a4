package plan

import (
	"slices"

	"github.com/allot/allot/engine/expr"
)

// isLopsided reports whether the first of the joins is a left join that would hold in memory far more
// rows than it streams.
func isLopsided(links []link) bool {
	const ratio, leastRows = 4, 10_000
	if len(links) < 2 || links[0].source == nil {
		return false
	}
	l := links[1]
	return l.source.left && len(l.probe) > 0 && len(l.on) == 0 && l.source.rows() > max(ratio*links[0].source.rows(), leastRows)
}

// turn returns the rows of a lopsided join without holding its large side: first the pairs, from an
// inner join the other way round, and then the rows of the small side whose keys are in no pair.
func (p *planner) turn(small *source, large link, used columnSet) Input {
	unused := func(c *expr.Expr) bool { return !used[c.Column] }
	kept := slices.DeleteFunc(slices.Clone(small.columns), unused)
	columns := slices.Concat(kept, slices.DeleteFunc(slices.Clone(large.source.columns), unused))
	values := slices.Concat(columns, large.probe)
	pairs := p.pass(
		[]link{{source: large.source}, {source: small, probe: large.build, build: large.probe}},
		&Step{Select: selecting(values)})

	in, outputs := p.readSteps(newNode(0).selects(values...).outputs, pairs)
	in.Columns = in.Columns[len(columns):]
	keys := outputs[len(columns):]
	paired := Join{
		Build:   &Step{From: in, Aggregate: &Aggregate{Keys: keys}},
		Columns: []Column{{ID: keys[0].Column, Type: keys[0].Type}},
		Left:    true,
		Filter:  []*expr.Expr{expr.Predicate(expr.OpIsNull, keys[0])},
	}
	for i, probe := range large.probe {
		paired.Keys = append(paired.Keys, JoinKey{Probe: probe, Build: i})
	}
	padded := slices.Clone(values)
	for i := len(kept); i < len(columns); i++ {
		padded[i] = p.at(0).null(columns[i].Type)
	}
	alone := p.pass([]link{{source: small}}, &Step{Select: selecting(padded)})
	alone.Joins = []Join{paired}

	both := Input{Steps: []*Step{pairs, alone}, Filter: large.filters}
	for i, c := range columns {
		both.Columns = append(both.Columns, Column{ID: c.Column, Index: i, Type: c.Type})
	}
	return both
}
