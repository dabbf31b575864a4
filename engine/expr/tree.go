package expr

import (
	"hash/maphash"
	"math"
	"slices"
	"sync"

	"github.com/allot/allot/engine/vector"
)

var hashSeed = sync.OnceValue(maphash.MakeSeed)

// identity is what tells an Expr from others with the same Args.
type identity struct {
	op     Op
	t      vector.Type
	column ColumnID
	null   bool
	number vector.Int128
	text   string
}

func (e *Expr) identity() identity {
	id := identity{op: e.Op, t: e.Type, column: e.Column, null: e.isNull()}
	switch {
	case !e.isValue():
	case e.Type.InStrings():
		id.text = e.Value.Strings[0]
	case e.Type.Kind == vector.Float:
		id.number.Low = math.Float64bits(e.Value.Floats[0])
	default:
		id.number = e.Value.Int128(0)
	}
	return id
}

// sealed fills in what e knows about its whole tree.
func sealed(e Expr) *Expr {
	e.hash, e.fails = maphash.Comparable(hashSeed(), e.identity()), e.method.fails
	for _, arg := range e.Args {
		e.hash = maphash.Comparable(hashSeed(), [2]uint64{e.hash, arg.hash})
		e.fails = e.fails || arg.fails
	}
	e.parts = 1
	for _, operand := range e.method.operands(e.Args) {
		e.parts = min(e.parts+operand.parts, maxValues)
	}
	return &e
}

// node makes a call, or its value if that is known already. A constant call that fails is left as it
// is, because no row may ever reach it.
func node(op Op, t vector.Type, m method, args ...*Expr) *Expr {
	if m.nulls == strict && slices.ContainsFunc(m.operands(args), (*Expr).isNull) {
		return nullConst(t)
	}
	e := sealed(Expr{Op: op, Type: t, Args: args, method: m})
	if !all(args, (*Expr).isConst) {
		return e
	}
	ev := NewEvaluator(e)
	ev.arena.limit, ev.mostSteps = maxFoldedBytes, maxFoldedSteps
	v, err := ev.evalAtOnce(oneRow{})
	if err != nil {
		return e
	}
	return Const(v)
}

// maxFoldedBytes keeps a short query from making a plan that holds huge strings.
const maxFoldedBytes = 1 << 16

// oneRow is the input of a constant.
type oneRow struct{}

func (oneRow) Len() int                       { return 1 }
func (oneRow) Column(ColumnID) *vector.Vector { return nil }

func all(list []*Expr, holds func(*Expr) bool) bool {
	return !slices.ContainsFunc(list, func(e *Expr) bool { return !holds(e) })
}

// CanFail reports whether some row could make e return an error. Like running out of memory, passing
// [MaxStringBytes] counts only for functions that are asked for a length, such as repeat, and a search
// that is too long does not count.
func (e *Expr) CanFail() bool { return e.fails }

// Equal reports whether a and b are the same expression. Two nils are.
func Equal(a, b *Expr) bool {
	if a == b || a == nil || b == nil || a.hash != b.hash {
		return a == b
	}
	return equal(a, b, map[*Expr]*Expr{})
}

func equal(a, b *Expr, matched map[*Expr]*Expr) bool {
	if a == b || matched[a] == b {
		return true
	}
	matched[a] = b
	return a.identity() == b.identity() &&
		slices.EqualFunc(a.Args, b.Args, func(a, b *Expr) bool { return equal(a, b, matched) })
}

// Columns returns the columns that e reads, in order and once each.
func (e *Expr) Columns() []ColumnID {
	var ids []ColumnID
	e.Replace(func(part *Expr) *Expr {
		if part.Op == OpColumn {
			ids = append(ids, part.Column)
		}
		return nil
	})
	slices.Sort(ids)
	return slices.Compact(ids)
}

// Replace offers each part of e, from the top down, to with. That returns a replacement of the same
// type, or nil to go on into the part's Args. A shared part is offered once.
func (e *Expr) Replace(with func(*Expr) *Expr) *Expr { return e.replace(with, map[*Expr]*Expr{}) }

func (e *Expr) replace(with func(*Expr) *Expr, done map[*Expr]*Expr) *Expr {
	if result, ok := done[e]; ok {
		return result
	}
	result := with(e)
	if result == nil {
		args := make([]*Expr, len(e.Args))
		for i, arg := range e.Args {
			args[i] = arg.replace(with, done)
		}
		if result = e; !slices.Equal(args, e.Args) {
			result = node(e.Op, e.Type, e.method, args...)
		}
	}
	done[e] = result
	return result
}
