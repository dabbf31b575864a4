package pools

import (
	"math"
	"time"

	"github.com/allot/allot/acl"
)

// Spec is a pool as its administrator declares it. What is nil or empty was left unset.
type Spec struct {
	Name      string   // one part of a path, without dots; ignored on the root
	Weight    *float64 // 1 if unset
	Min, Max  Limits
	ChildMax  Limits // the Max of each pool that placement creates directly beneath this one
	Protected bool   // not preemptible; covers the subtree
	Policy    Policy // Fair if unset

	// Inherited from the nearest ancestor that sets them.
	CPU        CPUMode
	Mode       Mode           // Auto if unset
	Threshold  *float64       // 0.5 if unset
	Timeout    *time.Duration // never if unset
	MinTimeout *time.Duration // never if unset

	Submit, Administer acl.List // granted on the subtree

	Jobs     JobLimits // on the subtree
	IsParent bool      // holds pools and no jobs, even while Pools is empty
	Pools    []Spec
}

// JobLimits bounds how many jobs a pool or a user has at once. Nil is no limit.
type JobLimits struct {
	Running *int // further jobs wait, oldest first
	Waiting *int // jobs that have not yet started; further ones are refused
}

// Limits is a min or a max, indexed by [Resource].
type Limits [Kinds]Limit

// Limit is an amount of one resource, or a percentage of the cluster's. The zero Limit is unset.
type Limit struct {
	Kind    LimitKind
	Amount  int64
	Percent float64
}

// LimitKind says which field of a [Limit] counts.
type LimitKind uint8

// The kinds of limit.
const (
	Unset LimitKind = iota
	Absolute
	Relative
)

// Amount returns a limit of a fixed amount.
func Amount(amount int64) Limit { return Limit{Kind: Absolute, Amount: amount} }

// Percent returns a limit that follows the cluster's size.
func Percent(percent float64) Limit { return Limit{Kind: Relative, Percent: percent} }

// on returns the limits on a cluster, with unset in place of those that are not set.
func (l Limits) on(cluster Resources, unset int64) Resources {
	return Each(func(r Resource) int64 {
		switch l[r].Kind {
		case Absolute:
			return min(l[r].Amount, Unlimited)
		case Relative:
			const noise = 1e-9 // so that 7% of 100 is 7, whatever floating point makes of it
			wholes := math.Ceil(l[r].Percent*float64(cluster.Of(r))/float64(100*r.whole()) - noise)
			return int64(min(wholes*float64(r.whole()), Unlimited))
		default:
			return unset
		}
	})
}

// Policy is the order of the jobs inside a leaf.
type Policy string

// The policies.
const (
	Fair Policy = "fair" // users share equally
	FIFO Policy = "fifo" // oldest first, whoever owns them
)

// CPUMode says whether tasks may use idle CPU beyond their vcores.
// Where it is unset, only those that named no vcores may.
type CPUMode string

// The CPU modes.
const (
	Hard  CPUMode = "hard"
	Burst CPUMode = "burst"
)

// Mode is how a task gives way when it is preempted.
type Mode string

// The preemption modes.
const (
	Auto    Mode = "auto"    // gives up vcores, and is killed only for its memory or GPUs
	Suspend Mode = "suspend" // gives up vcores, and is never killed
	Requeue Mode = "requeue" // is killed, and waits again
	Fail    Mode = "fail"    // is killed, and ends as preempted
)

// Suspends reports whether a task may be throttled or suspended.
func (m Mode) Suspends() bool { return m == Auto || m == Suspend }

// Kills reports whether a task may be killed.
func (m Mode) Kills() bool { return m != Suspend }
