package simulate

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/allot/allot/client"
	"github.com/allot/allot/internal/accounting"
	"github.com/allot/allot/internal/view"
	"github.com/allot/allot/pools"
	"github.com/allot/allot/scheduler"
)

// Summary says how well a run served its jobs, from the first submission to the end.
type Summary struct {
	Elapsed  client.Seconds   `json:"elapsed_s"`
	Capacity client.Resources `json:"capacity"`
	Skipped  int              `json:"skipped"` // jobs of a log that never ran there, and so were left out
	Total    Figures          `json:"total"`
	Pools    []Figures        `json:"pools"`              // by name
	Users    []Figures        `json:"users"`              // by name
	Recorded *Service         `json:"recorded,omitempty"` // what the log says that the same jobs got
}

// Figures sums up the jobs of a pool, of a user, or of everybody.
type Figures struct {
	Name      string `json:"name,omitempty"`
	Jobs      int    `json:"jobs"`
	Rejected  int    `json:"rejected"`
	Unstarted int    `json:"unstarted"` // at the end; their waits count up to then
	Service

	VCoreSeconds     float64 `json:"vcore_seconds"`
	Utilization      float64 `json:"utilization"` // the fraction of the cluster's vcore-seconds
	Preemptions      int     `json:"preemptions"` // of any kind
	Kills            int     `json:"kills"`       // those that lost work
	LostVCoreSeconds float64 `json:"lost_vcore_seconds"`
}

// Service is how long jobs waited for their first start, and how much that slowed them.
type Service struct {
	MeanWait   client.Seconds `json:"wait_mean_s"`
	MedianWait client.Seconds `json:"wait_median_s"`
	P95Wait    client.Seconds `json:"wait_p95_s"`
	// MeanSlowdown is of the jobs that ended, and 0 if none did. A job's slowdown is its time from
	// submission to end over its run time, counted as at least 10 s, and is never below 1.
	MeanSlowdown float64 `json:"slowdown_mean"`
}

// shortestRun keeps jobs that end at once from swamping the mean slowdown.
const shortestRun = 10 * time.Second

// sample gathers the timings of some jobs.
type sample struct {
	waits     []time.Duration
	ended     int
	slowdowns float64
}

func (s *sample) add(job *Job, t Timing) {
	s.waits = append(s.waits, t.Wait)
	if t.Ended {
		s.ended++
		s.slowdowns += max(1, t.Turnaround.Seconds()/max(slices.Max(job.Runs), shortestRun).Seconds())
	}
}

func (s *sample) service() Service {
	if len(s.waits) == 0 {
		return Service{}
	}
	slices.Sort(s.waits)
	var sum float64
	for _, wait := range s.waits {
		sum += wait.Seconds()
	}
	percentile := func(p int) client.Seconds { return client.SecondsOf(s.waits[(len(s.waits)*p+99)/100-1]) }
	return Service{
		MeanWait: client.Seconds(rounded(sum / float64(len(s.waits)))), MedianWait: percentile(50), P95Wait: percentile(95),
		MeanSlowdown: rounded(s.slowdowns / float64(max(s.ended, 1))),
	}
}

func rounded(x float64) float64 { return math.Round(x*1e4) / 1e4 }

// tally gathers the [Figures] of some jobs.
type tally struct {
	Figures
	sample
	usage accounting.Usage
}

func (t *tally) count(job *record, end scheduler.Time) {
	t.Jobs++
	if job.shown.State == client.Rejected {
		t.Rejected++
		return
	}
	if job.started == scheduler.Never {
		t.Unstarted++
	}
	t.add(job.Job, Timing{
		Wait: min(job.started, end).Sub(job.At), Turnaround: job.finished.Sub(job.At), Ended: job.finished != scheduler.Never,
	})
	t.usage = t.usage.Add(job.usage)
	t.Preemptions += job.shown.Preemptions
	t.Kills += job.kills
}

func (t *tally) figures(name string, whole accounting.Sum) Figures {
	f := t.Figures
	f.Name, f.Service = name, t.service()
	f.VCoreSeconds, f.LostVCoreSeconds = t.usage.Allocated.VCoreSeconds(), t.usage.Lost.VCoreSeconds()
	if available := whole.VCoreSeconds(); available > 0 {
		f.Utilization = rounded(f.VCoreSeconds / available)
	}
	return f
}

// tallies holds a tally for each pool, or for each user.
type tallies map[string]*tally

func (ts tallies) of(name string) *tally {
	if ts[name] == nil {
		ts[name] = &tally{}
	}
	return ts[name]
}

func (ts tallies) figures(whole accounting.Sum) []Figures {
	all := make([]Figures, 0, len(ts))
	for _, name := range slices.Sorted(maps.Keys(ts)) {
		all = append(all, ts[name].figures(name, whole))
	}
	return all
}

// summarize sums up the jobs that had arrived by the end.
func summarize(jobs []record, capacity pools.Resources, end scheduler.Time) Summary {
	var total tally
	var recorded sample
	byPool, byUser, begin := tallies{}, tallies{}, end
	for i := range jobs {
		job := &jobs[i]
		begin = min(begin, job.At)
		total.count(job, end)
		byUser.of(job.Owner.User).count(job, end)
		if job.shown.Pool != "" {
			byPool.of(job.shown.Pool).count(job, end)
		}
		if job.Recorded != nil {
			recorded.add(job.Job, *job.Recorded)
		}
	}
	whole := accounting.Charge(capacity, accounting.Period{From: accounting.At(begin), To: accounting.At(end)})
	summary := Summary{
		Elapsed: client.SecondsOf(end.Sub(begin)), Capacity: view.Resources(capacity),
		Total: total.figures("", whole), Pools: byPool.figures(whole), Users: byUser.figures(whole),
	}
	if len(recorded.waits) > 0 {
		summary.Recorded = new(recorded.service())
	}
	return summary
}
