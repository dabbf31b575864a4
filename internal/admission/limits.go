// Package admission shares the analytics engine between queries. In the server, a [Gate] decides when
// a query may begin. In the engine, [Cores] decides when it may compute, and a [Budget] how much
// memory it may have. Start reading at [Gate.Enter].
package admission

import (
	"cmp"
	"slices"
	"time"

	"github.com/allot/allot/internal/config"
	"github.com/allot/allot/pools"
)

// What holds for a pool where neither it nor an ancestor says otherwise.
const (
	DefaultMaxRunning   = 32
	DefaultMaxQueued    = 1000
	DefaultQueueTimeout = time.Minute
	DefaultQueryTimeout = time.Hour
)

// Limits is what holds for the queries of one leaf pool.
type Limits struct {
	Running, Queued            []Count       // each on the subtree of the pool that declares it
	QueueTimeout, QueryTimeout time.Duration // [pools.Forever] is never
	Memory                     int64         // of one query, in bytes; 0 is the engine's whole budget
}

// Count bounds a number of queries.
type Count struct {
	Pool string
	Most int
}

// LimitsOf gathers a pool's limits: every count on the way to the root, and the nearest of the rest.
func LimitsOf(c *config.Config, pool string) Limits {
	var l Limits
	var nearest config.Admission
	for p := c.Base().Pools.Resolve(pool); p != nil; p = p.Parent {
		own := c.Admission(p.Name)
		if own.MaxRunning != nil {
			l.Running = append(l.Running, Count{p.Name, *own.MaxRunning})
		}
		if own.MaxQueued != nil {
			l.Queued = append(l.Queued, Count{p.Name, *own.MaxQueued})
		}
		nearest.QueueTimeout = cmp.Or(nearest.QueueTimeout, own.QueueTimeout)
		nearest.QueryTimeout = cmp.Or(nearest.QueryTimeout, own.QueryTimeout)
		nearest.QueryMemory = cmp.Or(nearest.QueryMemory, own.QueryMemory)
	}
	if l.Running == nil {
		l.Running = []Count{{pool, DefaultMaxRunning}}
	}
	if l.Queued == nil {
		l.Queued = []Count{{pool, DefaultMaxQueued}}
	}
	l.QueueTimeout = *cmp.Or(nearest.QueueTimeout, new(DefaultQueueTimeout))
	l.QueryTimeout = *cmp.Or(nearest.QueryTimeout, new(DefaultQueryTimeout))
	if nearest.QueryMemory != nil {
		l.Memory = *nearest.QueryMemory << 20
	}
	return l
}

// Share is one step on the way from the root down to a query's user.
type Share struct {
	Name   string
	Weight float64
}

// SharesOf returns the way to a user in a pool. The users of a pool are equals.
func SharesOf(tree *pools.Tree, pool, user string) []Share {
	way := []Share{{user, 1}}
	for p := tree.Resolve(pool); p.Parent != nil; p = p.Parent {
		way = append(way, Share{p.Name, p.Weight})
	}
	slices.Reverse(way)
	return way
}
