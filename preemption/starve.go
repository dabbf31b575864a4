// Package preemption says who is starved, and picks the tasks that give way so that they get their
// share. It takes only from those who hold more, for their weight, than the claimant will, and it
// takes as little as it can. It only picks: the caller acts. Start reading at [Planner.Plan].
package preemption

import (
	"time"

	"github.com/allot/allot/pools"
)

// peerTimeout bounds the wait of a user for a claim that costs the other users of the pool no work.
const peerTimeout = 5 * time.Second

// Starved reports whether held is less than threshold × share in every resource of that share.
func Starved(held, share pools.Resources, threshold float64) bool {
	const noise = 1e-6 // so that 0.7 × 10 is not just above 7
	under := func(held, share int64) bool { return share == 0 || float64(held)+noise < threshold*float64(share) }
	return under(held.VCores, share.VCores) && under(held.Memory, share.Memory) && under(held.GPUs, share.GPUs) && !share.IsZero()
}

// PeerTimeout returns how long a user must be starved before taking vcores from the other users of
// a pool with that timeout.
func PeerTimeout(timeout time.Duration) time.Duration {
	if timeout == pools.Forever {
		return timeout
	}
	return min(timeout, peerTimeout)
}
