package simulate

import (
	"context"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/allot/allot/client"
	"github.com/allot/allot/scheduler"
)

func TestEstimates(t *testing.T) {
	between := func(earliest, latest client.Seconds) *client.Estimate {
		return &client.Estimate{Earliest: earliest, Latest: &latest}
	}
	const mine = "{vcores: 4, at: 100s, runs: 1h}"
	for name, c := range map[string]struct {
		ahead, job string
		typical    time.Duration
		want       *client.Estimate
	}{
		"nothing is known":        {"", mine, 0, nil},
		"a limit and its grace":   {"time: 600s", mine, 0, between(0, 515)},
		"a limit, a typical time": {"time: 600s", mine, 300 * time.Second, between(200, 515)},
		"a typical time":          {"", mine, 300 * time.Second, between(200, 500)},
		"past its typical time":   {"", mine, 10 * time.Second, between(0, 100)},
		"preemption will act":     {"", "{user: m, groups: [m, medium], at: 100s, runs: 1h}", 0, between(0, 60)},
		"a queue beyond the budget": {
			"tasks: 10000000, time: 1h, priority: 1", mine, 200 * time.Second, nil,
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRun(load(t, oneNode+"until: 100s\njobs: [{vcores: 4, runs: 1h, "+c.ahead+"}, "+c.job+"]", Options{}))
			playOut(t, r)
			got := Estimate(t.Context(), r.state.Clone(), r.now, 2, func(scheduler.JobID) time.Duration { return c.typical })
			if diff := cmp.Diff(c.want, got); diff != "" {
				t.Error(diff)
			}
			gone, cancel := context.WithCancel(t.Context())
			cancel()
			if Estimate(gone, r.state.Clone(), r.now, 2, nil) != nil || Estimate(t.Context(), r.state.Clone(), r.now, 99, nil) != nil {
				t.Error("an estimate for a caller who has gone, or for a job that does not exist")
			}
		})
	}
}
