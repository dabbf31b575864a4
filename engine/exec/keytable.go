package exec

import (
	"fmt"
	"math/bits"
	"math/rand/v2"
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
}

// farSlots is the number of words beyond which slots are worth prefetching.
const farSlots = 32 << 10

// newKeyTable returns an empty table. Tables with one seed order their keys alike.
func (r *Run) newKeyTable(width int, seed uint64) *keyTable {
	return &keyTable{width: width, seed: seed, memory: holding{run: r}}
}

// newSeed keeps any one set of keys from being slow every time.
func newSeed() uint64 { return rand.Uint64() }

func mix(word uint64) uint64 {
	const golden = 0x9E3779B97F4A7C15
	high, low := bits.Mul64(word, golden)
	return (high ^ low) * golden
}

// hash fills hashes, one for each key, and starts to fetch their slots. It overwrites scratch.
func (t *keyTable) hash(keys []uint64, hashes, scratch []uint32) {
	if seed := t.seed; t.width == 1 {
		for i, key := range keys[:len(hashes)] {
			hashes[i] = uint32(mix(key^seed) >> 32)
		}
	} else {
		for i := range hashes {
			h := seed
			for _, word := range keys[i*t.width : (i+1)*t.width] {
				h = mix(h ^ word)
			}
			hashes[i] = uint32(h >> 32)
		}
	}
	if len(t.slots) > farSlots {
		for i, h := range hashes {
			scratch[i] = uint32(t.home(h))
		}
		kernel.Prefetch(t.slots, scratch[:len(hashes)])
	}
}

// home returns the first word of the slot where a hash belongs.
func (t *keyTable) home(hash uint32) int { return int(uint64(hash)<<(t.bits&63)>>32) * (t.width + 1) }

// lookupRows is how many keys are fetched together: enough to keep memory busy, and few enough that
// the first are still in the cache when their turn comes.
const lookupRows = 256

// insert stores the number of each key in ids, adding the keys that are new.
func (t *keyTable) insert(keys []uint64, ids []uint32) error {
	var hashes [lookupRows]uint32
	for some := range slices.Chunk(ids, lookupRows) {
		if err := t.reserve(t.len + len(some)); err != nil {
			return err
		}
		t.hash(keys, hashes[:len(some)], some)
		for i, hash := range hashes[:len(some)] {
			at := t.home(hash)
			if t.width > 1 || t.slots[at+1] != keys[i] || t.slots[at] == 0 {
				at = t.claim(at, hash, keys[i*t.width:(i+1)*t.width])
			}
			some[i] = uint32(t.slots[at]) - 1
		}
		keys = keys[len(some)*t.width:]
	}
	return nil
}

// find stores the number of each key plus 1 in ids, or 0 if it is not there. Threads may share it.
func (t *keyTable) find(keys []uint64, ids []uint32) {
	if t.len == 0 {
		clear(ids)
		return
	}
	var hashes [lookupRows]uint32
	for some := range slices.Chunk(ids, lookupRows) {
		t.hash(keys, hashes[:len(some)], some)
		for i, hash := range hashes[:len(some)] {
			at := t.home(hash)
			if t.width > 1 || t.slots[at+1] != keys[i] {
				at = t.seek(at, hash, keys[i*t.width:(i+1)*t.width])
			}
			some[i] = uint32(t.slots[at])
		}
		keys = keys[len(some)*t.width:]
	}
}

// seek returns the slot that holds key, or else the empty one where it would go.
func (t *keyTable) seek(at int, hash uint32, key []uint64) int {
	for ; ; at = t.after(at) {
		head := t.slots[at]
		if head == 0 || uint32(head>>32) == hash && slices.Equal(t.slots[at+1:at+1+len(key)], key) {
			return at
		}
	}
}

func (t *keyTable) claim(at int, hash uint32, key []uint64) int {
	at = t.seek(at, hash, key)
	if t.slots[at] == 0 {
		t.len++
		t.slots[at] = uint64(hash)<<32 | uint64(t.len)
		for i, word := range key {
			t.slots[at+1+i] = word
		}
	}
	return at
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
	need := keys + keys/2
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
	for from := 0; from < len(old); from += stride {
		if old[from] == 0 {
			continue
		}
		at := t.home(uint32(old[from] >> 32))
		for t.slots[at] != 0 {
			at = t.after(at)
		}
		for i, word := range old[from : from+stride] {
			t.slots[at+i] = word
		}
	}
	oldMemory.release()
	return nil
}

// share appends the keys, and their numbers, whose hashes lie in one of 1<<partBits equal parts.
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
		if head != 0 && int(head>>32>>(32-partBits)) == part {
			ids = append(ids, uint32(head)-1)
			for _, word := range t.slots[at+1 : at+1+t.width] {
				keys = append(keys, word)
			}
		}
	}
	return keys, ids
}
