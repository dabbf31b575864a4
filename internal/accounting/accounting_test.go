package accounting_test

import (
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/allot/allot/internal/accounting"
	"github.com/allot/allot/pools"
	"github.com/allot/allot/scheduler"
)

var slot = pools.Resources{VCores: 4 * pools.VCore, Memory: 2 * pools.GiB, GPUs: pools.GPU}

func decision(kind scheduler.Kind, at time.Duration, pool string, vcores int64) scheduler.Decision {
	return scheduler.Decision{Kind: kind, Job: 7, Attempt: scheduler.Attempt{
		ID: 1, Job: 7, User: "ann", Pool: pool, Slot: slot, VCores: vcores, Since: scheduler.Time(at),
	}}
}

func record(book *accounting.Book, decisions ...scheduler.Decision) (ledger []accounting.Interval) {
	for _, d := range decisions {
		if closed, ok := book.Record(d); ok {
			ledger = append(ledger, closed)
		}
	}
	return ledger
}

func total(ledger []accounting.Interval, p accounting.Period) (sum accounting.Usage) {
	for _, i := range ledger {
		sum = sum.Add(i.Usage(p))
	}
	return sum
}

func TestVCoresGivenUpAreNotChargedButMemoryKeptIs(t *testing.T) {
	var book accounting.Book
	report := accounting.Report{Period: accounting.Always, ByPool: true}
	for _, i := range record(&book,
		decision(scheduler.Start, 0, "root.low", 4000),
		decision(scheduler.Resize, 10*time.Second, "root.low", 1500),
		decision(scheduler.Resize, 20*time.Second, "root.low", 0),
		decision(scheduler.Moved, 30*time.Second, "root.high", 0),
		decision(scheduler.Resize, 30*time.Second, "root.high", 4000),
		decision(scheduler.Ended, 30250*time.Millisecond, "root.high", 4000),
		scheduler.Decision{Kind: scheduler.Finished, Job: 7},
	) {
		report.Add(i)
	}
	got := map[string][3]float64{}
	for _, row := range report.Rows() {
		got[row.Pool] = [3]float64{row.Allocated.VCoreSeconds(), row.Allocated.MemoryMBSeconds(), row.Allocated.GPUSeconds()}
	}
	want := map[string][3]float64{"root.low": {55, 30 * 2048, 30}, "root.high": {1, 512, 0.25}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if open := slices.Collect(book.Open(scheduler.Never)); len(open) > 0 {
		t.Errorf("still open: %v", open)
	}
}

func TestOnlyAKillByPreemptionLosesWork(t *testing.T) {
	for outcome, want := range map[scheduler.JobState]float64{
		scheduler.Preempted: 40, scheduler.Succeeded: 0, scheduler.TimedOut: 0, scheduler.Cancelled: 0,
	} {
		end := decision(scheduler.Ended, 10*time.Second, "root.low", 4000)
		end.Outcome, end.Attempt.Stopping = outcome, scheduler.Preempted
		ledger := record(&accounting.Book{}, decision(scheduler.Start, 0, "root.low", 4000), end)
		if got := total(ledger, accounting.Always).Lost.VCoreSeconds(); got != want || accounting.Loses(end) != (want > 0) {
			t.Errorf("%s: lost %v vcore-seconds, want %v", outcome, got, want)
		}
	}
}

func TestAMonthIsTheSameWhileTheJobRunsAndAfter(t *testing.T) {
	midnight := time.Date(2027, time.February, 1, 0, 0, 0, 0, time.UTC)
	at := func(d time.Duration) time.Duration { return time.Duration(midnight.Add(d).UnixNano()) }
	edge := accounting.Millis(midnight.UnixMilli())
	january, february := accounting.Period{From: 0, To: edge}, accounting.Period{From: edge, To: 2 * edge}

	var book accounting.Book
	record(&book, decision(scheduler.Start, at(-time.Hour), "root.low", 4000))
	running := slices.Collect(book.Open(scheduler.Time(at(time.Hour))))
	ended := record(&book, decision(scheduler.Ended, at(2*time.Hour), "root.low", 4000))

	got := []float64{
		total(running, january).Allocated.VCoreSeconds(), total(running, february).Allocated.VCoreSeconds(),
		total(ended, january).Allocated.VCoreSeconds(), total(ended, february).Allocated.VCoreSeconds(),
	}
	if diff := cmp.Diff([]float64{14400, 14400, 14400, 28800}, got); diff != "" {
		t.Error(diff)
	}
}

func TestSumsOutgrowSixtyFourBits(t *testing.T) {
	const year = 365 * 24 * 3600
	petabyte := accounting.Charge(pools.Resources{Memory: 1 << 30}, accounting.Period{To: year * 1000})
	if got := petabyte.Add(petabyte).MemoryMBSeconds(); got != 2*year<<30 {
		t.Errorf("got %v MB-seconds, want %v", got, float64(2*year<<30))
	}
}

func TestRowsAreGroupedAndSorted(t *testing.T) {
	report := accounting.Report{Period: accounting.Period{To: 1000}, ByUser: true, ByPool: true}
	want := []accounting.Group{{"ann", "root.a"}, {"ann", "root.b"}, {"bob", "root.a"}}
	for _, i := range []int{2, 1, 0, 1} {
		report.Add(accounting.Interval{User: want[i].User, Pool: want[i].Pool, Held: slot, Period: accounting.Always})
	}
	report.Add(accounting.Interval{User: "late", Held: slot, From: 1000, To: 2000})
	var got []accounting.Group
	for _, row := range report.Rows() {
		got = append(got, row.Group)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func drawLife(t *rapid.T) []scheduler.Decision {
	var life []scheduler.Decision
	var now time.Duration
	for range rapid.IntRange(2, 12).Draw(t, "decisions") {
		now += time.Duration(rapid.Int64Range(0, int64(5*time.Millisecond)).Draw(t, "gap"))
		life = append(life, decision(scheduler.Resize, now, "root.low", rapid.Int64Range(0, 4000).Draw(t, "vcores")))
	}
	life[0].Kind, life[len(life)-1].Kind = scheduler.Start, scheduler.Ended
	return life
}

func TestARestartChangesNoCharge(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		life := drawLife(t)
		crash := rapid.IntRange(1, len(life)-1).Draw(t, "crash")
		var restarted accounting.Book
		restarted.Restore(life[crash-1].Attempt)
		got := append(record(&accounting.Book{}, life[:crash]...), record(&restarted, life[crash:]...)...)
		if diff := cmp.Diff(record(&accounting.Book{}, life...), got); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestPeriodsAddUpToTheWhole(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		life := drawLife(t)
		ledger := record(&accounting.Book{}, life...)
		edge := accounting.Millis(rapid.Int64Range(-1, 61).Draw(t, "edge"))
		before := total(ledger, accounting.Period{From: accounting.Always.From, To: edge})
		after := total(ledger, accounting.Period{From: edge, To: accounting.Always.To})
		if whole := total(ledger, accounting.Always); before.Add(after) != whole {
			t.Fatalf("%v + %v is not %v", before, after, whole)
		}
		span := accounting.Period{From: accounting.At(life[0].Attempt.Since), To: accounting.At(life[len(life)-1].Attempt.Since)}
		if got, want := before.Add(after).Allocated.GPUSeconds(), accounting.Charge(slot, span).GPUSeconds(); got != want {
			t.Fatalf("charged %v GPU-seconds for a life of %v", got, want)
		}
	})
}
