package exec

// screen spares a large table the look-ups of most keys that it does not have. It has a bit for each
// quarter of a slot, and so stays in the cache when the table does not.
type screen struct {
	bits   []uint64
	shift  int
	vacant uint32 // a hash whose slot is empty
}

// seal is called once a table has all its keys.
func (t *keyTable) seal() {
	const mostBits = 24
	bits := t.bits + 2
	if len(t.slots) <= farSlots || bits > mostBits {
		return
	}
	s := screen{bits: make([]uint64, 1<<bits/64), shift: 32 - bits}
	for slot := range 1 << t.bits {
		head := t.slots[slot*(t.width+1)]
		bit := head >> 32 >> (s.shift & 63)
		s.bits[bit/64] |= min(head, 1) << (bit % 64)
	}
	for t.slots[t.home(s.vacant)] != 0 {
		s.vacant += 1 << (32 - t.bits)
	}
	t.screen = s
}

// divert sends the hashes that no key has to the one empty slot.
func (s screen) divert(hashes []uint32) {
	if s.bits == nil {
		return
	}
	for i, hash := range hashes {
		bit := hash >> (s.shift & 31)
		present := -uint32(s.bits[bit/64] >> (bit % 64) & 1)
		hashes[i] = hash&present | s.vacant&^present
	}
}
