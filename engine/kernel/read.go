package kernel

import "unsafe"

// Widen writes every code, shifted. c may be dst itself, at width 4.
func Widen(dst []uint32, c Codes, add uint32) {
	dst = dst[:c.Len()]
	n := whole(len(dst), word)
	best.widen[c.Width](dst[:n], c.Data, add)
	plain.widen[c.Width](dst[n:], c.Data[n*c.Width:], add)
}

func widen[C code](dst []uint32, data []byte, add uint32) {
	codes := as[C](data)[:len(dst)]
	if add == 0 {
		for i := range codes {
			dst[i] = valueOf(&codes[i])
		}
		return
	}
	for i := range codes {
		code := valueOf(&codes[i])
		dst[i] = code + add&-uint32(bit(code != 0))
	}
}

// WidenKept writes the codes of the rows in mask, shifted and side by side, and returns how many that
// is. It is the capacity of dst that must hold them.
func WidenKept(dst []uint32, c Codes, mask []uint64, add uint32) (n int) {
	rows, set := c.Len(), Count(mask)
	if set == rows {
		Widen(dst, c, add)
		return set
	}
	words := 0
	if set >= best.manyToWiden*len(mask) && cap(dst) >= set+block {
		words = rows / word
	}
	for s := range stretches(mask[:words]) {
		n += best.widenKept[c.Width](dst[n:set], c.Data[s.row*c.Width:], s.mask, s.live, add)
	}
	rest := dst[n:set]
	Indexes(rest, mask[words:], uint32(words*word))
	Gather(rest, c, rest, add)
	return set
}

// Gather writes the codes of the given rows, shifted. dst may be rows.
func Gather(dst []uint32, c Codes, rows []uint32, add uint32) {
	dst = dst[:len(rows)]
	c.scalars().gather[c.Width](dst, c.Data, rows)
	if add != 0 {
		Widen(dst, AsCodes(dst), add)
	}
}

func gather[C code](dst []uint32, data []byte, rows []uint32) {
	codes := as[C](data)
	for i, row := range rows[:len(dst)] {
		dst[i] = valueOf(&codes[row])
	}
}

// Zeros writes whether each code is 0.
func Zeros(dst []bool, codes []uint32) {
	n := whole(len(codes), word)
	best.zeros(dst[:n], codes[:n])
	zeros(dst[n:len(codes)], codes[n:])
}

func zeros(dst []bool, codes []uint32) {
	for i, code := range codes[:len(dst)] {
		dst[i] = code == 0
	}
}

// Pack writes src, whose values fit the width, to the start of dst.
func Pack(dst Codes, src []uint32) {
	data := dst.Data[:len(src)*dst.Width]
	if dst.Width == 4 {
		copy(data, as[byte](src))
		return
	}
	n := whole(len(src), block)
	best.pack[dst.Width](data, src[:n])
	plain.pack[dst.Width](data[n*dst.Width:], src[n:])
}

func pack[C code](data []byte, src []uint32) {
	codes := as[C](data)[:len(src)]
	for i := range src {
		codes[i] = *(*C)(unsafe.Pointer(&src[i]))
	}
}
