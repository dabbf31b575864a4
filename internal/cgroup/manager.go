//go:build linux

// Package cgroup makes slots: places where a job's processes are limited, measured, frozen and
// killed together. A slot is a cgroup, v2 or v1, or where none can be had a set of watched
// processes. Whatever cannot be enforced is reported in [Manager.Enforcement], never skipped in
// silence. Start reading at [Open], then [Slot].
package cgroup

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"sync"

	"github.com/allot/allot/internal/protocol"
)

// maxIdle bounds the empty slots that are kept for reuse.
const maxIdle = 64

// Manager owns the slots of one worker. Its methods may be called from any goroutine.
type Manager struct {
	record string
	layout layout
	tree   tree

	mu   sync.Mutex
	next uint32
	idle []*place
}

// layout is what a manager writes down, to carry on after an exec and to be cleared up after a
// crash. At most one of V1 and V2 is set.
type layout struct {
	ID          uint32 // random, so that workers on one machine do not collide
	V1          *v1Tree
	V2          *v2Tree
	Capacity    protocol.Capacity
	Enforcement protocol.Enforcement
}

// A tree holds all of a worker's groups.
type tree interface {
	// open returns the group with that number, and makes it if need be.
	open(id uint32) (group, error)
	// all is a group of every process in the tree.
	all() group
	// close removes the empty tree. own says whether this process is the one that made it.
	close(own bool) error
}

func (l *layout) name() string { return fmt.Sprintf("allot-%08x", l.ID) }

func (l *layout) tree() tree {
	switch {
	case l.V1 != nil:
		return l.V1
	case l.V2 != nil:
		return l.V2
	}
	return &watchTree{id: l.ID}
}

// Open sets up the strongest slots that this process can have; on cgroup v2 that moves it to a
// cgroup of its own. It describes them in the file record. If a manager that died left a record
// there, Open first kills what it was running and removes its cgroups.
func Open(record string) (*Manager, error) {
	mounts, err := ownCgroups()
	if err != nil {
		return nil, err
	}
	return open(record, mounts)
}

func open(record string, mounts mounts) (*Manager, error) {
	if stale, err := readLayout(record); err == nil {
		if err := purge(stale.tree(), false); err != nil {
			return nil, fmt.Errorf("cannot clear up after the last worker: %w; to go on regardless, delete %s", err, record)
		}
	}
	l := layout{ID: rand.Uint32(), Capacity: mounts.capacity()}
	var err error
	switch {
	case mounts.v1["memory"].Root != "" || mounts.v1["cpu"].Root != "":
		l.V1, l.Enforcement, err = makeV1(mounts.v1, l.name(), l.Capacity)
	case mounts.v2.Root != "":
		l.V2, l.Enforcement, err = makeV2(mounts.v2, l.name(), l.Capacity)
	default:
		err = errors.New("no cgroup file system is mounted")
	}
	if err != nil {
		l.Enforcement = watchEnforcement(err)
	}
	m := &Manager{record: record, layout: l, tree: l.tree(), next: 1}
	text, err := json.Marshal(l)
	if err == nil {
		err = os.WriteFile(record, text, 0o600)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("cannot record the worker's cgroups: %w", err), m.Close())
	}
	return m, nil
}

// Resume returns the manager that this same process opened before it called exec.
func Resume(record string) (*Manager, error) {
	l, err := readLayout(record)
	if err != nil {
		return nil, fmt.Errorf("cannot find the worker's cgroups: %w", err)
	}
	// Far from the numbers used before, some of which may be half removed.
	return &Manager{record: record, layout: l, tree: l.tree(), next: rand.Uint32()}, nil
}

func readLayout(record string) (l layout, err error) {
	text, err := os.ReadFile(record)
	if err == nil {
		err = json.Unmarshal(text, &l)
	}
	return l, err
}

// Capacity is what this process could use when it called Open.
func (m *Manager) Capacity() protocol.Capacity { return m.layout.Capacity }

// Enforcement says what holds in the slots.
func (m *Manager) Enforcement() protocol.Enforcement { return m.layout.Enforcement }

// take returns an empty place. Reuse pays: making and removing cgroups costs more than a short task.
func (m *Manager) take() (*place, error) {
	m.mu.Lock()
	if n := len(m.idle); n > 0 {
		p := m.idle[n-1]
		m.idle = m.idle[:n-1]
		m.mu.Unlock()
		return p, nil
	}
	id := m.next
	m.next++
	m.mu.Unlock()
	return m.place(id)
}

func (m *Manager) place(id uint32) (*place, error) {
	g, err := m.tree.open(id)
	if err != nil {
		return nil, fmt.Errorf("cannot make a slot: %w", err)
	}
	return &place{id: id, group: g}, nil
}

// keep reports whether there was room for an idle place.
func (m *Manager) keep(p *place) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.idle) == maxIdle {
		return false
	}
	m.idle = append(m.idle, p)
	return true
}

// Trim removes the idle slots.
func (m *Manager) Trim() (err error) {
	m.mu.Lock()
	idle := m.idle
	m.idle = nil
	m.mu.Unlock()
	for _, p := range idle {
		err = errors.Join(err, p.remove())
	}
	return err
}

// Close kills everything in the slots, and removes the cgroups and the record.
func (m *Manager) Close() error {
	if err := errors.Join(m.Trim(), purge(m.tree, true)); err != nil {
		return err
	}
	// The state directory may have been replaced, and the record be another worker's by now.
	if l, err := readLayout(m.record); err == nil && l.ID == m.layout.ID {
		return os.Remove(m.record)
	}
	return nil
}

func purge(t tree, own bool) error {
	all := t.all()
	empty := poll(purgeTimeout, func() bool {
		if all.populated() {
			all.kill()
		}
		return !all.populated()
	})
	if !empty {
		return fmt.Errorf("processes %v still run %v after SIGKILL", all.pids(), purgeTimeout)
	}
	return t.close(own)
}
