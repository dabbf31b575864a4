package expr

import (
	"encoding/binary"
	"slices"
	"unsafe"

	"github.com/allot/allot/engine/vector"
)

// Evaluator computes one expression, a batch of rows at a time. One goroutine may use it.
type Evaluator struct {
	root  *call
	calls map[uint64]*call // by hash, so that equal parts are computed once

	input Input
	rows  int
	arena arena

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
	ev := new(Evaluator)
	ev.root = &call{expr: e, evaluator: ev}
	return ev
}

// Eval computes every row of in. The result must not be changed, and is valid until the next call.
func (ev *Evaluator) Eval(in Input) (*vector.Vector, error) {
	ev.input, ev.rows, ev.scopes, ev.arena.made = in, in.Len(), ev.scopes[:0], 0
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

// method is how an Expr is computed.
type method struct {
	run   routine
	nulls nullRule
	fails bool // whether run may return an error
	unary bool // run has the Args after the first built in
}

// routine fills c.out from c.args. The rows that are NULL in c.out already need no value, and must
// cause no error.
type routine func(c *call) error

type nullRule uint8

const (
	strict  nullRule = iota // a NULL in any argument gives NULL
	lenient                 // the routine looks at its arguments' NULLs
	lazy                    // and it computes them too, on the rows that reach them
)

func (m method) operands(args []*Expr) []*Expr {
	if m.unary {
		return args[:1]
	}
	return args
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
	regexp        expression    // the last that a row asked for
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

func (c *call) addNulls(nulls []bool) {
	if c.out.HasNulls() {
		either(c.out.Nulls, nulls)
	} else {
		c.out.Nulls = append(c.out.Nulls, nulls...)
	}
}

// either sets in dst what is set in src, eight rows at a time.
func either(dst, src []bool) {
	to, from := reinterpret[byte](dst), reinterpret[byte](src)
	for ; len(from) >= 8; to, from = to[8:], from[8:] {
		binary.NativeEndian.PutUint64(to, binary.NativeEndian.Uint64(to)|binary.NativeEndian.Uint64(from))
	}
	for i, b := range from {
		to[i] |= b
	}
}

// reinterpret views a slice as another type of the same size.
func reinterpret[To, From byte | bool | int64 | float64](s []From) []To {
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(s))), len(s))
}

// each calls do for the rows that need a value, until it fails.
func (c *call) each(do func(row int) error) error {
	for row := range c.evaluator.rows {
		if !c.out.IsNull(row) {
			if err := do(row); err != nil {
				return err
			}
		}
	}
	return nil
}

// The arguments of a row, by position.
func (c *call) int(arg, row int) int64     { return c.args[arg].Ints[row] }
func (c *call) float(arg, row int) float64 { return c.args[arg].Floats[row] }
func (c *call) text(arg, row int) string   { return c.args[arg].Strings[row] }

// intOr and textOr return an optional argument, or its default.
func (c *call) intOr(arg, row int, otherwise int64) int64 {
	if arg < len(c.args) {
		return c.int(arg, row)
	}
	return otherwise
}

func (c *call) textOr(arg, row int, otherwise string) string {
	if arg < len(c.args) {
		return c.text(arg, row)
	}
	return otherwise
}

// toInts makes a routine of a function that cannot fail, for a result that is held in Ints.
func toInts(f func(c *call, row int) int64) routine {
	return func(c *call) error {
		for row := range c.out.Ints {
			if !c.out.IsNull(row) {
				c.out.Ints[row] = f(c, row)
			}
		}
		return nil
	}
}

// tryInts is [toInts] for a function that may fail.
func tryInts(f func(c *call, row int) (int64, error)) routine {
	return func(c *call) error {
		return c.each(func(row int) (err error) {
			c.out.Ints[row], err = f(c, row)
			return err
		})
	}
}
