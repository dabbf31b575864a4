package exec

import (
	"errors"
	"math"
	"slices"

	"github.com/allot/allot/engine/expr"
	"github.com/allot/allot/engine/kernel"
	"github.com/allot/allot/engine/plan"
	"github.com/allot/allot/engine/vector"
)

var errSumOverflow = errors.New("a sum is out of range for its type; scale its values down")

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
	endless   bool // some value was an infinity or NaN, so a sum that is one has not overflowed
}

func isEndless(f float64) bool { return !(math.Abs(f) <= math.MaxFloat64) }

func (s *floatSums) grow(groups int) {
	s.nullCounts.grow(groups)
	s.totals = extend(s.totals, groups)
}

func (s *floatSums) add(b *batch, groups []uint32) error {
	v, err := b.eval(s.arg)
	if err != nil {
		return err
	}
	v, groups = s.present(b, groups, v)
	all := kernel.SumFloats(v.Floats)
	s.endless = s.endless || isEndless(all) && slices.ContainsFunc(v.Floats, isEndless)
	if s.ungrouped {
		s.totals[0] += all
	} else {
		kernel.SumFloatGroups(s.totals, groups, v.Floats)
	}
	return nil
}

func (s *floatSums) merge(other accumulator, from, to []uint32) {
	o := other.(*floatSums)
	s.mergeNulls(&o.nullCounts, from, to)
	s.endless = s.endless || o.endless
	addEach(s.totals, o.totals, from, to)
}

func (s *floatSums) sums(v *vector.Vector) error {
	if copy(v.Floats, s.totals); !s.endless && slices.ContainsFunc(v.Floats, isEndless) {
		return errSumOverflow
	}
	return nil
}
