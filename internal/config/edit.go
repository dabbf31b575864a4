package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/allot/allot/internal/yamlfile"
	"github.com/allot/allot/placement"
	"github.com/allot/allot/pools"
)

// UnknownPoolError says that an edit names a pool that is not declared.
// To [errors.Is] it is [placement.ErrUnknownPool].
type UnknownPoolError struct {
	Pool    string
	Nearest string // may be empty
}

func (e *UnknownPoolError) Error() string {
	if e.Nearest == "" {
		return fmt.Sprintf("there is no pool %.200q", e.Pool)
	}
	return fmt.Sprintf("there is no pool %.200q; did you mean %s?", e.Pool, e.Nearest)
}

func (e *UnknownPoolError) Unwrap() error { return placement.ErrUnknownPool }

// SetPool returns the configuration with settings such as "weight=3", "max.vcores=50%" and
// "submit.groups=etl,ops" applied to the named pool. An empty value removes its key.
// The pool is declared if it is not yet, but its parent must be.
func (c *Config) SetPool(name string, settings ...string) (*Config, error) {
	name = pools.FullName(name)
	if dot := strings.LastIndexByte(name, '.'); dot >= 0 && c.base.Pools.Find(name[:dot]) == nil {
		return nil, fmt.Errorf("declare the parent first: %w", unknownPool(c.base.Pools, name[:dot]))
	}
	top := c.node()
	pool := descend(top, poolPath(name))
	for _, setting := range settings {
		if err := apply(pool, setting); err != nil {
			return nil, err
		}
	}
	return c.edited(top)
}

// descend follows keys down from n, and puts a mapping wherever there is none.
func descend(n *yamlfile.Node, keys []string) *yamlfile.Node {
	for _, key := range keys {
		if !n.Get(key).IsMap() {
			n.Set(key, yamlfile.NewMap())
		}
		n = n.Get(key)
	}
	return n
}

func apply(pool *yamlfile.Node, setting string) error {
	path, text, ok := strings.Cut(setting, "=")
	keys, text := strings.Split(strings.TrimSpace(path), "."), strings.TrimSpace(text)
	if !ok || len(keys) > 2 {
		return fmt.Errorf("%.100q is not a setting; write KEY=VALUE, as in weight=3 or max.vcores=50%%", setting)
	}
	if keys[0] == "pools" {
		return errors.New("pools cannot be set from their parent; name the pool itself, as in prod.reports")
	}
	parent, key := descend(pool, keys[:len(keys)-1]), keys[len(keys)-1]
	var value *yamlfile.Node
	switch {
	case text == "" && isSetting(keys):
		// Removed. An unknown key stays, so that it is refused like any other.
	case strings.IndexAny(text, "{[") == 0:
		parsed, err := yamlfile.Parse(fmt.Sprintf("%.100q", setting), []byte(text))
		if err != nil {
			return err
		}
		value = parsed
	case key == "users" || key == "groups":
		names := strings.Split(text, ",")
		for i, name := range names {
			names[i] = strings.TrimSpace(name)
		}
		value = namesNode(names)
	default:
		value = yamlfile.NewText(text)
	}
	parent.Set(key, value)
	return nil
}

// isSetting reports whether keys lead to something that a pool may have.
func isSetting(keys []string) bool {
	if len(keys) == 1 {
		return slices.Contains(poolKeys, keys[0])
	}
	return slices.Contains(map[string][]string{
		"min": limitKeys, "max": limitKeys, "child_max": limitKeys, "submit": listKeys, "administer": listKeys,
		"preemption": poolPreemptionKeys, "admission": admissionKeys,
	}[keys[0]], keys[1])
}

// RemovePool returns the configuration without the named pool, those beneath it, and what the
// schedule says of them. Its parent stays a parent, even if it holds no other pool.
func (c *Config) RemovePool(name string) (*Config, error) {
	pool := c.base.Pools.Find(name)
	switch {
	case pool == nil:
		return nil, unknownPool(c.base.Pools, pools.FullName(name))
	case pool.Parent == nil:
		return nil, errors.New("the root cannot be removed; name a pool beneath it")
	}
	top := c.node()
	parent := top
	if pool.Parent != c.base.Pools.Root {
		parent = descend(top, poolPath(pool.Parent.Name)).Set("parent", yamlfile.NewBool(true))
	}
	parent.Get("pools").Set(pool.Spec.Name, nil)
	for _, set := range top.Get("schedule").Get("sets").Entries() {
		for _, entry := range slices.Clone(set.Get("pools").Entries()) {
			if strings.HasPrefix(pools.FullName(entry.Key())+".", pool.Name+".") {
				set.Get("pools").Set(entry.Key(), nil)
			}
		}
	}
	return c.edited(top)
}

// WithEnginePool returns the configuration with the default engine pool added, or c itself if it
// declares one.
func (c *Config) WithEnginePool() (*Config, error) {
	if c.base.Pools.Find(EnginePool) != nil {
		return c, nil
	}
	top := c.node()
	top.Get("pools").Set(EnginePool, c.settingsNode(pools.FullName(EnginePool), defaultEnginePool()))
	return c.edited(top)
}

// edited reads top, a changed copy of c's document. If the change breaks placement rules that were
// merely the defaults, it takes the defaults for the new pools.
func (c *Config) edited(top *yamlfile.Node) (*Config, error) {
	next, err := FromNode(top.Clone())
	if err != nil && c.hasDefaultRules() {
		return FromNode(top.Set("placement", nil).Clone())
	}
	return next, err
}
