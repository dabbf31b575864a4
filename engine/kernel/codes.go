// Package kernel holds the engine's inner loops. Each is written in plain Go, and most also for
// AVX2 and AVX-512; the best that the processor has is chosen at start. Start reading at [Codes].
//
// A mask has one bit a row, row i in bit i%64 of word i/64. No kernel allocates.
package kernel

import "encoding/binary"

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
	at := i * c.Width
	return binary.LittleEndian.Uint32(c.Data[at:at+4]) & (1<<(8*c.Width) - 1)
}
