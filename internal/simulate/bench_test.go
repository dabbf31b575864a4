package simulate

import "testing"

const busy = `nodes: [{count: 100, vcores: 64, memory: 256GiB}]
jobs:
  - {user: ann, tasks: 100000, runs: 61s, time: 1h, priority: 1}
  - {user: bob, groups: [bob, high], tasks: 100000, vcores: 2, runs: 17s, time: 1h}
  - {user: ann, vcores: 64, runs: 1s}
`

func BenchmarkRun(b *testing.B) {
	w := load(b, busy, Options{})
	for b.Loop() {
		if _, err := Run(b.Context(), w, nil); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(200_001*float64(b.N)/b.Elapsed().Seconds(), "tasks/s")
}

func BenchmarkEstimateThatSpendsItsBudget(b *testing.B) {
	r := newRun(load(b, busy+"until: 0s", Options{}))
	playOut(b, r)
	for b.Loop() {
		Estimate(b.Context(), r.state.Clone(), r.now, 3, nil)
	}
}
