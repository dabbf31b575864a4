package exec

import (
	"slices"
	"sync"

	"github.com/allot/allot/engine/column"
	"github.com/allot/allot/engine/kernel"
)

// dense has a group for every combination of the keys' numbers, so that a row's group is a sum of
// products. With no keys that is one group, which is output even if it has no rows.
type dense struct {
	run      *Run
	keys     []*numbering
	calls    *calls
	groups   int
	lanes    int // copies of each group
	partSize int
	workers  []*densePartial
}

type densePartial struct {
	*partial
	seen []uint64 // a bit for each group, if there are no calls to count its rows
}

const (
	mostDenseGroups = 1 << 25
	mostDenseBits   = 1 << 30

	// An addition to a group must wait for the one before. With few groups that is the limit on speed,
	// so neighbouring rows are given copies of their own. With fewer still, kernels take a group at a time.
	fewGroups = 64
	fewLanes  = 4
)

// laneOfRow is each row's position modulo fewLanes.
var laneOfRow = sync.OnceValue(func() []uint32 {
	lanes := kernel.Buffer[uint32](nil, batchRows)
	for i := range lanes {
		lanes[i] = uint32(i % fewLanes)
	}
	return lanes
})

// newDense returns nil if some key has no numbering, or the groups would be too many.
func (p *pass) newDense(keys []*numbering, c *calls) *dense {
	most, rowsEach, bytes := int64(mostDenseGroups), 0.5, float64(c.bytesPerGroup)
	if c.isEmpty() {
		most, rowsEach, bytes = mostDenseBits, 1.0/64, 1.0/8
	}
	groups := int64(1)
	for _, key := range keys {
		if key == nil || groups*key.size > most {
			return nil
		}
		groups *= key.size
	}
	// Each thread has its own copy. If there is no room for them, a hash table may yet be smaller.
	need := int64(float64(groups)*bytes) * int64(p.team.Size)
	if len(keys) > 0 {
		if !p.worthUpTo(groups, rowsEach) || !p.hasRoom(need) {
			return nil
		}
		p.note(p.step, "grouped in an array of %d", groups)
	}
	d := &dense{run: p.Run, keys: keys, calls: c, groups: int(groups), lanes: 1, workers: make([]*densePartial, p.team.Size)}
	switch d.partSize = 2 * partRows; {
	case c.isEmpty():
		d.partSize *= 16
	case c.slowToFinish:
		d.partSize = min(d.partSize, max(d.groups/(8*p.team.Size), 1))
	case fewLanes < groups && groups <= fewGroups:
		d.lanes = fewLanes
	}
	return d
}

func (d *dense) partialOf(worker int) (*densePartial, error) {
	if w := d.workers[worker]; w != nil {
		return w, nil
	}
	w := &densePartial{partial: d.calls.newPartial()}
	d.workers[worker] = w
	if !d.calls.isEmpty() {
		return w, w.grow(d.groups * d.lanes)
	}
	if err := w.memory.cover(int64(d.groups / 8)); err != nil {
		return nil, err
	}
	w.seen = column.Large[uint64]((d.groups + 63) / 64)
	return w, nil
}

func (d *dense) add(worker int, b *batch) error {
	w, err := d.partialOf(worker)
	if err != nil {
		return err
	}
	groups := noGroups[:b.n]
	for i, key := range d.keys {
		numbers, err := key.numbers(b)
		if err != nil {
			return err
		}
		if i == 0 {
			groups = numbers
		} else {
			kernel.MulAdd(groups, numbers, uint32(key.size))
		}
	}
	if w.seen != nil {
		kernel.Mark(w.seen, groups)
		return nil
	}
	if d.lanes > 1 {
		kernel.MulAdd(groups, laneOfRow()[:b.n], fewLanes)
	}
	return w.add(b, groups)
}

// noGroups puts every row in group 0.
var noGroups [batchRows + kernel.Slack]uint32

func (d *dense) settle(worker int) {
	if w := d.workers[worker]; w != nil {
		w.settle()
	}
}

func (d *dense) parts() int { return (d.groups + d.partSize - 1) / d.partSize }

func (d *dense) merge(_, part int) (segment, error) {
	first := part * d.partSize
	groups := d.filled(first, min(first+d.partSize, d.groups))
	if len(groups) == 0 {
		return segment{}, nil
	}
	merged := d.calls.newPartial()
	defer merged.memory.release()
	if err := merged.grow(len(groups)); err != nil {
		return segment{}, err
	}
	from, to := kernel.Buffer[uint32](nil, len(groups)), kernel.Buffer[uint32](nil, len(groups))
	for lane := range d.lanes {
		for i, group := range groups {
			from[i], to[i] = group*uint32(d.lanes)+uint32(lane), uint32(i)
		}
		for _, w := range d.workers {
			if w != nil {
				merged.merge(w.partial, from, to)
			}
		}
	}
	chunks, numbers := make([]*column.Chunk, len(d.keys)), from
	for k, key := range slices.Backward(d.keys) {
		if k == 0 {
			numbers = groups
		} else {
			for i, group := range groups {
				groups[i], numbers[i] = group/uint32(key.size), group%uint32(key.size)
			}
		}
		chunks[k] = key.chunk(numbers)
	}
	return merged.finish(chunks, len(groups))
}

// filled lists the groups from first to end that have rows.
func (d *dense) filled(first, end int) []uint32 {
	if len(d.keys) == 0 {
		return []uint32{0}
	}
	mask := make([]uint64, (end-first+63)/64)
	for _, w := range d.workers {
		switch {
		case w == nil:
		case w.seen != nil:
			kernel.Or(mask, w.seen[first/64:][:len(mask)])
		default:
			for lane := range d.lanes {
				markFilled(mask, w.counter().words()[first*d.lanes+lane:end*d.lanes], d.lanes)
			}
		}
	}
	groups := kernel.Buffer[uint32](nil, kernel.Count(mask))
	kernel.Indexes(groups, mask, uint32(first))
	return groups
}

// markFilled sets bit i of mask if words[i*stride] is not 0.
func markFilled(mask, words []uint64, stride int) {
	for i, at := 0, 0; at < len(words); i, at = i+1, at+stride {
		mask[i/64] |= (words[at] | -words[at]) >> 63 << (i % 64)
	}
}

func (d *dense) release() {
	for _, w := range d.workers {
		if w != nil {
			w.memory.release()
		}
	}
}
