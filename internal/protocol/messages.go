// Package protocol is what a server and a worker say to each other, over any connection.
//
// The worker opens with [Hello], which holds all that it knows, so either side may die at any
// moment and resynchronise on the next connection. For each attempt that it believes to be live,
// the server then does the following:
//
//   - in Hello.Outcomes: store the outcome, then send [Forget];
//   - in Hello.Live: send again the [SetCPU] or [Stop] that is in force;
//   - in neither, and sent to this same incarnation: send [Start] again;
//   - in neither, and sent to another incarnation: the attempt is lost.
//
// Every command is idempotent. Start reading at [Connect] for the server's end and at [Accept] for
// the worker's. Vcores are in thousandths throughout, and memory is in bytes.
package protocol

import (
	"syscall"
	"time"

	"github.com/allot/allot/client"
)

// Version changes when a message changes its meaning. Adding a field does not need a new one.
// [Hello] and [Upgrade] keep theirs for ever, so that any server can upgrade any worker.
const Version = 1

// Hello is the first message of a connection, from the worker.
type Hello struct {
	Version     int
	Build       string // identifies the worker's executable
	Incarnation string // random; kept across an Upgrade, new after a crash or a reboot
	Host        string
	PID         int
	Capacity    Capacity
	Enforcement Enforcement
	Live        []Live
	Outcomes    []Exited // not yet forgotten, whichever incarnation ran them
	Attached    []uint64 // attempts, live or ended, whose client may still come back; see Detach
}

// Capacity is what the worker may use, within its CPU affinity and the cgroups that it started in.
type Capacity struct {
	MilliCPU int64
	Memory   int64
}

// Live describes an attempt whose slot is not yet empty.
type Live struct {
	Attempt  uint64
	Started  time.Time
	Granted  int64 // vcores that it keeps; 0 if frozen
	Stopping bool
}

// Usage is what an attempt has used so far.
type Usage struct {
	CPU        time.Duration // user and system
	Memory     int64         // now, page cache apart
	PeakMemory int64         // page cache apart
}

// Exited is the outcome of an attempt. It is sent once the slot is empty, and again in every
// [Hello] until the server sends [Forget].
type Exited struct {
	Attempt  uint64
	Ended    time.Time
	Duration time.Duration // by the monotonic clock, time spent frozen included

	// ExitCode is as a shell gives it: 128+Signal after a signal, 127 for a missing program or
	// directory, 126 for any other failure to start.
	ExitCode    int
	Signal      syscall.Signal // what killed the main process, if anything
	OutOfMemory bool           // overrides ExitCode: the whole job was killed
	Stopped     bool           // a Stop or Shutdown reached it while it ran
	Lost        bool           // the outcome cannot be known; ExitCode is -1
	Failure     string         // why it could not start, for its owner; empty if it started

	CPU         time.Duration
	PeakMemory  int64 // page cache apart
	OutputBytes int64 // 0 means that there is nothing to read or remove
}

// A Command is one of [Start], [SetCPU], [Stop], [Forget], [Detach], [RemoveOutput], [Upgrade] and
// [Shutdown], by value. The worker takes them in order, and ignores those for unknown attempts.
type Command interface{ wrap() envelope }

// Start runs an attempt, unless the worker already knows it. It always leads to one [Exited].
type Start struct {
	Attempt uint64 // chosen by the server, never reused
	Job     string // ALLOT_JOB_ID
	Task    int64  // ALLOT_TASK_INDEX
	Number  int    // ALLOT_ATTEMPT

	Self   bool // the program is the worker's own, wherever its file lies; Argv[0] only names it
	Argv   []string
	Env    []string
	Dir    string
	Umask  uint32
	UID    uint32
	GID    uint32
	Groups []uint32

	MilliCPU  int64    // the size of the slot
	Granted   int64    // what it keeps for now, as in SetCPU: MilliCPU unless throttled; 0 freezes
	Burst     bool     // it may borrow idle CPU; otherwise MilliCPU is a hard cap
	Headroom  int64    // by how much that cap is above MilliCPU
	Memory    int64    // a hard limit, swap included
	Processes int64    // most processes and threads at once; 0 means DefaultProcesses
	GPUs      []string // UUIDs

	Attached    bool // its streams go to a client of package attach; otherwise to a file
	MergeOutput bool // if attached, stderr shares stdout's pipe, which keeps their order
}

// DefaultProcesses is the process limit of a slot that names none.
const DefaultProcesses = 4096

// SetCPU changes the vcores that an attempt keeps. 0 freezes it. Less than its slot is a hard cap,
// even if it may otherwise burst. Its whole slot restores it.
type SetCPU struct {
	Attempt uint64
	Granted int64
}

// Stop thaws an attempt, signals all of its processes, and kills them once Grace has passed.
// A further Stop sends no second signal, but may bring the kill forward.
type Stop struct {
	Attempt uint64
	Signal  syscall.Signal // 0 means SIGTERM
	Grace   time.Duration
}

// Forget says that the server has stored an attempt's outcome. Its output stays, and so does
// whatever its attached client has yet to receive.
type Forget struct{ Attempt uint64 }

// Detach says that an attempt's client has gone for good. The attempt's stdin ends, and its output
// no longer waits for a reader. It is not stopped. A client that saw the end needs no Detach.
type Detach struct{ Attempt uint64 }

// RemoveOutput deletes the output of attempts that have ended.
type RemoveOutput struct{ Attempts []uint64 }

// Upgrade makes the worker execute Path in place, keeping its children. The connection ends.
type Upgrade struct{ Path string }

// Shutdown makes the worker kill every attempt, report the outcomes, remove its cgroups and exit.
// The connection ends when all of that is done.
type Shutdown struct{}

// envelope carries one command. Unlike an interface value it needs no registration with gob, and a
// command from a newer server decodes as an empty envelope.
type envelope struct {
	Start        *Start
	SetCPU       *SetCPU
	Stop         *Stop
	Forget       *Forget
	Detach       *Detach
	RemoveOutput *RemoveOutput
	Upgrade      *Upgrade
	Shutdown     bool
}

func (c Start) wrap() envelope        { return envelope{Start: &c} }
func (c SetCPU) wrap() envelope       { return envelope{SetCPU: &c} }
func (c Stop) wrap() envelope         { return envelope{Stop: &c} }
func (c Forget) wrap() envelope       { return envelope{Forget: &c} }
func (c Detach) wrap() envelope       { return envelope{Detach: &c} }
func (c RemoveOutput) wrap() envelope { return envelope{RemoveOutput: &c} }
func (c Upgrade) wrap() envelope      { return envelope{Upgrade: &c} }
func (Shutdown) wrap() envelope       { return envelope{Shutdown: true} }

func (e envelope) unwrap() Command {
	switch {
	case e.Start != nil:
		return *e.Start
	case e.SetCPU != nil:
		return *e.SetCPU
	case e.Stop != nil:
		return *e.Stop
	case e.Forget != nil:
		return *e.Forget
	case e.Detach != nil:
		return *e.Detach
	case e.RemoveOutput != nil:
		return *e.RemoveOutput
	case e.Upgrade != nil:
		return *e.Upgrade
	case e.Shutdown:
		return Shutdown{}
	}
	return nil
}

// NoDirectory is the Dir of an attempt that is to start in a directory which it may not enter.
const NoDirectory = client.NoDirectory
