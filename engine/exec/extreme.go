package exec

import (
	"math"
	"strings"
	"sync"

	"github.com/allot/allot/engine/column"
	"github.com/allot/allot/engine/expr"
	"github.com/allot/allot/engine/kernel"
	"github.com/allot/allot/engine/plan"
	"github.com/allot/allot/engine/vector"
)

// extreme is min or max.
func (c *calls) extreme(function plan.Function, arg *expr.Expr, s *subset) func(*partial, int) (*column.Chunk, error) {
	highest := function == plan.Max
	var at int
	switch order := c.pass.codeOrderOf(arg); {
	case order != nil:
		at = c.state(function, arg, s, 4, func() accumulator { return &extremeCodes{order: order, highest: highest} })
	case arg.Type.InStrings() || c.pass.mayBeWide(arg):
		at = c.state(function, arg, s, 17, func() accumulator { return &extremeValues{arg: arg, highest: highest} })
	default:
		at = c.state(function, arg, s, 9, func() accumulator { return &extremeKeys{arg: arg, highest: highest} })
	}
	return func(p *partial, groups int) (*column.Chunk, error) {
		return p.accumulators[at].(interface{ chunk(int) *column.Chunk }).chunk(groups), nil
	}
}

// codeOrder numbers the values of a coded field in their order, with 0 for NULL.
type codeOrder struct {
	field *field
	// Codes are in order already, but for a dictionary's.
	ranks []uint32
	codes func() []uint32 // by rank
}

// codeOrderOf returns nil unless e is a coded field, and its dictionary if any is worth sorting.
func (p *pass) codeOrderOf(e *expr.Expr) *codeOrder {
	const rowsToSortOne = 8
	f := p.fieldOf(e)
	switch {
	case f == nil || !f.coded:
		return nil
	case f.dictionary == nil:
		return &codeOrder{field: f}
	case !p.worthUpTo(int64(f.top()), rowsToSortOne):
		return nil
	}
	ranks := f.dictionary.Ranks()
	o := &codeOrder{field: f, ranks: append(room[uint32](nil, len(ranks)), ranks...)}
	o.codes = sync.OnceValue(func() []uint32 {
		codes := make([]uint32, len(ranks))
		for code, rank := range ranks {
			codes[rank] = uint32(code)
		}
		return codes
	})
	return o
}

func (o *codeOrder) read(b *batch) []uint32 {
	if o.ranks == nil {
		return b.codes(o.field)
	}
	ranks := b.buffer()
	kernel.Gather(ranks, kernel.AsCodes(o.ranks), b.codes(o.field), 0)
	return ranks
}

// codesOf turns numbers in the order back into the field's codes, in place.
func (o *codeOrder) codesOf(numbers []uint32) []uint32 {
	if o.ranks != nil {
		codes := o.codes()
		for i, rank := range numbers {
			numbers[i] = codes[rank]
		}
	}
	return numbers
}

// extremeCodes keeps the highest code, or the lowest less 1, so that NULL loses either way.
type extremeCodes struct {
	order   *codeOrder
	highest bool
	best    []uint32
}

func (e *extremeCodes) grow(groups int) {
	had := len(e.best)
	e.best = extend(e.best, groups)
	for group := had; group < groups && !e.highest; group++ {
		e.best[group] = math.MaxUint32
	}
}

func (e *extremeCodes) add(b *batch, groups []uint32) error {
	switch codes := e.order.read(b); {
	case len(e.best) == 1:
		low, high := kernel.Extremes(codes)
		if e.highest {
			e.best[0] = max(e.best[0], high)
		} else {
			e.best[0] = min(e.best[0], low)
		}
	case e.highest:
		kernel.Highest(e.best, groups, codes)
	default:
		kernel.Lowest(e.best, groups, codes)
	}
	return nil
}

func (e *extremeCodes) merge(other accumulator, from, to []uint32) {
	others := other.(*extremeCodes).best
	for i, group := range from {
		if best := &e.best[to[i]]; e.highest {
			*best = max(*best, others[group])
		} else {
			*best = min(*best, others[group])
		}
	}
}

func (e *extremeCodes) chunk(groups int) *column.Chunk {
	codes := append(room[uint32](nil, groups), e.best[:groups]...)
	for i := 0; i < groups && !e.highest; i++ {
		codes[i]++
	}
	return e.order.field.chunkOfCodes(e.order.codesOf(codes))
}

// keys returns the values of v, which are neither strings nor wide, as integers in the same order.
func (b *batch) keys(v *vector.Vector) []int64 {
	if v.Type.Kind != vector.Float {
		return v.Ints
	}
	keys := b.vectors.next()
	keys.Reset(vector.Of(vector.Int), len(v.Floats))
	for i, f := range v.Floats {
		keys.Ints[i] = vector.FloatKey(f)
	}
	return keys.Ints
}

