package vector

import (
	"errors"
	"strconv"
	"strings"
)

var errMonths = errors.New("months and years, which vary in length, are not supported here")

func appendInterval(dst []byte, micros int64) []byte {
	days, clock := micros/Day, micros%Day
	if days != 0 {
		dst = append(strconv.AppendInt(dst, days, 10), " day"...)
		if days != 1 {
			dst = append(dst, 's')
		}
		if clock == 0 {
			return dst
		}
		dst = append(dst, ' ')
	}
	if clock < 0 {
		dst, clock = append(dst, '-'), -clock
	}
	return appendClock(dst, clock, Micros)
}

// Unit is a unit of time. Its length is in months, if it is a month or more, and otherwise in microseconds.
type Unit struct {
	Name           string // in the singular and lower case
	Months, Micros int64
}

// UnitNamed finds a unit by any of its names, in any case.
func UnitNamed(name string) (Unit, bool) {
	switch strings.ToLower(name) {
	case "microsecond", "microseconds", "us", "usec", "usecs":
		return Unit{Name: "microsecond", Micros: 1}, true
	case "millisecond", "milliseconds", "ms", "msec", "msecs":
		return Unit{Name: "millisecond", Micros: 1000}, true
	case "second", "seconds", "s", "sec", "secs":
		return Unit{Name: "second", Micros: Second}, true
	case "minute", "minutes", "m", "min", "mins":
		return Unit{Name: "minute", Micros: Minute}, true
	case "hour", "hours", "h", "hr", "hrs":
		return Unit{Name: "hour", Micros: Hour}, true
	case "day", "days", "d":
		return Unit{Name: "day", Micros: Day}, true
	case "week", "weeks", "w":
		return Unit{Name: "week", Micros: 7 * Day}, true
	case "month", "months", "mon", "mons":
		return Unit{Name: "month", Months: 1}, true
	case "quarter", "quarters", "qtr":
		return Unit{Name: "quarter", Months: 3}, true
	case "year", "years", "y", "yr", "yrs":
		return Unit{Name: "year", Months: 12}, true
	case "decade", "decades":
		return Unit{Name: "decade", Months: 120}, true
	case "century", "centuries":
		return Unit{Name: "century", Months: 1200}, true
	case "millennium", "millennia":
		return Unit{Name: "millennium", Months: 12000}, true
	}
	return Unit{}, false
}

// ParseInterval reads a text such as "1 year 2 months", "1.5 hours ago" or "3 days 04:05:06".
func ParseInterval(text string) (months, micros int64, err error) {
	if months, micros, err = parseInterval(text); err != nil {
		return 0, 0, newParseError(text, Of(Interval), err)
	}
	return months, micros, nil
}

func parseFixedInterval(text string) (int64, error) {
	months, micros, err := parseInterval(text)
	if months != 0 {
		return 0, errMonths
	}
	return micros, err
}

func parseInterval(text string) (months, micros int64, err error) {
	text, ago := strings.CutSuffix(strings.ToLower(strings.TrimSpace(text)), " ago")
	s := scanner{rest: text}
	var allMonths, allMicros Int128
	for more := true; more; more = s.rest != "" && !s.wrong {
		m, u := s.term()
		allMonths, _ = allMonths.Add(m)
		allMicros, _ = allMicros.Add(u)
		s.spaces()
	}
	if ago {
		allMonths, allMicros = allMonths.Negate(), allMicros.Negate()
	}
	switch {
	case s.wrong:
		return 0, 0, errSyntax
	case !allMonths.IsInt64() || !allMicros.IsInt64():
		return 0, 0, errRange
	}
	return int64(allMonths.Low), int64(allMicros.Low), nil
}

// term reads a number with its unit, or a time. As in PostgreSQL, a bare number counts seconds and a
// fraction of a month counts 30 days to the month.
func (s *scanner) term() (months, micros Int128) {
	const scale, one = 9, 1e9 // of the amount
	sign := s.sign()
	s.spaces()
	amount, err := parseDecimal(s.span('.', '9'), scale)
	s.require(err == nil && amount.Compare(Pow10(scale+19)) < 0)
	unit, clock := Unit{Micros: Second}, int64(0)
	if s.skip(":") {
		unit, clock = Unit{Micros: Hour}, s.pastTheHour(Of(Timestamp))
	} else if s.spaces(); s.rest != "" {
		var known bool
		unit, known = UnitNamed(s.span('a', 'z'))
		s.require(known)
	}
	months, _ = amount.Multiply(Wide(sign * unit.Months))
	months, part := months.Divide(Wide(one))
	micros, fits := amount.Multiply(Wide(sign * unit.Micros))
	s.require(fits)
	micros, _ = micros.Add(Product(int64(part.Low), 30*Day))
	micros, _ = micros.Divide(Wide(one))
	micros, _ = micros.Add(Wide(sign * clock))
	return months, micros
}
