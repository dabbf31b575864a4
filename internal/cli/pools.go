package cli

import (
	"cmp"
	"context"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/allot/allot/client"
)

// listing completes a command that takes no arguments and prints one list from the server.
func listing[T any](cmd *cobra.Command, fetch func(*client.Client, context.Context) ([]T, error), forPeople func(io.Writer, []T)) *cobra.Command {
	return showing(cmd, func(c *client.Client, ctx context.Context) ([]T, error) {
		list, err := fetch(c, ctx)
		return orEmpty(list), err
	}, forPeople)
}

// showing completes a command that takes no arguments, and shows what one call returns.
func showing[T any](cmd *cobra.Command, fetch func(*client.Client, context.Context) (T, error), forPeople func(io.Writer, T)) *cobra.Command {
	cmd.Args = noArguments
	cmd.RunE = withClient(func(cmd *cobra.Command, c *client.Client, _ []string) error {
		value, err := fetch(c, cmd.Context())
		if err != nil {
			return err
		}
		return show(cmd, value, forPeople)
	})
	return withJSON(cmd)
}

func newPoolsCommand() *cobra.Command {
	return listing(&cobra.Command{
		Use:   "pools",
		Short: "List the pools, with their shares and what they hold",
		Long: `List the pools. Amounts are vcores / memory. The steady share is what a pool is due when
all are busy; the fair share is what it is due now. The counts are of tasks.`,
		Example: "  allot pools\n  watch allot pools",
	}, (*client.Client).Pools, printPools)
}

func printPools(w io.Writer, all []client.Pool) {
	t := newTable("POOL", ">WEIGHT", "STEADY SHARE", "FAIR SHARE", "ALLOCATED", ">RUNNING", ">WAITING", ">SUSPENDED", ">PREEMPTIONS", "NOTE")
	for _, p := range all {
		weight := rounded(p.Weight, 3)
		if !strings.Contains(p.Name, ".") {
			weight = none
		}
		t.add(p.Name, weight, slotCell(p.SteadyShare), slotCell(p.FairShare), slotCell(p.Allocated),
			p.Running, p.Waiting, p.Suspended, p.Preemptions, poolNote(p))
	}
	t.print(w)
}

func poolNote(p client.Pool) string {
	var notes []string
	if p.Draining {
		notes = append(notes, "draining")
	}
	if p.ClaimsIn != nil {
		notes = append(notes, "starved")
		if *p.ClaimsIn > 0 {
			notes = append(notes, "preempts in "+roughDuration(p.ClaimsIn.Duration()))
		}
	}
	if p.Min != (client.Resources{}) {
		notes = append(notes, "min "+slotCell(p.Min))
	}
	if p.Max.VCores != nil || p.Max.MemoryMB != nil {
		vcores, memory := "any", "any"
		if p.Max.VCores != nil {
			vcores = rounded(*p.Max.VCores, 3)
		}
		if p.Max.MemoryMB != nil {
			memory = roughSize(float64(*p.Max.MemoryMB))
		}
		notes = append(notes, "max "+vcores+" / "+memory)
	}
	if !p.Preemptible {
		notes = append(notes, "protected")
	}
	return strings.Join(notes, ", ")
}

func newNodesCommand() *cobra.Command {
	return listing(&cobra.Command{
		Use:     "nodes",
		Short:   "List the machines, with their capacity and what they hold",
		Example: "  allot nodes",
	}, (*client.Client).Nodes, printNodes)
}

func printNodes(w io.Writer, nodes []client.Node) {
	t := newTable("NODE", "STATE", "CAPACITY", "ALLOCATED", ">TASKS", "SLOTS", "RESERVED FOR")
	for _, n := range nodes {
		reserved := none
		if n.ReservedFor != 0 {
			reserved = "job " + n.ReservedFor.String()
		}
		t.add(n.Name, n.State, slotCell(n.Capacity), slotCell(n.Allocated), n.Tasks, cmp.Or(modeText(n.Enforcement.Mode), none), reserved)
	}
	t.print(w)
}

func modeText(mode string) string {
	switch mode {
	case "v1", "v2":
		return "cgroup " + mode
	case "watch":
		return "watched, no cgroup"
	}
	return mode
}
