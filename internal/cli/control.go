package cli

import (
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/allot/allot/client"
)

func newLogsCommand() *cobra.Command {
	var options client.LogOptions
	cmd := onOneJob(&cobra.Command{
		Use:   "logs ID",
		Short: "Print a job's output",
		Long: `Print what a submitted job wrote to stdout and stderr: each attempt's output whole, in
the order in which they started.`,
		Example: `  allot logs -f 42
  allot logs 42 --task 17`,
	}, func(cmd *cobra.Command, c *client.Client, id client.JobID) error {
		out := cmd.OutOrStdout()
		if isTerminal(out) && !isOwn(cmd, c, id) {
			escaped := &escapingWriter{to: out}
			defer escaped.flush()
			out = escaped
		}
		return c.Logs(cmd.Context(), id, options, out)
	})
	cmd.Flags().BoolVarP(&options.Follow, "follow", "f", false, "go on printing until the job ends")
	cmd.Flags().Var(parsed(&options.Task, "INDEX", func(text string) (*int64, error) {
		index, err := strconv.ParseUint(text, 10, 63)
		if err != nil {
			return nil, fmt.Errorf("%q is not a task's index", text)
		}
		return new(int64(index)), nil
	}), "task", "only this task of an array")
	return cmd
}

// isOwn reports whether a job is the caller's. Another's output must not drive their terminal.
func isOwn(cmd *cobra.Command, c *client.Client, id client.JobID) bool {
	job, errJob := c.Job(cmd.Context(), id)
	me, errMe := c.Whoami(cmd.Context(), "", "")
	return errJob == nil && errMe == nil && job.User == me.User
}

func newWaitCommand() *cobra.Command {
	return withJSON(onJobs(&cobra.Command{
		Use:   "wait ID...",
		Short: "Wait for jobs to end",
		Long: `Wait for jobs to end, across restarts of the server. The exit code is 0 only if every
task succeeded; otherwise it is that of the first job listed that did not.`,
		Example: "  allot wait 42 43 && ./report",
	}, func(cmd *cobra.Command, c *client.Client, ids []client.JobID) error {
		if err := checkJobsExist(cmd, c, ids); err != nil {
			return err
		}
		jobs, err := awaitJobs(cmd, c, ids)
		if err != nil {
			return err
		}
		if err := show(cmd, jobs, func(io.Writer, []client.Job) {}); err != nil {
			return err
		}
		return firstFailure(jobs)
	}))
}

// checkJobsExist finds a mistyped id before anything is done about the others.
func checkJobsExist(cmd *cobra.Command, c *client.Client, ids []client.JobID) error {
	for _, id := range ids[1:] {
		if _, err := c.Job(cmd.Context(), id); err != nil {
			return err
		}
	}
	return nil
}

// awaitJobs waits for each job, and tells of those that do not succeed.
func awaitJobs(cmd *cobra.Command, c *client.Client, ids []client.JobID) (jobs []client.Job, _ error) {
	for _, id := range ids {
		job, err := c.Wait(cmd.Context(), id)
		if err != nil {
			return nil, err
		}
		if job.State != client.Succeeded {
			notify(cmd.ErrOrStderr(), "%s", endText(job))
		}
		jobs = append(jobs, job)
	}
	return jobs, nil
}

func firstFailure(jobs []client.Job) error {
	for _, job := range jobs {
		if code := exitCodeOf(job.State, job.ExitCode); code != 0 {
			return exitError{code: code}
		}
	}
	return nil
}

func newCancelCommand() *cobra.Command {
	return onJobs(&cobra.Command{
		Use:   "cancel ID...",
		Short: "Cancel jobs",
		Long: `Cancel jobs. Their tasks get SIGTERM, and SIGKILL after the grace time; "allot wait"
returns once they have gone. A job that has already ended is left as it is.`,
		Example: "  allot cancel 42 43",
	}, func(cmd *cobra.Command, c *client.Client, ids []client.JobID) error {
		if err := checkJobsExist(cmd, c, ids); err != nil {
			return err
		}
		var refusals error
		for _, id := range ids {
			job, err := c.Cancel(cmd.Context(), id)
			switch {
			case client.CodeOf(err) == client.CodeForbidden:
				refusals = errors.Join(refusals, err)
			case err != nil:
				return errors.Join(refusals, err)
			case job.State.Final() && job.State != client.Cancelled:
				notify(cmd.ErrOrStderr(), "job %d had already ended: %s", id, job.State)
			}
		}
		return refusals
	})
}

func newMoveCommand() *cobra.Command {
	var pool string
	cmd := onOneJob(&cobra.Command{
		Use:     "move ID --queue POOL",
		Short:   "Move a job to another pool",
		Long:    "Move a waiting or running job to a pool that its owner may use. It is charged there from now on.",
		Example: "  allot move 42 --queue high",
	}, func(cmd *cobra.Command, c *client.Client, id client.JobID) error {
		if pool == "" {
			return usageError(cmd, "`allot move` needs --queue POOL")
		}
		job, err := c.Move(cmd.Context(), id, pool)
		if err != nil {
			return err
		}
		return show(cmd, job, func(w io.Writer, job client.Job) { say(w, "job %d is now in %s", job.ID, job.Pool) })
	})
	poolFlag(cmd, &pool, "the `POOL` to move it to")
	return withJSON(cmd)
}
