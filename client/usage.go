package client

import (
	"context"
	"net/url"
	"strings"
	"time"
)

// UsageQuery chooses a report.
type UsageQuery struct {
	By           []string  // any of user, pool and job; none gives one row for everything
	Since, Until time.Time // zero is open
}

// Usage is one row of a report. Of User, Pool and Job it has those that were asked for.
type Usage struct {
	User string `json:"user,omitempty"`
	Pool string `json:"pool,omitempty"`
	Job  JobID  `json:"job,omitempty"`

	// Allocated.
	VCoreSeconds    float64 `json:"vcore_seconds"`
	MemoryMBSeconds float64 `json:"memory_mb_seconds"`
	GPUSeconds      float64 `json:"gpu_seconds"`
	// Used.
	CPUSeconds   float64 `json:"cpu_seconds"`
	PeakMemoryMB float64 `json:"peak_memory_mb"`
	// Allocated to attempts that preemption then killed.
	LostVCoreSeconds    float64 `json:"lost_vcore_seconds"`
	LostMemoryMBSeconds float64 `json:"lost_memory_mb_seconds"`
}

// Usage reports what was held in a period, in the order of q.By. Attempts that cross its edges or
// still run count in part, so periods add up to the whole.
//
//	GET /usage?by=user,pool&since=RFC3339&until=RFC3339 → []Usage
func (c *Client) Usage(ctx context.Context, q UsageQuery) ([]Usage, error) {
	return call[[]Usage](ctx, c, get("/usage", q.params()))
}

func (q UsageQuery) params() url.Values {
	return params("by", strings.Join(q.By, ","), "since", timeParam(q.Since), "until", timeParam(q.Until))
}

// History is what the simulator needs to replay a period. It holds no names or commands.
type History struct {
	Since time.Time    `json:"since"`
	Until time.Time    `json:"until"`
	Nodes []Resources  `json:"nodes"` // the capacity of each, today
	Jobs  []HistoryJob `json:"jobs"`  // submitted in the period, by id
}

// HistoryJob is one job of a [History].
type HistoryJob struct {
	ID        JobID     `json:"id"`
	User      string    `json:"user"`
	Groups    []string  `json:"groups"` // at submission, the primary group first
	Admin     bool      `json:"admin,omitempty"`
	Requested string    `json:"requested,omitempty"` // the pool asked for
	Pool      string    `json:"pool"`
	State     State     `json:"state"`
	Submitted time.Time `json:"submitted"`
	Started   time.Time `json:"started,omitzero"`
	Finished  time.Time `json:"finished,omitzero"`

	Slot       Resources `json:"slot"`
	Tasks      int       `json:"tasks"`
	TimeLimit  Seconds   `json:"time_limit_s,omitempty"`
	Priority   int       `json:"priority,omitempty"`
	Preemption string    `json:"preemption,omitempty"`
	Attached   bool      `json:"attached,omitempty"`
	// Runs has, for each task that started, how long its last attempt ran, counted at full speed.
	Runs []Seconds `json:"runs_s"`
}

// History returns the jobs submitted since a time, or all if that is zero. It is for admins.
//
//	GET /history?since=RFC3339 → History
func (c *Client) History(ctx context.Context, since time.Time) (History, error) {
	return call[History](ctx, c, get("/history", params("since", timeParam(since))))
}
