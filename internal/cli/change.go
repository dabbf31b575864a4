package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/allot/allot/client"
)

// changeFlags are what every change to the configuration takes.
type changeFlags struct{ client.ChangeOptions }

func (f *changeFlags) register(cmd *cobra.Command) *cobra.Command {
	flags := cmd.Flags()
	flags.BoolVar(&f.DryRun, "dry-run", false, "show the new shares and the jobs that would give way; change nothing")
	flags.BoolVarP(&f.ConfirmRemoval, "yes", "y", false, "confirm that pools are to be removed")
	flags.Var(parsed(&f.Base, "VERSION", parseVersion), "base-version", "refuse unless this is still the live version")
	return withJSON(cmd)
}

// make makes a change and reports it. On a terminal, it asks before pools are removed.
func (f *changeFlags) make(cmd *cobra.Command, send func(client.ChangeOptions) (client.ConfigChange, error)) error {
	change, err := send(f.ChangeOptions)
	if client.CodeOf(err) == client.CodeNeedsConfirmation {
		if !isTerminal(cmd.InOrStdin()) || !isTerminal(cmd.ErrOrStderr()) {
			return fmt.Errorf("%w\nTo confirm, add --yes", err)
		}
		if change, err = send(client.ChangeOptions{DryRun: true, Base: f.Base}); err != nil {
			return err
		}
		if !confirm(cmd, "Remove "+strings.Join(change.Removed, ", ")+"? Jobs there will finish, and new ones will be refused.") {
			return errors.New("nothing was changed")
		}
		// The answer holds only for the version that the question was about.
		change, err = send(client.ChangeOptions{ConfirmRemoval: true, Base: change.Version})
	}
	if err != nil {
		return err
	}
	warn(cmd.ErrOrStderr(), change.Warnings)
	change.Changes, change.Removed = orEmpty(change.Changes), orEmpty(change.Removed)
	change.Shares, change.Evictions = orEmpty(change.Shares), orEmpty(change.Evictions)
	return show(cmd, change, printChange)
}

func confirm(cmd *cobra.Command, question string) bool {
	fmt.Fprint(cmd.ErrOrStderr(), harmless(question), " [y/N] ")
	answer, _ := bufio.NewReader(cmd.InOrStdin()).ReadString('\n')
	return slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer)))
}

func printChange(w io.Writer, change client.ConfigChange) {
	if !change.Changed {
		say(w, "Nothing to change: version %d is the same.", change.Version)
		return
	}
	for _, line := range change.Changes {
		say(w, "%s", line)
	}
	fmt.Fprintln(w)
	printShareChanges(w, change.Shares)
	if len(change.Removed) > 0 {
		say(w, "Removed pools finish their jobs and take no more: %s.", strings.Join(change.Removed, ", "))
	}
	if !change.DryRun {
		say(w, "Version %d is live.", change.Version)
		return
	}
	printEvictions(w, change.Evictions)
	say(w, "Nothing was changed: version %d is still live.", change.Version)
}

func printShareChanges(w io.Writer, shares []client.ShareChange) {
	cell := func(before, after client.Resources) string {
		if before == after {
			return slotCell(after)
		}
		return slotCell(before) + " -> " + slotCell(after)
	}
	t := newTable("POOL", "STEADY SHARE (VCORES / MEM)", "FAIR SHARE NOW")
	for _, s := range shares {
		if s.SteadyBefore != s.SteadyAfter || s.FairBefore != s.FairAfter {
			t.add(s.Pool, cell(s.SteadyBefore, s.SteadyAfter), cell(s.FairBefore, s.FairAfter))
		}
	}
	if len(t.rows) == 1 {
		say(w, "No pool's share changes.")
		return
	}
	t.print(w)
	fmt.Fprintln(w)
}

func printEvictions(w io.Writer, evictions []client.Eviction) {
	if len(evictions) == 0 {
		say(w, "No job would give way.")
		return
	}
	t := newTable(">JOB", "USER", "POOL", ">TASKS", "WOULD BE", "FOR", ">AFTER")
	for _, e := range evictions {
		claimant := none
		if e.For != 0 {
			claimant = "job " + e.For.String()
		}
		t.add(e.Job.ID, e.Job.User, e.Job.Pool, e.Tasks, e.How, claimant, roughDuration(e.After.Duration()))
	}
	t.print(w)
	fmt.Fprintln(w)
}

func newPoolCommand() *cobra.Command {
	var set, remove changeFlags
	return newGroup("pool", "Change or remove one pool",
		set.register(&cobra.Command{
			Use:   "set NAME KEY=VALUE...",
			Short: "Change settings of a pool, and create it if need be",
			Long:  "Change settings of a pool, and create it if need be. The keys are those of the file, with\ndots between the levels. An empty value removes a setting.",
			Example: `  allot pool set low weight=8 max.vcores=75%
  allot pool set research weight=10 submit.groups=physics,biology
  allot pool set low max= --dry-run`,
			Args:              arguments(2, many, "a pool and a setting, as in `allot pool set low weight=8`"),
			ValidArgsFunction: firstArgument(completePools()),
			RunE: withClient(func(cmd *cobra.Command, c *client.Client, args []string) error {
				return set.make(cmd, func(o client.ChangeOptions) (client.ConfigChange, error) {
					return c.SetPool(cmd.Context(), client.PoolEdit{Pool: args[0], Settings: args[1:], ChangeOptions: o})
				})
			}),
		}),
		remove.register(&cobra.Command{
			Use:               "remove NAME",
			Short:             "Remove a pool; its jobs finish, and new ones are refused",
			Example:           "  allot pool remove research --yes",
			Args:              arguments(1, 1, "a pool"),
			ValidArgsFunction: firstArgument(completePools()),
			RunE: withClient(func(cmd *cobra.Command, c *client.Client, args []string) error {
				return remove.make(cmd, func(o client.ChangeOptions) (client.ConfigChange, error) {
					return c.RemovePool(cmd.Context(), args[0], o)
				})
			}),
		}))
}
