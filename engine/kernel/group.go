package kernel

const (
	// mostFewGroups is the highest fewGroups of any level.
	mostFewGroups = 6
	// A pass over one group's rows pays from shortestPass rows. At longestPass its tally still fits.
	shortestPass = 64
	longestPass  = 1 << 14
)

// byPasses returns how many of the first rows to aggregate by a pass for each group: none, unless the
// groups are few.
func byPasses(groups, rows int) int {
	if groups > best.fewGroups || rows < shortestPass {
		return 0
	}
	return whole(min(rows, longestPass), block)
}

// CountGroups adds 1 to the count of each row's group. Like the other kernels that aggregate by group,
// it is quickest if its first argument is no longer than it need be.
func CountGroups(counts []int64, groups []uint32) {
	n := byPasses(len(counts), len(groups))
	for g := 0; n > 0 && g < len(counts); g++ {
		counts[g] += int64(best.countOf(uint32(g), groups[:n]))
	}
	best.countGroups(counts, groups[n:])
}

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
func Tally(tallies []uint64, groups, values []uint32) (done int) {
	// The row to stop at is closed in on by halves.
	for n := byPasses(len(tallies), len(groups)); n > 0; n = byPasses(len(tallies), min(n, len(groups)-done)) {
		if tallyAll(tallies, groups[done:done+n], values[done:done+n]) {
			done += n
		} else {
			n /= 2
		}
	}
	return done + best.tally(tallies, groups[done:], values[done:len(groups)])
}

// tallyAll tallies the rows of a few groups, unless that would set a top bit.
func tallyAll(tallies []uint64, groups, values []uint32) bool {
	var after [mostFewGroups]uint64
	for g, before := range tallies {
		after[g] = before + best.tallyOf(uint32(g), groups, values)
		if int64(after[g]) < 0 {
			return false
		}
	}
	copy(tallies, after[:])
	return true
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
func Lowest(lows, groups, values []uint32) {
	n := byPasses(len(lows), len(groups))
	for g := 0; n > 0 && g < len(lows); g++ {
		lows[g] = min(lows[g], best.lowestOf(uint32(g), groups[:n], values[:n]))
	}
	best.lowest(lows, groups[n:], values[n:len(groups)])
}

func lowest(lows, groups, values []uint32) {
	for i, v := range values[:len(groups)] {
		if low := &lows[groups[i]]; v-1 < *low {
			*low = v - 1
		}
	}
}

// Highest keeps in highs each group's greatest value.
func Highest(highs, groups, values []uint32) {
	n := byPasses(len(highs), len(groups))
	for g := 0; n > 0 && g < len(highs); g++ {
		highs[g] = max(highs[g], best.highestOf(uint32(g), groups[:n], values[:n]))
	}
	best.highest(highs, groups[n:], values[n:len(groups)])
}

func highest(highs, groups, values []uint32) {
	for i, v := range values[:len(groups)] {
		if high := &highs[groups[i]]; v > *high {
			*high = v
		}
	}
}

// SumFloatGroups adds each row's value to the sum of its group, in an order that depends on the [Level].
func SumFloatGroups(sums []float64, groups []uint32, values []float64) {
	n := byPasses(len(sums), len(groups))
	for g := 0; n > 0 && g < len(sums); g++ {
		sums[g] += best.sumFloatsOf(uint32(g), groups[:n], values[:n])
	}
	best.sumFloatGroups(sums, groups[n:], values[n:len(groups)])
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
