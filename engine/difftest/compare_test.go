package difftest

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/allot/allot/engine/vector"
)

// departure is a documented reason for only one of the engines to fail.
type departure struct {
	ours, theirs string // part of the error, or empty for the engine that answers
}

// These are in docs/functions.md, under "Departures".
var departures = []departure{
	{ours: "division by zero"},                      // DuckDB gives NULL or an infinity
	{ours: "double precision out of range"},         // DuckDB gives an infinity
	{theirs: "of DECIMAL(18)"},                      // every decimal has 38 digits
	{theirs: "Overflow in multiplication of INT32"}, // every integer has 64 bits
}

func isDeparture(ours, theirs answer) bool {
	return slices.ContainsFunc(departures, func(d departure) bool {
		return (d.ours == "") == (ours.err == "") && strings.Contains(ours.err, d.ours) && strings.Contains(theirs.err, d.theirs)
	})
}

// isAboutValues tells a failure that the data caused from a query that an engine does not understand.
func isAboutValues(ours, theirs answer) bool {
	hasAny := func(s string, parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(s, part) })
	}
	return hasAny(ours.err, "out of range", "invalid input syntax") && hasAny(theirs.err, "Out of Range Error", "Conversion Error")
}

// canonical spells equal values of a type alike.
func canonical(value string, t vector.Type) string {
	switch {
	case value == null:
	case t.Kind == vector.Float:
		bits := 64
		if t.Single {
			bits = 32
		}
		if f, err := strconv.ParseFloat(strings.Replace(value, "-nan", "nan", 1), bits); err == nil {
			return strconv.FormatFloat(f+0, 'g', -1, bits) // adding 0 drops the sign of -0, which equals 0
		}
	case t.IsNumber() && strings.Contains(value, "."):
		return strings.TrimSuffix(strings.TrimRight(value, "0"), ".")
	}
	return value
}

// isClose allows for sums taken in another order, in which large terms may cancel.
func isClose(a, b string) bool {
	x, errX := strconv.ParseFloat(a, 64)
	y, errY := strconv.ParseFloat(b, 64)
	return errX == nil && errY == nil && math.Abs(x-y)/max(1, math.Abs(x)) <= 1e-9
}

// difference describes the first way in which two sets of rows differ, or is empty.
func difference(q query, types []vector.Type, ours, theirs [][]string) string {
	ours, theirs = arranged(q, types, ours), arranged(q, types, theirs)
	for i := range min(len(ours), len(theirs)) {
		exact := len(types) - q.estimates
		if len(theirs[i]) != len(types) || !slices.Equal(ours[i][:exact], theirs[i][:exact]) ||
			!slices.EqualFunc(ours[i][exact:], theirs[i][exact:], func(a, b string) bool { return a == b || isClose(a, b) }) {
			return fmt.Sprintf("row %d of %d is %q, but DuckDB's, of %d, is %q", i+1, len(ours), ours[i], len(theirs), theirs[i])
		}
	}
	if len(ours) != len(theirs) {
		return fmt.Sprintf("%d rows, but DuckDB has %d", len(ours), len(theirs))
	}
	return ""
}

func arranged(q query, types []vector.Type, rows [][]string) [][]string {
	result := make([][]string, len(rows))
	for i, row := range rows {
		for j, value := range row {
			result[i] = append(result[i], canonical(value, types[min(j, len(types)-1)]))
		}
	}
	if !q.ordered {
		slices.SortFunc(result, slices.Compare)
	}
	return result
}

func TestDifferencesAreNoticed(t *testing.T) {
	types := []vector.Type{{Kind: vector.Decimal, Scale: 2}, vector.Of(vector.Float), vector.Of(vector.Float)}
	ours := [][]string{{"10.00", "-0", "Infinity"}, {null, "NaN", "0.3"}}
	for name, c := range map[string]struct {
		theirs         [][]string
		ordered, alike bool
	}{
		"spelling":      {[][]string{{"10", "0.0", "inf"}, {null, "-nan", "0.30000000000000004"}}, true, true},
		"any order":     {[][]string{ours[1], ours[0]}, false, true},
		"wrong order":   {[][]string{ours[1], ours[0]}, true, false},
		"missing row":   {ours[:1], false, false},
		"lost zero":     {[][]string{{"1", "0", "inf"}, ours[1]}, false, false},
		"last bit":      {[][]string{{"10", "5e-324", "inf"}, ours[1]}, false, false},
		"poor estimate": {[][]string{ours[0], {null, "nan", "0.3000001"}}, false, false},
		"finite":        {[][]string{{"10", "0", "1e308"}, ours[1]}, false, false},
		"other sign":    {[][]string{{"10", "0", "-inf"}, ours[1]}, false, false},
	} {
		if got := difference(query{ordered: c.ordered, estimates: 1}, types, ours, c.theirs); (got == "") != c.alike {
			t.Errorf("%s: the difference is %q", name, got)
		}
	}
}
