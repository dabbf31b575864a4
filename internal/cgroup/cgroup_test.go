//go:build linux

package cgroup

import (
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/allot/allot/internal/protocol"
)

// Slots themselves are tested through package worker, which gives them a process to run in, and
// runs those tests in every mode.

func TestWeightsKeepSmallSlotsInProportion(t *testing.T) {
	for _, cores := range []int64{1, 2, 16, 64} {
		machine := protocol.Capacity{MilliCPU: cores * 1000}
		whole := float64(CPU{Milli: machine.MilliCPU}.weight(machine, v2MaxWeight))
		for milli := int64(50); milli <= machine.MilliCPU; milli++ {
			got := float64(CPU{Milli: milli}.weight(machine, v2MaxWeight)) / whole * float64(machine.MilliCPU)
			if math.Abs(got/float64(milli)-1) > 0.07 {
				t.Fatalf("on %d cores, %d thousandths weigh as %.1f", cores, milli, got)
			}
		}
		for milli, want := range map[int64]uint64{0: 1, math.MaxInt64: v2MaxWeight} {
			if got := (CPU{Milli: milli}).weight(machine, v2MaxWeight); got != want {
				t.Errorf("%d thousandths weigh %d, want %d", milli, got, want)
			}
		}
	}
}

func TestEveryCapIsExactAndOneThatTheKernelTakes(t *testing.T) {
	machine := protocol.Capacity{MilliCPU: 2000}
	for milli := int64(1); milli <= machine.MilliCPU; milli++ {
		quota, period := CPU{Milli: milli, Hard: true}.bandwidth(machine)
		if quota < minCPUQuota || period > longPeriod || quota*1000 != milli*int64(period) {
			t.Fatalf("%d thousandths gave %d in %d", milli, quota, period)
		}
	}
	for _, cpu := range []CPU{{Milli: 500}, {Milli: 2001, Hard: true}} {
		if quota, _ := cpu.bandwidth(machine); quota != -1 {
			t.Errorf("%+v has the quota %d", cpu, quota)
		}
	}
}

func TestMountsAreFoundInsideAContainer(t *testing.T) {
	got := parseMounts(`
30 25 0:26 /box /sys/fs/cgroup/cpu,cpuacct rw shared:9 - cgroup cgroup rw,cpu,cpuacct
31 25 0:27 /elsewhere /mnt/memory rw - cgroup cgroup rw,memory
32 25 0:27 / /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory
33 25 0:27 / /mnt/again rw - cgroup cgroup rw,memory
34 25 0:28 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw
35 25 8:1 / /home rw - ext4 /dev/sda1 rw
`, map[string]string{"cpu": "/box", "cpuacct": "/box", "memory": "/box/job"}, "/user")
	want := []mount{{"/sys/fs/cgroup/cpu,cpuacct", "/"}, {"/sys/fs/cgroup/memory", "/box/job"}, {}, {"/sys/fs/cgroup/unified", "/user"}}
	if diff := cmp.Diff(want, []mount{got.v1["cpuacct"], got.v1["memory"], got.v1["pids"], got.v2}); diff != "" {
		t.Error(diff)
	}
}

func TestCapacityIsTheTightestLimitAbove(t *testing.T) {
	root := t.TempDir()
	for name, text := range map[string]string{
		"v2/a/cpu.max": "50000 200000\n", "v2/a/b/cpu.max": "max 100000\n",
		"v2/a/memory.max": "max\n", "v2/a/b/memory.max": "1048576\n",
		"cpu/cpu.cfs_quota_us": "30000\n", "cpu/cpu.cfs_period_us": "100000\n",
		"cpu/a/cpu.cfs_quota_us": "-1\n", "cpu/a/cpu.cfs_period_us": "100000\n",
		"memory/a/memory.stat": "cache 0\nhierarchical_memory_limit 2097152\n",
	} {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	got := []protocol.Capacity{
		mounts{v2: mount{root + "/v2", "/a/b"}}.capacity(),
		mounts{v1: map[string]mount{"cpu": {root + "/cpu", "/a"}, "memory": {root + "/memory", "/a"}}}.capacity(),
	}
	if diff := cmp.Diff([]protocol.Capacity{{MilliCPU: 250, Memory: 1 << 20}, {MilliCPU: 300, Memory: 2 << 20}}, got); diff != "" {
		t.Error(diff)
	}
}

func TestWithNoCgroupTheReportSaysWhatHolds(t *testing.T) {
	record := filepath.Join(t.TempDir(), "record")
	m, err := open(record, mounts{})
	if err != nil {
		t.Fatal(err)
	}
	got := map[protocol.Feature]protocol.Means{}
	for _, c := range m.Enforcement().Controls {
		got[c.Feature] = c.By
	}
	want := map[protocol.Feature]protocol.Means{
		"cpu": "none", "memory": "watching", "swap": "watching", "pids": "none", "freeze": "watching", "kill": "watching",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if err := m.Close(); err != nil || exists(filepath.Dir(record), "record") {
		t.Errorf("Close gave %v, or left its record", err)
	}
}
