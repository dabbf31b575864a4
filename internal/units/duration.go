package units

import (
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"
	"unicode"
)

const (
	day  = 24 * time.Hour
	week = 7 * day
)

var duration = quantity{"a duration", "90s, 1h30m or 2d"}

// ParseDuration reads "90s", "1h30m", "1.5 hours", "2d" or "1w". A day is always 24 hours.
func ParseDuration(text string) (time.Duration, error) {
	total, rest := new(big.Rat), text
	for first := true; first || rest != ""; first = false {
		number, after, err := duration.cut(rest, text)
		if err != nil {
			return 0, err
		}
		rest = strings.TrimLeftFunc(after, unicode.IsLetter)
		unit, known := durationUnit(after[:len(after)-len(rest)])
		switch bare := first && after == ""; {
		case bare && number.Sign() != 0:
			return 0, fmt.Errorf("%q has no unit; write %[2]ss for seconds, %[2]sm for minutes or %[2]sh for hours",
				text, strings.TrimSpace(text))
		case !bare && !known:
			return 0, duration.invalid(text)
		}
		total.Add(total, number.Mul(number, big.NewRat(int64(unit), 1)))
	}
	// The largest duration is kept back: callers use it for "never".
	nanoseconds, ok := roundUp(total, math.MaxInt64-1)
	if !ok {
		return 0, fmt.Errorf("%q is too long a duration; the most is about 292 years", text)
	}
	return time.Duration(nanoseconds), nil
}

func durationUnit(name string) (time.Duration, bool) {
	if name == "M" { // as often meant for months as for minutes
		return 0, false
	}
	switch strings.ToLower(name) {
	case "ns":
		return time.Nanosecond, true
	case "us", "µs", "μs":
		return time.Microsecond, true
	case "ms":
		return time.Millisecond, true
	case "s", "sec", "secs", "second", "seconds":
		return time.Second, true
	case "m", "min", "mins", "minute", "minutes":
		return time.Minute, true
	case "h", "hr", "hrs", "hour", "hours":
		return time.Hour, true
	case "d", "day", "days":
		return day, true
	case "w", "week", "weeks":
		return week, true
	}
	return 0, false
}

// FormatDuration writes d exactly, leaving out the parts that are zero: "2d", "1h30m", "1.5s", "0s".
// Round d first for a shorter text.
func FormatDuration(d time.Duration) string {
	if d < 0 {
		return "-" + FormatDuration(-max(d, -math.MaxInt64))
	}
	var text string
	for i, unit := range []time.Duration{day, time.Hour, time.Minute} {
		if d >= unit {
			text += strconv.FormatInt(int64(d/unit), 10) + "dhm"[i:i+1]
			d %= unit
		}
	}
	if d > 0 || text == "" {
		text += d.String()
	}
	return text
}
