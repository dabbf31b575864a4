package simulate

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const oneNode = "nodes: [{vcores: 4, memory: 16GiB}]\n"

// contested has a task of low that must be killed, at 10 s, to make room for one of high.
func contested(low string) string {
	return oneNode + `jobs:
  - {name: l, user: l, memory: 12GiB, ` + low + `}
  - {name: h, user: h, groups: [h, high], at: 10s, memory: 12GiB, runs: 100s}`
}

func TestTasksBehaveAsTheScenarioSays(t *testing.T) {
	for name, c := range map[string]struct {
		scenario string
		want     fields
	}{
		"ids follow arrival": {
			oneNode + "jobs: [{name: late, at: 5s, runs: 1s}, {name: refused, queue: high, runs: 1s}, {runs: 0s}]",
			fields{"refused.id": 1, "job3.id": 2, "late.id": 3, "job3.finished_s": 0, "refused.started_s": nil, "late.exit_code": 0},
		},
		"what happens at until is applied, and nothing after": {
			oneNode + "until: 1m\njobs: [{name: a, runs: 1m}, {name: b, at: 1m, runs: 1s}, {name: c, at: 61s, runs: 1s}, {name: d, runs: 1h}]",
			fields{
				"a.state": "succeeded", "b.started_s": 60, "b.finished_s": nil, "d.vcore_seconds": 60,
				"c.started_s": nil, "c.reason": "it is not submitted until 1m1s",
			},
		},
		"work that ends at its limit succeeds": {
			oneNode + "jobs: [{name: a, runs: 1m, time: 1m}, {name: b, runs: 61s, time: 1m}, {name: c, runs: 62s, time: 1m, exit_delay: 5s}]",
			fields{"a.state": "succeeded", "b.state": "timed_out", "b.finished_s": 60, "c.state": "timed_out"},
		},
		"a victim that obeys at once makes room at once": {
			contested("runs: 50s"), fields{"h.started_s": 10, "l.finished_s": 160, "l.vcore_seconds": 60},
		},
		"a victim gets no more than the grace": {
			contested("runs: 50s, exit_delay: 1h"), fields{"h.started_s": 25, "l.finished_s": 175},
		},
		"a victim that completes first has succeeded": {
			contested("runs: 20s, exit_delay: 1h"), fields{"h.started_s": 20, "l.finished_s": 20, "l.state": "succeeded"},
		},
		"a job may choose to fail":            {contested("runs: 50s, preemption: fail"), fields{"l.state": "preempted", "l.finished_s": 10}},
		"a job may choose never to be killed": {contested("runs: 50s, preemption: suspend"), fields{"h.started_s": 50}},
		"retries cover as many failures": {
			oneNode + "jobs: [{name: a, runs: 10s, fails: 2, retries: 2}, {name: b, runs: 10s, fails: 2, retries: 1}]",
			fields{"a.state": "succeeded", "a.finished_s": 30, "b.state": "failed", "b.finished_s": 20, "b.exit_code": 1},
		},
		"priority orders one user's jobs": {
			oneNode + "jobs: [{name: a, vcores: 4, runs: 10s}, {name: b, vcores: 4, runs: 10s, priority: 1}]",
			fields{"b.started_s": 0, "a.started_s": 10},
		},
		"GPUs are counted": {
			"nodes: [{vcores: 8, memory: 16GiB, gpus: 2}]\njobs: [{name: a, tasks: 3, gpus: 1, runs: 10s}, {name: b, gpus: 3, runs: 1s}]",
			fields{"a.finished_s": 20, "a.gpu_seconds": 30, "b.state": "rejected"},
		},
		"a run that cannot end stops": {
			oneNode + "config: {pools: {low: {submit: everyone, max_running_jobs: 0}}}\njobs: [{name: a, runs: 1s}]",
			fields{"a.state": "waiting", "a.started_s": nil},
		},
		"nobody is an admin unless named": {
			oneNode + "config: {admins: {users: [ops]}}\njobs: [{name: a, user: root, queue: high, runs: 1s}, {name: b, user: ops, queue: high, runs: 1s}]",
			fields{"a.state": "rejected", "b.pool": "root.high"},
		},
	} {
		t.Run(name, func(t *testing.T) { expect(t, checked(t, load(t, c.scenario, Options{})), c.want) })
	}
}

func TestAScheduleSwitchesByTheDateOfTheStart(t *testing.T) {
	const scenario = oneNode + `start: 2027-03-01T17:00:00+01:00
config:
  pools: {low: {submit: everyone, max_running_jobs: 0}, shut: {submit: everyone, max_running_jobs: 0}}
  schedule:
    time_zone: Europe/Paris
    sets: {night: {pools: {low: {max_running_jobs: 1}}}}
    switches: [{at: "19:00", set: night}, {at: "07:00", set: base}]
jobs: [{name: a, runs: 13h}, {name: b, runs: 1h}, {name: never, queue: shut, runs: 1h}]`
	expect(t, checked(t, load(t, scenario, Options{})), fields{"a.started_s": 2 * 3600, "b.started_s": 26 * 3600, "never.started_s": nil})
}

