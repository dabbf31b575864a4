package exec

import (
	"github.com/allot/allot/engine/expr"
	"github.com/allot/allot/engine/plan"
	"github.com/allot/allot/engine/vector"
)

func (c *calls) variance(arg *expr.Expr, s *subset) func(*partial, int) (*vector.Vector, error) {
	at := c.state(plan.Variance, arg, s, 32, func() accumulator { return &variances{arg: arg} })
	return func(p *partial, groups int) (*vector.Vector, error) {
		v := vector.New(vector.Of(vector.Float), groups)
		for group, m := range p.accumulators[at].(*variances).groups[:groups] {
			if m.n == 0 {
				v.SetNull(group)
			} else {
				v.Floats[group] = m.variance()
			}
		}
		return v, nil
	}
}

// moments sums how far values lie from an origin. Taking one of them as the origin keeps the squares
// from swamping the spread, without the division a row that a running mean would cost.
type moments struct{ n, origin, sum, squares float64 }

func (m moments) variance() float64 { return max(m.squares-m.sum*(m.sum/m.n), 0) / m.n }

type variances struct {
	arg    *expr.Expr
	groups []moments
}

func (a *variances) grow(groups int) { a.groups = extend(a.groups, groups) }

func (a *variances) add(b *batch, groups []uint32) error {
	v, err := b.eval(a.arg)
	if err != nil {
		return err
	}
	v, groups = b.present(groups, v)
	for i, value := range v.Floats {
		m := &a.groups[groups[i]]
		if m.n == 0 {
			m.origin = value
		}
		distance := value - m.origin
		m.n++
		m.sum += distance
		m.squares += distance * distance
	}
	return nil
}

func (a *variances) merge(other accumulator, from, to []uint32) {
	for i, group := range from {
		m, o := &a.groups[to[i]], other.(*variances).groups[group]
		switch {
		case o.n == 0:
		case m.n == 0:
			*m = o
		default:
			apart := o.origin - m.origin
			m.squares += o.squares + apart*(2*o.sum+o.n*apart)
			m.sum += o.sum + o.n*apart
			m.n += o.n
		}
	}
}
