package exec

import (
	"github.com/allot/allot/engine/column"
	"github.com/allot/allot/engine/expr"
)

// aggregate runs a step that groups. Each thread gathers a partial of its own; the partials are then
// merged a part of the groups at a time, again in parallel.
func (r *Run) aggregate(s source, emit func(segment) error) error {
	p, err := r.open(s)
	if err != nil {
		return err
	}
	keys := s.step.Aggregate.Keys
	numberings := make([]*numbering, len(keys))
	for i, key := range keys {
		numberings[i] = p.numberingOf(key)
	}
	calls := p.newCalls(s.step.Aggregate.Calls, len(keys) == 0)

	var segments []segment
	if dense := p.newDense(numberings, calls); dense != nil {
		segments, err = p.group(dense)
	} else {
		segments, err = p.group(p.newHashed(keys, numberings, calls))
	}
	for i := 0; i < len(segments) && err == nil; i++ {
		err = emit(segments[i])
	}
	return err
}

// grouping is a way to find the group of a row.
type grouping interface {
	// add takes rows into a worker's partial.
	add(worker int, b *batch) error
	// parts is called once all rows are in, and says into how many parts the groups divide.
	parts() int
	// merge returns the finished groups of one part.
	merge(part int) (segment, error)
	release()
}

func (p *pass) group(g grouping) ([]segment, error) {
	defer g.release()
	err := p.scan(p.morsels, consumer{rows: func(v *visit, b *batch) error { return g.add(v.worker, b) }})
	if err != nil {
		return nil, err
	}
	made := holdings{run: p.Run}
	defer made.release()
	segments := make([]segment, g.parts())
	return segments, p.team.Each(p.ctx, len(segments), func(_, part int) (err error) {
		if segments[part], err = g.merge(part); err != nil {
			return err
		}
		return made.add(segments[part].size())
	})
}

// partRows is about how many groups are merged at a time, so that they stay in the cache.
const partRows = 16 << 10

// hashed finds groups in a hash table. It takes any keys.
type hashed struct {
	run      *Run
	layout   keyLayout
	keys     []groupKey
	calls    *calls
	seed     uint64
	workers  []*hashedPartial
	partBits int
}

type hashedPartial struct {
	table *keyTable
	*partial
}

func (p *pass) newHashed(keys []*expr.Expr, numberings []*numbering, c *calls) *hashed {
	h := &hashed{run: p.Run, calls: c, seed: newSeed(), workers: make([]*hashedPartial, p.team.Size)}
	for i, key := range keys {
		h.keys = append(h.keys, p.groupKey(&h.layout, key, numberings[i]))
	}
	p.note(p.step, "grouped by hashing")
	return h
}

func (h *hashed) newPartial(seed uint64) *hashedPartial {
	return &hashedPartial{table: h.run.newKeyTable(h.layout.width(), seed), partial: h.calls.newPartial()}
}

func (h *hashedPartial) release() {
	h.table.memory.release()
	h.memory.release()
}

// insert finds the groups of keys, and makes those that are new.
func (h *hashedPartial) insert(keys []uint64, groups []uint32) error {
	if err := h.table.insert(keys, groups); err != nil {
		return err
	}
	return h.grow(h.table.len)
}

func (h *hashed) add(worker int, b *batch) error {
	if h.workers[worker] == nil {
		h.workers[worker] = h.newPartial(h.seed)
	}
	b.words.reset(b.n, h.layout.width())
	for _, key := range h.keys {
		if err := key.put(b, &b.words); err != nil {
			return err
		}
	}
	groups := b.buffer()
	if err := h.workers[worker].insert(b.words.words, groups); err != nil {
		return err
	}
	return h.workers[worker].add(b, groups)
}

func (h *hashed) parts() int {
	groups := 0
	for _, w := range h.workers {
		if w != nil {
			groups += w.table.len
		}
	}
	for groups>>h.partBits > partRows || h.calls.slowToFinish && 1<<h.partBits < min(groups, 4*len(h.workers)) {
		h.partBits++
	}
	return 1 << h.partBits
}

func (h *hashed) merge(part int) (segment, error) {
	// With the workers' seed, the keys of one part would all fall in one part of this table.
	merged := h.newPartial(^h.seed)
	defer merged.release()
	width := h.layout.width()
	found := keys{width: width}
	var words []uint64
	var from, to []uint32
	for _, w := range h.workers {
		if w == nil {
			continue
		}
		expected := w.table.len>>h.partBits*9/8 + 16
		words, from = w.table.share(part, h.partBits, room(words, expected*width), room(from, expected))
		to = room(to, len(from))[:len(from)]
		if err := merged.table.reserve(merged.table.len + len(from)); err != nil {
			return segment{}, err
		}
		if err := merged.insert(words, to); err != nil {
			return segment{}, err
		}
		merged.merge(w.partial, from, to)
		found.keepNew(words, to, merged.table.len)
	}
	chunks := make([]*column.Chunk, len(h.keys))
	for i, key := range h.keys {
		chunks[i] = key.chunk(&found)
	}
	return merged.finish(chunks, merged.table.len)
}

func (h *hashed) release() {
	for _, w := range h.workers {
		if w != nil {
			w.release()
		}
	}
}
