package scheduler

import (
	"time"

	"github.com/allot/allot/acl"
	"github.com/allot/allot/placement"
	"github.com/allot/allot/pools"
)

// Config is the policy in force. It is never changed once handed over, so it is safe to share.
type Config struct {
	Pools      *pools.Tree
	Scheduled  []*pools.Tree // that come into force at times: a job that fits one of them waits for it
	Placement  []placement.Rule
	Admins     acl.List
	Preemption Preemption

	EachUser pools.JobLimits            // across all pools
	Users    map[string]pools.JobLimits // a limit set here replaces that of EachUser
}

// Preemption holds the settings that apply to the whole cluster.
type Preemption struct {
	Enabled     bool
	Utilization float64       // claims are made only above this fraction of the cluster
	Grace       time.Duration // between a stop signal and SIGKILL
}

// Identify marks id as an admin if the configuration names them as one.
func (c Config) Identify(id acl.Identity) acl.Identity {
	if _, named := c.Admins.Match(id); named {
		id.Admin = true
	}
	return id
}

// Place says which pool a submission by id lands in, or why it is refused.
func (c Config) Place(id acl.Identity, requested string) (placement.Result, error) {
	return placement.Place(c.Placement, c.Pools, c.Identify(id), requested)
}
