package scheduler

import (
	"math"
	"math/bits"
	"time"

	"github.com/allot/allot/pools"
)

// Time is nanoseconds since an epoch of the caller's choosing.
type Time int64

// Never is later than any other time.
const Never = Time(math.MaxInt64)

// Add returns t + d for a d that is not negative, or Never if that is too far off to count.
func (t Time) Add(d time.Duration) Time {
	if sum := t + Time(d); sum >= t {
		return sum
	}
	return Never
}

// Sub returns t - u.
func (t Time) Sub(u Time) time.Duration { return time.Duration(t - u) }

// JobID names a job. The caller chooses it, above 0 and higher for each later job.
type JobID uint64

// AttemptID names one run of one task. The scheduler counts them up.
type AttemptID uint64

// Node is a machine, or the part of one that is ours to hand out.
type Node struct {
	Name     string
	VCores   int64    // in thousandths
	Memory   int64    // in MiB
	GPUs     []string // their identities
	Draining bool     // starts nothing new
}

// Job is what the scheduler needs to know of a submission.
type Job struct {
	ID       JobID
	User     string
	Pool     string // as [Config.Place] gave it
	Slot     pools.Resources
	Tasks    int
	Limit    time.Duration // of each attempt, at full speed; 0 is none
	Retries  int           // further attempts for each task that fails or is lost
	Priority int           // among its owner's jobs; higher goes first
	Mode     pools.Mode    // if empty, the pool's
	Burst    bool          // it named no vcores, so it may use idle CPU unless its pool says otherwise
	Attached bool          // somebody is at the other end of it, so it never runs twice
	Service  bool          // it runs until it is cancelled: an attempt that ends leaves its room to the next
}

// MaxTasks is the size of the largest array.
const MaxTasks = 10_000_000

// JobState is where a job stands, or how a task ended. Its values are stable on the wire.
type JobState string

// The states. All but the first three are final.
const (
	Waiting     JobState = "waiting"
	Running     JobState = "running"
	Suspended   JobState = "suspended"
	Succeeded   JobState = "succeeded"
	Failed      JobState = "failed"
	OutOfMemory JobState = "out_of_memory"
	TimedOut    JobState = "timed_out"
	Preempted   JobState = "preempted"
	Cancelled   JobState = "cancelled"
	Lost        JobState = "lost"
)

// Task is one of a job's equal parts, with what it carries from one attempt to the next.
type Task struct {
	Index    int  // from 0
	Attempts int  // started so far; in an [Attempt], that attempt's number
	Failures int  // retries used
	Killed   bool // by preemption, at least once
}

// Progress is how far a job has come. With the [Job] and its live attempts, it is all that
// [State.Restore] needs.
type Progress struct {
	Next        int    // tasks from this index on have never been tried
	Returned    []Task // earlier tasks that wait again
	Succeeded   int
	Failed      int // tasks that ended for good in any other way
	Preemptions int
	Cancelled   bool
	Outcome     JobState // of the first task that did not succeed, or empty
	ExitCode    int      // of that task
}

// Attempt is one run of a task, as it stood at some moment.
type Attempt struct {
	ID   AttemptID
	Job  JobID
	Task Task
	User string
	Pool string
	Node string

	Slot   pools.Resources
	VCores int64 // that it keeps: fewer than its slot's if throttled, 0 if suspended
	GPUs   []string
	Burst  bool // may use idle CPU while it keeps all its vcores

	Started Time
	Since   Time          // when it last changed
	Ran     time.Duration // up to Since, counted at full speed

	Stopping JobState // why it was told to stop: Preempted, TimedOut or Cancelled; or empty
	For      JobID    // whom it last gave way to, or 0
}

// RanBy returns how long the attempt will have run by t, counted at full speed.
func (a *Attempt) RanBy(t Time) time.Duration {
	ran, _ := scale(t.Sub(a.Since), a.VCores, a.Slot.VCores)
	return a.Ran + ran
}

// Reaches returns when the attempt, at its present speed, will have run for d.
func (a *Attempt) Reaches(d time.Duration) Time {
	if d <= a.Ran {
		return a.Since
	}
	left, inexact := scale(d-a.Ran, a.Slot.VCores, a.VCores)
	if inexact {
		left++
	}
	return a.Since.Add(left)
}

