package expr

import (
	"errors"
	"fmt"
	"math"

	"github.com/allot/allot/engine/vector"
)

func dateTable() table {
	return table{
		"date_trunc,datetrunc": {takes(text, anything).by(buildDateTrunc)},
		"date_diff,datediff":   {takes(text, timestamp, timestamp).by(buildDateDiff)},
		"date_bin":             {takes(interval, timestamp, timestamp).tries(timestamp, dateBin)},
		"date":                 {takes(anything).by(func(_ Op, args []*Expr) (*Expr, error) { return Cast(args[0], vector.Of(date)) })},
		"make_date":            {takes(integer, integer, integer).tries(date, tryInts(makeDate))},
		"make_timestamp":       {takes(integer, integer, integer, integer, integer, double).tries(timestamp, makeTimestamp)},
		"last_day":             {takes(date).gives(date, mapDays(lastDay)), takes(timestamp).gives(date, mapDays(lastDay))},
		"to_timestamp": {takes(double).by(func(op Op, args []*Expr) (*Expr, error) {
			return node(op, instant(), method{run: tryInts(fromEpoch), fails: true}, args...), nil
		})},
	}
}

func instant() vector.Type { return vector.Type{Kind: timestamp, Scale: vector.Micros, Zoned: true} }

func unitNamed(op Op, name *Expr) (vector.Unit, error) {
	unitName, err := unitOf(op, name)
	if err != nil {
		return vector.Unit{}, err
	}
	unit, ok := vector.UnitNamed(unitName)
	if !ok {
		return vector.Unit{}, unknownUnit(op, unitName, vector.Of(timestamp))
	}
	return unit, nil
}

// firstDay returns a function from a day to the first of its week, month or the like.
func firstDay(unit vector.Unit) func(days int64) int64 {
	switch years := unit.Months / 12; unit.Name {
	case "week":
		return func(days int64) int64 { return days + 1 - isoWeekday(days) }
	case "month":
		return func(days int64) int64 { return days + 1 - dayOfMonth(days) }
	case "quarter":
		return func(days int64) int64 {
			year, month, _ := vector.Civil(days)
			return vector.Days(year, month-(month-1)%3, 1)
		}
	case "year":
		return func(days int64) int64 { return vector.Days(yearOf(days), 1, 1) }
	case "decade":
		return func(days int64) int64 { return vector.Days(floorDivide(yearOf(days), 10)*10, 1, 1) }
	case "century", "millennium": // they start in a year that ends in 1
		return func(days int64) int64 { return vector.Days(floorDivide(yearOf(days)-1, years)*years+1, 1, 1) }
	}
	return func(days int64) int64 { return days }
}

// period numbers the periods of a unit in their order.
func period(unit vector.Unit, micros int64) int64 {
	if unit.Months == 0 {
		return floorDivide(micros, unit.Micros)
	}
	year, month, _ := vector.Civil(dayOf(micros))
	return floorDivide(12*year+month-1, unit.Months)
}

func buildDateTrunc(op Op, args []*Expr) (*Expr, error) {
	unit, err := unitNamed(op, args[0])
	if err != nil {
		return nil, err
	}
	of, err := asMoment(op, args[1])
	if err != nil {
		return nil, err
	}
	// Count whole days, or smaller units, and then turn the count into microseconds.
	count, size := mapDays(firstDay(unit)), int64(vector.Day)
	if of.Type.Kind == timestamp && unit.Months == 0 && unit.Micros <= vector.Day {
		if unit.Micros == 1 {
			return of, nil
		}
		count, size = divideDown(unit.Micros), unit.Micros
	}
	t := vector.Type{Kind: timestamp, Scale: vector.Micros, Zoned: of.Type.Zoned}
	return node(op, t, method{run: then(count, multiplyResult(vector.Wide(size))), fails: true}, textConst(unit.Name), of), nil
}

// buildDateDiff counts the starts of periods after one moment, up to and including another. Like DuckDB's,
// its weeks are whole spans of seven days.
func buildDateDiff(op Op, args []*Expr) (*Expr, error) {
	unit, err := unitNamed(op, args[0])
	if err != nil {
		return nil, err
	}
	return node(op, vector.Of(integer), method{fails: unit.Micros == 1, run: func(c *call) error {
		return c.each(func(row int) error {
			from, to := c.int(1, row), c.int(2, row)
			if unit.Name == "week" {
				return c.setExact(row, vector.Wide((dayOf(to)-dayOf(from))/7), true)
			}
			difference, ok := vector.Wide(period(unit, to)).Add(vector.Wide(period(unit, from)).Negate())
			return c.setExact(row, difference, ok)
		})
	}}, args...), nil
}

func dateBin(c *call) error {
	return c.each(func(row int) error {
		stride, moment := c.int(0, row), c.int(1, row)
		if stride <= 0 {
			return errors.New("the stride of date_bin must be greater than zero")
		}
		_, phase := vector.FloorDivide(c.int(2, row), stride)
		_, past := vector.FloorDivide(moment, stride)
		if past -= phase; past < 0 {
			past += stride
		}
		start, ok := vector.Wide(moment).Add(vector.Wide(-past))
		return c.setExact(row, start, ok)
	})
}

// makeDate takes a negative year as one before Christ.
func makeDate(c *call, row int) (int64, error) {
	year, month, day := c.int(0, row), c.int(1, row), c.int(2, row)
	days, ok := vector.ValidDays(year+bit(year < 0), month, day)
	if !ok || year == 0 {
		return 0, fmt.Errorf("date field value out of range: there is no date %d-%02d-%02d", year, month, day)
	}
	return days, nil
}

func makeTimestamp(c *call) error {
	return c.each(func(row int) error {
		days, err := makeDate(c, row)
		if err != nil {
			return err
		}
		hour, minute, second := c.int(3, row), c.int(4, row), c.float(5, row)
		if valid := uint64(hour) < 24 && uint64(minute) < 60 && second >= 0 && second <= 60; !valid {
			return fmt.Errorf("time field value out of range: there is no time %d:%02d:%02v", hour, minute, second)
		}
		clock := hour*vector.Hour + minute*vector.Minute + int64(math.Round(second*vector.Second))
		micros, ok := vector.Product(days, vector.Day).Add(vector.Wide(clock))
		return c.setExact(row, micros, ok)
	})
}

func lastDay(days int64) int64 {
	year, month, _ := vector.Civil(days)
	return vector.Days(year, month+1, 0)
}

func fromEpoch(c *call, row int) (int64, error) {
	if micros := math.RoundToEven(c.float(0, row) * vector.Second); math.Abs(micros) < 1<<63 {
		return int64(micros), nil
	}
	return 0, c.overflow(row)
}
