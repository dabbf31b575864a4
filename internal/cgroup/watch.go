//go:build linux

package cgroup

import (
	"os"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A watched job's processes are known by a mark that they inherit through fork, exec, setsid and a
// cleared environment: the soft value of RLIMIT_LOCKS, a limit that Linux has not applied since
// 2.4. Its high half names the worker and its low half the slot. A process that resets the limit
// is still known by its session.
const markFloor = 1 << 62

// marking is held while this process wears a mark for its child to inherit.
var marking sync.Mutex

type watchTree struct {
	id uint32

	mu      sync.Mutex
	scanned time.Time
	last    []sighting
}

// A sighting is a process, as a scan found it.
type sighting struct {
	pid, session int
	mark         uint64
}

func (t *watchTree) mark(slot uint32) uint64 { return markFloor | uint64(t.id>>2)<<32 | uint64(slot) }
func (t *watchTree) all() group              { return &watchGroup{tree: t, mark: t.mark(0), ignore: 1<<32 - 1} }
func (t *watchTree) close(bool) error        { return nil }

func (t *watchTree) open(id uint32) (group, error) {
	return &watchGroup{tree: t, mark: t.mark(id)}, nil
}

func scan() (seen []sighting) {
	proc, err := os.Open("/proc")
	if err != nil {
		return nil
	}
	defer proc.Close()
	names, _ := proc.Readdirnames(-1)
	self, root := os.Getpid(), os.Geteuid() == 0
	for _, name := range names {
		if name[0] > '9' {
			continue
		}
		pid, err := strconv.Atoi(name)
		if err != nil || pid == self {
			continue
		}
		var limit unix.Rlimit
		if unix.Prlimit(pid, unix.RLIMIT_LOCKS, nil, &limit) != nil {
			if !root {
				continue // another user's
			}
			// Root in a container lacks the capability to ask.
			limit.Cur = uint64(field(read(procDir(pid), "limits"), "Max file locks"))
		}
		session, _ := unix.Getsid(pid)
		seen = append(seen, sighting{pid: pid, session: session, mark: limit.Cur})
	}
	return seen
}

// recent shares one scan between all the slots that are being sampled.
func (t *watchTree) recent() []sighting {
	t.mu.Lock()
	defer t.mu.Unlock()
	if time.Since(t.scanned) > watchLimit/2 {
		t.last, t.scanned = scan(), time.Now()
	}
	return t.last
}

// recentPids is good enough to measure by, but not to signal.
func recentPids(g group) []int {
	if watched, ok := g.(*watchGroup); ok {
		return watched.among(watched.tree.recent())
	}
	return g.pids()
}

type watchGroup struct {
	tree   *watchTree
	mark   uint64
	ignore uint64 // bits of the mark
	leader int
}

func (g *watchGroup) among(seen []sighting) (pids []int) {
	for _, s := range seen {
		if (s.mark&^g.ignore == g.mark || g.leader != 0 && s.session == g.leader) && !statusOf(s.pid).ended() {
			pids = append(pids, s.pid)
		}
	}
	return pids
}

func (g *watchGroup) fork(_ *syscall.SysProcAttr, start func() (int, error)) (pid int, err error) {
	marking.Lock()
	defer marking.Unlock()
	var own unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_LOCKS, &own) == nil && own.Max >= g.mark {
		_ = unix.Setrlimit(unix.RLIMIT_LOCKS, &unix.Rlimit{Cur: g.mark, Max: own.Max})
		defer func() { _ = unix.Setrlimit(unix.RLIMIT_LOCKS, &own) }()
	}
	g.leader, err = start()
	return g.leader, err
}

func (g *watchGroup) setLimits(_, _ int64) error { return nil }
func (g *watchGroup) setCPU(CPU) error           { return nil }
func (g *watchGroup) adopt(leader int)           { g.leader = leader }
func (g *watchGroup) pids() []int                { return g.among(scan()) }
func (g *watchGroup) populated() bool            { return len(g.pids()) > 0 }
func (g *watchGroup) cpuTime() time.Duration     { return cpuTimeOf(recentPids(g)) }
func (g *watchGroup) meter() *meter              { return nil }
func (g *watchGroup) reusable() bool             { return false }
func (g *watchGroup) remove() error              { return nil }

// freeze is done when two scans agree and all were stopped between them, so that none had forked.
func (g *watchGroup) freeze() (bool, error) {
	pids := g.pids()
	running := slices.DeleteFunc(slices.Clone(pids), func(pid int) bool { return statusOf(pid).stopped() })
	signalAll(running, unix.SIGSTOP)
	return len(running) == 0 && slices.Equal(pids, g.pids()), nil
}

// thaw wakes children first, so that a shell does not see its own as stopped.
func (g *watchGroup) thaw() error {
	pids := g.pids()
	slices.Reverse(pids)
	signalAll(pids, unix.SIGCONT)
	return nil
}

// kill stops all first, so that no parent lives to act on the death of its child.
func (g *watchGroup) kill() {
	pids := g.pids()
	signalAll(pids, unix.SIGSTOP)
	signalAll(pids, unix.SIGKILL)
}
