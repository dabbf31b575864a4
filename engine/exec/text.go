package exec

import (
	"math"

	"github.com/allot/allot/engine/column"
	"github.com/allot/allot/engine/expr"
	"github.com/allot/allot/engine/kernel"
)

// textTest returns a quick way to test strings that are in no dictionary, or nil if it knows none.
func (p *pass) textTest(test *expr.Expr) condition {
	f := p.soleField(test)
	positive, negated := withoutNot(test)
	at := soleVariable(positive)
	if f == nil || !f.typ.InStrings() || f.coded || at < 0 || len(positive.Args) != 2 {
		return nil
	}
	subject, constant := positive.Args[at], positive.Args[1-at].Value
	if !constant.Type.InStrings() || constant.IsNull(0) {
		return nil
	}
	text, bare := constant.Strings[0], subject.Op == expr.OpColumn
	switch op := positive.Op; op {
	case expr.OpEqual:
		if bare && !negated {
			return &textSpan{field: f, lo: text, hi: text, exact: computed{test}}
		}
	case expr.OpLess, expr.OpLessEqual, expr.OpGreater, expr.OpGreaterEqual:
		if below := op == expr.OpLess || op == expr.OpLessEqual; bare {
			s := oneSided(f, text, below != (at == 1) != negated)
			s.exact = computed{test}
			return s
		}
	case expr.OpLike, expr.OpILike, "contains":
		if at == 0 {
			return likeTest(f, positive, text, negated)
		}
	}
	return nil
}

// textSpan passes the strings from lo to hi. Their heads settle it, but for those that tie with an end.
type textSpan struct {
	field   *field
	lo, hi  string
	endless bool      // there is no hi
	exact   condition // without it, the rows in doubt pass, NULLs among them
}

func oneSided(f *field, end string, below bool) *textSpan {
	if below {
		return &textSpan{field: f, hi: end}
	}
	return &textSpan{field: f, lo: end, endless: true}
}

func (s *textSpan) keep(b *batch, mask []uint64) error {
	c := b.chunk(s.field)
	if c.Form != column.Packed {
		return keepAll(b, mask, s.exact)
	}
	heads, lo, hi := b.storedCodes(s.field), c.Head(s.lo), uint32(math.MaxUint32)
	if !s.endless {
		hi = c.Head(s.hi)
	}
	if kernel.KeepRange(mask, heads, lo, hi); s.exact == nil {
		return nil
	}
	certain := b.emptyMask()
	if hi-lo > 1 {
		certain = b.copyMask(mask)
		kernel.KeepRange(certain, heads, lo+1, hi-1)
		kernel.AndNot(mask, certain)
	}
	err := keepAll(b, mask, s.exact)
	kernel.Or(mask, certain)
	return err
}
