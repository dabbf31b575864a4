package table

import (
	"context"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/allot/allot/engine/column"
	"github.com/allot/allot/engine/kernel"
	"github.com/allot/allot/engine/table/csvfile"
	"github.com/allot/allot/engine/table/parquetfile"
	"github.com/allot/allot/engine/vector"
	"github.com/allot/allot/engine/work"
)

// A file is one version of a file, with its layout. It does not change once it is part of a table.
type file struct {
	File
	// One of these two is set.
	parquet *parquetfile.Layout
	csv     *csvfile.Layout

	fields   []Field
	segments []int // the rows in each
	size     int64 // of all this, in memory
}

func startsAsParquet(r io.ReaderAt) bool {
	var start [len(parquetfile.Magic)]byte
	_, err := r.ReadAt(start[:], 0)
	return err == nil && string(start[:]) == parquetfile.Magic
}

// readLayouts fills in new files.
func readLayouts(ctx context.Context, source Source, team work.Team, files []*file) error {
	if err := settle(ctx, files); err != nil {
		return err
	}
	open := descriptors{source: source}
	defer open.close()
	read := func(f *file, team work.Team) error {
		return open.with(ctx, f.File, func(r *os.File) error { return f.readLayout(ctx, team, r) })
	}
	// A footer or a small CSV file is one task; a large CSV file is work for the whole team.
	const large = 4 << 20
	var small []*file
	for _, f := range files {
		if namedParquet(f.Path) || f.Version.Size < large {
			small = append(small, f)
		} else if err := read(f, team); err != nil {
			return err
		}
	}
	return team.Each(ctx, len(small), func(_, i int) error { return read(small[i], work.Team{Size: 1}) })
}

func (f *file) readLayout(ctx context.Context, team work.Team, r io.ReaderAt) (err error) {
	const perFile, perColumn, perSegment = 512, 128, 64
	if namedParquet(f.Path) || startsAsParquet(r) {
		err = f.readFooter(r)
	} else {
		err = f.scanCSV(ctx, team, r)
	}
	f.size += int64(perFile + len(f.Path) + perColumn*len(f.fields) + perSegment*len(f.segments))
	return err
}

func (f *file) readFooter(r io.ReaderAt) (err error) {
	if f.parquet, err = parquetfile.Open(r, f.Version.Size); err != nil {
		return err
	}
	for _, c := range f.parquet.Columns {
		f.fields = append(f.fields, Field{Name: c.Name, Type: c.Type, Unsupported: c.Unsupported})
	}
	for _, s := range f.parquet.Segments {
		f.segments = append(f.segments, s.Rows)
	}
	f.size = f.parquet.Size()
	return nil
}

func (f *file) scanCSV(ctx context.Context, team work.Team, r io.ReaderAt) (err error) {
	if f.csv, err = csvfile.Scan(ctx, team, r, f.Version.Size); err != nil {
		return err
	}
	for i, name := range f.csv.Names {
		f.fields = append(f.fields, Field{Name: name, Type: f.csv.Types[i], Note: f.csv.Notes[i]})
	}
	for _, s := range f.csv.Segments {
		f.segments = append(f.segments, s.Rows)
	}
	return nil
}

var parquetReaders = sync.Pool{New: func() any { return new(parquetfile.Reader) }}

// read decodes some columns of a segment as the given types. It calls use with each in turn, which
// must not keep the run.
func (f *file) read(r io.ReaderAt, segment int, columns []int, as []vector.Type, use func(i int, run *column.Run)) error {
	if f.csv != nil {
		vectors, err := f.csv.Read(r, segment, columns, as)
		for i := 0; i < len(vectors) && err == nil; i++ {
			use(i, column.RunOf(&vectors[i]))
		}
		return err
	}
	reader := parquetReaders.Get().(*parquetfile.Reader)
	defer parquetReaders.Put(reader)
	for i, c := range columns {
		if f.fields[c].Type.Kind == vector.Null {
			use(i, constant(nil, as[i], f.segments[segment]))
			continue
		}
		run, err := reader.Read(r, f.parquet, segment, c)
		if err == nil {
			err = widen(&run.Values, as[i])
		}
		if err != nil {
			return fmt.Errorf("column %q: %w", f.fields[c].Name, err)
		}
		use(i, run)
	}
	return nil
}

// constant returns a run in which every row is the one row of value, or NULL if that is nil.
func constant(value *vector.Vector, t vector.Type, rows int) *column.Run {
	if value == nil {
		return &column.Run{Rows: rows, Present: make([]uint64, (rows+63)/64), Values: vector.Vector{Type: t}}
	}
	return &column.Run{Rows: rows, Values: *value, Picks: kernel.Buffer[uint32](nil, rows)}
}