func TestTheSummaryCountsWaitsAndLostWork(t *testing.T) {
	got := checked(t, load(t, contested("runs: 50s, exit_delay: 5s"), Options{})).Summary
	low := Figures{
		Name: "root.low", Jobs: 1, MeanSlowdown: 3.3,
		VCoreSeconds: 65, Utilization: 0.0985, Preemptions: 1, Kills: 1, LostVCoreSeconds: 15,
	}
	high := Figures{
		Name: "root.high", Jobs: 1, MeanWait: 5, MedianWait: 5, P95Wait: 5, MeanSlowdown: 1.05,
		VCoreSeconds: 100, Utilization: 0.1515,
	}
	if diff := cmp.Diff([]Figures{high, low}, got.Pools); diff != "" {
		t.Error(diff)
	}
	if got.Elapsed != 165 || got.Total.Utilization != 0.25 || got.Total.P95Wait != 5 || got.Users[1].Kills != 1 {
		t.Errorf("got %+v", got)
	}
}

func TestAJobThatNeverStartsWaitsUntilTheEnd(t *testing.T) {
	result := checked(t, load(t, oneNode+"until: 1m\njobs: [{vcores: 4, runs: 1h}, {vcores: 4, at: 10s, runs: 1h}]", Options{}))
	if got := result.Summary.Total; got.Unstarted != 1 || got.P95Wait != 50 || result.Jobs[1].Reason == "" {
		t.Errorf("got %+v, with the reason %q", got, result.Jobs[1].Reason)
	}
}

func TestRunsRepeatExactlyAndReportProgress(t *testing.T) {
	w := load(t, oneNode+"jobs: [{user: a, tasks: 900, runs: 7s}, {user: b, groups: [b, high], at: 9s, tasks: 900, vcores: 1.5, runs: 3s}]", Options{})
	var seen []float64
	result, err := Run(t.Context(), w, func(done float64) { seen = append(seen, done) })
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(checked(t, w), result); diff != "" {
		t.Error(diff)
	}
	if len(seen) < 2 || !slices.IsSorted(seen) || seen[0] <= 0 || slices.Max(seen) > 1 {
		t.Errorf("progress went %v", seen)
	}
	ctx, cancel := context.WithCancel(t.Context())
	if _, err := Run(ctx, w, func(float64) { cancel() }); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled run gave %v", err)
	}
}

func TestBadScenariosSayWhereAndWhy(t *testing.T) {
	for text, want := range map[string]string{
		"":                       "test:1: it is empty",
		"jobs: []":               `the key "nodes" is missing`,
		"nodes: []":              "test:1: nodes: there are none",
		"pools: {low: {}}":       "pass its file with --config",
		oneNode + "unitl: 1m":    `test:2: unknown key "unitl"; did you mean "until"?`,
		oneNode + "until: 9999w": "test:2: until: is over 100 years",
		oneNode + "start: noon":  "test:2: start: \"noon\" is not a date",
		oneNode + "config:\n  pools: {a: {wieght: 1}}":    `test:3: config.pools.a: unknown key "wieght"; did you mean "weight"?`,
		oneNode + "jobs:\n- {runs: 1s}\n- {run: 1s}":      `test:4: jobs[1]: unknown key "run"; did you mean "runs"?`,
		oneNode + "jobs: [{}]":                            `the key "runs" is missing`,
		oneNode + "jobs: [{runs: 1s, memory: 4096}]":      "jobs[0].memory",
		oneNode + "jobs: [{runs: 1s, at: -1s}]":           "jobs[0].at",
		oneNode + "jobs: [{runs: 1s, tasks: 0}]":          "jobs[0].tasks: must be above 0",
		oneNode + "jobs: [{runs: 1s, vcores: 0}]":         "jobs[0].vcores: must be above 0",
		oneNode + "jobs: [{runs: 1s, tasks: 20000000}]":   "at most 10000000",
		oneNode + "jobs: [{runs: 1s, preemption: fial}]":  `did you mean "fail"?`,
		"nodes: [{count: 2e9, vcores: 1, memory: 1G}]":    "more than 200000 nodes",
		"nodes: [{vcores: 1, memory: 1G, gpus: 2e9}]":     "or 2000000 GPUs",
		"nodes: [{count: 9, vcores: 1e9, memory: 1G}]":    "nodes[0]",
		"nodes: [{count: 9999, vcores: 1, memory: 900T}]": "the cluster comes to more than",
		"\x1f\x8b\x08": "it cannot be unpacked",
	} {
		if _, err := Parse("test", []byte(text), Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}
