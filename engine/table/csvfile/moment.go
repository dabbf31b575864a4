package csvfile

import (
	"bytes"
	"math"
	"strings"
	"time"

	"github.com/allot/allot/engine/vector"
)

// A moment is a date, with or without a time of day and a zone.
type moment struct {
	days     int64         // since 1970-01-01
	clock    time.Duration // since that day began in UTC
	timed    bool
	zoned    bool
	swapping bool // its day and month differ, and only their order says which is which
}

// A cursor takes the parts of a date or a time from the front of a field.
type cursor struct {
	text []byte
	at   int
}

func (c *cursor) done() bool { return c.at == len(c.text) }

// peek returns the next byte, or 0 at the end.
func (c *cursor) peek() byte {
	if c.at < len(c.text) {
		return c.text[c.at]
	}
	return 0
}

func (c *cursor) take(b byte) bool {
	if c.at < len(c.text) && c.text[c.at] == b {
		c.at++
		return true
	}
	return false
}

func (c *cursor) takeWord(word string) bool {
	end := c.at + len(word)
	if end > len(c.text) || !bytes.EqualFold(c.text[c.at:end], []byte(word)) {
		return false
	}
	c.at = end
	return true
}

// number takes at most so many digits.
func (c *cursor) number(most int) (value, digits int) {
	for _, b := range c.text[c.at:] {
		if !isDigit(b) || digits == most {
			break
		}
		value, digits = value*10+int(b-'0'), digits+1
	}
	c.at += digits
	return value, digits
}

// month takes a month's name in English, whole or in three letters, or returns 0.
func (c *cursor) month() int {
	if c.peek() < 'A' {
		return 0
	}
	for month := time.January; month <= time.December; month++ {
		if name := month.String(); c.takeWord(name[:3]) {
			c.takeWord(name[3:])
			return int(month)
		}
	}
	return 0
}

// parse reads a moment. monthFirst says how to read 01/02/2024.
func (m *moment) parse(text []byte, monthFirst bool) bool {
	*m = moment{}
	c := cursor{text: text}
	year, month, day := m.takeDate(&c, monthFirst)
	var exists bool
	if m.days, exists = vector.ValidDays(int64(year), int64(month), int64(day)); !exists || year == 0 {
		return false
	}
	if c.done() {
		return true
	}
	c.take(',')
	if !c.take(' ') && !c.take('T') {
		return false
	}
	if m.clock, m.timed = c.clock(); !m.timed || c.done() {
		return m.timed
	}
	offset, ok := c.zone()
	m.clock, m.zoned = m.clock-offset, true
	return ok && c.done()
}

// takeDate returns a year of 0 if it finds no date. A year has four digits: with two, neither its
// century nor its place is known.
func (m *moment) takeDate(c *cursor, monthFirst bool) (year, month, day int) {
	first, digits := c.number(4)
	if digits == 0 { // Jan 31, 2024
		month = c.month()
		c.take(' ')
		day, _ = c.number(2)
		c.take(',')
		return c.yearAfter(' '), month, day
	}
	separator := c.peek()
	if digits == 3 || strings.IndexByte("-/. ", separator) < 0 {
		return 0, 0, 0
	}
	c.at++
	if month = c.month(); month > 0 { // 31 Jan 2024
		return c.yearAfter(separator), month, first
	}
	second, _ := c.number(2)
	switch {
	case separator == ' ':
		return 0, 0, 0
	case digits == 4 && c.take(separator):
		day, _ = c.number(2)
		return first, second, day
	case separator == '.': // nobody who writes dots puts the month first
		return c.yearAfter(separator), second, first
	}
	if m.swapping = first != second; monthFirst {
		return c.yearAfter(separator), first, second
	}
	return c.yearAfter(separator), second, first
}

func (c *cursor) yearAfter(separator byte) int {
	if c.take(separator) {
		if year, digits := c.number(4); digits == 4 {
			return year
		}
	}
	return 0
}

// clock takes a time of day, such as 9:30, 09:30:15.25 or 9:30 PM.
func (c *cursor) clock() (_ time.Duration, ok bool) {
	hour, digits := c.number(2)
	minute, ok := c.sixtieths()
	if digits == 0 || !ok {
		return 0, false
	}
	var second, nanos int
	if c.peek() == ':' {
		if second, ok = c.sixtieths(); c.take('.') {
			nanos, digits = c.number(9)
			for ok = ok && digits > 0; digits < 9; digits++ {
				nanos *= 10
			}
		}
	}
	if !c.done() {
		hour = c.halfOfDay(hour)
	}
	return time.Duration((hour*60+minute)*60+second)*time.Second + time.Duration(nanos), ok && hour < 24
}

func (c *cursor) sixtieths() (int, bool) {
	colon := c.take(':')
	value, digits := c.number(2)
	return value, colon && digits == 2 && value < 60
}

// halfOfDay takes AM or PM, if that follows such an hour, and returns the hour of the day.
func (c *cursor) halfOfDay(hour int) int {
	before := c.at
	if 1 <= hour && hour <= 12 {
		_ = c.take(' ') || c.takeWord("\u202f")
		if c.takeWord("am") {
			return hour % 12
		}
		if c.takeWord("pm") {
			return hour%12 + 12
		}
	}
	c.at = before
	return hour
}

// zone takes Z, UTC, GMT or an offset such as +02, -0530 or +05:30.
func (c *cursor) zone() (offset time.Duration, ok bool) {
	c.take(' ')
	behind := c.take('-')
	if !behind && !c.take('+') {
		return 0, c.take('Z') || c.takeWord("UTC") || c.takeWord("GMT")
	}
	hours, hourDigits := c.number(2)
	colon := c.take(':')
	minutes, digits := c.number(2)
	if offset = time.Duration(hours*60+minutes) * time.Minute; behind {
		offset = -offset
	}
	return offset, hourDigits == 2 && hours < 16 && minutes < 60 && (digits == 2 || digits == 0 && !colon)
}

func parseClock(text []byte) (time.Duration, bool) {
	c := cursor{text: text}
	clock, ok := c.clock()
	return clock, ok && c.done() && clock%time.Microsecond == 0
}

const wholeDay = 24 * time.Hour

// fitsNanos reports whether 64 bits hold the moment in nanoseconds.
func (m *moment) fitsNanos() bool {
	const mostDays = math.MaxInt64/int64(wholeDay) - 2
	return -mostDays <= m.days && m.days <= mostDays
}

// in returns the moment as a count of units since 1970.
func (m *moment) in(unit time.Duration) int64 {
	return m.days*int64(wholeDay/unit) + int64(m.clock/unit)
}
