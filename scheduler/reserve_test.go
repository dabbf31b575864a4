package scheduler_test

import (
	"testing"
	"time"

	"github.com/allot/allot/pools"
	"github.com/allot/allot/scheduler"
)

func capped(vcores int64) pools.Spec {
	return pools.Spec{Name: "capped", Max: pools.Limits{pools.VCores: pools.Amount(vcores * pools.VCore)}}
}

func unsuspendable(j *scheduler.Job) { j.Mode = pools.Requeue }

func TestABorrowerIsSuspendedTheMomentTheReservedJobCanStart(t *testing.T) {
	for _, pool := range []pools.Spec{low, capped(8)} {
		s := tell(t, pool)
		s.submit(pool.Name, slot(6, 1)).decide()
		s.submit(pool.Name, slot(8, 1), by("bob")).then()
		s.after(time.Second).submit(pool.Name, slot(2, 1), by("cat"), unsuspendable).then()
		s.waits(3, "the free room is reserved for job 2, which is ahead of it")
		s.submit(pool.Name, slot(2, 1), by("cat")).then("start 4.0 on n with 2000")
		s.after(time.Hour).exit("1.0", scheduler.Succeeded).then(
			"ended 1.0: succeeded, again=false", "finished 1: succeeded", "resize 4.0 to 0, preemption=true", "start 2.0 on n with 8000")
	}
}

func TestALoanPassesToAJobThatComesAheadOfTheLender(t *testing.T) {
	s := tell(t, low, pools.Spec{Name: "other"})
	s.submit("low", slot(6, 1)).decide()
	s.submit("low", slot(8, 1), by("bob")).submit("low", slot(2, 1), by("cat")).then("start 3.0 on n with 2000")
	s.after(time.Minute).submit("other", slot(8, 1), by("dan")).then()
	s.after(time.Minute).exit("1.0", scheduler.Succeeded).then(
		"ended 1.0: succeeded, again=false", "finished 1: succeeded", "resize 3.0 to 0, preemption=true", "start 4.0 on n with 8000")
}

func TestANodeKeepsForAJobOnlyWhatIsLeftUnderItsMax(t *testing.T) {
	s := tell(t, pools.Spec{Name: "light", Weight: new(0.1)}, capped(4))
	s.submit("capped", slot(3, 1)).decide()
	s.submit("capped", slot(4, 1), by("bob")).then()
	s.submit("light", slot(1, 1), by("cat"), tasks(9), unsuspendable).decide()
	if status, _ := s.Job(3); status.Running != 4 {
		t.Fatalf("the other pool runs %d tasks, not 4", status.Running)
	}
}

func TestAPoolAtItsMaxKeepsNothingIdleForAJobThatItsOwnExitsMakeRoomFor(t *testing.T) {
	s := tell(t, pools.Spec{Name: "light", Weight: new(0.1)}, capped(3))
	s.submit("capped", slot(2, 1), tasks(2)).decide()
	s.submit("light", slot(1, 1), by("cat"), tasks(9), unsuspendable).decide()
	if status, _ := s.Job(2); status.Running != 6 {
		t.Fatalf("the other pool runs %d tasks, not 6", status.Running)
	}
}

func TestATimedBorrowerMustEndBeforeTheTasksInTheWay(t *testing.T) {
	s := tell(t, low)
	s.submit("low", slot(6, 1), limit(time.Hour)).decide()
	s.submit("low", slot(8, 1), by("bob")).submit("low", slot(2, 1), by("cat"), limit(time.Hour), unsuspendable).then()
	s.submit("low", slot(2, 1), by("cat"), limit(time.Hour-time.Second), unsuspendable).then("start 4.0 on n with 2000")
}

func TestALongLineOfHopelessJobsHidesNoClaim(t *testing.T) {
	s := tell(t, low, high, pools.Spec{Name: "safe", Protected: true})
	s.submit("safe", slot(4, 1)).submit("low", slot(1, 1), tasks(4)).decide()
	for range 40 {
		s.submit("high", slot(5, 1), by("bob"))
	}
	s.after(time.Second).submit("high", slot(1, 1), by("bob")).then("resize 2.3 to 0, preemption=true", "start 43.0 on n with 1000")
}
