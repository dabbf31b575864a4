package table

import (
	"context"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/allot/allot/engine/column"
	"github.com/allot/allot/engine/vector"
)

// Snapshot is a table as one query sees it. All that it returns comes from the versions of the files
// that [Cache.Open] listed, and is read-only. It is safe for concurrent use until it is closed.
type Snapshot struct {
	cache   *Cache
	table   *cachedTable // nil once closed
	listing *listing
	open    descriptors
	pinned  []*cachedColumn // guarded by the cache's lock
}

// Fields returns the table's columns.
func (s *Snapshot) Fields() []Field { return s.listing.fields }

// Rows returns the number of rows.
func (s *Snapshot) Rows() int64 { return s.listing.total }

// Files returns the number of files.
func (s *Snapshot) Files() int { return len(s.listing.files) }

// Segments returns the number of rows in each segment, which is never 0.
func (s *Snapshot) Segments() []int { return s.listing.rows }

// Bounds returns what footers and partitions say of a field.
func (s *Snapshot) Bounds(field int) *Bounds { return s.listing.bounds[field]() }

// Close lets the cache evict what was pinned, and closes any files.
func (s *Snapshot) Close() {
	s.open.close()
	c, now := s.cache, time.Now()
	c.mu.Lock()
	defer c.mu.Unlock()
	if s.table == nil {
		return
	}
	for _, col := range s.pinned {
		c.unpin(&col.entry, now)
	}
	if s.listing != nil && s.listing != s.table.listing && len(s.pinned) > 0 {
		c.prune(s.table) // of what this query loaded after a later one found it out of date
	}
	c.unpin(&s.table.entry, now)
	s.table, s.pinned = nil, nil
}

func (s *Snapshot) checkSupported(fields []int) error {
	for _, field := range fields {
		if f := &s.listing.fields[field]; f.Unsupported != "" {
			return fmt.Errorf("column %q of %s cannot be read: %s", f.Name, s.open.source.Path(), f.Unsupported)
		}
	}
	return nil
}

var encoders = sync.Pool{New: func() any { return new(column.Encoder) }}

func encode(run *column.Run, shared column.Shared) *column.Chunk {
	e := encoders.Get().(*column.Encoder)
	defer encoders.Put(e)
	return e.Encode(run, shared)
}

// Read returns some fields of one segment, for a query that streams. What is not in the cache is
// decoded and not kept; its strings have a dictionary of their own, or are Packed.
func (s *Snapshot) Read(ctx context.Context, fields []int, segment int) ([]*column.Chunk, error) {
	if err := s.checkSupported(fields); err != nil {
		return nil, err
	}
	chunks, at := make([]*column.Chunk, len(fields)), s.listing.segments[segment]
	var missing, places []int
	s.cache.mu.Lock()
	for i, field := range fields {
		if col := s.table.columns[keyOf(s.listing.fields[field])]; col != nil {
			if slots := col.slots[s.listing.files[at.file]]; slots != nil {
				chunks[i] = slots[at.number].chunk
			}
		}
		if chunks[i] == nil {
			missing, places = append(missing, field), append(places, i)
		}
	}
	s.cache.mu.Unlock()
	err := s.decode(ctx, missing, segment, func(i int, run *column.Run) {
		shared := column.Shared{Digits: &s.listing.digits[missing[i]]}
		if run.Values.Type.InStrings() && run.Values.Len() <= run.Rows/2 {
			shared.Dictionary = column.NewDictionary()
			shared.Dictionary.Reserve(run.Values.Len(), 0)
		}
		chunks[places[i]] = encode(run, shared)
	})
	if err != nil {
		return nil, err
	}
	return chunks, nil
}

// decode calls use with each of some fields of a segment. If it then fails, the runs were worthless.
func (s *Snapshot) decode(ctx context.Context, fields []int, segment int, use func(i int, run *column.Run)) error {
	l := s.listing
	at := l.segments[segment]
	var columns, places []int
	var types []vector.Type
	for i, field := range fields {
		if o, t := l.origins[field][at.file], l.fields[field].Type; o.column == 0 {
			use(i, constant(o.value, t, l.rows[segment]))
		} else {
			columns, places, types = append(columns, o.column-1), append(places, i), append(types, t)
		}
	}
	if len(columns) == 0 {
		return nil
	}
	f := l.files[at.file]
	return s.open.with(ctx, f.File, func(r *os.File) error {
		return f.read(r, at.number, columns, types, func(i int, run *column.Run) { use(places[i], run) })
	})
}
