// Package exec runs a plan. Each step is a pass over stored rows, cut into morsels that the threads
// take in turn and into batches that fit the processor's cache.
//
// Any expression runs on decoded vectors. The speed comes from not needing to: filters compare codes,
// groups index arrays, sums add codes, and a function of a column with few values is computed once
// for each value. Start reading at [pass].
package exec

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/allot/allot/engine/column"
	"github.com/allot/allot/engine/expr"
	"github.com/allot/allot/engine/plan"
	"github.com/allot/allot/engine/vector"
	"github.com/allot/allot/engine/work"
)

// Run is one execution of one query.
type Run struct {
	ctx    context.Context
	team   work.Team
	memory work.Memory

	results map[*plan.Step][]segment
	builds  map[*plan.Join]*buildSide
	reports map[*plan.Step]*report
	scanned int64

	reserved, peak atomic.Int64
}

// segment is a run of rows, with one chunk for each output of a step.
type segment struct {
	rows   int
	chunks []*column.Chunk
}

func (s segment) size() (bytes int64) {
	for _, c := range s.chunks {
		bytes += c.Size()
	}
	return bytes
}

// NewRun prepares an execution, which must be closed. A nil memory has no limit.
func NewRun(ctx context.Context, team work.Team, memory work.Memory) *Run {
	return &Run{
		ctx: ctx, team: team, memory: memory,
		results: map[*plan.Step][]segment{}, builds: map[*plan.Join]*buildSide{}, reports: map[*plan.Step]*report{},
	}
}

// Stream runs a step, and gives its rows to emit as they are made.
func (r *Run) Stream(step *plan.Step, emit func([]vector.Vector) error) error {
	var decoders []column.Decoder
	var vectors []vector.Vector
	return r.execute(step, true, func(s segment) error {
		decoders, vectors = vector.Resize(decoders, len(s.chunks)), vector.Resize(vectors, len(s.chunks))
		for from := 0; from < s.rows; from += batchRows {
			for i, c := range s.chunks {
				vectors[i] = *decoders[i].Range(c, from, min(from+batchRows, s.rows))
			}
			if err := emit(vectors); err != nil {
				return err
			}
		}
		return r.ctx.Err()
	})
}

// Scanned returns how many rows of tables were read, after pruning.
func (r *Run) Scanned() int64 { return r.scanned }

// PeakMemory returns the most working memory that was held at once.
func (r *Run) PeakMemory() int64 { return r.peak.Load() }

// Close gives back the working memory.
func (r *Run) Close() { r.release(r.reserved.Load()) }

// result runs a step unless it has been run, and keeps its rows.
func (r *Run) result(step *plan.Step) ([]segment, error) {
	if segments, done := r.results[step]; done {
		return segments, nil
	}
	var segments []segment
	err := r.execute(step, false, func(s segment) error {
		segments = append(segments, s)
		return r.reserve(s.size())
	})
	r.results[step] = segments
	return segments, err
}

// execute runs a step. It calls emit in order, from a goroutine that holds no core.
// If the reader may stop early, columns are loaded no further ahead than is likely to pay.
func (r *Run) execute(step *plan.Step, mayStop bool, emit func(segment) error) error {
	if err := r.runInputs(step); err != nil {
		return err
	}
	report := &report{}
	r.reports[step] = report
	defer func(start time.Time) { report.elapsed = time.Since(start) }(time.Now())
	counted := func(s segment) error {
		if s.rows == 0 {
			return nil
		}
		report.rowsOut += int64(s.rows)
		return emit(s)
	}

	source := r.source(step)
	switch {
	case step.Aggregate != nil:
		return r.aggregate(source, counted)
	case len(step.Select.Order) > 0:
		return r.selectOrdered(source, counted)
	}
	return r.selectStored(source, mayStop, counted)
}

func (r *Run) runInputs(step *plan.Step) error {
	for _, input := range step.From.Steps {
		if _, err := r.result(input); err != nil {
			return err
		}
	}
	for i := range step.Joins {
		side, err := r.build(&step.Joins[i])
		if err != nil {
			return err
		}
		r.builds[&step.Joins[i]] = side
	}
	return nil
}

// alone runs work that does not split, on one of the query's cores.
func (r *Run) alone(do func() error) error {
	return r.team.Each(r.ctx, 1, func(_, _ int) error { return do() })
}

// newEvaluator returns one that stops with the query, and charges the text that it makes to memory.
func (r *Run) newEvaluator(e *expr.Expr, memory *holdings) *expr.Evaluator {
	evaluator := expr.NewEvaluator(e)
	evaluator.Interrupt, evaluator.Reserve = r.ctx.Err, memory.add
	return evaluator
}
