package expr

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/allot/allot/engine/vector"
)

func dateFormatTable() table {
	fixed := func(pattern string) builder {
		return func(_ Op, args []*Expr) (*Expr, error) { return Call("strftime", args[0], Literal(pattern)) }
	}
	return table{
		"to_char":      {takes(timestamp, text).by(withLayout(postgresLayout, vector.Of(text)))},
		"to_date":      {takes(text, text).by(withLayout(postgresLayout, vector.Of(date)))},
		"to_timestamp": {takes(text, text).by(withLayout(postgresLayout, instant()))},
		"strftime":     {takes(timestamp, text).by(withLayout(strftimeLayout, vector.Of(text))), takes(text, timestamp).by(swapped("strftime"))},
		"strptime":     {takes(text, text).by(withLayout(strftimeLayout, vector.Of(timestamp)))},
		"monthname":    {takes(timestamp).by(fixed("%B"))},
		"dayname":      {takes(timestamp).by(fixed("%A"))},
	}
}

// withLayout builds a function that writes a timestamp, if its result is text, or else reads one.
func withLayout(parse func(pattern string) (layout, error), result vector.Type) builder {
	return func(op Op, args []*Expr) (*Expr, error) {
		if args[1].isNull() {
			return nullConst(result), nil
		}
		if !args[1].isConst() || len(args[1].Value.Strings[0]) > maxPatternBytes {
			return nil, fmt.Errorf("the pattern of %s must be a constant of at most %d bytes", op, maxPatternBytes)
		}
		pattern := args[1].Value.Strings[0]
		l, err := parse(pattern)
		if err != nil {
			return nil, err
		}
		if result.Kind == text {
			return node(op, result, method{unary: true, run: toStrings(func(dst []byte, c *call, row int) ([]byte, error) {
				return l.append(dst, c.int(0, row)), nil
			})}, args...), nil
		}
		return node(op, result, method{unary: true, fails: true, run: tryInts(func(c *call, row int) (int64, error) {
			days, clock, ok := l.parse(c.text(0, row))
			switch {
			case !ok:
				return 0, fmt.Errorf("%s: %.100q is not a valid date in the pattern %q", op, c.text(0, row), pattern)
			case result.Kind == date:
				return days, nil
			}
			return days*vector.Day + clock, nil
		})}, args...), nil
	}
}

func (l layout) append(dst []byte, micros int64) []byte {
	for i := range l {
		f := &l[i]
		if f.unit == "" {
			dst = append(dst, f.text...)
			continue
		}
		n, width := f.read(micros), f.width*int(bit(!f.bare))
		if f.names == nil {
			dst = append(vector.AppendPadded(dst, max(n, -n), width), f.suffix(n)...)
			continue
		}
		dst = append(dst, f.names[n-1]...)
		for range width - len(f.names[n-1]) {
			dst = append(dst, ' ')
		}
	}
	return dst
}

// parse reads a text in the layout. What the layout leaves out is the first of its kind.
func (l layout) parse(s string) (days, clock int64, ok bool) {
	parts := map[string]int64{"year": 1, "month": 1, "day": 1}
	for i := range l {
		var n int64
		if n, s, ok = l[i].cut(strings.TrimLeft(s, " ")); !ok {
			return 0, 0, false
		}
		switch unit := l[i].unit; unit {
		case "year2": // the nearest to 2020
			parts["year"] = 1900 + n + 100*bit(n < 70)
		case "hour12":
			parts["hour"], ok = n%12, 1 <= n && n <= 12
		case "doy":
			parts["month"], parts["doy"] = 1, n
		case "year", "month", "day", "hour", "half", "minute", "second", "millisecond", "microsecond":
			parts[unit] = n
		}
		if !ok {
			return 0, 0, false
		}
	}
	days, ok = vector.ValidDays(parts["year"], parts["month"], parts["day"])
	days += cmp.Or(parts["doy"], 1) - 1
	hour := parts["hour"] + 12*bit(parts["half"] == 2 && parts["hour"] < 12)
	clock = hour*vector.Hour + parts["minute"]*vector.Minute + parts["second"]*vector.Second + parts["millisecond"]*1000 + parts["microsecond"]
	ok = ok && yearOf(days) == parts["year"] && hour < 24 && parts["minute"] < 60 && parts["second"] < 60
	return days, clock, ok && strings.TrimSpace(s) == ""
}

// cut reads the field from the start of s.
func (f *field) cut(s string) (n int64, rest string, ok bool) {
	if f.unit == "" {
		rest, ok = strings.CutPrefix(s, strings.TrimLeft(f.text, " "))
		return 0, rest, ok
	}
	for i, name := range f.names {
		if hasPrefixFold(s, name) {
			return int64(i + 1), s[len(name):], true
		}
	}
	digits := min(f.width, len(s)-len(strings.TrimLeftFunc(s, unicode.IsDigit)))
	n, err := strconv.ParseInt(s[:digits], 10, 64)
	if f.unit == "millisecond" || f.unit == "microsecond" { // these are fractions
		n *= int64(vector.Pow10(f.width - digits).Low)
	}
	return n, strings.TrimPrefix(s[digits:], f.suffix(n)), err == nil && f.names == nil
}
