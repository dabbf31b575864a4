package scheduler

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
	with(S) S
}

// plain is the summary of an index that is only ever read in order.
type plain struct{}

func (plain) with(plain) plain { return plain{} }

// index is an ordered set in which the first item of a kind is found in logarithmic time. It is a
// treap whose entries live inside the items, so that moving one allocates nothing.
type index[T any, S summary[S]] struct {
	root *entry[T, S]
	seed uint32
}

// entry is an item's place in an index.
type entry[T any, S summary[S]] struct {
	key                 key
	left, right, parent *entry[T, S]
	item                *T // nil while it is in no index
	own, all            S  // of the item, and of the subtree
	priority            uint32
}

// total summarises every entry.
func (x *index[T, S]) total() (all S, some bool) {
	if x.root == nil {
		return all, false
	}
	return x.root.all, true
}

// set adds the item, or moves it to where its new key belongs.
func (x *index[T, S]) set(e *entry[T, S], item *T, k key, own S) {
	if e.item != nil && e.key == k {
		if e.own != own {
			e.own = own
			e.resummarise()
		}
		return
	}
	x.remove(e)
	x.seed = x.seed*1664525 + 1013904223 // a fixed sequence, so that every run has the same shape
	e.key, e.item, e.own, e.all, e.priority = k, item, own, own, x.seed

	link := &x.root
	for *link != nil {
		e.parent = *link
		if link = &e.parent.right; k.less(&e.parent.key) {
			link = &e.parent.left
		}
	}
	*link = e
	for e.parent != nil && e.parent.priority < e.priority {
		lowered := e.parent
		x.lift(e)
		lowered.summarise()
	}
	e.summarise()
	e.parent.resummarise()
}

// remove takes the entry out, if it is in.
func (x *index[T, S]) remove(e *entry[T, S]) {
	if e.item == nil {
		return
	}
	above := e.parent
	for e.left != nil && e.right != nil {
		if e.left.priority > e.right.priority {
			x.lift(e.left)
		} else {
			x.lift(e.right)
		}
	}
	child := e.left
	if child == nil {
		child = e.right
	}
	x.replace(e, child)
	for lifted := e.parent; lifted != above; lifted = lifted.parent {
		lifted.summarise()
	}
	above.resummarise()
	e.left, e.right, e.parent, e.item = nil, nil, nil, nil
}

// lift rotates e above its parent. The caller mends the summaries.
func (x *index[T, S]) lift(e *entry[T, S]) {
	parent := e.parent
	x.replace(parent, e)
	var moved *entry[T, S]
	if parent.left == e {
		moved = e.right
		parent.left, e.right = moved, parent
	} else {
		moved = e.left
		parent.right, e.left = moved, parent
	}
	if parent.parent = e; moved != nil {
		moved.parent = parent
	}
}

// replace hangs e, which may be nil, where old hangs.
func (x *index[T, S]) replace(old, e *entry[T, S]) {
	switch {
	case old.parent == nil:
		x.root = e
	case old.parent.left == old:
		old.parent.left = e
	default:
		old.parent.right = e
	}
	if e != nil {
		e.parent = old.parent
	}
}

func (e *entry[T, S]) summarise() (changed bool) {
	all := e.own
	if e.left != nil {
		all = all.with(e.left.all)
	}
	if e.right != nil {
		all = all.with(e.right.all)
	}
	changed, e.all = all != e.all, all
	return changed
}

// resummarise mends the summaries from e upwards, for as long as they change.
func (e *entry[T, S]) resummarise() {
	for e != nil && e.summarise() {
		e = e.parent
	}
}

// first returns the entry with the lowest key, or nil.
func (x *index[T, S]) first() *entry[T, S] {
	e := x.root
	for e != nil && e.left != nil {
		e = e.left
	}
	return e
}

// find returns the first item that accept takes, or nil. It passes over entries, and whole runs of
// them, whose summary fails may. The index must not change meanwhile.
func (x *index[T, S]) find(may func(*S) bool, accept func(*T) bool) *T {
	return x.root.find(may, accept)
}

func (e *entry[T, S]) find(may func(*S) bool, accept func(*T) bool) *T {
	for ; e != nil && may(&e.all); e = e.right {
		if found := e.left.find(may, accept); found != nil {
			return found
		}
		if may(&e.own) && accept(e.item) {
			return e.item
		}
	}
	return nil
}

// findLast is find from the other end.
func (x *index[T, S]) findLast(may func(*S) bool, accept func(*T) bool) *T {
	return x.root.findLast(may, accept)
}

func (e *entry[T, S]) findLast(may func(*S) bool, accept func(*T) bool) *T {
	for ; e != nil && may(&e.all); e = e.left {
		if found := e.right.findLast(may, accept); found != nil {
			return found
		}
		if may(&e.own) && accept(e.item) {
			return e.item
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
func (c *calendar[T]) date(e *entry[T, plain], item *T, at Time) {
	if at == Never {
		c.remove(e)
		return
	}
	c.set(e, item, key{a: ordered(int64(at))}, plain{})
}

// next returns the earliest item and its time, which is Never if there is none.
func (c *calendar[T]) next() (*T, Time) {
	e := c.first()
	if e == nil {
		return nil, Never
	}
	return e.item, Time(e.key.a ^ 1<<63)
}

// ordered maps an integer to a word of a key.
func ordered(n int64) uint64 { return uint64(n) ^ 1<<63 }

// roster is an unordered set, for items that keep their own place in it.
type roster[T any] struct {
	items  []*T
	places []*place
}

// place is an item's position in a roster, from 1; it is 0 while the item is not in it.
type place int32

// keep puts the item in the roster or takes it out, if that is not so already.
func (r *roster[T]) keep(item *T, at *place, in bool) {
	switch last := len(r.items) - 1; {
	case in && *at == 0:
		r.items, r.places = append(r.items, item), append(r.places, at)
		*at = place(len(r.items))
	case !in && *at != 0:
		i := *at - 1
		r.items[i], r.places[i] = r.items[last], r.places[last]
		*r.places[i] = i + 1
		r.items[last], r.places[last] = nil, nil
		r.items, r.places, *at = r.items[:last], r.places[:last], 0
	}
}
