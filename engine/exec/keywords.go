package exec

import (
	"hash/maphash"
	"slices"

	"github.com/allot/allot/engine/expr"
	"github.com/allot/allot/engine/kernel"
	"github.com/allot/allot/engine/vector"
)

// keyLayout packs the values of several keys into words, for a [keyTable].
type keyLayout struct {
	used []int // bits, of each word
}

// bitField is where one number lies in a key.
type bitField struct{ word, shift, bits int }

func (l *keyLayout) width() int { return max(len(l.used), 1) }

// add finds room for so many bits.
func (l *keyLayout) add(bits int) bitField {
	for word, used := range l.used {
		if used+bits <= 64 {
			l.used[word] += bits
			return bitField{word: word, shift: used, bits: bits}
		}
	}
	l.used = append(l.used, bits)
	return bitField{word: len(l.used) - 1, bits: bits}
}

// keys is a run of keys, one after another.
type keys struct {
	words []uint64
	width int
}

// reset makes k n keys of zeros.
func (k *keys) reset(n, width int) {
	k.words, k.width = kernel.Buffer(k.words, n*width), width
	clear(k.words)
}

func (k *keys) len() int { return len(k.words) / k.width }

func put[T uint32 | int64](k *keys, f bitField, values []T) {
	words, width := k.words[f.word:], k.width
	for i, value := range values {
		words[i*width] |= uint64(value) << (f.shift & 63)
	}
}

func get[T uint32 | int64](k *keys, f bitField, values []T) []T {
	words, width, mask := k.words[f.word:], k.width, uint64(1)<<f.bits-1
	for i := range values {
		values[i] = T(words[i*width] >> (f.shift & 63) & mask)
	}
	return values
}

// rawKey holds values as they are, but strings by their [fingerprint].
type rawKey struct {
	typ             vector.Type
	seed            maphash.Seed
	low, high, null bitField // high and null have no bits where they are not needed
}

func (l *keyLayout) addRaw(t vector.Type, wide, nullable bool) rawKey {
	k := rawKey{typ: t, seed: maphash.MakeSeed(), low: l.add(64)}
	if wide {
		k.high = l.add(64)
	}
	if nullable {
		k.null = l.add(1)
	}
	return k
}

func (r rawKey) put(k *keys, v *vector.Vector) {
	for i, f := range v.Floats {
		k.words[i*k.width+r.low.word] = uint64(vector.FloatKey(f))
	}
	for i, s := range v.Strings {
		k.words[i*k.width+r.low.word] = fingerprint(r.seed, s)
	}
	put(k, r.low, v.Ints)
	if r.high.bits > 0 {
		for i := range v.Ints {
			k.words[i*k.width+r.high.word] = uint64(v.Int128(i).High)
		}
	}
	if r.null.bits == 0 {
		return
	}
	for i, null := range v.Nulls {
		if null {
			key := k.words[i*k.width:]
			key[r.low.word] = 0
			if r.high.bits > 0 {
				key[r.high.word] = 0
			}
			key[r.null.word] |= 1 << r.null.shift
		}
	}
}

// values reads back keys that are not strings.
func (r rawKey) values(k *keys) *vector.Vector {
	n := k.len()
	v := vector.New(r.typ, n)
	for i := range v.Floats {
		v.Floats[i] = vector.FloatOfKey(int64(k.words[i*k.width+r.low.word]))
	}
	get(k, r.low, v.Ints)
	if r.high.bits > 0 {
		v.High = get(k, r.high, make([]int64, n))
	}
	v.Nulls = r.nulls(k)
	return v
}

func (r rawKey) nulls(k *keys) []bool {
	if r.null.bits == 0 {
		return nil
	}
	nulls := make([]bool, k.len())
	for i := range nulls {
		nulls[i] = k.words[i*k.width+r.null.word]>>r.null.shift&1 != 0
	}
	return nulls
}

func (p *pass) mayBeWide(e *expr.Expr) bool {
	f := p.fieldOf(e)
	return e.Type.Kind == vector.Decimal && (f == nil || !f.bounded)
}

func (p *pass) mayBeNull(e *expr.Expr) bool {
	switch e.Op {
	case expr.OpColumn:
		return p.fieldOf(e).nullable
	case expr.OpConst:
		return e.Value.IsNull(0)
	case expr.OpAdd, expr.OpSubtract, expr.OpMultiply, expr.OpDivide, expr.OpModulo, expr.OpNegate, expr.OpFloor,
		expr.OpCast, expr.OpDateTrunc, expr.OpConcat, "round", "lower", "upper", "substr", "left", "right", "split_part":
		return slices.ContainsFunc(e.Args, p.mayBeNull)
	}
	return true
}

// place makes k at least n keys long, and stores each of words at the place that at gives.
func (k *keys) place(words []uint64, at []uint32, n int) {
	k.words = extend(k.words, n*k.width)
	if placed := k.words; k.width == 1 {
		for i, word := range words[:len(at)] {
			placed[at[i]] = word
		}
		return
	}
	for i, place := range at {
		copyWords(k.words[int(place)*k.width:], words[i*k.width:(i+1)*k.width])
	}
}
