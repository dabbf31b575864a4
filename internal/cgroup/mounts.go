//go:build linux

package cgroup

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/containerd/cgroups/v3"

	"github.com/allot/allot/internal/protocol"
)

// A mount locates this process in one hierarchy.
type mount struct {
	Root string // where the hierarchy is mounted; empty if it is not
	Own  string // this process's cgroup, beneath Root
}

func (m mount) dir() string { return filepath.Join(m.Root, m.Own) }

// lineage lists this process's cgroup and its visible ancestors, nearest first.
func (m mount) lineage() (dirs []string) {
	if m.Root == "" {
		return nil
	}
	for dir := m.dir(); len(dir) > len(m.Root); dir = filepath.Dir(dir) {
		dirs = append(dirs, dir)
	}
	return append(dirs, m.Root)
}

type mounts struct {
	v1 map[string]mount // by controller
	v2 mount
}

func ownCgroups() (mounts, error) {
	v1, v2, err := cgroups.ParseCgroupFileUnified("/proc/self/cgroup")
	if err != nil && !errors.Is(err, os.ErrNotExist) { // a kernel without cgroups has no such file
		return mounts{}, fmt.Errorf("cannot tell which cgroups this process is in: %w", err)
	}
	return parseMounts(string(read("/proc/self", "mountinfo")), v1, v2), nil
}

// parseMounts allows for a container, where a mount may show only part of its hierarchy.
func parseMounts(mountinfo string, v1 map[string]string, v2 string) mounts {
	found := mounts{v1: map[string]mount{}}
	for line := range strings.Lines(mountinfo) {
		before, after, _ := strings.Cut(line, " - ")
		place, system := strings.Fields(before), strings.Fields(after)
		if len(place) < 5 || len(system) < 3 {
			continue
		}
		// The first mount that shows this process is the usual one, unless another covers it.
		locate := func(known mount, cgroup string) mount {
			own, err := filepath.Rel(place[3], cgroup)
			if err != nil || !filepath.IsLocal(own) || known.Root != "" && known.Root != place[4] {
				return known
			}
			return mount{Root: place[4], Own: filepath.Join("/", own)}
		}
		switch system[0] {
		case "cgroup2":
			found.v2 = locate(found.v2, v2)
		case "cgroup":
			for controller := range strings.SplitSeq(system[2], ",") {
				found.v1[controller] = locate(found.v1[controller], v1[controller])
			}
		}
	}
	return found
}

func (m mounts) capacity() protocol.Capacity {
	c := protocol.Capacity{
		MilliCPU: int64(runtime.NumCPU()) * 1000, // which respects CPU affinity
		Memory:   field(read("/proc", "meminfo"), "MemTotal:") << 10,
	}
	cpu := func(quota, period int64) {
		if quota > 0 && period > 0 {
			c.MilliCPU = min(c.MilliCPU, quota*1000/period)
		}
	}
	memory := func(limit int64) {
		if limit > 0 {
			c.Memory = min(c.Memory, limit)
		}
	}
	for _, dir := range m.v1["cpu"].lineage() {
		cpu(number(read(dir, "cpu.cfs_quota_us")), number(read(dir, "cpu.cfs_period_us")))
	}
	for _, dir := range m.v1["memory"].lineage() {
		memory(field(read(dir, "memory.stat"), "hierarchical_memory_limit "))
	}
	for _, dir := range m.v2.lineage() {
		quota, period, _ := bytes.Cut(read(dir, "cpu.max"), []byte(" "))
		cpu(number(quota), number(period))
		memory(number(read(dir, "memory.max")))
	}
	return c
}

// WantsScope reports whether a worker should ask systemd for a cgroup: systemd runs this machine,
// and owns the one hierarchy.
func WantsScope() bool { return systemdRuns() && cgroups.Mode() == cgroups.Unified }

func systemdRuns() bool { return exists("/run/systemd", "system") }
