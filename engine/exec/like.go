package exec

import (
	"bytes"
	"slices"
	"strings"

	"github.com/allot/allot/engine/column"
	"github.com/allot/allot/engine/expr"
	"github.com/allot/allot/engine/kernel"
)

// containing is LIKE on strings that lie end to end. One search of a batch's bytes for a part of the
// pattern rules out most rows, at far less than a call for each.
type containing struct {
	field   *field
	part    []byte
	enough  bool // the pattern is %part%
	like    computed
	negated bool
}

// containingOf returns nil unless test is a LIKE of a column, or its negation, with a part to search for.
func (p *pass) containingOf(test *expr.Expr) condition {
	like, negated := withoutNot(test)
	if like.Op != expr.OpLike || len(like.Args) != 2 || like.Args[1].Op != expr.OpConst || like.Args[1].Value.IsNull(0) {
		return nil
	}
	f, pattern := p.fieldOf(like.Args[0]), like.Args[1].Value.Strings[0]
	parts := strings.FieldsFunc(pattern, func(r rune) bool { return r == '%' || r == '_' })
	if f == nil || !f.isScanned() || f.coded || len(parts) == 0 || !strings.HasPrefix(pattern, "%") || strings.Contains(pattern, `\`) {
		return nil
	}
	part := slices.MaxFunc(parts, func(a, b string) int { return len(a) - len(b) })
	return &containing{field: f, part: []byte(part), enough: pattern == "%"+part+"%", like: computed{like}, negated: negated}
}

func (c *containing) keep(b *batch, mask []uint64) error {
	matches, decided := b.copyMask(mask), false
	if chunk := b.chunk(c.field); chunk.Form == column.Packed && b.isWhole() && kernel.Count(mask) > b.n/8 {
		kernel.And(matches, c.search(b, chunk.Text))
		decided = c.enough
	}
	if !decided {
		if err := keepAll(b, matches, c.like); err != nil {
			return err
		}
	}
	if c.negated {
		kernel.AndNot(mask, matches)
	} else {
		copy(mask, matches)
	}
	return nullness{field: c.field}.keep(b, mask)
}

// search returns a mask of the rows that contain the part.
func (c *containing) search(b *batch, text column.Strings) []uint64 {
	found, ends := b.emptyMask(), text.Ends[b.from+1:b.to+1]
	data, at := text.Data[:ends[len(ends)-1]], int(text.Ends[b.from])
	for row := 0; ; {
		skipped := bytes.Index(data[at:], c.part)
		if skipped < 0 {
			return found
		}
		for at += skipped; int(ends[row]) <= at; {
			row++
		}
		// A match that runs on into the next row is none, and neither is any later one in this row.
		if at+len(c.part) <= int(ends[row]) {
			found[row/64] |= 1 << (row % 64)
		}
		at = int(ends[row])
	}
}
