package attach

import (
	"encoding/json"
	"errors"
	"io"
)

// Status is how an attempt ended.
type Status struct {
	// ExitCode is as a shell gives it: 128+Signal after a signal, 127 or 126 with a Failure.
	ExitCode    int    `json:"exit_code"`
	Signal      int    `json:"signal,omitempty"` // numbered as on Linux
	OutOfMemory bool   `json:"out_of_memory,omitempty"`
	Stopped     bool   `json:"stopped,omitempty"` // by the server, which knows why
	Lost        bool   `json:"lost,omitempty"`
	Failure     string `json:"failure,omitempty"` // why it could not start; for the caller to print
	PeakMemory  int64  `json:"peak_memory,omitempty"`
	StdinRead   uint64 `json:"stdin_read,omitempty"` // how many bytes the job took
}

// Job is the worker's end. It touches no descriptor: the worker moves bytes between it and the
// job's pipes, in steps that never block, and so can save it between any two of them.
type Job struct{ link link }

// JobState is all that a [Job] holds, to carry it into another process.
type JobState [laneCount]LaneState

// NewJob returns the end that state describes. The zero state is a new stream.
func NewJob(state JobState) *Job {
	j := &Job{link: link{lanes: state}}
	j.link.init(false)
	return j
}

// State returns what NewJob needs to carry on.
func (j *Job) State() JobState {
	j.link.mu.Lock()
	defer j.link.mu.Unlock()
	return j.link.lanes
}

// Serve talks to the client over conn, in place of any earlier connection, and closes it. It
// returns nil if the client has everything and will not come back.
func (j *Job) Serve(conn io.ReadWriteCloser) error {
	if err := j.link.serve(conn); !errors.Is(err, errDone) {
		return err
	}
	return nil
}

// Room waits until Stdout or Stderr can take more, and returns how much. It returns 0 if the client
// has closed that stream, and after End or Close.
func (j *Job) Room(lane Lane) int { return j.link.room(lane, window) }

// Write sends bytes, and never blocks. What exceeds Room is held until there is some.
func (j *Job) Write(lane Lane, p []byte) { j.link.write(lane, p) }

// End says that Stdout or Stderr is complete.
func (j *Job) End(lane Lane) { j.link.end(lane) }

// Peek waits for bytes of Stdin or Signals, and returns them until they are consumed. It returns
// none once the lane has ended or been refused, or after Close.
func (j *Job) Peek(lane Lane) []byte { return j.link.peek(lane) }

// Consume says that n of the bytes from Peek have been used. Within [ExactStdin] that means read by
// the job, not merely put in its pipe.
func (j *Job) Consume(lane Lane, n int) { j.link.consume(lane, n) }

// Refuse says that no more of Stdin or Signals is wanted.
func (j *Job) Refuse(lane Lane) { j.link.refuse(lane) }

// Exit sends the status. The client returns it once Stdout and Stderr have ended too.
func (j *Job) Exit(status Status) {
	text, _ := json.Marshal(status) // plain fields cannot fail
	j.link.update(statusLane, func(s *LaneState) { s.Data, s.Ended = text, true })
}

// Close gives up on the client, and ends every wait.
func (j *Job) Close() {
	j.link.finish()
	j.link.swap(nil)
}

// Gone tells the client on conn that its attempt is unknown, so that it stops dialling.
func Gone(conn io.Writer) error {
	_, err := conn.Write(appendFrame(nil, frameGone, 0, 0, nil))
	return err
}
