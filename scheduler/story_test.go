package scheduler_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/allot/allot/pools"
	"github.com/allot/allot/scheduler"
)

// story drives a scheduler by hand: events, then the decisions that must follow.
type story struct {
	*scheduler.State
	t     *testing.T
	now   scheduler.Time
	last  scheduler.JobID
	ended scheduler.Attempt            // the last to do so
	live  map[string]scheduler.Attempt // by "job.task"
}

func policy(t *testing.T, specs ...pools.Spec) scheduler.Config {
	tree, err := pools.NewTree(pools.Spec{Pools: specs})
	must(t, err)
	return scheduler.Config{Pools: tree, Preemption: scheduler.Preemption{Enabled: true, Utilization: 0.7}}
}

var (
	low  = pools.Spec{Name: "low", Weight: new(5.0)}
	high = pools.Spec{Name: "high", Weight: new(15.0), Threshold: new(1.0), Timeout: new(time.Duration(0))}
)

func slot(vcores, gib int64) pools.Resources {
	return pools.Resources{VCores: vcores * pools.VCore, Memory: gib * pools.GiB}
}

// tell begins a story on one node, n, of 8 vcores and 16 GiB.
func tell(t *testing.T, specs ...pools.Spec) *story {
	s := &story{State: scheduler.New(policy(t, specs...), 0, 0), t: t, live: map[string]scheduler.Attempt{}}
	s.SetNode(scheduler.Node{Name: "n", VCores: 8 * pools.VCore, Memory: 16 * pools.GiB})
	return s
}

func (s *story) after(d time.Duration) *story {
	s.now = s.now.Add(d)
	s.Advance(s.now)
	return s
}

func (s *story) try(pool string, slot pools.Resources, edits ...func(*scheduler.Job)) error {
	s.last++
	j := scheduler.Job{ID: s.last, User: "ann", Pool: pool, Slot: slot, Tasks: 1}
	for _, edit := range edits {
		edit(&j)
	}
	return s.Submit(j)
}

func (s *story) submit(pool string, slot pools.Resources, edits ...func(*scheduler.Job)) *story {
	s.t.Helper()
	must(s.t, s.try(pool, slot, edits...))
	return s
}

func tasks(n int) func(*scheduler.Job)           { return func(j *scheduler.Job) { j.Tasks = n } }
func by(user string) func(*scheduler.Job)        { return func(j *scheduler.Job) { j.User = user } }
func limit(d time.Duration) func(*scheduler.Job) { return func(j *scheduler.Job) { j.Limit = d } }

func (s *story) exit(task string, outcome scheduler.JobState) *story {
	s.Exit(scheduler.Exit{Attempt: s.live[task].ID, Outcome: outcome, At: s.now})
	return s
}

func (s *story) decide() (lines []string) {
	s.t.Helper()
	for _, d := range s.Decide() {
		line := strings.TrimSuffix(describe(d), ", preemption=false")
		if d.Kind == scheduler.Finished {
			line += ": " + string(d.Outcome)
		}
		if d.Kind == scheduler.Ended {
			s.ended = d.Attempt
		}
		lines = append(lines, line)
		s.live[fmt.Sprintf("%d.%d", d.Job, d.Attempt.Task.Index)] = d.Attempt
	}
	must(s.t, s.Check())
	return lines
}

func (s *story) then(want ...string) {
	s.t.Helper()
	if diff := cmp.Diff(want, s.decide()); diff != "" {
		s.t.Fatalf("at %v (-want +got):\n%s", time.Duration(s.now), diff)
	}
}

func (s *story) waits(id scheduler.JobID, because string) {
	s.t.Helper()
	if got := s.Reason(id).String(); got != because {
		s.t.Fatalf("job %d waits because %q, not %q", id, got, because)
	}
}

