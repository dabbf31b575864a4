package parquetfile

import (
	"encoding/binary"
	"unsafe"

	"github.com/parquet-go/bitpack"

	"github.com/allot/allot/engine/vector"
)

var errDeltas = damaged("a page of differences is malformed")

// decodeDeltas fills dst from the DELTA_BINARY_PACKED encoding, and returns what follows in data.
func decodeDeltas[T int32 | int64](dst []T, data []byte) ([]byte, error) {
	in := varints{data: data}
	blockValues, miniblocks, total := in.unsigned(), in.unsigned(), in.unsigned()
	last := T(in.signed())
	if in.failed || total != uint64(len(dst)) || miniblocks == 0 || blockValues == 0 || blockValues > maxPageValues ||
		blockValues%miniblocks != 0 || blockValues/miniblocks%8 != 0 {
		return nil, errDeltas
	}
	perMiniblock := int(blockValues / miniblocks)
	for dst = dst[copy(dst, []T{last}):]; len(dst) > 0; {
		least := T(in.signed())
		for _, width := range in.take(int(miniblocks)) {
			part := dst[:min(len(dst), perMiniblock)]
			if len(part) == 0 {
				break
			}
			if width > 64 || (len(part)*int(width)+7)/8 > len(in.data) {
				return nil, errDeltas
			}
			unpack(part, in.take(min(perMiniblock*int(width)/8, len(in.data))), width)
			for i, delta := range part {
				last += least + delta
				part[i] = last
			}
			dst = dst[len(part):]
		}
		if in.failed {
			return nil, errDeltas
		}
	}
	return in.data, nil
}

func unpack[T int32 | int64](dst []T, packed []byte, width uint8) {
	switch {
	case width == 0:
		clear(dst)
	case uintptr(width) <= 8*unsafe.Sizeof(dst[0]):
		bitpack.Unpack(dst, packed, uint(width))
	default: // DuckDB gives differences of 32-bit numbers a 33rd bit, which makes no difference
		var wide [256]int64
		for done := 0; done < len(dst); done += len(wide) {
			part := wide[:min(len(wide), len(dst)-done)]
			bitpack.Unpack(part, packed[done/8*int(width):], uint(width))
			for i, x := range part {
				dst[done+i] = T(x)
			}
		}
	}
}

// varints reads numbers of varying length, and remembers whether it ran out of data.
type varints struct {
	data   []byte
	failed bool
}

func (v *varints) take(n int) []byte {
	if n <= 0 || n > len(v.data) {
		v.failed = v.failed || n != 0
		return nil
	}
	taken := v.data[:n]
	v.data = v.data[n:]
	return taken
}

func (v *varints) unsigned() uint64 {
	x, n := binary.Uvarint(v.data)
	v.failed = v.take(n) == nil || v.failed
	return x
}

func (v *varints) signed() int64 {
	x := v.unsigned()
	return int64(x>>1) ^ -int64(x&1)
}

// deltaLengthStrings fills dst from the DELTA_LENGTH_BYTE_ARRAY encoding: all lengths, then all bytes.
func (r *Reader) deltaLengthStrings(dst []string, data []byte) error {
	r.lengths = vector.Resize(r.lengths, len(dst))
	data, err := decodeDeltas(r.lengths, data)
	if err != nil {
		return err
	}
	rest := asString(data)
	for i, length := range r.lengths {
		dst[i], rest = rest[:length], rest[length:]
	}
	return nil
}

// deltaStrings fills dst from the DELTA_BYTE_ARRAY encoding, in which a string starts with a part of
// the one before. It returns them laid end to end.
func (r *Reader) deltaStrings(dst []string, data []byte) ([]byte, error) {
	r.prefixes = vector.Resize(r.prefixes, len(dst))
	data, err := decodeDeltas(r.prefixes, data)
	if err == nil {
		err = r.deltaLengthStrings(dst, data)
	}
	if err != nil {
		return nil, err
	}
	size := 0
	for i, prefix := range r.prefixes {
		if size += int(prefix) + len(dst[i]); prefix < 0 || size > maxPageBytes {
			return nil, errDeltas
		}
	}
	all, previous := r.room(size)[:0], ""
	for i, prefix := range r.prefixes {
		start := len(all)
		all = append(append(all, previous[:prefix]...), dst[i]...)
		previous = asString(all[start:])
		dst[i] = previous
	}
	return all, nil
}
