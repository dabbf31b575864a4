package client

import (
	"context"
	"time"
)

// EngineState is where the analytics engine stands.
type EngineState string

// The states of the engine.
const (
	EngineStopped    EngineState = "stopped"
	EngineWaiting    EngineState = "waiting"    // for room
	EngineStarting   EngineState = "starting"   // it has its room
	EngineRunning    EngineState = "running"    // it answers
	EngineRestarting EngineState = "restarting" // after a crash or a reboot; its room is held
	EngineStopping   EngineState = "stopping"
)

// Engine describes the analytics engine. If it is stopped it has only a state and a reason.
type Engine struct {
	State  EngineState `json:"state"`
	Reason string      `json:"reason"` // why it waits, or how it last ended

	Job      JobID     `json:"job,omitempty"`
	User     string    `json:"user,omitempty"` // who started it
	Pool     string    `json:"pool,omitempty"`
	Slot     Resources `json:"slot,omitzero"`
	Restarts int       `json:"restarts"`

	// While it runs.
	PID            int       `json:"pid,omitempty"`
	Started        time.Time `json:"started,omitzero"`
	Threads        int       `json:"threads,omitempty"`
	CacheBytes     int64     `json:"cache_bytes"`
	CacheCapacity  int64     `json:"cache_capacity_bytes"`
	WorkingBytes   int64     `json:"working_bytes"`
	WorkingBudget  int64     `json:"working_budget_bytes"`
	RunningQueries int       `json:"running_queries"`
	WaitingQueries int       `json:"waiting_queries"`

	Notes []string `json:"notes,omitempty"` // from [Client.StartEngine]: what it chose, or found
}

// Engine describes the analytics engine.
//
//	GET /engine → Engine
func (c *Client) Engine(ctx context.Context) (Engine, error) {
	return call[Engine](ctx, c, get("/engine", nil))
}

// EngineRequest asks for the engine. What is zero takes its default.
type EngineRequest struct {
	Pool  string    `json:"pool,omitempty"`  // engine; no placement rule applies, but access lists do
	Slot  Resources `json:"slot"`            // a quarter of the machine
	Cache float64   `json:"cache,omitempty"` // the fraction of its memory that caches columns: 0.8
}

// StartEngine returns once the engine answers queries, or at once if it has to wait for room. An
// engine that is there already is left as it is; that is [CodeConflict] if r asks for another.
//
//	POST /engine/start    EngineRequest → Engine, with 202 if it waits
func (c *Client) StartEngine(ctx context.Context, r EngineRequest) (Engine, error) {
	return call[Engine](ctx, c, post("/engine/start", r))
}

// AwaitEngine returns once the engine answers queries, and fails if it stops first.
//
//	GET /engine/wait → Engine
func (c *Client) AwaitEngine(ctx context.Context) (engine Engine, err error) {
	err = c.persist(ctx, 0, func(func()) (err error) {
		engine, err = call[Engine](ctx, c, get("/engine/wait", nil))
		return err
	})
	return engine, err
}

// StopEngine returns once the engine has gone and its room is free. Queries under way fail.
//
//	POST /engine/stop → Engine
func (c *Client) StopEngine(ctx context.Context) (Engine, error) {
	return call[Engine](ctx, c, post("/engine/stop", nil))
}

// Cache is what the engine holds in memory.
type Cache struct {
	Bytes    int64          `json:"bytes"` // in all, with what the caller may not see
	Capacity int64          `json:"capacity_bytes"`
	Columns  []CachedColumn `json:"columns"` // by table, then by column
}

// CachedColumn is one column in the [Cache].
type CachedColumn struct {
	Table    string    `json:"table"` // its name, or the path of FROM 'path'
	Column   string    `json:"column"`
	Bytes    int64     `json:"bytes"`
	Rows     int64     `json:"rows"` // that are loaded
	LastUsed time.Time `json:"last_used"`
}

// EngineCache lists the cached columns of the tables and files that the caller may read.
//
//	GET /engine/cache → Cache
func (c *Client) EngineCache(ctx context.Context) (Cache, error) {
	return call[Cache](ctx, c, get("/engine/cache", nil))
}
