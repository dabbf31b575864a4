package expr

import (
	"slices"

	"github.com/allot/allot/engine/vector"
)

// Evaluator computes one expression, a batch of rows at a time. One goroutine may use it.
type Evaluator struct {
	// Interrupt, if set, is asked between the parts of the work. Its error ends Eval.
	Interrupt func() error
	// Reserve, if set, is asked before a batch makes much text, or more than any before it. Its error ends Eval.
	Reserve func(moreBytes int64) error

	root  *call
	calls map[uint64]*call // by hash, so that equal parts are computed once

	input     Input
	rows      int
	arena     arena
	mostSteps int64         // of one search
	joined    vector.Vector // the result of a batch that was taken in slices

	// A scope is a set of rows to compute. The first is the whole batch, and each is within the one before.
	scopes  []scope
	scopeID uint64
}

type scope struct {
	id   uint64
	skip []bool // the rows outside it
}

// NewEvaluator prepares to compute e.
func NewEvaluator(e *Expr) *Evaluator {
	ev := &Evaluator{mostSteps: maxSteps}
	ev.root = &call{expr: e, evaluator: ev}
	return ev
}

// Eval computes every row of in. The result must not be changed, and is valid until the next call.
func (ev *Evaluator) Eval(in Input) (*vector.Vector, error) {
	ev.arena.made, ev.arena.limit = 0, MaxStringBytes
	step := maxValues / ev.root.expr.parts
	if in.Len() <= step {
		return ev.evalAtOnce(in)
	}
	ev.joined.Reset(ev.root.expr.Type, 0)
	for from := 0; from < in.Len(); from += step {
		v, err := ev.evalAtOnce(slice{in, from, min(from+step, in.Len())})
		if err != nil {
			return nil, err
		}
		ev.joined.Append(v)
	}
	return &ev.joined, nil
}

// maxValues bounds an evaluator's memory. Every part holds its rows, so a huge expression takes few at a time.
const maxValues = 1 << 20

// slice is some of the rows of an input.
type slice struct {
	whole    Input
	from, to int
}

func (s slice) Len() int                          { return s.to - s.from }
func (s slice) Column(id ColumnID) *vector.Vector { return new(s.whole.Column(id).Slice(s.from, s.to)) }

func (ev *Evaluator) evalAtOnce(in Input) (*vector.Vector, error) {
	ev.input, ev.rows, ev.scopes = in, in.Len(), ev.scopes[:0]
	ev.enter(nil)
	return ev.root.eval()
}

func (ev *Evaluator) enter(skip []bool) {
	ev.scopeID++
	ev.scopes = append(ev.scopes, scope{id: ev.scopeID, skip: skip})
}

func (ev *Evaluator) leave() { ev.scopes = ev.scopes[:len(ev.scopes)-1] }

// skipped returns the rows outside the present scope, or nil if there are none.
func (ev *Evaluator) skipped() []bool { return ev.scopes[len(ev.scopes)-1].skip }

func (ev *Evaluator) callOf(e *Expr) *call {
	if c := ev.calls[e.hash]; c != nil && Equal(c.expr, e) {
		return c
	}
	if ev.calls == nil {
		ev.calls = map[uint64]*call{}
	}
	c := &call{expr: e, evaluator: ev}
	ev.calls[e.hash] = c
	return c
}

// call is one part of an expression, with the memory that computing it takes.
type call struct {
	expr      *Expr
	evaluator *Evaluator
	operands  []*call
	args      []*vector.Vector
	out       vector.Vector

	// The last outcome, and the scope that it is for.
	result  *vector.Vector
	err     error
	depth   int
	scopeID uint64

	wary          bool          // it has failed, so it is no longer tried on rows that do not reach it
	spare         vector.Vector // a constant's rows, or a routine's work
	done, skipped []bool        // a lazy routine's work
	choices       []uint32      // of a CASE of constants
	lowered       []byte        // of ILIKE
	days          []dayAnswer   // of mapDays
	zone          *zone         // of AT TIME ZONE
	regexp        *expression   // the last that a row asked for
	automaton     *automaton    // of a constant one
}

func (c *call) eval() (*vector.Vector, error) {
	ev := c.evaluator
	depth := len(ev.scopes) - 1
	known := c.depth <= depth && ev.scopes[c.depth].id == c.scopeID
	if !known || c.err != nil && c.depth < depth {
		c.result, c.err = c.compute()
		c.depth, c.scopeID = depth, ev.scopes[depth].id
	}
	return c.result, c.err
}

func (c *call) compute() (_ *vector.Vector, err error) {
	e, ev := c.expr, c.evaluator
	switch e.Op {
	case OpColumn:
		return ev.input.Column(e.Column), nil
	case OpConst:
		return c.broadcast(ev.rows), nil
	default:
	}
	if c.operands == nil {
		operands := e.method.operands(e.Args)
		c.operands, c.args = make([]*call, len(operands)), make([]*vector.Vector, len(operands))
		for i, operand := range operands {
			c.operands[i] = ev.callOf(operand)
		}
	}
	c.out.Reset(e.Type, ev.rows)
	c.addNulls(ev.skipped())
	if e.method.nulls == lazy {
		return &c.out, e.method.run(c)
	}
	for i, operand := range c.operands {
		if c.args[i], err = operand.eval(); err != nil {
			return nil, err
		}
		if e.method.nulls == strict {
			c.addNulls(c.args[i].Nulls)
		}
	}
	if err := ev.interruption(); err != nil {
		return nil, err
	}
	return &c.out, e.method.run(c)
}

func (c *call) broadcast(rows int) *vector.Vector {
	value := c.expr.Value
	if rows == 1 {
		return value
	}
	if c.spare.Len() < rows {
		c.spare = vector.Vector{
			Ints: repeated(value.Ints, rows), High: repeated(value.High, rows), Floats: repeated(value.Floats, rows),
			Strings: repeated(value.Strings, rows), Nulls: repeated(value.Nulls, rows),
			ASCII: value.Type.InStrings() && vector.IsASCII(value.Strings[0]),
		}
	}
	c.out = c.spare.Slice(0, rows)
	c.out.Type = value.Type
	return &c.out
}

func repeated[T any](one []T, n int) []T {
	if len(one) == 0 {
		return nil
	}
	return slices.Repeat(one, n)
}

// guarded computes an operand of a lazy routine. Most never fail, so it first tries the whole batch,
// and asks which rows do not reach the operand only if that goes wrong.
func (c *call) guarded(i int, unreached func() []bool) (*vector.Vector, error) {
	ev, operand := c.evaluator, c.operands[i]
	if !operand.expr.fails {
		return operand.eval()
	}
	if len(ev.scopes) == 1 && !operand.wary { // trying again at every depth would take exponential time
		made := ev.arena.made
		if v, err := operand.eval(); err == nil {
			return v, nil
		}
		operand.wary, ev.arena.made = true, made
	}
	ev.enter(unreached())
	defer ev.leave()
	return operand.eval()
}
