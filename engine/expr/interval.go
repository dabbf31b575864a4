package expr

import (
	"errors"
	"math"

	"github.com/allot/allot/engine/vector"
)

// opMonths is an interval of Args[0] months and the Interval Args[1]. Months vary in length, so it has
// no value: the operators that take it look at its Args.
const opMonths Op = "months"

var errMonths = errors.New("an interval of months or years can only be added to or subtracted from a date or timestamp; " +
	"elsewhere give it in days")

func withMonths(months, fixed *Expr) *Expr {
	m := method{fails: true, run: func(c *call) error { return c.each(func(int) error { return errMonths }) }}
	return sealed(Expr{Op: opMonths, Type: fixed.Type, Args: []*Expr{months, fixed}, method: m})
}

// intervalParts returns the months of an interval, and the rest.
func intervalParts(e *Expr) (months, fixed *Expr) {
	if e.Op == opMonths {
		return e.Args[0], e.Args[1]
	}
	return Int(0), e
}

// intervalTable holds the arithmetic of dates, times and intervals.
func intervalTable() table {
	validDate := within(vector.Wide(math.MinInt32), vector.Wide(math.MaxInt32))
	return table{
		"+": {
			takes(date, integer).tries(date, then(addExact, validDate)),
			takes(integer, date).by(swapped(OpAdd)),
			takes(timestamp, calendar).by(shift(addExact)),
			takes(calendar, timestamp).by(swapped(OpAdd)),
			takes(date, timeOfDay).by(atTime),
			takes(timeOfDay, interval).gives(timeOfDay, turnClock(1)),
			takes(interval, interval).tries(interval, addExact),
			takes(calendar, calendar).by(partByPart),
		},
		"-": {
			takes(date, integer).tries(date, then(subtractExact, validDate)),
			takes(date, date).gives(integer, subtractExact),
			takes(timestamp, timestamp).tries(interval, subtractExact),
			takes(timestamp, calendar).by(shift(subtractExact)),
			takes(timeOfDay, timeOfDay).gives(interval, subtractExact),
			takes(timeOfDay, interval).gives(timeOfDay, turnClock(-1)),
			takes(interval, interval).tries(interval, subtractExact),
			takes(calendar, calendar).by(partByPart),
		},
		"*": {
			takes(interval, integer).tries(interval, multiplyExact),
			takes(interval, double).tries(interval, tryInts(scaleInterval)),
			takes(calendar, integer).by(partByPart),
			takes(integer, calendar).by(swapped(OpMultiply)),
			takes(double, interval).by(swapped(OpMultiply)),
		},
		"/":      {takes(interval, double).tries(interval, tryInts(scaleInterval))},
		"negate": {takes(interval).by(keepingType(negateExact)), takes(calendar).by(partByPart)},
	}
}

// partByPart applies an operator to the months of intervals, and then to the rest.
func partByPart(op Op, args []*Expr) (*Expr, error) {
	monthArgs, fixedArgs := make([]*Expr, len(args)), make([]*Expr, len(args))
	for i, arg := range args {
		if monthArgs[i], fixedArgs[i] = arg, arg; arg.Type.Kind == interval {
			monthArgs[i], fixedArgs[i] = intervalParts(arg)
		}
	}
	months, err := Call(op, monthArgs...)
	if err != nil {
		return nil, err
	}
	fixed, err := Call(op, fixedArgs...)
	if err != nil {
		return nil, err
	}
	return withMonths(months, fixed), nil
}

// shift builds a timestamp plus or minus an interval. The months go first, as in PostgreSQL.
func shift(run routine) builder {
	return func(op Op, args []*Expr) (_ *Expr, err error) {
		moment := args[0]
		months, fixed := intervalParts(args[1])
		if args[1].Op == opMonths {
			if op == OpSubtract {
				if months, err = Call(OpNegate, months); err != nil {
					return nil, err
				}
			}
			moment = node("add_months", moment.Type, method{run: addMonths, fails: true}, moment, months)
		}
		if fixed.isValue() && fixed.Value.Ints[0] == 0 {
			return moment, nil
		}
		return node(op, moment.Type, method{run: run, fails: true}, moment, fixed), nil
	}
}

// addMonths keeps the day of the month, or takes the last if there is none such.
func addMonths(c *call) error {
	return c.each(func(row int) error {
		days, clock := vector.FloorDivide(c.int(0, row), vector.Day)
		year, month, day := vector.Civil(days)
		months := c.int(1, row)
		days = min(vector.Days(year, month+months, day), vector.Days(year, month+months+1, 0))
		micros, _ := vector.Product(days, vector.Day).Add(vector.Wide(clock))
		return c.setExact(row, micros, months == int64(int32(months)))
	})
}

func atTime(op Op, args []*Expr) (*Expr, error) {
	sinceMidnight, err := Cast(args[1], vector.Of(interval))
	if err != nil {
		return nil, err
	}
	return Call(op, args[0], sinceMidnight)
}

// turnClock moves a time of day, round midnight if need be.
func turnClock(direction int64) routine {
	return toInts(func(c *call, row int) int64 {
		_, clock := vector.FloorDivide(c.int(0, row)+direction*(c.int(1, row)%vector.Day), vector.Day)
		return clock
	})
}

func scaleInterval(c *call, row int) (int64, error) {
	micros, by := float64(c.int(0, row)), c.float(1, row)
	switch {
	case c.expr.Op == OpMultiply:
		micros *= by
	case by == 0:
		return 0, errDivisionByZero
	default:
		micros /= by
	}
	if math.Abs(micros) < 1<<63 {
		return int64(math.RoundToEven(micros)), nil
	}
	return 0, c.overflow(row)
}
