package plan

import (
	"slices"

	"github.com/allot/allot/engine/expr"
)

// branch is the calls of an aggregate that one pass can serve: all the plain ones, or those over the
// same distinct values.
type branch struct {
	calls  []aggregation
	places []int // among all the calls
}

// lowerAggregate returns a Step that outputs keys and then calls. With several branches, each gives a row
// for every group, with NULL for the calls of the others, and a last Aggregate makes one row of those.
func (p *planner) lowerAggregate(at builder, links []link, keys []*expr.Expr, calls []aggregation) *Step {
	branches := p.branches(calls)
	if len(branches) == 1 {
		return p.lowerBranch(at, links, keys, branches[0].calls)
	}
	var all []output
	for _, key := range keys {
		all = append(all, output{value: key})
	}
	for i := range calls {
		all = append(all, output{call: &calls[i]})
	}
	var padded []*Step
	for _, b := range branches {
		own := slices.Clone(all[:len(keys)])
		for i := range b.calls {
			own = append(own, output{call: &b.calls[i]})
		}
		in, columns := p.readSteps(own, p.lowerBranch(at, links, keys, b.calls))
		values := slices.Clone(columns[:len(keys)])
		for _, c := range calls {
			values = append(values, at.null(c.Type))
		}
		for i, place := range b.places {
			values[len(keys)+place] = columns[len(keys)+i]
		}
		padded = append(padded, &Step{From: in, Select: selecting(values)})
	}
	in, columns := p.readSteps(all, padded...)
	merge := &Aggregate{Keys: columns[:len(keys)]}
	for _, c := range columns[len(keys):] {
		merge.Calls = append(merge.Calls, Call{Function: Max, Type: c.Type, Arg: c})
	}
	return &Step{From: in, Aggregate: merge}
}

// branches sorts calls into one branch or more.
func (p *planner) branches(calls []aggregation) []*branch {
	if len(calls) == 0 {
		return []*branch{{}}
	}
	var branches []*branch
	byValues := map[[2]int]*branch{}
	for i, c := range calls {
		var values [2]int
		if c.distinct {
			values = [2]int{p.id(c.Arg), p.id(c.Filter)}
		}
		b := byValues[values]
		if b == nil {
			b = &branch{}
			byValues[values], branches = b, append(branches, b)
		}
		b.calls, b.places = append(b.calls, c), append(b.places, i)
	}
	return branches
}

// lowerBranch aggregates in one pass, or for DISTINCT in two: the first groups by the argument too.
func (p *planner) lowerBranch(at builder, links []link, keys []*expr.Expr, calls []aggregation) *Step {
	if len(calls) == 0 || !calls[0].distinct {
		plain := &Aggregate{Keys: keys}
		for _, c := range calls {
			plain.Calls = append(plain.Calls, c.Call)
		}
		return p.pass(links, &Step{Aggregate: plain})
	}
	arg, filter := calls[0].Arg, calls[0].Filter
	if filter != nil && arg.CanFail() { // it must not see the rows that the filter rejects
		arg, filter = at.when(filter, arg), nil
	}
	inner := &Aggregate{Keys: slices.Concat(keys, []*expr.Expr{arg})}
	if filter != nil {
		inner.Keys = append(inner.Keys, filter)
	}
	in, columns := p.readSteps(newNode(0).selects(inner.Keys...).outputs, p.pass(links, &Step{Aggregate: inner}))
	outer := &Aggregate{Keys: columns[:len(keys)]}
	for _, c := range calls {
		c.Arg, c.Filter = columns[len(keys)], nil
		if filter != nil {
			c.Filter = columns[len(keys)+1]
		}
		outer.Calls = append(outer.Calls, c.Call)
	}
	return &Step{From: in, Aggregate: outer}
}

// readSteps returns an Input of all the outputs of steps, and their columns.
func (p *planner) readSteps(outputs []output, steps ...*Step) (Input, []*expr.Expr) {
	in, columns := Input{Steps: steps}, p.read(&node{outputs: outputs}).columns
	for i, c := range columns {
		in.Columns = append(in.Columns, Column{ID: c.Column, Index: i, Type: c.Type})
	}
	return in, columns
}
