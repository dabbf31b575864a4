package exec

import (
	"fmt"
	"math/bits"
	"sync/atomic"

	"github.com/allot/allot/engine/column"
	"github.com/allot/allot/engine/expr"
	"github.com/allot/allot/engine/kernel"
	"github.com/allot/allot/engine/vector"
	"github.com/allot/allot/engine/work"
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
	for i := range values {
		values[i] = T(k.words[i*k.width+f.word] >> (f.shift & 63) & (1<<f.bits - 1))
	}
	return values
}

// rawKey holds values that are not strings as they are.
type rawKey struct {
	typ             vector.Type
	low, high, null bitField // high and null have no bits where they are not needed
}

func (l *keyLayout) addRaw(t vector.Type, wide, nullable bool) rawKey {
	k := rawKey{typ: t, low: l.add(64)}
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

func (r rawKey) chunk(k *keys) *column.Chunk {
	n := k.len()
	v := vector.New(r.typ, n)
	for i := range v.Floats {
		v.Floats[i] = vector.FloatOfKey(int64(k.words[i*k.width+r.low.word]))
	}
	get(k, r.low, v.Ints)
	if r.high.bits > 0 {
		v.High = get(k, r.high, make([]int64, n))
	}
	if r.null.bits > 0 {
		v.AllowNulls()
		for i, null := range get(k, r.null, make([]uint32, n)) {
			v.Nulls[i] = null != 0
		}
	}
	return column.Encode(v, nil)
}

// groupKey is how one key of an aggregate goes into words, and comes out again.
type groupKey struct {
	put   func(*batch, *keys) error
	chunk func(*keys) *column.Chunk
}

// groupKey lays out e, by its numbering if it has one.
func (p *pass) groupKey(l *keyLayout, e *expr.Expr, n *numbering) groupKey {
	if n == nil {
		e = p.tabulate(e)
		if e.Type.InStrings() {
			n = p.numberingOfStrings(e)
		}
	}
	if n != nil {
		f := l.add(max(bits.Len64(uint64(n.size-1)), 1))
		return groupKey{
			put: func(b *batch, k *keys) error {
				numbers, err := n.numbers(b)
				put(k, f, numbers)
				return err
			},
			chunk: func(k *keys) *column.Chunk { return n.chunk(get(k, f, kernel.Buffer[uint32](nil, k.len()))) },
		}
	}
	raw := l.addRaw(e.Type, p.mayBeWide(e), p.mayBeNull(e))
	return groupKey{chunk: raw.chunk, put: func(b *batch, k *keys) error {
		v, err := b.eval(e)
		if err == nil {
			raw.put(k, v)
		}
		return err
	}}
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
		expr.OpCast, expr.OpDateTrunc:
		for _, arg := range e.Args {
			if p.mayBeNull(arg) {
				return true
			}
		}
		return false
	}
	return true
}

// numberingOfStrings numbers the values of e as they come.
func (p *pass) numberingOfStrings(e *expr.Expr) *numbering {
	seen := p.newInterner()
	return &numbering{
		size: 1 << 32,
		numbers: func(b *batch) ([]uint32, error) {
			v, err := b.eval(e)
			if err != nil {
				return nil, err
			}
			codes := b.buffer()
			return codes, seen.intern(codes, v)
		},
		chunk: func(codes []uint32) *column.Chunk { return column.OfCodes(e.Type, seen.dictionary, codes) },
	}
}

// interner is a dictionary that is charged to the query. Threads may share it.
type interner struct {
	run        *Run
	dictionary *column.Dictionary
	charged    atomic.Int64
}

func (r *Run) newInterner() *interner { return &interner{run: r, dictionary: column.NewDictionary()} }

func (n *interner) intern(codes []uint32, v *vector.Vector) error {
	if !n.dictionary.Intern(codes, v.Strings) {
		return fmt.Errorf("%w: one key has over 4 GiB of distinct strings; filter more, or use a shorter key", work.ErrMemory)
	}
	for i, null := range v.Nulls {
		if null {
			codes[i] = 0
		}
	}
	size, charged := n.dictionary.Size(), n.charged.Load()
	if size > charged && n.charged.CompareAndSwap(charged, size) {
		return n.run.reserve(size - charged)
	}
	return nil
}

// keepNew makes k the keys of the first n groups, given some keys and their groups.
func (k *keys) keepNew(words []uint64, groups []uint32, n int) {
	k.words = extend(k.words, n*k.width)
	for i, group := range groups {
		for w, word := range words[i*k.width : (i+1)*k.width] {
			k.words[int(group)*k.width+w] = word
		}
	}
}
