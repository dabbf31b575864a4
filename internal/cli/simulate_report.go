package cli

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/allot/allot/client"
	"github.com/allot/allot/internal/simulate"
	"github.com/allot/allot/pools"
)

// How much a report for people shows; JSON has everything.
const (
	mostSimulatedJobs   = 200
	mostSimulatedGroups = 20
)

func printEndState(w io.Writer, result *simulate.Result) {
	say(w, "At %s:", roughDuration(result.End.Duration()))
	say(w, "")
	printPools(w, result.Pools)
	say(w, "")
	if len(result.Jobs) == 0 {
		return
	}
	t := newTable(">ID", "NAME", "USER", "POOL", "STATE", "VCORES / MEM", ">SUBMITTED", ">STARTED", ">FINISHED", ">PREEMPTIONS", "NOTE")
	for _, job := range result.Jobs[:min(len(result.Jobs), mostSimulatedJobs)] {
		note := job.Reason
		if job.Running+job.Suspended > 0 || note == "" {
			note = jobNote(job.Job)
		}
		t.add(job.ID, shorten(job.Name, 24), job.User, cmp.Or(job.Pool, none), job.State, slotCell(job.Slot),
			secondsCell(&job.SubmittedAt), secondsCell(job.StartedAt), secondsCell(job.FinishedAt), job.Preemptions, note)
	}
	t.print(w)
	sayOmitted(w, len(result.Jobs)-mostSimulatedJobs, "job")
	say(w, "")
}

func sayOmitted(w io.Writer, n int, noun string) {
	if n > 0 {
		say(w, "… and %s; --json has them all", counted(n, "more "+noun))
	}
}

func secondsCell(s *client.Seconds) string {
	if s == nil {
		return none
	}
	return roughDuration(s.Duration())
}

func printSummary(w io.Writer, s simulate.Summary) {
	say(w, "%s over %s on %s: %s vcore-seconds.", counted(s.Total.Jobs, "job"), secondsCell(&s.Elapsed),
		pools.VCores.Format(thousandths(s.Capacity.VCores)), amount(s.Total.VCoreSeconds))
	saySkipped(w, s)
	if s.Total.Jobs == 0 {
		return
	}
	if s.Recorded != nil {
		t := newTable("", ">MEAN WAIT", ">MEDIAN", ">P95", ">MEAN SLOWDOWN")
		add := func(label string, s simulate.Service) {
			t.add(label, secondsCell(&s.MeanWait), secondsCell(&s.MedianWait), secondsCell(&s.P95Wait), rounded(s.MeanSlowdown, 1))
		}
		add("simulated", s.Total.Service)
		add("recorded", *s.Recorded)
		say(w, "")
		t.print(w)
	}
	printFigures(w, s)
}

func saySkipped(w io.Writer, s simulate.Summary) {
	if s.Skipped > 0 {
		say(w, "Left out: %s that never ran.", counted(s.Skipped, "job"))
	}
}

func printComparison(w io.Writer, c comparison) {
	say(w, "%s submitted since %s. Where the policies differ: today's → the new one.",
		counted(c.Today.Total.Jobs, "job"), timeText(c.Since))
	saySkipped(w, c.Today)
	if c.Today.Total.Jobs > 0 {
		printFigures(w, c.Today, c.New)
	}
}

// printFigures sets one or two runs side by side, by pool and then by user.
func printFigures(w io.Writer, runs ...simulate.Summary) {
	byPool, byUser := figureRows{}, figureRows{}
	totals := make([]simulate.Figures, len(runs))
	for i, run := range runs {
		byPool.add(i, len(runs), run.Pools)
		byUser.add(i, len(runs), run.Users)
		totals[i] = run.Total
	}
	byPool.print(w, "POOL", "pool", totals)
	byUser.print(w, "USER", "user", nil)
}

// figureRows holds, for each pool or user, its figures in each run.
type figureRows map[string][]simulate.Figures

func (rows figureRows) add(run, runs int, all []simulate.Figures) {
	for _, f := range all {
		if rows[f.Name] == nil {
			rows[f.Name] = make([]simulate.Figures, runs)
		}
		rows[f.Name][run] = f
	}
}

// print shows those that used the most, by name.
func (rows figureRows) print(w io.Writer, heading, noun string, totals []simulate.Figures) {
	used := func(name string) float64 {
		return max(rows[name][0].VCoreSeconds, rows[name][len(rows[name])-1].VCoreSeconds)
	}
	names := slices.SortedFunc(maps.Keys(rows), func(a, b string) int { return cmp.Or(cmp.Compare(used(b), used(a)), cmp.Compare(a, b)) })
	t := newTable(heading, ">JOBS", ">REJECTED", ">NOT STARTED", ">MEDIAN WAIT", ">P95 WAIT", ">UTILISATION", ">PREEMPTIONS", ">KILLS", ">LOST VCORE-S")
	for _, name := range slices.Sorted(slices.Values(names[:min(len(names), mostSimulatedGroups)])) {
		t.add(figureCells(name, rows[name])...)
	}
	if totals != nil {
		t.add(figureCells("all", totals)...)
	}
	say(w, "")
	t.print(w)
	sayOmitted(w, len(names)-mostSimulatedGroups, noun)
}

func figureCells(name string, runs []simulate.Figures) []any {
	texts := func(f simulate.Figures) []string {
		median, p95 := none, none
		if f.Jobs > f.Rejected {
			median, p95 = secondsCell(&f.MedianWait), secondsCell(&f.P95Wait)
		}
		return words([]any{f.Jobs, f.Rejected, f.Unstarted, median, p95, rounded(100*f.Utilization, 1) + "%",
			f.Preemptions, f.Kills, amount(f.LostVCoreSeconds)})
	}
	cells, after := []any{name}, texts(runs[len(runs)-1])
	for i, before := range texts(runs[0]) {
		if before != after[i] {
			before = fmt.Sprint(before, " → ", after[i])
		}
		cells = append(cells, before)
	}
	return cells
}
