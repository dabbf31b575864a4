package exec

import (
	"github.com/allot/allot/engine/column"
	"github.com/allot/allot/engine/expr"
	"github.com/allot/allot/engine/kernel"
	"github.com/allot/allot/engine/vector"
)

// numbering gives each value of a group key a number below size, and equal values the same one.
type numbering struct {
	size int64
	// numbers returns those of a batch's rows, for the caller to change.
	numbers func(*batch) ([]uint32, error)
	// chunk stores the values that have the given numbers.
	chunk func(numbers []uint32) *column.Chunk
}

// numberingOf returns nil if the values of e are not known beforehand.
func (p *pass) numberingOf(e *expr.Expr) *numbering {
	if f := p.fieldOf(e); f != nil && f.coded {
		return &numbering{
			size:    int64(f.top()) + 1,
			numbers: func(b *batch) ([]uint32, error) { return b.ownCodes(f), nil },
			chunk:   f.chunkOfCodes,
		}
	}
	a := p.shortAxis(e)
	if e.Op == expr.OpCase && (a == nil || a.size > nearPoints && a.field.dictionary == nil) {
		if n := p.numberingOfCases(e); n != nil {
			return n
		}
	}
	if a == nil {
		return p.numberingOfWholes(e)
	}
	n := p.numberingOfTable(p.valuesAlong(a, e), func(b *batch) ([]uint32, error) { return a.points(b), nil })
	if n != nil {
		p.note(p.step, "%s computed for %d values", e, a.size)
	}
	return n
}

// numberingOfCases numbers a CASE whose results are constants by the branch that a row takes.
func (p *pass) numberingOfCases(e *expr.Expr) *numbering {
	var tests []condition
	results := vector.New(e.Type, 0)
	for i, arg := range e.Args {
		switch {
		case i%2 == 0 && i < len(e.Args)-1:
			tests = append(tests, p.conjunction([]*expr.Expr{arg}))
		case arg.Op == expr.OpConst:
			results.Append(arg.Value)
		default:
			return nil
		}
	}
	return p.numberingOfTable(results, func(b *batch) ([]uint32, error) {
		branches, rest := b.buffer(), b.fullMask()
		for i := range branches {
			branches[i] = uint32(len(tests))
		}
		for branch, test := range tests {
			taken := b.copyMask(rest)
			if err := keepAll(b, taken, test); err != nil {
				return nil, err
			}
			for _, row := range b.positions(taken) {
				branches[row] = uint32(branch)
			}
			kernel.AndNot(rest, taken)
		}
		return branches, nil
	})
}

// numberingOfTable numbers a key whose value is in the row of table that places gives.
// It returns nil if there is no table, or no memory.
func (p *pass) numberingOfTable(table *vector.Vector, places func(*batch) ([]uint32, error)) *numbering {
	if table == nil {
		return nil
	}
	values := fieldOfChunk(encodeShared(table))
	if p.reserve(values.chunk.Size()+int64(4*table.Len())) != nil {
		return nil
	}
	if values.dictionary != nil {
		return &numbering{size: int64(values.entries.Len()), numbers: through(values.chunk.Codes, places), chunk: values.chunkOfCodes}
	}
	numbers, firsts := distinctRows(table)
	n := &numbering{size: int64(len(firsts)), numbers: places}
	if len(firsts) < len(numbers) {
		lookUp := kernel.NewCodes(kernel.WidthFor(uint32(len(firsts))), len(numbers))
		kernel.Pack(lookUp, numbers)
		n.numbers = through(lookUp, places)
	}
	n.chunk = func(numbers []uint32) *column.Chunk {
		rows := kernel.Buffer[uint32](nil, len(numbers))
		kernel.Gather(rows, kernel.AsCodes(firsts), numbers, 0)
		return column.Encode(new(column.Decoder).Rows(values.chunk, rows), nil)
	}
	return n
}

func through(lookUp kernel.Codes, places func(*batch) ([]uint32, error)) func(*batch) ([]uint32, error) {
	return func(b *batch) ([]uint32, error) {
		numbers, err := places(b)
		if err == nil {
			kernel.Gather(numbers, lookUp, numbers, 0)
		}
		return numbers, err
	}
}

// distinctRows numbers the values of v, which are not strings, in order of first appearance.
// It returns each row's number, and each number's first row.
func distinctRows(v *vector.Vector) (numbers, firsts []uint32) {
	type value struct {
		vector.Int128
		null bool
	}
	seen := map[value]uint32{}
	numbers = kernel.Buffer(numbers, v.Len())
	var last value
	for row := range numbers {
		var now value
		switch {
		case v.IsNull(row):
			now.null = true
		case v.Type.Kind == vector.Float:
			now.Int128 = vector.Wide(vector.FloatKey(v.Floats[row]))
		default:
			now.Int128 = v.Int128(row)
		}
		if row > 0 && now == last { // as it mostly is along an axis
			numbers[row] = numbers[row-1]
			continue
		}
		number, ok := seen[now]
		if !ok {
			number = uint32(len(firsts))
			seen[now], firsts = number, append(firsts, uint32(row))
		}
		numbers[row], last = number, now
	}
	return numbers, append(kernel.Buffer[uint32](nil, len(firsts))[:0], firsts...)
}
