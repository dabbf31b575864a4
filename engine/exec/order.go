package exec

import (
	"cmp"
	"slices"

	"github.com/allot/allot/engine/column"
	"github.com/allot/allot/engine/expr"
	"github.com/allot/allot/engine/plan"
	"github.com/allot/allot/engine/vector"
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
	return &workers[0], r.alone(func() error { return workers[0].finish(workers[1:]) })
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
