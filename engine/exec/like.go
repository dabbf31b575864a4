package exec

import (
	"math/bits"
	"slices"
	"strings"

	"github.com/allot/allot/engine/column"
	"github.com/allot/allot/engine/expr"
	"github.com/allot/allot/engine/kernel"
	"github.com/allot/allot/engine/vector"
)

// likeTest is for a LIKE of f, or of f in lower or upper case.
func likeTest(f *field, like *expr.Expr, pattern string, negated bool) condition {
	subject := like.Args[0]
	recased := (subject.Op == "lower" || subject.Op == "upper") && subject.Args[0].Op == expr.OpColumn
	if like.Op == "contains" {
		if strings.ContainsAny(pattern, "%_") {
			return nil
		}
		pattern = "%" + pattern + "%"
	}
	parts := strings.FieldsFunc(pattern, func(r rune) bool { return r == '%' || r == '_' })
	if subject.Op != expr.OpColumn && !recased || len(parts) == 0 || strings.Contains(pattern, `\`) {
		return nil
	}
	c := &containing{field: f, like: computed{like}, fold: recased || like.Op == expr.OpILike}
	c.part = slices.MaxFunc(parts, func(a, b string) int { return len(a) - len(b) })
	c.part = c.part[:min(len(c.part), longestPart)]
	c.probe = kernel.NewProbe(c.part, c.fold)
	// A part with capitals is in no string that has been put in lower case.
	canMatch := !recased || like.Op == expr.OpILike ||
		subject.Op == "lower" && c.part == strings.ToLower(c.part) || subject.Op == "upper" && c.part == strings.ToUpper(c.part)
	c.atEnd = strings.HasSuffix(pattern, c.part)
	c.enough = (pattern == "%"+c.part+"%" || pattern == "%"+c.part) && canMatch

	var test condition = c
	switch first := parts[0]; {
	case c.fold && !vector.IsASCII(c.part):
		return nil
	case !c.fold && strings.HasPrefix(pattern, first):
		// No byte of UTF-8 is as high as 0xFF.
		start := &textSpan{field: f, lo: first, hi: first + "\xff"}
		if test = (allOf{start, c}); pattern == first+"%" {
			start.exact, test = c.like, start
		}
	}
	if negated {
		return allOf{nullness{field: f}, without{test}}
	}
	return test
}

// without passes the rows that a condition does not.
type without struct{ condition }

func (w without) keep(b *batch, mask []uint64) error {
	passed := b.copyMask(mask)
	err := w.condition.keep(b, passed)
	kernel.AndNot(mask, passed)
	return err
}

// containing is LIKE on strings that lie end to end. One search of a batch's bytes for a part of the
// pattern rules out most rows, at far less than a call for each.
type containing struct {
	field  *field
	part   string
	fold   bool
	probe  kernel.Probe
	atEnd  bool // the part must end the string
	enough bool // a row that has the part matches
	like   computed
}

func (c *containing) keep(b *batch, mask []uint64) error {
	chunk := b.chunk(c.field)
	if chunk.Form == column.Packed && (chunk.ASCII || !c.fold) && c.field.isScanned() && b.isWhole() && kernel.Count(mask) > b.n/8 {
		search := c.search
		if c.atEnd {
			search = c.searchEnds
		}
		if kernel.And(mask, search(b, chunk.Text)); c.enough {
			return nil
		}
	}
	return keepAll(b, mask, c.like)
}

const longestPart = 64

// search returns a mask of the rows that contain the part.
func (c *containing) search(b *batch, text column.Strings) []uint64 {
	const stride = batchRows - longestPart
	places, found := b.masks.next(), b.emptyMask()
	ends, row := text.Ends[b.from+1:b.to+1], 0
	data := text.Data[:ends[len(ends)-1]]
	for from := int(text.Ends[b.from]); from < len(data); from += stride {
		piece := data[from:min(from+stride+len(c.part)-1, len(data))]
		c.probe.Places(places[:(len(piece)+63)/64], piece)
		for w, word := range places[:(min(len(piece), stride)+63)/64] {
			for ; word != 0; word &= word - 1 {
				at := from + 64*w + bits.TrailingZeros64(word)
				for int(ends[row]) <= at {
					row++
				}
				if found[row/64]>>(row%64)&1 == 0 && c.startsAt(data[at:ends[row]]) {
					found[row/64] |= 1 << (row % 64)
				}
			}
		}
	}
	return found
}

// searchEnds returns a mask of the rows that end with the part.
func (c *containing) searchEnds(b *batch, text column.Strings) []uint64 {
	const caseBit = 0x20
	found, last, ends := b.emptyMask(), c.part[len(c.part)-1]|caseBit, text.Ends[b.from:b.to+1]
	for row, end := range ends[1:] {
		start := int(end) - len(c.part)
		if start >= int(ends[row]) && text.Data[end-1]|caseBit == last && c.startsAt(text.Data[start:]) {
			found[row/64] |= 1 << (row % 64)
		}
	}
	return found
}

func (c *containing) startsAt(rest []byte) bool {
	if len(rest) < len(c.part) {
		return false
	}
	if rest = rest[:len(c.part)]; c.fold {
		return strings.EqualFold(string(rest), c.part)
	}
	return string(rest) == c.part
}
