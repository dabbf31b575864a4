package cli

import (
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/allot/allot/client"
	"github.com/allot/allot/internal/units"
	"github.com/allot/allot/internal/view"
	"github.com/allot/allot/pools"
)

func newEngineCommand() *cobra.Command {
	group := newGroup("engine", "Start, stop and watch the analytics engine",
		newEngineStartCommand(), newEngineStopCommand(), newEngineStatusCommand(), newEngineCacheCommand(),
		newQueriesCommand(), newQueryCancelCommand(), newEnginePlanCommand())
	group.AddCommand(engineProcesses()...)
	return group
}

func newEngineStartCommand() *cobra.Command {
	var request client.EngineRequest
	var slot pools.Resources
	var noWait bool
	cmd := &cobra.Command{
		Use:   "start",
		Short: "Start the engine, and wait until it answers",
		Long: `Start the engine, as a job that runs until it is stopped. Its pool must not be preemptible,
and you must be allowed to submit there; no rule of placement applies. After a crash or a
reboot it is started again, and its room is held meanwhile.`,
		Example: `  allot engine start                          # a quarter of the machine
  allot engine start --vcores 8 --memory 32G --cache 0.6`,
		Args: noArguments,
		RunE: withClient(func(cmd *cobra.Command, c *client.Client, _ []string) error {
			request.Slot = view.Resources(slot)
			engine, err := c.StartEngine(cmd.Context(), request)
			if err != nil {
				return err
			}
			notes := engine.Notes
			if engine.State != client.EngineRunning && !noWait {
				for _, note := range notes {
					notify(cmd.ErrOrStderr(), "%s", note)
				}
				notify(cmd.ErrOrStderr(), "the engine (job %d) is %s: %s\nThis command waits for it. Ctrl-C leaves it queued; `allot engine stop` withdraws it.",
					engine.Job, engine.State, engine.Reason)
				if engine, err = c.AwaitEngine(cmd.Context()); err != nil {
					return err
				}
			}
			return show(cmd, engine, printEngineChange)
		}),
	}
	poolFlag(cmd, &request.Pool, "the `POOL` to run in (default engine)")
	flags := cmd.Flags()
	flags.Var(vcoresFlag(&slot.VCores), "vcores", "its vcores (default: a quarter of the machine's)")
	flags.Var(sizeFlag(&slot.Memory), "memory", "its memory (default: a quarter of the machine's)")
	flags.Var(parsed(&request.Cache, "FRACTION", parseFraction), "cache", "how much of that caches columns; queries work in the rest (default 0.8)")
	flags.BoolVar(&noWait, "no-wait", false, "return at once if it has to wait for room")
	return withJSON(cmd)
}

func parseFraction(text string) (float64, error) {
	fraction, err := strconv.ParseFloat(text, 64)
	if units.IsPercent(text) {
		fraction, err = units.ParsePercent(text)
		fraction /= 100
	}
	if within := fraction > 0 && fraction <= 1; err != nil || !within {
		return 0, fmt.Errorf("%q is not a fraction above 0; write it like 0.6 or 60%%", text)
	}
	return fraction, nil
}

// printEngineChange says how a start or a stop came out.
func printEngineChange(w io.Writer, e client.Engine) {
	for _, note := range e.Notes {
		say(w, "Note: %s.", note)
	}
	switch e.State {
	case client.EngineRunning:
		say(w, "The engine is running as job %d in %s, with %s: %s, %s of cache and %s of working memory.", e.Job, e.Pool, slotText(e.Slot),
			counted(e.Threads, "thread"), bytesText(e.CacheCapacity), bytesText(e.WorkingBudget))
	case client.EngineStopped:
		say(w, "The engine is stopped.")
	default:
		say(w, "The engine (job %d) is %s: %s", e.Job, e.State, e.Reason)
	}
}

func bytesText(n int64) string { return humanize.IBytes(uint64(n)) }

func newEngineStopCommand() *cobra.Command {
	return showing(&cobra.Command{
		Use:     "stop",
		Short:   "Stop the engine, and free its room",
		Long:    "Stop the engine, and free its room. Queries under way fail. Tables stay.",
		Example: "  allot engine stop",
	}, (*client.Client).StopEngine, printEngineChange)
}

func newEngineStatusCommand() *cobra.Command {
	return showing(&cobra.Command{
		Use:     "status",
		Short:   "Show where the engine stands",
		Example: "  allot engine status",
	}, (*client.Client).Engine, printEngine)
}

func printEngine(w io.Writer, e client.Engine) {
	t := newTable()
	t.add("State", e.State)
	t.field("Reason", e.Reason)
	if e.Job != 0 {
		t.add("Job", jobRefText(client.JobRef{ID: e.Job, User: e.User, Pool: e.Pool}))
		t.add("Slot", slotText(e.Slot))
		t.add("Restarts", e.Restarts)
		t.add("Queries", fmt.Sprintf("%d running, %d waiting", e.RunningQueries, e.WaitingQueries))
	}
	if e.State == client.EngineRunning {
		t.add("Process", fmt.Sprintf("%d, with %s, up for %s", e.PID, counted(e.Threads, "thread"), elapsed(e.Started, time.Time{})))
		t.add("Cache", bytesText(e.CacheBytes)+" of "+bytesText(e.CacheCapacity))
		t.add("Working memory", bytesText(e.WorkingBytes)+" of "+bytesText(e.WorkingBudget))
	}
	for _, note := range e.Notes {
		t.add("Note", note)
	}
	t.print(w)
}

func newEngineCacheCommand() *cobra.Command {
	return showing(&cobra.Command{
		Use:     "cache",
		Short:   "Show the engine's cache, by table and column",
		Long:    "Show the engine's cache, by table and column. What you may not read counts only in the total.",
		Example: "  allot engine cache",
	}, (*client.Client).EngineCache, printCache)
}

func printCache(w io.Writer, cache client.Cache) {
	if len(cache.Columns) > 0 {
		t := newTable("TABLE", "COLUMN", ">BYTES", ">ROWS", ">LAST USED")
		for _, c := range cache.Columns {
			t.add(c.Table, c.Column, bytesText(c.Bytes), humanize.Comma(c.Rows), elapsed(c.LastUsed, time.Time{})+" ago")
		}
		t.print(w)
	}
	say(w, "In all: %s of %s.", bytesText(cache.Bytes), bytesText(cache.Capacity))
}
