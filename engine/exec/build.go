package exec

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/allot/allot/engine/column"
	"github.com/allot/allot/engine/kernel"
	"github.com/allot/allot/engine/plan"
	"github.com/allot/allot/engine/vector"
	"github.com/allot/allot/engine/work"
)

// buildSide is the rows that a join looks up. They count from 1: row 0 is all NULL, and stands in for
// the match that a left join did not find.
type buildSide struct {
	chunks []*column.Chunk // one for each of the join's columns

	directory directory
	keys      int // distinct

	// The rows that have key number k are rows[starts[k]:starts[k+1]], where k counts from 1.
	// If no key repeats, starts is nil and the one row is rows[k]; or, if rows is nil too, k.
	rows, starts []uint32
}

func (r *Run) build(j *plan.Join) (*buildSide, error) {
	segments, err := r.result(j.Build)
	if err != nil {
		return nil, err
	}
	rows := 1
	for _, s := range segments {
		rows += s.rows
	}
	if rows > math.MaxInt32 {
		return nil, fmt.Errorf("%w: a join holds at most %d rows of its smaller side; filter that more", work.ErrMemory, math.MaxInt32)
	}
	side := &buildSide{chunks: make([]*column.Chunk, len(j.Columns))}
	err = r.team.EachLong(r.ctx, 1+len(j.Columns), func(_, task int, turn *work.Turn) (err error) {
		if task > 0 {
			side.chunks[task-1], err = r.flatten(j.Columns[task-1], segments, rows)
			return err
		}
		for err = errCollision; errors.Is(err, errCollision); {
			err = r.index(side, j, segments, rows, turn)
		}
		return err
	})
	return side, err
}

// flatten returns a NULL and then a column of all the segments, as one chunk.
func (r *Run) flatten(c plan.Column, segments []segment, rows int) (*column.Chunk, error) {
	chunks := chunksOf(segments, c.Index)
	memory := holding{run: r}
	defer memory.release()
	if err := memory.cover(int64(rows) * 24); err != nil {
		return nil, err
	}
	var flat *column.Chunk
	if d := domainOf(c.Type, chunks); d.dictionary != nil {
		codes, at := kernel.Buffer[uint32](nil, rows), 1
		for _, chunk := range chunks {
			if chunk.Nulls < chunk.Rows {
				kernel.Widen(codes[at:at+chunk.Rows], chunk.Codes, 0)
			} else {
				clear(codes[at : at+chunk.Rows])
			}
			at += chunk.Rows
		}
		flat = column.OfCodes(c.Type, d.dictionary, codes)
	} else {
		var decoder column.Decoder
		values := vector.New(c.Type, rows)
		values.Reset(c.Type, 1)
		values.SetNull(0)
		for _, chunk := range chunks {
			values.Append(decoder.Range(chunk, 0, chunk.Rows))
		}
		if rows <= nearPoints {
			flat = encodeShared(values)
		} else {
			flat = column.Encode(values, nil)
		}
	}
	return flat, r.reserve(flat.Size())
}

// index makes it possible to find rows by key.
func (r *Run) index(side *buildSide, j *plan.Join, segments []segment, rows int, turn *work.Turn) (err error) {
	if err := r.reserve(int64(rows) * 12); err != nil {
		return err
	}
	if side.directory, err = r.newDirectory(j, segments, rows); err != nil {
		return err
	}
	numbers := kernel.Buffer[uint32](nil, rows)[:1] // of each row's key, from 1; 0 if it has a NULL
	decoders, values := make([]column.Decoder, len(j.Keys)), make([]*vector.Vector, len(j.Keys))
	for _, s := range segments {
		for from := 0; from < s.rows; from += batchRows {
			to := min(from+batchRows, s.rows)
			for i, key := range j.Keys {
				values[i] = decoders[i].Range(s.chunks[key.Build], from, to)
			}
			numbers = numbers[:len(numbers)+to-from]
			own := numbers[len(numbers)-(to-from):]
			if err := side.directory.insert(values, own); err != nil {
				return err
			}
			dropNullKeys(own, values)
			if err := turn.Pause(); err != nil {
				return err
			}
		}
	}
	side.keys = side.directory.seal()
	side.listRows(numbers)
	return nil
}

func dropNullKeys(numbers []uint32, values []*vector.Vector) {
	for _, v := range values {
		zeroNulls(numbers, v)
	}
}

// listRows sorts the rows by the numbers of their keys.
func (s *buildSide) listRows(numbers []uint32) {
	if s.keys == len(numbers)-1 && !slices.Contains(numbers[1:], 0) {
		return
	}
	ends, unique := make([]uint32, s.keys+3), true
	for _, number := range numbers {
		if number != 0 {
			ends[number+2]++
			unique = unique && ends[number+2] == 1
		}
	}
	if unique {
		s.rows = kernel.Buffer(s.rows, s.keys+1)
		for row, number := range numbers {
			s.rows[number] = uint32(row)
		}
		s.rows[0] = 0
		return
	}
	for i := 1; i < len(ends); i++ {
		ends[i] += ends[i-1]
	}
	s.rows = make([]uint32, ends[len(ends)-1])
	for row, number := range numbers {
		if number != 0 {
			s.rows[ends[number+1]] = uint32(row)
			ends[number+1]++
		}
	}
	s.starts = ends
}
