package exec

import (
	"math"

	"github.com/allot/allot/engine/column"
	"github.com/allot/allot/engine/expr"
	"github.com/allot/allot/engine/kernel"
	"github.com/allot/allot/engine/vector"
)

// condition is a test of rows.
type condition interface {
	// keep clears the bit of each row for which the test is false or NULL.
	keep(b *batch, mask []uint64) error
}

func isEmpty(mask []uint64) bool {
	for _, word := range mask {
		if word != 0 {
			return false
		}
	}
	return true
}

// keepAll applies each condition that is not nil, until no row is left.
func keepAll(b *batch, mask []uint64, conditions ...condition) error {
	for _, c := range conditions {
		if c == nil || isEmpty(mask) {
			continue
		}
		if err := c.keep(b, mask); err != nil {
			return err
		}
	}
	return nil
}

// allOf is AND. With no parts it is true.
type allOf []condition

func (c allOf) keep(b *batch, mask []uint64) error { return keepAll(b, mask, c...) }

// anyOf is OR. With no parts it is false.
type anyOf []condition

func (c anyOf) keep(b *batch, mask []uint64) error {
	failed := b.copyMask(mask)
	for _, part := range c {
		passed := b.copyMask(failed)
		if err := keepAll(b, passed, part); err != nil {
			return err
		}
		kernel.AndNot(failed, passed)
	}
	kernel.AndNot(mask, failed)
	return nil
}

// span passes the values of a bounded field whose keys are from lo to hi.
type span struct {
	field  *field
	lo, hi int64
}

func (s *span) keep(b *batch, mask []uint64) error {
	f, c := s.field, b.chunk(s.field)
	if c.Nulls == c.Rows {
		clear(mask)
		return nil
	}
	first, last := f.keysIn(c)
	lo, hi := max(s.lo, first), min(s.hi, last)
	switch {
	case lo > hi:
		clear(mask)
	case lo == first && hi == last && c.Nulls == 0:
	case c.Form == column.Offsets && (f.typ.Kind != vector.Float || f.coded && c.Digits == f.digits):
		keepStored(b, mask, f, uint32(lo-c.Base), uint32(hi-c.Base))
	case f.coded:
		kernel.KeepRange(mask, kernel.AsCodes(b.codes(f)), uint32(lo-f.lo+1), uint32(hi-f.lo+1))
	default:
		keepKeys(b, mask, b.values(f), lo, hi)
	}
	return nil
}

// keepStored passes the rows whose codes, as f's chunk has them, are from lo to hi.
func keepStored(b *batch, mask []uint64, f *field, lo, hi uint32) {
	if rows := b.chunk(f).MaskOf(lo); rows != nil && lo == hi && f.isScanned() && b.isWhole() {
		kernel.And(mask, rows[b.from/64:][:len(mask)])
	} else {
		kernel.KeepRange(mask, b.storedCodes(f), lo, hi)
	}
}

func keepKeys(b *batch, mask []uint64, v *vector.Vector, lo, hi int64) {
	if v.HasNulls() {
		kernel.KeepFlags(mask, v.Nulls, false)
	}
	switch {
	case v.Type.Kind != vector.Float:
		kernel.KeepInts(mask, v.Ints, lo, hi)
	case hi < vector.FloatKey(math.NaN()):
		kernel.KeepFloats(mask, v.Floats, vector.FloatOfKey(lo), vector.FloatOfKey(hi))
	case lo > vector.FloatKey(math.Inf(-1)):
		// The processor's comparisons all fail for NaN, so find what lies below instead.
		below := b.copyMask(mask)
		kernel.KeepFloats(below, v.Floats, math.Inf(-1), vector.FloatOfKey(lo-1))
		kernel.AndNot(mask, below)
	}
}

// entryIs passes the strings that are one entry of their field's dictionary.
type entryIs struct {
	field *field
	code  uint32
}

func (e entryIs) keep(b *batch, mask []uint64) error {
	if c := b.chunk(e.field); c.Nulls == c.Rows {
		clear(mask)
	} else {
		keepStored(b, mask, e.field, e.code, e.code)
	}
	return nil
}

// asStored returns the codes of a coded field, without copying them if the chunk's own are the same.
func (f *field) asStored(b *batch) kernel.Codes {
	if c := b.chunk(f); c.Nulls < c.Rows && (f.dictionary != nil || c.Base == f.lo-1 && c.Digits == f.digits) {
		return b.storedCodes(f)
	}
	return kernel.AsCodes(b.codes(f))
}

// member passes the rows that lie at some points of an axis.
type member struct {
	axis   *axis
	points *kernel.Set
	share  float64 // of all points
}

func (m *member) keep(b *batch, mask []uint64) error {
	if m.axis.isCodes() {
		kernel.KeepSet(mask, m.axis.field.asStored(b), m.points)
	} else {
		kernel.KeepSet(mask, kernel.AsCodes(m.axis.points(b)), m.points)
	}
	return nil
}

// nullness passes the rows where a field is NULL, or where it is not.
type nullness struct {
	field *field
	null  bool
}

func (n nullness) keep(b *batch, mask []uint64) error {
	switch c := b.chunk(n.field); {
	case c.Nulls == 0 || c.Nulls == c.Rows:
		if (c.Nulls > 0) != n.null {
			clear(mask)
		}
	case !c.IsCoded() && n.field.isScanned() && b.isWhole():
		kernel.KeepFlags(mask, c.Values.Nulls[b.from:b.to], n.null)
	case !c.IsCoded():
		if v := b.values(n.field); v.HasNulls() {
			kernel.KeepFlags(mask, v.Nulls, n.null)
		} else if n.null {
			clear(mask)
		}
	case n.null:
		kernel.KeepRange(mask, b.storedCodes(n.field), 0, 0)
	default:
		kernel.KeepRange(mask, b.storedCodes(n.field), 1, math.MaxUint32)
	}
	return nil
}

// computed evaluates any expression, on the rows that are still in the mask.
type computed struct{ test *expr.Expr }

func (c computed) keep(b *batch, mask []uint64) error {
	rows := b.narrow(mask)
	v, err := rows.eval(c.test)
	if err != nil {
		return err
	}
	if rows == b {
		keepKeys(b, mask, v, 1, 1)
		return nil
	}
	for i, position := range b.positions(mask) {
		fails := uint64(1 - v.Ints[i]&1)
		if v.IsNull(i) {
			fails = 1
		}
		mask[position/64] &^= fails << (position % 64)
	}
	return nil
}