// setKey undoes [batch.keys].
func setKey(v *vector.Vector, row int, key int64) {
	if v.Type.Kind == vector.Float {
		v.Floats[row] = vector.FloatOfKey(key)
	} else {
		v.Ints[row] = key
	}
}

// extremeKeys keeps the highest of 64-bit values, or the highest of their complements.
type extremeKeys struct {
	arg     *expr.Expr
	highest bool
	best    []int64
	seen    []bool
}

func (e *extremeKeys) flip() int64 {
	if e.highest {
		return 0
	}
	return -1
}

func (e *extremeKeys) grow(groups int) {
	e.best, e.seen = extend(e.best, groups), extend(e.seen, groups)
}

func (e *extremeKeys) offer(group uint32, key int64) {
	if key > e.best[group] || !e.seen[group] {
		e.best[group], e.seen[group] = key, true
	}
}

func (e *extremeKeys) add(b *batch, groups []uint32) error {
	v, err := b.eval(e.arg)
	if err != nil {
		return err
	}
	if len(e.best) == 1 && e.seen[0] { // then hardly any row is a contender
		mask, best, all := b.fullMask(), e.best[0]^e.flip(), unknownDomain(vector.Of(vector.Int))
		if v.Type.Kind == vector.Float {
			all = unknownDomain(v.Type)
		}
		if e.highest {
			keepKeys(b, mask, v, best, all.hi)
		} else {
			keepKeys(b, mask, v, all.lo, best)
		}
		v = b.gathered(v, mask)
	}
	keys, flip, nulls := b.keys(v), e.flip(), v.Nulls
	for i, key := range keys {
		// The test for NULL comes last, where few rows reach it, since it cannot be predicted.
		if group := groups[i]; (key^flip > e.best[group] || !e.seen[group]) && (len(nulls) == 0 || !nulls[i]) {
			e.best[group], e.seen[group] = key^flip, true
		}
	}
	return nil
}

func (e *extremeKeys) merge(other accumulator, from, to []uint32) {
	o := other.(*extremeKeys)
	for i, group := range from {
		if o.seen[group] {
			e.offer(to[i], o.best[group])
		}
	}
}

func (e *extremeKeys) chunk(groups int) *column.Chunk {
	v := vector.New(e.arg.Type, groups)
	for group := range groups {
		if e.seen[group] {
			setKey(v, group, e.best[group]^e.flip())
		} else {
			v.SetNull(group)
		}
	}
	return column.Encode(v, nil)
}

// extremeValues keeps the best of strings or wide decimals.
type extremeValues struct {
	arg     *expr.Expr
	highest bool
	best    vector.Vector
	bytes   int64
}

func (e *extremeValues) grow(groups int) {
	if more := groups - e.best.Len(); more > 0 {
		none := vector.New(e.arg.Type, more)
		for i := range more {
			none.SetNull(i)
		}
		e.best.Append(none)
	}
}

func (e *extremeValues) offer(group int, v *vector.Vector, row int) {
	if v.IsNull(row) {
		return
	}
	if !e.best.Nulls[group] {
		if order := vector.Compare(v, row, &e.best, group); order == 0 || order > 0 != e.highest {
			return
		}
	}
	e.best.Nulls[group] = false
	if v.Type.InStrings() {
		// A copy, so as not to keep all that the string is a part of.
		e.bytes += int64(len(v.Strings[row]) - len(e.best.Strings[group]))
		e.best.Strings[group] = strings.Clone(v.Strings[row])
	} else {
		e.best.SetInt128(group, v.Int128(row))
	}
}

func (e *extremeValues) add(b *batch, groups []uint32) error {
	if f := b.pass.fieldOf(e.arg); f != nil && len(e.best.Strings) == 1 && !e.best.Nulls[0] {
		b, _, _ = b.where(oneSided(f, e.best.Strings[0], !e.highest)) // which evaluates nothing, so cannot fail
		if groups = groups[:b.n]; b.n == 0 {
			return nil
		}
	}
	v, err := b.eval(e.arg)
	if err != nil {
		return err
	}
	for row, group := range groups {
		e.offer(int(group), v, row)
	}
	return nil
}

func (e *extremeValues) merge(other accumulator, from, to []uint32) {
	for i, group := range from {
		e.offer(int(to[i]), &other.(*extremeValues).best, int(group))
	}
}

func (e *extremeValues) hoard() int64 { return e.bytes }

func (e *extremeValues) chunk(int) *column.Chunk { return column.Encode(&e.best, nil) }
