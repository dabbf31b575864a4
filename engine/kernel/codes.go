// Package kernel holds the engine's inner loops. Each is written in plain Go, and most also for
// AVX2 and AVX-512; the best that the processor has is chosen at start. Start reading at [Codes].
//
// A mask has one bit a row, row i in bit i%64 of word i/64. No kernel allocates.
package kernel

import (
	"encoding/binary"
	"unsafe"
)

// Slack is how many elements a kernel may read or overwrite beyond the length of a slice that it is
// given, masks excepted. [Buffer] and [NewCodes] allocate it; a kernel given less is slower or panics.
const Slack = 128

// Buffer returns s with length n, any contents and [Slack] to spare, reusing its memory if it can.
func Buffer[T any](s []T, n int) []T {
	if cap(s) < n+Slack {
		return make([]T, n, n+Slack)
	}
	return s[:n]
}

// Codes is a run of unsigned integers of 1, 2, 3 or 4 bytes each, little-endian.
type Codes struct {
	Width int
	Data  []byte
}

// WidthFor returns the bytes that codes up to top need.
func WidthFor(top uint32) int {
	width := 1
	for ; top > 0xFF; top >>= 8 {
		width++
	}
	return width
}

// NewCodes returns n zeros.
func NewCodes(width, n int) Codes {
	return Codes{Width: width, Data: make([]byte, n*width, (n+Slack)*width)}
}

// Len returns the number of codes.
func (c Codes) Len() int { return len(c.Data) / c.Width }

// Slice returns codes from to to.
func (c Codes) Slice(from, to int) Codes {
	return Codes{Width: c.Width, Data: c.Data[from*c.Width : to*c.Width]}
}

// At returns code i.
func (c Codes) At(i int) uint32 {
	switch c.Width {
	case 1:
		return uint32(c.Data[i])
	case 2:
		return uint32(binary.LittleEndian.Uint16(c.Data[2*i:]))
	case 3:
		return uint32(binary.LittleEndian.Uint16(c.Data[3*i:])) | uint32(c.Data[3*i+2])<<16
	}
	return binary.LittleEndian.Uint32(c.Data[4*i:])
}

// AsCodes returns the memory of v as codes of width 4.
func AsCodes(v []uint32) Codes { return Codes{Width: 4, Data: as[byte](v)} }

// as returns the memory of s as elements of another type, capacity included.
func as[To, From any](s []From) []To {
	var from From
	var to To
	have, want := int(unsafe.Sizeof(from)), int(unsafe.Sizeof(to))
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(s))), cap(s)*have/want)[:len(s)*have/want]
}

// bit compiles to a flag move, not to a branch.
func bit(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}
