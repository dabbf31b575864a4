package expr

import (
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/allot/allot/engine/vector"
)

// layout is a pattern of to_char or strftime, taken apart.
type layout []field

// field is a part of a timestamp in a layout, or with no unit a fixed text.
type field struct {
	unit    string // as date_part names it, or one of those in [reader]
	text    string
	read    func(micros int64) int64
	width   int      // a number is padded to this with zeros, and a name with spaces
	bare    bool     // it is not padded
	ordinal string   // the suffixes of 1st to 4th, if one is written
	names   []string // written in place of the numbers from 1
}

func numberField(unit string, width int) field {
	return field{unit: unit, width: width, read: reader(unit)}
}

// nameField writes the names of a unit's values, cut to letters if that is not 0, in the case of example.
func nameField(unit string, letters int, example string) field {
	f := numberField(unit, letters)
	switch unit {
	case "month":
		for month := time.January; month <= time.December; month++ {
			f.names = append(f.names, month.String())
		}
	case "isodow":
		for day := range 7 {
			f.names = append(f.names, time.Weekday((day+1)%7).String())
		}
	default:
		f.names = []string{"AM", "PM"}
	}
	for i, name := range f.names {
		if letters > 0 {
			name = name[:letters]
		}
		if unicode.IsLower(rune(example[0])) {
			name = strings.ToLower(name)
		} else if unicode.IsUpper(rune(example[1])) {
			name = strings.ToUpper(name)
		}
		f.names[i], f.width = name, max(f.width, len(name))
	}
	return f
}

func reader(unit string) func(micros int64) int64 {
	if ofDay := calendarPart(unit); ofDay != nil {
		return func(micros int64) int64 { return ofDay(dayOf(micros)) }
	}
	inDay := func(size, count int64) func(int64) int64 {
		return func(micros int64) int64 { return (micros - dayOf(micros)*vector.Day) / size % count }
	}
	switch unit {
	case "hour":
		return inDay(vector.Hour, 24)
	case "minute":
		return inDay(vector.Minute, 60)
	case "second":
		return inDay(vector.Second, 60)
	case "millisecond":
		return inDay(1000, 1000)
	case "microsecond":
		return inDay(1, vector.Second)
	case "hour12":
		hour := reader("hour")
		return func(micros int64) int64 { return (hour(micros)+11)%12 + 1 }
	case "half":
		hour := reader("hour")
		return func(micros int64) int64 { return hour(micros)/12 + 1 }
	case "year2":
		return func(micros int64) int64 { return yearOf(dayOf(micros)) % 100 }
	case "weekday":
		return func(micros int64) int64 { return isoWeekday(dayOf(micros))%7 + 1 }
	default: // weeks from 1 January
		return func(micros int64) int64 { return (dayOfYear(dayOf(micros)) + 6) / 7 }
	}
}

// postgresLayout takes apart a pattern such as YYYY-MM-DD.
func postgresLayout(pattern string) (layout, error) {
	var l layout
	for pattern != "" {
		if quoted, ok := strings.CutPrefix(pattern, `"`); ok {
			var fixed string
			fixed, pattern, _ = strings.Cut(quoted, `"`)
			l = append(l, field{text: fixed})
			continue
		}
		bare := hasPrefixFold(pattern, "FM") && len(pattern) > 2
		if bare {
			pattern = pattern[2:]
		}
		for _, code := range []string{"TZ", "OF", "CC", "RM", "BC", "AD", "SSSS", "FF"} {
			if strings.HasPrefix(pattern, code) {
				return nil, fmt.Errorf("%s is not supported in a pattern; to copy it, put it in double quotes", code)
			}
		}
		f, size := postgresField(pattern)
		f.bare = bare
		// In DDTHH24 the T is meant to part the date from the time.
		if rest := pattern[size:]; f.unit != "" && f.names == nil && hasPrefixFold(rest, "TH") && !hasPrefixFold(rest, "THH") {
			if f.ordinal, size = "stndrdth", size+2; rest[0] == 'T' {
				f.ordinal = strings.ToUpper(f.ordinal)
			}
		}
		l, pattern = append(l, f), pattern[size:]
	}
	return l, nil
}

