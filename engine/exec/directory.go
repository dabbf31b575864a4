package exec

import (
	"math/rand/v2"

	"github.com/allot/allot/engine/column"
	"github.com/allot/allot/engine/kernel"
	"github.com/allot/allot/engine/plan"
	"github.com/allot/allot/engine/vector"
)

// directory numbers the keys of a join's build side, from 1. It is given one vector for each key.
// A key that has a NULL may get any number.
type directory interface {
	// insert stores the number of each key, adding those that are new.
	insert(values []*vector.Vector, numbers []uint32) error
	// seal is called once all are in, and returns how many there are.
	seal() int
	// find stores the number of each key, or 0. Threads may share it, each with its own scratch.
	find(scratch *keys, values []*vector.Vector, numbers []uint32)
}

// newDirectory returns an array for one key of a short range, such as most ids are, and else a hash table.
func (r *Run) newDirectory(j *plan.Join, segments []segment, rows int) (directory, error) {
	const slotsPerRow = 16 // of 4 bytes, against up to 64 in a hash table
	if len(j.Keys) == 1 && j.Keys[0].Probe.Type.InInts() {
		d := domainOf(j.Keys[0].Probe.Type, chunksOf(segments, j.Keys[0].Build))
		if slots := int64(d.top()) + 1; d.coded && slots <= max(slotsPerRow*int64(rows), 1<<16) {
			if err := r.reserve(4 * slots); err != nil {
				return nil, err
			}
			return &arrayDirectory{lo: d.lo, numbers: column.Large[uint32](int(slots))}, nil
		}
	}
	h := &hashDirectory{texts: make([]witnesses, len(j.Keys))}
	for i, key := range j.Keys {
		t := key.Probe.Type
		if h.keys = append(h.keys, h.layout.addRaw(t, t.Kind == vector.Decimal, false)); t.InStrings() {
			h.texts[i].shelves = r.newShelves(1)
			if err := r.reserve(8 * int64(rows)); err != nil {
				return nil, err
			}
		}
	}
	h.table = r.newKeyTable(h.layout.width(), rand.Uint64())
	if len(j.Keys) > 0 && r.hasRoom(int64(rows)*int64(h.layout.width()+1)*64) {
		return h, h.table.reserve(rows)
	}
	return h, nil
}

func chunksOf(segments []segment, output int) []*column.Chunk {
	chunks := make([]*column.Chunk, len(segments))
	for i, s := range segments {
		chunks[i] = s.chunks[output]
	}
	return chunks
}

type arrayDirectory struct {
	lo      int64
	numbers []uint32 // by key - lo; the last is 0, for all that lie outside
	len     uint32
}

func (a *arrayDirectory) insert(values []*vector.Vector, numbers []uint32) error {
	for row, key := range values[0].Ints {
		if values[0].IsNull(row) {
			continue
		}
		number := &a.numbers[key-a.lo]
		if *number == 0 {
			a.len++
			*number = a.len
		}
		numbers[row] = *number
	}
	return nil
}

func (a *arrayDirectory) seal() int { return int(a.len) }

func (a *arrayDirectory) find(_ *keys, values []*vector.Vector, numbers []uint32) {
	v, lo, outside := values[0], a.lo, uint64(len(a.numbers)-1)
	for row, key := range v.Ints {
		numbers[row] = uint32(min(uint64(key-lo), outside))
	}
	for row := range v.High {
		if !v.Int128(row).IsInt64() {
			numbers[row] = uint32(outside)
		}
	}
	kernel.Gather(numbers, kernel.AsCodes(a.numbers), numbers, 0)
}

type hashDirectory struct {
	layout keyLayout
	keys   []rawKey
	texts  []witnesses // by key; of those that are strings
	table  *keyTable
	words  keys
}

func (h *hashDirectory) write(words *keys, values []*vector.Vector, rows int) {
	words.reset(rows, h.layout.width())
	for i, key := range h.keys {
		key.put(words, values[i])
	}
}

func (h *hashDirectory) insert(values []*vector.Vector, numbers []uint32) error {
	h.write(&h.words, values, len(numbers))
	if err := h.table.insert(h.words.words, numbers); err != nil {
		return err
	}
	for i := range numbers {
		numbers[i]++
	}
	for i, v := range values {
		if v.Type.InStrings() {
			h.texts[i].grow(h.table.len + 1)
			if err := h.texts[i].see(0, numbers, v, 0, nil); err != nil {
				return err
			}
		}
	}
	return nil
}

func (h *hashDirectory) seal() int {
	h.table.seal()
	return h.table.len
}

func (h *hashDirectory) find(scratch *keys, values []*vector.Vector, numbers []uint32) {
	h.write(scratch, values, len(numbers))
	h.table.find(scratch.words, numbers)
	for i, v := range values {
		for row, text := range v.Strings {
			if number := numbers[row]; number != 0 && !h.texts[i].agrees(number, text) {
				numbers[row] = 0
			}
		}
	}
}
