package protocol

import (
	"encoding/binary"
	"errors"
	"io"
)

// Output travels in chunks, each after its length, and ends with an empty one. A stream that merely
// stops could not be told from one that is complete.

type chunkWriter struct{ to io.Writer }

func (w chunkWriter) Write(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	if err := w.length(len(p)); err != nil {
		return 0, err
	}
	return w.to.Write(p)
}

func (w chunkWriter) length(n int) error {
	return binary.Write(w.to, binary.BigEndian, uint32(n))
}

type chunkReader struct {
	io.Closer
	from  io.Reader
	left  uint32 // of the current chunk
	ended bool
}

func (r *chunkReader) Read(p []byte) (int, error) {
	if r.left == 0 && !r.ended {
		if err := binary.Read(r.from, binary.BigEndian, &r.left); err != nil {
			return 0, unexpected(err)
		}
		r.ended = r.left == 0
	}
	if r.ended {
		return 0, io.EOF
	}
	n, err := r.from.Read(p[:min(uint64(len(p)), uint64(r.left))])
	r.left -= uint32(n)
	return n, unexpected(err)
}

func unexpected(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}
