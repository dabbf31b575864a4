package simulate

import (
	"testing"
	"time"

	"github.com/allot/allot/client"
	"github.com/allot/allot/internal/config"
)

func TestAHistoryIsPlacedAfreshUnderEachPolicy(t *testing.T) {
	since := defaultStart()
	at := func(s int) time.Time { return since.Add(time.Duration(s) * time.Second) }
	slot := client.Resources{VCores: 4, MemoryMB: 1024}
	history := client.History{Since: since, Until: at(1000), Nodes: []client.Resources{{VCores: 4, MemoryMB: 8192}}, Jobs: []client.HistoryJob{
		{
			ID: 7, User: "ann", State: client.Cancelled, Submitted: at(0), Started: at(0), Finished: at(150),
			Slot: slot, Tasks: 50, Runs: []client.Seconds{100, 20},
		},
		{
			ID: 8, User: "bob", Groups: []string{"bob", "high"}, State: client.Succeeded, Submitted: at(10), Started: at(12), Finished: at(42),
			Slot: slot, Tasks: 1, Runs: []client.Seconds{30},
		},
		{ID: 9, User: "cy", State: client.Cancelled, Submitted: at(20), Slot: slot, Tasks: 1},
	}}
	replay := func(policy string) *Result {
		t.Helper()
		c, err := config.Parse("test", []byte(policy))
		if err != nil {
			t.Fatal(err)
		}
		w, err := FromHistory(history, Options{Config: c})
		if err != nil {
			t.Fatal(err)
		}
		return checked(t, w)
	}

	today := replay("{}")
	expect(t, today, fields{"8.pool": "root.high", "8.started_s": 10, "7.finished_s": 150, "7.vcore_seconds": 480})
	if got := today.Summary; got.Skipped != 1 || got.Elapsed != 1000 || got.Recorded.P95Wait != 2 {
		t.Errorf("got %+v", got)
	}
	expect(t, replay("{preemption: {enabled: false}, pools: {low: {submit: everyone}}}"), fields{"8.pool": "root.low", "8.started_s": 100})
}
