//go:build linux

package cgroup

import "github.com/allot/allot/internal/protocol"

const (
	cpuPeriod   = 100_000 // microseconds
	longPeriod  = 1_000_000
	minCPUQuota = 1_000 // the kernel refuses less

	// minWeightSpan leaves room for a server that is told of more vcores than the machine has.
	minWeightSpan = 16_000
)

// weight spreads slots over the kernel's whole range, 1 to most, so that rounding keeps small ones
// in proportion. Only the ratios between slots matter, since they have a parent to themselves.
func (c CPU) weight(capacity protocol.Capacity, most int64) uint64 {
	span := max(capacity.MilliCPU, minWeightSpan)
	return uint64(min(max((min(c.Milli, span)*most+span/2)/span, 1), most))
}

// bandwidth returns a quota and its period, in microseconds. The quota is -1 where there is no cap,
// or where the cap could not bind; v1 refuses one above an ancestor's.
func (c CPU) bandwidth(capacity protocol.Capacity) (quota int64, period uint64) {
	switch {
	case !c.Hard || c.Milli > capacity.MilliCPU:
		return -1, cpuPeriod
	case c.Milli*cpuPeriod/1000 < minCPUQuota:
		return c.Milli * longPeriod / 1000, longPeriod
	}
	return c.Milli * cpuPeriod / 1000, cpuPeriod
}