func TestAVictimGivesOnlyTheVCoresNeededAndItsTimeLimitSlows(t *testing.T) {
	s := tell(t, low, high)
	s.submit("low", slot(8, 1), limit(100*time.Second)).then("start 1.0 on n with 8000")
	s.after(20*time.Second).submit("high", slot(4, 1)).then("resize 1.0 to 4000, preemption=true", "start 2.0 on n with 4000")
	s.waits(1, "it was throttled to 4 vcores of its 8 vcores for job 2, and gets them back as they come free")
	s.after(40*time.Second).exit("2.0", scheduler.Succeeded).then("ended 2.0: succeeded, again=false", "finished 2: succeeded", "resize 1.0 to 8000")
	if wake := time.Duration(s.Wake()); wake != 120*time.Second {
		t.Fatalf("40 s at half speed should put the limit at 2m0s, not %v", wake)
	}
	s.after(time.Minute).then("stop 1.0: timed_out")
	s.exit("1.0", scheduler.Succeeded).then("ended 1.0: timed_out, again=false", "finished 1: timed_out")
}

func TestMemoryIsHandedOnOnlyOnceTheVictimHasGone(t *testing.T) {
	s := tell(t, low, high)
	s.submit("low", slot(1, 12)).then("start 1.0 on n with 1000")
	s.after(time.Second).submit("high", slot(1, 12)).then("stop 1.0: preempted")
	s.waits(2, "room is held for it, and the tasks in its way are stopping")
	s.after(time.Second).submit("low", slot(1, 5)).then()
	// It may only have saved its state, so code 0 is no success.
	s.exit("1.0", scheduler.Succeeded).then("ended 1.0: preempted, again=true", "start 2.0 on n with 1000")
	s.exit("2.0", scheduler.Succeeded).then("ended 2.0: succeeded, again=false", "finished 2: succeeded", "start 1.0 on n with 1000")
}

func TestAVictimThatEndedBeforeItsSignalKeepsItsOutcome(t *testing.T) {
	s := tell(t, low, high)
	s.submit("low", slot(1, 12)).decide()
	s.after(time.Second).submit("high", slot(1, 12)).then("stop 1.0: preempted")
	s.Exit(scheduler.Exit{Attempt: s.live["1.0"].ID, Outcome: scheduler.Succeeded, Undisturbed: true})
	s.then("ended 1.0: succeeded, again=false", "finished 1: succeeded", "start 2.0 on n with 1000")
}

func TestWhenTheClaimantGoesTheSuspendedResume(t *testing.T) {
	s := tell(t, low, high)
	s.submit("low", slot(4, 8), tasks(2)).decide()
	s.after(time.Second).submit("high", slot(8, 1)).then("stop 1.1: preempted", "resize 1.0 to 0, preemption=true")
	must(t, s.Cancel(2))
	s.then("finished 2: cancelled", "resize 1.0 to 4000")
}

func TestAnAttachedJobNeverRunsTwice(t *testing.T) {
	s := tell(t, low, high)
	s.submit("low", slot(1, 12), func(j *scheduler.Job) { j.Attached, j.Retries = true, 3 }).decide()
	s.after(time.Second).submit("high", slot(1, 12)).then("stop 1.0: preempted")
	s.exit("1.0", scheduler.Failed).then("ended 1.0: preempted, again=false", "finished 1: preempted", "start 2.0 on n with 1000")
}

func TestFailuresAreRetriedButRunningOutOfMemoryIsNot(t *testing.T) {
	s := tell(t, low)
	s.submit("low", slot(1, 1), tasks(2), func(j *scheduler.Job) { j.Retries = 1 }).decide()
	s.exit("1.0", scheduler.OutOfMemory).then("ended 1.0: out_of_memory, again=false")
	s.exit("1.1", scheduler.Failed).then("ended 1.1: failed, again=true", "start 1.1 on n with 1000")
	s.exit("1.1", scheduler.Lost).then("ended 1.1: lost, again=false", "finished 1: out_of_memory")
}

