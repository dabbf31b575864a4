package kernel

import (
	"math"
	"math/bits"
)

// Level names the instructions in use.
func Level() string { return "plain" }

func keep(mask []uint64, n int, test func(int) bool) {
	for i := range n {
		if mask[i/64]>>(i%64)&1 != 0 {
			mask[i/64] &^= bit(!test(i)) << (i % 64)
		}
	}
}

// KeepRange keeps the rows with lo <= code <= hi.
func KeepRange(mask []uint64, c Codes, lo, hi uint32) {
	keep(mask, c.Len(), func(i int) bool { return c.At(i)-lo <= hi-lo })
}

// Set is a set of codes.
type Set struct{ member []bool }

// NewSet returns the codes for which member is true.
func NewSet(member []bool) *Set { return &Set{member: append([]bool(nil), member...)} }

// KeepSet keeps the rows whose code is in s.
func KeepSet(mask []uint64, c Codes, s *Set) {
	keep(mask, c.Len(), func(i int) bool { return s.member[c.At(i)] })
}

// KeepInts keeps the rows with lo <= v <= hi.
func KeepInts(mask []uint64, v []int64, lo, hi int64) {
	keep(mask, len(v), func(i int) bool { return lo <= v[i] && v[i] <= hi })
}

// KeepFloats keeps the rows with lo <= v <= hi.
func KeepFloats(mask []uint64, v []float64, lo, hi float64) {
	keep(mask, len(v), func(i int) bool { return lo <= v[i] && v[i] <= hi })
}

// KeepFlags keeps the rows whose flag is want.
func KeepFlags(mask []uint64, flags []bool, want bool) {
	keep(mask, len(flags), func(i int) bool { return flags[i] == want })
}

// Fill sets the first n bits and clears the rest.
func Fill(mask []uint64, n int) {
	for i := range mask {
		mask[i] = 1<<min(max(n-64*i, 0), 64) - 1
	}
}

// Count returns the number of set bits.
func Count(mask []uint64) (n int) {
	for _, w := range mask {
		n += bits.OnesCount64(w)
	}
	return n
}

// And sets dst &= src.
func And(dst, src []uint64) {
	for i := range dst {
		dst[i] &= src[i]
	}
}

// Or sets dst |= src.
func Or(dst, src []uint64) {
	for i := range dst {
		dst[i] |= src[i]
	}
}

// AndNot sets dst &^= src.
func AndNot(dst, src []uint64) {
	for i := range dst {
		dst[i] &^= src[i]
	}
}

// Indexes writes first plus the position of each set bit, and returns how many.
func Indexes(dst []uint32, mask []uint64, first uint32) (n int) {
	for i, w := range mask {
		for ; w != 0; w &= w - 1 {
			dst[n] = first + uint32(64*i+bits.TrailingZeros64(w))
			n++
		}
	}
	return n
}

func shift(code, add uint32) uint32 { return code + add&-uint32(bit(code != 0)) }

// Widen writes every code, shifted.
func Widen(dst []uint32, c Codes, add uint32) {
	for i := range c.Len() {
		dst[i] = shift(c.At(i), add)
	}
}

// WidenKept writes the codes of the rows in mask, shifted, and returns how many.
func WidenKept(dst []uint32, c Codes, mask []uint64, add uint32) int {
	n := Indexes(dst, mask, 0)
	Gather(dst, c, dst[:n], add)
	return n
}

// Gather writes the codes of rows, shifted.
func Gather(dst []uint32, c Codes, rows []uint32, add uint32) {
	for i, row := range rows {
		dst[i] = shift(c.At(int(row)), add)
	}
}

// MulAdd sets dst = dst*factor + src.
func MulAdd(dst, src []uint32, factor uint32) {
	for i := range dst {
		dst[i] = dst[i]*factor + src[i]
	}
}

// Quotients sets each v but 0 to (v+add)/divisor + 1.
func Quotients(v []uint32, add, divisor uint32) {
	for i, x := range v {
		if x != 0 {
			v[i] = (x+add)/divisor + 1
		}
	}
}

// ToInts writes base + code.
func ToInts(dst []int64, codes []uint32, base int64) {
	for i, code := range codes {
		dst[i] = base + int64(code)
	}
}

// Power10 returns 10 to the power of digits.
func Power10(digits uint8) float64 { return math.Pow10(int(digits)) }

// ToFloats writes (base + code) / 10^digits.
func ToFloats(dst []float64, codes []uint32, base int64, digits uint8) {
	scale := Power10(digits)
	for i, code := range codes {
		dst[i] = float64(base+int64(code)) / scale
	}
}

// Zeros writes whether each code is 0.
func Zeros(dst []bool, codes []uint32) {
	for i, code := range codes {
		dst[i] = code == 0
	}
}

