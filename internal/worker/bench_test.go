//go:build linux

package worker

import (
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/allot/allot/client/attach"
	"github.com/allot/allot/internal/protocol"
	"github.com/allot/allot/internal/testenv"
)

// BenchmarkArray runs `true` in two slots, each start waiting for an exit, as a server's would.
func BenchmarkArray(b *testing.B) {
	r := newRig(b)
	r.Send(r.command("true"), r.command("true"))
	b.ResetTimer()
	for done := 0; done < b.N; {
		outcomes, err := r.Recv()
		must(b, err)
		for _, e := range outcomes {
			if done++; e.ExitCode != 0 {
				b.Fatalf("got %+v", e)
			}
			r.Send(protocol.Forget{Attempt: e.Attempt}, r.command("true"))
		}
	}
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "tasks/s")
}

// BenchmarkAttached is the worker's part of `allot run -- true`.
func BenchmarkAttached(b *testing.B) {
	r := newRig(b)
	for b.Loop() {
		s := r.command("true")
		r.runAttached(s, attach.Client{})
		r.wait(s.Attempt)
		r.Send(protocol.Forget{Attempt: s.Attempt})
	}
}

// BenchmarkAttachedBytes sends stdin through cat and back.
func BenchmarkAttachedBytes(b *testing.B) {
	r := newRig(b)
	zeros, err := os.Open("/dev/zero")
	must(b, err)
	defer zeros.Close()
	b.SetBytes(64 << 20)
	for b.Loop() {
		r.runAttached(r.command("cat"), attach.Client{Stdin: io.LimitReader(zeros, 64<<20)})
	}
}

// BenchmarkRunningTasks reports how much the worker grows for each of 300 sleeping tasks.
func BenchmarkRunningTasks(b *testing.B) {
	const tasks = 300
	var grown int
	for b.Loop() {
		r := newRig(b)
		resident := func() (kB int) {
			status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", r.Hello.PID))
			must(b, err)
			_, rest, _ := strings.Cut(string(status), "RssAnon:")
			_, err = fmt.Sscan(rest, &kB)
			must(b, err)
			return kB
		}
		before := resident()
		for range tasks {
			r.start(r.shell("echo up; exec sleep 600"))
		}
		for id := range r.last {
			testenv.Eventually(b, "the task runs", func() bool { return r.output(id+1) != "" })
		}
		grown = resident() - before
		r.Send(protocol.Shutdown{})
		r.awaitGone()
	}
	b.ReportMetric(float64(grown)/tasks, "kB/task")
}
