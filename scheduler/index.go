package scheduler

import "slices"

// key orders the entries of an index: by the first word, then the second, and so on.
type key struct{ a, b, c, d uint64 }

func (k *key) less(o *key) bool {
	switch {
	case k.a != o.a:
		return k.a < o.a
	case k.b != o.b:
		return k.b < o.b
	case k.c != o.c:
		return k.c < o.c
	}
	return k.d < o.d
}

// summary is what an index knows of a run of entries, so that a search can skip all of them at once.
type summary[S any] interface {
	comparable
	of([]row[S]) S // is given at least one
}

// plain is the summary of an index that is only ever read in order.
type plain struct{}

func (plain) of([]row[plain]) plain { return plain{} }

// index is an ordered set in which the first item of a kind is found in logarithmic time. Of items
// with equal keys, the one that came first stays first. It is a B-tree, so the few siblings of a pool
// lie side by side and moving one reads none of the others' records.
type index[T any, S summary[S]] struct{ root block[S] }

// blockSize is the most rows in a block. Blocks are split when full and dropped when empty.
const blockSize = 32

type block[S summary[S]] struct {
	rows   []row[S]
	all    S
	parent *block[S]
	inner  bool // its rows stand for blocks, and not for items
}

type row[S any] struct {
	key   key // for a block: no key in it is lower, unless it is the first
	sum   S
	to    any // an item or a block
	entry any // of the item
}

// entry is an item's place in an index.
type entry[S summary[S]] struct {
	key   key
	own   S
	block *block[S] // nil while it is in no index
}

func (e *entry[S]) isIn() bool { return e.block != nil }

// total summarises every entry.
func (x *index[T, S]) total() (all S, some bool) { return x.root.all, len(x.root.rows) > 0 }

// set adds the item, or moves it to where its new key belongs.
func (x *index[T, S]) set(e *entry[S], item *T, k key, own S) {
	from := e.block
	if from != nil && e.key == k && e.own == own {
		return
	}
	if from != nil {
		if i := e.position(); e.key == k || from == x.root.leafFor(&k) {
			e.own = own
			from.rows[i].sum = own
			from.move(i, &k)
			e.key = k
			from.resummarise()
			return
		}
		x.remove(e)
	}
	b := x.root.leafFor(&k)
	e.key, e.own, e.block = k, own, b
	b.insert(b.after(&k, 0), row[S]{k, own, item, e})
}

// remove takes the entry out, if it is in.
func (x *index[T, S]) remove(e *entry[S]) {
	if b := e.block; b != nil {
		b.delete(e.position())
		e.block = nil
	}
}

// position returns the entry's row in its block.
func (e *entry[S]) position() (i int) {
	for rows := e.block.rows; rows[i].entry.(*entry[S]) != e; {
		i++
	}
	return i
}

// after returns the first row, from so far on, whose key is above k.
func (b *block[S]) after(k *key, from int) int {
	for from < len(b.rows) && !k.less(&b.rows[from].key) { // in so few rows, quicker than halving
		from++
	}
	return from
}

func (b *block[S]) child(i int) *block[S] { return b.rows[i].to.(*block[S]) }

func (b *block[S]) leafFor(k *key) *block[S] {
	for b.inner {
		b = b.child(b.after(k, 1) - 1)
	}
	return b
}

// position returns the block's row in its parent.
func (b *block[S]) position() (i int) {
	for b.parent.child(i) != b {
		i++
	}
	return i
}

// move gives a row a new key within its block.
func (b *block[S]) move(i int, k *key) {
	if b.rows[i].key == *k {
		return
	}
	moved, to := b.rows[i], b.after(k, 0)
	if moved.key = *k; to > i {
		to--
		copy(b.rows[i:], b.rows[i+1:to+1])
	} else {
		copy(b.rows[to+1:], b.rows[to:i])
	}
	b.rows[to] = moved
}

