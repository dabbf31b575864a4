package column

import "unsafe"

// Large returns n zeros for a table that is read at random. If it is large it asks for huge pages,
// which miss the TLB less. Memory that is written once and read in order is better off without: a
// virtual machine's host takes free huge pages back, and is slow to return them.
func Large[T any](n int) []T {
	const hugePage = 2 << 20
	s := make([]T, n)
	if size := n * int(unsafe.Sizeof(s[0])); size >= 2*hugePage {
		adviseHuge(unsafe.Slice((*byte)(unsafe.Pointer(&s[0])), size))
	}
	return s
}

// Size returns the bytes that c takes, apart from its dictionary or lists.
func (c *Chunk) Size() int64 {
	return int64(unsafe.Sizeof(*c)) + int64(cap(c.Codes.Data)) + c.Values.Size() + c.Text.Size() + 8*int64(cap(c.refs)+cap(c.masks))
}
