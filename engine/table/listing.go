package table

import (
	"context"
	"slices"
	"sync"
	"unsafe"

	"github.com/allot/allot/engine/column"
	"github.com/allot/allot/engine/table/parquetfile"
	"github.com/allot/allot/engine/vector"
	"github.com/allot/allot/engine/work"
)

// A listing is a table as it is for one set of versions of its files. It never changes.
type listing struct {
	files    []*file
	fields   []Field
	origins  [][]origin // by field, then file
	segments []segment
	rows     []int // by segment
	total    int64
	bounds   []func() *Bounds // by field
	digits   []column.Digits  // by field
	size     int64
}

// A segment is the one with the given number in the file with the given number.
type segment struct{ file, number int }

func (l *listing) matches(files []File) bool {
	return l != nil && slices.EqualFunc(l.files, files, func(had *file, is File) bool { return had.File == is })
}

// newListing reads the layouts of those files that old, which may be nil, does not have.
func newListing(ctx context.Context, source Source, team work.Team, files []File, old *listing) (*listing, error) {
	known := map[File]*file{}
	if old != nil {
		for _, f := range old.files {
			known[f.File] = f
		}
	}
	l := &listing{files: make([]*file, len(files))}
	var unread []*file
	for i, f := range files {
		if l.files[i] = known[f]; l.files[i] == nil {
			l.files[i] = &file{File: f}
			unread = append(unread, l.files[i])
		}
	}
	err := readLayouts(ctx, source, team, unread)
	if err == nil {
		l.fields, l.origins, err = unify(source.Path(), l.files)
	}
	if err != nil {
		return nil, err
	}
	for i, f := range l.files {
		l.size += f.size + int64(len(l.fields))*int64(unsafe.Sizeof(origin{}))
		for number, rows := range f.segments {
			l.segments, l.rows = append(l.segments, segment{file: i, number: number}), append(l.rows, rows)
			l.total += int64(rows)
		}
	}
	l.digits = make([]column.Digits, len(l.fields))
	for field := range l.fields {
		l.bounds = append(l.bounds, sync.OnceValue(func() *Bounds { return l.findBounds(field) }))
	}
	return l, nil
}

func (l *listing) findBounds(field int) *Bounds {
	t, n := l.fields[field].Type, len(l.segments)
	b := &Bounds{Min: vector.Vector{Type: t}, Max: vector.Vector{Type: t}, NoNulls: make([]bool, n), OnlyNulls: make([]bool, n)}
	unknown := vector.New(t, 1)
	unknown.SetNull(0)
	add := func(to, bound *vector.Vector) {
		if bound.Len() == 0 || widen(bound, t) != nil {
			bound = unknown
		}
		to.Append(bound)
	}
	for i, s := range l.segments {
		stats := l.stats(field, s)
		add(&b.Min, &stats.Min)
		add(&b.Max, &stats.Max)
		b.NoNulls[i], b.OnlyNulls[i] = stats.NoNulls, stats.OnlyNulls
	}
	return b
}

func (l *listing) stats(field int, s segment) parquetfile.Stats {
	switch f, o := l.files[s.file], l.origins[field][s.file]; {
	case l.fields[field].Unsupported != "":
		return parquetfile.Stats{}
	case o.value != nil:
		return parquetfile.Stats{Min: *o.value, Max: *o.value, NoNulls: true}
	case o.column == 0 || f.fields[o.column-1].Type.Kind == vector.Null:
		return parquetfile.Stats{OnlyNulls: true}
	case f.parquet != nil:
		return f.parquet.Stats(s.number, o.column-1)
	}
	return parquetfile.Stats{}
}
