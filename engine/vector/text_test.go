package vector_test

import (
	"math"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/allot/allot/engine/vector"
	"github.com/allot/allot/internal/testenv"
)

var (
	cents   = vector.Type{Kind: vector.Decimal, Scale: 2}
	single  = vector.Type{Kind: vector.Float, Single: true}
	instant = vector.Type{Kind: vector.Timestamp, Scale: vector.Micros, Zoned: true}
	nanos   = vector.Type{Kind: vector.Timestamp, Scale: vector.Nanos}
)

func TestSpellings(t *testing.T) {
	const syntax, outside = "invalid input syntax", "out of range"
	for typ, cases := range map[vector.Type]map[string]string{
		vector.Of(vector.Bool): {"T": "true", "off": "false", "2": syntax},
		vector.Of(vector.Int):  {"+007": "7", "": syntax, "1.0": syntax, "9223372036854775808": outside},
		cents: {
			"-.005": "-0.01", "0.0049": "0.00", "1.": "1.00", "12e-1": "1.20", "0e9999": "0.00", "1e-9999": "0.00", ".": syntax, "1e": syntax,
			"1e36": outside, strings.Repeat("9", 36) + ".995": outside,
		},
		vector.Of(vector.Float): {
			"1e14": "100000000000000", "1e15": "1e+15", ".0001": "0.0001", ".00001": "1e-05", "-inf": "-Infinity", "nan": "NaN", "-0": "-0",
			"1e999": outside,
		},
		single:                  {"0.1": "0.1", "1234567": "1.234567e+06"},
		vector.Of(vector.Bytes): {"Hi": `\x4869`, `\x4`: syntax},
		vector.Of(vector.Date): {
			"2024/2/9": "2024-02-09", "20240209": "2024-02-09", "2024-02-09 23:00": "2024-02-09", "0001-01-01 bc": "0001-01-01 BC",
			"1900-02-29": outside, "2024-13-01": outside, "24-02-09": syntax, "2024-02-09x": syntax,
		},
		vector.Of(vector.Time): {"9:05": "09:05:00", "2024-02-09T01:02:03.50": "01:02:03.5", "24:00:01": syntax, "10:60": syntax},
		instant: {
			"2024-02-09": "2024-02-09 00:00:00+00", "2024-02-09T01:00:00-0530": "2024-02-09 06:30:00+00",
			"2024-02-09 23:59:59.9999995 UTC": "2024-02-10 00:00:00+00", "2024-02-09 01:00 CET": syntax,
		},
		nanos: {"1969-12-31 23:59:59.999999999": "1969-12-31 23:59:59.999999999", "2300-01-01": outside},
		vector.Of(vector.Interval): {
			"1.5 Days": "1 day 12:00:00", "2w 1h ago": "-14 days -01:00:00", "90": "00:01:30", "1 day -1:30": "22:30:00", "0.5 months": "15 days",
			"": syntax, "1 year": "vary in length", "999999999 days": outside,
		},
	} {
		for text, want := range cases {
			v := vector.New(typ, 1)
			if err := v.Parse(0, text); err != nil {
				if !strings.Contains(err.Error(), want) || want != syntax && want != outside && want != "vary in length" {
					t.Errorf("%s %q: %v, want %s", typ, text, err, want)
				}
			} else if got := string(v.AppendText(nil, 0)); got != want {
				t.Errorf("%s %q is %s, want %s", typ, text, got, want)
			}
		}
	}
}

func TestTextReadsBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n, wide := rapid.Int64().Draw(t, "n"), drawInt128(t)
		for _, v := range []*vector.Vector{
			{Type: vector.Of(vector.Int), Ints: []int64{n}},
			{Type: vector.Type{Kind: vector.Decimal, Scale: rapid.Uint8Max(38).Draw(t, "scale")}, Ints: []int64{int64(wide.Low)}, High: []int64{wide.High}},
			{Type: vector.Of(vector.Float), Floats: []float64{math.Float64frombits(uint64(n))}},
			{Type: single, Floats: []float64{float64(math.Float32frombits(uint32(n)))}},
			{Type: vector.Of(vector.Bytes), Strings: []string{rapid.String().Draw(t, "bytes")}},
			{Type: vector.Of(vector.Date), Ints: []int64{int64(int32(n))}},
			{Type: vector.Of(vector.Time), Ints: []int64{int64(uint64(n) % vector.Day)}},
			{Type: instant, Ints: []int64{n}},
			{Type: nanos, Ints: []int64{n}},
			{Type: vector.Of(vector.Interval), Ints: []int64{n}},
		} {
			text, back := string(v.AppendText(nil, 0)), vector.New(v.Type, 1)
			if err := back.Parse(0, text); err != nil || vector.Compare(v, 0, back, 0) != 0 {
				t.Fatalf("%s %q reads back as %q, %v", v.Type, text, back.AppendText(nil, 0), err)
			}
		}
	})
}

func TestCalendarIsGregorian(t *testing.T) {
	check := func(days int64) {
		year, month, day := vector.Civil(days)
		if y, m, d := time.Unix(days*86400, 0).UTC().Date(); int64(y) != year || int64(m) != month || int64(d) != day {
			t.Fatalf("day %d is %d-%d-%d, want %d-%d-%d", days, year, month, day, y, m, d)
		}
		if back := vector.Days(year, month, day); back != days {
			t.Fatalf("day %d comes back as %d", days, back)
		}
	}
	for i := range int64(150_000) { // more than the calendar takes to repeat
		check(math.MinInt32 + i)
		check(i - 75_000)
		check(math.MaxInt32 - i)
	}
}

func TestMain(m *testing.M) { testenv.Seeded(m) }
