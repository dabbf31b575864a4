package table

import (
	"cmp"
	"container/list"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/allot/allot/engine/work"
)

// maxTables is how many tables are remembered, however little memory they take.
const maxTables = 1024

// Cache keeps the footers and the columns of tables, up to a size, and drops the least recently
// used first. It is safe for concurrent use.
type Cache struct {
	capacity int64

	mu     sync.Mutex // guards the rest, and all tables and columns
	used   int64
	tables map[string]*cachedTable
	order  list.List // of *entry, the last used first; a table comes before its columns
}

// An entry is something that takes room in the cache: a table's listing, or one of its columns.
type entry struct {
	bytes    int64
	pins     int // the snapshots that use it; it is not evicted while there are any
	lastUsed time.Time
	place    *list.Element // nil once dropped; the bytes are then counted until the last pin goes
	forget   func()        // takes it out of whatever holds it
}

type cachedTable struct {
	entry
	listing  *listing
	updating chan struct{} // a lock, so that new footers are read once
	columns  map[columnKey]*cachedColumn
	costs    map[columnKey]cost // of columns that were ever loaded, or tried
	cyclic   map[columnKey]bool // see [landmark]
}

// NewCache returns a cache of so many bytes.
func NewCache(bytes int64) *Cache {
	return &Cache{capacity: bytes, tables: map[string]*cachedTable{}}
}

// Capacity returns the bytes that the cache may hold.
func (c *Cache) Capacity() int64 { return c.capacity }

// Open returns the table as it is now. It lists the files every time, and reads the footers of
// those that are new. The caller closes the snapshot.
func (c *Cache) Open(ctx context.Context, source Source, team work.Team) (s *Snapshot, err error) {
	const attempts = 3
	for range attempts {
		if s, err = c.open(ctx, source, team); !errors.Is(err, ErrChanged) {
			break
		}
	}
	return s, err
}

func (c *Cache) open(ctx context.Context, source Source, team work.Team) (*Snapshot, error) {
	files, err := source.List(ctx)
	if err != nil {
		return nil, err
	}
	s := &Snapshot{cache: c, open: descriptors{source: source}}
	c.mu.Lock()
	s.table = c.table(source.Path())
	s.listing = s.table.listing
	c.mu.Unlock()
	if !s.listing.matches(files) {
		if s.listing, err = c.update(ctx, s.table, source, team, files); err != nil {
			s.Close()
			return nil, err
		}
	}
	return s, nil
}

// table finds or adds a table, and pins it.
func (c *Cache) table(path string) *cachedTable {
	t := c.tables[path]
	if t == nil {
		c.evictTables()
		t = &cachedTable{
			updating: make(chan struct{}, 1), columns: map[columnKey]*cachedColumn{},
			costs: map[columnKey]cost{}, cyclic: map[columnKey]bool{},
		}
		c.tables[path] = t
		c.add(&t.entry, func() {
			delete(c.tables, path)
			for _, column := range t.columns {
				c.drop(&column.entry)
			}
		})
	}
	t.pins++
	return t
}

func (c *Cache) evictTables() {
	if len(c.tables) < maxTables {
		return
	}
	var oldest *cachedTable
	for _, t := range c.tables {
		if t.pins == 0 && (oldest == nil || t.lastUsed.Before(oldest.lastUsed)) {
			oldest = t
		}
	}
	if oldest != nil {
		c.drop(&oldest.entry)
	}
}

// update gives t the listing of files.
func (c *Cache) update(ctx context.Context, t *cachedTable, source Source, team work.Team, files []File) (*listing, error) {
	select {
	case t.updating <- struct{}{}:
		defer func() { <-t.updating }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if t.listing.matches(files) {
		return t.listing, nil
	}
	l, err := newListing(ctx, source, team, files, t.listing)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	t.listing = l
	c.prune(t)
	if !c.resize(&t.entry, l.size) {
		c.drop(&t.entry)
	}
	return l, nil
}

// prune drops what t holds of files and fields that it no longer has.
func (c *Cache) prune(t *cachedTable) {
	files, keys := map[*file]bool{}, map[columnKey]bool{}
	for _, f := range t.listing.files {
		files[f] = true
	}
	for _, f := range t.listing.fields {
		keys[keyOf(f)] = true
	}
	clear(t.costs)
	for key, column := range t.columns {
		if !keys[key] || !column.keepOnly(files) {
			c.drop(&column.entry)
		} else {
			c.resize(&column.entry, min(column.size(), column.bytes))
		}
	}
}

func (c *Cache) add(e *entry, forget func()) {
	e.place, e.forget, e.lastUsed = c.order.PushFront(e), forget, time.Now()
}

func (c *Cache) drop(e *entry) {
	if e.place != nil {
		c.order.Remove(e.place)
		e.place = nil
		e.forget()
	}
	if e.pins == 0 {
		c.used -= e.bytes
		e.bytes = 0
	}
}

func (c *Cache) unpin(e *entry, now time.Time) {
	e.pins--
	if e.place == nil || e.bytes == 0 && e.pins == 0 {
		c.drop(e)
		return
	}
	e.lastUsed = now
	c.order.MoveToFront(e.place)
}

// resize gives an entry a new size, evicting others if it grows, as only a pinned one may. It reports false, and changes
// nothing, if there cannot be room.
func (c *Cache) resize(e *entry, bytes int64) bool {
	if !c.makeRoom(bytes - e.bytes) {
		return false
	}
	c.used += bytes - e.bytes
	e.bytes = bytes
	return true
}

// couldFit reports whether evicting would make room for so many more bytes.
func (c *Cache) couldFit(bytes int64) bool {
	free := c.capacity - c.used
	for at := c.order.Back(); at != nil && free < bytes; at = at.Prev() {
		if e := at.Value.(*entry); e.pins == 0 {
			free += e.bytes
		}
	}
	return free >= bytes
}

func (c *Cache) makeRoom(bytes int64) bool {
	if !c.couldFit(bytes) {
		return false
	}
	for c.capacity-c.used < bytes {
		at := c.order.Back()
		for at.Value.(*entry).pins > 0 {
			at = at.Prev()
		}
		c.drop(at.Value.(*entry))
	}
	return true
}

// Forget drops all that is kept of the table with the given [Source.Path]. Queries that are using
// it carry on.
func (c *Cache) Forget(path string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if t := c.tables[path]; t != nil {
		c.drop(&t.entry)
	}
}

// Usage is what the cache holds of one column.
type Usage struct {
	Path, Column string
	Bytes, Rows  int64
	LastUsed     time.Time
}

// Usage returns the columns in the cache, by path and name.
func (c *Cache) Usage() []Usage {
	c.mu.Lock()
	defer c.mu.Unlock()
	var all []Usage
	for path, t := range c.tables {
		for key, column := range t.columns {
			if column.rows > 0 {
				all = append(all, Usage{Path: path, Column: key.name, Bytes: column.bytes, Rows: column.rows, LastUsed: column.lastUsed})
			}
		}
	}
	slices.SortFunc(all, func(a, b Usage) int { return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Column, b.Column)) })
	return all
}

// Used returns the bytes that the cache holds: those of [Cache.Usage], and footers.
func (c *Cache) Used() int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.used
}
