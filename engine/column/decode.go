package column

import (
	"github.com/allot/allot/engine/kernel"
	"github.com/allot/allot/engine/vector"
)

// Decoder turns rows of chunks into vectors. Its zero value is ready. A result is read-only, is
// valid until the next call, and may share the chunk's memory.
type Decoder struct {
	own   vector.Vector // in the decoder's memory
	view  vector.Vector // in the chunk's
	codes []uint32
}

// Range returns rows from to to.
func (d *Decoder) Range(c *Chunk, from, to int) *vector.Vector {
	switch c.Form {
	case Plain:
		d.view = c.Values.Slice(from, to)
		return &d.view
	case Packed, Scattered:
		if d.own.Reset(c.Type, to-from); c.Form == Packed {
			c.Text.run(d.own.Strings, from)
		} else {
			for i, ref := range c.refs[from:to] {
				d.own.Strings[i] = ref.In(c.lists)
			}
		}
		if d.own.ASCII = c.ASCII; c.Nulls > 0 {
			d.own.Nulls = append(d.own.Nulls, c.Values.Nulls[from:to]...)
		}
		return &d.own
	default:
		d.codes = kernel.Buffer(d.codes, to-from)
		kernel.Widen(d.codes, c.Codes.Slice(from, to), 0)
		return d.ofCodes(c)
	}
}

// Rows returns the given rows, which may be in any order and may repeat.
func (d *Decoder) Rows(c *Chunk, rows []uint32) *vector.Vector {
	switch c.Form {
	case Plain:
		d.own.Gather(&c.Values, rows)
		return &d.own
	case Packed, Scattered:
		d.own.Gather(&c.Values, rows) // the NULLs
		if d.own.Strings = vector.Resize(d.own.Strings, len(rows)); c.Form == Packed {
			c.Text.gather(d.own.Strings, rows)
		} else {
			for i, row := range rows {
				d.own.Strings[i] = c.refs[row].In(c.lists)
			}
		}
		d.own.ASCII = c.ASCII
		return &d.own
	default:
		d.codes = kernel.Buffer(d.codes, len(rows))
		kernel.Gather(d.codes, c.Codes, rows, 0)
		return d.ofCodes(c)
	}
}

func (d *Decoder) ofCodes(c *Chunk) *vector.Vector {
	v, n := &d.own, len(d.codes)
	v.Reset(c.Type, 0)
	switch {
	case c.Form == Entries:
		v.Strings = vector.Resize(v.Strings, n)
		c.Dictionary.Strings().gather(v.Strings, d.codes)
	case c.Type.Kind == vector.Float:
		v.Floats = kernel.Buffer(v.Floats, n)
		kernel.ToFloats(v.Floats, d.codes, c.Base, c.Digits)
	default:
		v.Ints = kernel.Buffer(v.Ints, n)
		kernel.ToInts(v.Ints, d.codes, c.Base)
	}
	if c.Nulls > 0 {
		v.Nulls = kernel.Buffer(v.Nulls, n)
		kernel.Zeros(v.Nulls, d.codes)
	}
	return v
}
