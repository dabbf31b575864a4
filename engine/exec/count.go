package exec

import (
	"unsafe"

	"github.com/allot/allot/engine/expr"
	"github.com/allot/allot/engine/kernel"
	"github.com/allot/allot/engine/plan"
	"github.com/allot/allot/engine/vector"
)

// count counts rows, less those where arg is NULL: NULLs are mostly the fewer.
func (c *calls) count(arg *expr.Expr, s *subset) func(*partial, int) (*vector.Vector, error) {
	at := noState
	if arg != nil && (c.pass.mayBeNull(arg) || arg.CanFail()) {
		if at = c.find(plan.Sum, arg, s); at == noState {
			isNull := c.pass.condition(expr.Predicate(expr.OpIsNull, arg))
			at = c.state(plan.Count, arg, s, 8, func() accumulator { return &nullsOf{isNull: isNull} })
		}
	}
	return func(p *partial, groups int) (*vector.Vector, error) {
		v, all := vector.New(vector.Of(vector.Int), groups), p.counterOf(s)
		for group := range v.Ints {
			v.Ints[group] = all.rows(group)
		}
		if at != noState {
			missing := p.accumulators[at].(nullCounter)
			for group := range v.Ints {
				v.Ints[group] -= missing.nulls(group)
			}
		}
		return v, nil
	}
}

// counter counts rows.
type counter struct {
	ungrouped bool
	counts    []int64
}

func (c *counter) grow(groups int) { c.counts = extend(c.counts, groups) }

func (c *counter) add(b *batch, groups []uint32) error {
	if c.ungrouped {
		c.counts[0] += int64(b.n)
	} else {
		kernel.CountGroups(c.counts, groups)
	}
	return nil
}

func (c *counter) merge(other accumulator, from, to []uint32) {
	addEach(c.counts, other.(*counter).counts, from, to)
}

func addEach[T int64 | float64](sums, others []T, from, to []uint32) {
	for i, group := range from {
		sums[to[i]] += others[group]
	}
}

func (c *counter) words() []uint64 {
	return unsafe.Slice((*uint64)(unsafe.Pointer(unsafe.SliceData(c.counts))), len(c.counts))
}

func (c *counter) rows(group int) int64 { return c.counts[group] }

// nullCounts counts NULLs by group, and takes no memory until there is one.
type nullCounts struct {
	groups int
	counts []int64
}

func (n *nullCounts) grow(groups int) { n.groups = max(n.groups, groups) }

// count takes the rows in mask as NULL.
func (n *nullCounts) count(b *batch, groups []uint32, mask []uint64) {
	if isEmpty(mask) {
		return
	}
	n.counts = extend(n.counts, n.groups)
	if n.groups == 1 {
		n.counts[0] += int64(kernel.Count(mask))
	} else {
		kernel.CountGroups(n.counts, b.kept(groups, mask))
	}
}

// present counts the NULLs of v, and returns the other rows and their groups.
func (n *nullCounts) present(b *batch, groups []uint32, v *vector.Vector) (*vector.Vector, []uint32) {
	if v.HasNulls() {
		mask := b.fullMask()
		kernel.KeepFlags(mask, v.Nulls, true)
		n.count(b, groups, mask)
	}
	return b.present(groups, v)
}

// present returns the rows of v that are not NULL, and their groups.
func (b *batch) present(groups []uint32, v *vector.Vector) (*vector.Vector, []uint32) {
	if !v.HasNulls() {
		return v, groups
	}
	mask := b.fullMask()
	kernel.KeepFlags(mask, v.Nulls, false)
	return b.gathered(v, mask), b.kept(groups, mask)
}

// gathered returns the rows of v that are in mask, none of which is NULL.
func (b *batch) gathered(v *vector.Vector, mask []uint64) *vector.Vector {
	rest, values := b.vectors.next(), *v
	values.Nulls = nil
	rest.Gather(&values, b.positions(mask))
	return rest
}

func (n *nullCounts) mergeNulls(other *nullCounts, from, to []uint32) {
	if other.counts == nil {
		return
	}
	n.counts = extend(n.counts, n.groups)
	for i, group := range from {
		n.counts[to[i]] += other.nulls(int(group))
	}
}

func (n *nullCounts) nulls(group int) int64 {
	if group < len(n.counts) {
		return n.counts[group]
	}
	return 0
}

// nullsOf counts the NULLs of an expression that nothing sums.
type nullsOf struct {
	nullCounts
	isNull condition
}

func (n *nullsOf) add(b *batch, groups []uint32) error {
	mask := b.fullMask()
	err := n.isNull.keep(b, mask)
	n.count(b, groups, mask)
	return err
}

func (n *nullsOf) merge(other accumulator, from, to []uint32) {
	n.mergeNulls(&other.(*nullsOf).nullCounts, from, to)
}
