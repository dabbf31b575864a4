package column

import (
	"math"

	"github.com/allot/allot/engine/kernel"
	"github.com/allot/allot/engine/vector"
)

// block is how many rows pass through a chain of kernels at once, so as to stay in the nearest cache.
const block = 2048

// Encode copies v into a chunk of the narrowest form. Strings go into d, or are Packed if d is nil.
func Encode(v *vector.Vector, d *Dictionary) *Chunk {
	return new(Encoder).Encode(RunOf(v), Shared{Dictionary: d, Digits: new(Digits)})
}

// OfCodes returns a chunk of the entries of d with the given codes, which it copies.
func OfCodes(t vector.Type, d *Dictionary, codes []uint32) *Chunk {
	c := &Chunk{Type: t, Form: Entries, Rows: len(codes), Dictionary: d}
	_, c.Top = kernel.Extremes(codes)
	c.Codes = kernel.NewCodes(kernel.WidthFor(c.Top), c.Rows)
	kernel.Pack(c.Codes, codes)
	nulls := make([]uint64, (c.Rows+63)/64)
	kernel.Fill(nulls, c.Rows)
	kernel.KeepRange(nulls, c.Codes, 0, 0)
	c.Nulls = kernel.Count(nulls)
	return c
}

// Shared is what the chunks of one column have in common. Encoders may use it at once.
type Shared struct {
	Dictionary *Dictionary // for strings; if nil or full, they are Packed
	Digits     *Digits     // for floats
}

// Encoder makes chunks. Its zero value is ready; it keeps its working memory from one to the next.
type Encoder struct {
	scaled   []int64       // floats times a power of ten
	codes    []uint32      // of each of a run's Values
	expanded vector.Vector // a run's Values, as it picks them

	dense, spread [block + kernel.Slack]uint32
}

// Encode copies r into a chunk of the narrowest form.
func (e *Encoder) Encode(r *Run, shared Shared) *Chunk {
	c := &Chunk{Type: r.Values.Type, Rows: r.Rows, Nulls: r.Rows - r.Count()}
	c.Values.Type = c.Type
	if c.Nulls == c.Rows {
		r = &Run{Rows: r.Rows, Present: r.Present}
	}
	var narrow bool
	if c.Type.InStrings() {
		narrow = shared.Dictionary != nil && e.entries(c, r, shared)
	} else {
		narrow = e.offsets(c, r, shared)
	}
	if narrow {
		c.indexCodes()
		return c
	}
	values := &r.Values
	if len(r.Picks) > 0 {
		e.expanded.Gather(values, r.Picks)
		values = &e.expanded
	}
	c.Values.Nulls = r.nulls()
	if c.Type.InStrings() {
		c.packText(values.Strings)
	} else {
		c.copyPlain(values, r.Present)
	}
	return c
}

func (e *Encoder) entries(c *Chunk, r *Run, shared Shared) bool {
	e.codes = kernel.Buffer(e.codes, len(r.Values.Strings))
	if !shared.Dictionary.Intern(e.codes, r.Values.Strings) {
		return false
	}
	c.Form, c.Dictionary = Entries, shared.Dictionary
	if len(e.codes) > 0 {
		_, c.Top = kernel.Extremes(e.codes)
	}
	e.pack(c, r, e.lookUp(r))
	return true
}

func (e *Encoder) offsets(c *Chunk, r *Run, shared Shared) bool {
	if c.Nulls == c.Rows {
		c.Codes, c.Digits = kernel.NewCodes(1, c.Rows), shared.Digits.get()
		return true
	}
	ints, low, high, ok := e.integers(c, &r.Values, shared)
	if !ok {
		return false
	}
	c.Base, c.Top = low-1, uint32(high-low+1)
	if len(r.Picks) == 0 {
		e.pack(c, r, func(dst []uint32, from int) { kernel.Offsets(dst, ints[from:from+len(dst)], c.Base) })
		return true
	}
	e.codes = kernel.Buffer(e.codes, len(ints))
	kernel.Offsets(e.codes, ints, c.Base)
	if below, top := e.pack(c, r, e.lookUp(r)); below > 0 || top < c.Top {
		// The least or the greatest of the values is one that no row picks.
		c.Base, c.Top = c.Base+int64(below), top-below
		kernel.Offsets(e.codes, ints, c.Base)
		e.pack(c, r, e.lookUp(r))
	}
	return true
}

