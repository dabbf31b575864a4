//go:build linux

package api

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/allot/allot/client"
	"github.com/allot/allot/internal/accounting"
	"github.com/allot/allot/internal/server"
	"github.com/allot/allot/internal/store"
	"github.com/allot/allot/internal/view"
	"github.com/allot/allot/scheduler"
)

// A report adds up the entries of the ledger that its caller may see.
type report struct {
	period       accounting.Period
	by           []string
	caller       *caller
	administered map[string]bool // by pool
	rows         map[rowKey]*row
}

type rowKey struct {
	accounting.Group
	job scheduler.JobID
}

type row struct {
	accounting.Usage
	used store.Used
}

func (a *api) usage(c *call) error {
	by, errBy := c.choices("by", "user", "pool", "job")
	period, errPeriod := c.period()
	if err := cmp.Or(errBy, errPeriod); err != nil {
		return err
	}
	r := report{period: period, by: by, caller: &c.caller, administered: map[string]bool{}, rows: map[rowKey]*row{}}
	measured := a.server.Measure(c.context())
	err := a.server.Store().Scan(c.context(), func(from store.Reader) error {
		return from.Ledger(r.period, a.server.Now, measured, r.add)
	})
	if err != nil {
		return err
	}
	return c.ok(r.show())
}

// period returns the one between the parameters since and until, either of which may be absent.
func (c *call) period() (accounting.Period, error) {
	since, errSince := c.date("since")
	until, errUntil := c.date("until")
	period := accounting.Always
	if err := cmp.Or(errSince, errUntil); err != nil {
		return period, err
	}
	if !since.IsZero() {
		period.From = accounting.Millis(since.UnixMilli())
	}
	if !until.IsZero() {
		period.To = accounting.Millis(until.UnixMilli())
	}
	if period.To < period.From {
		return period, invalid("the period is reversed: since (%s) is after until (%s)", since.Format(time.RFC3339), until.Format(time.RFC3339))
	}
	return period, nil
}

func (r *report) add(e store.Entry) {
	part := e.Within(r.period).Length()
	if part == 0 || e.User != r.caller.User && !r.administers(e.Pool) {
		return
	}
	var key rowKey
	for _, field := range r.by {
		switch field {
		case "user":
			key.User = e.User
		case "pool":
			key.Pool = e.Pool
		default:
			key.job = e.Job
		}
	}
	sum := r.rows[key]
	if sum == nil {
		sum = &row{}
		r.rows[key] = sum
	}
	sum.Usage = sum.Add(e.Usage(r.period))
	e.Used.CPU = time.Duration(float64(e.Used.CPU) * float64(part) / float64(e.Length()))
	sum.used.Add(e.Used)
}

func (r *report) administers(pool string) bool {
	may, known := r.administered[pool]
	if !known {
		may = r.caller.administers(pool)
		r.administered[pool] = may
	}
	return may
}

func (r *report) show() []client.Usage {
	keys := slices.SortedFunc(maps.Keys(r.rows), func(a, b rowKey) (order int) {
		for _, field := range r.by {
			switch field {
			case "user":
				order = cmp.Or(order, cmp.Compare(a.User, b.User))
			case "pool":
				order = cmp.Or(order, cmp.Compare(a.Pool, b.Pool))
			default:
				order = cmp.Or(order, cmp.Compare(a.job, b.job))
			}
		}
		return order
	})
	return mapped(keys, func(key rowKey) client.Usage {
		shown := view.Usage(accounting.Row{Group: key.Group, Usage: r.rows[key].Usage})
		shown.Job = client.JobID(key.job)
		shown.CPUSeconds, shown.PeakMemoryMB = showUsed(r.rows[key].used)
		return shown
	})
}

func (a *api) history(c *call) error {
	since, err := c.date("since")
	if err != nil {
		return err
	}
	nodes, err := a.server.Nodes()
	if err != nil {
		return err
	}
	now := a.server.Now()
	shown := client.History{
		Since: since, Until: server.Date(now), Jobs: []client.HistoryJob{},
		Nodes: mapped(nodes, func(n server.Node) client.Resources { return view.Resources(n.Capacity) }),
	}
	from := scheduler.Time(since.Sub(time.Unix(0, 0))) // which saturates, where UnixNano would overflow
	err = a.server.Store().Scan(c.context(), func(r store.Reader) (failed error) {
		err := r.SubmittedSince(from, func(j store.Job) bool {
			var past client.HistoryJob
			past, failed = historyOf(r, &j, now)
			shown.Jobs = append(shown.Jobs, past)
			return failed == nil
		})
		return cmp.Or(err, failed)
	})
	if err != nil {
		return err
	}
	slices.Reverse(shown.Jobs)
	if since.IsZero() && len(shown.Jobs) > 0 {
		shown.Since = shown.Jobs[0].Submitted
	}
	return c.ok(shown)
}

func historyOf(r store.Reader, j *store.Job, now scheduler.Time) (client.HistoryJob, error) {
	origin, err := r.Origin(j.ID)
	if err != nil {
		return client.HistoryJob{}, err
	}
	runs := map[int]client.Seconds{}
	err = r.Attempts(j.ID, 0, func(a store.Attempt) bool {
		if a.Outcome == "" {
			a.Ran = a.RanBy(max(now, a.Since))
		}
		runs[a.Task.Index] = client.SecondsOf(a.Ran)
		return true
	})
	return client.HistoryJob{
		ID: client.JobID(j.ID), User: j.User, Groups: origin.Groups, Admin: origin.Admin,
		Requested: origin.Placement.Requested, Pool: j.Pool, State: client.State(j.State),
		Submitted: server.Date(j.Submitted), Started: server.Date(j.Started), Finished: server.Date(j.Finished),
		Slot: view.Resources(j.Slot), Tasks: j.Tasks, TimeLimit: client.SecondsOf(j.Limit), Priority: j.Priority,
		Preemption: string(j.Mode), Attached: j.Attached,
		Runs: mapped(slices.Sorted(maps.Keys(runs)), func(task int) client.Seconds { return runs[task] }),
	}, err
}
