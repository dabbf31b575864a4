package exec

import (
	"errors"
	"math"

	"github.com/allot/allot/engine/expr"
	"github.com/allot/allot/engine/kernel"
	"github.com/allot/allot/engine/plan"
	"github.com/allot/allot/engine/vector"
)

var errSumOverflow = errors.New("a sum is out of range; cast its values to double precision, or scale them down")

// adder is an accumulator of sums.
type adder interface {
	nullCounter
	// sums stores each group's sum in v.
	sums(v *vector.Vector) error
}

func (c *calls) sum(arg *expr.Expr, result vector.Type, s *subset) func(*partial, int) (*vector.Vector, error) {
	var at int
	switch f := c.pass.fieldOf(arg); {
	case f != nil && f.coded:
		at = c.state(plan.Sum, arg, s, 8, func() accumulator { return &tally{field: f, ungrouped: c.ungrouped} })
		if s.counter == noState {
			s.counter = at
		}
	case arg.Type.Kind == vector.Float:
		at = c.state(plan.Sum, arg, s, 8, func() accumulator { return &floatSums{arg: arg, ungrouped: c.ungrouped} })
	default:
		at = c.state(plan.Sum, arg, s, 16, func() accumulator { return &exactSums{arg: arg} })
	}
	return func(p *partial, groups int) (*vector.Vector, error) {
		v, sums, all := vector.New(result, groups), p.accumulators[at].(adder), p.counterOf(s)
		if err := sums.sums(v); err != nil {
			return nil, err
		}
		for group := range groups {
			if all.rows(group) == sums.nulls(group) {
				v.SetNull(group)
			}
		}
		return v, nil
	}
}

// setSum stores an exact sum.
func setSum(v *vector.Vector, group int, sum vector.Int128) error {
	if !sum.IsInt64() && (v.Type.Kind != vector.Decimal || !sum.IsDecimal()) {
		return errSumOverflow
	}
	v.SetInt128(group, sum)
	return nil
}

// tally counts rows and sums the codes of a field, both in one addition. Sums of floats come out exact.
type tally struct {
	nullCounts
	field     *field
	ungrouped bool

	// A word holds a count above a sum. Before either can overflow, they are moved to spilled.
	tallies []uint64
	spilled map[uint32]*total
	totals  []total // what was merged in, or added if ungrouped
}

type total struct {
	rows  int64
	codes vector.Int128
}

// hasSpilled is a bit that no sum of fewer than 2^15 codes reaches.
const hasSpilled = 1 << (kernel.TallyShift - 1)

func (t *total) add(rows int64, codes vector.Int128) {
	t.rows += rows
	t.codes, _ = t.codes.Add(codes) // 32 bits a row cannot fill 128
}

func (t *total) addWord(word uint64) {
	t.add(int64(word>>kernel.TallyShift), vector.Int128{Low: word & (hasSpilled - 1)})
}

func (t *tally) add(b *batch, groups []uint32) error {
	codes := b.codes(t.field)
	if t.field.nullable {
		mask := b.fullMask()
		kernel.KeepRange(mask, kernel.AsCodes(codes), 0, 0)
		t.count(b, groups, mask)
	}
	if t.ungrouped {
		t.totals = extend(t.totals, 1)
		t.totals[0].add(int64(b.n), vector.Int128{Low: kernel.Sum(codes)})
		return nil
	}
	t.tallies = extend(t.tallies, t.groups)
	for len(groups) > 0 {
		done := kernel.Tally(t.tallies, groups, codes)
		if last := groups[done-1]; int64(t.tallies[last]) < 0 {
			t.spill(last)
		}
		groups, codes = groups[done:], codes[done:]
	}
	return nil
}

func (t *tally) spill(group uint32) {
	if t.spilled == nil {
		t.spilled = map[uint32]*total{}
	}
	if t.spilled[group] == nil {
		t.spilled[group] = new(total)
	}
	t.spilled[group].addWord(t.tallies[group])
	t.tallies[group] = hasSpilled
}

