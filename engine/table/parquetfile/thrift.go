package parquetfile

import (
	"errors"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// These are the parts of a footer that are needed. The types of package format hold much more, and
// cannot tell a count of NULLs that is missing from one that is zero.
type (
	footer struct {
		Schema     []format.SchemaElement `thrift:"2,required"`
		Groups     []rowGroup             `thrift:"4,required"`
		Writer     string                 `thrift:"6,optional"`
		Encryption *struct{}              `thrift:"8,optional"`
	}
	rowGroup struct {
		Chunks []columnChunk `thrift:"1,required"`
		Rows   int64         `thrift:"3,required"`
	}
	columnChunk struct {
		OtherFile string    `thrift:"1,optional"`
		Meta      chunkMeta `thrift:"3,optional"`
	}
	chunkMeta struct {
		Type             format.Type             `thrift:"1,required"`
		Codec            format.CompressionCodec `thrift:"4,required"`
		Values           int64                   `thrift:"5,required"`
		RawBytes         int64                   `thrift:"6,required"`
		StoredBytes      int64                   `thrift:"7,required"`
		DataOffset       int64                   `thrift:"9,required"`
		DictionaryOffset int64                   `thrift:"11,optional"`
		Statistics       statistics              `thrift:"12,optional"`
	}
	statistics struct {
		SignedMax thrift.Null[string] `thrift:"1,optional"`
		SignedMin thrift.Null[string] `thrift:"2,optional"`
		Nulls     thrift.Null[int64]  `thrift:"3,optional"`
		Max       thrift.Null[string] `thrift:"5,optional"`
		Min       thrift.Null[string] `thrift:"6,optional"`
		NaNs      thrift.Null[int64]  `thrift:"9,optional"`
	}
)

// unmarshal decodes the struct at the start of data, whose memory it shares, and returns its length.
func unmarshal(data []byte, into any) (int, error) {
	compact := new(thrift.CompactProtocol).NewReaderFromBytes(data).(protocolReader)
	r := &waryReader{protocolReader: compact, size: len(data), open: []int32{1}}
	err := thrift.NewDecoder(r).Decode(into)
	return r.BytesRead(), err
}

// waryReader refuses what would make the decoder exhaust the heap or the stack, from which there is
// no recovering: a list longer than its input, and nesting without end.
type waryReader struct {
	protocolReader
	size int
	open []int32 // at each depth, how many structs are still to end
}

// The decoder looks for Discard to pass over the fields that it is not asked for.
type protocolReader interface {
	thrift.Reader
	Discard(n int) (int, error)
}

const maxDepth = 32

var errShape = errors.New("a structure that Parquet does not have")

func (r *waryReader) enter(structs int32) error {
	if r.open = append(r.open, structs); len(r.open) > maxDepth {
		return errShape
	}
	return nil
}

func (r *waryReader) ReadField() (thrift.Field, error) {
	field, err := r.protocolReader.ReadField()
	if err != nil {
		return field, err
	}
	switch field.Type {
	case thrift.STRUCT:
		err = r.enter(1)
	case thrift.MAP, thrift.SET:
		err = errShape
	case thrift.STOP:
		last := len(r.open) - 1
		if r.open[last]--; r.open[last] == 0 {
			r.open = r.open[:last]
		}
	default:
	}
	return field, err
}

func (r *waryReader) ReadList() (thrift.List, error) {
	list, err := r.protocolReader.ReadList()
	switch {
	case err != nil || list.Size == 0:
	case int(list.Size) > r.size-r.BytesRead(), list.Type == thrift.LIST, list.Type == thrift.SET, list.Type == thrift.MAP:
		err = errShape
	case list.Type == thrift.STRUCT:
		err = r.enter(list.Size)
	}
	return list, err
}
