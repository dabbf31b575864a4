package client

import (
	"context"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// ConfigVersion is one entry in the history that the file, the CLI and the API share.
type ConfigVersion struct {
	Version int64     `json:"version"` // from 1
	Time    time.Time `json:"time"`
	User    string    `json:"user"`
	Source  string    `json:"source"`         // default, file, apply, rollback, pool_set, pool_remove or engine_start
	File    string    `json:"file,omitempty"` // for file and apply: its name
	Summary string    `json:"summary"`        // of what changed, in one line
}

// Stamp is the comment by which a file remembers the version that it was edited from. The time
// tells that from the version of the same number on another server.
func (v ConfigVersion) Stamp() string {
	return fmt.Sprintf("# Based on version %d of %s; by this line a stale edit is refused.",
		v.Version, v.Time.UTC().Format("2006-01-02T15:04:05.000Z"))
}

// BaseOf returns the version that a file was edited from, or 0 if it does not say. Versions since
// then that came from this same file are part of the edit, so a file can be applied again and again.
func BaseOf(history []ConfigVersion, file, text string) int64 {
	i := slices.IndexFunc(history, func(v ConfigVersion) bool { return strings.Contains(text, v.Stamp()) })
	if i < 0 {
		return 0
	}
	for filepath.IsAbs(file) && i+1 < len(history) && history[i+1].File == file {
		i++
	}
	return history[i].Version
}

// Config is one version of the configuration.
type Config struct {
	ConfigVersion
	Text string `json:"text"` // YAML that ApplyConfig takes back

	// Of the live version only.
	Schedule   string      `json:"schedule,omitempty"` // the scheduled set that is in force
	ConfigFile *ConfigFile `json:"config_file,omitempty"`
	Warnings   []string    `json:"warnings,omitempty"`
}

// ConfigFile is how the file that the server was started with stands to the live configuration.
type ConfigFile struct {
	Path    string `json:"path"`
	Differs bool   `json:"differs"`
	Error   string `json:"error,omitempty"` // why it was, or would be, refused; with the line
}

// ChangeOptions go with every change to the configuration.
type ChangeOptions struct {
	// DryRun reports the change and makes none. It needs no confirmation.
	DryRun bool `json:"dry_run,omitempty"`
	// Base is the version that was edited. Unless it is 0 or the live one: [CodeStaleVersion].
	Base int64 `json:"base_version,omitempty"`
	// ConfirmRemoval lets the change remove pools. Without it: [CodeNeedsConfirmation], naming them.
	ConfirmRemoval bool `json:"confirm_removal,omitempty"`
}

// ConfigChange is what a change did, or would do.
type ConfigChange struct {
	Version   int64         `json:"version"` // that is live now
	Changed   bool          `json:"changed"` // false if it equals the live one; no version is then added
	DryRun    bool          `json:"dry_run"`
	Changes   []string      `json:"changes"` // a line each
	Removed   []string      `json:"removed"` // pools, which drain
	Shares    []ShareChange `json:"shares"`  // every pool of either version, parents first
	Evictions []Eviction    `json:"evictions"`
	Warnings  []string      `json:"warnings,omitempty"`
}

// ShareChange is a pool's shares on either side of a change; zero where it does not exist.
type ShareChange struct {
	Pool         string    `json:"pool"`
	SteadyBefore Resources `json:"steady_before"`
	SteadyAfter  Resources `json:"steady_after"`
	FairBefore   Resources `json:"fair_before"`
	FairAfter    Resources `json:"fair_after"`
}

// Eviction is a job whose tasks a dry run shows giving way.
type Eviction struct {
	Job   JobRef  `json:"job"`
	How   string  `json:"how"` // throttled, suspended or killed
	Tasks int     `json:"tasks"`
	For   JobID   `json:"for,omitempty"`
	After Seconds `json:"after_s"` // how long after the change
}

// Config returns a version of the configuration, or the live one if version is 0.
//
//	GET /config → Config
//	GET /config/versions/{version} → Config
func (c *Client) Config(ctx context.Context, version int64) (Config, error) {
	if version == 0 {
		return call[Config](ctx, c, get("/config", nil))
	}
	return call[Config](ctx, c, get("/config/versions/"+strconv.FormatInt(version, 10), nil))
}

// ConfigHistory lists the versions, oldest first.
//
//	GET /config/versions → []ConfigVersion
func (c *Client) ConfigHistory(ctx context.Context) ([]ConfigVersion, error) {
	return call[[]ConfigVersion](ctx, c, get("/config/versions", nil))
}

// Apply replaces the whole configuration.
type Apply struct {
	Text Text   `json:"text"`           // YAML, or YARN's XML
	File string `json:"file,omitempty"` // its name, for errors and the history; the server never opens it
	ChangeOptions
}

// ApplyConfig makes a new version. Like every change, it is for admins.
//
//	PUT /config    Apply → ConfigChange
func (c *Client) ApplyConfig(ctx context.Context, a Apply) (ConfigChange, error) {
	return call[ConfigChange](ctx, c, request{method: http.MethodPut, path: "/config", body: a})
}

// Rollback returns to an earlier version.
type Rollback struct {
	To int64 `json:"to"`
	ChangeOptions
}

// RollbackConfig makes a new version that equals an earlier one.
//
//	POST /config/rollback    Rollback → ConfigChange
func (c *Client) RollbackConfig(ctx context.Context, r Rollback) (ConfigChange, error) {
	return call[ConfigChange](ctx, c, post("/config/rollback", r))
}

// PoolEdit changes one pool.
type PoolEdit struct {
	Pool     string   `json:"pool"`
	Settings []string `json:"settings,omitempty"` // KEY=VALUE, keyed as in the file: "max.vcores=50%"
	ChangeOptions
}

// SetPool changes some settings of a pool, which it creates if need be.
//
//	POST /config/set-pool    PoolEdit → ConfigChange
func (c *Client) SetPool(ctx context.Context, e PoolEdit) (ConfigChange, error) {
	return call[ConfigChange](ctx, c, post("/config/set-pool", e))
}

// RemovePool removes a pool and those beneath it. Their jobs finish, and new ones are refused.
//
//	POST /config/remove-pool    PoolEdit, without settings → ConfigChange
func (c *Client) RemovePool(ctx context.Context, pool string, o ChangeOptions) (ConfigChange, error) {
	return call[ConfigChange](ctx, c, post("/config/remove-pool", PoolEdit{Pool: pool, ChangeOptions: o}))
}
