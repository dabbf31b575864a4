package cli

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/allot/allot/client"
	"github.com/allot/allot/internal/config"
	"github.com/allot/allot/internal/simulate"
)

type simulateFlags struct {
	options simulate.Options
	config  string
	history time.Duration
}

func newSimulateCommand() *cobra.Command {
	var f simulateFlags
	cmd := &cobra.Command{
		Use:   "simulate {FILE | --history DURATION}",
		Short: "Try a policy on a scenario, a trace or this server's own history",
		Long: `Run the real scheduler on virtual time, and show the state at the end, the waits, the
utilisation and what preemption cost. Nothing runs and nothing changes.

FILE is a trace in the Standard Workload Format, or a scenario in YAML or JSON:

  nodes: [{count: 10, vcores: 44, memory: 176GiB}]
  until: 10m
  jobs:
    - {name: big, user: ann, tasks: 1000, vcores: 1, memory: 1GiB, runs: 1h}
    - {name: urgent, user: bob, groups: [bob, high], at: 30s, tasks: 100, runs: 5m}

--history replays the server's jobs under today's policy, and beside it under the one that
--config, --scale and --map describe. It is for admins.`,
		Example: `  allot simulate scenario.yaml
  allot simulate KTH-SP2.swf.gz --scale 1.2
  allot simulate trace.swf --config allot.yaml --map 2=high --map '*=low'
  allot simulate --history 14d --config new.yaml`,
		Args: arguments(0, 1, ""),
		RunE: f.simulate,
	}
	flags := cmd.Flags()
	flags.StringVar(&f.config, "config", "", "the `FILE` of the policy to try: YAML, or YARN's XML")
	flags.Var(durationFlag(&f.history), "history", "replay the jobs that the server was given over this long")
	flags.Var(parsed(&f.options.Scale, "FACTOR", parseScale), "scale", "multiply the vcores and memory of every node")
	flags.Var(vcoresFlag(&f.options.VCores), "vcores", "the size of a trace's machine (default: as in its header)")
	flags.Var(parsed(&f.options.Pools, "GROUP=POOL", f.addGroupPools), "map",
		"send a group's jobs to a pool, whatever the rules say; * is every other group")
	return withJSON(cmd)
}

func parseScale(text string) (float64, error) {
	factor, err := strconv.ParseFloat(text, 64)
	if err != nil || !(factor >= 0.001 && factor <= 1e6) {
		return 0, fmt.Errorf("%q is not a factor from 0.001 to 1000000; write 1.5 for half as much again", text)
	}
	return factor, nil
}

// addGroupPools adds to the pairs of earlier --map flags.
func (f *simulateFlags) addGroupPools(text string) (map[string]string, error) {
	byGroup := f.options.Pools
	if byGroup == nil {
		byGroup = map[string]string{}
	}
	for pair := range strings.SplitSeq(text, ",") {
		group, pool, _ := strings.Cut(strings.TrimSpace(pair), "=")
		if group == "" || pool == "" {
			return nil, fmt.Errorf("%q is not GROUP=POOL; write it like 2=high", pair)
		}
		if byGroup[group] != "" {
			return nil, fmt.Errorf("group %q is given twice; keep one", group)
		}
		byGroup[group] = pool
	}
	return byGroup, nil
}

func (f *simulateFlags) simulate(cmd *cobra.Command, args []string) (err error) {
	if (len(args) == 1) == (f.history > 0) {
		return usageError(cmd, "`%s` needs either a FILE or --history", cmd.CommandPath())
	}
	if cmd.Flags().Changed("config") {
		if f.options.Config, err = config.Load(f.config); err != nil {
			return err
		}
	}
	if f.history > 0 {
		return withClient(f.compare)(cmd, args)
	}
	workload, err := simulate.Load(args[0], f.options)
	if err != nil {
		return err
	}
	warnOfPolicy(cmd, workload)
	result, err := play(cmd, "simulating", workload)
	if err != nil {
		return err
	}
	return show(cmd, result, func(w io.Writer, result *simulate.Result) {
		if !workload.IsLog {
			printEndState(w, result)
		}
		printSummary(w, result.Summary)
	})
}

// comparison is a history under two policies.
type comparison struct {
	Since time.Time        `json:"since"`
	Until time.Time        `json:"until"`
	Today simulate.Summary `json:"today"`
	New   simulate.Summary `json:"new"`
}

func (f *simulateFlags) compare(cmd *cobra.Command, c *client.Client, _ []string) error {
	history, err := c.History(cmd.Context(), time.Now().Add(-f.history))
	if err != nil {
		return err
	}
	live, err := c.Config(cmd.Context(), 0)
	if err != nil {
		return err
	}
	policy, err := config.Parse("the server's configuration", []byte(live.Text))
	if err != nil {
		return err
	}
	if f.options.Config == nil {
		f.options.Config = policy
	}
	today, err := simulate.FromHistory(history, simulate.Options{Config: policy})
	if err != nil {
		return err
	}
	tried, err := simulate.FromHistory(history, f.options)
	if err != nil {
		return err
	}
	warnOfPolicy(cmd, tried)
	before, err := play(cmd, "today's policy", today)
	if err != nil {
		return err
	}
	after, err := play(cmd, "the new policy", tried)
	if err != nil {
		return err
	}
	return show(cmd, comparison{history.Since, history.Until, before.Summary, after.Summary}, printComparison)
}

func warnOfPolicy(cmd *cobra.Command, workload *simulate.Workload) {
	warn(cmd.ErrOrStderr(), words(workload.Config.Warnings(workload.Capacity())))
}

// play runs a workload, with a progress bar on a terminal if that takes a while.
func play(cmd *cobra.Command, label string, workload *simulate.Workload) (*simulate.Result, error) {
	if !isTerminal(cmd.ErrOrStderr()) {
		return simulate.Run(cmd.Context(), workload, nil)
	}
	bar := progressBar{w: cmd.ErrOrStderr(), label: label, due: time.Now().Add(500 * time.Millisecond)}
	defer bar.erase()
	return simulate.Run(cmd.Context(), workload, bar.draw)
}

type progressBar struct {
	w     io.Writer
	label string
	due   time.Time // for the next drawing
	drawn bool
}

func (b *progressBar) draw(done float64) {
	const width = 30
	if now := time.Now(); !now.Before(b.due) {
		b.due, b.drawn = now.Add(100*time.Millisecond), true
		fmt.Fprintf(b.w, "\r%s [%-*s] %3.0f%%", b.label, width, strings.Repeat("=", int(done*width)), 100*done)
	}
}

func (b *progressBar) erase() {
	if b.drawn {
		fmt.Fprint(b.w, "\r\x1b[K")
	}
}
