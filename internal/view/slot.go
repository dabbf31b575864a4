package view

import (
	"fmt"
	"math"

	"github.com/allot/allot/client"
	"github.com/allot/allot/internal/units"
	"github.com/allot/allot/pools"
)

// FromResources is the reverse of [Resources], for a slot or a node that came over the wire.
// It refuses what no machine could hold, and anything that would be rounded down to nothing.
func FromResources(r client.Resources) (pools.Resources, error) {
	const most = units.MaxVCores / pools.VCore
	switch {
	case r.VCores != 0 && !(r.VCores >= 0.001 && r.VCores <= most):
		return pools.Resources{}, fmt.Errorf("%v vcores is out of range; give from 0.001 to %d", r.VCores, int64(most))
	case r.MemoryMB < 0 || r.MemoryMB > units.MaxSize:
		return pools.Resources{}, fmt.Errorf("%d MB of memory is out of range; give from 1 to %d", r.MemoryMB, int64(units.MaxSize))
	case r.GPUs != math.Trunc(r.GPUs) || r.GPUs < 0 || r.GPUs > most:
		return pools.Resources{}, fmt.Errorf("%v is no number of GPUs; give a whole number from 0 to %d", r.GPUs, int64(most))
	}
	return pools.Resources{
		VCores: int64(math.Round(r.VCores * pools.VCore)), Memory: r.MemoryMB, GPUs: int64(r.GPUs) * pools.GPU,
	}, nil
}