func (t *tally) merge(other accumulator, from, to []uint32) {
	o := other.(*tally)
	t.mergeNulls(&o.nullCounts, from, to)
	t.totals = extend(t.totals, t.groups)
	for _, sum := range o.totals {
		t.totals[0].add(sum.rows, sum.codes)
	}
	for i, group := range from {
		if int(group) >= len(o.tallies) {
			continue
		}
		word, sum := o.tallies[group], &t.totals[to[i]]
		sum.addWord(word)
		if word&hasSpilled != 0 {
			sum.add(o.spilled[group].rows, o.spilled[group].codes)
		}
	}
}

func (t *tally) words() []uint64 { return t.tallies }

func (t *tally) rows(group int) int64 {
	if group < len(t.totals) {
		return t.totals[group].rows
	}
	return 0
}

func (t *tally) sums(v *vector.Vector) error {
	unit := kernel.Power10(t.field.digits)
	for group, total := range t.totals {
		// Each value is lo + code - 1.
		values := total.rows - t.nulls(group)
		sum, _ := total.codes.Add(vector.Wide(-values))
		sum, _ = sum.Add(vector.Product(t.field.lo, values))
		if v.Type.Kind == vector.Float {
			v.Floats[group] = sum.Float(0) / unit
		} else if err := setSum(v, group, sum); err != nil {
			return err
		}
	}
	return nil
}

// exactSums sums integers and decimals.
type exactSums struct {
	nullCounts
	arg      *expr.Expr
	totals   []vector.Int128
	overflow bool
}

func (s *exactSums) grow(groups int) {
	s.nullCounts.grow(groups)
	s.totals = extend(s.totals, groups)
}

func (s *exactSums) add(b *batch, groups []uint32) error {
	v, err := b.eval(s.arg)
	if err != nil {
		return err
	}
	v, groups = s.present(b, groups, v)
	switch totals := s.totals; {
	case v.IsWide():
		for i, group := range groups {
			s.addTo(group, v.Int128(i))
		}
	case len(totals) == 1:
		var sum vector.Int128
		for _, value := range v.Ints {
			sum, _ = sum.Add(vector.Wide(value))
		}
		s.addTo(0, sum)
	default:
		// A sum that wide values have not brought near the edge has room for any number of these.
		for i, value := range v.Ints {
			sum := &totals[groups[i]]
			*sum, _ = sum.Add(vector.Wide(value))
		}
	}
	return nil
}

func (s *exactSums) addTo(group uint32, value vector.Int128) {
	const nearEdge = math.MaxInt64 - 1<<48
	sum, fits := s.totals[group].Add(value)
	s.totals[group] = sum
	s.overflow = s.overflow || !fits || sum.High > nearEdge || sum.High < -nearEdge
}

func (s *exactSums) merge(other accumulator, from, to []uint32) {
	o := other.(*exactSums)
	s.mergeNulls(&o.nullCounts, from, to)
	s.overflow = s.overflow || o.overflow
	for i, group := range from {
		s.addTo(to[i], o.totals[group])
	}
}

func (s *exactSums) sums(v *vector.Vector) error {
	if s.overflow {
		return errSumOverflow
	}
	for group := range v.Len() {
		if err := setSum(v, group, s.totals[group]); err != nil {
			return err
		}
	}
	return nil
}

// floatSums sums floats that are not exact decimals.
type floatSums struct {
	nullCounts
	arg       *expr.Expr
	ungrouped bool
	totals    []float64
}

func (s *floatSums) grow(groups int) {
	s.nullCounts.grow(groups)
	s.totals = extend(s.totals, groups)
}

func (s *floatSums) add(b *batch, groups []uint32) error {
	v, err := b.eval(s.arg)
	if err != nil {
		return err
	}
	if v, groups = s.present(b, groups, v); s.ungrouped {
		s.totals[0] += kernel.SumFloats(v.Floats)
	} else {
		kernel.SumFloatGroups(s.totals, groups, v.Floats)
	}
	return nil
}

func (s *floatSums) merge(other accumulator, from, to []uint32) {
	o := other.(*floatSums)
	s.mergeNulls(&o.nullCounts, from, to)
	addEach(s.totals, o.totals, from, to)
}

func (s *floatSums) sums(v *vector.Vector) error {
	copy(v.Floats, s.totals)
	return nil
}
