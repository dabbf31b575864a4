package vector

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strings"
)

// Vector is a run of values of one type. Its [Kind] says which slice holds them. A NULL row holds
// some value there too, which means nothing and must cause no error.
//
// A string is never changed once made, so it may be kept after its vector is reused.
type Vector struct {
	Type    Type
	Ints    []int64
	High    []int64 // the upper halves of Decimals; empty if every value fits in Ints
	Floats  []float64
	Strings []string
	Nulls   []bool // empty if no row is NULL
	ASCII   bool   // set only if every string that is not NULL is; a hint, which may be lost
}

// Resize returns s with length n and any contents, reusing its memory if that is enough.
func Resize[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

// Reset makes v a vector of n rows with any values and no NULLs, reusing its memory.
func (v *Vector) Reset(t Type, n int) {
	*v = Vector{Type: t, Ints: v.Ints[:0], High: v.High[:0], Floats: v.Floats[:0], Strings: v.Strings[:0], Nulls: v.Nulls[:0]}
	switch {
	case t.InStrings():
		v.Strings = Resize(v.Strings, n)
	case t.Kind == Float:
		v.Floats = Resize(v.Floats, n)
	default:
		v.Ints = Resize(v.Ints, n)
	}
}

// New returns a vector of n zeros or empty strings.
func New(t Type, n int) *Vector {
	v := new(Vector)
	v.Reset(t, n)
	return v
}

// Len returns the number of rows.
func (v *Vector) Len() int { return len(v.Ints) + len(v.Floats) + len(v.Strings) }

// HasNulls reports whether any row may be NULL.
func (v *Vector) HasNulls() bool { return len(v.Nulls) > 0 }

// IsNull reports whether row i is NULL.
func (v *Vector) IsNull(i int) bool { return len(v.Nulls) > 0 && v.Nulls[i] }

// AllowNulls gives v its Nulls, all false, unless it has them.
func (v *Vector) AllowNulls() {
	if !v.HasNulls() {
		v.Nulls = Resize(v.Nulls, v.Len())
		clear(v.Nulls)
	}
}

// SetNull makes row i NULL.
func (v *Vector) SetNull(i int) {
	v.AllowNulls()
	v.Nulls[i] = true
}

// IsWide reports whether any value may need more than 64 bits.
func (v *Vector) IsWide() bool { return len(v.High) > 0 }

// Widen gives v its High, unless it has it.
func (v *Vector) Widen() {
	if !v.IsWide() {
		v.High = Resize(v.High, len(v.Ints))
		for i, low := range v.Ints {
			v.High[i] = low >> 63
		}
	}
}

// Int128 returns row i of a vector held in Ints.
func (v *Vector) Int128(i int) Int128 {
	if v.IsWide() {
		return Int128{High: v.High[i], Low: uint64(v.Ints[i])}
	}
	return Wide(v.Ints[i])
}

// SetInt128 stores row i of a Decimal, and widens v if the value needs it.
func (v *Vector) SetInt128(i int, x Int128) {
	if !x.IsInt64() {
		v.Widen()
	}
	v.Ints[i] = int64(x.Low)
	if v.IsWide() {
		v.High[i] = x.High
	}
}

// Slice returns rows from to to, sharing v's memory.
func (v *Vector) Slice(from, to int) Vector {
	return Vector{
		Type: v.Type, Ints: part(v.Ints, from, to), High: part(v.High, from, to), Floats: part(v.Floats, from, to),
		Strings: part(v.Strings, from, to), Nulls: part(v.Nulls, from, to), ASCII: v.ASCII,
	}
}

func part[T any](s []T, from, to int) []T {
	if len(s) == 0 {
		return nil
	}
	return s[from:to:to]
}

// Gather makes v the given rows of src, which must not share its memory.
func (v *Vector) Gather(src *Vector, rows []uint32) {
	*v = Vector{
		Type: src.Type, Ints: gather(v.Ints, src.Ints, rows), High: gather(v.High, src.High, rows),
		Floats: gather(v.Floats, src.Floats, rows), Strings: gather(v.Strings, src.Strings, rows),
		Nulls: gather(v.Nulls, src.Nulls, rows),
	}
}

func gather[T any](dst, src []T, rows []uint32) []T {
	if len(src) == 0 {
		return dst[:0]
	}
	dst = Resize(dst, len(rows))
	for i, row := range rows {
		dst[i] = src[row]
	}
	return dst
}

// Append adds the rows of src to v, which takes its type.
func (v *Vector) Append(src *Vector) {
	had, more := v.Len(), src.Len()
	if src.HasNulls() || v.HasNulls() {
		v.AllowNulls()
		v.Nulls = append(v.Nulls, make([]bool, more)...)
		copy(v.Nulls[had:], src.Nulls)
	}
	if src.IsWide() || v.IsWide() {
		v.Widen()
		for i := range more {
			v.High = append(v.High, src.Int128(i).High)
		}
	}
	v.Type, v.ASCII = src.Type, false
	v.Ints = append(v.Ints, src.Ints...)
	v.Floats = append(v.Floats, src.Floats...)
	v.Strings = append(v.Strings, src.Strings...)
}

// Size returns the bytes that v's rows take, their strings included.
func (v *Vector) Size() int64 {
	size := 8*(len(v.Ints)+len(v.High)+len(v.Floats)) + 16*len(v.Strings) + len(v.Nulls)
	for _, s := range v.Strings {
		size += len(s)
	}
	return int64(size)
}

// Compare orders row i of a against row j of b, which have the same type and are not NULL.
// Strings compare by their bytes.
func Compare(a *Vector, i int, b *Vector, j int) int {
	switch {
	case a.Type.InStrings():
		return strings.Compare(a.Strings[i], b.Strings[j])
	case a.Type.Kind == Float:
		return cmp.Compare(FloatKey(a.Floats[i]), FloatKey(b.Floats[j]))
	}
	return a.Int128(i).Compare(b.Int128(j))
}

// IsASCII reports whether every character of s is one byte.
func IsASCII(s string) bool {
	var seen uint64
	for ; len(s) >= 8; s = s[8:] {
		seen |= binary.NativeEndian.Uint64([]byte(s[:8]))
	}
	for i := range len(s) {
		seen |= uint64(s[i])
	}
	return seen&0x8080808080808080 == 0
}
