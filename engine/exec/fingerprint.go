package exec

import (
	"errors"
	"hash/maphash"
	"strings"

	"github.com/allot/allot/engine/column"
	"github.com/allot/allot/engine/expr"
	"github.com/allot/allot/engine/vector"
)

// shortString is the longest string that is its own fingerprint.
const shortString = 7

// fingerprint stands for a string in a key, so that keys have one size and compare as numbers.
// Long strings are hashed, and [witnesses] make sure that no two have been taken for one.
func fingerprint(seed maphash.Seed, s string) uint64 {
	if len(s) > shortString {
		return hashString(seed, s) | 1<<63
	}
	word := uint64(len(s))
	for i := range len(s) {
		word = word<<8 | uint64(s[i])
	}
	return word
}

// hashString is a variable so that a test can make it collide.
var hashString = maphash.String

// errCollision means that two strings had one fingerprint. The work is done again with another seed.
var errCollision = errors.New("two strings have one fingerprint")

// witnesses keeps the string of each key, and checks all others with the key against it.
type witnesses struct {
	texts    []string
	collided bool

	// Unless strings are held by something else for as long as the query runs, they are copied, so
	// that they are charged to it and keep nothing larger alive.
	copies bool
	arena  strings.Builder
	bytes  int64
}

func (w *witnesses) grow(keys int) { w.texts = extend(w.texts, keys) }

func (w *witnesses) agrees(key uint32, text string) bool {
	return len(text) <= shortString || w.texts[key] == text
}

// see takes the string of each row that is not NULL and has a key of at least first.
func (w *witnesses) see(keys []uint32, v *vector.Vector, first uint32) {
	for row, text := range v.Strings {
		if key := keys[row]; key >= first && !v.IsNull(row) {
			w.offer(key, text)
		}
	}
}

func (w *witnesses) offer(key uint32, text string) {
	switch {
	case w.texts[key] != "":
		w.collided = w.collided || !w.agrees(key, text)
	case w.copies:
		w.texts[key] = w.copyOf(text)
	default:
		w.texts[key] = text
	}
}

func (w *witnesses) copyOf(text string) string {
	const least, most = 1 << 10, 1 << 20
	if w.arena.Cap()-w.arena.Len() < len(text) {
		w.arena.Reset()
		w.arena.Grow(max(int(min(w.bytes, most)), least, len(text)))
		w.bytes += int64(w.arena.Cap())
	}
	w.arena.WriteString(text)
	return w.arena.String()[w.arena.Len()-len(text):]
}

// referring returns a chunk of strings that are left where they are. Gathering them would miss the
// cache for each, and most are never looked at again.
func referring(t vector.Type, texts []string, nulls []bool) *column.Chunk {
	c := &column.Chunk{Type: t, Form: column.Plain, Rows: len(texts), Values: vector.Vector{Type: t, Strings: texts}}
	for _, null := range nulls {
		if null {
			c.Nulls++
			c.Values.Nulls = nulls
		}
	}
	return c
}

// keyTexts is the accumulator that keeps the strings of a group key.
type keyTexts struct {
	witnesses
	key *expr.Expr
}

func (k *keyTexts) hoard() int64 { return k.bytes }

func (k *keyTexts) add(b *batch, groups []uint32) error {
	v, err := b.eval(k.key)
	if err == nil {
		k.see(groups, v, 0)
	}
	return err
}

func (k *keyTexts) merge(other accumulator, from, to []uint32) {
	o := other.(*keyTexts)
	k.copies, k.collided = false, k.collided || o.collided
	for i, group := range from {
		k.offer(to[i], o.texts[group])
	}
}
