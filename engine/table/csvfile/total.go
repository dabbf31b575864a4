package csvfile

import (
	"bytes"
	"context"
	"math"
	"slices"

	"github.com/allot/allot/engine/vector"
	"github.com/allot/allot/engine/work"
)

// isTotal reports whether a record is the word Total and some numbers.
func isTotal(r *reader) bool {
	label := r.raw(0)
	if len(label) < len("total") || label[0]|0x20 != 't' && label[0]|0x20 != 'g' {
		return false
	}
	label = bytes.TrimSuffix(label, []byte(":"))
	if !slices.ContainsFunc([]string{"total", "totals", "grand total"}, func(word string) bool { return bytes.EqualFold(label, []byte(word)) }) {
		return false
	}
	for i := 1; i < len(r.fields); i++ {
		if value := r.value(i); len(value) > 0 && numberTraits(value, asNumber) == 0 {
			return false
		}
	}
	return r.filled() > 1
}

// withoutTotals returns the layout of the rows above a last row of totals. The label alone is too
// little to drop a row on, so its numbers must be the sums of their columns.
func (s *scanner) withoutTotals(ctx context.Context, team work.Team) (*Layout, error) {
	above := &scanner{head: s.head, file: s.file, size: s.done.total.offset, partSize: s.partSize}
	if err := above.scanAll(ctx, team); err != nil {
		return nil, err
	}
	l := above.layout()
	refusal := &Error{Line: s.done.total.line, Column: 1,
		Cause: "this row of totals does not hold the sums of the rows above it; delete it, or change its label if it is data"}

	var columns []int
	for i := 1; i < len(l.Types); i++ {
		if l.Types[i].IsNumber() {
			columns = append(columns, i)
		}
	}
	floats, last := slices.Repeat([]vector.Type{vector.Of(vector.Float)}, len(columns)), *l
	last.size, last.Segments = s.size, []Segment{s.done.total}
	totals, err := last.Read(s.file, 0, columns, floats)
	if err != nil || !slices.ContainsFunc(totals, func(v vector.Vector) bool { return !v.IsNull(0) }) {
		return nil, refusal
	}
	sums := make([]float64, len(columns))
	for segment := range l.Segments {
		err := team.Each(ctx, 1, func(int, int) error {
			vectors, err := l.Read(s.file, segment, columns, floats)
			for i := range vectors {
				sums[i] += sumOf(&vectors[i])
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	for i, total := range totals {
		const rounding = 1e-6
		if agrees := math.Abs(total.Floats[0]-sums[i]) <= rounding*max(1, math.Abs(sums[i])); !agrees && !total.IsNull(0) {
			refusal.Column = columns[i] + 1
			return nil, refusal
		}
	}
	return l, nil
}

func sumOf(v *vector.Vector) (sum float64) {
	for row, f := range v.Floats {
		if !v.IsNull(row) {
			sum += f
		}
	}
	return sum
}
