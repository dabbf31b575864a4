package exec

import (
	"slices"

	"github.com/allot/allot/engine/column"
	"github.com/allot/allot/engine/expr"
)

// pass reads a source, filters it and joins it, and hands the batches that come of that to a consumer.
// It is built once the columns are in memory, so that each part is chosen for the values really there.
// Then it no longer changes, and all threads share it.
type pass struct {
	*Run
	source
	chunks [][]*column.Chunk // by slot, then as in numbers
	cached bool              // else there are no chunks, and each morsel reads its own

	fields    map[expr.ColumnID]*field
	constants map[expr.ColumnID]*expr.Expr
	filter    condition
	probes    []*join
	morsels   []morsel

	rowsIn    int64
	rowsGuess int64 // see expectedRows; 0 until guessed
	tabulated memo[*expr.Expr, *expr.Expr]
	batches   []*batch // by worker
}

// morsel is the rows that a thread takes at a time.
type morsel struct {
	at       int // in the source's numbers
	from, to int
}

// The size of a morsel lies between these, so that taking one costs nothing and no thread is left idle.
const (
	leastMorsel = 4 * batchRows
	mostMorsel  = 32 * batchRows
)

func (r *Run) open(s source) (*pass, error) {
	p := &pass{Run: r, source: s, fields: map[expr.ColumnID]*field{}, constants: map[expr.ColumnID]*expr.Expr{}, rowsIn: s.totalRows()}
	var err error
	if p.chunks, p.cached, err = r.load(s); err != nil {
		return nil, err
	}
	r.reports[s.step].rowsIn += p.rowsIn
	for slot, c := range s.columns {
		f := &field{typ: c.Type, slot: slot, domain: unknownDomain(c.Type)}
		if p.cached {
			f.domain = domainOf(c.Type, p.chunks[slot])
		}
		p.fields[c.ID] = f
	}
	p.batches = make([]*batch, r.team.Size)
	p.cutMorsels()
	p.filter = p.conjunction(s.step.From.Filter)
	p.narrowFields()
	for i := range s.joins {
		p.probes = append(p.probes, p.newJoin(&s.joins[i], i+1))
	}
	return p, nil
}

func (p *pass) cutMorsels() {
	size := int(min(max(p.rowsIn/int64(4*p.team.Size), leastMorsel), mostMorsel))
	size -= size % batchRows
	for at, number := range p.numbers {
		rows := p.rows[number]
		if !p.cached {
			size = rows
		}
		for from := 0; from < rows; from += size {
			p.morsels = append(p.morsels, morsel{at: at, from: from, to: min(from+size, rows)})
		}
	}
}

// worthUpTo reports whether work of the given size, done beforehand, is small beside the rows that
// it would speed up, at the given number of rows for each unit of that work.
func (p *pass) worthUpTo(size int64, rowsEach float64) bool {
	const trifle, sampleFrom = 256, 16 << 10
	switch {
	case size <= trifle:
		return true
	case float64(size)*rowsEach > float64(p.rowsIn):
		return false
	}
	return size < sampleFrom || float64(size)*rowsEach <= float64(p.expectedRows())
}

// expectedRows guesses how many rows will pass the filter, by trying it on a few batches.
func (p *pass) expectedRows() int64 {
	const samples = 8
	if p.filter == nil || !p.cached || len(p.morsels) == 0 {
		return p.rowsIn
	}
	if p.rowsGuess == 0 {
		var tried, passed int64
		for some := range slices.Chunk(p.morsels, (len(p.morsels)+samples-1)/samples) {
			m := some[len(some)/2]
			b, _ := p.batchAt(0, m.at) // cached chunks cannot fail
			b.window(m.from, min(m.from+batchRows, m.to))
			tried += int64(b.n)
			// The scan itself will meet any error again.
			if kept, _, err := b.where(p.filter); err == nil {
				passed += int64(kept.n)
			}
		}
		p.rowsGuess = max(p.rowsIn*(passed+1)/(tried+1), 1)
	}
	return p.rowsGuess
}

// fieldOf returns the field that e is, if it is a bare column.
func (p *pass) fieldOf(e *expr.Expr) *field {
	if e.Op != expr.OpColumn {
		return nil
	}
	return p.fields[e.Column]
}

// soleField returns the field that e depends on, if there is exactly one.
func (p *pass) soleField(e *expr.Expr) *field {
	if ids := e.Columns(); len(ids) == 1 {
		return p.fields[ids[0]]
	}
	return nil
}
