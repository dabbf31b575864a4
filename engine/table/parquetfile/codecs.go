package parquetfile

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"
)

var errLength = errors.New("it is not of the length that its header gives")

// zstdDecoder serves as many goroutines at once as there are processors.
var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true))
})

// decompress fills dst exactly. No codec is let allocate by what the data says of itself.
func decompress(codec format.CompressionCodec, dst, src []byte) error {
	if len(dst) == 0 {
		return nil
	}
	var err error
	switch codec {
	case format.Uncompressed:
		if copy(dst, src) != len(dst) {
			err = errLength
		}
	case format.Snappy:
		err = unsnappy(dst, src)
	case format.Zstd:
		err = unzstd(dst, src)
	case format.Gzip:
		err = gunzip(dst, src)
	case format.Brotli:
		err = readExactly(dst, brotli.NewReader(bytes.NewReader(src)))
	case format.Lz4Raw:
		err = unlz4(dst, src)
	case format.Lz4: // writers disagree on whether this one is framed
		if unlz4Frames(dst, src) != nil {
			err = unlz4(dst, src)
		}
	default:
		return fmt.Errorf("it is compressed with %v, which is not supported; write it with snappy or zstd", codec)
	}
	if err != nil {
		return damaged("a page cannot be decompressed: %v", err)
	}
	return nil
}

func unsnappy(dst, src []byte) error {
	if n, err := s2.DecodedLen(src); err != nil || n != len(dst) {
		return errLength
	}
	_, err := s2.Decode(dst, src)
	return err
}

func unzstd(dst, src []byte) error {
	decoder, err := zstdDecoder()
	if err != nil {
		return err
	}
	out, err := decoder.DecodeAll(src, dst[:0])
	if err == nil && len(out) != len(dst) {
		return errLength
	}
	if err == nil && &out[0] != &dst[0] {
		copy(dst, out)
	}
	return err
}

func gunzip(dst, src []byte) error {
	r, err := gzip.NewReader(bytes.NewReader(src))
	if err != nil {
		return err
	}
	return readExactly(dst, r)
}

// readExactly reads on to the end, which is where checksums are checked.
func readExactly(dst []byte, r io.Reader) error {
	if _, err := io.ReadFull(r, dst); err != nil {
		return err
	}
	if _, err := io.ReadFull(r, make([]byte, 1)); !errors.Is(err, io.EOF) {
		return cmp.Or(err, errLength)
	}
	return nil
}

func unlz4(dst, src []byte) error {
	n, err := lz4.UncompressBlock(src, dst)
	if err == nil && n != len(dst) {
		return errLength
	}
	return err
}

// unlz4Frames reads Hadoop's framing, in which each block follows its raw and its stored length.
func unlz4Frames(dst, src []byte) error {
	for len(dst) > 0 {
		if len(src) < 8 {
			return errLength
		}
		raw, stored := uint64(binary.BigEndian.Uint32(src)), uint64(binary.BigEndian.Uint32(src[4:]))
		if src = src[8:]; raw > uint64(len(dst)) || stored > uint64(len(src)) {
			return errLength
		}
		if err := unlz4(dst[:raw], src[:stored]); err != nil {
			return err
		}
		dst, src = dst[raw:], src[stored:]
	}
	return nil
}
