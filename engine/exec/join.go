package exec

import (
	"math"
	"slices"

	"github.com/allot/allot/engine/column"
	"github.com/allot/allot/engine/expr"
	"github.com/allot/allot/engine/kernel"
	"github.com/allot/allot/engine/plan"
	"github.com/allot/allot/engine/vector"
)

// join pairs a pass's rows with those of a build side. It copies no column: a batch only gains the
// list of the rows that it matched.
type join struct {
	pass       *pass
	side       int
	build      *buildSide
	left       bool
	on, filter condition

	// A row's match is in matches, at its point on axis; or, with no axis, is found by probes.
	axis    *axis
	matches kernel.Codes
	probes  []*expr.Expr
}

func (p *pass) newJoin(j *plan.Join, side int) *join {
	n := &join{pass: p, side: side, build: p.builds[j], left: j.Left}
	if len(j.Keys) != 1 || !n.tabulate(j.Keys[0].Probe) {
		for _, key := range j.Keys {
			n.probes = append(n.probes, p.tabulate(key.Probe))
		}
	}
	for i, c := range j.Columns {
		f := fieldOfChunk(n.build.chunks[i])
		f.side, f.nullable = side, j.Left || f.chunk.Nulls > 1
		p.fields[c.ID] = f
	}
	if len(j.Keys) == 0 && len(j.On) == 0 && n.build.starts == nil && n.build.keys == 1 {
		// The one row of a subquery is in every pair, so tests can take its values as constants.
		for i, c := range j.Columns {
			var value vector.Vector
			value.Append(new(column.Decoder).Range(n.build.chunks[i], 1, 2))
			p.constants[c.ID] = expr.Const(&value)
		}
	}
	n.on, n.filter = p.conjunction(j.On), p.conjunction(j.Filter)
	return n
}

// withConstants returns tests with the columns that have but one value replaced by it.
func (p *pass) withConstants(tests []*expr.Expr) []*expr.Expr {
	if len(p.constants) == 0 {
		return tests
	}
	tests = slices.Clone(tests)
	for i, test := range tests {
		tests[i] = test.Replace(func(part *expr.Expr) *expr.Expr {
			if part.Op != expr.OpColumn {
				return nil
			}
			return p.constants[part.Column]
		})
	}
	return tests
}

// tabulate looks up each value that the key can have, if they are few.
func (j *join) tabulate(key *expr.Expr) bool {
	a := j.pass.shortAxis(key)
	if a == nil {
		return false
	}
	// An array is nearly as quick as the table would be, so that pays only with many more rows to a point.
	if _, isArray := j.build.directory.(*arrayDirectory); isArray && !j.pass.worthUpTo(a.size, 16*rowsPerPoint) {
		return false
	}
	if j.pass.reserve(8*a.size) != nil {
		return false
	}
	matches := kernel.Buffer[uint32](nil, int(a.size))
	ok := j.pass.along(a, key, func(from int, v *vector.Vector) error {
		copy(matches[from:], j.find(new(keys), []*vector.Vector{v}, kernel.Buffer[uint32](nil, v.Len())))
		return nil
	})
	if ok {
		_, top := kernel.Extremes(matches)
		j.axis, j.matches = a, kernel.NewCodes(kernel.WidthFor(top), len(matches))
		kernel.Pack(j.matches, matches)
		j.pass.note(j.pass.step, "%s looked up for %d values", key, a.size)
	}
	return ok
}

// find stores each key's match: its one row if no key repeats, and else its number. No match is 0.
func (j *join) find(words *keys, values []*vector.Vector, matches []uint32) []uint32 {
	j.build.directory.find(words, values, matches)
	dropNullKeys(matches, values)
	if j.build.starts == nil && j.build.rows != nil {
		kernel.Gather(matches, kernel.AsCodes(j.build.rows), matches, 0)
	}
	return matches
}

func (j *join) match(b *batch) ([]uint32, error) {
	if j.axis != nil {
		matches := j.axis.points(b)
		kernel.Gather(matches, j.matches, matches, 0)
		return matches, nil
	}
	if len(j.probes) == 0 {
		matches := b.buffer()
		for i := range matches {
			matches[i] = uint32(j.build.keys) // the one key, unless there are no rows
		}
		return matches, nil
	}
	values := make([]*vector.Vector, len(j.probes))
	for i, probe := range j.probes {
		var err error
		if values[i], err = b.eval(probe); err != nil {
			return nil, err
		}
	}
	return j.find(&b.words, values, b.buffer()), nil
}

// probe joins b, and sends on what comes of it.
func (j *join) probe(v *visit, b *batch) error {
	matches, err := j.match(b)
	if err != nil {
		return err
	}
	if j.build.starts != nil || j.on != nil {
		return j.expand(v, b, matches)
	}
	b.picks = append(b.picks, matches)
	if !j.left {
		found := b.fullMask()
		kernel.KeepRange(found, kernel.AsCodes(matches), 1, math.MaxUint32)
		b = b.narrow(found)
	}
	return j.send(v, b)
}

func (j *join) send(v *visit, b *batch) error {
	if b.n == 0 {
		return nil
	}
	b, _, err := b.where(j.filter)
	if err != nil {
		return err
	}
	return j.pass.push(v, b, j.side)
}

// expand sends on every pair of a row and a match, a batch at a time.
func (j *join) expand(v *visit, b *batch, matches []uint32) error {
	pairs, unmatched := b.children.next(), b.fullMask()
	positions, rows := b.buffers.next()[:0], b.buffers.next()[:0]
	for position := range matches {
		for _, row := range j.build.rowsOf(matches[position : position+1]) {
			positions, rows = append(positions, uint32(position)), append(rows, row)
			if len(rows) < batchRows {
				continue
			}
			if err := j.sendPairs(v, pairs.repeat(b, positions, rows), positions, unmatched); err != nil {
				return err
			}
			positions, rows = positions[:0], rows[:0]
		}
	}
	if len(rows) > 0 {
		if err := j.sendPairs(v, pairs.repeat(b, positions, rows), positions, unmatched); err != nil {
			return err
		}
	}
	if !j.left {
		return nil
	}
	positions = b.positions(unmatched)
	rows = rows[:len(positions)]
	clear(rows)
	return j.send(v, pairs.repeat(b, positions, rows))
}

// rowsOf returns the rows that match[0] stands for.
func (s *buildSide) rowsOf(match []uint32) []uint32 {
	switch {
	case match[0] == 0:
		return nil
	case s.starts == nil:
		return match
	}
	return s.rows[s.starts[match[0]]:s.starts[match[0]+1]]
}

// sendPairs sends on the pairs that satisfy ON, and strikes their positions out of unmatched.
func (j *join) sendPairs(v *visit, pairs *batch, positions []uint32, unmatched []uint64) error {
	passed, mask, err := pairs.where(j.on)
	if err != nil {
		return err
	}
	if j.left {
		if mask != nil {
			positions = pairs.kept(positions, mask)
		}
		for _, position := range positions {
			unmatched[position/64] &^= 1 << (position % 64)
		}
	}
	if err := j.send(v, passed); err != nil {
		return err
	}
	turn, err := v.offerCore()
	if err != nil {
		return err
	}
	return turn.Pause()
}
