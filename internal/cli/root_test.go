//go:build linux

package cli

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/allot/allot/client"
)

// withoutServer runs a command line at an address where nothing listens.
func withoutServer(t *testing.T, stdin string, args ...string) (stdout, stderr string, code int) {
	t.Helper()
	t.Setenv(client.EnvAddress, client.SocketAddress(t.TempDir()))
	var out, errs strings.Builder
	code = execute(t.Context(), args, strings.NewReader(stdin), &out, &errs)
	return out.String(), errs.String(), code
}

func TestMistakesAreNamedWithTheirMend(t *testing.T) {
	for _, c := range []struct {
		line string
		code int
		want string
	}{
		{"jobs", 1, "Start one with `allot serve`"},
		{"submit true", 1, "Start one with `allot serve`"},
		{"sbumit true", 2, "did you mean submit?"},
		{"config shwo", 2, "did you mean show?"},
		{"run", 2, "needs a command"},
		{"run --memroy 1G true", 2, "did you mean --memory?"},
		{"run --cpus 2 true", 2, "did you mean --vcores?"},
		{"run --memory 512 true", 2, "--memory: "},
		{"run --memory 0 true", 2, "above 0"},
		{"run --vcores -1 true", 2, "--vcores: "},
		{"run --vcores NaN true", 2, "--vcores: "},
		{"run --time 90 true", 2, "--time: "},
		{"run --preemption never true", 2, "auto, suspend, requeue, fail"},
		{"submit --array 9-1 true", 2, "write 1-9"},
		{"submit --array 1-3,7 true", 2, "as in 1-100"},
		{"submit --array 1-99999999999 true", 2, "at most 10000000"},
		{"submit --retries -1 true", 2, "whole number"},
		{"submit --wait --dry-run true", 2, "--dry-run"},
		{"show", 2, "needs a job's id"},
		{"show 1 2", 2, `unexpected argument "2"`},
		{"cancel 1 x", 2, `"x" is not a job's id`},
		{"move 1", 2, "needs --queue"},
		{"jobs --state done", 2, "succeeded"},
		{"usage --by colour", 2, "user, pool"},
		{"usage --tz Mars/Olympus", 2, "not a time zone"},
		{"usage --since 2027-02-30", 2, "not a time"},
		{"usage --since 1d --until 2d", 2, "comes before"},
		{"config rollback latest", 2, "not a version"},
		{"pool set low", 2, "weight=8"},
	} {
		stdout, stderr, code := withoutServer(t, "", strings.Fields(c.line)...)
		if code != c.code || stdout != "" || !strings.Contains(stderr, c.want) {
			t.Errorf("allot %s: got code %d, %q and %q", c.line, code, stdout, stderr)
		}
	}
}

func TestConfigCheckNeedsNoServer(t *testing.T) {
	const greedy = "pools:\n  a: {submit: everyone, min: {vcores: 64}}\n"
	stdout, stderr, code := withoutServer(t, greedy, "config", "check", "--vcores", "8", "-")
	if code != 0 || !strings.Contains(stdout, "is valid") || !strings.Contains(stderr, "warning") {
		t.Errorf("got code %d, %q and %q", code, stdout, stderr)
	}
	stdout, stderr, code = withoutServer(t, "pols: {}", "config", "check", "--json", "-")
	if code != 1 || !strings.Contains(stdout, `"valid": false`) || !strings.Contains(stderr, "pools") {
		t.Errorf("got code %d, %q and %q", code, stdout, stderr)
	}
}

func TestFlagsAfterTheCommandAreTheCommands(t *testing.T) {
	for _, line := range []string{"-q high ls -q --help -- x", "-q high -- ls -q --help -- x"} {
		cmd := newSubmitCommand()
		err := cmd.ParseFlags(strings.Fields(line))
		if got := strings.Join(cmd.Flags().Args(), " "); err != nil || got != "ls -q --help -- x" {
			t.Errorf("%s left %q, %v", line, got, err)
		}
	}
}

func TestEveryCommandHasHelpWithAnExample(t *testing.T) {
	var check func(*cobra.Command)
	check = func(cmd *cobra.Command) {
		if cmd.Short == "" || cmd.Example == "" && !cmd.Hidden && !cmd.HasSubCommands() {
			t.Errorf("%s lacks a summary or an example", cmd.CommandPath())
		}
		for _, child := range cmd.Commands() {
			check(child)
		}
	}
	check(newRootCommand())
}

func TestProgramsAreFoundAsAShellFindsThem(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, mode := range map[string]os.FileMode{
		"first/shadowed": 0o644, "second/shadowed": 0o755, "first/data": 0o644, "first/folder/x": 0o755, "here": 0o755,
	} {
		if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, nil, mode); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PATH", "first:missing:second")
	for name, want := range map[string]struct {
		code int
		text string
	}{
		"shadowed": {}, "./here": {},
		"data": {126, "chmod +x"}, "./first": {126, "directory"},
		"folder": {127, "not found"}, "./nothing": {127, "no such file"}, "": {127, "not found"},
		"here": {127, "did you mean ./here?"}, "ls | wc": {127, "sh -c"}, "A=1": {127, "env"},
	} {
		err := findProgram(name)
		exit, _ := errors.AsType[exitError](err)
		if (err == nil) != (want.code == 0) || exit.code != want.code || !strings.Contains(exit.Error(), want.text) {
			t.Errorf("%q gave code %d: %v", name, exit.code, err)
		}
	}
}
