package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/allot/allot/client"
	"github.com/allot/allot/internal/units"
)

// recentJobs is how many finished jobs a table lists unless told otherwise.
const recentJobs = 20

func jobStates() []client.State {
	return []client.State{
		client.Waiting, client.Running, client.Suspended, client.Succeeded, client.Failed,
		client.OutOfMemory, client.TimedOut, client.Preempted, client.Cancelled, client.Lost,
	}
}

func newJobsCommand() *cobra.Command {
	var filter client.JobFilter
	var all, mine bool
	finished := recentJobs
	cmd := &cobra.Command{
		Use:   "jobs",
		Short: "List jobs",
		Long: fmt.Sprintf(`List the jobs that wait or run, and the last %d to have ended. With --json or --all,
list every job that the server keeps.`, recentJobs),
		Example: `  allot jobs --mine
  allot jobs --queue high --state waiting,suspended
  allot jobs --json | jq '.[] | select(.state == "failed") | .id'`,
		Args: noArguments,
		RunE: withClient(func(cmd *cobra.Command, c *client.Client, _ []string) error {
			if mine {
				me, err := c.Whoami(cmd.Context(), "", "")
				if err != nil {
					return err
				}
				filter.User = me.User
			}
			if cmd.Flags().Changed("finished") || !all && !wantsJSON(cmd) {
				filter.Finished = &finished
			}
			jobs, err := c.Jobs(cmd.Context(), filter)
			if err != nil {
				return err
			}
			return show(cmd, orEmpty(jobs), printJobs)
		}),
	}
	flags := cmd.Flags()
	flags.BoolVarP(&all, "all", "a", false, "list every job that has ended")
	flags.Var(countFlag(&finished), "finished", "list this many of the jobs that have ended")
	flags.BoolVar(&mine, "mine", false, "only your own jobs")
	flags.StringVarP(&filter.User, "user", "u", "", "only the jobs of this `USER`")
	poolFlag(cmd, &filter.Pool, "only the jobs in this `POOL` and those beneath it")
	flags.Var(parsed(&filter.States, "STATE,…", listOf(oneOf(jobStates()...))), "state", "only the jobs in these states")
	completeFlag(cmd, "state", words(jobStates())...)
	cmd.MarkFlagsMutuallyExclusive("mine", "user")
	cmd.MarkFlagsMutuallyExclusive("all", "finished")
	return withJSON(cmd)
}

func printJobs(w io.Writer, jobs []client.Job) {
	if len(jobs) == 0 {
		say(w, "No jobs.")
		return
	}
	t := newTable(">ID", "NAME", "USER", "POOL", "STATE", "VCORES / MEM", ">TIME", "NOTE")
	for _, job := range jobs {
		since := job.Started
		if since.IsZero() {
			since = job.Submitted
		}
		t.add(job.ID, cmp.Or(shorten(job.Name, 24), none), job.User, job.Pool, job.State, slotCell(job.Slot),
			elapsed(since, job.Finished), shorten(jobNote(job), 60))
	}
	t.print(w)
}

func jobNote(job client.Job) string {
	switch {
	case job.Tasks > 1:
		return taskCounts(job)
	case job.State == client.Failed && job.Reason == "":
		return "exit code " + exitCodeText(job.ExitCode)
	}
	return job.Reason
}

// taskCounts gives "100 tasks: 4 running, 90 waiting, 6 succeeded".
func taskCounts(job client.Job) string {
	var parts []string
	for _, count := range []struct {
		n    int
		what string
	}{
		{job.Running, "running"}, {job.Throttled, "of them throttled"}, {job.Suspended, "suspended"},
		{job.Waiting, "waiting"}, {job.Succeeded, "succeeded"}, {job.Failed, "did not succeed"},
	} {
		if count.n > 0 {
			parts = append(parts, fmt.Sprint(count.n, " ", count.what))
		}
	}
	return strings.TrimSuffix(counted(job.Tasks, "task")+": "+strings.Join(parts, ", "), ": ")
}

// onOneJob gives a command the body that acts on the job whose id is its only argument.
func onOneJob(cmd *cobra.Command, body func(*cobra.Command, *client.Client, client.JobID) error) *cobra.Command {
	onJobs(cmd, func(cmd *cobra.Command, c *client.Client, ids []client.JobID) error { return body(cmd, c, ids[0]) })
	cmd.Args, cmd.ValidArgsFunction = arguments(1, 1, "a job's id"), firstArgument(completeJobs(recentJobs))
	return cmd
}

