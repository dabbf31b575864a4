package column

import "github.com/allot/allot/engine/vector"

// Ref names string Number of list List. Unlike a string, it gives the garbage collector nothing to follow.
type Ref struct{ List, Number uint32 }

// In returns the string. The zero Ref is "", whatever the lists.
func (r Ref) In(lists []Strings) string {
	if r.List == 0 {
		return ""
	}
	return lists[r.List].At(int(r.Number))
}

// OfRefs returns a chunk of strings that stay where they are, in lists. It keeps refs and nulls, which
// may be nil.
func OfRefs(t vector.Type, lists []Strings, refs []Ref, nulls []bool) *Chunk {
	c := &Chunk{Type: t, Form: Scattered, Rows: len(refs), Values: vector.Vector{Type: t}, lists: lists, refs: refs}
	for _, null := range nulls {
		if null {
			c.Nulls++
			c.Values.Nulls = nulls
		}
	}
	return c
}
