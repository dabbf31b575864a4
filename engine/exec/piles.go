package exec

import (
	"slices"
	"unsafe"

	"github.com/allot/allot/engine/column"
)

// piles keeps numbers by group, in blocks that merging only hands over.
type piles[T uint32 | int64] struct {
	groups int
	open   [][]T   // by group, the block being filled
	full   [][][]T // by group
	bytes  int64

	// Blocks for each of many groups would be small, and far apart. Then numbers are kept as they come,
	// until they are settled into one block in order of group, with those of g at starts[g:g+2].
	heaps   []heap[T]
	settled []T
	starts  []int
}

// heap is the numbers of one batch, and their groups.
type heap[T any] struct {
	numbers []T
	groups  []uint32
}

const mostPiles = 2048

func (p *piles[T]) grow(groups int) { p.groups = max(p.groups, groups) }

func (p *piles[T]) hoard() int64 { return p.bytes }

func (p *piles[T]) pile(groups []uint32, numbers []T) {
	if p.groups > mostPiles {
		p.heaps = append(p.heaps, heap[T]{slices.Clone(numbers), slices.Clone(groups)})
		p.bytes += int64(len(numbers)) * int64(2*unsafe.Sizeof(T(0))+4) // with room to settle
		return
	}
	p.open = extend(p.open, p.groups)
	open := p.open
	for i, number := range numbers {
		block := &open[groups[i]]
		if len(*block) == cap(*block) {
			p.nextBlock(groups[i])
		}
		n := len(*block)
		*block = (*block)[:n+1]
		(*block)[n] = number
	}
}

func (p *piles[T]) nextBlock(group uint32) {
	const least, most = 16, 16 << 10
	last := p.open[group]
	p.give(group, last)
	size := min(max(2*len(last), least), most)
	p.open[group] = make([]T, 0, size)
	p.bytes += int64(size) * int64(unsafe.Sizeof(T(0)))
}

// give adds a full block to a group.
func (p *piles[T]) give(group uint32, block []T) {
	if len(block) > 0 {
		p.full = extend(p.full, int(group)+1)
		p.full[group] = append(p.full[group], block)
	}
}

func (p *piles[T]) settle() {
	for group, block := range p.open {
		p.give(uint32(group), block)
	}
	if p.open = nil; p.heaps == nil {
		return
	}
	starts := column.Large[int](p.groups + 2)
	for _, h := range p.heaps {
		for _, group := range h.groups {
			starts[group+2]++
		}
	}
	for group := range p.groups {
		starts[group+2] += starts[group+1]
	}
	settled := column.Large[T](starts[p.groups+1])
	for _, h := range p.heaps {
		for i, group := range h.groups {
			settled[starts[group+1]] = h.numbers[i]
			starts[group+1]++
		}
	}
	p.heaps, p.settled, p.starts = nil, settled, starts
}

// blocks returns a group's numbers, once they are settled.
func (p *piles[T]) blocks(group int) (blocks [][]T) {
	if group < len(p.full) {
		blocks = p.full[group]
	}
	if p.starts != nil && p.starts[group] < p.starts[group+1] {
		blocks = append(slices.Clip(blocks), p.settled[p.starts[group]:p.starts[group+1]])
	}
	return blocks
}

func (p *piles[T]) take(other *piles[T], from, to []uint32) {
	for i, group := range from {
		for _, block := range other.blocks(int(group)) {
			p.give(to[i], block)
		}
	}
}

func (p *piles[T]) count(group int) (n int) {
	for _, block := range p.blocks(group) {
		n += len(block)
	}
	return n
}