func TestATaskIsKilledOnlyOnceForAnotherUserOfItsPool(t *testing.T) {
	s := tell(t, high)
	s.submit("high", slot(1, 16)).decide()
	s.after(time.Second).submit("high", slot(1, 4), by("bob")).then("stop 1.0: preempted")
	s.exit("1.0", scheduler.Failed).decide()
	s.exit("2.0", scheduler.Succeeded).then("ended 2.0: succeeded, again=false", "finished 2: succeeded", "start 1.0 on n with 1000")
	s.after(time.Second).submit("high", slot(1, 4), by("cat")).then()
}

func TestUsersOfOnePoolWaitFiveSecondsOnlyIfNoWorkIsLost(t *testing.T) {
	patient := pools.Spec{Name: "p", Timeout: new(time.Minute)}
	s := tell(t, patient)
	s.submit("p", slot(8, 12)).decide()
	s.submit("p", slot(2, 1), by("bob")).submit("p", slot(1, 8), by("cat")).then()
	s.after(5*time.Second).then("resize 1.0 to 6000, preemption=true", "start 2.0 on n with 2000")
	s.after(54 * time.Second).then()
	s.after(time.Second).then("stop 1.0: preempted")
}

func TestAParentsMinIsClaimedForItsChildren(t *testing.T) {
	parent := pools.Spec{Name: "prod", Weight: new(0.0), MinTimeout: new(time.Duration(0)), Pools: []pools.Spec{{Name: "etl"}}}
	parent.Min[pools.VCores] = pools.Amount(2 * pools.VCore)
	s := tell(t, low, parent)
	s.submit("low", slot(8, 1)).decide()
	s.after(time.Second).submit("prod.etl", slot(1, 1), tasks(5)).then(
		"resize 1.0 to 6000, preemption=true", "start 2.0 on n with 1000", "start 2.1 on n with 1000")
}

func TestTiesGoToWhoeverHasUsedLessOfLate(t *testing.T) {
	s := tell(t, low)
	s.submit("low", slot(8, 1)).decide()
	s.after(time.Hour).exit("1.0", scheduler.Succeeded).submit("low", slot(8, 1), by("bob")).decide()
	// Three days on, ann's hour counts for less than bob's last ten minutes.
	s.exit("2.0", scheduler.Succeeded).after(72*time.Hour).submit("low", slot(8, 1), by("bob")).decide()
	s.after(10*time.Minute).exit("3.0", scheduler.Succeeded).submit("low", slot(8, 1), by("bob")).submit("low", slot(8, 1))
	s.then("ended 3.0: succeeded, again=false", "finished 3: succeeded", "start 5.0 on n with 8000")
}

func TestARemovedPoolDrainsWithItsOldProtection(t *testing.T) {
	s := tell(t, pools.Spec{Name: "old", Protected: true}, high)
	s.submit("old", slot(8, 1), tasks(2)).decide()
	s.Configure(policy(t, high))
	s.submit("high", slot(8, 1)).then()
	draining := func(p scheduler.PoolStatus) bool { return p.Draining && p.Pool.Name == "root.old" }
	if !slices.ContainsFunc(s.Pools(), draining) {
		t.Fatal("the pool is not shown as draining")
	}
	s.after(time.Second).exit("1.0", scheduler.Succeeded).decide()
	s.exit("2.0", scheduler.Succeeded).then("ended 2.0: succeeded, again=false", "finished 2: succeeded", "start 1.1 on n with 8000")
	s.exit("1.1", scheduler.Succeeded).decide()
	if len(s.Pools()) != 2 {
		t.Fatalf("the drained pool is still there: %+v", s.Pools())
	}
}

