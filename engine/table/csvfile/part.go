package csvfile

import (
	"errors"
)

// A part is what a run of records has shown. Its lines are counted from 0.
type part struct {
	start, end int64
	lines      int
	err        error
	segments   []Segment
	columns    []evidence

	rows   int // that are not blank
	blanks int // rows since the last of those

	totals      int     // rows that look like totals
	total       Segment // the last of those
	endsInTotal bool
}

// add takes in the reader's record, which starts at offset.
func (p *part) add(r *reader, offset int64) {
	if n := len(p.segments); n == 0 || p.segments[n-1].Rows == maxSegmentRows {
		p.segments = append(p.segments, Segment{offset: offset, line: r.line})
	}
	p.segments[len(p.segments)-1].Rows++
	for i, f := range r.fields[:min(len(r.fields), len(p.columns))] {
		e := &p.columns[i]
		if !f.quoted {
			e.unquoted = true
		}
		if e.traits&readings == 0 {
			continue
		}
		if value := r.value(i); len(value) > 0 {
			e.see(value, r.line)
		}
	}
	if r.filled() == 0 && !r.isQuoted(0) {
		p.blanks++
		return
	}
	p.rows, p.blanks = p.rows+1, 0
	if p.endsInTotal = isTotal(r); p.endsInTotal {
		p.totals, p.total = p.totals+1, Segment{Rows: 1, offset: offset, line: r.line}
	}
}

// extend takes in the part that follows p, or returns its error.
func (p *part) extend(next *part) error {
	if place, ok := errors.AsType[*Error](next.err); ok {
		place.Line += p.lines
	}
	if next.err != nil {
		return next.err
	}
	for _, segment := range next.segments {
		segment.line += p.lines
		p.segments = append(p.segments, segment)
	}
	for i := range p.columns {
		p.columns[i].merge(next.columns[i], p.lines)
	}
	if next.rows > 0 {
		p.blanks, p.endsInTotal, p.total = 0, next.endsInTotal, next.total
		p.total.line += p.lines
	}
	p.rows, p.blanks, p.totals = p.rows+next.rows, p.blanks+next.blanks, p.totals+next.totals
	p.end, p.lines = next.end, p.lines+next.lines
	return nil
}

func (p *part) dropTrailingBlanks() {
	for p.blanks > 0 {
		last := &p.segments[len(p.segments)-1]
		n := min(p.blanks, last.Rows)
		if p.blanks, last.Rows = p.blanks-n, last.Rows-n; last.Rows == 0 {
			p.segments = p.segments[:len(p.segments)-1]
		}
	}
}