// onJobs gives a command the body that acts on the jobs whose ids are its arguments.
func onJobs(cmd *cobra.Command, body func(*cobra.Command, *client.Client, []client.JobID) error) *cobra.Command {
	cmd.Args, cmd.ValidArgsFunction = arguments(1, many, "the id of a job, or several"), completeJobs(0)
	cmd.RunE = withClient(func(cmd *cobra.Command, c *client.Client, args []string) (err error) {
		ids := make([]client.JobID, len(args))
		for i, arg := range args {
			if ids[i], err = parseJobID(arg); err != nil {
				return err
			}
		}
		return body(cmd, c, ids)
	})
	return cmd
}

func newShowCommand() *cobra.Command {
	var attempts bool
	cmd := onOneJob(&cobra.Command{
		Use:   "show ID",
		Short: "Show one job: its state, its command and what it has used",
		Example: `  allot show 42
  allot show 42 --attempts     # which tasks of an array failed`,
	}, func(cmd *cobra.Command, c *client.Client, id client.JobID) error {
		if attempts {
			list, err := c.Attempts(cmd.Context(), id)
			if err != nil {
				return err
			}
			return show(cmd, orEmpty(list), printAttempts)
		}
		job, err := c.Job(cmd.Context(), id)
		if err != nil {
			return err
		}
		return show(cmd, job, printJob)
	})
	cmd.Flags().BoolVar(&attempts, "attempts", false, "list each attempt of each task instead")
	return withJSON(cmd)
}

func printJob(w io.Writer, job client.Job) {
	t := newTable()
	t.add("Job", job.ID)
	t.field("Name", job.Name)
	t.add("User", job.User)
	t.add("Pool", job.Pool)
	t.add("State", job.State)
	t.field("Reason", job.Reason)
	t.field("Exit code", exitCodeText(job.ExitCode))
	if job.Command != nil {
		t.add("Command", commandText(job.Command.Argv))
		t.add("Directory", job.Command.Dir)
	}
	t.add("Slot", slotText(job.Slot))
	if job.Array != nil {
		t.add("Array", fmt.Sprintf("%d-%d, %s", job.Array.First, job.Array.Last, taskCounts(job)))
	}
	if job.TimeLimit > 0 {
		t.add("Time limit", units.FormatDuration(job.TimeLimit.Duration()))
	}
	if job.Retries > 0 {
		t.add("Retries", job.Retries)
	}
	if job.Priority != 0 {
		t.add("Priority", job.Priority)
	}
	t.field("Gives way by", job.Preemption)
	if job.Preemptions > 0 {
		t.add("Preempted", counted(job.Preemptions, "time")+forWhom(job))
	}
	t.field("Submitted", timeText(job.Submitted))
	if !job.Started.IsZero() {
		t.add("Started", timeText(job.Started)+", after a wait of "+elapsed(job.Submitted, job.Started))
	}
	t.field("Finished", timeText(job.Finished))
	t.add("Allocated", fmt.Sprintf("%s vcore-seconds, %s MB-seconds", amount(job.VCoreSeconds), amount(job.MemoryMBSeconds)))
	if job.CPUSeconds > 0 || job.PeakMemoryMB > 0 {
		t.add("Used", fmt.Sprintf("%s CPU seconds, %s of memory at the peak", amount(job.CPUSeconds), roughSize(job.PeakMemoryMB)))
	}
	t.print(w)
}

func printAttempts(w io.Writer, attempts []client.Attempt) {
	if len(attempts) == 0 {
		say(w, "No task has started.")
		return
	}
	t := newTable(">TASK", ">ATTEMPT", "STATE", ">EXIT", "NODE", "STARTED", ">TIME", ">CPU SECONDS", ">PEAK")
	for _, a := range attempts {
		t.add(a.Task, a.Number, a.State, cmp.Or(exitCodeText(a.ExitCode), none), a.Node, timeText(a.Started),
			elapsed(a.Started, a.Finished), amount(a.CPUSeconds), roughSize(a.PeakMemoryMB))
	}
	t.print(w)
}
