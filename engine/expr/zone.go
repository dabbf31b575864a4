package expr

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"time"
	_ "time/tzdata" // the machine may have no zones

	"github.com/allot/allot/engine/vector"
)

func zoneTable() table {
	return table{
		"timezone":             {takes(text, anything).by(buildTimezone)},
		"date_trunc,datetrunc": {takes(text, timestamp, text).by(buildDateTruncIn)},
	}
}

// buildTimezone turns an instant into the time on a zone's clocks, or the reverse.
func buildTimezone(op Op, args []*Expr) (*Expr, error) {
	if !args[0].isValue() {
		return nil, errors.New("a time zone must be a constant, such as 'Europe/Paris'")
	}
	name, t := args[0].Value.Strings[0], args[1].Type
	if t.Kind != timestamp {
		return nil, fmt.Errorf("AT TIME ZONE takes a timestamp, not %s", t)
	}
	if t.Zoned = !t.Zoned; strings.EqualFold(name, "UTC") || strings.EqualFold(name, "GMT") {
		return Cast(args[1], t)
	}
	// Systems disagree on what abbreviations mean, and on the sign of an offset.
	place, err := time.LoadLocation(name)
	if err != nil || !strings.Contains(name, "/") {
		return nil, fmt.Errorf("there is no time zone %.100q; write 'UTC', or a place such as 'America/New_York'", name)
	}
	t.Scale = vector.Micros
	return node(op, t, method{run: shifting(place), fails: true}, args[0], coerce(args[1], timestamp, false)), nil
}

func buildDateTruncIn(op Op, args []*Expr) (*Expr, error) {
	e, err := Cast(args[1], instant())
	if err == nil {
		e, err = Call("timezone", args[2], e)
	}
	if err == nil {
		e, err = Call(op, args[0], e)
	}
	if err != nil {
		return nil, err
	}
	return Call("timezone", args[2], e)
}

func shifting(place *time.Location) routine {
	return func(c *call) error {
		if c.zone == nil {
			c.zone = &zone{place: place}
		}
		return c.each(func(row int) error {
			micros := c.int(1, row)
			shift := c.zone.shift(floorDivide(micros, vector.Second), c.expr.Type.Zoned)
			shifted, ok := vector.Wide(micros).Add(vector.Wide(shift * vector.Second))
			return c.setExact(row, shifted, ok)
		})
	}
}

// zone remembers a place's offsets from UTC, which are slow to look up. All its times are in seconds.
type zone struct {
	place *time.Location
	spans [1024]struct{ from, to, offset int64 }
}

// shift returns what to add to a time. As in PostgreSQL, one that the clocks showed twice is the
// later, and one that they skipped is read as if they had not changed yet.
func (z *zone) shift(seconds int64, fromClocks bool) int64 {
	const day = vector.Day / vector.Second
	if !fromClocks {
		return z.offset(seconds)
	}
	if after := z.offset(seconds + day); z.offset(seconds-after) == after {
		return -after
	}
	return -z.offset(seconds - day)
}

func (z *zone) offset(seconds int64) int64 {
	const bitsInSlot = 17 // a day and a half
	span := &z.spans[uint64(seconds>>bitsInSlot)%uint64(len(z.spans))]
	if seconds < span.from || seconds >= span.to {
		at := time.Unix(seconds, 0).In(z.place)
		_, offset := at.Zone()
		from, to := at.ZoneBounds()
		if span.from, span.to, span.offset = from.Unix(), to.Unix(), int64(offset); to.IsZero() {
			span.to = math.MaxInt64
		}
	}
	return span.offset
}
