package exec

import (
	"math/bits"
	"math/rand/v2"

	"github.com/allot/allot/engine/column"
	"github.com/allot/allot/engine/expr"
	"github.com/allot/allot/engine/kernel"
)

// hashed finds groups in a hash table. It takes any keys.
type hashed struct {
	pass     *pass
	layout   keyLayout
	keys     []groupKey
	calls    *calls
	seed     uint64
	workers  []hashedWorker
	rows     int64 // expected
	partBits int
}

// hashedWorker is what one thread has.
type hashedWorker struct {
	table   *keyTable
	partial *partial
	spread  *spread // once the table has stopped paying

	rowsSince, groupsThen int // since the table was last judged

	// For merging.
	merged   *keyTable
	found    keys
	words    []uint64
	from, to []uint32
}

// groupKey is how one key of an aggregate goes into words, and comes out again.
type groupKey struct {
	put   func(*batch, *keys) error
	chunk func(*keys, *partial) (*column.Chunk, error)
}

func (p *pass) newHashed(keys []*expr.Expr, numberings []*numbering, c *calls) *hashed {
	h := &hashed{pass: p, calls: c, seed: rand.Uint64(), workers: make([]hashedWorker, p.team.Size), rows: p.expectedRows()}
	for i, key := range keys {
		if numberings[i] != nil {
			h.keys = append(h.keys, h.numberedKey(numberings[i]))
		} else {
			h.keys = append(h.keys, h.rawKey(p.tabulate(key)))
		}
	}
	for i := range h.workers {
		w := &h.workers[i]
		w.table, w.partial = p.newKeyTable(h.layout.width(), h.seed), c.newPartial()
		// With the same seed, the keys of one part would all fall in one part of this table.
		w.merged = p.newKeyTable(h.layout.width(), ^h.seed)
	}
	p.note(p.step, "grouped by hashing")
	return h
}

func (h *hashed) numberedKey(n *numbering) groupKey {
	f := h.layout.add(max(bits.Len64(uint64(n.size-1)), 1))
	return groupKey{
		put: func(b *batch, k *keys) error {
			numbers, err := n.numbers(b)
			put(k, f, numbers)
			return err
		},
		chunk: func(k *keys, _ *partial) (*column.Chunk, error) {
			return n.chunk(get(k, f, kernel.Buffer[uint32](nil, k.len()))), nil
		},
	}
}

func (h *hashed) rawKey(e *expr.Expr) groupKey {
	p := h.pass
	raw := h.layout.addRaw(e.Type, p.mayBeWide(e), p.mayBeNull(e))
	key := groupKey{
		put: func(b *batch, k *keys) error {
			v, err := b.eval(e)
			if err == nil {
				raw.put(k, v)
			}
			return err
		},
		chunk: func(k *keys, _ *partial) (*column.Chunk, error) { return column.Encode(raw.values(k), nil), nil },
	}
	if !e.Type.InStrings() {
		return key
	}
	shelves := p.shelvesFor(e)
	at := h.calls.state("key", e, h.calls.subsets[0], 8, func() accumulator { return &keyTexts{key: e, shelves: shelves} })
	key.chunk = func(k *keys, merged *partial) (*column.Chunk, error) {
		texts := merged.accumulators[at].(*keyTexts)
		if texts.collided {
			return nil, errCollision
		}
		return column.OfRefs(raw.typ, texts.lists, texts.refs[:k.len()], raw.nulls(k)), nil
	}
	return key
}

func (h *hashed) add(worker int, b *batch) error {
	b.words.reset(b.n, h.layout.width())
	for _, key := range h.keys {
		if err := key.put(b, &b.words); err != nil {
			return err
		}
	}
	w, groups := &h.workers[worker], b.buffer()
	if w.spread != nil {
		w.table.hash(b.words.words, groups)
		return w.spread.add(b, groups)
	}
	if err := w.table.insert(b.words.words, groups); err != nil {
		return err
	}
	if err := w.partial.grow(w.table.len); err != nil {
		return err
	}
	if w.rowsSince += b.n; w.rowsSince >= partRows {
		if h.tableIsLoss(w) {
			w.spread = h.newSpread()
		}
		w.rowsSince, w.groupsThen = 0, w.table.len
	}
	return w.partial.add(b, groups)
}

// tableIsLoss reports whether a table has outgrown the cache, and groups have too few rows each to
// make up for that. The share of recent rows whose groups it had tells how many groups there are.
func (h *hashed) tableIsLoss(w *hashedWorker) bool {
	const rowsToPay = 16
	known := int64(w.rowsSince - (w.table.len - w.groupsThen))
	groups := int64(w.table.len) * int64(w.rowsSince) / (known + 1)
	if w.table.len < 2*partRows || h.calls.slowToFinish || groups*rowsToPay < h.rows/int64(len(h.workers)) {
		return false
	}
	return h.pass.hasRoom(2 * h.rows * int64(8*h.layout.width()+h.calls.bytesPerGroup))
}

func (h *hashed) settle(worker int) { h.workers[worker].partial.settle() }

func (h *hashed) parts() int {
	groups := 0
	for _, w := range h.workers {
		if w.spread != nil {
			h.partBits = w.spread.partBits
			return 1 << h.partBits
		}
		groups += w.table.len
	}
	for groups>>h.partBits > partRows || h.calls.slowToFinish && 1<<h.partBits < min(groups, 4*len(h.workers)) {
		h.partBits++
	}
	return 1 << h.partBits
}

func (h *hashed) merge(worker, part int) (segment, error) {
	own, merged, width := &h.workers[worker], h.calls.newPartial(), h.layout.width()
	defer merged.memory.release()
	own.merged.empty()
	own.found = keys{words: own.found.words[:0], width: width}
	take := func(words []uint64, other *partial, from []uint32) error {
		own.to = kernel.Buffer(own.to, len(from))
		if err := own.merged.insert(words, own.to); err != nil {
			return err
		}
		if err := merged.grow(own.merged.len); err != nil {
			return err
		}
		merged.merge(other, from, own.to)
		own.found.place(words, own.to, own.merged.len)
		return nil
	}
	for i := range h.workers {
		w := &h.workers[i]
		if own.words, own.from = w.table.share(part, h.partBits, own.words[:0], own.from[:0]); len(own.from) > 0 {
			if err := take(own.words, w.partial, own.from); err != nil {
				return segment{}, err
			}
		}
		if w.spread != nil {
			if err := w.spread.each(part, take); err != nil {
				return segment{}, err
			}
		}
	}
	return h.finish(&own.found, merged)
}

func (h *hashed) finish(found *keys, merged *partial) (segment, error) {
	if found.len() == 0 {
		return segment{}, nil
	}
	chunks := make([]*column.Chunk, len(h.keys))
	for i, key := range h.keys {
		var err error
		if chunks[i], err = key.chunk(found, merged); err != nil {
			return segment{}, err
		}
	}
	return merged.finish(chunks, found.len())
}

func (h *hashed) release() {
	for i := range h.workers {
		w := &h.workers[i]
		w.table.memory.release()
		w.merged.memory.release()
		w.partial.memory.release()
		if w.spread != nil {
			w.spread.release()
		}
	}
}
