package vector

// The lengths of units of time in microseconds. In UTC every day is as long as any other.
const (
	Second = 1_000_000
	Minute = 60 * Second
	Hour   = 60 * Minute
	Day    = 24 * Hour
)

// The calendar repeats every 400 years. Years are counted from 1 March, so that a leap day comes last,
// and from an era so early that no date is negative.
const (
	eraDays    = 146_097
	erasBefore = 1 << 20
	epochDay   = erasBefore*eraDays + 719_468
)

// Civil returns the Gregorian date of a day counted from 1970-01-01. Year 0 is 1 BC.
func Civil(days int64) (year, month, day int64) {
	quarters := 4*uint64(days+epochDay) + 3
	century, inCentury := quarters/eraDays, uint32(quarters%eraDays)|3
	inYear := inCentury % 1461 / 4
	fromMarch := (5*inYear + 2) / 153
	next := fromMarch / 10 // 1 in January and February
	year = int64(100*century) + int64(inCentury/1461+next) - 400*erasBefore
	return year, int64(fromMarch + 3 - 12*next), int64(inYear - (153*fromMarch+2)/5 + 1)
}

// Days undoes [Civil]. A month beyond 1 to 12, or a day beyond its month, carries over.
func Days(year, month, day int64) int64 {
	months := uint64((year+400*erasBefore)*12 + month - 3)
	years, fromMarch := months/12, months%12
	return int64(365*years+years/4-years/100+years/400+(153*fromMarch+2)/5) + day - 1 - epochDay
}

// ValidDays is [Days] for a date that must exist, and be within 2^31 days of 1970.
func ValidDays(year, month, day int64) (int64, bool) {
	days := Days(year, month, day)
	y, m, d := Civil(days)
	return days, y == year && m == month && d == day && days == int64(int32(days))
}

// FloorDivide divides by a positive b, so that the remainder is never negative.
func FloorDivide(a, b int64) (quotient, remainder int64) {
	quotient = a / b
	remainder = a - quotient*b
	return quotient + remainder>>63, remainder + remainder>>63&b
}
