package csvfile

import (
	"bytes"
	"fmt"
	"time"

	"github.com/allot/allot/engine/vector"
)

// traits are what is true of a value. A column's are those that all its values share, so the parts
// of a file can be examined apart and in any order.
type traits uint32

const (
	// The ways in which a value can be read.
	asBool traits = 1 << iota
	asClock
	withPoint // a number whose decimal mark is a point
	withComma
	dayFirst // a moment, in which the day comes first if it matters
	monthFirst

	sameEitherWay // it does not matter which of two readings is taken
	wholeWithPoint
	wholeWithComma
	fitsInt
	fitsDecimal
	inDollars // or in no currency, and so for the next three
	inEuros
	inPounds
	inYen
	bracketed // negative by brackets or a final minus
	untimed
	unzoned
	fitsMicros
	fitsNanos
	unseen // true of no value, and so only of a column that has none

	asNumber      = withPoint | withComma
	inOneCurrency = inDollars | inEuros | inPounds | inYen
	asMoment      = dayFirst | monthFirst
	readings      = asBool | asClock | asNumber | asMoment
	anyTraits     = unseen<<1 - 1
)

// traitsOf examines a value that is not empty. It tries only the readings that are still possible.
func traitsOf(value []byte, possible traits) traits {
	if possible&asNumber != 0 {
		if t := numberTraits(value, possible); t&asNumber != 0 {
			return t
		}
	}
	if possible&asMoment != 0 {
		if t := momentTraits(value, possible); t&asMoment != 0 {
			return t
		}
	}
	if _, ok := parseBool(value); ok {
		return asBool
	}
	if _, ok := parseClock(value); ok {
		return asClock
	}
	return 0
}

func when(holds bool, t traits) traits {
	if holds {
		return t
	}
	return 0
}

func numberTraits(value []byte, possible traits) (t traits) {
	var n number
	if possible&withPoint != 0 && n.parse(value, '.') {
		t = withPoint | n.traits(wholeWithPoint)
		if !n.marked {
			return t | sameEitherWay | withComma | when(n.whole, wholeWithComma)
		}
	}
	if possible&withComma != 0 && n.parse(value, ',') {
		t |= withComma | n.traits(wholeWithComma)
	}
	return t
}

func (n *number) traits(whole traits) traits {
	t := n.dress | when(n.dress&inOneCurrency == 0, inOneCurrency)
	if n.whole {
		t |= whole | when(n.fitsInt(), fitsInt) | when(n.digits <= vector.MaxDigits, fitsDecimal)
	}
	return t
}

func momentTraits(value []byte, possible traits) (t traits) {
	var m moment
	if possible&dayFirst != 0 && m.parse(value, false) {
		if t = dayFirst | m.traits(); !m.swapping {
			return t | monthFirst | sameEitherWay
		}
	}
	if possible&monthFirst != 0 && m.parse(value, true) {
		t |= monthFirst | m.traits()
	}
	return t
}

func (m *moment) traits() traits {
	return when(!m.timed, untimed) | when(!m.zoned, unzoned) |
		when(m.clock%time.Microsecond == 0, fitsMicros) | when(m.fitsNanos(), fitsNanos)
}

func parseBool(value []byte) (truth, ok bool) {
	truth = bytes.EqualFold(value, []byte("true"))
	return truth, truth || bytes.EqualFold(value, []byte("false"))
}

// isNullMarker reports whether a value means NULL among numbers, dates or booleans.
func isNullMarker(value []byte) bool {
	switch string(value) {
	case "NULL", "null", "Null", `\N`, "NA", "N/A", "n/a", "#N/A", "None", "NaT", "-":
		return true
	}
	return false
}

// evidence is what the values of a column have shown.
type evidence struct {
	traits   traits
	markers  bool // some value is a NULL marker
	unquoted bool // some field has no quotes

	// The last value to rule out a reading, or to make the choice of one matter.
	witness     string
	witnessLine int
}

func newEvidence(columns int) []evidence {
	all := make([]evidence, columns)
	for i := range all {
		all[i].traits = anyTraits
	}
	return all
}

// see takes in a value that is not empty.
func (e *evidence) see(value []byte, line int) {
	t := traitsOf(value, e.traits)
	if e.traits&^t == 0 {
		return
	}
	if t == 0 && isNullMarker(value) {
		e.markers = true
	} else if e.narrow(t) {
		e.witness, e.witnessLine = quote(value), line
	}
}

