package vector

import (
	"bytes"
	"strings"
)

// PerSecond returns how many of a Timestamp's units make a second.
func (t Type) PerSecond() int64 {
	if t.Scale == Nanos {
		return 1000 * Second
	}
	return Second
}

func appendDate(dst []byte, days int64) []byte {
	year, month, day := Civil(days)
	dst = AppendPadded(dst, max(year, 1-year), 4)
	return appendTwo(appendTwo(dst, '-', month), '-', day)
}

func appendTwo(dst []byte, separator byte, n int64) []byte {
	return append(dst, separator, '0'+byte(n/10), '0'+byte(n%10))
}

func appendEra(dst []byte, days int64) []byte {
	if days < Days(1, 1, 1) {
		return append(dst, " BC"...)
	}
	return dst
}

func appendClock(dst []byte, units int64, scale uint8) []byte {
	seconds, fraction := FloorDivide(units, Type{Scale: scale}.PerSecond())
	dst = AppendPadded(dst, seconds/3600, 2)
	dst = appendTwo(appendTwo(dst, ':', seconds/60%60), ':', seconds%60)
	if fraction == 0 {
		return dst
	}
	return bytes.TrimRight(AppendPadded(append(dst, '.'), fraction, int(scale)), "0")
}

func appendTimestamp(dst []byte, units int64, t Type) []byte {
	days, clock := FloorDivide(units, 86400*t.PerSecond())
	dst = appendClock(append(appendDate(dst, days), ' '), clock, t.Scale)
	if t.Zoned {
		dst = append(dst, "+00"...)
	}
	return appendEra(dst, days)
}

// moment is a date with, perhaps, a time and a zone.
type moment struct {
	days          int64
	clock, offset int64 // in units of a Timestamp
}

func parseMoment(text string, t Type) (moment, error) {
	var m moment
	s := scanner{rest: text}
	year, month, day := s.date()
	if s.skip("T") || s.skip(" ") {
		if s.spaces(); !strings.EqualFold(s.rest, "BC") {
			m.clock = s.timeOfDay(t)
			m.offset = s.zone() * t.PerSecond()
		}
	}
	if s.spaces(); s.skip("BC") {
		year = 1 - year
	}
	if !s.finished() {
		return m, errSyntax
	}
	var exists bool
	if m.days, exists = ValidDays(year, month, day); !exists {
		return m, errRange
	}
	return m, nil
}

func (s *scanner) date() (year, month, day int64) {
	if ahead := *s; len(ahead.digits()) == len("20241231") {
		return s.number(4, 4), s.number(2, 2), s.number(2, 2)
	}
	year = s.number(4, 7)
	s.require(s.skip("-") || s.skip("/"))
	month = s.number(1, 2)
	s.require(s.skip("-") || s.skip("/"))
	return year, month, s.number(1, 2)
}

func (s *scanner) timeOfDay(t Type) int64 {
	hours := s.number(1, 2)
	s.require(s.skip(":"))
	units := hours*3600*t.PerSecond() + s.pastTheHour(t)
	s.require(units <= 86400*t.PerSecond())
	return units
}

// pastTheHour reads minutes, and perhaps seconds and a fraction.
func (s *scanner) pastTheHour(t Type) int64 {
	minutes, seconds, fraction := s.number(1, 2), int64(0), int64(0)
	if s.skip(":") {
		seconds = s.number(1, 2)
		if s.skip(".") {
			worth := 10 * t.PerSecond() // in tenths of a unit, to round by
			for _, digit := range s.digits() {
				worth /= 10
				fraction += worth * int64(digit-'0')
			}
		}
	}
	s.require(minutes < 60 && seconds <= 60)
	return (60*minutes+seconds)*t.PerSecond() + (fraction+5)/10
}

// zone reads an offset from UTC, if there is one, in seconds.
func (s *scanner) zone() int64 {
	s.spaces()
	_ = s.skip("Z") || s.skip("UTC") || s.skip("GMT")
	if !strings.HasPrefix(s.rest, "+") && !strings.HasPrefix(s.rest, "-") {
		return 0
	}
	sign, hours := s.sign(), s.number(1, 2)
	s.skip(":")
	minutes := s.number(0, 2)
	s.require(hours < 16 && minutes < 60)
	return sign * (3600*hours + 60*minutes)
}

func parseDate(text string) (int64, error) {
	m, err := parseMoment(text, Of(Timestamp))
	return m.days, err
}

func parseTime(text string) (int64, error) {
	s := scanner{rest: text}
	micros := s.timeOfDay(Of(Timestamp))
	if s.zone(); s.finished() {
		return micros, nil
	}
	m, err := parseMoment(text, Of(Timestamp))
	return m.clock, err
}

// parseTimestamp ignores the offset of a timestamp without a zone, as PostgreSQL does.
func parseTimestamp(text string, t Type) (int64, error) {
	m, err := parseMoment(text, t)
	if err != nil {
		return 0, err
	}
	if t.Zoned {
		m.clock -= m.offset
	}
	units, _ := Product(m.days, 86400*t.PerSecond()).Add(Wide(m.clock))
	if !units.IsInt64() {
		return 0, errRange
	}
	return int64(units.Low), nil
}
