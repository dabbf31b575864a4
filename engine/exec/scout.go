package exec

import (
	"slices"

	"github.com/allot/allot/engine/expr"
	"github.com/allot/allot/engine/plan"
)

// A scout reads a few of a source's columns, to find the segments in which the others are needed.
// It joins nothing. It reports false if it would have to read them all.
func (s source) scout(more ...*expr.Expr) (scout, others source, ok bool) {
	used := expr.Predicate(expr.OpAnd, slices.Concat(s.step.From.Filter, more)...).Columns()
	scout, others = s, s
	scout.joins = nil
	scout.columns = slices.DeleteFunc(slices.Clone(s.columns), func(c plan.Column) bool { return !slices.Contains(used, c.ID) })
	others.columns = slices.DeleteFunc(slices.Clone(s.columns), func(c plan.Column) bool { return slices.Contains(used, c.ID) })
	return scout, others, s.step.From.Table != nil && len(others.columns) > 0
}

// segmentsWithRows leaves out the segments in which no row passes the filter, if that could spare
// the loading of other columns. It goes on only if most of a sample has none.
func (r *Run) segmentsWithRows(s source) (source, error) {
	const samples = 4
	if len(s.step.From.Filter) == 0 || len(s.numbers) < samples {
		return s, nil
	}
	scout, others, ok := s.scout()
	if !ok || s.step.From.Table.Holds(others.fields(), s.numbers) {
		return s, nil
	}
	var sample, rest []int
	for some := range slices.Chunk(s.numbers, (len(s.numbers)+samples-1)/samples) {
		sample, rest = append(sample, some[0]), append(rest, some[1:]...)
	}
	found, err := r.withRows(scout, sample)
	if err != nil || 2*len(found) > len(sample) {
		return s, err
	}
	more, err := r.withRows(scout, rest)
	s.numbers = slices.Sorted(slices.Values(append(found, more...)))
	r.note(s.step, "the filter leaves rows in %d segments", len(s.numbers))
	return s, err
}

// withRows returns those of the segments in which some row passes.
func (r *Run) withRows(scout source, numbers []int) (found []int, err error) {
	scout.numbers = numbers
	p, err := r.open(scout)
	if err != nil {
		return nil, err
	}
	passed := make([]bool, len(p.morsels))
	err = p.scan(p.morsels, consumer{rows: func(v *visit, _ *batch) error {
		passed[v.morsel] = true
		return errEnough
	}})
	for i, m := range p.morsels {
		if passed[i] {
			found = append(found, numbers[m.at])
		}
	}
	return slices.Compact(found), err
}

// segmentsOfBest leaves out the segments that hold none of a few best rows, going by the first key alone.
func (r *Run) segmentsOfBest(s source) (source, error) {
	order, want := s.step.Select.Order[:1], wanted(s.step.Select)
	scout, _, ok := s.scout(order[0].Expr)
	if !ok || len(s.joins) > 0 || want > int64(len(s.numbers)/3) {
		return r.segmentsWithRows(s)
	}
	// Rows that tie with the last one wanted may yet beat it, so all of them must be found.
	best, err := r.rank(scout, order, nil, 2*want+16)
	if err != nil {
		return s, err
	}
	defer best.memory.release()
	rows, key := best.sorted, &best.columns[0]
	end := int(min(want, int64(len(rows))))
	for end < len(rows) && compareBy(order[0], key, int(rows[end-1]), key, int(rows[end])) == 0 {
		end++
	}
	if int64(end) == best.want {
		return s, nil
	}
	s.numbers = nil
	for _, row := range rows[:end] {
		s.numbers = append(s.numbers, int(best.segments.Ints[row]))
	}
	slices.Sort(s.numbers)
	s.numbers = slices.Compact(s.numbers)
	r.note(s.step, "the best rows lie in %d segments", len(s.numbers))
	return s, nil
}
