package simulate

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/allot/allot/client"
)

func randomScenario(seed uint64) string {
	random := rand.New(rand.NewPCG(seed, 0))
	pick := func(choices ...any) any { return choices[random.IntN(len(choices))] }
	var text strings.Builder
	fmt.Fprintf(&text, "nodes: [{count: %v, vcores: %v, memory: %vGiB, gpus: %v}]\njobs:\n",
		pick(1, 1, 2, 3), pick(4, 8), pick(8, 16, 64), pick(0, 2))
	for range 1 + random.IntN(8) {
		user := pick("ann", "bob", "cy")
		fmt.Fprintf(&text, "- {user: %v, groups: [%v, %v], at: %vs, tasks: %v, vcores: %v, memory: %vGiB, gpus: %v, ",
			user, user, pick("staff", "medium", "high"), pick(0, 0, 10, 70, 200), pick(1, 1, 3, 9), pick(0.5, 1, 2, 3, 4, 8),
			pick(1, 1, 3, 7), pick(0, 0, 0, 0, 1))
		fmt.Fprintf(&text, "runs: %vs, exit_delay: %vs, preemption: %v%v}\n", pick(0, 7, 100, 500), pick(0, 5, 60),
			pick("auto", "auto", "auto", "suspend", "requeue"), pick("", "", ", time: 500s"))
	}
	return text.String()
}

func TestEveryAcceptedJobIsChargedItsWorkAndWhatItLost(t *testing.T) {
	for seed := range uint64(300) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			scenario := randomScenario(seed)
			t.Log(scenario)
			r := newRun(load(t, scenario, Options{}))
			playOut(t, r)
			for i, shown := range r.result().Jobs {
				if shown.State == client.Rejected {
					continue
				}
				job := &r.jobs[i]
				work := float64(shown.Tasks) * shown.Slot.VCores * job.Runs[0].Seconds()
				// The ledger counts whole milliseconds, and a throttled task may end between two.
				slack := 0.002 * shown.Slot.VCores * float64(shown.Tasks+shown.Preemptions)
				if kept := shown.VCoreSeconds - job.usage.Lost.VCoreSeconds(); shown.State != client.Succeeded || math.Abs(kept-work) > slack {
					t.Errorf("%s is %s, with %v vcore-seconds kept for %v of work", shown.Name, shown.State, kept, work)
				}
			}
		})
	}
}