func TestAShrunkenNodeKillsNothingAndBlocksNobody(t *testing.T) {
	s := tell(t, low)
	s.submit("low", slot(6, 1), tasks(2)).decide()
	s.SetNode(scheduler.Node{Name: "n", VCores: 4 * pools.VCore, Memory: 16 * pools.GiB})
	s.submit("low", slot(1, 1)).then()
	s.waits(1, "it needs 6 vcores, and the node that comes closest now has only 4 vcores")
	s.exit("1.0", scheduler.Succeeded).then("ended 1.0: succeeded, again=false", "start 2.0 on n with 1000")
}

func TestAJobThatNoLongerFitsGivesUpItsPlaceAtAJobLimit(t *testing.T) {
	s := tell(t, pools.Spec{Name: "one", Jobs: pools.JobLimits{Running: new(1)}})
	s.submit("one", slot(8, 1), tasks(2)).submit("one", slot(1, 1)).then("start 1.0 on n with 8000")
	s.SetNode(scheduler.Node{Name: "n", VCores: 4 * pools.VCore, Memory: 16 * pools.GiB})
	s.then()
	s.exit("1.0", scheduler.Succeeded).then("ended 1.0: succeeded, again=false", "start 2.0 on n with 1000")
}

func TestRefusalsNameTheLimitAndChangeNothing(t *testing.T) {
	small := pools.Spec{Name: "small", Jobs: pools.JobLimits{Running: new(1), Waiting: new(1)}}
	small.Max[pools.Memory] = pools.Amount(2 * pools.GiB)
	s := tell(t, low, small)
	s.submit("small", slot(1, 1)).decide()
	s.submit("small", slot(1, 1)).submit("low", slot(1, 2)).then("start 3.0 on n with 1000")
	s.waits(2, "pool root.small is at its limit of 1 running jobs")
	for _, c := range []struct {
		err, kind error
		says      string
	}{
		{s.try("low", slot(9, 1)), scheduler.ErrNeverFits, "it needs 9 vcores but the largest node has 8 vcores; ask for less with --vcores"},
		{s.try("small", slot(1, 3)), scheduler.ErrNeverFits, `it needs 3 GiB but pool "root.small" has a max of 2 GiB; ask for less with --memory`},
		{s.try("small", slot(1, 1)), scheduler.ErrTooManyWaiting, `pool "root.small" takes 1`},
		{s.try("low", slot(1, 1), tasks(0)), scheduler.ErrBadJob, "it has 0 tasks"},
		{s.Move(3, "small"), scheduler.ErrNoRoom, `they hold 2 GiB and pool "root.small" has 1 GiB left`},
		{s.Cancel(99), scheduler.ErrNoJob, ""},
	} {
		if !errors.Is(c.err, c.kind) || !strings.Contains(c.err.Error(), c.says) {
			t.Errorf("got %v, want %v: %s", c.err, c.kind, c.says)
		}
	}
	s.then()
	must(t, s.Move(1, "low"))
	s.then("moved 1.0 to root.low", "start 2.0 on n with 1000")
}

func TestGPUsGoOutByIdentityAndStaySoAcrossARestore(t *testing.T) {
	gpus := scheduler.Node{Name: "n", VCores: 8 * pools.VCore, Memory: 16 * pools.GiB, GPUs: []string{"a", "b", "c"}}
	one := pools.Resources{VCores: 1, Memory: 1, GPUs: pools.GPU}
	s := tell(t, low)
	s.SetNode(gpus)
	s.submit("low", one, tasks(2)).decide()
	s.exit("1.0", scheduler.Succeeded).decide()
	s.State = s.Clone()
	s.submit("low", one.Times(2)).decide()
	if got := s.live["2.0"].GPUs; !slices.Equal(got, []string{"a", "c"}) {
		t.Fatalf("got GPUs %v beside a task that has %v", got, s.live["1.1"].GPUs)
	}
}

