// Package config reads, checks, edits and writes Allot's configuration. A [Config] is always valid,
// under every set of its schedule, and never changes, so it is safe to share: an edit gives a new one.
// What [Config.Marshal] writes, [Parse] takes back unchanged. Start reading at [Parse], then [Config.At].
package config

import (
	"slices"
	"time"

	"github.com/allot/allot/acl"
	"github.com/allot/allot/internal/yamlfile"
	"github.com/allot/allot/internal/yarn"
	"github.com/allot/allot/placement"
	"github.com/allot/allot/pools"
	"github.com/allot/allot/scheduler"
)

// EnginePool is the pool in which the analytics engine runs unless it is told otherwise.
const EnginePool = "engine"

// MaxFileSize is the size of the largest configuration, in MiB.
const MaxFileSize = 4

// Config is a whole configuration.
type Config struct {
	base      scheduler.Config
	admission map[string]Admission // by the pool's full name
	schedule  schedule

	source *yamlfile.Node // what it was read from, for the lines in warnings; may be nil
	notes  []Warning      // of an import
}

// Admission bounds a pool's engine queries. What is nil was left unset.
type Admission struct {
	MaxRunning, MaxQueued      *int
	QueueTimeout, QueryTimeout *time.Duration // [pools.Forever] is never
	QueryMemory                *int64         // in MiB
}

// Default returns the configuration of a server that was given none.
func Default() *Config {
	c, err := FromNode(yamlfile.NewMap())
	if err != nil {
		panic("the default configuration is invalid: " + err.Error())
	}
	return c
}

func defaultPreemption() scheduler.Preemption {
	return scheduler.Preemption{Enabled: true, Utilization: 0.7, Grace: 15 * time.Second}
}

func defaultPools() []pools.Spec {
	return []pools.Spec{
		{
			Name: "low", Weight: new(5.0), Max: partOfCluster(90), Submit: acl.List{Everyone: true},
			Threshold: new(0.5), Timeout: new(180 * time.Second),
		},
		{
			Name: "medium", Weight: new(10.0), Submit: acl.List{Groups: []string{"medium", "etl"}},
			Threshold: new(0.8), Timeout: new(60 * time.Second),
		},
		{
			Name: "high", Weight: new(15.0), Submit: acl.List{Groups: []string{"high", "managers"}},
			Threshold: new(1.0), Timeout: new(time.Duration(0)),
		},
		defaultEnginePool(),
	}
}

func defaultEnginePool() pools.Spec {
	return pools.Spec{
		Name: EnginePool, Weight: new(15.0), Max: partOfCluster(50), Protected: true,
		Threshold: new(1.0), Timeout: new(time.Duration(0)),
	}
}

func partOfCluster(percent float64) pools.Limits {
	return pools.Limits{pools.VCores: pools.Percent(percent), pools.Memory: pools.Percent(percent)}
}

// ReadFile returns a file's bytes, unless there are more than [MaxFileSize].
func ReadFile(path string) ([]byte, error) { return yamlfile.ReadFile(path, MaxFileSize) }

// Load reads the file at path with [Parse].
func Load(path string) (*Config, error) {
	data, err := ReadFile(path)
	if err != nil {
		return nil, err
	}
	return Parse(path, data)
}

// Parse reads YAML or JSON, or else YARN's allocation file, which it knows by its content.
// What YAML or JSON leaves out keeps its default. name is for errors and warnings.
func Parse(name string, data []byte) (*Config, error) {
	if err := yamlfile.CheckSize(name, data, MaxFileSize); err != nil {
		return nil, err
	}
	if yarn.IsXML(data) {
		return fromYARN(yarn.File{Name: name, Data: data}, nil)
	}
	root, err := yamlfile.Parse(name, data)
	if err != nil {
		return nil, err
	}
	return FromNode(root)
}

// FromNode reads a configuration that is part of a larger document. Nil gives the default.
func FromNode(n *yamlfile.Node) (*Config, error) {
	if n == nil {
		return Default(), nil
	}
	n.Only("admins", "preemption", "root", "pools", "placement", "each_user", "users", "schedule")
	c := &Config{source: n, admission: map[string]Admission{}}
	c.base.Admins = readList(n.Get("admins"))
	c.base.Preemption = readPreemption(n.Get("preemption"))
	c.base.EachUser, c.base.Users = readUser(n.Get("each_user")), readUsers(n.Get("users"))
	if c.base.Pools = c.readTree(n); n.Err() != nil {
		return nil, n.Err()
	}
	c.base.Placement = readPlacement(n, c.base.Pools)
	if c.schedule = readSchedule(n.Get("schedule"), c.base); n.Err() != nil {
		return nil, n.Err()
	}
	return c, nil
}

// Base returns the policy with no set of the schedule applied. Sets change only weights and limits,
// so it answers every question of placement and access.
func (c *Config) Base() scheduler.Config { return c.base }

// Admission returns the limits on engine queries that the named pool itself declares.
func (c *Config) Admission(pool string) Admission { return c.admission[pools.FullName(pool)] }

// Removed returns the full names of the pools that old declares and next does not,
// each before its children.
func Removed(old, next *Config) []string {
	var names []string
	for p := range old.base.Pools.All() {
		if next.base.Pools.Find(p.Name) == nil {
			names = append(names, p.Name)
		}
	}
	return names
}

// hasDefaultRules reports whether placement is what it would be had the file left it out.
func (c *Config) hasDefaultRules() bool {
	return slices.Equal(c.base.Placement, placement.DefaultRules(c.base.Pools))
}
