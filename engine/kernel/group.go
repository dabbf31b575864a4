package kernel

// CountGroups adds 1 to the count of each row's group.
func CountGroups(counts []int64, groups []uint32) { best.countGroups(counts, groups) }

func countGroups(counts []int64, groups []uint32) {
	for _, g := range groups {
		counts[g]++
	}
}

// TallyShift is the bit of a tally at which its count starts. Its sum is in the bits below.
const TallyShift = 48

// Tally adds 1<<TallyShift + value to the tally of each row's group, so counting and summing with one
// addition. It stops right after a row that sets a tally's top bit, which is before the sum can reach
// the count, and returns the number of rows done.
func Tally(tallies []uint64, groups, values []uint32) int {
	return best.tally(tallies, groups, values[:len(groups)])
}

func tally(tallies []uint64, groups, values []uint32) int {
	for i, v := range values[:len(groups)] {
		t := tallies[groups[i]] + (1<<TallyShift | uint64(v))
		tallies[groups[i]] = t
		if int64(t) < 0 {
			return i + 1
		}
	}
	return len(groups)
}

// Lowest keeps in lows each group's least value-1, wrapping so that code 0 never wins.
func Lowest(lows, groups, values []uint32) { best.lowest(lows, groups, values[:len(groups)]) }

func lowest(lows, groups, values []uint32) {
	for i, v := range values[:len(groups)] {
		if low := &lows[groups[i]]; v-1 < *low {
			*low = v - 1
		}
	}
}

// Highest keeps in highs each group's greatest value.
func Highest(highs, groups, values []uint32) { best.highest(highs, groups, values[:len(groups)]) }

func highest(highs, groups, values []uint32) {
	for i, v := range values[:len(groups)] {
		if high := &highs[groups[i]]; v > *high {
			*high = v
		}
	}
}

// SumFloatGroups adds each row's value to the sum of its group.
func SumFloatGroups(sums []float64, groups []uint32, values []float64) {
	best.sumFloatGroups(sums, groups, values[:len(groups)])
}

func sumFloatGroups(sums []float64, groups []uint32, values []float64) {
	for i, v := range values[:len(groups)] {
		sums[groups[i]] += v
	}
}

// Mark sets the bit of each row's group.
func Mark(bitmap []uint64, groups []uint32) { best.mark(bitmap, groups) }

func mark(bitmap []uint64, groups []uint32) {
	for _, g := range groups {
		bitmap[g/word] |= 1 << (g % word)
	}
}

// Prefetch starts to load slots[at[i]] into the cache. Plain Go cannot, and does nothing.
func Prefetch(slots []uint64, at []uint32) { best.prefetch(slots, at) }
