// Package parquetfile reads the flat columns of Parquet files. It trusts nothing in them: a damaged
// file gives an error. Start reading at [Open], then [Reader.Read].
//
// It stands on parquet-go's formats and bit unpacking but has its own reader of pages, which
// allocates nothing, keeps the NULLs as the mask that they are stored as, and checks every size
// before it reserves memory.
package parquetfile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"unsafe"

	"github.com/parquet-go/parquet-go/format"
)

// Magic is how a Parquet file starts and ends.
const Magic = "PAR1"

const (
	maxFooterBytes = 256 << 20
	maxSegments    = 1 << 20
	// A row group is split into segments if it has more rows than this, or a column of more bytes.
	segmentRows  = 1 << 20
	segmentBytes = 256 << 20
)

// ErrDamaged means that a file breaks the format.
var ErrDamaged = errors.New("the Parquet file is damaged")

var errEncrypted = errors.New("the Parquet file is encrypted; write a copy that is not")

func damaged(why string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrDamaged, fmt.Sprintf(why, args...))
}

// recoverDamage turns a panic into an error. Decoders leave it to Go's bounds checks to notice data
// that ends too soon.
func recoverDamage(err *error) {
	if p := recover(); p != nil {
		*err = damaged("%v", p)
	}
}

// Layout is what a file's footer says. It is safe for concurrent use.
type Layout struct {
	Columns  []Column
	Segments []Segment

	dataEnd  int64 // where the footer starts
	size     int64
	mindsNaN bool
}

// Segment is a row group, or a part of a very large one.
type Segment struct {
	Rows int

	group       *rowGroup
	first       int64       // its first row within the group
	directories []directory // by column; only if the group is split
}

// Open reads a file's footer.
func Open(file io.ReaderAt, size int64) (_ *Layout, err error) {
	defer recoverDamage(&err)
	data, err := readFooter(file, size)
	if err != nil {
		return nil, err
	}
	var f footer
	if _, err := unmarshal(data, &f); err != nil {
		return nil, damaged("its footer cannot be decoded: %v", err)
	}
	if f.Encryption != nil {
		return nil, errEncrypted
	}
	l := &Layout{dataEnd: size - int64(len(data)+trailerBytes), size: int64(len(data)), mindsNaN: mindsNaN(f.Writer)}
	var leaves int
	if l.Columns, leaves, err = columnsOf(f.Schema); err != nil {
		return nil, err
	}
	for i := range f.Groups {
		if err := l.addGroup(&f.Groups[i], leaves); err != nil {
			return nil, err
		}
	}
	l.size += int64(len(f.Groups)*leaves)*int64(unsafe.Sizeof(columnChunk{})) +
		int64(len(l.Columns))*int64(unsafe.Sizeof(Column{})) + int64(len(l.Segments))*int64(unsafe.Sizeof(Segment{}))
	return l, nil
}

// Size returns about how many bytes of memory the layout takes.
func (l *Layout) Size() int64 { return l.size }

// trailerBytes follow the footer: its length, and the magic.
const trailerBytes = 4 + len(Magic)

func readFooter(file io.ReaderAt, size int64) ([]byte, error) {
	room := size - int64(len(Magic)+trailerBytes)
	if room < 0 {
		return nil, damaged("it has only %d bytes", size)
	}
	var trailer [trailerBytes]byte
	if _, err := file.ReadAt(trailer[:], size-int64(trailerBytes)); err != nil {
		return nil, err
	}
	length := int64(binary.LittleEndian.Uint32(trailer[:]))
	switch magic := string(trailer[4:]); {
	case magic == "PARE":
		return nil, errEncrypted
	case magic != Magic:
		return nil, damaged("it has no footer, so it is cut short, still being written, or not Parquet")
	case length > min(room, maxFooterBytes):
		return nil, damaged("its footer claims to have %d bytes", length)
	}
	data := make([]byte, length)
	_, err := file.ReadAt(data, size-int64(trailerBytes)-length)
	return data, err
}

func (l *Layout) addGroup(g *rowGroup, leaves int) error {
	if len(g.Chunks) != leaves {
		return damaged("a row group has %d columns but the schema has %d", len(g.Chunks), leaves)
	}
	var largest int64
	for _, c := range l.Columns {
		if c.Unsupported != "" {
			continue
		}
		chunk := &g.Chunks[c.leaf]
		switch {
		case chunk.OtherFile != "":
			return errors.New("the Parquet file is only a summary of other files; name those instead")
		case chunk.Meta.Values != g.Rows:
			return damaged("column %q has %d values in a row group of %d rows", c.Name, chunk.Meta.Values, g.Rows)
		case chunk.Meta.Type != c.physical && g.Rows > 0:
			return damaged("column %q is of two types", c.Name)
		}
		largest = max(largest, chunk.Meta.RawBytes)
	}
	if g.Rows == 0 {
		return nil
	}
	parts := min(max((g.Rows-1)/segmentRows, largest/segmentBytes)+1, g.Rows)
	if g.Rows < 0 || parts > int64(maxSegments-len(l.Segments)) {
		return damaged("a row group claims to have %d rows and %d bytes", g.Rows, largest)
	}
	var directories []directory
	if parts > 1 {
		directories = make([]directory, len(l.Columns))
	}
	for part := range parts {
		from, to := g.Rows*part/parts, g.Rows*(part+1)/parts
		l.Segments = append(l.Segments, Segment{Rows: int(to - from), group: g, first: from, directories: directories})
	}
	return nil
}

// start returns where a chunk's first page is. Some writers give 0 for a dictionary that they lack.
func (m *chunkMeta) start() int64 {
	if m.DictionaryOffset > 0 && (m.DictionaryOffset < m.DataOffset || m.DataOffset == 0) {
		return m.DictionaryOffset
	}
	return m.DataOffset
}

// columnsOf returns the top-level columns of a schema, which is a tree written depth first, and
// how many leaves it has.
func columnsOf(schema []format.SchemaElement) (columns []Column, leaves int, err error) {
	if len(schema) == 0 {
		return nil, 0, damaged("it has no schema")
	}
	for rest := schema[1:]; len(rest) > 0; {
		columns = append(columns, columnOf(&rest[0], leaves))
		for owed := 1; owed > 0; rest = rest[1:] {
			if len(rest) == 0 || rest[0].NumChildren.V < 0 {
				return nil, 0, damaged("its schema is cut short")
			}
			owed += int(rest[0].NumChildren.V) - 1
			if isLeaf(&rest[0]) {
				leaves++
			}
		}
	}
	if len(columns) != int(schema[0].NumChildren.V) {
		return nil, 0, damaged("its schema has %d columns but claims %d", len(columns), schema[0].NumChildren.V)
	}
	return columns, leaves, nil
}

func isLeaf(e *format.SchemaElement) bool { return e.NumChildren.V == 0 && e.Type.Valid }
