package column

import (
	"sync"
	"unsafe"

	"github.com/allot/allot/engine/kernel"
)

// Slab gives memory to chunks that are dropped together. It takes it in [Large] pieces, since
// faulting in small pages can cost as much as decoding into them. It is safe for concurrent use.
// A nil Slab allocates each time.
type Slab struct {
	mu       sync.Mutex
	free     []byte
	size     int64
	expected int // how many more rows will ask
}

// largestPiece bounds what a wrong guess of the rows to come can waste.
const largestPiece = 32 << 20

// Expect says that chunks with so many more rows are about to be made.
func (s *Slab) Expect(rows int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.expected = rows
}

// Size returns the bytes taken so far, whether given out or not.
func (s *Slab) Size() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.size
}

// take returns zeroed bytes for a chunk of so many rows.
func (s *Slab) take(bytes, rows int) []byte {
	const cacheLine = 64
	bytes = (bytes + cacheLine - 1) &^ (cacheLine - 1)
	if s == nil {
		return make([]byte, bytes)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.free) < bytes {
		chunks := max(1, min(s.expected/max(rows, 1), largestPiece/bytes))
		s.free = Large[byte](chunks * bytes)
		s.size += int64(len(s.free))
	}
	s.expected -= rows
	taken := s.free[:bytes:bytes]
	s.free = s.free[bytes:]
	return taken
}

// allocate returns n zeros with [kernel.Slack], for a chunk of so many rows.
func allocate[T byte | int64 | float64](s *Slab, n, slack, rows int) []T {
	memory := s.take((n+slack)*int(unsafe.Sizeof(T(0))), rows)
	return unsafe.Slice((*T)(unsafe.Pointer(&memory[0])), n+slack)[:n]
}

func (s *Slab) codes(top uint32, rows int) kernel.Codes {
	width := kernel.WidthFor(top)
	return kernel.Codes{Width: width, Data: allocate[byte](s, rows*width, kernel.Slack*width, rows)}
}

// strings returns room for one string a row, of so many bytes in all.
func (s *Slab) strings(rows, bytes int) Strings {
	ends := 4 * (rows + 1)
	memory := s.take(ends+bytes, rows)
	return Strings{
		Ends: unsafe.Slice((*uint32)(unsafe.Pointer(&memory[0])), rows+1),
		Data: memory[ends : ends+bytes : ends+bytes],
	}
}

// Size returns the bytes that c takes, apart from its dictionary.
func (c *Chunk) Size() int64 {
	return int64(unsafe.Sizeof(*c)) + int64(cap(c.Codes.Data)) + c.Values.Size() + c.Text.size()
}

// SizeOutsideSlab returns the part of [Chunk.Size] that a slab never provides.
func (c *Chunk) SizeOutsideSlab() int64 {
	rest := c.Values
	rest.Ints, rest.Floats = nil, nil
	return int64(unsafe.Sizeof(*c)) + rest.Size()
}
