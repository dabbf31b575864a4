package exec

import (
	"errors"
	"slices"

	"github.com/allot/allot/engine/column"
	"github.com/allot/allot/engine/expr"
	"github.com/allot/allot/engine/work"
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
	joins     []*join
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
	leastMorsel = 8 * batchRows
	mostMorsel  = 64 * batchRows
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
	for i := range s.step.Joins {
		p.joins = append(p.joins, p.newJoin(&s.step.Joins[i], i+1))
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

// visit is one thread's turn at one morsel.
type visit struct {
	worker, morsel int
	pause          work.Pause
	consume        func(*visit, *batch) error

	// sieve, if the consumer sets it, is tried before the filter, for the rest of the morsel.
	sieve condition
}

// consumer takes the rows of a pass.
type consumer struct {
	start func(*visit)               // optional
	rows  func(*visit, *batch) error // given at least one row; may return errEnough
	end   func(*visit) error         // optional
}

// errEnough ends the reading of a morsel, and is no failure.
var errEnough = errors.New("enough rows")

// scan reads morsels in parallel.
func (p *pass) scan(morsels []morsel, c consumer) error {
	return p.team.EachLong(p.ctx, len(morsels), func(worker, task int, pause work.Pause) error {
		v := &visit{worker: worker, morsel: task, pause: pause, consume: c.rows}
		if c.start != nil {
			c.start(v)
		}
		if err := p.scanMorsel(v, morsels[task]); err != nil && !errors.Is(err, errEnough) {
			return err
		}
		if c.end != nil {
			return c.end(v)
		}
		return nil
	})
}

// pauseRows is how many rows are scanned between chances for other queries to have the core.
const pauseRows = 16 * batchRows

func (p *pass) scanMorsel(v *visit, m morsel) error {
	b, err := p.batchAt(v.worker, m.at)
	if err != nil {
		return err
	}
	for from := m.from; from < m.to; from += batchRows {
		b.window(from, min(from+batchRows, m.to))
		if err := p.scanBatch(v, b); err != nil {
			return err
		}
		if (b.to-m.from)%pauseRows == 0 {
			if err := v.pause(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *pass) scanBatch(v *visit, b *batch) error {
	if v.sieve != nil || p.filter != nil {
		mask := b.fullMask()
		if err := keepAll(b, mask, v.sieve, p.filter); err != nil {
			return err
		}
		b = b.narrow(mask)
	}
	return p.push(v, b, 0)
}

// push sends b through the joins from the given one on, and to the consumer.
func (p *pass) push(v *visit, b *batch, join int) error {
	switch {
	case b.n == 0:
		return nil
	case join == len(p.joins):
		return v.consume(v, b)
	}
	return p.joins[join].probe(v, b)
}

// batchAt returns a worker's batch, set on the chunks of one segment.
func (p *pass) batchAt(worker, at int) (b *batch, err error) {
	if p.batches[worker] == nil {
		p.batches[worker] = &batch{pass: p, worker: worker}
	}
	b = p.batches[worker]
	if b.at = at; !p.cached {
		b.chunks, err = p.step.From.Table.Read(p.ctx, p.source.fields(), p.numbers[at])
		return b, err
	}
	b.chunks = b.chunks[:0]
	for _, chunks := range p.chunks {
		b.chunks = append(b.chunks, chunks[at])
	}
	return b, nil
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
