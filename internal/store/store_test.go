//go:build linux

package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/allot/allot/client"
	"github.com/allot/allot/internal/accounting"
	"github.com/allot/allot/pools"
	"github.com/allot/allot/scheduler"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, path string) *Store {
	t.Helper()
	s, err := Open(path)
	must(t, err)
	return s
}

func fresh(t testing.TB) *Store {
	t.Helper()
	s := open(t, filepath.Join(t.TempDir(), "allot.db"))
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

// found returns a check that a look-up gave want.
func found[T any](t *testing.T, want T) func(T, error) {
	return func(got T, err error) {
		t.Helper()
		must(t, err)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("(-want +got)\n%s", diff)
		}
	}
}

func TestRecordsComeBackAsTheyWent(t *testing.T) {
	slot := pools.Resources{VCores: 1500, Memory: 2048, GPUs: 1000}
	task := scheduler.Task{Index: 2, Attempts: 3, Failures: 1, Killed: true}
	job := Job{
		ID: 7, User: "ann", Pool: "root.low", Slot: slot, Tasks: 9, Limit: time.Hour, Retries: 2,
		Priority: -3, Mode: pools.Requeue, Burst: true, Attached: true,
		Name: "n\xffme", IsArray: true, FirstIndex: 5, Submitted: 1, Started: 2, State: scheduler.Running, Attempt: 11,
		Progress: scheduler.Progress{
			Next: 4, Returned: []scheduler.Task{task}, Succeeded: 1, Failed: 1, Preemptions: 2,
			Cancelled: true, Outcome: scheduler.Failed, ExitCode: 3,
		},
		Cause:   Cause{Task: 1, Signal: 9, GaveWayTo: Claimant{8, "bob", "root.high"}},
		Charged: Charge{1.5, 2.5, 3.5}, Used: Used{time.Second, 1 << 40},
	}
	command := Command{
		Job: 7, UID: 1<<32 - 2, Key: "k", Groups: []string{"ann", "etl"}, Admin: true, Placement: client.Placement{Pool: "root.low"},
		GID: 5, GIDs: []uint32{5, 6}, Umask: 0o27, MergeOutput: true,
		Dir: "/\xfe", Argv: []string{"a\xff\n", "", ""}, Env: []string{""},
	}
	attempt := Attempt{Worker: "w",
		ID: 11, Job: 7, Task: task, User: "ann", Pool: "root.low", Node: "n", Slot: slot, VCores: 500,
		GPUs: []string{"GPU-1"}, Burst: true, Started: 2, Since: 3, Ran: 1, Stopping: scheduler.Preempted, For: 8}
	token := Token{ID: "t", Hash: []byte{0, 1}, User: "ann", Name: "ci", Created: 1, Expires: 9}
	config := Config{Version: 1, Applied: 1, User: "root", Source: FromFile, File: "/f", Summary: "s", Text: "pools: {}"}
	usage := RecentUsage{AsOf: 4, Usage: []scheduler.Usage{{Pool: "root.low", User: "ann", Recent: 0.25}}}
	marks := Marks{Clock: 5, LastJob: 7, LastAttempt: 11}

	path := filepath.Join(t.TempDir(), "a?b#c.db")
	s := open(t, path)
	w := s.Writer()
	w.SaveJob(&job)
	job.Pool, job.Progress.Next = "root.high", 5
	w.SaveJob(&job)
	w.AddCommand(&command)
	w.SaveAttempt(&attempt)
	w.AddToken(token)
	w.AddConfig(config)
	w.SaveRecentUsage(usage)
	must(t, w.Commit(marks))
	w.RemoveToken("t") // never committed
	must(t, s.Close())

	s = open(t, path)
	defer s.Close()
	must(t, s.Read(t.Context(), func(r Reader) error {
		found(t, job)(r.Job(7))
		found(t, command)(r.Command(7))
		found(t, command.Origin)(r.OriginByKey(command.UID, "k"))
		found(t, []Attempt{attempt})(r.LiveAttempts())
		found(t, token)(r.Token("t"))
		found[[]Token](t, nil)(r.Tokens(9))
		found(t, config)(r.Config(1))
		found(t, usage)(r.RecentUsage())
		found(t, marks)(r.Marks())
		if _, err := r.OriginByKey(0, "k"); !errors.Is(err, ErrNotFound) {
			t.Errorf("another user's key gave %v", err)
		}
		return nil
	}))
}

