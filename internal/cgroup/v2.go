//go:build linux

package cgroup

import (
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/containerd/cgroups/v3/cgroup2"
	"golang.org/x/sys/unix"
)

const v2MaxWeight = 10_000

func (t *v2Tree) open(id uint32) (group, error) {
	// Told that the hierarchy begins at our own cgroup, the library cannot touch an ancestor.
	parent, err := cgroup2.Load("/", cgroup2.WithMountpoint(t.slots()))
	if err != nil {
		return nil, err
	}
	g := &v2Group{tree: t, dir: filepath.Join(t.slots(), slotName(id))}
	if g.cgroup, err = parent.NewChild(slotName(id), nil); err != nil {
		return nil, err
	}
	if t.has("memory") {
		g.memory = openMeter(&v2Meter, g.dir)
	}
	return g, nil
}

func (t *v2Tree) all() group { return &v2Group{tree: t, dir: t.slots()} }

type v2Group struct {
	tree   *v2Tree
	dir    string
	cgroup *cgroup2.Manager
	memory *meter
}

func (g *v2Group) setLimits(memory, processes int64) error {
	var limits cgroup2.Resources
	if g.tree.has("memory") {
		limits.Memory = &cgroup2.Memory{Max: &memory, OOMGroup: new(true)}
		if g.tree.Swap {
			limits.Memory.Swap = new(int64)
		}
	}
	if g.tree.has("pids") {
		limits.Pids = &cgroup2.Pids{Max: processes}
	}
	return g.cgroup.Update(&limits)
}

func (g *v2Group) setCPU(cpu CPU) error {
	if !g.tree.has("cpu") {
		return nil
	}
	quota, period := cpu.bandwidth(g.tree.Capacity)
	limit := &quota
	if quota < 0 {
		limit = nil
	}
	return g.cgroup.Update(&cgroup2.Resources{CPU: &cgroup2.CPU{
		Weight: new(cpu.weight(g.tree.Capacity, v2MaxWeight)),
		Max:    cgroup2.NewCPUMax(limit, &period),
	}})
}

func (g *v2Group) fork(attr *syscall.SysProcAttr, start func() (int, error)) (int, error) {
	fd, err := unix.Open(g.dir, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return 0, &os.PathError{Op: "open", Path: g.dir, Err: err}
	}
	defer unix.Close(fd)
	attr.UseCgroupFD, attr.CgroupFD = true, fd
	return start()
}

func (g *v2Group) adopt(int)       {}
func (g *v2Group) pids() []int     { return members(g.dir) }
func (g *v2Group) populated() bool { return field(read(g.dir, "cgroup.events"), "populated ") == 1 }
func (g *v2Group) meter() *meter   { return g.memory }
func (g *v2Group) thaw() error     { return write(g.dir, "cgroup.freeze", "0") }
func (g *v2Group) reusable() bool  { return isLeaf(g.dir) }

func (g *v2Group) freeze() (bool, error) {
	err := write(g.dir, "cgroup.freeze", "1")
	return field(read(g.dir, "cgroup.events"), "frozen ") == 1, err
}

func (g *v2Group) kill() {
	if write(g.dir, "cgroup.kill", "1") != nil { // before Linux 5.14
		_, _ = g.freeze() // so that nothing forks its way out; on v2 the frozen still die
		signalAll(g.pids(), unix.SIGKILL)
	}
}

func (g *v2Group) cpuTime() time.Duration {
	return time.Duration(field(read(g.dir, "cpu.stat"), "usage_usec ")) * time.Microsecond
}

func (g *v2Group) remove() error {
	g.memory.close()
	return removeTree(g.dir)
}
