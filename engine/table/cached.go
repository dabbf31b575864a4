package table

import (
	"github.com/allot/allot/engine/column"
	"github.com/allot/allot/engine/vector"
)

// A columnKey names a column of a table. New files may widen its type, and then it is another.
type columnKey struct {
	name string
	t    vector.Type
}

func keyOf(f Field) columnKey { return columnKey{name: f.Name, t: f.Type} }

// A cachedColumn is the chunks of one column that have been loaded, from any versions of any files.
type cachedColumn struct {
	entry
	key        columnKey
	slots      map[*file][]slot // by the number of a segment in its file
	rows       int64            // in the chunks of slots
	chunkBytes int64            // of those chunks
	stale      int64            // rows that have left slots, whose strings may linger in the dictionary

	strings stringPolicy
}

type slot struct {
	chunk   *column.Chunk
	loading chan struct{} // if someone is making the chunk: closed when they succeed or fail
}

// column finds or adds a column of t.
func (c *Cache) column(t *cachedTable, key columnKey) *cachedColumn {
	col := t.columns[key]
	if col == nil {
		col = &cachedColumn{key: key, slots: map[*file][]slot{}, strings: stringPolicy{cyclic: t.cyclic[key]}}
		if t.place != nil {
			t.columns[key] = col
			c.add(&col.entry, func() { delete(t.columns, key) })
		}
	}
	return col
}

func (c *cachedColumn) slotsOf(f *file) []slot {
	slots, ok := c.slots[f]
	if !ok {
		slots = make([]slot, len(f.segments))
		c.slots[f] = slots
	}
	return slots
}

// keepOnly lets go of the chunks of other files. It reports whether the column is still worth its memory.
func (c *cachedColumn) keepOnly(files map[*file]bool) bool {
	for f, slots := range c.slots {
		if files[f] {
			continue
		}
		for _, s := range slots {
			if s.chunk != nil {
				c.rows -= int64(s.chunk.Rows)
				c.stale += int64(s.chunk.Rows)
				c.chunkBytes -= s.chunk.Size()
			}
		}
		delete(c.slots, f)
	}
	return c.rows > 0 && (c.stale <= c.rows || c.strings.dictionary.Load() == nil)
}

// A cost is what a column has been seen to take.
type cost struct {
	perRow     float64
	dictionary int64
}

// count notes a new chunk, and returns what the column costs so far.
func (c *cachedColumn) count(chunk *column.Chunk) cost {
	c.rows += int64(chunk.Rows)
	c.chunkBytes += chunk.Size()
	return cost{perRow: float64(c.chunkBytes) / float64(c.rows), dictionary: max(c.dictionarySize(), c.strings.expected.Load())}
}

func (c *cachedColumn) size() int64 { return c.chunkBytes + c.dictionarySize() }

func (c *cachedColumn) dictionarySize() int64 {
	if d := c.strings.dictionary.Load(); d != nil {
		return d.Size()
	}
	return 0
}