// CountGroups adds 1 to the count of each row's group.
func CountGroups(counts []int64, groups []uint32) {
	for _, g := range groups {
		counts[g]++
	}
}

// TallyShift is the bit of a tally where its count starts.
const TallyShift = 48

// Tally counts and sums by group until a top bit is set, and returns the rows done.
func Tally(tallies []uint64, groups, values []uint32) int {
	for i, g := range groups {
		tallies[g] += 1<<TallyShift + uint64(values[i])
		if int64(tallies[g]) < 0 {
			return i + 1
		}
	}
	return len(groups)
}

// Lowest keeps each group's least v-1.
func Lowest(lows, groups, values []uint32) {
	for i, g := range groups {
		lows[g] = min(lows[g], values[i]-1)
	}
}

// Highest keeps each group's greatest value.
func Highest(highs, groups, values []uint32) {
	for i, g := range groups {
		highs[g] = max(highs[g], values[i])
	}
}

// SumFloatGroups sums by group.
func SumFloatGroups(sums []float64, groups []uint32, values []float64) {
	for i, g := range groups {
		sums[g] += values[i]
	}
}

// Mark sets the bit of each group.
func Mark(bits []uint64, groups []uint32) {
	for _, g := range groups {
		bits[g/64] |= 1 << (g % 64)
	}
}

// Sum returns the sum of v.
func Sum(v []uint32) (sum uint64) {
	for _, x := range v {
		sum += uint64(x)
	}
	return sum
}

// Extremes returns the least v-1 and the greatest v.
func Extremes(v []uint32) (low, high uint32) {
	low = math.MaxUint32
	for _, x := range v {
		low, high = min(low, x-1), max(high, x)
	}
	return low, high
}

// SumFloats returns the sum of v.
func SumFloats(v []float64) (sum float64) {
	for _, x := range v {
		sum += x
	}
	return sum
}

// Prefetch starts loading slots[at[i]].
func Prefetch(slots []uint64, at []uint32) {}

func combine(dst, a, b []float64, op func(x, y float64) float64) bool {
	var poison float64
	for i := range dst {
		dst[i] = op(a[i], b[i])
		poison += dst[i] * 0
	}
	return poison == 0
}

// AddFloats writes a + b.
func AddFloats(dst, a, b []float64) (finite bool) {
	return combine(dst, a, b, func(x, y float64) float64 { return x + y })
}

// SubtractFloats writes a - b.
func SubtractFloats(dst, a, b []float64) (finite bool) {
	return combine(dst, a, b, func(x, y float64) float64 { return x - y })
}

// MultiplyFloats writes a * b.
func MultiplyFloats(dst, a, b []float64) (finite bool) {
	return combine(dst, a, b, func(x, y float64) float64 { return x * y })
}

// DivideFloats writes a / b.
func DivideFloats(dst, a, b []float64) (finite bool) {
	return combine(dst, a, b, func(x, y float64) float64 { return x / y })
}

// Floor rounds down.
func Floor(dst, a []float64) {
	for i := range dst {
		dst[i] = math.Floor(a[i])
	}
}

// Pack writes src as codes.
func Pack(dst Codes, src []uint32) {
	for i, code := range src {
		for b := range dst.Width {
			dst.Data[i*dst.Width+b] = byte(code >> (8 * b))
		}
	}
}

// IntExtremes returns the least and the greatest of v.
func IntExtremes(v []int64) (lo, hi int64) {
	lo, hi = math.MaxInt64, math.MinInt64
	for _, x := range v {
		lo, hi = min(lo, x), max(hi, x)
	}
	return lo, hi
}

// Int32Extremes returns the least and the greatest of v.
func Int32Extremes(v []int32) (lo, hi int32) {
	lo, hi = math.MaxInt32, math.MinInt32
	for _, x := range v {
		lo, hi = min(lo, x), max(hi, x)
	}
	return lo, hi
}

// Offsets writes src - base.
func Offsets(dst []uint32, src []int64, base int64) {
	for i, x := range src {
		dst[i] = uint32(x - base)
	}
}

// Offsets32 writes src - base.
func Offsets32(dst []uint32, src []int32, base int32) {
	for i, x := range src {
		dst[i] = uint32(x - base)
	}
}

// ScaleFloats writes src * 10^digits, rounded, and reports whether ToFloats would undo it.
func ScaleFloats(dst []int64, src []float64, digits uint8) bool {
	scale := Power10(digits)
	for i, x := range src {
		r := math.RoundToEven(x * scale)
		dst[i] = int64(r)
		if !(math.Abs(r) < 1<<51) || math.Float64bits(float64(dst[i])/scale) != math.Float64bits(x) {
			return false
		}
	}
	return true
}
