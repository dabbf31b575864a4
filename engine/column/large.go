package column

import "unsafe"

// hugePage is the size of the large pages that Linux gives on request.
const hugePage = 2 << 20

// Large returns n zeros, in huge pages where the system has them and n is enough to fill some.
// They take far fewer faults to fill, and far fewer misses of the TLB to read at random.
func Large[T any](n int) []T {
	s := make([]T, n)
	if size := n * int(unsafe.Sizeof(*new(T))); size >= hugePage {
		adviseHuge(unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), size))
	}
	return s
}
