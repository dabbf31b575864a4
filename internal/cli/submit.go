package cli

import (
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/allot/allot/client"
	"github.com/allot/allot/scheduler"
)

type submitFlags struct {
	slotFlags
	array        *client.Range
	retries      int
	key          string
	wait, dryRun bool
}

func newSubmitCommand() *cobra.Command {
	var f submitFlags
	cmd := &cobra.Command{
		Use:   "submit [flags] [--] COMMAND [ARGUMENT...]",
		Short: "Queue a command, and print its job's id",
		Long: `Queue a command, to run with your user, directory, environment and umask, and print its
job's id. Its output is kept for "allot logs". Each task sees ALLOT_JOB_ID,
ALLOT_TASK_INDEX and ALLOT_ATTEMPT.`,
		Example: `  id=$(allot submit --vcores 8 --time 4h -- ./train.sh)
  allot submit --array 1-100 --retries 2 --wait -- sh -c './step $ALLOT_TASK_INDEX'
  allot submit --dry-run --queue high --memory 64G -- ./big`,
		RunE: withClient(f.submit),
	}
	f.register(cmd)
	flags := cmd.Flags()
	flags.Var(parsed(&f.array, "FIRST-LAST", parseRange), "array", "run a task for each index, such as 1-100")
	flags.Var(countFlag(&f.retries), "retries", "further attempts for each task that fails, but not one that runs out of memory or time")
	flags.StringVar(&f.key, "key", "", "submit only once: with the same `TEXT` again, print the first job's id")
	flags.BoolVar(&f.wait, "wait", false, "wait for the job, and exit 0 only if every task succeeded")
	flags.BoolVar(&f.dryRun, "dry-run", false, "say where it would land and when it would start; submit nothing")
	return withJSON(cmd)
}

func (f *submitFlags) submit(cmd *cobra.Command, c *client.Client, argv []string) error {
	if f.wait && f.dryRun {
		return usageError(cmd, "--dry-run submits nothing to --wait for")
	}
	submission, err := f.submission(c, argv)
	if err != nil {
		return err
	}
	submission.Array, submission.Retries, submission.Key = f.array, f.retries, f.key
	send, describe := c.Submit, func(w io.Writer, r client.Receipt) { say(w, "%d", r.ID) }
	if f.dryRun {
		send, describe = c.DryRun, printDryRun
	}
	receipt, err := send(cmd.Context(), submission)
	if err != nil {
		return err
	}
	tellReceipt(cmd.ErrOrStderr(), receipt)
	if err := show(cmd, receipt, describe); err != nil || !f.wait {
		return err
	}
	jobs, err := awaitJobs(cmd, c, []client.JobID{receipt.ID})
	if err != nil {
		return err
	}
	return firstFailure(jobs)
}

func parseRange(text string) (*client.Range, error) {
	from, to, _ := strings.Cut(text, "-")
	first, errFirst := strconv.ParseUint(from, 10, 53)
	last, errLast := strconv.ParseUint(to, 10, 53)
	switch {
	case errFirst != nil || errLast != nil:
		return nil, fmt.Errorf("%q is not a range; write the first index and the last, as in 1-100", text)
	case last < first:
		return nil, fmt.Errorf("%s runs backwards; write %d-%d", text, last, first)
	case last-first >= scheduler.MaxTasks:
		return nil, fmt.Errorf("%s is %d tasks, and an array holds at most %d; split it", text, last-first+1, scheduler.MaxTasks)
	}
	return &client.Range{First: int64(first), Last: int64(last)}, nil
}

func printDryRun(w io.Writer, r client.Receipt) {
	t := newTable()
	t.field("Pool", placementText(r.Placement))
	t.field("Allowed", grantText(&r.Placement.Grant))
	t.field("Slot", slotText(r.Slot))
	if r.Wait == nil {
		t.field("Start", "at once")
	} else {
		t.field("Would wait", r.Wait.Message)
		addWait(t, *r.Wait, r.Slot)
		t.field("Start", estimateText(r.Estimate))
	}
	t.print(w)
	say(w, "Nothing was submitted.")
}
