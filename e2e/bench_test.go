//go:build linux

package e2e

import (
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/allot/allot/client"
)

func BenchmarkRunTrue(b *testing.B) {
	s := serve(b)
	for b.Loop() {
		must(b, s.command("allot", "run", "--", "true").Run())
	}
}

func BenchmarkSubmit(b *testing.B) {
	s := serve(b)
	s.awaitState(s.submit("--vcores 2", until("never")), client.Running)
	for b.Loop() {
		must(b, s.command("allot", "submit", "--", "true").Run())
	}
}

func BenchmarkRunTrueByPreempting(b *testing.B) {
	s := serve(b)
	s.awaitState(s.submit("--vcores 2", until("never")), client.Running)
	for b.Loop() {
		must(b, s.command("allot", "run", "--queue", "high", "--vcores", "2", "--", "true").Run())
	}
}

func BenchmarkArray(b *testing.B) {
	const tasks = 2000
	perSecond := func(b *testing.B, run func()) {
		for b.Loop() {
			run()
		}
		b.ReportMetric(float64(b.N*tasks)/b.Elapsed().Seconds(), "tasks/s")
	}
	b.Run("allot", func(b *testing.B) {
		s := serve(b)
		perSecond(b, func() { s.ok("submit", "--wait", "--array", fmt.Sprint("1-", tasks), "--", "true") })
	})
	b.Run("xargs", func(b *testing.B) {
		s := newShell(b)
		perSecond(b, func() { s.sh(fmt.Sprintf("seq %d | xargs -P2 -n1 true", tasks)).exits(0) })
	})
}

// The machine is kept full, so that this measures storing jobs and not running them.
func BenchmarkSubmitFrom64Clients(b *testing.B) {
	s := serve(b)
	s.awaitState(s.submit("--vcores 2", until("never")), client.Running)
	var sent atomic.Int64
	var clients sync.WaitGroup
	b.ResetTimer()
	for range 64 {
		c := s.client()
		clients.Go(func() {
			for sent.Add(1) <= int64(b.N) {
				if _, err := c.Submit(b.Context(), client.Submission{Argv: []client.Text{"true"}}); err != nil {
					b.Error(err)
					return
				}
			}
		})
	}
	clients.Wait()
	b.StopTimer()
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "jobs/s")
}

// What a query takes beyond the engine's own time is the cost of the server, of access and of HTTP.
func BenchmarkWarmQuery(b *testing.B) {
	for _, clients := range []int{1, 10} {
		b.Run(fmt.Sprint(clients, " at once"), func(b *testing.B) {
			s := serve(b, "--vcores", "4")
			s.startEngine("--vcores", "2")
			s.answers(quickQuery, quickCSV)
			var sent, inEngine atomic.Int64
			var all sync.WaitGroup
			b.ResetTimer()
			for range clients {
				c := s.client()
				all.Go(func() {
					for sent.Add(1) <= int64(b.N) {
						answer, err := c.SQL(b.Context(), client.Statement{SQL: quickQuery}, io.Discard)
						if err != nil {
							b.Error(err)
							return
						}
						inEngine.Add(int64(answer.Elapsed.Duration()))
					}
				})
			}
			all.Wait()
			b.StopTimer()
			b.ReportMetric(float64(inEngine.Load())/float64(b.N), "engine-ns/op")
		})
	}
}