func (b *block[S]) insert(i int, r row[S]) {
	if b.rows = slices.Insert(b.rows, i, r); len(b.rows) < blockSize {
		b.resummarise()
		return
	}
	if b.parent == nil { // the root stays where it is, and its rows go down a level
		down := b.beneath(b.rows, b.inner)
		b.rows, b.inner = []row[S]{down}, true
		b = b.child(0)
	}
	const half = blockSize / 2
	right := b.parent.beneath(append(make([]row[S], 0, blockSize), b.rows[half:]...), b.inner)
	b.rows = slices.Delete(b.rows, half, blockSize)
	b.resummarise()
	b.parent.insert(b.position()+1, right)
}

// beneath makes a child block of some rows, and returns the row that stands for it.
func (b *block[S]) beneath(rows []row[S], inner bool) row[S] {
	made := &block[S]{rows: rows, all: b.all.of(rows), parent: b, inner: inner}
	for i := range rows {
		if inner {
			made.child(i).parent = made
		} else {
			rows[i].entry.(*entry[S]).block = made
		}
	}
	return row[S]{key: rows[0].key, sum: made.all, to: made}
}

func (b *block[S]) delete(i int) {
	switch b.rows = slices.Delete(b.rows, i, i+1); {
	case len(b.rows) > 0:
		b.resummarise()
	case b.parent != nil:
		b.parent.delete(b.position())
	default:
		b.inner = false
	}
}

// resummarise mends the summaries from b upwards, for as long as they change.
func (b *block[S]) resummarise() {
	for {
		all := b.all.of(b.rows)
		if all == b.all {
			return
		}
		if b.all = all; b.parent == nil {
			return
		}
		b.parent.rows[b.position()].sum = all
		b = b.parent
	}
}

// first returns the item with the lowest key, and that key; or nil.
func (x *index[T, S]) first() (*T, *key) {
	b := &x.root
	for b.inner {
		b = b.child(0)
	}
	if len(b.rows) == 0 {
		return nil, nil
	}
	return b.rows[0].to.(*T), &b.rows[0].key
}

// find returns the first item that accept takes, or nil. It passes over entries, and whole runs of
// them, whose summary fails may. The index must not change meanwhile.
func (x *index[T, S]) find(may func(*S) bool, accept func(*T) bool) *T {
	return x.search(&x.root, 1, may, accept)
}

// findLast is find from the other end.
func (x *index[T, S]) findLast(may func(*S) bool, accept func(*T) bool) *T {
	return x.search(&x.root, -1, may, accept)
}

func (x *index[T, S]) search(b *block[S], step int, may func(*S) bool, accept func(*T) bool) *T {
	if len(b.rows) == 0 || !may(&b.all) {
		return nil
	}
	for i := max(0, -step*(len(b.rows)-1)); uint(i) < uint(len(b.rows)); i += step {
		switch r := &b.rows[i]; {
		case !may(&r.sum):
		case b.inner:
			if found := x.search(b.child(i), step, may, accept); found != nil {
				return found
			}
		case accept(r.to.(*T)):
			return r.to.(*T)
		}
	}
	return nil
}

// each visits every item in order.
func (x *index[T, S]) each(visit func(*T)) {
	x.find(always, func(item *T) bool { visit(item); return false })
}

func always[T any](*T) bool { return true }

// calendar is an index by time.
type calendar[T any] struct{ index[T, plain] }

// date puts the item down for that time; Never strikes it out.
func (c *calendar[T]) date(e *entry[plain], item *T, at Time) {
	if at == Never {
		c.remove(e)
		return
	}
	c.set(e, item, key{a: ordered(int64(at))}, plain{})
}

// next returns the earliest item and its time, which is Never if there is none.
func (c *calendar[T]) next() (*T, Time) {
	item, k := c.first()
	if item == nil {
		return nil, Never
	}
	return item, Time(k.a ^ 1<<63)
}

// ordered maps an integer to a word of a key.
func ordered(n int64) uint64 { return uint64(n) ^ 1<<63 }
