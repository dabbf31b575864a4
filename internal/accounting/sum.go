package accounting

import (
	"math"
	"math/big"
	"math/bits"

	"github.com/allot/allot/pools"
)

// Period runs from From up to, but not including, To.
type Period struct {
	From, To Millis
}

// Always is the period that cuts nothing.
var Always = Period{math.MinInt64, math.MaxInt64}

// Length returns how many milliseconds the period holds.
func (p Period) Length() uint64 {
	if p.To <= p.From {
		return 0
	}
	return uint64(p.To) - uint64(p.From)
}

// Within returns the part of p that lies in other.
func (p Period) Within(other Period) Period {
	return Period{max(p.From, other.From), min(p.To, other.To)}
}

// Sum is resources multiplied by time, without rounding. The zero Sum is nothing, and sums can be
// compared with ==.
type Sum struct {
	of [pools.Kinds]uint128 // the resource's smallest step × milliseconds
}

// uint128 is needed because 64 bits hold only a few years of a large cluster's memory.
type uint128 struct{ high, low uint64 }

func (a uint128) add(b uint128) uint128 {
	low, carry := bits.Add64(a.low, b.low, 0)
	return uint128{a.high + b.high + carry, low}
}

// over returns the float64 that is nearest to a / divisor.
func (a uint128) over(divisor int64) float64 {
	if a.high == 0 && a.low < 1<<53 {
		return float64(a.low) / float64(divisor)
	}
	whole := new(big.Int).SetUint64(a.high)
	whole.Lsh(whole, 64).Or(whole, new(big.Int).SetUint64(a.low))
	quotient, _ := new(big.Rat).SetFrac(whole, big.NewInt(divisor)).Float64()
	return quotient
}

// Charge returns what it costs to hold an amount throughout a period.
func Charge(held pools.Resources, p Period) (s Sum) {
	for r := range pools.Kinds {
		s.of[r].high, s.of[r].low = bits.Mul64(uint64(held.Of(r)), p.Length())
	}
	return s
}

// Add returns s + other.
func (s Sum) Add(other Sum) Sum {
	for r := range s.of {
		s.of[r] = s.of[r].add(other.of[r])
	}
	return s
}

const second = 1000 // in Millis

// VCoreSeconds returns the sum's vcore-seconds.
func (s Sum) VCoreSeconds() float64 { return s.of[pools.VCores].over(pools.VCore * second) }

// MemoryMBSeconds returns the sum's memory-seconds, where an MB is 2^20 bytes.
func (s Sum) MemoryMBSeconds() float64 { return s.of[pools.Memory].over(pools.MiB * second) }

// GPUSeconds returns the sum's GPU-seconds.
func (s Sum) GPUSeconds() float64 { return s.of[pools.GPUs].over(pools.GPU * second) }

// Usage is what some intervals add up to.
type Usage struct {
	Allocated Sum
	Lost      Sum // the part of Allocated whose work preemption threw away
}

// Usage returns the part of the interval that lies in a period.
func (i Interval) Usage(p Period) Usage {
	u := Usage{Allocated: Charge(i.Held, i.Within(p))}
	if i.Lost {
		u.Lost = u.Allocated
	}
	return u
}

// Add returns u + other.
func (u Usage) Add(other Usage) Usage {
	return Usage{u.Allocated.Add(other.Allocated), u.Lost.Add(other.Lost)}
}
