package exec

import (
	"slices"

	"github.com/allot/allot/engine/column"
	"github.com/allot/allot/engine/expr"
	"github.com/allot/allot/engine/vector"
)

// rowsPerPoint is how many rows there must be to a point for a table of the points to pay.
const rowsPerPoint = 2

// shortAxis returns an axis for e that is worth computing e along, or nil.
func (p *pass) shortAxis(e *expr.Expr) *axis {
	if a := p.axisFor(e); a != nil && p.worthUpTo(a.size, rowsPerPoint) {
		return a
	}
	return nil
}

// along computes e at every point of a, and gives the values to take in pieces, from several threads.
// It reports false on any failure. That says nothing of the query, since no row need lie at the point
// that failed: the caller goes by rows instead.
func (p *pass) along(a *axis, e *expr.Expr, take func(from int, v *vector.Vector) error) bool {
	const taskPoints = 4 * batchRows
	size := int(a.size)
	return p.team.Each(p.ctx, (size+taskPoints-1)/taskPoints, func(_, task int) error {
		var samples vector.Vector
		memory := holdings{run: p.Run}
		defer memory.release()
		evaluator := p.newEvaluator(e, &memory)
		for from := task * taskPoints; from < min((task+1)*taskPoints, size); from += batchRows {
			a.samples(&samples, from, min(from+batchRows, size))
			v, err := evaluator.Eval(oneColumn{&samples})
			if err == nil {
				err = take(from, v)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}) == nil
}

// valuesAlong returns e at every point of a, or nil.
func (p *pass) valuesAlong(a *axis, e *expr.Expr) *vector.Vector {
	pieces := make([]vector.Vector, (a.size+batchRows-1)/batchRows)
	memory := holdings{run: p.Run}
	defer memory.release()
	ok := p.along(a, e, func(from int, v *vector.Vector) error {
		pieces[from/batchRows].Append(v)
		return memory.add(2 * v.Size())
	})
	if !ok {
		return nil
	}
	return concat(e.Type, pieces)
}

// concat returns the pieces end to end.
func concat(t vector.Type, pieces []vector.Vector) *vector.Vector {
	if len(pieces) == 1 {
		return &pieces[0]
	}
	rows := 0
	for i := range pieces {
		rows += pieces[i].Len()
	}
	all := vector.New(t, rows)
	all.Reset(t, 0)
	for i := range pieces {
		all.Append(&pieces[i])
	}
	return all
}

// tabulate returns e with its costly functions of one column replaced by columns of their results.
// Equal expressions give the same result, so that a batch computes it once.
func (p *pass) tabulate(e *expr.Expr) *expr.Expr {
	if at := slices.IndexFunc(p.tabulated.keys, func(seen *expr.Expr) bool { return expr.Equal(seen, e) }); at >= 0 {
		return p.tabulated.values[at]
	}
	return p.tabulated.put(e, e.Replace(func(part *expr.Expr) *expr.Expr {
		if !isCostly(part) {
			return nil
		}
		a := p.shortAxis(part)
		if a == nil || a.field.dictionary == nil && a.size > nearPoints {
			return nil
		}
		return p.tabulatedColumn(a, part)
	}))
}

// nearPoints is the most points whose table stays near the processor. Beyond it a look-up costs more
// than computing with numbers does, though still less than with strings.
const nearPoints = 1 << 18

// isCostly reports whether computing e takes longer than looking it up.
func isCostly(e *expr.Expr) bool {
	switch e.Op {
	case expr.OpColumn, expr.OpConst:
		return false
	case expr.OpAdd, expr.OpSubtract, expr.OpMultiply, expr.OpNegate, expr.OpIsNull:
		return false
	case expr.OpCast:
		return !e.Type.IsNumber() || !e.Args[0].Type.IsNumber()
	}
	return true
}

// tabulatedColumn adds a field that holds e at each point of a, and returns it, or nil.
func (p *pass) tabulatedColumn(a *axis, e *expr.Expr) *expr.Expr {
	values := p.valuesAlong(a, e)
	if values == nil {
		return nil
	}
	f := fieldOfChunk(encodeShared(values))
	if p.reserve(f.chunk.Size()) != nil {
		return nil
	}
	f.axis = a
	id := expr.ColumnID(-len(p.fields)) // the plan's own count up from 0
	p.fields[id] = f
	p.note(p.step, "%s computed for %d values", e, a.size)
	return expr.Column(id, e.String(), e.Type)
}

func fieldOfChunk(c *column.Chunk) *field {
	return &field{typ: c.Type, chunk: c, domain: domainOf(c.Type, []*column.Chunk{c})}
}

// encodeShared stores values that will be read many times, so that equal strings have one code.
func encodeShared(v *vector.Vector) *column.Chunk {
	if v.Type.InStrings() {
		return column.Encode(v, column.NewDictionary())
	}
	return column.Encode(v, nil)
}