// merge takes in the evidence of later rows, whose lines are counted from base.
func (e *evidence) merge(later evidence, base int) {
	e.markers, e.unquoted = e.markers || later.markers, e.unquoted || later.unquoted
	if e.narrow(later.traits) {
		e.witness, e.witnessLine = later.witness, base+later.witnessLine
	}
}

func (e *evidence) narrow(t traits) (telling bool) {
	telling = e.traits&readings != 0 && e.traits&^t&(readings|sameEitherWay) != 0
	e.traits &= t
	return telling
}

// chosen returns the one of a pair of readings that the column allows, if it allows just one.
func (e *evidence) chosen(pair traits) traits { return when(e.traits&pair != pair, e.traits&pair) }

// A format says how to read the values of a column.
type format struct {
	vector.Type
	mark       byte // the decimal mark
	monthFirst bool
	hasEmpty   bool // "" is the empty string; where every field is quoted, it is NULL
}

// conventions returns the readings that the file as a whole shows its writer to use.
func conventions(columns []evidence, separator byte) (shown traits) {
	for _, e := range columns {
		shown |= e.chosen(asNumber) | e.chosen(asMoment)
	}
	if shown&asNumber == 0 && separator == ',' {
		shown |= withPoint // those who write decimal commas separate fields with something else
	}
	return shown
}

// conclude chooses a column's format, given the file's conventions. For text it also says why.
func (e *evidence) conclude(shown traits, separator byte) (_ format, note string) {
	t, because := e.traits, ""
	// Outside a file with semicolons, 1.234 has its ordinary meaning unless something speaks against it.
	if shown&asNumber == 0 && separator != ';' && t&wholeWithPoint == 0 {
		shown |= withPoint
	}
	if t&sameEitherWay == 0 && (t&asNumber == asNumber || t&asMoment == asMoment) {
		t &= shown | ^readings
	}
	switch {
	case t&unseen != 0 && !e.markers:
		return format{}, ""
	case t&unseen != 0:
		note = "it holds only words for NULL"
	case e.traits&readings == 0:
		because = "which is not a number or a date, or not of the same form as those above it"
	case t&sameEitherWay == 0 && e.traits&asNumber != 0 && (t&asNumber == 0 || t&asNumber == asNumber):
		because = "and nothing shows whether that has decimals or thousands; use replace() and CAST"
	case t&sameEitherWay == 0 && e.traits&asMoment != 0 && (t&asMoment == 0 || t&asMoment == asMoment):
		because = "and nothing shows whether the day or the month comes first; save dates as 2024-01-31"
	case t&asNumber != 0 && (t&inOneCurrency == 0 || t&bracketed != 0):
		note = "its numbers are in several currencies, or are all in brackets"
	default:
		if f, ok := formatOf(t); ok {
			return f, ""
		}
		note = "its values have more digits than any other type holds"
	}
	if because != "" {
		note = fmt.Sprintf("line %d holds %s, %s", e.witnessLine, e.witness, because)
	}
	return format{Type: vector.Of(vector.Text), hasEmpty: e.unquoted}, note
}

// formatOf returns the narrowest format that loses nothing of values with these traits.
func formatOf(t traits) (f format, ok bool) {
	f = format{mark: '.', monthFirst: t&dayFirst == 0}
	whole := t&wholeWithPoint != 0
	if t&withPoint == 0 {
		f.mark, whole = ',', t&wholeWithComma != 0
	}
	switch {
	case t&asBool != 0:
		f.Kind = vector.Bool
	case t&asClock != 0:
		f.Kind = vector.Time
	case t&asNumber != 0 && !whole:
		f.Kind = vector.Float
	case t&fitsInt != 0:
		f.Kind = vector.Int
	case t&fitsDecimal != 0:
		f.Kind = vector.Decimal
	case t&untimed != 0:
		f.Kind = vector.Date
	case t&fitsMicros != 0:
		f.Type = vector.Type{Kind: vector.Timestamp, Scale: vector.Micros, Zoned: t&unzoned == 0}
	case t&fitsNanos != 0:
		f.Type = vector.Type{Kind: vector.Timestamp, Scale: vector.Nanos, Zoned: t&unzoned == 0}
	}
	return f, f.Kind != vector.Null
}
