package column

import (
	"math/bits"

	"github.com/allot/allot/engine/kernel"
	"github.com/allot/allot/engine/vector"
)

// Run is a run of rows as files hold them, with the NULLs left out, and perhaps with each distinct
// value written once.
type Run struct {
	Rows    int
	Present []uint64      // a mask of the rows that are not NULL; empty if none is
	Values  vector.Vector // has no Nulls
	Picks   []uint32      // for each row that is present, its row of Values; if empty, they come in order
}

// RunOf returns the rows of v as a run, which may share its memory.
func RunOf(v *vector.Vector) *Run {
	r := &Run{Rows: v.Len(), Values: *v}
	if !v.HasNulls() {
		return r
	}
	r.Present = make([]uint64, (r.Rows+63)/64)
	rows := make([]uint32, 0, r.Rows)
	for row, null := range v.Nulls {
		if !null {
			r.Present[row/64] |= 1 << (row % 64)
			rows = append(rows, uint32(row))
		}
	}
	r.Values = vector.Vector{}
	r.Values.Gather(v, rows)
	r.Values.Nulls = nil
	return r
}

// Count returns how many rows are not NULL.
func (r *Run) Count() int {
	if len(r.Present) == 0 {
		return r.Rows
	}
	return kernel.Count(r.Present)
}

// spread copies values to the rows of dst that are present, and zeroes the others.
// It returns the values that are left.
func spread[T any](dst, values []T, present []uint64) []T {
	if len(present) == 0 {
		return values[copy(dst, values):]
	}
	next := 0
	for at := 0; at < len(dst); at += 64 {
		rows, word := dst[at:min(at+64, len(dst))], present[at/64]
		if word == 1<<64-1 {
			next += copy(rows, values[next:])
			continue
		}
		clear(rows)
		for ; word != 0; word &= word - 1 {
			rows[bits.TrailingZeros64(word)] = values[next]
			next++
		}
	}
	return values[next:]
}

// nulls returns the run's NULLs as a vector holds them.
func (r *Run) nulls() []bool {
	if r.Count() == r.Rows {
		return nil
	}
	nulls := kernel.Buffer[bool](nil, r.Rows)
	for i, word := range r.Present {
		for word = ^word; word != 0; word &= word - 1 {
			nulls[:cap(nulls)][64*i+bits.TrailingZeros64(word)] = true
		}
	}
	return nulls
}
