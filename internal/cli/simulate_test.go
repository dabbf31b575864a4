package cli

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/allot/allot/client"
	"github.com/allot/allot/internal/simulate"
)

// simulated runs allot simulate among some files, and returns its output with runs of spaces closed up.
func simulated(t *testing.T, args ...string) (stdout, stderr string, code int) {
	t.Helper()
	dir := t.TempDir()
	for name, text := range map[string]string{
		"scenario.yaml": `nodes: [{vcores: 4, memory: 16GiB}]
jobs:
  - {name: big, user: ann, vcores: 4, runs: 100s}
  - {name: "\e[2J", user: bob, groups: [bob, high], at: 10s, vcores: 4, runs: 30s}
  - {name: stranger, user: cy, queue: high, at: 20s, runs: 1s}`,
		"calm.yaml": "preemption: {enabled: false}",
		"trace": `; MaxProcs: 4
1 0 0 100 4 -1 -1 4 -1 -1 1 1 1 -1 -1 -1 -1 -1
2 10 200 30 4 -1 -1 4 -1 -1 1 2 2 -1 -1 -1 -1 -1`,
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	t.Chdir(dir)
	var out, errs strings.Builder
	code = execute(t.Context(), append([]string{"simulate"}, args...), strings.NewReader(""), &out, &errs)
	return strings.Join(strings.Fields(out.String()), " "), errs.String(), code
}

func expectSimulated(t *testing.T, args string, wanted ...string) {
	t.Helper()
	stdout, stderr, code := simulated(t, strings.Fields(args)...)
	for _, want := range wanted {
		if code != 0 || stderr != "" || !strings.Contains(stdout, want) {
			t.Errorf("simulate %s: no %q in\n%s\nwith code %d and %q", args, want, stdout, code, stderr)
		}
	}
}

func TestSimulateShowsTables(t *testing.T) {
	expectSimulated(t, "scenario.yaml", "At 2m10s:", "1 big ann root.low succeeded 4 / 4G 0s 0s 2m10s 1",
		`2 \x1b[2J bob root.high`, "rejected", "may not submit to root.high", "all 3 1 0 0s 0s 100% 1 0 0")
	expectSimulated(t, "scenario.yaml --config calm.yaml", "root.high 1 0 0 1m30s 1m30s")
	expectSimulated(t, "trace", "2 jobs over 2m10s on 4 vcores: 520 vcore-seconds", "simulated 45s", "recorded 1m40s")
	expectSimulated(t, "trace --scale 2", "on 8 vcores", "simulated 0s")
	expectSimulated(t, "trace --map 2=high --map *=medium", "root.high 1 0 0 0s", "root.medium 1")
}

func TestSimulateGivesJSON(t *testing.T) {
	stdout, _, code := simulated(t, "scenario.yaml", "--json")
	var result simulate.Result
	if err := json.Unmarshal([]byte(stdout), &result); err != nil || code != 0 || len(result.Jobs) != 3 {
		t.Fatalf("code %d, %v: %s", code, err, stdout)
	}
	if big, refused := result.Jobs[0], result.Jobs[2]; *big.FinishedAt != 130 || big.VCoreSeconds != 400 ||
		refused.State != client.Rejected || refused.StartedAt != nil || result.Pools[0].Name != "root" {
		t.Errorf("got %s", stdout)
	}
}

func TestSimulateRefusesBadArguments(t *testing.T) {
	for args, want := range map[string]string{
		"":                              "either a FILE or --history",
		"trace --history 1d":            "either a FILE or --history",
		"missing.yaml":                  "no such file",
		"calm.yaml":                     "calm.yaml:1: ",
		"trace --config scenario.yaml":  "scenario.yaml:1: ",
		"trace --scale NaN":             "not a factor",
		"trace --map high":              "not GROUP=POOL",
		"trace --map 1=low --map 1=low": "given twice",
	} {
		if stdout, stderr, code := simulated(t, strings.Fields(args)...); code == 0 || stdout != "" || !strings.Contains(stderr, want) {
			t.Errorf("simulate %s: code %d with %q, want %q", args, code, stderr, want)
		}
	}
}

func TestSimulateSetsTwoPoliciesSideBySide(t *testing.T) {
	since, slot := time.Now().Add(-time.Hour), client.Resources{VCores: 4, MemoryMB: 1024}
	job := func(id client.JobID, group string, at time.Duration, runs client.Seconds) client.HistoryJob {
		return client.HistoryJob{
			ID: id, User: group, Groups: []string{"staff", group}, State: client.Succeeded,
			Submitted: since.Add(at), Slot: slot, Tasks: 1, Runs: []client.Seconds{runs},
		}
	}
	replies := map[string]any{
		client.Prefix + "/config": client.Config{Text: "{}"},
		client.Prefix + "/history": client.History{
			Since: since, Until: since.Add(time.Hour), Nodes: []client.Resources{{VCores: 4, MemoryMB: 8192}},
			Jobs: []client.HistoryJob{job(1, "low", 0, 100), job(2, "high", 10*time.Second, 36)},
		},
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := json.NewEncoder(w).Encode(replies[r.URL.Path]); err != nil {
			t.Error(err)
		}
	}))
	defer server.Close()
	t.Setenv(client.EnvAddress, server.URL)
	t.Setenv(client.EnvToken, "token")

	expectSimulated(t, "--history 1h --config calm.yaml", "root.high 1 0 0 0s → 1m30s 0s → 1m30s 1% 0", "2.8% 1 → 0")
	expectSimulated(t, "--history 1h --scale 2", "1% → 0.5%")
	expectSimulated(t, "--history 1h --json", `"today": {`, `"new": {`)
}

func TestAProgressBarAppearsOnlyWhenDueAndLeavesNoTrace(t *testing.T) {
	var screen strings.Builder
	bar := progressBar{w: &screen, label: "simulating", due: time.Now().Add(time.Hour)}
	bar.draw(0.1)
	bar.erase()
	bar.due = time.Time{}
	bar.draw(0.5)
	bar.erase()
	if want := "\rsimulating [===============               ]  50%\r\x1b[K"; screen.String() != want {
		t.Errorf("got %q, want %q", screen.String(), want)
	}
}
