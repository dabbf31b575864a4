package exec

import (
	"math/bits"

	"github.com/allot/allot/engine/column"
)

// spread makes a group of every row, and lays out the groups by the hashes of their keys. That takes
// no look-up. Equal keys meet when a part is merged, in a table small enough for the cache.
type spread struct {
	calls    *calls
	width    int
	partBits int

	blocks []*block
	next   []uint32 // by part, its next free group in the last block; it has none at a multiple of runGroups
	runs   [][]run  // by part
}

// block is room for a fixed number of groups.
type block struct {
	partial *partial
	keys    keys
	used    int
}

// run is some groups of a block that belong to one part.
type run struct {
	block     *block
	first, to uint32 // to is 0 while the run is being filled
}

const (
	runGroups    = 256
	runsPerBlock = 8 // for each part
	mostPartBits = 9 // more parts would be more places to write to than the cache follows
)

func (h *hashed) newSpread() *spread {
	partBits := min(bits.Len64(uint64(h.rows/partRows)), mostPartBits)
	return &spread{
		calls: h.calls, width: h.layout.width(), partBits: partBits,
		next: make([]uint32, 1<<partBits), runs: make([][]run, 1<<partBits),
	}
}

// add takes the rows of b, whose keys are in its words. It overwrites their hashes.
func (s *spread) add(b *batch, hashes []uint32) error {
	last, err := s.blockWithRoom()
	if err != nil {
		return err
	}
	next, groups := s.next, hashes
	for i, hash := range hashes {
		part := partOf(hash, s.partBits)
		if next[part]%runGroups == 0 {
			s.endRun(part)
			next[part] = uint32(last.used)
			s.runs[part] = append(s.runs[part], run{block: last, first: next[part]})
			last.used += runGroups
		}
		groups[i] = next[part]
		next[part]++
	}
	last.keys.place(b.words.words, groups, 0)
	return last.partial.add(b, groups)
}

func (s *spread) endRun(part int) {
	if runs := s.runs[part]; len(runs) > 0 && runs[len(runs)-1].to == 0 {
		runs[len(runs)-1].to = s.next[part]
	}
	s.next[part] = 0
}

// blockWithRoom returns a block that can take a batch, however its rows fall.
func (s *spread) blockWithRoom() (*block, error) {
	mostNeeded := len(s.next)*runGroups + batchRows
	if n := len(s.blocks); n > 0 && s.blocks[n-1].used+mostNeeded <= s.blocks[n-1].keys.len() {
		return s.blocks[n-1], nil
	}
	for part := range s.next {
		s.endRun(part)
	}
	groups := runsPerBlock * mostNeeded
	last := &block{partial: s.calls.newPartial()}
	s.blocks = append(s.blocks, last)
	last.partial.besides = int64(8 * s.width * groups)
	if err := last.partial.grow(groups); err != nil {
		return nil, err
	}
	last.keys = keys{words: column.Large[uint64](groups * s.width), width: s.width}
	return last, nil
}

// each gives the groups of a part to take, with their keys.
func (s *spread) each(part int, take func(words []uint64, p *partial, groups []uint32) error) error {
	s.endRun(part)
	buffer := make([]uint32, runGroups)
	for _, r := range s.runs[part] {
		groups := buffer[:r.to-r.first]
		for i := range groups {
			groups[i] = r.first + uint32(i)
		}
		if err := take(r.block.keys.words[int(r.first)*s.width:int(r.to)*s.width], r.block.partial, groups); err != nil {
			return err
		}
	}
	return nil
}

func (s *spread) release() {
	for _, b := range s.blocks {
		b.partial.memory.release()
	}
}
