package client

import (
	"context"
	"time"
)

// Pool is where a pool stands. The counts are of tasks, in the whole subtree.
type Pool struct {
	Name        string    `json:"name"` // in full: root.low
	SteadyShare Resources `json:"steady_share"`
	FairShare   Resources `json:"fair_share"`
	Allocated   Resources `json:"allocated"`
	Running     int       `json:"running"`
	Waiting     int       `json:"waiting"`
	Suspended   int       `json:"suspended"`
	Preemptions int       `json:"preemptions"`

	Weight      float64   `json:"weight"`
	Min         Resources `json:"min"`
	Max         Limits    `json:"max"`
	Demand      Resources `json:"demand"`
	Leaf        bool      `json:"leaf"` // it holds jobs, not pools
	Preemptible bool      `json:"preemptible"`
	Draining    bool      `json:"draining,omitempty"`    // removed, but it still has jobs
	ClaimsIn    *Seconds  `json:"claims_in_s,omitempty"` // until it may preempt, if it is starved
}

// Pools lists the pools, root included, parents first.
//
//	GET /pools → []Pool
func (c *Client) Pools(ctx context.Context) ([]Pool, error) {
	return call[[]Pool](ctx, c, get("/pools", nil))
}

// Node is a machine that runs tasks.
type Node struct {
	Name        string      `json:"name"`
	State       string      `json:"state"` // ready, draining or unreachable
	Capacity    Resources   `json:"capacity"`
	Allocated   Resources   `json:"allocated"`
	Tasks       int         `json:"tasks"`
	ReservedFor JobID       `json:"reserved_for,omitempty"`
	WorkerPID   int         `json:"worker_pid,omitempty"`
	Enforcement Enforcement `json:"enforcement"`
}

// Enforcement says exactly what holds in a node's slots.
type Enforcement struct {
	Mode     string    `json:"mode"`              // v2, v1 or watch
	Cgroups  []string  `json:"cgroups,omitempty"` // the directories that hold the slots
	Controls []Control `json:"controls"`
}

// Control says how one limit is enforced and, unless the kernel does it, why not.
type Control struct {
	Feature string `json:"feature"` // cpu, memory, swap, pids, freeze or kill
	By      string `json:"by"`      // kernel, watching or none
	Why     string `json:"why,omitempty"`
	Mend    string `json:"mend,omitempty"`
}

// Nodes lists the nodes, by name.
//
//	GET /nodes → []Node
func (c *Client) Nodes(ctx context.Context) ([]Node, error) {
	return call[[]Node](ctx, c, get("/nodes", nil))
}

// Status describes a server.
type Status struct {
	Version       string      `json:"version"`
	PID           int         `json:"pid"`
	User          string      `json:"user"`       // that it runs as
	MultiUser     bool        `json:"multi_user"` // it is root, so it runs anybody's jobs
	StateDir      string      `json:"state_dir"`
	URL           string      `json:"url,omitempty"` // of its TCP listener, with the real port
	Started       time.Time   `json:"started"`
	Capacity      Resources   `json:"capacity"`
	Allocated     Resources   `json:"allocated"`
	ConfigVersion int64       `json:"config_version"`
	ConfigFile    *ConfigFile `json:"config_file,omitempty"`
	Warnings      []string    `json:"warnings,omitempty"` // about the live configuration on this capacity, and the server's health
}

// Status describes the server.
//
//	GET /status → Status
func (c *Client) Status(ctx context.Context) (Status, error) {
	return call[Status](ctx, c, get("/status", nil))
}

// Shutdown cancels every job, stops the worker and the server, and removes their cgroups. It is for
// admins. The server answers once the worker has gone; it then closes its store, gives up its
// directory and, last, stops listening, which is when Shutdown returns.
//
//	POST /shutdown → 204
func (c *Client) Shutdown(ctx context.Context) error {
	if _, err := call[struct{}](ctx, c, post("/shutdown", nil)); err != nil {
		return err
	}
	return c.awaitAbsence(ctx)
}
