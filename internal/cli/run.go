package cli

import (
	"errors"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/allot/allot/client"
	"github.com/allot/allot/client/attach"
)

func newRunCommand() *cobra.Command {
	var slot slotFlags
	var quiet bool
	cmd := &cobra.Command{
		Use:   "run [flags] [--] COMMAND [ARGUMENT...]",
		Short: "Run a command in a slot, as if it ran here",
		Long: `Run a command in a slot, with your user, directory, environment and umask. Its input,
output, signals and exit code pass through. If run is killed, so is the job.

The exit code is the command's: 128+N after signal N, 127 if it is missing and 126 if it
is not executable. It is 125 if Allot refused the job or lost it.`,
		Example: `  allot run -- make test
  allot run --queue high --vcores 4 --memory 8G --time 2h -- python train.py
  zcat big.gz | allot run --memory 16G sort | uniq -c`,
		RunE: func(cmd *cobra.Command, argv []string) error {
			err := run(cmd, &slot, argv, quiet)
			if err != nil && !errors.As(err, new(exitError)) {
				return exitError{exitRunFailure, err}
			}
			return err
		},
	}
	slot.register(cmd)
	cmd.Flags().BoolVar(&quiet, "quiet", false, "say nothing of the job's progress, even on a terminal")
	return cmd
}

func run(cmd *cobra.Command, slot *slotFlags, argv []string, quiet bool) error {
	c, err := connect(cmd)
	if err != nil {
		return err
	}
	defer c.Close()
	submission, err := slot.submission(c, argv)
	if err != nil {
		return err
	}
	stdout, stderr := cmd.OutOrStdout(), cmd.ErrOrStderr()
	submission.MergeOutput = sameFile(stdout, stderr)
	story := narrator{to: stderr, progress: !quiet && isTerminal(stderr)}

	outcome, err := c.Run(cmd.Context(), submission, client.Streams{
		Stdin: cmd.InOrStdin(), Stdout: stdout, Stderr: stderr, Signals: catchSignals(), OnEvent: story.see,
	})
	if errors.Is(err, attach.ErrInterrupted) {
		return exitError{exitSignal + int(syscall.SIGINT), err}
	}
	if err != nil {
		return err
	}
	code := story.end(outcome)
	if code == exitSignal+int(syscall.SIGINT) && (outcome.Signal != nil || outcome.Status != nil && outcome.Status.Signal != 0) {
		dieOfInterrupt()
	}
	if code != 0 {
		return exitError{code: code}
	}
	return nil
}

func sameFile(stdout, stderr io.Writer) bool {
	a, aIsFile := stdout.(*os.File)
	b, bIsFile := stderr.(*os.File)
	return aIsFile && bIsFile && attach.SameFile(a, b)
}

// catchSignals catches them for the rest of this process, so that a late one cannot hide the
// job's exit code.
func catchSignals() <-chan os.Signal {
	caught := make(chan os.Signal, 16)
	for _, s := range attach.Forwarded() {
		if s != syscall.SIGHUP || !signal.Ignored(s) { // as under nohup
			signal.Notify(caught, s)
		}
	}
	return caught
}

// A narrator tells the user of a run what becomes of it. Progress is for a terminal only; a change
// of pool, and an end that was not the command's own doing, are told anywhere.
type narrator struct {
	to       io.Writer
	progress bool

	last    client.Job
	waiting string // the code of the reason last given
}

func (n *narrator) tell(format string, args ...any) {
	if n.progress {
		notify(n.to, format, args...)
	}
}

func (n *narrator) see(e client.Event) {
	job, last := e.Job, n.last
	n.last = job
	switch {
	case last.ID == 0:
		if e.Receipt != nil {
			tellReceipt(n.to, *e.Receipt)
		}
		n.tell("job %d in %s: %s", job.ID, job.Pool, slotText(job.Slot))
	case job.Pool != last.Pool:
		notify(n.to, "job %d was moved to %s", job.ID, job.Pool)
	}

	gaveWay := func(j client.Job) bool { return j.State == client.Suspended || j.Throttled > 0 }
	switch {
	case job.State.Final():
	case job.State == client.Waiting:
		if e.Wait != nil && e.Wait.Code != n.waiting {
			n.waiting = e.Wait.Code
			n.tell("waiting: %s", e.Wait.Message)
		}
	case job.State == client.Suspended && last.State != client.Suspended:
		n.tell("preempted%s: suspended until there is room, with no work lost", forWhom(job))
	case job.Throttled > 0 && last.Throttled == 0:
		n.tell("preempted%s: running on part of its vcores until there is room", forWhom(job))
	case gaveWay(last) && !gaveWay(job):
		n.tell("resumed")
	case last.State == client.Waiting && n.waiting != "":
		n.tell("started after %s", roughDuration(time.Since(job.Submitted)))
	}
}

func forWhom(job client.Job) string {
	if job.PreemptedFor == 0 {
		return ""
	}
	return " for job " + job.PreemptedFor.String()
}

// end tells how the run ended, and returns its exit code.
func (n *narrator) end(o client.Outcome) int {
	job, status := o.Job, o.Status
	if number, ok := o.Signal.(syscall.Signal); ok && (status == nil || status.Stopped) {
		n.tell("cancelled")
		return exitSignal + int(number)
	}
	if status != nil {
		job.ExitCode = &status.ExitCode
		if !job.State.Final() {
			job.State, job.Reason = stateOf(*status), ""
		}
	}
	switch {
	case status != nil && status.Failure != "":
		notify(n.to, "job %d could not start: %s", job.ID, status.Failure)
	case status == nil && (job.State == client.Succeeded || job.State == client.Failed):
		notify(n.to, "%s, but the end of its output was lost", endText(job))
		return exitRunFailure
	case job.State == client.Succeeded:
	case job.State != client.Failed:
		notify(n.to, "%s", endText(job))
	case status.Signal != int(syscall.SIGINT) && status.Signal != int(syscall.SIGPIPE): // of which a shell says nothing
		n.tell("%s", endText(job))
	}
	return exitCodeOf(job.State, job.ExitCode)
}

// stateOf reads the outcome from the job's own status, for when the server is not there to give it.
func stateOf(status attach.Status) client.State {
	switch {
	case status.Lost:
		return client.Lost
	case status.OutOfMemory:
		return client.OutOfMemory
	case status.Stopped:
		return client.Cancelled
	case status.ExitCode != 0:
		return client.Failed
	}
	return client.Succeeded
}
