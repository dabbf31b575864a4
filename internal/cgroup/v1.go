//go:build linux

package cgroup

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/containerd/cgroups/v3/cgroup1"
	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"

	"github.com/allot/allot/internal/protocol"
)

const (
	v1MaxShares = 1 << 18
	v1MinShares = 2
	// A charge fails when the kernel cannot add a whole batch or huge page.
	v1LimitSlack = 2 << 20
)

// v1Controllers is in the order in which a thread leaves a slot: first those where it can be hurt.
var v1Controllers = [...]cgroup1.Name{cgroup1.Memory, cgroup1.Pids, cgroup1.Cpu, cgroup1.Cpuacct, cgroup1.Freezer}

// v1Tree is a cgroup called Name beneath the worker's own, in each hierarchy that it can use.
type v1Tree struct {
	Name     string
	Mounts   map[cgroup1.Name]mount
	Swap     bool
	Capacity protocol.Capacity
}

func makeV1(found map[string]mount, name string, capacity protocol.Capacity) (*v1Tree, protocol.Enforcement, error) {
	t := &v1Tree{Name: name, Mounts: map[cgroup1.Name]mount{}, Capacity: capacity}
	// The freezer is also how a slot's processes are listed and killed, so nothing works without it.
	if err := t.add(cgroup1.Freezer, found); err != nil {
		return nil, protocol.Enforcement{}, err
	}
	_ = t.add(cgroup1.Cpuacct, found) // without it, CPU time is added up from /proc
	lacks := map[protocol.Feature]lack{}
	for _, f := range controlled {
		if err := t.add(cgroup1.Name(f), found); err != nil {
			lacks[f] = lack{err.Error(), fmt.Sprintf("mount the %s controller, and let the server's user write to its cgroup there", f)}
		}
	}
	all := t.group(name)
	if t.Swap = all.has(cgroup1.Memory) && exists(all.dirs[cgroup1.Memory], "memory.memsw.limit_in_bytes"); !t.Swap {
		lacks[protocol.FeatureSwap] = noSwapAccounting
	}
	if dir := all.dirs[cgroup1.Cpu]; dir != "" {
		// Against work outside, the slots together weigh as much as a process on each core.
		_ = write(dir, "cpu.shares", strconv.FormatInt(max(capacity.MilliCPU*1024/1000, 1024), 10))
	}
	return t, enforcement(protocol.ModeV1, all.distinct(), lacks), nil
}

func (t *v1Tree) add(controller cgroup1.Name, found map[string]mount) error {
	m := found[string(controller)]
	// The library finds a hierarchy by its controller's name, which is a link if it shares a mount.
	if m.Root == "" || !exists(filepath.Dir(m.Root), string(controller)) {
		return fmt.Errorf("the %s controller is not mounted", controller)
	}
	if controller == cgroup1.Cpu && !exists(m.dir(), "cpu.cfs_quota_us") {
		return errNoBandwidth
	}
	// A thread that has forked must be able to come back.
	if err := unix.Access(m.dir()+"/tasks", unix.W_OK); err != nil {
		return fmt.Errorf("cannot write to %s: %w", m.dir(), err)
	}
	if err := os.MkdirAll(filepath.Join(m.dir(), t.Name), 0o755); err != nil {
		return err
	}
	t.Mounts[controller] = m
	return nil
}

func (t *v1Tree) group(path string) *v1Group {
	g := &v1Group{tree: t, dirs: map[cgroup1.Name]string{}}
	for _, controller := range v1Controllers {
		m, ok := t.Mounts[controller]
		if !ok {
			continue
		}
		dir := filepath.Join(m.dir(), path)
		g.dirs[controller] = dir
		if step := (v1Step{in: dir, out: m.dir()}); !slices.Contains(g.steps, step) {
			g.steps = append(g.steps, step)
		}
	}
	return g
}

func (t *v1Tree) hierarchy() (subsystems []cgroup1.Subsystem, _ error) {
	for controller, m := range t.Mounts {
		switch root := filepath.Dir(m.Root); controller {
		case cgroup1.Cpu:
			subsystems = append(subsystems, cgroup1.NewCpu(root))
		case cgroup1.Cpuacct:
			subsystems = append(subsystems, cgroup1.NewCpuacct(root))
		case cgroup1.Memory:
			subsystems = append(subsystems, cgroup1.NewMemory(root))
		case cgroup1.Pids:
			subsystems = append(subsystems, cgroup1.NewPids(root))
		default:
			subsystems = append(subsystems, cgroup1.NewFreezer(root))
		}
	}
	return subsystems, nil
}

func (t *v1Tree) open(id uint32) (group, error) {
	path := filepath.Join(t.Name, slotName(id))
	g := t.group(path)
	locate := func(controller cgroup1.Name) (string, error) {
		return filepath.Join(t.Mounts[controller].Own, path), nil
	}
	var err error
	g.cgroup, err = cgroup1.New(locate, &specs.LinuxResources{}, cgroup1.WithHierarchy(t.hierarchy))
	if err == nil && g.has(cgroup1.Memory) {
		g.memory = openMeter(&v1Meter, g.dirs[cgroup1.Memory])
		err = g.watchMemory()
	}
	if err != nil {
		return nil, errors.Join(err, g.remove())
	}
	return g, nil
}

func (t *v1Tree) all() group       { return t.group(t.Name) }
func (t *v1Tree) close(bool) error { return t.all().remove() }

