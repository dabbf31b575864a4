// Package column holds columns in memory, in the narrow forms that kernels scan.
// Start reading at [Chunk].
package column

import (
	"github.com/allot/allot/engine/kernel"
	"github.com/allot/allot/engine/vector"
)

// Form says how a chunk holds its values.
type Form uint8

// The forms. In the first two, code 0 is NULL.
const (
	// Offsets: a value is Base + code. A Float is that divided by 10^Digits, to the last bit.
	Offsets Form = iota
	// Entries: a value is entry number code of Dictionary.
	Entries
	// Plain: the values are in Values.
	Plain
	// Packed: strings that hardly repeat are in Text, one a row, and their NULLs in Values.Nulls.
	// Codes has each one's [Chunk.Head], and 0 for NULL.
	Packed
	// Scattered: strings lie among others, and their NULLs are in Values.Nulls. See [OfRefs].
	Scattered
)

// Chunk is one column's values for a run of rows. It never changes.
// Its Codes, Values.Ints and Values.Floats have [kernel.Slack].
type Chunk struct {
	Type  vector.Type
	Form  Form
	Rows  int
	Nulls int // how many rows are NULL

	Codes      kernel.Codes
	Top        uint32 // no code is higher; in Offsets form 1 and Top both occur, unless every row is NULL
	Base       int64
	Digits     uint8 // Base + Top and Base are below 2^52 in size if the type is Float
	Dictionary *Dictionary
	masks      []uint64 // see [Chunk.MaskOf]

	Values   vector.Vector
	Min, Max int64 // of a Plain chunk's values, if they are in Ints alone; of their FloatKey if Floats

	Text   Strings
	ASCII  bool // all of Text is
	prefix string

	lists []Strings
	refs  []Ref
}

// IsCoded reports whether Codes alone tells the values apart, and NULL from them.
func (c *Chunk) IsCoded() bool { return c.Form == Offsets || c.Form == Entries }
