package column

import (
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"
	"sync/atomic"
	"unsafe"
)

// A key is a string of up to inlineBytes, whole, or else a long string's hash. Short strings are
// thus found with one miss of the processor's cache, and without a look at the entries.
type key struct {
	head uint64 // the first 8 bytes, or the hash
	tail uint32 // the next 3 bytes and the length, or longTail
}

const (
	inlineBytes = 11
	longTail    = 0xFF << 24
)

// A slot is a key and its code. One writer fills head, then rest, so that readers need no lock.
type slot struct {
	head atomic.Uint64
	rest atomic.Uint64 // the key's tail above the code; 0 while the slot is free
}

// line is how many slots share a line of the processor's cache.
const line = 4

// An index finds the codes of strings: a hash table with linear probing, never over 5/8 full.
// Probing starts at the start of a line, so that nearly every key is in the first line tried.
type index struct {
	slots []slot
	seed  maphash.Seed
	salt  uint64
}

func newIndex() index {
	return index{slots: make([]slot, 16), seed: maphash.MakeSeed(), salt: rand.Uint64()}
}

func (x *index) keyOf(s string) key {
	b := unsafe.Slice(unsafe.StringData(s), len(s))
	n := uint(len(b))
	k := key{tail: uint32(n) << 24}
	switch {
	case n > inlineBytes:
		return key{head: maphash.String(x.seed, s), tail: longTail}
	case n >= 8:
		k.head = binary.LittleEndian.Uint64(b)
		k.tail |= binary.LittleEndian.Uint32(b[n-4:]) >> 8
	case n >= 4:
		k.head = uint64(binary.LittleEndian.Uint32(b)) | uint64(binary.LittleEndian.Uint32(b[n-4:]))<<32
	case n > 0:
		k.head = uint64(b[0]) | uint64(b[n/2])<<8 | uint64(b[n-1])<<16
	}
	return k
}

// home returns the first slot that may hold k.
func (x *index) home(k key) uint32 {
	const odd1, odd2 = 0x9E3779B97F4A7C15, 0xD6E8FEB86659FD93
	high, low := bits.Mul64(k.head^x.salt, odd1^uint64(k.tail))
	at, _ := bits.Mul64((high^low)*odd2, uint64(len(x.slots)))
	return uint32(at) &^ (line - 1)
}

// glance returns the code of k if it is in the line that starts at home, and else 0. It has no
// branch to mispredict. For a long string the answer is only a guess, even as to being a code.
func (x *index) glance(k key, home uint32) uint32 {
	slots := (*[line]slot)(x.slots[home:])
	return slots[0].codeOf(k) | slots[1].codeOf(k) | slots[2].codeOf(k) | slots[3].codeOf(k)
}

func (s *slot) codeOf(k key) uint32 {
	rest := s.rest.Load()
	if (s.head.Load()^k.head)|(rest>>32^uint64(k.tail)) != 0 {
		rest = 0
	}
	return uint32(rest)
}

// probe looks for s, whose key is k, from slot at on. It returns its code, or 0 and a free slot.
// A long string that was added after entries was taken is not found.
func (x *index) probe(k key, at uint32, s string, entries *Strings) (code, free uint32) {
	for {
		slot := &x.slots[at]
		rest := slot.rest.Load()
		if rest == 0 {
			return 0, at
		}
		if code := uint32(rest); slot.head.Load() == k.head && uint32(rest>>32) == k.tail &&
			(k.tail != longTail || int(code) < entries.Len() && entries.At(int(code)) == s) {
			return code, 0
		}
		at = x.after(at)
	}
}

func (x *index) after(at uint32) uint32 {
	if at++; int(at) == len(x.slots) {
		return 0
	}
	return at
}

func (x *index) fill(at uint32, k key, code uint32) {
	x.slots[at].head.Store(k.head)
	x.slots[at].rest.Store(uint64(k.tail)<<32 | uint64(code))
}

// room returns how many keys the index may hold.
func (x *index) room() int { return len(x.slots) * 5 / 8 }

// grown returns a copy with room for so many keys. Keys keep their order, so it writes in sequence.
func (x *index) grown(keys int) index {
	bigger := index{slots: Large[slot]((keys*8/5 + 2*line) &^ (line - 1)), seed: x.seed, salt: x.salt}
	for i := range x.slots {
		rest := x.slots[i].rest.Load()
		if rest == 0 {
			continue
		}
		k := key{head: x.slots[i].head.Load(), tail: uint32(rest >> 32)}
		at := bigger.home(k)
		for bigger.slots[at].rest.Load() != 0 {
			at = bigger.after(at)
		}
		bigger.fill(at, k, uint32(rest))
	}
	return bigger
}

// words returns the index's memory, to prefetch by twice the number of a slot.
func (x *index) words() []uint64 {
	return unsafe.Slice((*uint64)(unsafe.Pointer(&x.slots[0])), 2*len(x.slots))
}
