package column

import (
	"math"
	"sync/atomic"
	"unsafe"

	"github.com/allot/allot/engine/kernel"
	"github.com/allot/allot/engine/vector"
)

// maxDigits is the most digits after the point that a float is tried with.
const maxDigits = 15

// Digits is the most digits after the point that any chunk of a column has needed. Others start from
// there, since sums and comparisons are cheapest across chunks that agree.
type Digits struct{ most atomic.Uint32 }

func (d *Digits) get() uint8 { return uint8(d.most.Load()) }

// scale writes floats as integers, if they are all exact decimals and codes can span them.
func (d *Digits) scale(dst []int64, floats []float64) (digits uint8, low, high int64, ok bool) {
	agreed := d.get()
	digits, low, high, ok = scaleFrom(agreed, dst, floats)
	if !ok && agreed > 0 {
		return scaleFrom(0, dst, floats)
	}
	if ok && digits > agreed {
		d.most.CompareAndSwap(uint32(agreed), uint32(digits))
	}
	return digits, low, high, ok
}

// scaleFrom finds the fewest digits, from least up, that suit every float.
func scaleFrom(least uint8, dst []int64, floats []float64) (digits uint8, low, high int64, ok bool) {
	digits, low, high = least, math.MaxInt64, math.MinInt64
	for from := 0; from < len(floats); {
		to := min(from+block, len(floats))
		if from == 0 {
			to = min(to, 32) // a first few are enough to turn most wrong guesses down
		}
		if !kernel.ScaleFloats(dst[from:to], floats[from:to], digits) {
			if digits++; digits > maxDigits {
				return 0, 0, 0, false
			}
			from, low, high = 0, math.MaxInt64, math.MinInt64
			continue
		}
		blockLow, blockHigh := kernel.IntExtremes(dst[from:to])
		if low, high = min(low, blockLow), max(high, blockHigh); !spannable(low, high) {
			return 0, 0, 0, false
		}
		from = to
	}
	return digits, low, high, true
}

// keyExtremes returns the least and the greatest [vector.FloatKey].
func keyExtremes(floats []float64) (low, high int64) {
	// Floats that are not negative are in the order of their bits.
	low, high = kernel.IntExtremes(unsafe.Slice((*int64)(unsafe.Pointer(unsafe.SliceData(floats))), len(floats)))
	if low >= 0 {
		return vector.FloatKey(math.Float64frombits(uint64(low))), vector.FloatKey(math.Float64frombits(uint64(high)))
	}
	low, high = math.MaxInt64, math.MinInt64
	for _, f := range floats {
		key := vector.FloatKey(f)
		low, high = min(low, key), max(high, key)
	}
	return low, high
}
