package parquetfile

import (
	"encoding/binary"
	"fmt"
	"unicode/utf8"
	"unsafe"

	"github.com/parquet-go/parquet-go/format"

	"github.com/allot/allot/engine/vector"
)

var errTooFew = damaged("a page has too few values")

func (r *Reader) unknownEncoding(encoding format.Encoding) error {
	return fmt.Errorf("it holds %v in encoding %d (%v), which is not supported", r.column.physical, encoding, encoding)
}

// addValues appends n values that are not picked from a dictionary.
func (r *Reader) addValues(encoding format.Encoding, data []byte, n int) error {
	c := r.column
	if n == 0 {
		return nil
	}
	if c.width > 0 {
		raw, err := r.plainForm(encoding, data, n)
		if err != nil {
			return err
		}
		return c.convert(&r.values, raw, c.width)
	}
	if c.Type.InStrings() {
		return r.addStrings(&r.values.Strings, encoding, data, n)
	}
	r.strings = r.strings[:0]
	err := r.addStrings(&r.strings, encoding, data, n)
	for i := 0; i < n && err == nil; i++ {
		err = appendBigEndian(&r.values, unsafe.Slice(unsafe.StringData(r.strings[i]), len(r.strings[i])))
	}
	return err
}

// plainForm returns n values of a fixed width as a [converter] takes them.
func (r *Reader) plainForm(encoding format.Encoding, data []byte, n int) (raw []byte, err error) {
	physical, size := r.column.physical, n*r.column.width
	switch {
	case physical == format.Boolean:
		return r.booleans(encoding, data, n)
	case encoding == format.Plain && size <= len(data):
		return data[:size], nil
	case encoding == format.ByteStreamSplit && size == len(data):
		raw = r.room(size)
		interleave(raw, data, n)
	case encoding == format.Plain, encoding == format.ByteStreamSplit:
		err = errTooFew
	case encoding == format.DeltaBinaryPacked && physical == format.Int32:
		raw = r.room(size)
		_, err = decodeDeltas(view[int32](raw), data)
	case encoding == format.DeltaBinaryPacked && physical == format.Int64:
		raw = r.room(size)
		_, err = decodeDeltas(view[int64](raw), data)
	case encoding == format.DeltaByteArray && physical == format.FixedLenByteArray:
		r.strings = vector.Resize(r.strings, n)
		if raw, err = r.deltaStrings(r.strings, data); err == nil && len(raw) != size {
			err = errDeltas
		}
	default:
		err = r.unknownEncoding(encoding)
	}
	return raw, err
}

// interleave undoes BYTE_STREAM_SPLIT, which holds the first byte of all n values, then the second.
func interleave(dst, streams []byte, n int) {
	width, b := len(dst)/n, 0
	for ; b+4 <= width; b += 4 {
		s0, s1, s2, s3 := streams[b*n:][:n], streams[(b+1)*n:][:n], streams[(b+2)*n:][:n], streams[(b+3)*n:][:n]
		for i := range s0 {
			binary.LittleEndian.PutUint32(dst[i*width+b:], uint32(s0[i])|uint32(s1[i])<<8|uint32(s2[i])<<16|uint32(s3[i])<<24)
		}
	}
	for ; b < width; b++ {
		for i, x := range streams[b*n:][:n] {
			dst[i*width+b] = x
		}
	}
}

func (r *Reader) booleans(encoding format.Encoding, data []byte, n int) ([]byte, error) {
	switch encoding {
	case format.Plain:
	case format.RLE:
		runs, _ := cutSized(data)
		r.flags.reset(n)
		if _, err := r.flags.addRuns(runs, n); err != nil {
			return nil, err
		}
		data = unsafe.Slice((*byte)(unsafe.Pointer(&r.flags.words[0])), 8*len(r.flags.words))
	default:
		return nil, r.unknownEncoding(encoding)
	}
	raw := r.room(n)
	for i := range raw {
		raw[i] = data[i>>3] >> (i & 7) & 1
	}
	return raw, nil
}

// cutSized cuts off the first part of data, which follows its length in 4 bytes.
func cutSized(data []byte) (part, rest []byte) {
	end := 4 + int(binary.LittleEndian.Uint32(data))
	rest = data[end:]
	return data[4:end], rest
}

// addStrings appends n strings, which are valid until the next Read.
func (r *Reader) addStrings(to *[]string, encoding format.Encoding, data []byte, n int) (err error) {
	if encoding == format.Plain && n > len(data)/4 {
		return errTooFew
	}
	dst := extend(to, n)
	switch encoding {
	case format.Plain:
		// Lengths under 128 are ASCII, and then the page is valid UTF-8 only if each string is.
		if lengths := plainStrings(dst, data); lengths < utf8.RuneSelf && r.column.Type.Kind == vector.Text && utf8.Valid(data) {
			return nil
		}
	case format.DeltaLengthByteArray:
		err = r.deltaLengthStrings(dst, data)
	case format.DeltaByteArray:
		_, err = r.deltaStrings(dst, data)
	default:
		err = r.unknownEncoding(encoding)
	}
	if err != nil {
		return err
	}
	return checkText(r.column.Type, dst)
}

// plainStrings fills dst with strings that each follow their length, and returns the union of the lengths' bits.
func plainStrings(dst []string, data []byte) (lengths uint32) {
	all, at := asString(data), 0
	for i := range dst {
		length := binary.LittleEndian.Uint32(data[at : at+4])
		lengths |= length
		at += 4 + int(length)
		dst[i] = all[at-int(length) : at]
	}
	return lengths
}
