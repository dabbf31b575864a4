package exec

import (
	"cmp"
	"slices"

	"github.com/allot/allot/engine/column"
	"github.com/allot/allot/engine/expr"
	"github.com/allot/allot/engine/plan"
	"github.com/allot/allot/engine/vector"
	"github.com/allot/allot/engine/work"
)

// selectOrdered outputs rows in order.
func (r *Run) selectOrdered(s source, emit func(segment) error) error {
	sel := s.step.Select
	if sel.Limit == 0 {
		return nil
	}
	s, err := r.segmentsOfBest(s)
	if err != nil {
		return err
	}
	best, err := r.rank(s, sel.Order, sel.Exprs, wanted(sel))
	if err != nil {
		return err
	}
	defer best.memory.release()
	var values vector.Vector
	for rows := range slices.Chunk(best.sorted[min(sel.Offset, int64(len(best.sorted))):], leastMorsel) {
		out := segment{rows: len(rows)}
		for _, at := range best.outputs {
			values.Gather(&best.columns[at], rows)
			out.chunks = append(out.chunks, column.Encode(&values, nil))
		}
		if err := emit(out); err != nil {
			return err
		}
	}
	return nil
}

// segmentsOfBest leaves out the segments that hold none of a few best rows, going by the first key
// alone. The other columns then need not be loaded, or read, for the rest of the table.
func (r *Run) segmentsOfBest(s source) (source, error) {
	order, want := s.step.Select.Order[:1], wanted(s.step.Select)
	used := expr.Predicate(expr.OpAnd, append([]*expr.Expr{order[0].Expr}, s.step.From.Filter...)...).Columns()
	scout := s
	scout.columns = slices.DeleteFunc(slices.Clone(s.columns), func(c plan.Column) bool { return !slices.Contains(used, c.ID) })
	if s.step.From.Table == nil || len(s.step.Joins) > 0 || len(scout.columns) == len(s.columns) || want > int64(len(s.numbers)/3) {
		return s, nil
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

// rank returns the want best rows, with their sorted set.
func (r *Run) rank(s source, order []plan.Order, outputs []*expr.Expr, want int64) (*ranking, error) {
	p, err := r.open(s)
	if err != nil {
		return nil, err
	}
	shared := p.planRanking(order, outputs, want)
	workers := make([]ranking, r.team.Size)
	for i := range workers {
		workers[i] = ranking{rankingPlan: shared, columns: make([]vector.Vector, len(shared.exprs)), memory: holding{run: r}}
	}
	sieveEarly := shared.first != nil && shared.first.isScanned()
	err = p.scan(p.bestFirst(shared), consumer{
		start: func(v *visit) {
			if sieveEarly {
				v.sieve = workers[v.worker].sieve
			}
		},
		rows: func(v *visit, b *batch) error {
			err := workers[v.worker].add(b)
			if sieveEarly {
				v.sieve = workers[v.worker].sieve
			}
			return err
		},
	})
	if err != nil {
		return nil, err
	}
	return &workers[0], r.alone(func(work.Pause) error { return workers[0].finish(workers[1:]) })
}

func (p *pass) planRanking(order []plan.Order, outputs []*expr.Expr, want int64) *rankingPlan {
	r := &rankingPlan{order: order, want: want}
	for _, o := range order {
		r.exprs = append(r.exprs, o.Expr)
	}
	for _, e := range outputs {
		at := slices.IndexFunc(r.exprs, func(have *expr.Expr) bool { return expr.Equal(have, e) })
		if at < 0 {
			at, r.exprs = len(r.exprs), append(r.exprs, e)
		}
		r.outputs = append(r.outputs, at)
	}
	r.exprs[0] = p.tabulate(r.exprs[0])
	if f := p.fieldOf(r.exprs[0]); f != nil && (f.bounded || f.typ.InStrings() && !f.coded) {
		r.first = f
	}
	return r
}

// bestFirst returns the morsels with the most promising first. In a table that is stored in order of
// the key, the others are then passed over unread.
func (p *pass) bestFirst(r *rankingPlan) []morsel {
	f := r.first
	if f == nil || !f.bounded || !f.isScanned() || !p.cached || r.want >= p.rowsIn {
		return p.morsels
	}
	promise := make([]int64, len(p.numbers))
	for at, c := range p.chunks[f.slot] {
		if c.Nulls < c.Rows {
			lo, hi := f.keysIn(c)
			if promise[at] = lo; r.order[0].Descending {
				promise[at] = ^hi
			}
		}
	}
	morsels := slices.Clone(p.morsels)
	slices.SortStableFunc(morsels, func(a, b morsel) int { return cmp.Compare(promise[a.at], promise[b.at]) })
	return morsels
}
