package exec

import (
	"cmp"
	"slices"
	"strings"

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

// ranking is the best rows so far.
type ranking struct {
	*rankingPlan
	columns  []vector.Vector // the keys, and then the outputs that are not keys
	segments vector.Vector   // where each row came from
	bytes    int64
	memory   holding

	sorted []uint32
	// Once enough rows are held, only one that beats row last can matter.
	full  bool
	last  int
	sieve condition
}

// rankingPlan is what all threads' rankings share.
type rankingPlan struct {
	order   []plan.Order
	exprs   []*expr.Expr // by column
	outputs []int        // columns
	want    int64
	first   *field // the first key, if it is a bounded field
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
	if f := p.fieldOf(r.exprs[0]); f != nil && f.bounded {
		r.first = f
	}
	return r
}

// bestFirst returns the morsels with the most promising first. In a table that is stored in order of
// the key, the others are then passed over unread.
func (p *pass) bestFirst(r *rankingPlan) []morsel {
	f := r.first
	if f == nil || !f.isScanned() || !p.cached || r.want >= p.rowsIn {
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

func (r *ranking) add(b *batch) (err error) {
	if r.full {
		if b, err = r.better(b); err != nil || b.n == 0 {
			return err
		}
	}
	for i, e := range r.exprs {
		v, err := b.eval(e)
		if err != nil {
			return err
		}
		r.columns[i].Append(v)
		r.bytes += v.Size()
	}
	for range b.n {
		r.segments.Ints = append(r.segments.Ints, int64(b.segment))
	}
	r.bytes += int64(b.n) * 8
	if int64(r.segments.Len()-64)/2 >= r.want {
		r.trim()
	}
	return r.memory.cover(2 * r.bytes) // for slices that grow by copying
}

// better returns the rows that come before the last one held.
func (r *ranking) better(b *batch) (*batch, error) {
	better, tied := b.emptyMask(), b.fullMask()
	if err := keepAll(b, tied, r.sieve); err != nil {
		return nil, err
	}
	for k := 0; k < len(r.order) && !isEmpty(tied); k++ {
		v, err := b.narrow(tied).eval(r.exprs[k])
		if err != nil {
			return nil, err
		}
		for i, position := range b.positions(tied) {
			order := compareBy(r.order[k], v, i, &r.columns[k], r.last)
			if order < 0 {
				better[position/64] |= 1 << (position % 64)
			}
			if order != 0 {
				tied[position/64] &^= 1 << (position % 64)
			}
		}
	}
	return b.narrow(better), nil
}

func (r *ranking) sort() {
	r.sorted = sortedRows(r.columns, r.order)
	r.sorted = r.sorted[:min(int64(len(r.sorted)), r.want)]
}

// trim drops all but the best rows, and raises the bar.
func (r *ranking) trim() {
	r.sort()
	keep := func(v *vector.Vector) {
		var kept vector.Vector
		kept.Gather(v, r.sorted)
		*v = kept
		r.bytes += kept.Size()
	}
	r.bytes = 0
	keep(&r.segments)
	for i := range r.columns {
		keep(&r.columns[i])
		// Copies, so that a streamed segment is not kept for the sake of one row.
		for row, text := range r.columns[i].Strings {
			r.columns[i].Strings[row] = strings.Clone(text)
		}
	}
	r.full, r.last = true, len(r.sorted)-1
	r.sieve = r.noWorseThanLast()
}

// noWorseThanLast returns a quick test of the first key, or nil.
func (r *ranking) noWorseThanLast() condition {
	f, o := r.first, r.order[0]
	switch {
	case f == nil || r.columns[0].IsNull(r.last) && !o.NullsFirst:
		return nil
	case r.columns[0].IsNull(r.last):
		return nullness{field: f, null: true}
	}
	key := f.keyOf(&r.columns[0], r.last)
	values := &span{field: f, lo: f.lo, hi: key}
	if o.Descending {
		values.lo, values.hi = key, f.hi
	}
	if o.NullsFirst && f.nullable {
		return anyOf{values, nullness{field: f, null: true}}
	}
	return values
}

// finish takes in the rows of others, and sorts.
func (r *ranking) finish(others []ranking) error {
	for i := range others {
		other := &others[i]
		if r.bytes += other.bytes; other.segments.Len() == 0 {
			continue
		}
		if err := r.memory.cover(r.bytes); err != nil {
			return err
		}
		r.segments.Append(&other.segments)
		for c := range r.columns {
			r.columns[c].Append(&other.columns[c])
		}
		other.columns = nil
		other.memory.release()
	}
	if err := r.memory.cover(r.bytes + int64(r.segments.Len())*sortBytesPerRow); err != nil {
		return err
	}
	r.sort()
	return nil
}
