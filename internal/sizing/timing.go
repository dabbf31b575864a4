package sizing

import (
	"context"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/allot/allot/client"
)

const runs = 5

// time runs a query, and counts all its steps but the one that copies the sample.
func (s *sampler) time(ctx context.Context, query string) error {
	const resolution = 10 * time.Microsecond // of EXPLAIN ANALYZE
	best := time.Duration(math.MaxInt64)
	for range runs {
		steps, err := s.steps(ctx, query, s.Rows)
		if err != nil {
			return err
		}
		var took time.Duration
		for _, step := range steps {
			if !step.copiesSample {
				took += step.took
			}
		}
		best = min(best, max(took, resolution))
	}
	rate := float64(s.Rows) / (best.Seconds() * s.Sample.VCores)
	s.Queries = append(s.Queries, Query{SQL: query, Time: client.SecondsOf(best), RowsPerCoreSecond: math.Ceil(rate)})
	return nil
}

type step struct {
	rowsIn       int64
	took         time.Duration
	copiesSample bool
}

// steps runs a query on the first rows, and reads what EXPLAIN ANALYZE says of it.
func (s *sampler) steps(ctx context.Context, query string, rows int64) (steps []step, _ error) {
	lines, err := s.Query(ctx, "EXPLAIN ANALYZE "+s.onFirst(rows, query))
	if err != nil {
		return nil, err
	}
	explained := strings.Join(slices.Concat(lines...), "\n") + "\n"
	for _, found := range regexp.MustCompile(`(?m)^Step \d+: (\d+) rows in, .* (\d+\.\d+) ms\n((?:  .*\n)*)`).FindAllStringSubmatch(explained, -1) {
		rowsIn, badRows := strconv.ParseInt(found[1], 10, 64)
		took, badTime := time.ParseDuration(found[2] + "ms")
		if err := errors.Join(badRows, badTime); err != nil {
			return nil, err
		}
		readsTable, keepsSample := strings.Contains(found[3], " segments\n"), strings.Contains(found[3], fmt.Sprintf("Keep %d\n", rows))
		steps = append(steps, step{rowsIn: rowsIn, took: took, copiesSample: readsTable && keepsSample})
	}
	if len(steps) == 0 {
		return nil, fmt.Errorf("cannot find the times in the engine's plan:\n%s", explained)
	}
	return steps, nil
}
