package plan

import (
	"slices"

	"github.com/allot/allot/engine/expr"
)

// lower returns the Step for n, which is the same for all its readers.
func (p *planner) lower(n *node) *Step {
	if n.step != nil {
		return n.step
	}
	for _, s := range n.sources {
		for _, arm := range s.arms {
			p.lower(arm)
		}
	}
	var values []*expr.Expr
	var calls []aggregation
	for i, o := range n.outputs {
		if o.value != nil {
			n.outputs[i].place, values = len(values), append(values, o.value)
		}
	}
	for i, o := range n.outputs {
		if o.call != nil {
			n.outputs[i].place, calls = len(values)+len(calls), append(calls, *o.call)
		}
	}
	n.rows = n.guessRows()
	links := p.orderJoins(n)
	switch {
	case !n.aggregates:
		n.step = p.pass(links, &Step{Select: &Select{Exprs: orOne(values), Order: n.order, Limit: n.limit, Offset: n.offset}})
	case len(values)+len(calls) == 0: // one row, whatever is read
		n.step = &Step{Select: selecting(nil)}
	default:
		n.step = p.lowerAggregate(p.at(n.at), links, values, calls)
	}
	return n.step
}

// orOne supplies a constant where no value is wanted, as rows need a column to be counted by.
func orOne(values []*expr.Expr) []*expr.Expr {
	if len(values) == 0 {
		return []*expr.Expr{expr.Int(1)}
	}
	return values
}

func selecting(values []*expr.Expr) *Select { return &Select{Exprs: orOne(values), Limit: NoLimit} }

// pass completes step, which says what to select or aggregate, with the reading and joining of links.
func (p *planner) pass(links []link, step *Step) *Step {
	used := columnSet{}
	if s := step.Select; s != nil {
		used.add(s.Exprs...)
		for _, o := range s.Order {
			used.add(o.Expr)
		}
	} else {
		used.add(step.Aggregate.Keys...)
		for _, c := range step.Aggregate.Calls {
			used.add(c.Arg, c.Filter)
		}
	}
	for _, l := range links {
		used.add(slices.Concat(l.probe, l.on, l.filters)...)
	}
	first, rest := links[0], links[1:]
	if isLopsided(links) {
		step.From, rest = p.turn(first.source, rest[0], used), rest[1:]
	} else {
		step.From = input(first.source, used)
	}
	step.From.Filter = slices.Concat(first.filters, step.From.Filter)
	for _, l := range rest {
		step.Joins = append(step.Joins, p.lowerJoin(l, used))
	}
	return step
}

// input reads the columns of s that are in used or in its filters.
func input(s *source, used columnSet) Input {
	if s == nil {
		return Input{}
	}
	in := Input{Table: s.table, Name: s.name, Filter: s.filters}
	for _, arm := range s.arms {
		in.Steps = append(in.Steps, arm.step)
	}
	filtered := columnSet{}
	filtered.add(s.filters...)
	for i, c := range s.columns {
		if !used[c.Column] && !filtered[c.Column] {
			continue
		}
		if s.table == nil {
			i = s.arms[0].outputs[i].place
		}
		in.Columns = append(in.Columns, Column{ID: c.Column, Index: i, Type: c.Type})
	}
	return in
}

func (p *planner) lowerJoin(l link, used columnSet) Join {
	join := Join{Left: l.source.left, On: l.on, Filter: l.filters}
	var values []*expr.Expr
	places := map[int]int{}
	place := func(e *expr.Expr) int {
		if _, ok := places[p.id(e)]; !ok {
			places[p.id(e)], values = len(values), append(values, e)
		}
		return places[p.id(e)]
	}
	for i, key := range l.build {
		join.Keys = append(join.Keys, JoinKey{Probe: l.probe[i], Build: place(key)})
	}
	for _, c := range l.source.columns {
		if used[c.Column] {
			join.Columns = append(join.Columns, Column{ID: c.Column, Index: place(c), Type: c.Type})
		}
	}
	join.Build = p.build(l.source, values)
	return join
}

// build returns a Step that selects values from s. If s is a subquery that nothing else reads, that
// subquery's own pass can do it.
func (p *planner) build(s *source, values []*expr.Expr) *Step {
	if len(s.arms) != 1 || len(s.filters) > 0 || s.arms[0].readers > 1 || s.arms[0].aggregates || !p.areSmall(s.arms[0].outputs, maxSubstituted) {
		return p.pass([]link{{source: s}}, &Step{Select: selecting(values)})
	}
	sub := s.arms[0]
	for i, v := range values {
		values[i] = v.Replace(p.byOrigin(func(o origin) *expr.Expr { return sub.outputs[o.index].value }))
	}
	selection := selecting(values)
	if sub.isCut() {
		selection.Order, selection.Limit, selection.Offset = sub.order, sub.limit, sub.offset
	}
	return p.pass(p.orderJoins(sub), &Step{Select: selection})
}
