package client

import (
	"strconv"
	"time"
)

// JobID names a job on one server. Later jobs have higher ids.
type JobID uint64

func (id JobID) String() string { return strconv.FormatUint(uint64(id), 10) }

// State is where a job stands, or how an attempt ended.
type State string

// The states. All but the first three are final.
const (
	Waiting     State = "waiting"
	Running     State = "running"
	Suspended   State = "suspended"
	Succeeded   State = "succeeded"
	Failed      State = "failed"
	OutOfMemory State = "out_of_memory"
	TimedOut    State = "timed_out"
	Preempted   State = "preempted"
	Cancelled   State = "cancelled"
	Lost        State = "lost"
	Rejected    State = "rejected" // in a simulation, or of a query
)

// Final reports whether a job in this state has ended.
func (s State) Final() bool { return s != Waiting && s != Running && s != Suspended && s != "" }

// Submission asks for a job.
type Submission struct {
	// Key makes it safe to send twice: a second submission by the same user with the same key
	// creates nothing, and is answered with the first one's job, even after a restart. The client
	// makes one up if it is empty; the server takes an empty key as no key.
	Key  string `json:"key,omitempty"`
	Name string `json:"name,omitempty"` // the program's base name if empty
	Pool string `json:"pool,omitempty"` // the pool asked for; placement decides

	Argv  []Text  `json:"argv"`
	Env   []Text  `json:"env,omitempty"`   // NAME=VALUE
	Dir   Text    `json:"dir,omitempty"`   // absolute; the owner's home if empty
	Umask *uint32 `json:"umask,omitempty"` // 022 if nil

	Slot       Resources `json:"slot"`            // what is 0 was not named, and takes its default
	Array      *Range    `json:"array,omitempty"` // nil is one task, with index 0
	TimeLimit  Seconds   `json:"time_limit_s,omitempty"`
	Retries    int       `json:"retries,omitempty"`
	Priority   int       `json:"priority,omitempty"`   // among its owner's jobs; higher goes first
	Preemption string    `json:"preemption,omitempty"` // auto, suspend, requeue or fail; the pool's if empty

	MergeOutput bool `json:"merge_output,omitempty"` // in a run, stderr travels with stdout, in order
}

// NoDirectory is the Dir of a job whose owner stands in a directory that they may not enter, as
// after sudo -u. The job then starts in such a one too, so that its relative paths lead nowhere.
const NoDirectory = "/dev/null"

// Range is the values that ALLOT_TASK_INDEX takes in an array, both ends included.
type Range struct {
	First int64 `json:"first"`
	Last  int64 `json:"last"`
}

// Receipt answers a [Submission].
type Receipt struct {
	ID        JobID     `json:"id,omitempty"` // 0 in a dry run
	Slot      Resources `json:"slot"`         // with the defaults filled in
	Placement Placement `json:"placement"`
	Warnings  []string  `json:"warnings,omitempty"`

	// In a dry run only.
	Wait     *Wait     `json:"wait,omitempty"` // nil if it would start at once
	Estimate *Estimate `json:"estimate,omitempty"`
}

// Placement says which pool a submission lands in, and why.
type Placement struct {
	Requested  string `json:"requested,omitempty"` // as the user wrote it
	Pool       string `json:"pool"`
	Redirected bool   `json:"redirected"`  // a pool was asked for, and this is another
	Rule       string `json:"rule"`        // that placed it: "secondary_group"
	RuleNumber int    `json:"rule_number"` // from 1
	Reason     string `json:"reason"`      // a clause that can follow "because": "ann is in group medium"
	Grant      Grant  `json:"grant"`
}

// Grant is the entry of an access list that lets somebody in.
type Grant struct {
	Right string `json:"right"`          // submit or administer
	Kind  string `json:"kind"`           // everyone, user, group or admin
	Name  string `json:"name,omitempty"` // of the user or the group
	Pool  string `json:"pool,omitempty"` // whose list it is on, which may be an ancestor; empty for an admin
}

