package exec

import (
	"math"

	"github.com/allot/allot/engine/column"
	"github.com/allot/allot/engine/kernel"
	"github.com/allot/allot/engine/vector"
)

// field is a column as one pass reads it.
type field struct {
	typ vector.Type
	domain

	// A scanned field is in the batch's chunks, at slot. Any other is in one chunk, at the rows that
	// a join picked or, if it was tabulated, at the points of an axis.
	slot  int
	chunk *column.Chunk
	side  int // which of the batch's picks; scannedSide for a scanned field
	axis  *axis
}

const scannedSide = 0

func (f *field) isScanned() bool { return f.chunk == nil }

// domain is what is known of all the values of a field.
//
// Values that have an order are known by int64 keys. A key is the value itself, but for floats: it is
// the value times 10^digits if they are coded, and their [vector.FloatKey] if not.
type domain struct {
	nullable bool
	bounded  bool // every key is from lo to hi
	lo, hi   int64

	// coded means that [batch.codes] can number the values, with 0 for NULL: a string by its entry in
	// dictionary, and any other as key - lo + 1.
	coded      bool
	digits     uint8
	dictionary *column.Dictionary
	entries    column.Strings
}

// top returns the highest code.
func (d *domain) top() uint32 {
	if d.dictionary != nil {
		return uint32(d.entries.Len() - 1)
	}
	return uint32(d.hi-d.lo) + 1
}

// unknownDomain is that of a column which is read as the pass goes.
func unknownDomain(t vector.Type) domain {
	d := domain{nullable: true}
	switch {
	case t.Kind == vector.Float:
		d.bounded, d.lo, d.hi = true, vector.FloatKey(math.Inf(-1)), vector.FloatKey(math.NaN())
	case t.InInts() && t.Kind != vector.Decimal:
		d.bounded, d.lo, d.hi = true, math.MinInt64, math.MaxInt64
	}
	return d
}

func domainOf(t vector.Type, chunks []*column.Chunk) domain {
	var d domain
	filled := make([]*column.Chunk, 0, len(chunks))
	for _, c := range chunks {
		d.nullable = d.nullable || c.Nulls > 0
		if c.Nulls < c.Rows {
			filled = append(filled, c)
		}
	}
	switch {
	case t.InStrings():
		d.shareDictionary(filled)
	case !d.shareOffsets(filled):
		d.bound(filled)
	}
	return d
}

func (d *domain) shareDictionary(chunks []*column.Chunk) {
	for _, c := range chunks {
		if c.Form != column.Entries || c.Dictionary != chunks[0].Dictionary {
			return
		}
	}
	if len(chunks) > 0 {
		d.coded, d.dictionary, d.entries = true, chunks[0].Dictionary, chunks[0].Dictionary.Strings()
	}
}

// exactInFloat bounds the integers that a float64 holds exactly.
const exactInFloat = 1 << 52

// shareOffsets finds one numbering for all the chunks, if they have one.
func (d *domain) shareOffsets(chunks []*column.Chunk) bool {
	var digits uint8
	for _, c := range chunks {
		if c.Form != column.Offsets {
			return false
		}
		digits = max(digits, c.Digits)
	}
	var lo, hi int64
	for i, c := range chunks {
		first, last := c.Base+1, c.Base+int64(c.Top)
		if c.Digits < digits {
			factor := kernel.Power10(digits - c.Digits)
			if float64(max(-first, last))*factor >= exactInFloat {
				return false
			}
			first, last = first*int64(factor), last*int64(factor)
		}
		if i == 0 {
			lo, hi = first, last
		}
		lo, hi = min(lo, first), max(hi, last)
	}
	if uint64(hi-lo) >= math.MaxUint32-1 {
		return false
	}
	d.coded, d.bounded, d.digits, d.lo, d.hi = true, true, digits, lo, hi
	return true
}

func (d *domain) bound(chunks []*column.Chunk) {
	lo, hi := int64(math.MaxInt64), int64(math.MinInt64)
	for _, c := range chunks {
		if c.Values.IsWide() {
			return
		}
		first, last := uncodedKeys(c)
		lo, hi = min(lo, first), max(hi, last)
	}
	d.bounded, d.lo, d.hi = true, lo, hi
}

// uncodedKeys returns the least and greatest key of a chunk, as a field that is not coded has them.
func uncodedKeys(c *column.Chunk) (lo, hi int64) {
	if c.Form == column.Plain {
		return c.Min, c.Max
	}
	lo, hi = c.Base+1, c.Base+int64(c.Top)
	if c.Type.Kind == vector.Float {
		unit := kernel.Power10(c.Digits)
		return vector.FloatKey(float64(lo) / unit), vector.FloatKey(float64(hi) / unit)
	}
	return lo, hi
}

// keysIn returns the least and greatest key of a chunk that has a value.
func (f *field) keysIn(c *column.Chunk) (lo, hi int64) {
	if !f.coded {
		return uncodedKeys(c)
	}
	factor := int64(kernel.Power10(f.digits - c.Digits))
	return (c.Base + 1) * factor, (c.Base + int64(c.Top)) * factor
}

// keyOf returns the key of a value of the field.
func (f *field) keyOf(v *vector.Vector, row int) int64 {
	switch {
	case f.typ.Kind != vector.Float:
		return v.Ints[row]
	case f.coded:
		return nearestKey(v.Floats[row], kernel.Power10(f.digits))
	}
	return vector.FloatKey(v.Floats[row])
}

// nearestKey undoes a division by unit. The product alone can be one out.
func nearestKey(value, unit float64) int64 {
	key := int64(math.Round(value * unit))
	switch back := float64(key) / unit; {
	case back < value:
		return key + 1
	case back > value:
		return key - 1
	}
	return key
}

// valuesOfKeys makes dst the values that have the given keys.
func (f *field) valuesOfKeys(dst *vector.Vector, keys []int64) {
	dst.Reset(f.typ, len(keys))
	switch {
	case f.typ.Kind != vector.Float:
		copy(dst.Ints, keys)
	case f.coded:
		unit := kernel.Power10(f.digits)
		for i, key := range keys {
			dst.Floats[i] = float64(key) / unit
		}
	default:
		for i, key := range keys {
			dst.Floats[i] = vector.FloatOfKey(key)
		}
	}
}

// valuesOfCodes makes v the values that have the given codes, and returns it.
func (f *field) valuesOfCodes(v *vector.Vector, codes []uint32) *vector.Vector {
	v.Reset(f.typ, len(codes))
	switch {
	case f.dictionary != nil:
		for i, code := range codes {
			v.Strings[i] = f.entries.At(int(code))
		}
	case f.typ.Kind == vector.Float:
		kernel.ToFloats(v.Floats, codes, f.lo-1, f.digits)
	default:
		kernel.ToInts(v.Ints, codes, f.lo-1)
	}
	v.AllowNulls()
	kernel.Zeros(v.Nulls, codes)
	return v
}

// chunkOfCodes stores the values that have the given codes.
func (f *field) chunkOfCodes(codes []uint32) *column.Chunk {
	if f.dictionary != nil {
		return column.OfCodes(f.typ, f.dictionary, codes)
	}
	return column.Encode(f.valuesOfCodes(new(vector.Vector), codes), nil)
}