// scale returns d × num / den rounded down, and whether anything was rounded away.
func scale(d time.Duration, num, den int64) (scaled time.Duration, inexact bool) {
	if num == den {
		return d, false
	}
	high, low := bits.Mul64(uint64(d), uint64(num))
	if high >= uint64(den) {
		return pools.Forever, false
	}
	quotient, rest := bits.Div64(high, low, uint64(den))
	if quotient >= math.MaxInt64 {
		return pools.Forever, false
	}
	return time.Duration(quotient), rest != 0
}

// Exit reports that an attempt's slot is empty.
type Exit struct {
	Attempt AttemptID
	Outcome JobState // Succeeded, Failed, OutOfMemory or Lost
	Code    int
	// At is when it ended, which may be long before the report if the server was down.
	At Time
	// Undisturbed means that it ended before any stop signal reached it. Otherwise an attempt that
	// was told to stop ends for that reason, even with code 0: it may only have saved its state.
	Undisturbed bool
}

// Kind is the sort of a [Decision].
type Kind uint8

// The kinds of decision. The first three are for the worker; all are for the store and the ledger.
const (
	Start    Kind = iota + 1 // run the attempt, perhaps throttled
	Resize                   // throttle, suspend or resume it, to Attempt.VCores
	Stop                     // signal it, and kill it after the grace time
	Moved                    // charge it to Attempt.Pool from now on
	Ended                    // it is over, as of Attempt.Since
	Finished                 // the whole job is over, and the scheduler has forgotten it
)

// Decision is something that must now be stored and done.
type Decision struct {
	Kind    Kind
	Job     JobID
	Attempt Attempt // as it now stands; zero in Finished

	Preemption bool      // Resize, Stop: this counts as one
	Outcome    JobState  // Ended, Finished
	Code       int       // Ended, Finished
	Again      bool      // Ended: the task waits for another attempt
	Final      *Progress // Finished
}

// Usage is the recent usage of a pool, or of a user in it, which breaks ties.
type Usage struct {
	Pool, User string
	Recent     float64 // the dominant fraction of the cluster held, averaged with a half-life of a day
}

// JobStatus is where an unfinished job stands.
type JobStatus struct {
	Job
	State                       JobState
	Running, Waiting, Suspended int
	Throttled                   int // of those running
	Preemptions                 int
}

// PoolStatus is where a pool stands. The counts are of tasks, in the whole subtree.
type PoolStatus struct {
	Pool                                     *pools.Pool
	Draining                                 bool // no longer declared, but it still has jobs
	Min, Max                                 pools.Resources
	Steady, Fair, Allocated, Demand          pools.Resources
	Running, Waiting, Suspended, Preemptions int
	ClaimsAt                                 Time // when it may start to preempt, if starved; else Never
}

// NodeStatus is where a node stands.
type NodeStatus struct {
	Node
	Capacity, Allocated pools.Resources
	Attempts            int
	ReservedFor         JobID
}

// WaitCode names what keeps a job from running in full. Its values are stable on the wire.
type WaitCode string

// The reasons to wait.
const (
	NotWaiting   WaitCode = ""
	PoolJobLimit WaitCode = "pool_job_limit" // Pool runs Limit jobs already
	UserJobLimit WaitCode = "user_job_limit" // its owner runs Limit jobs already
	TooLarge     WaitCode = "too_large"      // Pool's max, or if Pool is empty every node, has shrunk to Free
	PoolAtMax    WaitCode = "pool_at_max"    // only Free is left under Pool's max
	NoNodeFits   WaitCode = "no_node_fits"   // the node that comes closest has only Free
	RoomReserved WaitCode = "room_reserved"  // it fits, but would delay job Other, which is ahead
	Evicting     WaitCode = "evicting"       // room is held for it, and the victims are stopping
	GaveWay      WaitCode = "preempted"      // it is throttled or suspended for job Other
)

// Wait says why a job is not running in full.
type Wait struct {
	Code       WaitCode
	Pool       string // whose limit binds; may be an ancestor of the job's own pool
	Resource   pools.Resource
	Need, Free int64 // of Resource
	Limit      int
	Other      JobID

	Ahead     []JobID         // the first few waiting jobs that come before it
	AheadJobs int             // how many do in all
	Reserved  bool            // room is being kept for it
	ClaimsAt  Time            // when it may preempt; in the past if it has found no victims; Never if not starved
	TooWide   bool            // its slot is above its pool's fair share, so heavier pools can keep it out
	StartsNow pools.Resources // the largest smaller slot that would start at once, or zero
}
