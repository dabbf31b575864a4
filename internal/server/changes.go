//go:build linux

package server

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/allot/allot/internal/config"
)

// Changes returns a line for each setting that differs: "pools.low.weight: 5 -> 10".
func Changes(old, next *config.Config) []string {
	lines := differences("", settings(old), settings(next))
	if len(lines) == 0 && string(old.Marshal()) != string(next.Marshal()) {
		return []string{"the same settings, in another order"}
	}
	return lines
}

func settings(c *config.Config) (tree any) {
	text, _ := c.MarshalJSON() // a configuration that exists can be written, and so read
	_ = json.Unmarshal(text, &tree)
	return tree
}

func differences(path string, old, next any) (lines []string) {
	before, wasMap := old.(map[string]any)
	after, isMap := next.(map[string]any)
	switch {
	case wasMap && isMap:
		keys := slices.Concat(slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(after)))
		slices.Sort(keys)
		for _, key := range slices.Compact(keys) {
			lines = append(lines, differences(strings.TrimPrefix(path+"."+key, "."), before[key], after[key])...)
		}
		return lines
	case reflect.DeepEqual(old, next):
		return nil
	case old == nil:
		return []string{fmt.Sprintf("%s: added as %s", path, inline(next))}
	case next == nil:
		return []string{path + ": removed"}
	}
	return []string{fmt.Sprintf("%s: %s -> %s", path, inline(old), inline(next))}
}

// inline writes a value on one line, much as YAML's flow style would.
func inline(value any) string {
	var parts []string
	switch v := value.(type) {
	case []any:
		for _, item := range v {
			parts = append(parts, inline(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			parts = append(parts, key+": "+inline(v[key]))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	}
	return fmt.Sprint(value)
}

// summarise puts changes in one line for the history.
func summarise(changes []string) string {
	const shown = 2
	for i, line := range changes[:min(shown, len(changes))] {
		if short := fmt.Sprintf("%.77s", line); short != line {
			changes[i] = short + "..."
		}
	}
	if len(changes) <= shown {
		return strings.Join(changes, "; ")
	}
	return fmt.Sprintf("%s; and %d more", strings.Join(changes[:shown], "; "), len(changes)-shown)
}
