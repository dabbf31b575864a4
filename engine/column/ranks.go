package column

import (
	"cmp"
	"encoding/binary"
	"slices"
)

// Ranks returns, by code, each entry's place in byte order, from 1; NULL's is 0. It covers all
// entries so far, and is worked out again only when there are more.
func (d *Dictionary) Ranks() []uint32 {
	d.ranking.Lock()
	defer d.ranking.Unlock()
	entries := d.Strings()
	if len(d.ranks) == entries.Len() {
		return d.ranks
	}
	order := make([]prefixed, entries.Len()-1)
	for i := range order {
		order[i].code = uint32(i + 1)
	}
	sortFrom(0, order, make([]prefixed, len(order)), entries)
	d.ranks = make([]uint32, entries.Len())
	for place, entry := range order {
		d.ranks[entry.code] = uint32(place + 1)
	}
	return d.ranks
}

// prefixed is an entry with 8 of its bytes, which sort as a number.
type prefixed struct {
	prefix uint64
	code   uint32
}

// sortFrom sorts distinct entries that agree before byte depth, if they are padded with zeros.
func sortFrom(depth int, order, spare []prefixed, entries Strings) {
	const few, deepest = 64, 256
	if len(order) < few || depth >= deepest {
		slices.SortFunc(order, func(a, b prefixed) int {
			return cmp.Compare(entries.At(int(a.code)), entries.At(int(b.code)))
		})
		return
	}
	for i := range order {
		var next [8]byte
		s := entries.At(int(order[i].code))
		copy(next[:], s[min(depth, len(s)):])
		order[i].prefix = binary.BigEndian.Uint64(next[:])
	}
	sortByPrefix(order, spare[:len(order)])
	for from, to := 0, 1; from < len(order); from, to = to, to+1 {
		for to < len(order) && order[to].prefix == order[from].prefix {
			to++
		}
		if to-from > 1 {
			sortFrom(depth+8, order[from:to], spare, entries)
		}
	}
}

// sortByPrefix is a radix sort, from the lowest byte, that passes over the bytes in which all agree.
func sortByPrefix(order, spare []prefixed) {
	var differ uint64
	for _, entry := range order {
		differ |= entry.prefix ^ order[0].prefix
	}
	from, to := order, spare
	for shift := 0; shift < 64; shift += 8 {
		if uint8(differ>>shift) == 0 {
			continue
		}
		var places [256]uint32
		for _, entry := range from {
			places[uint8(entry.prefix>>shift)]++
		}
		var before uint32
		for b, count := range places {
			places[b], before = before, before+count
		}
		for _, entry := range from {
			b := uint8(entry.prefix >> shift)
			to[places[b]] = entry
			places[b]++
		}
		from, to = to, from
	}
	copy(order, from)
}
