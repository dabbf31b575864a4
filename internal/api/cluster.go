//go:build linux

package api

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"

	"go.uber.org/zap"

	"github.com/allot/allot/client"
	"github.com/allot/allot/internal/config"
	"github.com/allot/allot/internal/protocol"
	"github.com/allot/allot/internal/server"
	"github.com/allot/allot/internal/view"
	"github.com/allot/allot/pools"
)

// maxGreeted is how many pools the start-up text names.
const maxGreeted = 8

func (a *api) listPools(c *call) error {
	shown, err := a.server.Pools()
	if err != nil {
		return err
	}
	return c.ok(shown)
}

func (a *api) listNodes(c *call) error {
	nodes, err := a.server.Nodes()
	if err != nil {
		return err
	}
	return c.ok(mapped(nodes, func(n server.Node) client.Node {
		shown, e := view.Node(n.NodeStatus), n.Worker.Enforcement
		if shown.WorkerPID = n.Worker.PID; !n.Reachable {
			shown.State, shown.WorkerPID = "unreachable", 0
		}
		shown.Enforcement = client.Enforcement{
			Mode: string(e.Mode), Cgroups: e.Cgroups,
			Controls: mapped(e.Controls, func(c protocol.Control) client.Control {
				return client.Control{Feature: string(c.Feature), By: string(c.By), Why: c.Why, Mend: c.Mend}
			}),
		}
		return shown
	}))
}

func totals(nodes []server.Node) (capacity, allocated pools.Resources) {
	for _, n := range nodes {
		capacity, allocated = capacity.Add(n.Capacity), allocated.Add(n.Allocated)
	}
	return capacity, allocated
}

func (a *api) status(c *call) error {
	nodes, err := a.server.Nodes()
	if err != nil {
		return err
	}
	capacity, allocated := totals(nodes)
	return c.ok(client.Status{
		Version: a.options.Version, PID: os.Getpid(), User: a.self.Name, MultiUser: a.multiUser(),
		StateDir: a.dir.Path, URL: a.doors.url(), Started: a.started.UTC(),
		Capacity: view.Resources(capacity), Allocated: view.Resources(allocated),
		ConfigVersion: a.server.Config().Record.Version, ConfigFile: a.server.ConfigFile(c.context()), Warnings: a.warnings(nodes),
	})
}

// warnings lists what an admin should know of the server as it runs.
func (a *api) warnings(nodes []server.Node) []string {
	capacity, _ := totals(nodes)
	all := mapped(a.server.Config().Warnings(capacity), config.Warning.String)
	for _, n := range nodes {
		machine := pools.Resources{VCores: n.Worker.Capacity.MilliCPU, Memory: n.Worker.Capacity.Memory / mebibyte}
		for r, harm := range []string{pools.VCores: "tasks may get less CPU than their slots say", pools.Memory: "the kernel may kill tasks that are within their limits"} {
			if r := pools.Resource(r); n.Capacity.Of(r) > machine.Of(r) {
				all = append(all, fmt.Sprintf("--%s gives out %s, but the machine has %s, so %s",
					r, r.Format(n.Capacity.Of(r)), r.Format(machine.Of(r)), harm))
			}
		}
		if !n.Reachable {
			all = append(all, "the worker is out of reach; tasks start once it is back")
		}
	}
	if barrier := a.dir.Barrier(); barrier != "" && a.multiUser() {
		all = append(all, fmt.Sprintf("other users cannot reach the socket; let them through with `chmod o+x %s`", barrier))
	}
	if a.doors.noTCP != "" {
		all = append(all, a.doors.noTCP)
	}
	return all
}

func (a *api) shutdown(c *call) error {
	a.log.Info("shutting down: cancelling every job and stopping the worker", zap.String("by", c.User))
	if err := a.server.Shutdown(c.User); err != nil {
		return err
	}
	return c.done()
}

// greet prints the start-up text, in one write.
func (a *api) greet(ctx context.Context, to io.Writer) {
	nodes, errNodes := a.server.Nodes()
	standing, errPools := a.server.Pools()
	if errNodes != nil || errPools != nil { // it has stopped already, and Serve says why
		return
	}
	var text strings.Builder
	fmt.Fprintln(&text, "Allot is serving.")
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	line := func(label, format string, args ...any) {
		fmt.Fprintf(table, "  %s\t%s\n", label, fmt.Sprintf(format, args...))
	}

	address := client.SocketAddress(a.dir.Path)
	line("Socket", "%s", address)
	if url := a.doors.url(); url != "" {
		line("API", "%s (with a token from `allot token create`)", url)
	}
	if a.multiUser() {
		line("Users", "everybody; each job runs as its owner")
	} else {
		line("Users", "%s alone; a server started as root serves everybody", a.self.Name)
	}
	capacity, _ := totals(nodes)
	line("Capacity", "%s", capacity)
	live := a.server.Config().Record
	line("Config", "version %d (%s)", live.Version, strings.TrimSpace(string(live.Source)+" "+live.File))
	line("Pools", "%s", leaves(standing))
	for _, n := range nodes {
		for i, sentence := range describeEnforcement(n.Worker.Enforcement) {
			line([]string{"Enforced", ""}[min(i, 1)], "%s", sentence)
		}
	}
	if root := standing[0]; root.Running+root.Waiting+root.Suspended > 0 {
		line("Tasks", "%d running, %d suspended and %d waiting, taken up from the last server", root.Running, root.Suspended, root.Waiting)
	}
	_ = table.Flush() // into memory

	warnings := a.warnings(nodes)
	if file := a.server.ConfigFile(ctx); file != nil && file.Differs {
		warnings = append(warnings, fmt.Sprintf("version %d stays in force, and differs from the file: %s", live.Version,
			cmp.Or(file.Error, "it has not changed since; to go back to it, run `allot config apply "+file.Path+"`")))
	}
	for _, warning := range warnings {
		fmt.Fprintln(&text, "Warning:", warning)
	}
	if usual, _ := client.DefaultStateDir(); usual != a.dir.Path {
		fmt.Fprintf(&text, "Clients find this server with: export %s=%s\n", client.EnvAddress, address)
	}
	fmt.Fprintln(&text, "Try: allot run -- hostname")
	_, _ = io.WriteString(to, text.String()) // nobody need be reading
}

func leaves(all []client.Pool) string {
	var named []string
	for _, p := range all {
		if p.Leaf {
			named = append(named, fmt.Sprintf("%s (weight %g)", p.Name, p.Weight))
		}
	}
	if len(named) > maxGreeted {
		named = append(named[:maxGreeted], fmt.Sprintf("and %d more", len(named)-maxGreeted))
	}
	return listed(named)
}

func describeEnforcement(e protocol.Enforcement) []string {
	var byKernel, rest []string
	for _, c := range e.Controls {
		switch c.By {
		case protocol.ByKernel:
			byKernel = append(byKernel, string(c.Feature))
		case protocol.ByWatching:
			rest = append(rest, fmt.Sprintf("%s by watching processes: %s", c.Feature, c.Why))
		default:
			rest = append(rest, fmt.Sprintf("%s is NOT enforced: %s", c.Feature, c.Why))
		}
	}
	if len(rest) > 0 {
		rest = append(rest, "`allot doctor` says how to get more")
	}
	if len(byKernel) == 0 {
		return rest
	}
	return append([]string{fmt.Sprintf("%s by the kernel (cgroup %s)", listed(byKernel), e.Mode)}, rest...)
}
