package view_test

import (
	"math"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/allot/allot/client"
	"github.com/allot/allot/internal/units"
	"github.com/allot/allot/internal/view"
	"github.com/allot/allot/pools"
	"github.com/allot/allot/scheduler"
)

func TestASlotSurvivesTheWire(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := pools.Resources{
			VCores: rapid.Int64Range(0, units.MaxVCores).Draw(t, "vcores"),
			Memory: rapid.Int64Range(0, units.MaxSize).Draw(t, "memory"),
			GPUs:   rapid.Int64Range(0, 64).Draw(t, "gpus") * pools.GPU,
		}
		if got, err := view.FromResources(view.Resources(want)); got != want || err != nil {
			t.Fatalf("got %v, %v", got, err)
		}
	})
}

func TestImpossibleSlotsAreRefused(t *testing.T) {
	for _, r := range []client.Resources{
		{VCores: -1}, {VCores: 0.0001}, {VCores: 1e30}, {VCores: math.NaN()},
		{MemoryMB: -1}, {MemoryMB: math.MaxInt64}, {GPUs: 0.5}, {GPUs: -1}, {GPUs: math.Inf(1)}, {GPUs: math.NaN()},
	} {
		if got, err := view.FromResources(r); err == nil {
			t.Errorf("%+v became %v", r, got)
		}
	}
}

func TestAPoolShowsOnlyTheLimitsThatItHas(t *testing.T) {
	limit := pools.NoLimit
	limit.VCores = 1500
	pool := &pools.Pool{Name: "root.low", Weight: 5}
	got := view.Pools([]scheduler.PoolStatus{{Pool: pool, Max: limit, ClaimsAt: scheduler.Never}}, 0)
	want := []client.Pool{{Name: "root.low", Weight: 5, Leaf: true, Max: client.Limits{VCores: new(1.5)}}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestAWaitIsShownInWholeUnitsAndFromNow(t *testing.T) {
	const now = scheduler.Time(time.Minute)
	find := func(id scheduler.JobID) (scheduler.JobStatus, bool) {
		return scheduler.JobStatus{ID: id, User: "ann", Pool: "root.high"}, id == 3
	}
	if got := view.Wait(scheduler.Wait{}, now, find); got != nil {
		t.Errorf("a job that runs shows %+v", got)
	}
	got := view.Wait(scheduler.Wait{
		Code: scheduler.NoNodeFits, Resource: pools.VCores, Need: 4000, Free: 2500,
		Ahead: []scheduler.JobID{3, 4}, AheadJobs: 2, ClaimsAt: now - 1, StartsNow: pools.Resources{VCores: 2500, Memory: 64},
	}, now, find)
	want := &client.Wait{
		Code: "no_node_fits", Message: got.Message, Resource: "vcores", Need: 4, Free: 2.5,
		Ahead: []client.JobRef{{ID: 3, User: "ann", Pool: "root.high"}}, AheadJobs: 2,
		ClaimsIn: new(client.Seconds(0)), StartsNow: &client.Resources{VCores: 2.5, MemoryMB: 64},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestAJobThatNeverRanHasNoExitCode(t *testing.T) {
	job := scheduler.Job{ID: 1, Tasks: 2}
	if got := view.FinishedJob(job, scheduler.Cancelled, 0, scheduler.Progress{}); got.ExitCode != nil {
		t.Errorf("got code %d", *got.ExitCode)
	}
	got := view.FinishedJob(job, scheduler.Failed, 3, scheduler.Progress{Next: 2, Succeeded: 1, Failed: 1})
	if got.State != client.Failed || got.ExitCode == nil || *got.ExitCode != 3 || got.Succeeded != 1 {
		t.Errorf("got %+v", got)
	}
}
