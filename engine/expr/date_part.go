package expr

import (
	"fmt"
	"strings"

	"github.com/allot/allot/engine/vector"
)

func datePartTable() table {
	t := table{"date_part,datepart,extract": {takes(text, anything).by(buildDatePart)}}
	for _, names := range []string{
		"year", "quarter", "month", "week,weekofyear", "day,dayofmonth", "dayofweek,weekday", "isodow", "dayofyear",
		"isoyear", "decade", "century", "millennium", "hour", "minute", "microsecond", "epoch",
	} {
		t[names] = []form{takes(anything).by(partNamed)}
	}
	for _, name := range []string{"second", "millisecond"} {
		t[name] = []form{takes(anything).by(wholePartNamed)}
	}
	return t
}

func partNamed(op Op, args []*Expr) (*Expr, error) {
	return Call(OpDatePart, Literal(string(op)), args[0])
}

// wholePartNamed drops the fraction that EXTRACT would give.
func wholePartNamed(op Op, args []*Expr) (*Expr, error) {
	part, err := partNamed(op, args)
	if err != nil {
		return nil, err
	}
	if part, err = Call("trunc", part); err != nil {
		return nil, err
	}
	return Cast(part, vector.Of(integer))
}

// unitOf returns the main name of a constant unit.
func unitOf(op Op, e *Expr) (string, error) {
	if !e.isValue() {
		return "", fmt.Errorf("the unit of %s must be a constant, such as 'month'", op)
	}
	name := strings.ToLower(e.Value.Strings[0])
	if unit, ok := vector.UnitNamed(name); ok {
		return unit.Name, nil
	}
	switch name {
	case "dayofweek", "weekday":
		return "dow", nil
	case "dayofyear":
		return "doy", nil
	}
	return name, nil
}

func unknownUnit(op Op, unit string, t vector.Type) error {
	return fmt.Errorf("%s has no unit %q for type %s; use one such as year, month, day, hour or second", op, unit, t)
}

// asMoment returns a Date as it is, and anything else as a Timestamp in microseconds.
func asMoment(op Op, e *Expr) (*Expr, error) {
	if e.Type.Kind == date {
		return e, nil
	}
	if moment := coerce(e, timestamp, false); moment != nil {
		return moment, nil
	}
	return nil, fmt.Errorf("%s takes a date or a timestamp, not %.100s of type %s; cast it", op, e, e.Type)
}

func buildDatePart(op Op, args []*Expr) (*Expr, error) {
	unit, err := unitOf(op, args[0])
	if err != nil {
		return nil, err
	}
	of := args[1]
	if kind := of.Type.Kind; kind != timeOfDay && kind != interval && (kind != timestamp || unit != "epoch") {
		if of, err = asMoment(op, of); err != nil {
			return nil, err
		}
	}
	t, run := datePart(unit, of.Type)
	if run == nil {
		return nil, unknownUnit(op, unit, of.Type)
	}
	return node(op, t, method{run: run}, textConst(unit), of), nil
}

// datePart returns the type and the routine of a part, or no routine if a type has no such part.
func datePart(unit string, of vector.Type) (vector.Type, routine) {
	whole := vector.Of(integer)
	if ofDay := calendarPart(unit); ofDay != nil && (of.Kind == date || of.Kind == timestamp) {
		return whole, mapDays(ofDay)
	}
	switch {
	case unit == "epoch" && of.Kind == date:
		return whole, mapLast(func(days int64) int64 { return days * 86400 })
	case unit == "epoch":
		return decimal(int(max(of.Scale, vector.Micros))), mapLast(func(units int64) int64 { return units })
	case unit == "day" && of.Kind == interval:
		return whole, mapLast(func(micros int64) int64 { return micros / vector.Day })
	}
	t, ofClock := clockPart(unit)
	switch {
	case ofClock == nil:
		return t, nil
	case of.Kind == date:
		return t, mapLast(func(int64) int64 { return 0 })
	case of.Kind == timestamp:
		return t, mapLast(func(micros int64) int64 { return ofClock(micros - dayOf(micros)*vector.Day) })
	case of.Kind == interval:
		return t, mapLast(func(micros int64) int64 { return ofClock(micros % vector.Day) })
	}
	return t, mapLast(ofClock)
}

