// Package kernel holds the engine's inner loops. Each is written in plain Go, and most also for
// AVX2 and AVX-512; the best that the processor has is chosen at start. Start reading at [Codes],
// then level.go. The assembly is generated from the module in asm/.
//
// A mask has one bit a row, row i in bit i%64 of word i/64, and zeros after the last row. Code 0
// stands for NULL, so a code that is "shifted" by add stays 0 if it is 0, and else has add added to it,
// wrapping. No kernel allocates. Lengths are checked, but the groups and rows that index an array
// are not: the caller keeps them in range.
package kernel

//go:generate go -C asm run . -pkg kernel -out ../kernel_amd64.s -stubs ../kernel_amd64.go

import "unsafe"

// Slack is how many elements a kernel may read beyond the length of a slice that it is given, if the
// slice's capacity has them; [Indexes] and [WidenKept] may also overwrite them. [Buffer] and
// [NewCodes] allocate it. A kernel given less is only slower.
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

// AsCodes returns the memory of v as codes of width 4.
func AsCodes(v []uint32) Codes { return Codes{Width: 4, Data: as[byte](v)} }

// Len returns the number of codes.
func (c Codes) Len() int { return len(c.Data) / c.Width }

// Slice returns codes from to to.
func (c Codes) Slice(from, to int) Codes {
	return Codes{Width: c.Width, Data: c.Data[from*c.Width : to*c.Width]}
}

// At returns code i.
func (c Codes) At(i int) uint32 {
	b := c.Data[i*c.Width:]
	switch c.Width {
	case 1:
		return uint32(b[0])
	case 2:
		return uint32(b[1])<<8 | uint32(b[0])
	case 3:
		return uint32(b[2])<<16 | uint32(b[1])<<8 | uint32(b[0])
	}
	return uint32(b[3])<<24 | uint32(b[2])<<16 | uint32(b[1])<<8 | uint32(b[0])
}

// scalars returns the best scalar routines that will not read beyond the capacity of c.
func (c Codes) scalars() *scalar {
	if c.Width == 3 && cap(c.Data) == len(c.Data) {
		return plain.scalar
	}
	return best.scalar
}

// code is one code in memory. A function that is generic in it is compiled once for each width.
type code interface {
	[1]byte | [2]byte | [3]byte | [4]byte
}

func valueOf[C code](c *C) uint32 {
	p := unsafe.Pointer(c)
	switch len(*c) {
	case 1:
		return uint32(*(*uint8)(p))
	case 2:
		return uint32(*(*uint16)(p))
	case 3:
		return uint32(*(*uint16)(p)) | uint32((*[3]byte)(p)[2])<<16
	}
	return *(*uint32)(p)
}

// as returns the memory of s as elements of another type. Like valueOf, it counts on a little-endian
// processor.
func as[To, From any](s []From) []To {
	have, want := int(unsafe.Sizeof(*new(From))), int(unsafe.Sizeof(*new(To)))
	if cap(s)*have < want {
		return nil
	}
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(s))), cap(s)*have/want)[:len(s)*have/want]
}

// bit compiles to a flag move, not to a branch.
func bit(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}
