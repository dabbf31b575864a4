package vector

import "math"

// nanKey comes right after the key of infinity.
const nanKey = 0x7FF0000000000001

// FloatKey maps floats to integers in SQL's order: -0 equals 0, and NaN equals itself and is
// greater than everything else. Neighbouring floats have neighbouring keys.
func FloatKey(f float64) int64 {
	bits := int64(math.Float64bits(f))
	size := bits & math.MaxInt64
	if size >= nanKey {
		return nanKey
	}
	sign := bits >> 63
	return (size ^ sign) - sign
}

// FloatOfKey undoes [FloatKey].
func FloatOfKey(key int64) float64 {
	if key < 0 {
		return -math.Float64frombits(uint64(-key))
	}
	return math.Float64frombits(uint64(key))
}
