package exec

import (
	"fmt"
	"math/bits"
	"slices"

	"github.com/allot/allot/engine/column"
	"github.com/allot/allot/engine/kernel"
	"github.com/allot/allot/engine/work"
)

// keyTable numbers distinct keys, from 0 in order of arrival. A key is width words.
//
// A slot is a head and then the key, so that a look-up misses the cache once. The head holds the key's
// hash above its number plus 1. Slots are in order of hash, but for those that a collision pushed on.
type keyTable struct {
	width  int
	seed   uint64
	len    int
	bits   int // there are 1<<bits slots
	slots  []uint64
	memory holding
	screen screen
}

// farSlots is the number of words beyond which slots are worth prefetching.
const farSlots = 32 << 10

// newKeyTable returns an empty table. Tables with one seed order their keys alike.
func (r *Run) newKeyTable(width int, seed uint64) *keyTable {
	return &keyTable{width: width, seed: seed, memory: holding{run: r}}
}

func mix(word uint64) uint64 {
	const golden = 0x9E3779B97F4A7C15
	high, low := bits.Mul64(word, golden)
	return (high ^ low) * golden
}

// hash stores the hash of each key.
func (t *keyTable) hash(keys []uint64, hashes []uint32) {
	seed, width := t.seed, t.width
	if width == 1 {
		for i, key := range keys[:len(hashes)] {
			hashes[i] = uint32(mix(key^seed) >> 32)
		}
		return
	}
	for i := range hashes {
		h := seed
		for _, word := range keys[i*width : (i+1)*width] {
			h = mix(h ^ word)
		}
		hashes[i] = uint32(h >> 32)
	}
}

// home returns the first word of the slot where a hash belongs.
func (t *keyTable) home(hash uint32) int { return int(uint64(hash)<<(t.bits&63)>>32) * (t.width + 1) }

// insert stores the number of each key in ids, adding the keys that are new.
func (t *keyTable) insert(keys []uint64, ids []uint32) error {
	for some := range slices.Chunk(ids, batchRows) {
		if err := t.reserve(t.len + len(some)); err != nil {
			return err
		}
		if t.width == 1 {
			t.inTurns(keys, some, t.insertWords)
		} else {
			t.inTurns(keys, some, t.insertKeys)
		}
		keys = keys[len(some)*t.width:]
	}
	return nil
}

// find stores the number of each key plus 1 in ids, or 0 if it is not there. Threads may share it.
func (t *keyTable) find(keys []uint64, ids []uint32) {
	switch {
	case t.len == 0:
		clear(ids)
	case t.width == 1:
		t.inTurns(keys, ids, t.findWords)
	default:
		t.inTurns(keys, ids, t.findKeys)
	}
}

// inTurns stores hashes in ids, and has lookUp replace them, a few at a time: while it works on those,
// the slots of some later ones are on their way from memory.
func (t *keyTable) inTurns(keys []uint64, ids []uint32, lookUp func(keys []uint64, hashes []uint32)) {
	const turn, ahead = 16, 32
	if t.hash(keys, ids); len(t.slots) <= farSlots {
		lookUp(keys, ids)
		return
	}
	t.screen.divert(ids)
	var homes [turn]uint32
	for at := -ahead; at < len(ids); at += turn {
		if next := at + ahead; next < len(ids) {
			later := ids[next:min(next+turn, len(ids))]
			for i, hash := range later {
				homes[i] = uint32(t.home(hash))
			}
			kernel.Prefetch(t.slots, homes[:len(later)])
		}
		if at >= 0 {
			lookUp(keys[at*t.width:], ids[at:min(at+turn, len(ids))])
		}
	}
}

// insertWords is insertKeys for keys of one word, as most are.
func (t *keyTable) insertWords(keys []uint64, hashes []uint32) {
	slots, shift, n := t.slots, (32-t.bits)&63, t.len
	last := uint64(len(slots) - 1)
	for i, key := range keys[:len(hashes)] {
		hash := uint64(hashes[i])
		at := hash >> shift * 2
		for slots[at+1] != key && slots[at] != 0 {
			at = (at + 2) & last
		}
		if slots[at] == 0 {
			n++
			slots[at], slots[at+1] = hash<<32|uint64(n), key
		}
		hashes[i] = uint32(slots[at]) - 1
	}
	t.len = n
}