// integers returns v's values as integers with their extremes, if codes can span them.
func (e *Encoder) integers(c *Chunk, v *vector.Vector, shared Shared) (ints []int64, low, high int64, ok bool) {
	if c.Type.Kind == vector.Float {
		e.scaled = kernel.Buffer(e.scaled, len(v.Floats))
		c.Digits, low, high, ok = shared.Digits.scale(e.scaled, v.Floats)
		return e.scaled, low, high, ok
	}
	if needsHigh(v) {
		return nil, 0, 0, false
	}
	low, high = kernel.IntExtremes(v.Ints)
	return v.Ints, low, high, spannable(low, high)
}

// spannable reports whether codes from 1 can stand for low to high.
func spannable(low, high int64) bool {
	return low > math.MinInt64 && uint64(high-low) < math.MaxUint32
}

func needsHigh(v *vector.Vector) bool {
	for i, high := range v.High {
		if high != v.Ints[i]>>63 {
			return true
		}
	}
	return false
}

// lookUp returns a source of codes for [Encoder.pack], from those of r's Values.
func (e *Encoder) lookUp(r *Run) func([]uint32, int) {
	if len(r.Picks) == 0 {
		return func(dst []uint32, from int) { copy(dst, e.codes[from:]) }
	}
	return func(dst []uint32, from int) {
		kernel.Gather(dst, kernel.AsCodes(e.codes), r.Picks[from:from+len(dst)], 0)
	}
}

// pack gives c its Codes, and returns the least less one and the greatest, NULL aside. It has fill
// write the codes of the rows that are present, from the given one of them on.
func (e *Encoder) pack(c *Chunk, r *Run, fill func(dst []uint32, from int)) (below, top uint32) {
	if c.Codes.Width != kernel.WidthFor(c.Top) {
		c.Codes = kernel.NewCodes(kernel.WidthFor(c.Top), c.Rows)
	}
	below = math.MaxUint32
	for row, done := 0, 0; row < c.Rows; row += block {
		end := min(row+block, c.Rows)
		codes := e.dense[:end-row]
		var present []uint64
		if c.Nulls > 0 {
			present = r.Present[row/64 : (end+63)/64]
			codes = codes[:kernel.Count(present)]
		}
		if len(codes) > 0 {
			fill(codes, done)
			low, high := kernel.Extremes(codes)
			below, top, done = min(below, low), max(top, high), done+len(codes)
		}
		if len(codes) < end-row {
			spread(e.spread[:end-row], codes, present)
			codes = e.spread[:end-row]
		}
		kernel.Pack(c.Codes.Slice(row, end), codes)
	}
	return below, top
}

func (c *Chunk) copyPlain(values *vector.Vector, present []uint64) {
	c.Form, c.Digits = Plain, 0
	if c.Type.Kind == vector.Float {
		c.Values.Floats = kernel.Buffer[float64](nil, c.Rows)
		spread(c.Values.Floats, values.Floats, present)
		c.Min, c.Max = keyExtremes(values.Floats)
		return
	}
	c.Values.Ints = kernel.Buffer[int64](nil, c.Rows)
	spread(c.Values.Ints, values.Ints, present)
	if needsHigh(values) {
		c.Values.High = kernel.Buffer[int64](nil, c.Rows)
		spread(c.Values.High, values.High, present)
		return
	}
	c.Min, c.Max = kernel.IntExtremes(values.Ints)
}