// Job is where a job stands. Name and Command are for its owner and its pool's administrators, and
// empty for anybody else.
type Job struct {
	ID    JobID  `json:"id"`
	Name  string `json:"name"`
	User  string `json:"user"`
	Pool  string `json:"pool"`
	State State  `json:"state"`
	// Reason says why it waits or has given way, or why it ended as it did; empty if there is
	// nothing to say. After out_of_memory it gives the limit, the peak and the flag to change.
	Reason string `json:"reason"`
	// ExitCode is nil until it has ended, and if no task ever exited. It is that of the first task
	// that did not succeed, as a shell gives it.
	ExitCode *int `json:"exit_code"`

	// Counts of tasks.
	Tasks       int `json:"tasks"`
	Running     int `json:"running"`
	Waiting     int `json:"waiting"`
	Suspended   int `json:"suspended"`
	Throttled   int `json:"throttled"` // of those running
	Succeeded   int `json:"succeeded"`
	Failed      int `json:"failed"` // ended for good in any other way
	Preemptions int `json:"preemptions"`

	Slot            Resources `json:"slot"`
	VCoreSeconds    float64   `json:"vcore_seconds"`
	MemoryMBSeconds float64   `json:"memory_mb_seconds"`
	GPUSeconds      float64   `json:"gpu_seconds,omitempty"`
	CPUSeconds      float64   `json:"cpu_seconds,omitempty"`    // used
	PeakMemoryMB    float64   `json:"peak_memory_mb,omitempty"` // of the largest task, page cache apart

	Array        *Range  `json:"array,omitempty"`
	TimeLimit    Seconds `json:"time_limit_s,omitempty"`
	Retries      int     `json:"retries,omitempty"`
	Priority     int     `json:"priority,omitempty"`
	Preemption   string  `json:"preemption,omitempty"`
	Attached     bool    `json:"attached,omitempty"`      // it came from a run
	PreemptedFor JobID   `json:"preempted_for,omitempty"` // whom it last gave way to

	Submitted time.Time `json:"submitted,omitzero"`
	Started   time.Time `json:"started,omitzero"` // first
	Finished  time.Time `json:"finished,omitzero"`

	Command *Command `json:"command,omitempty"` // only from [Client.Job]
}

// Command is what a job runs. Its environment is never sent back.
type Command struct {
	Argv []Text `json:"argv"`
	Dir  Text   `json:"dir"`
}

// Attempt is one run of one task.
type Attempt struct {
	Task         int64     `json:"task"`    // ALLOT_TASK_INDEX
	Number       int       `json:"attempt"` // ALLOT_ATTEMPT
	State        State     `json:"state"`
	ExitCode     *int      `json:"exit_code"`
	Node         string    `json:"node"`
	Started      time.Time `json:"started"`
	Finished     time.Time `json:"finished,omitzero"`
	CPUSeconds   float64   `json:"cpu_seconds"`
	PeakMemoryMB float64   `json:"peak_memory_mb"`
}

// Wait says why a job is not running in full.
type Wait struct {
	// Code is stable: pool_job_limit, user_job_limit, too_large, pool_at_max, no_node_fits,
	// room_reserved, evicting or preempted.
	Code    string `json:"code"`
	Message string `json:"message"` // all of this in one sentence

	Pool     string  `json:"pool,omitempty"`     // whose limit binds; may be an ancestor of the job's own
	Resource string  `json:"resource,omitempty"` // vcores, memory or gpus
	Need     float64 `json:"need"`               // of Resource, in the units of [Resources]
	Free     float64 `json:"free"`
	Limit    int     `json:"limit,omitempty"` // on running jobs
	Other    JobID   `json:"other,omitempty"` // the job that it gave way to, or would delay

	Ahead     []JobRef   `json:"ahead,omitempty"`      // the first few waiting jobs that come before it
	AheadJobs int        `json:"ahead_jobs"`           // how many do in all
	Reserved  bool       `json:"reserved"`             // room is being kept for it
	ClaimsIn  *Seconds   `json:"claims_in_s"`          // until it may preempt; 0 if it may and finds no victim; nil if it is not starved
	TooWide   bool       `json:"too_wide"`             // its slot is above its pool's fair share, so heavier pools can keep it out
	StartsNow *Resources `json:"starts_now,omitempty"` // the largest smaller slot that would start at once
}

// JobRef is what anybody may know of another's job.
type JobRef struct {
	ID   JobID  `json:"id"`
	User string `json:"user"`
	Pool string `json:"pool"`
}

// Estimate is when a job should start, from now, if nothing else is submitted.
type Estimate struct {
	Earliest Seconds  `json:"earliest_s"`
	Latest   *Seconds `json:"latest_s"` // nil if that depends on jobs that have no time limit
}

// Why explains where a job stands.
type Why struct {
	Job          Job       `json:"job"`
	Wait         *Wait     `json:"wait"`                    // nil if it runs in full or has ended
	Estimate     *Estimate `json:"estimate"`                // nil if it is not waiting, or unknown
	PreemptedFor *JobRef   `json:"preempted_for,omitempty"` // whom it last gave way to
}

// Event is one line of a stream that follows a job: how it stands after a change.
type Event struct {
	Receipt *Receipt `json:"receipt,omitempty"` // in the first event of a new run
	Job     Job      `json:"job"`
	Wait    *Wait    `json:"wait,omitempty"`
}
