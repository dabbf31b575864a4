package sizing

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/allot/allot/engine/result"
)

// mostGroups is how many values a column may have and still be one that a chart is broken down by.
const mostGroups = 2000

// A profile is what the sample shows of a column's values.
type profile struct {
	Column
	distinct int
	least    string
}

// typical returns the queries of someone who explores the table: a filter, a breakdown and a top ten.
func (s *sampler) typical(ctx context.Context) ([]string, error) {
	profiles, err := s.profiles(ctx)
	if err != nil {
		return nil, err
	}
	// The measure is the number with the most values, and the key the richest column that could label a chart.
	slices.SortStableFunc(profiles, func(a, b profile) int { return cmp.Compare(b.distinct, a.distinct) })
	measure, key, total := profiles[0], profiles[len(profiles)-1], "max"
	if i := slices.IndexFunc(profiles, profile.isNumber); i >= 0 {
		measure, total = profiles[i], "sum"
	}
	if i := slices.IndexFunc(profiles, func(p profile) bool { return p.distinct <= mostGroups }); i >= 0 {
		key = profiles[i]
	}
	filter := "= " + literal(key.least)
	if key.distinct == 0 {
		filter = "IS NULL"
	}
	fill := strings.NewReplacer("{key}", identifier(key.Name), "{measure}", identifier(measure.Name),
		"{total}", total, "{filter}", filter, "{table}", s.sampleName()).Replace
	return []string{
		fill("SELECT count(*), {total}({measure}) FROM {table} WHERE {key} {filter}"),
		fill("SELECT {key}, count(*), {total}({measure}) FROM {table} GROUP BY 1"),
		fill("SELECT {key}, {measure} FROM {table} ORDER BY 2 DESC NULLS LAST LIMIT 10"),
	}, nil
}

// profiles examines the first columns.
func (s *sampler) profiles(ctx context.Context) ([]profile, error) {
	columns := s.Columns[:min(len(s.Columns), columnsAtOnce)]
	rows, err := s.Query(ctx, s.onFirst(min(s.Rows, trustedRows), "SELECT "+list(columns, "count(DISTINCT %[1]s), CAST(min(%[1]s) AS text)")+" FROM "+s.sampleName()))
	if err != nil {
		return nil, err
	}
	profiles := make([]profile, len(columns))
	for i, c := range columns {
		profiles[i] = profile{Column: c, least: rows[0][2*i+1]}
		if profiles[i].distinct, err = strconv.Atoi(rows[0][2*i]); err != nil {
			return nil, err
		}
	}
	return profiles, nil
}

func (p profile) isNumber() bool { return result.IsNumber(p.Type) }
