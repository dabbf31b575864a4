//go:build linux

package worker

import (
	"os"
	"os/signal"
	"sync"
	"syscall"
)

// A death is what wait4 says of a process.
type death struct {
	Status syscall.WaitStatus
	Usage  syscall.Rusage
}

// The reaper waits for every child, adopted orphans included, with no thread for each.
type reaper struct {
	gate *sync.RWMutex

	mu      sync.Mutex
	owners  map[int]func(death)
	forking int
	count   uint64        // of children reaped
	early   map[int]stray // unowned, while a fork might yet claim them
}

type stray struct {
	death
	count uint64
}

func newReaper(gate *sync.RWMutex) *reaper {
	return &reaper{gate: gate, owners: map[int]func(death){}, early: map[int]stray{}}
}

// expect comes before a fork, whose child may be reaped before its pid is known.
func (r *reaper) expect() (since uint64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.forking++
	return r.count
}

// claim follows expect, with a pid of 0 if the fork failed.
func (r *reaper) claim(since uint64, pid int, owner func(death)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if s, ok := r.early[pid]; ok && s.count > since { // an older one merely had the same number
		owner(s.death)
	} else if pid != 0 {
		r.owners[pid] = owner
	}
	if r.forking--; r.forking == 0 {
		clear(r.early)
	}
}

func (r *reaper) run() {
	children := make(chan os.Signal, 1)
	signal.Notify(children, syscall.SIGCHLD)
	for {
		if !r.reapOne() {
			<-children
		}
	}
}

func (r *reaper) reapOne() bool {
	r.gate.RLock()
	defer r.gate.RUnlock()
	r.mu.Lock()
	defer r.mu.Unlock()
	var d death
	pid, _ := syscall.Wait4(-1, &d.Status, syscall.WNOHANG|syscall.WALL, &d.Usage)
	if pid <= 0 {
		return false
	}
	r.count++
	if owner, ok := r.owners[pid]; ok {
		delete(r.owners, pid)
		owner(d)
	} else if r.forking > 0 {
		r.early[pid] = stray{d, r.count}
	}
	return true
}
