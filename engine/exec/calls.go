package exec

import (
	"slices"

	"github.com/allot/allot/engine/column"
	"github.com/allot/allot/engine/expr"
	"github.com/allot/allot/engine/plan"
	"github.com/allot/allot/engine/vector"
)

// accumulator keeps one thing for each group.
type accumulator interface {
	// grow makes room for at least so many groups.
	grow(groups int)
	// add takes the rows of b, of which there is at least one, into the given groups.
	add(b *batch, groups []uint32) error
	// merge takes each group from[i] of other, which is of the same kind, into group to[i].
	merge(other accumulator, from, to []uint32)
}

// rowCounter is an accumulator that knows how many rows each group has.
type rowCounter interface {
	accumulator
	// words returns a word for each group, which is 0 if the group has no rows.
	words() []uint64
	rows(group int) int64
}

// nullCounter is an accumulator that knows how many of its values were NULL.
type nullCounter interface {
	accumulator
	nulls(group int) int64
}

// hoarder is an accumulator that keeps more than a fixed amount for each group.
type hoarder interface{ hoard() (bytes int64) }

// settler is an accumulator with work to do between its last rows and its first merge.
type settler interface{ settle() }

// calls is the accumulators that a step's aggregates need. Aggregates share them where they can:
// count(*), count(x) and sum(x) may all be one addition a row.
type calls struct {
	pass      *pass
	ungrouped bool

	states  []state
	subsets []*subset // the first has all rows
	results []func(p *partial, groups int) (*column.Chunk, error)

	bytesPerGroup int
	slowToFinish  bool // some result takes time in proportion to the rows
}

// state is one accumulator of each partial.
type state struct {
	purpose plan.Function
	arg     *expr.Expr
	subset  *subset
	new     func() accumulator
}

// subset is the rows that pass one FILTER.
type subset struct {
	test      *expr.Expr
	condition condition
	counter   int // the state that counts them
}

const noState = -1

func (p *pass) newCalls(planned []plan.Call, ungrouped bool) *calls {
	c := &calls{pass: p, ungrouped: ungrouped, subsets: []*subset{{counter: noState}}}
	c.results = make([]func(*partial, int) (*column.Chunk, error), len(planned))
	// Counts go last, since a sum may have done their work already.
	for _, counts := range []bool{false, true} {
		for i, call := range planned {
			if (call.Function == plan.Count) == counts {
				c.results[i] = c.result(call, c.subsetOf(call.Filter))
			}
		}
	}
	for _, s := range c.subsets {
		if s.counter == noState && len(planned) > 0 {
			s.counter = c.state(plan.Count, nil, s, 8, func() accumulator { return &counter{ungrouped: ungrouped} })
		}
	}
	return c
}

func (c *calls) isEmpty() bool { return len(c.states) == 0 }

func (c *calls) subsetOf(test *expr.Expr) *subset {
	if test == nil {
		return c.subsets[0]
	}
	for _, s := range c.subsets[1:] {
		if expr.Equal(s.test, test) {
			return s
		}
	}
	s := &subset{test: test, condition: c.pass.conjunction([]*expr.Expr{test}), counter: noState}
	c.subsets = append(c.subsets, s)
	return s
}

func (c *calls) find(purpose plan.Function, arg *expr.Expr, s *subset) int {
	return slices.IndexFunc(c.states, func(have state) bool { return have.purpose == purpose && have.arg == arg && have.subset == s })
}

// state returns the place of an accumulator, which it adds if there is none like it.
func (c *calls) state(purpose plan.Function, arg *expr.Expr, s *subset, bytes int, create func() accumulator) int {
	if at := c.find(purpose, arg, s); at != noState {
		return at
	}
	c.states = append(c.states, state{purpose: purpose, arg: arg, subset: s, new: create})
	c.bytesPerGroup += bytes
	return len(c.states) - 1
}

func (c *calls) result(call plan.Call, s *subset) func(*partial, int) (*column.Chunk, error) {
	var arg *expr.Expr
	if call.Arg != nil {
		arg = c.pass.tabulate(call.Arg)
	}
	var values func(*partial, int) (*vector.Vector, error)
	switch call.Function {
	case plan.Count:
		values = c.count(arg, s)
	case plan.Sum:
		values = c.sum(arg, call.Type, s)
	case plan.Min, plan.Max:
		return c.extreme(call.Function, arg, s)
	case plan.Variance:
		values = c.variance(arg, s)
	case plan.PercentileCont, plan.PercentileDisc:
		values = c.percentile(call, arg, s)
	}
	return func(p *partial, groups int) (*column.Chunk, error) {
		v, err := values(p, groups)
		if err != nil {
			return nil, err
		}
		return column.Encode(v, nil), nil
	}
}

// partial is the accumulators for some of the rows.
type partial struct {
	calls        *calls
	accumulators []accumulator
	hoarders     []hoarder // among them
	groups       int
	besides      int64 // bytes that are kept with it
	memory       holding
}

func (c *calls) newPartial() *partial {
	p := &partial{calls: c, memory: holding{run: c.pass.Run}}
	for _, s := range c.states {
		a := s.new()
		if h, ok := a.(hoarder); ok {
			p.hoarders = append(p.hoarders, h)
		}
		p.accumulators = append(p.accumulators, a)
	}
	return p
}

func (p *partial) counter() rowCounter { return p.counterOf(p.calls.subsets[0]) }

func (p *partial) counterOf(s *subset) rowCounter { return p.accumulators[s.counter].(rowCounter) }

func (p *partial) grow(groups int) error {
	p.groups = max(p.groups, groups)
	if err := p.account(); err != nil {
		return err
	}
	for _, a := range p.accumulators {
		a.grow(groups)
	}
	return nil
}

func (p *partial) account() error {
	bytes := p.besides + int64(p.groups)*int64(p.calls.bytesPerGroup)
	for _, h := range p.hoarders {
		bytes += h.hoard()
	}
	return p.memory.cover(bytes)
}

func (p *partial) add(all *batch, allGroups []uint32) error {
	for _, s := range p.calls.subsets {
		b, mask, err := all.where(s.condition)
		if err != nil {
			return err
		}
		groups := allGroups[:b.n]
		if b.n == 0 {
			continue
		} else if b != all && !p.calls.ungrouped {
			groups = all.kept(allGroups, mask)
		}
		for i, a := range p.accumulators {
			if p.calls.states[i].subset != s {
				continue
			}
			if err := a.add(b, groups); err != nil {
				return err
			}
		}
	}
	return p.account()
}

func (p *partial) settle() {
	for _, a := range p.accumulators {
		if s, ok := a.(settler); ok {
			s.settle()
		}
	}
}

func (p *partial) merge(other *partial, from, to []uint32) {
	for i, a := range p.accumulators {
		a.merge(other.accumulators[i], from, to)
	}
}

// finish returns the keys and the results of so many groups.
func (p *partial) finish(keys []*column.Chunk, groups int) (segment, error) {
	s := segment{rows: groups, chunks: keys}
	if groups == 0 {
		return s, nil
	}
	for _, result := range p.calls.results {
		chunk, err := result(p, groups)
		if err != nil {
			return segment{}, err
		}
		s.chunks = append(s.chunks, chunk)
	}
	return s, nil
}
