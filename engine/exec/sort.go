package exec

import (
	"cmp"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/allot/allot/engine/plan"
	"github.com/allot/allot/engine/vector"
)

// compareBy orders row i of a against row j of b.
func compareBy(o plan.Order, a *vector.Vector, i int, b *vector.Vector, j int) int {
	order, reversed := 0, o.NullsFirst
	switch nullA, nullB := a.IsNull(i), b.IsNull(j); {
	case nullA && nullB:
	case nullA:
		order = 1
	case nullB:
		order = -1
	default:
		order, reversed = vector.Compare(a, i, b, j), o.Descending
	}
	if reversed {
		return -order
	}
	return order
}

// sortedRows returns the rows of keys in order. Equal rows keep theirs.
func sortedRows(keys []vector.Vector, order []plan.Order) []uint32 {
	entries := make([]sortEntry, keys[0].Len())
	for row := range entries {
		entries[row].row = uint32(row)
	}
	s := sorter{keys: keys, order: order}
	s.sort(entries, 0, 0)
	rows := make([]uint32, len(entries))
	for i, e := range entries {
		rows[i] = e.row
	}
	return rows
}

// sortBytesPerRow is the memory that sortedRows takes.
const sortBytesPerRow = 36

// sorter sorts by one word of one key at a time, and goes on to the next only among the rows that tie.
type sorter struct {
	keys  []vector.Vector
	order []plan.Order
	spare []sortEntry
}

type sortEntry struct {
	word uint64
	row  uint32
}

// A word of a string holds this many bytes, and then how many there are, or one more if it goes on.
const wordBytes = 7

// sort orders rows that are equal in the keys before this one, and in its first depth bytes.
func (s *sorter) sort(entries []sortEntry, key, depth int) {
	const few, deepest = 16, 40 * wordBytes
	if len(entries) < 2 || key == len(s.order) {
		return
	}
	v, o := &s.keys[key], s.order[key]
	if len(entries) <= few || v.IsWide() || depth > deepest {
		s.compare(entries, key)
		return
	}
	if v.HasNulls() && depth == 0 {
		var nulls []sortEntry
		nulls, entries = s.splitNulls(entries, v, o.NullsFirst)
		s.sort(nulls, key+1, 0)
	}
	var flip uint64
	if o.Descending {
		flip = ^flip
	}
	for i := range entries {
		entries[i].word = wordOf(v, entries[i].row, depth) ^ flip
	}
	s.byWord(entries)
	for len(entries) > 0 {
		word, ties := entries[0].word, 1
		for ties < len(entries) && entries[ties].word == word {
			ties++
		}
		if v.Type.InStrings() && byte(word^flip) > wordBytes {
			s.sort(entries[:ties], key, depth+wordBytes)
		} else {
			s.sort(entries[:ties], key+1, 0)
		}
		entries = entries[ties:]
	}
}

func wordOf(v *vector.Vector, row uint32, depth int) uint64 {
	const sign = 1 << 63
	switch {
	case len(v.Ints) > 0:
		return uint64(v.Ints[row]) ^ sign
	case len(v.Floats) > 0:
		return uint64(vector.FloatKey(v.Floats[row])) ^ sign
	}
	var word [8]byte
	word[wordBytes] = byte(copy(word[:], v.Strings[row][depth:]))
	return binary.BigEndian.Uint64(word[:])
}

func (s *sorter) compare(entries []sortEntry, key int) {
	slices.SortFunc(entries, func(a, b sortEntry) int {
		for k := key; k < len(s.order); k++ {
			if order := compareBy(s.order[k], &s.keys[k], int(a.row), &s.keys[k], int(b.row)); order != 0 {
				return order
			}
		}
		return cmp.Compare(a.row, b.row)
	})
}

func (s *sorter) splitNulls(entries []sortEntry, v *vector.Vector, nullsFirst bool) (nulls, values []sortEntry) {
	front, back := entries[:0], s.spare[:0]
	for _, e := range entries {
		if v.Nulls[e.row] == nullsFirst {
			front = append(front, e)
		} else {
			back = append(back, e)
		}
	}
	copy(entries[len(front):], back)
	if s.spare = back; nullsFirst {
		return front, entries[len(front):]
	}
	return entries[len(front):], front
}

// byWord is a stable radix sort, from the highest bits in which the words differ.
func (s *sorter) byWord(entries []sortEntry) {
	const few, digitBits = 32, 8
	if len(entries) <= few {
		for i, e := range entries {
			for ; i > 0 && entries[i-1].word > e.word; i-- {
				entries[i] = entries[i-1]
			}
			entries[i] = e
		}
		return
	}
	var differ uint64
	for _, e := range entries {
		differ |= e.word ^ entries[0].word
	}
	if differ == 0 {
		return
	}
	shift := max(bits.Len64(differ)-digitBits, 0) & 63
	var ends [1<<digitBits + 1]int
	for _, e := range entries {
		ends[1+int(byte(e.word>>shift))]++
	}
	for i := range 1 << digitBits {
		ends[i+1] += ends[i]
	}
	s.spare = append(s.spare[:0], entries...)
	for _, e := range s.spare {
		at := &ends[byte(e.word>>shift)]
		entries[*at] = e
		*at++
	}
	from := 0
	for _, to := range ends[:1<<digitBits] {
		if to-from > 1 && shift > 0 {
			s.byWord(entries[from:to])
		}
		from = to
	}
}
