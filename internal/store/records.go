//go:build linux

package store

import (
	"time"

	"github.com/allot/allot/client"
	"github.com/allot/allot/internal/accounting"
	"github.com/allot/allot/scheduler"
)

// Job is what is kept of a job, its command apart.
type Job struct {
	scheduler.Job
	Name       string
	IsArray    bool
	FirstIndex int64 // its owner's number for the task that the scheduler calls 0

	Submitted, Started, Finished scheduler.Time // 0 if not yet

	State    scheduler.JobState
	Attempt  scheduler.AttemptID // the latest to start
	Progress scheduler.Progress
	Cause    Cause
	Charged  Charge // for the intervals that are closed
	Used     Used   // by the attempts that have ended
}

// Cause holds the facts behind a job's state. Its JSON is part of the schema.
type Cause struct {
	// Of the first task that did not succeed.
	Task       int    `json:"task,omitempty"`
	Signal     int    `json:"signal,omitempty"`
	PeakMemory int64  `json:"peak_bytes,omitempty"`
	Failure    string `json:"failure,omitempty"` // why it could not start; may name the program

	GaveWayTo   Claimant `json:"gave_way_to,omitzero"` // most recently
	CancelledBy string   `json:"cancelled_by,omitempty"`
	Abandoned   bool     `json:"abandoned,omitempty"` // cancelled because its attached client went away
	Shutdown    bool     `json:"shutdown,omitempty"`  // cancelled because the server was shut down
}

// Claimant is a job that another gave way to.
type Claimant struct {
	Job  scheduler.JobID `json:"job"`
	User string          `json:"user"`
	Pool string          `json:"pool"`
}

// Charge is a running total for showing beside a job. The ledger holds the exact figures.
type Charge struct {
	VCoreSeconds, MemoryMBSeconds, GPUSeconds float64
}

// Add counts an interval.
func (c *Charge) Add(i accounting.Interval) {
	sum := i.Usage(accounting.Always).Allocated
	c.VCoreSeconds += sum.VCoreSeconds()
	c.MemoryMBSeconds += sum.MemoryMBSeconds()
	c.GPUSeconds += sum.GPUSeconds()
}

// Used is what the kernel measured.
type Used struct {
	CPU        time.Duration
	PeakMemory int64 // in bytes
}

// Add counts what another task used.
func (u *Used) Add(other Used) {
	u.CPU += other.CPU
	u.PeakMemory = max(u.PeakMemory, other.PeakMemory)
}

func (j *Job) columns() []column {
	return []column{
		{"id", &j.ID}, {"user", &j.User}, {"name", &j.Name},
		{"vcores", &j.Slot.VCores}, {"memory", &j.Slot.Memory}, {"gpus", &j.Slot.GPUs},
		{"tasks", &j.Tasks}, {"first_index", &j.FirstIndex}, {"array", &j.IsArray},
		{"time_limit", &j.Limit}, {"retries", &j.Retries}, {"priority", &j.Priority}, {"mode", &j.Mode},
		{"burst", &j.Burst}, {"attached", &j.Attached}, {"service", &j.Service}, {"submitted", &j.Submitted},

		{"pool", &j.Pool}, {"state", &j.State}, {"started", &j.Started}, {"finished", &j.Finished},
		{"attempt", &j.Attempt}, {"next_task", &j.Progress.Next}, {"returned", &j.Progress.Returned},
		{"succeeded", &j.Progress.Succeeded}, {"failed", &j.Progress.Failed},
		{"preemptions", &j.Progress.Preemptions}, {"cancelled", &j.Progress.Cancelled},
		{"outcome", &j.Progress.Outcome}, {"exit_code", &j.Progress.ExitCode}, {"cause", &j.Cause},
		{"vcore_seconds", &j.Charged.VCoreSeconds}, {"memory_mb_seconds", &j.Charged.MemoryMBSeconds},
		{"gpu_seconds", &j.Charged.GPUSeconds}, {"cpu", &j.Used.CPU}, {"peak_bytes", &j.Used.PeakMemory},
	}
}

// Origin is who submitted a job, as they were then, and where it landed.
type Origin struct {
	Job       scheduler.JobID
	UID       uint32
	Key       string // unique to the user, unless empty
	Groups    []string
	Admin     bool
	Placement client.Placement
}

func (o *Origin) columns() []column {
	return []column{
		{"job", &o.Job}, {"uid", &o.UID}, {"key", &o.Key}, {"group_names", &o.Groups},
		{"admin", &o.Admin}, {"placement", &o.Placement},
	}
}

// Command is what a job runs, and as whom. No string in it holds a NUL.
type Command struct {
	Origin
	GID         uint32
	GIDs        []uint32
	Umask       uint32
	MergeOutput bool
	Dir         string
	Argv, Env   []string
}