func TestSettleSharesCPUByWhatWasCharged(t *testing.T) {
	s := fresh(t)
	w := s.Writer()
	for i, vcores := range []int64{3000, 0, 1000} {
		from := accounting.Millis(1000 * i)
		w.AddInterval(accounting.Interval{Attempt: 1, Held: pools.Resources{VCores: vcores}, From: from, To: from + 1000})
	}
	w.Settle(1, true, Used{CPU: 2 * time.Second, PeakMemory: 5})
	must(t, w.Commit(Marks{}))
	var got []string
	err := w.Reader().Ledger(accounting.Period{From: 999, To: 2001}, func() scheduler.Time { return 0 }, nil, func(e Entry) {
		got = append(got, fmt.Sprint(e.Used.CPU, e.Used.PeakMemory, e.Lost))
	})
	found(t, []string{"1.5s 5 true", "0s 5 true", "500ms 5 true"})(got, err)
}

func TestAReaderSeesOneCommitAndHoldsUpNoOther(t *testing.T) {
	s := fresh(t)
	must(t, s.Read(t.Context(), func(r Reader) error {
		found(t, Marks{})(r.Marks())
		s.Writer().SaveJob(&Job{ID: 1})
		must(t, s.Writer().Commit(Marks{LastJob: 1}))
		if _, err := r.Job(1); !errors.Is(err, ErrNotFound) {
			t.Errorf("a later commit showed through: %v", err)
		}
		return nil
	}))
	ctx, cancel := context.WithCancel(t.Context())
	err := s.Read(ctx, func(r Reader) error {
		cancel()
		_, err := r.Job(1)
		return err
	})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled read gave %v", err)
	}
	must(t, s.Read(t.Context(), func(r Reader) error {
		found(t, Marks{LastJob: 1})(r.Marks())
		return nil
	}))
}

func TestAFailedCommitIsTheLast(t *testing.T) {
	s := fresh(t)
	w := s.Writer()
	must(t, w.conn.Exec("PRAGMA max_page_count = 1")) // no more pages than it has: a full disk
	w.AddCommand(&Command{Env: []string{strings.Repeat("x", 1<<20)}})
	if err := w.Commit(Marks{}); err == nil || !strings.Contains(err.Error(), "free some space") {
		t.Fatalf("a full disk gave %v", err)
	}
	w.SaveJob(&Job{ID: 1})
	if w.Commit(Marks{}) == nil {
		t.Error("a later commit succeeded")
	}
	if err := s.Read(t.Context(), func(r Reader) error { _, err := r.Job(1); return err }); !errors.Is(err, ErrNotFound) {
		t.Errorf("a later write gave %v", err)
	}
}

func TestBadStoresAreRefusedWithTheRepair(t *testing.T) {
	overwrite := func(offset int64, data []byte) func(string) error {
		return func(path string) error {
			f, err := os.OpenFile(path, os.O_WRONLY, 0)
			if err != nil {
				return err
			}
			_, err = f.WriteAt(data, offset)
			return errors.Join(err, f.Close())
		}
	}
	const userVersion, page = 60, 4096
	for name, c := range map[string]struct {
		harm   func(path string) error
		want   error
		repair string
	}{
		"newer":        {overwrite(userVersion, []byte{0, 0, 1, 0}), ErrNewer, "run the newer Allot"},
		"no version":   {overwrite(userVersion, make([]byte, 4)), ErrDamaged, ".recover"},
		"not SQLite":   {overwrite(0, []byte("something else entirely")), ErrDamaged, ".recover"},
		"zeroed block": {overwrite(25*page, make([]byte, page)), ErrDamaged, ".recover"},
		"cut short":    {func(path string) error { return os.Truncate(path, 20*page) }, ErrDamaged, ".recover"},
		"emptied":      {func(path string) error { return os.Truncate(path, 0) }, ErrDamaged, ".recover"},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "allot.db")
			s := open(t, path)
			addJobs(t, s, 2000)
			must(t, s.Close())
			must(t, c.harm(path))
			s, err := Open(path)
			if err == nil {
				err = s.Verify(t.Context())
				_ = s.Close()
			}
			if !errors.Is(err, c.want) || !strings.Contains(err.Error(), c.repair) || !strings.Contains(err.Error(), path) {
				t.Errorf("got %v", err)
			}
		})
	}
}

func addJobs(t testing.TB, s *Store, n int) {
	for id := range scheduler.JobID(n) {
		s.Writer().SaveJob(&Job{ID: id + 1, User: "ann", Pool: "root.low", State: scheduler.Waiting})
	}
	must(t, s.Writer().Commit(Marks{}))
}

func BenchmarkLoad100kJobs(b *testing.B) {
	s := fresh(b)
	addJobs(b, s, 100_000)
	for b.Loop() {
		must(b, s.Writer().Reader().Unfinished(func(Job) bool { return true }))
	}
}
