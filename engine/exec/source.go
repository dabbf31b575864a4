package exec

import (
	"errors"

	"github.com/allot/allot/engine/column"
	"github.com/allot/allot/engine/plan"
	"github.com/allot/allot/engine/table"
)

// source is the segments that a step is to read, and the columns of them.
type source struct {
	step    *plan.Step
	columns []plan.Column
	joins   []plan.Join
	numbers []int     // of the segments
	rows    []int     // by number
	stored  []segment // by number, unless the step reads a table
}

func (r *Run) source(step *plan.Step) source {
	s := source{step: step, columns: step.From.Columns, joins: step.Joins}
	if t := step.From.Table; t != nil {
		s.rows, s.numbers = t.Segments(), prune(&step.From)
		return s
	}
	if len(step.From.Steps) == 0 {
		s.stored = []segment{{rows: 1}}
	}
	for _, input := range step.From.Steps {
		s.stored = append(s.stored, r.results[input]...)
	}
	for number, stored := range s.stored {
		s.numbers, s.rows = append(s.numbers, number), append(s.rows, stored.rows)
	}
	return s
}

func (s source) totalRows() (rows int64) {
	for _, number := range s.numbers {
		rows += int64(s.rows[number])
	}
	return rows
}

// fields returns the positions of the columns in the table.
func (s source) fields() []int {
	fields := make([]int, len(s.columns))
	for i, c := range s.columns {
		fields[i] = c.Index
	}
	return fields
}

// load returns the chunks by column and then as in numbers. It reports false if they are more than the
// cache holds, and must be streamed.
func (r *Run) load(s source) ([][]*column.Chunk, bool, error) {
	if t := s.step.From.Table; t != nil {
		r.scanned += s.totalRows()
		chunks, err := t.Pin(r.ctx, r.team, s.fields(), s.numbers)
		if errors.Is(err, table.ErrTooLarge) {
			r.note(s.step, "streamed, as the columns do not fit in the cache")
			return nil, false, nil
		}
		return chunks, true, err
	}
	chunks := make([][]*column.Chunk, len(s.columns))
	for i, c := range s.columns {
		for _, number := range s.numbers {
			chunks[i] = append(chunks[i], s.stored[number].chunks[c.Index])
		}
	}
	return chunks, true, nil
}
