package preemption_test

import (
	"fmt"
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/allot/allot/pools"
	"github.com/allot/allot/preemption"
)

type candidate = preemption.Candidate[string]

var cluster = size(8, 64)

func size(vcores, gib int64) pools.Resources {
	return pools.Resources{VCores: vcores * pools.VCore, Memory: gib * pools.GiB}
}

// branch makes the tasks, each at full speed, all that one branch holds.
func branch(contest *preemption.Contest, standing preemption.Standing, tasks ...candidate) []candidate {
	holder := &preemption.Holder{}
	for i := range tasks {
		c := &tasks[i]
		c.Holder, c.VCores, c.Within, c.Seq, c.Mode = holder, c.Slot.VCores, 1, uint64(i), pools.Auto
		standing.Held = standing.Held.Add(c.Slot)
	}
	standing.Gross = standing.Held
	holder.Branch(contest, standing)
	return tasks
}

func small(n int) (all []candidate) {
	for i := range n {
		all = append(all, candidate{Task: fmt.Sprint(i), Slot: size(1, 1)})
	}
	return all
}

func plan(short pools.Resources, candidates []candidate) (evictions []string) {
	var p preemption.Planner[string]
	p.Reset()
	p.Plan([]pools.Resources{short}, candidates)
	for _, e := range p.Evictions() {
		if e.Kill {
			evictions = append(evictions, "kill "+e.Task)
		} else {
			evictions = append(evictions, fmt.Sprintf("take %d from %s", e.VCores, e.Task))
		}
	}
	return evictions
}

func TestWhoMayTakeFromWhom(t *testing.T) {
	type standing = preemption.Standing
	whole := []candidate{{Task: "big", Slot: size(8, 1)}}
	for name, c := range map[string]struct {
		claimant, victim standing
		need             int64
		tasks            []candidate
		victims          int
	}{
		"the heavier displaces many at once":        {standing{Weight: 15}, standing{Weight: 5}, 8, small(8), 8},
		"an equal is measured again for each":       {standing{Weight: 1}, standing{Weight: 1}, 5, small(8), 0},
		"but may level with the other":              {standing{Weight: 1}, standing{Weight: 1}, 4, small(8), 4},
		"equals do not swap places":                 {standing{Weight: 1}, standing{Weight: 1}, 8, whole, 0},
		"the lighter takes what is above a share":   {standing{Weight: 5}, standing{Weight: 10, Fair: size(6, 8)}, 2, small(8), 2},
		"and never what is below":                   {standing{Weight: 5}, standing{Weight: 10, Fair: size(6, 8)}, 3, whole, 0},
		"within its min, weight does not matter":    {standing{Min: size(6, 0), Fair: size(6, 0)}, standing{Weight: 10}, 6, small(8), 6},
		"nobody is taken from once down to a min":   {standing{Weight: 15}, standing{Weight: 1, Min: size(6, 0)}, 3, small(8), 0},
		"though they are until they are down to it": {standing{Weight: 15}, standing{Weight: 1, Min: size(6, 0)}, 2, small(8), 2},
	} {
		contest := preemption.NewContest(cluster, c.claimant, size(c.need, 1))
		if got := plan(size(c.need, 0), branch(&contest, c.victim, slices.Clone(c.tasks)...)); len(got) != c.victims {
			t.Errorf("%s: got %v, want %d victims", name, got, c.victims)
		}
	}
}

func TestOnlyThoseWhoseMemoryIsNeededAreKilled(t *testing.T) {
	contest := preemption.NewContest(cluster, preemption.Standing{Weight: 15}, size(4, 1))
	tasks := branch(&contest, preemption.Standing{Weight: 1},
		candidate{Task: "young", Slot: size(1, 2), Work: 1}, candidate{Task: "old", Slot: size(1, 2), Work: 9},
		candidate{Task: "wide", Slot: size(6, 1), Work: 1})
	if got, want := plan(size(4, 2), tasks), []string{"kill young", "take 3000 from wide"}; !slices.Equal(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
	contest.Lossless = true
	if got := plan(size(4, 2), tasks); got != nil {
		t.Fatalf("a claim that may lose no work got %v", got)
	}
}

func TestVictimsComeFromTheHighestShareAsItFalls(t *testing.T) {
	contest := preemption.NewContest(cluster, preemption.Standing{Weight: 15}, size(4, 1))
	rich, poor := small(5), small(3)
	for i := range poor {
		poor[i].Task = "poor"
	}
	got := plan(size(4, 0), slices.Concat(branch(&contest, preemption.Standing{Weight: 1}, poor...), branch(&contest, preemption.Standing{Weight: 1}, rich...)))
	if fromPoor := len(got) - len(slices.DeleteFunc(slices.Clone(got), func(e string) bool { return e == "take 1000 from poor" })); len(got) != 4 || fromPoor != 1 {
		t.Fatalf("5 and 3 should end as 2 and 2, but: %v", got)
	}
}

func TestKillsAreTheFewestThenTheCheapestOfAllSubsets(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		var tasks []candidate
		for i := range 1 + random.IntN(7) {
			tasks = append(tasks, candidate{Task: fmt.Sprint(i), Slot: size(1, 1+random.Int64N(8)), Work: float64(1 + random.IntN(50))})
		}
		short := size(0, 1+random.Int64N(20))
		var want [2]int
		for subset := range uint(1) << len(tasks) {
			freed, cost := int64(0), [2]int{bits.OnesCount(subset)}
			for i, c := range tasks {
				if subset>>i&1 == 1 {
					freed, cost[1] = freed+c.Slot.Memory, cost[1]+int(c.Work)
				}
			}
			if freed >= short.Memory && (want[0] == 0 || slices.Compare(cost[:], want[:]) < 0) {
				want = cost
			}
		}

		contest := preemption.NewContest(cluster, preemption.Standing{Weight: 1000}, size(1, 1))
		evictions := plan(short, branch(&contest, preemption.Standing{Weight: 1}, tasks...))
		got := [2]int{len(evictions)}
		for _, c := range tasks {
			if slices.Contains(evictions, "kill "+c.Task) {
				got[1] += int(c.Work)
			}
		}
		if got != want {
			t.Fatalf("for %v out of %+v: got victims and work %v, want %v", short, tasks, got, want)
		}
	}
}

func TestStarvedMeansUnderInEveryResourceOfTheShare(t *testing.T) {
	for _, c := range []struct {
		held, share pools.Resources
		threshold   float64
		want        bool
	}{
		{size(6, 6), size(10, 10), 0.7, true},
		{size(7, 6), size(10, 10), 0.7, false},
		{size(1, 7), size(10, 10), 0.7, false},
		{size(1, 7), size(10, 0), 0.7, true},
		{size(0, 0), size(10, 10), 0, false},
		{size(0, 0), size(0, 0), 1, false},
	} {
		if got := preemption.Starved(c.held, c.share, c.threshold); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}
