//go:build linux

package e2e

import (
	"os"
	"strings"
	"testing"
)

func TestBadInputGetsAClearErrorAndChangesNothing(t *testing.T) {
	t.Parallel()
	s := serve(t)
	s.write("misspelt.yaml", "pools:\n  low:\n    wieght: 5\n")
	s.write("bad-value.yaml", "pools:\n  low:\n    max: {memory: lots}\n")
	s.write("empty.yaml", "")
	s.write("data.txt", "")
	for command, want := range map[string]struct {
		code  int
		parts string
	}{
		"config check misspelt.yaml":                           {1, "misspelt.yaml:3|wieght|weight"},
		"config apply misspelt.yaml":                           {1, "misspelt.yaml:3|wieght|weight"},
		"config apply bad-value.yaml":                          {1, "bad-value.yaml:3|lots"},
		"config apply empty.yaml":                              {1, "empty"},
		"config apply missing.yaml":                            {1, "missing.yaml"},
		"config rollback 99":                                   {1, "99"},
		"pool set low wieght=3":                                {1, "wieght|weight"},
		"pool remove lwo --yes":                                {1, "lwo|low"},
		"serve --state-dir new --config misspelt.yaml":         {1, "misspelt.yaml:3|wieght|weight"},
		"serve --state-dir new --listen nonsense":              {1, "nonsense"},
		"serve --state-dir new --memory 512":                   {2, "--memory|512"},
		"serve --listen 127.0.0.1:0 --state-dir " + s.stateDir: {1, "already running|" + s.stateDir},
		"submit -q hihg true":                                  {1, "hihg|high"},
		"run -q hihg true":                                     {125, "hihg|high"},
		"submit --vcores 3 --memory 1G true":                   {1, "3 vcores|2 vcores"},
		"submit --memory 3900M -q engine true":                 {1, "root.engine|2 GiB"},
		"submit --gpus 1 true":                                 {1, "GPU"},
		"submit no-such-program":                               {127, "no-such-program|not found"},
		"run -- no-such-program":                               {127, "no-such-program|not found"},
		"run ./data.txt":                                       {126, "data.txt|not executable"},
		"show 99":                                              {1, "99"},
		"wait 99":                                              {1, "99"},
		"cancel 99":                                            {1, "99"},
		"logs 99":                                              {1, "99"},
		"whoami --user allot-e2e-nobody":                       {1, "allot-e2e-nobody"},
		"token revoke nonsense":                                {1, "no token with that id|allot token list"},
	} {
		t.Run(command, func(t *testing.T) {
			got := s.in(t).allot(strings.Fields(command)...).exits(want.code, strings.Split(want.parts, "|")...)
			expectEqual(t, "stdout", got.stdout, "")
		})
	}
	expectEqual(t, "the jobs", s.ok("jobs", "--json"), "[]")
	expectEqual(t, "the number of versions", len(s.history()), 1)
	if _, err := os.Stat(s.path("new")); err == nil {
		t.Error("a server that did not start left a directory")
	}
	expectEqual(t, "a job's output", s.ok("run", "echo", "fine"), "fine")
}