func TestAnExitThatIsReportedLateIsChargedUpToItsOwnTime(t *testing.T) {
	s := tell(t, low)
	s.submit("low", slot(1, 1), limit(time.Minute)).decide()
	s.after(time.Hour).Exit(scheduler.Exit{Attempt: s.live["1.0"].ID, Outcome: scheduler.Succeeded, At: scheduler.Time(30 * time.Second)})
	s.then("ended 1.0: succeeded, again=false", "finished 1: succeeded")
	if ended := s.ended.Since; ended != scheduler.Time(30*time.Second) {
		t.Fatalf("it is charged up to %v", time.Duration(ended))
	}
}

func TestWhySaysWhoIsAheadAndWhatWouldStartNow(t *testing.T) {
	s := tell(t, pools.Spec{Name: "p", Protected: true, Timeout: new(time.Minute)}, pools.Spec{Name: "q", Protected: true})
	s.submit("q", slot(5, 1)).decide()
	s.after(time.Second).submit("p", slot(6, 2)).submit("q", slot(4, 1)).then()
	want := scheduler.Wait{
		Code: scheduler.NoNodeFits, Need: 6000, Free: 3000, Reserved: true, TooWide: true,
		ClaimsAt: scheduler.Time(61 * time.Second), StartsNow: slot(3, 2),
	}
	if diff := cmp.Diff(want, s.Why(2)); diff != "" {
		t.Errorf("job 2 (-want +got):\n%s", diff)
	}
	if why := s.Why(3); !slices.Equal(why.Ahead, []scheduler.JobID{2}) || !why.StartsNow.IsZero() {
		t.Errorf("job 3 is behind job 2, whose room it cannot have, but: %+v", why)
	}
}

// fill adds nodes, and fills each with eight small tasks of low.
func (s *story) fill(nodes int) {
	for i := range nodes {
		s.SetNode(scheduler.Node{Name: fmt.Sprint("m", i), VCores: 8 * pools.VCore, Memory: 16 * pools.GiB})
	}
	s.submit("low", slot(1, 1), tasks(8*nodes)).decide()
}

func TestTheFewestVictimsAreFoundOnALargeCluster(t *testing.T) {
	s := tell(t, low, high)
	s.submit("low", slot(8, 1), by("bob")).decide()
	s.fill(600)
	s.after(time.Second).submit("high", slot(8, 1)).then("resize 1.0 to 0, preemption=true", "start 3.0 on n with 8000")
}

func TestAHopelessClaimOnALargeClusterRestsButANewTaskDoesNot(t *testing.T) {
	stubborn := low
	stubborn.Mode = pools.Suspend
	s := tell(t, stubborn, high)
	s.submit("low", slot(1, 1), tasks(8)).decide()
	s.fill(600)
	s.after(time.Second).submit("high", slot(1, 16)).then()
	s.submit("high", slot(1, 1))
	if got := s.decide(); len(got) != 2 {
		t.Fatalf("the small task should preempt at once, but: %v", got)
	}
	for range 3 {
		if s.Wake() == scheduler.Never {
			return
		}
		s.after(s.Wake().Sub(s.now)).then()
	}
	t.Fatal("it keeps waking, although nothing happens")
}

func TestAServiceKeepsItsRoomUntilItIsCancelled(t *testing.T) {
	s := tell(t, high, pools.Spec{Name: "engine", Weight: new(1.0), Protected: true})
	s.submit("engine", slot(4, 8), func(j *scheduler.Job) { j.Service = true }).then("start 1.0 on n with 4000")
	s.submit("high", slot(8, 1)).then()
	for _, outcome := range []scheduler.JobState{scheduler.Failed, scheduler.OutOfMemory, scheduler.Lost, scheduler.Succeeded} {
		s.after(time.Second).exit("1.0", outcome).then(fmt.Sprintf("ended 1.0: %s, again=true", outcome), "start 1.0 on n with 4000")
	}
	must(t, s.Cancel(1))
	s.then("stop 1.0: cancelled")
	s.exit("1.0", scheduler.Failed).then("ended 1.0: cancelled, again=false", "finished 1: cancelled", "start 2.0 on n with 8000")
}