// suffix returns what follows the number n.
func (f *field) suffix(n int64) string {
	if f.ordinal == "" {
		return ""
	}
	if n%100/10 == 1 || n%10 < 1 || n%10 > 3 {
		n = 4
	}
	return f.ordinal[2*(n%10-1):][:2]
}

func hasPrefixFold(s, prefix string) bool {
	return len(s) >= len(prefix) && strings.EqualFold(s[:len(prefix)], prefix)
}

// postgresField returns the field that a pattern starts with, and its size.
func postgresField(pattern string) (field, int) {
	for _, code := range []struct {
		text, unit string
		width      int
		named      bool
	}{ // no code comes after one that it starts with
		{"YYYY", "year", 4, false}, {"YY", "year2", 2, false}, {"IYYY", "isoyear", 4, false}, {"Q", "quarter", 1, false},
		{"MONTH", "month", 0, true}, {"MON", "month", 3, true}, {"MM", "month", 2, false},
		{"IW", "week", 2, false}, {"WW", "yearweek", 2, false},
		{"DAY", "isodow", 0, true}, {"DY", "isodow", 3, true}, {"ID", "isodow", 1, false},
		{"DDD", "doy", 3, false}, {"DD", "day", 2, false}, {"D", "weekday", 1, false},
		{"HH24", "hour", 2, false}, {"HH12", "hour12", 2, false}, {"HH", "hour12", 2, false},
		{"MI", "minute", 2, false}, {"SS", "second", 2, false}, {"MS", "millisecond", 3, false},
		{"US", "microsecond", 6, false}, {"AM", "half", 2, true}, {"PM", "half", 2, true},
	} {
		switch {
		case !hasPrefixFold(pattern, code.text):
		case code.named:
			return nameField(code.unit, code.width, pattern), len(code.text)
		default:
			return numberField(code.unit, code.width), len(code.text)
		}
	}
	return field{text: pattern[:1]}, 1
}

// strftimeLayout takes apart a pattern such as %Y-%m-%d.
func strftimeLayout(pattern string) (layout, error) {
	var l layout
	pattern = strings.NewReplacer("%%", "%%", "%F", "%Y-%m-%d", "%T", "%H:%M:%S").Replace(pattern)
	for {
		fixed, rest, found := strings.Cut(pattern, "%")
		if l = append(l, field{text: fixed}); !found {
			return l, nil
		}
		rest, bare := strings.CutPrefix(rest, "-")
		code := firstChars(rest, 1)
		f, ok := strftimeField(code)
		if !ok {
			return nil, fmt.Errorf("%%%s is not a supported format code; the letters are Y y G m B b V d j A a u w H I p M S g f F T", code)
		}
		f.bare = bare || f.names != nil
		l, pattern = append(l, f), rest[len(code):]
	}
}

func strftimeField(code string) (field, bool) {
	switch code {
	case "%":
		return field{text: "%"}, true
	case "B":
		return nameField("month", 0, "Aa"), true
	case "b":
		return nameField("month", 3, "Aa"), true
	case "A":
		return nameField("isodow", 0, "Aa"), true
	case "a":
		return nameField("isodow", 3, "Aa"), true
	case "p":
		return nameField("half", 2, "AA"), true
	}
	number, ok := map[string]field{
		"Y": {unit: "year", width: 4}, "y": {unit: "year2", width: 2}, "G": {unit: "isoyear", width: 4},
		"m": {unit: "month", width: 2}, "V": {unit: "week", width: 2}, "d": {unit: "day", width: 2},
		"j": {unit: "doy", width: 3}, "u": {unit: "isodow", width: 1}, "w": {unit: "dow", width: 1},
		"H": {unit: "hour", width: 2}, "I": {unit: "hour12", width: 2}, "M": {unit: "minute", width: 2},
		"S": {unit: "second", width: 2}, "g": {unit: "millisecond", width: 3}, "f": {unit: "microsecond", width: 6},
	}[code]
	return numberField(number.unit, number.width), ok
}