func slotName(id uint32) string { return "slot-" + strconv.FormatUint(uint64(id), 10) }

// A v1Step is a slot's cgroup in one hierarchy, and the worker's.
type v1Step struct{ in, out string }

type v1Group struct {
	tree   *v1Tree
	dirs   map[cgroup1.Name]string
	steps  []v1Step // controllers may share a hierarchy
	cgroup cgroup1.Cgroup
	memory *meter
	alarm  *os.File
	visit  sync.Mutex // held while a thread of ours is inside, where a kill would freeze it
}

func (g *v1Group) has(controller cgroup1.Name) bool { return g.dirs[controller] != "" }

func (g *v1Group) distinct() (dirs []string) {
	for _, step := range g.steps {
		dirs = append(dirs, step.in)
	}
	return dirs
}

// watchMemory kills the whole job when it runs out, where v1 would kill only one process.
func (g *v1Group) watchMemory() error {
	fd, err := g.cgroup.OOMEventFD()
	if err != nil {
		return err
	}
	_ = unix.SetNonblock(int(fd), true) // so that waiting needs no thread
	g.alarm = os.NewFile(fd, "oom")
	go func() {
		for count := make([]byte, 8); ; {
			if _, err := g.alarm.Read(count); err != nil {
				return
			}
			// The alarm also rings when an ancestor runs out, which need not be this job's doing.
			if poll(time.Second, g.ranOut) {
				g.visit.Lock()
				g.kill()
				g.visit.Unlock()
			}
		}
	}()
	return nil
}

func (g *v1Group) ranOut() bool {
	prefix := "memory."
	if g.tree.Swap {
		prefix = "memory.memsw."
	}
	limit := number(read(g.memory.dir, prefix+"limit_in_bytes"))
	if used := number(read(g.memory.dir, prefix+"usage_in_bytes")); limit > 0 && used >= limit-min(v1LimitSlack, limit/8) {
		g.memory.full.Store(true)
	}
	return g.memory.outOfMemory()
}

func (g *v1Group) setLimits(memory, processes int64) error {
	limits := &specs.LinuxMemory{Limit: &memory}
	if g.tree.Swap {
		limits.Swap = &memory // on v1, memory and swap together
	} else {
		limits.Swappiness = new(uint64)
	}
	return g.cgroup.Update(&specs.LinuxResources{Memory: limits, Pids: &specs.LinuxPids{Limit: &processes}})
}

func (g *v1Group) setCPU(cpu CPU) error {
	shares := max(cpu.weight(g.tree.Capacity, v1MaxShares), v1MinShares)
	quota, period := cpu.bandwidth(g.tree.Capacity)
	return g.cgroup.Update(&specs.LinuxResources{CPU: &specs.LinuxCPU{Shares: &shares, Quota: &quota, Period: &period}})
}

// fork moves this thread into the slot for as long as it takes. It names itself as 0, because the
// kernel then spares a lock that makes every fork on the machine wait.
func (g *v1Group) fork(_ *syscall.SysProcAttr, start func() (int, error)) (pid int, err error) {
	g.visit.Lock()
	defer g.visit.Unlock()
	for _, step := range slices.Backward(g.steps) {
		if err == nil {
			err = write(step.in, "tasks", "0")
		}
	}
	if err == nil {
		pid, err = start()
	}
	for _, step := range g.steps {
		if stuck := write(step.out, "tasks", "0"); stuck != nil {
			err = stuck
		}
	}
	return pid, err
}

func (g *v1Group) adopt(int)     {}
func (g *v1Group) pids() []int   { return members(g.dirs[cgroup1.Freezer]) }
func (g *v1Group) meter() *meter { return g.memory }
func (g *v1Group) thaw() error   { return write(g.dirs[cgroup1.Freezer], "freezer.state", "THAWED") }

// populated asks for threads, because the list of processes leaves out one that has begun to exit,
// though it may hold its memory for seconds more.
func (g *v1Group) populated() bool {
	return slices.ContainsFunc(subtree(g.dirs[cgroup1.Freezer]), func(dir string) bool { return len(read(dir, "tasks")) > 0 })
}

func (g *v1Group) freeze() (bool, error) {
	dir := g.dirs[cgroup1.Freezer]
	err := write(dir, "freezer.state", "FROZEN")
	return bytes.HasPrefix(read(dir, "freezer.state"), []byte("FROZEN")), err
}

// kill freezes first, so that nothing forks its way out, and thaws after, because a frozen process
// outlives even SIGKILL.
func (g *v1Group) kill() {
	_, _ = g.freeze()
	signalAll(g.pids(), unix.SIGKILL)
	for _, dir := range subtree(g.dirs[cgroup1.Freezer]) {
		_ = write(dir, "freezer.state", "THAWED")
	}
}

func (g *v1Group) cpuTime() time.Duration {
	if !g.has(cgroup1.Cpuacct) {
		return cpuTimeOf(g.pids())
	}
	return time.Duration(number(read(g.dirs[cgroup1.Cpuacct], "cpuacct.usage")))
}

func (g *v1Group) reusable() bool { return isLeaf(g.dirs[cgroup1.Freezer]) }

func (g *v1Group) remove() (err error) {
	if g.alarm != nil {
		err = g.alarm.Close()
	}
	g.memory.close()
	for _, step := range g.steps {
		err = errors.Join(err, removeTree(step.in))
	}
	return err
}
