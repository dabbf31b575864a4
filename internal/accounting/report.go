package accounting

import (
	"cmp"
	"slices"
)

// Report adds up the parts of intervals that lie in a period. Set its fields, [Report.Add] the
// stored intervals and those of [Book.Open], then read [Report.Rows].
type Report struct {
	Period         Period
	ByUser, ByPool bool // with neither, there is one row for everything

	groups map[Group]Usage
}

// Group names a row. What the report is not grouped by is empty.
type Group struct {
	User, Pool string
}

// Row is the usage of one group.
type Row struct {
	Group
	Usage
}

// Add counts the part of an interval that lies in the report's period.
func (r *Report) Add(i Interval) {
	if i.Within(r.Period).Length() == 0 {
		return
	}
	var group Group
	if r.ByUser {
		group.User = i.User
	}
	if r.ByPool {
		group.Pool = i.Pool
	}
	if r.groups == nil {
		r.groups = map[Group]Usage{}
	}
	r.groups[group] = r.groups[group].Add(i.Usage(r.Period))
}

// Rows returns the groups that held anything in the period, by user and then by pool.
func (r *Report) Rows() []Row {
	rows := make([]Row, 0, len(r.groups))
	for group, usage := range r.groups {
		rows = append(rows, Row{group, usage})
	}
	slices.SortFunc(rows, func(a, b Row) int {
		return cmp.Or(cmp.Compare(a.User, b.User), cmp.Compare(a.Pool, b.Pool))
	})
	return rows
}