// findWords is findKeys for keys of one word.
func (t *keyTable) findWords(keys []uint64, hashes []uint32) {
	slots, shift := t.slots, (32-t.bits)&63
	last := uint64(len(slots) - 1)
	for i, key := range keys[:len(hashes)] {
		at := uint64(hashes[i]) >> shift * 2
		// One test for both ends of the search, so that a mix of hits and misses is not mispredicted.
		for min(slots[at+1]^key, slots[at]) != 0 {
			at = (at + 2) & last
		}
		hashes[i] = uint32(slots[at])
	}
}

func (t *keyTable) insertKeys(keys []uint64, hashes []uint32) {
	for i, hash := range hashes {
		key := keys[i*t.width : (i+1)*t.width]
		at := t.seek(hash, key)
		if t.slots[at] == 0 {
			t.len++
			t.slots[at] = uint64(hash)<<32 | uint64(t.len)
			copyWords(t.slots[at+1:], key)
		}
		hashes[i] = uint32(t.slots[at]) - 1
	}
}

func (t *keyTable) findKeys(keys []uint64, hashes []uint32) {
	for i, hash := range hashes {
		hashes[i] = uint32(t.slots[t.seek(hash, keys[i*t.width:(i+1)*t.width])])
	}
}

// copyWords is copy without the call, which for a word or two costs more than they do.
func copyWords(dst, src []uint64) {
	for i, word := range src { //nolint:staticcheck // see above
		dst[i] = word
	}
}

// seek returns the slot that holds key, or else the empty one where it would go.
func (t *keyTable) seek(hash uint32, key []uint64) int {
	for at := t.home(hash); ; at = t.after(at) {
		head := t.slots[at]
		if head == 0 || uint32(head>>32) == hash && slices.Equal(t.slots[at+1:at+1+len(key)], key) {
			return at
		}
	}
}

func (t *keyTable) after(at int) int {
	if at += t.width + 1; at == len(t.slots) {
		return 0
	}
	return at
}

// reserve makes room for so many keys. Small tables are kept sparse, since there a collision costs
// more than the memory does.
func (t *keyTable) reserve(keys int) error {
	need := 2 * keys
	if keys < farSlots/8 {
		need = 4 * keys
	}
	if need <= 1<<t.bits && t.slots != nil {
		return nil
	}
	old, oldMemory, stride := t.slots, t.memory, t.width+1
	t.bits = bits.Len(uint(max(need, 2) - 1))
	if stride<<t.bits >= 1<<32 {
		return fmt.Errorf("%w: it has more than %d distinct keys; filter more, or group by less", work.ErrMemory, t.len)
	}
	t.memory.bytes = 0
	if err := t.memory.cover(int64(8 * stride << t.bits)); err != nil {
		return err
	}
	t.slots = column.Large[uint64](stride << t.bits)
	for from := 0; from < len(old) && t.len > 0; from += stride {
		if old[from] == 0 {
			continue
		}
		at := t.home(uint32(old[from] >> 32))
		for t.slots[at] != 0 {
			at = t.after(at)
		}
		copyWords(t.slots[at:], old[from:from+stride])
	}
	oldMemory.release()
	return nil
}

// empty forgets the keys, and keeps the memory.
func (t *keyTable) empty() {
	clear(t.slots)
	t.len = 0
}

// partOf returns in which of 1<<partBits equal parts a hash lies.
func partOf(hash uint32, partBits int) int { return int(uint64(hash) << (partBits & 63) >> 32) }

// share appends the keys whose hashes lie in one part, and their numbers.
func (t *keyTable) share(part, partBits int, keys []uint64, ids []uint32) ([]uint64, []uint32) {
	if t.len == 0 {
		return keys, ids
	}
	at := t.home(uint32(uint64(part) << (32 - partBits)))
	own := max(1<<t.bits>>partBits, 1)
	for seen := 0; seen < 1<<t.bits; seen, at = seen+1, t.after(at) {
		head := t.slots[at]
		if head == 0 && seen >= own {
			break
		}
		if head != 0 && partOf(uint32(head>>32), partBits) == part {
			ids = append(ids, uint32(head)-1)
			keys = append(keys, t.slots[at+1:at+1+t.width]...)
		}
	}
	return keys, ids
}
