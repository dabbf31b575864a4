package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/allot/allot/client"
	"github.com/allot/allot/internal/units"
)

func newWhyCommand() *cobra.Command {
	return withJSON(onOneJob(&cobra.Command{
		Use:     "why ID",
		Short:   "Say why a job waits, when it should start, and what would help",
		Example: "  allot why 42",
	}, func(cmd *cobra.Command, c *client.Client, id client.JobID) error {
		why, err := c.Why(cmd.Context(), id)
		if err != nil {
			return err
		}
		return show(cmd, why, printWhy)
	}))
}

func printWhy(w io.Writer, why client.Why) {
	job, t := why.Job, newTable()
	switch {
	case job.State.Final():
		say(w, "%s", endText(job))
	case why.Wait == nil && job.Reason != "":
		say(w, "job %d is %s in %s: %s", job.ID, job.State, job.Pool, job.Reason)
	case why.Wait == nil:
		say(w, "job %d is %s in %s, and nothing holds it back", job.ID, job.State, job.Pool)
	default:
		state := string(job.State)
		if job.Tasks > 1 {
			state += " (" + taskCounts(job) + ")"
		}
		say(w, "job %d is %s in %s: %s", job.ID, state, job.Pool, why.Wait.Message)
		t.field("Slot", slotText(job.Slot))
		addWait(t, *why.Wait, job.Slot)
		if job.Waiting > 0 || why.Estimate != nil {
			t.field("Start", estimateText(why.Estimate))
		}
	}
	if why.PreemptedFor != nil {
		t.field("Gave way to", jobRefText(*why.PreemptedFor))
	}
	t.print(w)
}

// addWait adds what lies behind a wait's one sentence.
func addWait(t *table, wait client.Wait, slot client.Resources) {
	t.field("Ahead", aheadText(wait))
	if wait.Reserved {
		t.field("Reserved", "room is being kept for it as other tasks end")
	}
	switch {
	case wait.Code == "evicting":
		t.field("Preemption", "is under way")
	case wait.ClaimsIn == nil:
		t.field("Preemption", "will not act for it as things stand")
	case *wait.ClaimsIn > 0:
		t.field("Preemption", "may act for it in "+roughDuration(wait.ClaimsIn.Duration()))
	default:
		t.field("Preemption", "may act for it now, but finds no task that has to give way")
	}
	if wait.TooWide {
		t.field("Beware", "its slot is above its pool's fair share, so it can wait for as long as a heavier pool has a backlog")
	}
	if wait.StartsNow != nil {
		t.field("Sooner", "with "+slotFlagsText(*wait.StartsNow, slot)+" it starts now")
	}
}

func aheadText(wait client.Wait) string {
	if wait.AheadJobs == 0 {
		return "no waiting job"
	}
	var named []string
	for _, job := range wait.Ahead {
		named = append(named, jobRefText(job))
	}
	if rest := wait.AheadJobs - len(named); rest > 0 {
		named = append(named, counted(rest, "other job"))
	}
	return strings.Join(named, ", ")
}

// slotFlagsText gives the flags that turn a slot into a smaller one.
func slotFlagsText(want, have client.Resources) string {
	var flags []string
	if want.VCores != have.VCores {
		flags = append(flags, "--vcores "+units.FormatVCores(thousandths(want.VCores)))
	}
	if want.MemoryMB != have.MemoryMB {
		flags = append(flags, "--memory "+units.FormatSize(want.MemoryMB))
	}
	if want.GPUs != have.GPUs {
		flags = append(flags, "--gpus "+rounded(want.GPUs, 0))
	}
	return strings.Join(flags, " ")
}

func estimateText(e *client.Estimate) string {
	const caveat = ", if nothing else is submitted"
	if e == nil {
		return "unknown"
	}
	earliest := roughDuration(e.Earliest.Duration())
	switch {
	case e.Latest == nil && e.Earliest == 0:
		return "unknown: it depends on jobs that have no time limit"
	case e.Latest == nil:
		return fmt.Sprintf("in %s at the earliest; the rest depends on jobs that have no time limit", earliest)
	case roughDuration(e.Latest.Duration()) == earliest:
		return "in " + earliest + caveat
	case e.Earliest == 0:
		return "within " + roughDuration(e.Latest.Duration()) + caveat
	}
	return fmt.Sprintf("in %s to %s%s", earliest, roughDuration(e.Latest.Duration()), caveat)
}