func (c *Command) columns() []column {
	return append(c.Origin.columns(), []column{
		{"gid", &c.GID}, {"gids", &c.GIDs}, {"umask", &c.Umask}, {"merge_output", &c.MergeOutput},
		{"dir", &c.Dir}, {"argv", &c.Argv}, {"env", &c.Env},
	}...)
}

// Attempt is an attempt as of its latest decision. Once it has an Outcome, Since is when it ended.
type Attempt struct {
	scheduler.Attempt
	Worker      string // the incarnation that it was sent to; empty if none has been told of it
	Outcome     scheduler.JobState
	Again       bool // its task waited for another
	ExitCode    int
	Used        Used
	OutputBytes int64
}

func (a *Attempt) columns() []column {
	return []column{
		{"job", &a.Job}, {"id", &a.ID}, {"task", &a.Task.Index}, {"user", &a.User}, {"node", &a.Node},
		{"vcores", &a.Slot.VCores}, {"memory", &a.Slot.Memory}, {"gpus", &a.Slot.GPUs}, {"gpu_ids", &a.GPUs},
		{"started", &a.Started},

		{"number", &a.Task.Attempts}, {"failures", &a.Task.Failures}, {"killed", &a.Task.Killed},
		{"burst", &a.Burst}, {"worker", &a.Worker}, {"pool", &a.Pool}, {"kept_vcores", &a.VCores},
		{"since", &a.Since}, {"ran", &a.Ran}, {"stopping", &a.Stopping}, {"gave_way_to", &a.For},
		{"outcome", &a.Outcome}, {"again", &a.Again}, {"exit_code", &a.ExitCode},
		{"cpu", &a.Used.CPU}, {"peak_bytes", &a.Used.PeakMemory}, {"output_bytes", &a.OutputBytes},
	}
}

// Entry is a line of the ledger. What its attempt used is shared out when that ends; see [Writer.Settle].
type Entry struct {
	accounting.Interval
	Used Used
}

func (i *Entry) columns() []column {
	return []column{
		{"attempt", &i.Attempt}, {"from_ms", &i.From}, {"to_ms", &i.To},
		{"job", &i.Job}, {"user", &i.User}, {"pool", &i.Pool},
		{"vcores", &i.Held.VCores}, {"memory", &i.Held.Memory}, {"gpus", &i.Held.GPUs}, {"lost", &i.Lost},
		{"cpu", &i.Used.CPU}, {"peak_bytes", &i.Used.PeakMemory},
	}
}

// Marks are the values that must never go back, whatever records are later removed.
type Marks struct {
	Clock       scheduler.Time
	LastJob     scheduler.JobID
	LastAttempt scheduler.AttemptID
}

func (m *Marks) columns() []column {
	return []column{{"clock", &m.Clock}, {"last_job", &m.LastJob}, {"last_attempt", &m.LastAttempt}}
}

// RecentUsage is a snapshot of what breaks ties between pools and between users.
type RecentUsage struct {
	AsOf  scheduler.Time
	Usage []scheduler.Usage
}

func (u *RecentUsage) columns() []column { return []column{{"as_of", &u.AsOf}, {"usage", &u.Usage}} }

// Token lets its bearer act as a user. The secret itself is never stored.
type Token struct {
	ID               string
	Hash             []byte
	UID              uint32
	User, Name       string
	Created, Expires scheduler.Time
}

func (t *Token) columns() []column {
	return []column{
		{"id", &t.ID}, {"hash", &t.Hash}, {"uid", &t.UID}, {"user", &t.User}, {"name", &t.Name},
		{"created", &t.Created}, {"expires", &t.Expires},
	}
}

// Source is where a configuration came from.
type Source string

// The sources.
const (
	FromDefaults   Source = "default"
	FromFile       Source = "file"
	FromApply      Source = "apply"
	FromRollback   Source = "rollback"
	FromPoolSet    Source = "pool_set"
	FromPoolRemove Source = "pool_remove"
	FromEngine     Source = "engine_start"
)

// Config is one version of the configuration. The highest is in force.
type Config struct {
	Version int64
	Applied scheduler.Time
	User    string
	Source  Source
	File    string
	Summary string
	Text    string
}

func (c *Config) columns() []column {
	return []column{
		{"version", &c.Version}, {"applied", &c.Applied}, {"user", &c.User},
		{"source", &c.Source}, {"file", &c.File}, {"summary", &c.Summary}, {"text", &c.Text},
	}
}

// ConfigFile is the configuration file as it was when it was last taken in.
type ConfigFile struct{ Path, Text string }

func (f *ConfigFile) columns() []column { return []column{{"path", &f.Path}, {"text", &f.Text}} }