// mapLast applies f, which must bear any value, to the last argument.
func mapLast(f func(int64) int64) routine {
	return func(c *call) error {
		in := c.args[len(c.args)-1].Ints
		out := c.out.Ints[:len(in)]
		for row, x := range in {
			out[row] = f(x)
		}
		return nil
	}
}

// mapDays applies f to the day of the last argument, a Date or a Timestamp. A table has few days and
// many rows, so in large batches it remembers the answers.
func mapDays(f func(days int64) int64) routine {
	const slots = 4096
	return func(c *call) error {
		in, days := c.args[len(c.args)-1], c.out.Ints
		if in.Type.Kind == date {
			copy(days, in.Ints)
		} else {
			for row, micros := range in.Ints {
				days[row] = dayOf(micros)
			}
		}
		if len(days) < slots/4 {
			for row, day := range days {
				days[row] = f(day)
			}
			return nil
		}
		if c.days == nil {
			c.days = make([]dayAnswer, slots)
			c.days[0].answer = f(0) // day 0 belongs in no other slot
		}
		for row, day := range days {
			known := &c.days[uint64(day)%slots]
			if known.day != day {
				*known = dayAnswer{day: day, answer: f(day)}
			}
			days[row] = known.answer
		}
		return nil
	}
}

type dayAnswer struct{ day, answer int64 }

func dayOf(micros int64) int64 { return floorDivide(micros, vector.Day) }

func clockPart(unit string) (vector.Type, func(micros int64) int64) {
	inMinute := func(micros int64) int64 { return micros % vector.Minute }
	switch unit {
	case "hour":
		return vector.Of(integer), func(micros int64) int64 { return micros / vector.Hour }
	case "minute":
		return vector.Of(integer), func(micros int64) int64 { return micros / vector.Minute % 60 }
	case "second":
		return decimal(6), inMinute
	case "millisecond":
		return decimal(3), inMinute
	case "microsecond":
		return vector.Of(integer), inMinute
	}
	return vector.Type{}, nil
}

func calendarPart(unit string) func(days int64) int64 {
	switch unit {
	case "year":
		return func(days int64) int64 { return skipZero(yearOf(days)) }
	case "quarter":
		return func(days int64) int64 { return (monthOf(days) + 2) / 3 }
	case "month":
		return monthOf
	case "day":
		return dayOfMonth
	case "dow":
		return func(days int64) int64 { return isoWeekday(days) % 7 }
	case "isodow":
		return isoWeekday
	case "doy":
		return dayOfYear
	case "week":
		return func(days int64) int64 { return (dayOfYear(thursdayOf(days)) + 6) / 7 }
	case "isoyear":
		return func(days int64) int64 { return skipZero(yearOf(thursdayOf(days))) }
	case "decade":
		return func(days int64) int64 { return floorDivide(yearOf(days), 10) }
	case "century":
		return func(days int64) int64 { return skipZero(floorDivide(yearOf(days)+99, 100)) }
	case "millennium":
		return func(days int64) int64 { return skipZero(floorDivide(yearOf(days)+999, 1000)) }
	}
	return nil
}

// skipZero numbers years, or centuries, as people do: -1 comes right before 1.
func skipZero(n int64) int64 { return n - bit(n <= 0) }

func floorDivide(a, b int64) int64 {
	quotient, _ := vector.FloorDivide(a, b)
	return quotient
}

func yearOf(days int64) int64 {
	year, _, _ := vector.Civil(days)
	return year
}

func monthOf(days int64) int64 {
	_, month, _ := vector.Civil(days)
	return month
}

func dayOfMonth(days int64) int64 {
	_, _, day := vector.Civil(days)
	return day
}

func dayOfYear(days int64) int64 { return days - vector.Days(yearOf(days), 1, 0) }

// isoWeekday counts from Monday, 1, to Sunday, 7.
func isoWeekday(days int64) int64 {
	_, sinceMonday := vector.FloorDivide(days+3, 7)
	return sinceMonday + 1
}

// thursdayOf returns the day that decides which year a week belongs to.
func thursdayOf(days int64) int64 { return days + 4 - isoWeekday(days) }
