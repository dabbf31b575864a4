package parquetfile

import (
	"encoding/binary"
	"fmt"
	"math"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"

	"github.com/allot/allot/engine/vector"
)

// checkStats checks that no row of a column contradicts the statistics of its segment.
func checkStats(t failer, l *Layout, col int, v *vector.Vector) {
	t.Helper()
	row := 0
	for i, segment := range l.Segments {
		s := l.Stats(i, col)
		for end := row + segment.Rows; row < end; row++ {
			wrong := s.NoNulls
			if !v.IsNull(row) {
				wrong = s.OnlyNulls || s.Min.Len() > 0 && vector.Compare(v, row, &s.Min, 0) < 0 ||
					s.Max.Len() > 0 && vector.Compare(v, row, &s.Max, 0) > 0
			}
			if wrong {
				t.Fatal(fmt.Sprintf("row %d of %s is outside %+v", row, l.Columns[col].Name, s))
			}
		}
	}
}

func TestOnlySafeStatisticsAreGiven(t *testing.T) {
	var trusted bool
	f := func(node parquet.Node, value any, written statistics, want string) {
		t.Helper()
		l, err := open(write(t, parquet.Optional(node), []any{value}))
		must(t, err)
		l.Segments[0].group.Chunks[0].Meta.Statistics, l.mindsNaN = written, trusted
		s := l.Stats(0, 0)
		if got := fmt.Sprint(texts(&s.Min), texts(&s.Max), s.NoNulls, s.OnlyNulls); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	text, count := thrift.New[string], thrift.New[int64]
	bits := func(x uint64) thrift.Null[string] { return text(string(binary.LittleEndian.AppendUint64(nil, x))) }
	float := func(x float64) thrift.Null[string] { return bits(math.Float64bits(x)) }
	double := parquet.Leaf(parquet.DoubleType)

	f(parquet.Int(64), int64(1), statistics{}, "[] [] false false")
	f(parquet.Int(64), int64(1), statistics{Nulls: count(0), Min: bits(1), Max: bits(2)}, "[1] [2] true false")
	f(parquet.Int(64), nil, statistics{Nulls: count(1)}, "[] [] false true")
	f(parquet.Int(64), int64(1), statistics{Min: bits(2), Max: bits(1)}, "[] [] false false")
	f(parquet.Int(64), int64(1), statistics{Min: text("\x01")}, "[] [] false false")
	f(parquet.Int(64), int64(1), statistics{SignedMin: bits(1), SignedMax: bits(2)}, "[1] [2] false false")
	f(parquet.Uint(64), int64(1), statistics{SignedMin: bits(1), SignedMax: bits(2)}, "[] [] false false")
	f(parquet.String(), "a", statistics{SignedMin: text("a"), SignedMax: text("b")}, "[] [] false false")
	f(parquet.String(), "a", statistics{Min: text(""), Max: text("b")}, "[] [b] false false")
	f(double, 1.0, statistics{Min: float(1), Max: float(2)}, "[1] [] false false")
	f(double, 1.0, statistics{Min: float(1), Max: float(2), NaNs: count(0)}, "[1] [2] false false")
	f(double, 1.0, statistics{Min: float(1), Max: float(math.NaN())}, "[] [] false false")
	trusted = mindsNaN("DuckDB version v1.5.1 (build 0)")
	f(double, 1.0, statistics{Min: float(1), Max: float(2)}, "[1] [2] false false")
	trusted = mindsNaN("DuckDB version v1.1.3 (build 0)")
	f(double, 1.0, statistics{Min: float(1), Max: float(2)}, "[1] [] false false")
}
