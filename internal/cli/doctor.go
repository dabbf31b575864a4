package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/allot/allot/client"
)

// doctorTimeout makes a server that hangs a finding, too.
const doctorTimeout = 20 * time.Second

// How a check came out.
const (
	statusOK      = "ok"
	statusWarning = "warning" // it works, with less than it might
	statusProblem = "problem"
)

type finding struct {
	Check  string `json:"check"`
	Status string `json:"status"`
	Detail string `json:"detail"`
	Mend   string `json:"mend,omitempty"`
}

type findings []finding

func (f *findings) add(check, status, detail, mend string) {
	*f = append(*f, finding{check, status, detail, mend})
}

func newDoctorCommand() *cobra.Command {
	return withJSON(&cobra.Command{
		Use:   "doctor",
		Short: "Say what holds on this machine and what does not",
		Long: `Check the server, its configuration, and which limits hold in its slots. With no server,
try out slots on this machine, to say what one that you started would enforce.
The exit code is 1 if there is a problem; warnings leave it 0.`,
		Example: "  allot doctor",
		Args:    noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, cancel := context.WithTimeoutCause(cmd.Context(), doctorTimeout, fmt.Errorf("no answer in %s", doctorTimeout))
			defer cancel()
			var found findings
			found.examine(ctx)
			if err := show(cmd, found, printFindings); err != nil {
				return err
			}
			if slices.ContainsFunc(found, func(f finding) bool { return f.Status == statusProblem }) {
				return exitError{code: exitFailure}
			}
			return nil
		},
	})
}

func (f *findings) examine(ctx context.Context) {
	c, err := client.FromEnvironment()
	var status client.Status
	if err == nil {
		defer c.Close()
		status, err = c.Status(ctx)
	}
	switch {
	case errors.Is(err, client.ErrNoServer):
		f.add("server", statusWarning, err.Error(), "start one with `allot serve`; the lines below say what it would enforce")
		f.examineMachine(ctx)
	case err != nil:
		f.add("server", statusProblem, err.Error(), strings.TrimSpace(advice(err)))
	default:
		f.addServer(c, status)
		f.examineCaller(ctx, c)
		f.examineNodes(ctx, c)
	}
}

func (f *findings) addServer(c *client.Client, s client.Status) {
	f.add("server", statusOK, fmt.Sprintf("process %d at %s, up for %s", s.PID, c.Address(), elapsed(s.Started, time.Time{})), "")
	if s.Version != "" && s.Version != version() {
		f.add("version", statusWarning, fmt.Sprintf("the server is %s and this program is %s", s.Version, version()),
			"restart the server from the newer one; jobs carry on")
	}
	f.addUsers(s.MultiUser, s.User)
	switch drift := driftText(s.ConfigFile); {
	case drift == "":
		f.add("configuration", statusOK, fmt.Sprintf("version %d", s.ConfigVersion), "")
	case s.ConfigFile.Error != "":
		f.add("configuration", statusProblem, drift, "mend the file, and send the server SIGHUP")
	default:
		f.add("configuration", statusWarning, drift, "")
	}
	for _, warning := range s.Warnings {
		f.add("server", statusWarning, warning, "")
	}
}

func (f *findings) addUsers(root bool, user string) {
	if root {
		f.add("users", statusOK, "runs every user's jobs, each as its owner", "")
	} else {
		f.add("users", statusWarning, "not root, so it runs the jobs of "+user+" alone", "start the server as root to share it")
	}
}

func (f *findings) examineCaller(ctx context.Context, c *client.Client) {
	switch id, err := c.Whoami(ctx, "", ""); {
	case err != nil:
		f.add("you", statusProblem, err.Error(), "")
	case id.Placement == nil:
		f.add("you", statusWarning, "a job that names no pool is refused: "+id.Refusal, "see `allot whoami`")
	default:
		f.add("you", statusOK, fmt.Sprintf("%s; a job that names no pool lands in %s", id.User, id.Placement.Pool), "")
	}
}

func (f *findings) examineNodes(ctx context.Context, c *client.Client) {
	nodes, err := c.Nodes(ctx)
	if err != nil {
		f.add("node", statusProblem, err.Error(), "")
	}
	for _, node := range nodes {
		status := statusOK
		if node.State == "unreachable" {
			status = statusProblem
		}
		f.add("node", status, fmt.Sprintf("%s is %s, with %s", node.Name, node.State, slotText(node.Capacity)), "")
		f.addEnforcement(node.Enforcement)
	}
}

func (f *findings) addEnforcement(e client.Enforcement) {
	if len(e.Cgroups) > 0 {
		f.add("slots", statusOK, modeText(e.Mode)+", under "+e.Cgroups[0], "")
	}
	var last client.Control
	for _, c := range e.Controls {
		name := cmp.Or(map[string]string{
			"cpu": "CPU limit", "memory": "memory limit", "swap": "swap limit", "pids": "process limit",
			"freeze": "suspend", "kill": "kill of all processes",
		}[c.Feature], c.Feature)
		status, detail := statusWarning, "not enforced"
		switch c.By {
		case "kernel":
			status, detail = statusOK, "enforced by the kernel"
		case "watching":
			detail = "enforced by watching processes"
		}
		if c.Why != "" && c.Why != last.Why { // one cause often lies behind them all
			f.add(name, status, detail+": "+c.Why, c.Mend)
		} else {
			f.add(name, status, detail, "")
		}
		last = c
	}
}

func printFindings(w io.Writer, found findings) {
	t := newTable()
	for _, f := range found {
		t.add(f.Status, f.Check, f.Detail)
		if f.Mend != "" {
			t.add("", "", "To mend: "+f.Mend)
		}
	}
	t.print(w)
}
