package parquetfile

import (
	"fmt"
	"math"

	"github.com/parquet-go/parquet-go/encoding/thrift"

	"github.com/allot/allot/engine/vector"
)

// Stats is what the footer says of a column in a segment, as far as that can be relied on.
type Stats struct {
	// Each has one row, which bounds the values in SQL's order, or none if that is unknown.
	Min, Max           vector.Vector
	NoNulls, OnlyNulls bool
}

// Stats returns the statistics of a column that is supported.
func (l *Layout) Stats(segment, column int) Stats {
	c, group := &l.Columns[column], l.Segments[segment].group
	written := &group.Chunks[c.leaf].Meta.Statistics
	s := Stats{
		NoNulls:   !c.optional || written.Nulls == thrift.New[int64](0),
		OnlyNulls: c.optional && written.Nulls == thrift.New(group.Rows),
	}
	low, high := written.Min, written.Max
	if !low.Valid && !high.Valid && c.order == signedOrder {
		low, high = written.SignedMin, written.SignedMax
	}
	if c.order == noOrder || s.OnlyNulls {
		return s
	}
	s.Min, s.Max = c.bound(low), c.bound(high)
	if s.Min.Len() > 0 && s.Max.Len() > 0 && vector.Compare(&s.Min, 0, &s.Max, 0) > 0 {
		s.Min, s.Max = vector.Vector{}, vector.Vector{}
	}
	if c.Type.Kind == vector.Float {
		if s.Max.Len() > 0 && math.IsNaN(s.Max.Floats[0]) || s.Min.Len() > 0 && math.IsNaN(s.Min.Floats[0]) {
			s.Min = vector.Vector{} // the writer compared with NaN, and may have gone wrong from there on
		}
		if s.Min.Len() == 0 || !l.mindsNaN && written.NaNs != thrift.New[int64](0) {
			s.Max = vector.Vector{} // writers leave NaN out, but it is the greatest
		}
	}
	return s
}

// mindsNaN reports whether a writer is known to give no statistics for floats that include NaN.
func mindsNaN(writer string) bool {
	var major, minor int
	_, err := fmt.Sscanf(writer, "DuckDB version v%d.%d", &major, &minor)
	return err == nil && major == 1 && minor >= 5
}

// bound decodes a statistic, or returns no rows.
func (c *Column) bound(written thrift.Null[string]) vector.Vector {
	v := vector.Vector{Type: c.Type}
	var err error
	switch raw := []byte(written.V); {
	case !written.Valid, c.width > 0 && len(raw) != c.width:
	case c.width > 0:
		err = c.convert(&v, raw, c.width)
	case c.Type.InStrings():
		v.Strings = []string{asString(raw)}
	default:
		err = appendBigEndian(&v, raw)
	}
	if err != nil {
		return vector.Vector{}
	}
	return v
}
