//go:build linux

package cgroup

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/allot/allot/internal/protocol"
)

// v2Tree is Dir/worker, where this process lives, and Dir/slots. On v2 a cgroup that holds a
// process cannot hand controllers down, so the worker has to leave the one that it started in.
type v2Tree struct {
	Dir         string
	Origin      mount    // where the worker goes back to
	Borrowed    []string // controllers that were turned on in Origin, and keep it from going back
	Controllers []string // those that the slots have
	Swap        bool
	Capacity    protocol.Capacity
}

func (t *v2Tree) slots() string              { return t.Dir + "/slots" }
func (t *v2Tree) has(controller string) bool { return slices.Contains(t.Controllers, controller) }

func makeV2(origin mount, name string, capacity protocol.Capacity) (*v2Tree, protocol.Enforcement, error) {
	home, alone := chooseHome(origin)
	t := &v2Tree{Dir: filepath.Join(home.dir(), name), Origin: origin, Capacity: capacity}
	if err := t.moveIn(); err != nil {
		return nil, protocol.Enforcement{}, errors.Join(err, t.close(true))
	}
	if home.dir() == origin.dir() && !systemdRuns() {
		t.moveServerAside()
	}
	lacks := map[protocol.Feature]lack{}
	for _, f := range controlled {
		if err := t.enable(string(f), home, alone); err != nil {
			lacks[f] = lack{err.Error(), "give Allot a cgroup to itself, with cpu, memory and pids delegated (Delegate=yes under systemd)"}
		}
	}
	if t.Swap = exists(t.slots(), "memory.swap.max"); !t.Swap {
		lacks[protocol.FeatureSwap] = noSwapAccounting
	}
	return t, enforcement(protocol.ModeV2, []string{t.slots()}, lacks), nil
}

// chooseHome returns the cgroup to build in: the nearest that can hand controllers down once this
// process has left it. alone says that it is this process's own, as a delegated unit or a Nomad
// allocation is.
func chooseHome(origin mount) (home mount, alone bool) {
	if own := origin.dir(); !isRoot(own) && len(members(own)) == 0 && writable(own) {
		return origin, true
	}
	for _, dir := range origin.lineage() {
		if writable(dir) && canHandDown(dir) {
			return mount{Root: origin.Root, Own: strings.TrimPrefix(dir, origin.Root)}, false
		}
	}
	return origin, false
}

func isRoot(dir string) bool { return !exists(dir, "cgroup.type") }

// canHandDown is stricter than the kernel, which would let a cgroup with processes hand down cpu
// and pids by turning everything beneath it into mere threads.
func canHandDown(dir string) bool { return isRoot(dir) || len(words(dir, "cgroup.procs")) == 0 }

func writable(dir string) bool {
	return unix.Access(dir, unix.W_OK) == nil && unix.Access(dir+"/cgroup.procs", unix.W_OK) == nil
}

func (t *v2Tree) moveIn() error {
	for _, dir := range []string{t.Dir, t.Dir + "/worker", t.slots()} {
		if err := os.Mkdir(dir, 0o755); err != nil {
			return err
		}
	}
	// A fork that gets as far as failing to execute has been let into the cgroup.
	attr := &syscall.SysProcAttr{}
	_, err := t.all().fork(attr, func() (int, error) {
		return syscall.ForkExec("/dev/null/probe", []string{"probe"}, &syscall.ProcAttr{Sys: attr})
	})
	if !errors.Is(err, unix.ENOTDIR) {
		return fmt.Errorf("cannot start a process inside %s, which takes Linux 5.7 and clone3: %w", t.Dir, err)
	}
	return write(t.Dir+"/worker", "cgroup.procs", "0")
}

// moveServerAside empties a cgroup that holds nothing but the server, as a container's may.
func (t *v2Tree) moveServerAside() {
	own, server := t.Origin.dir(), os.Getppid()
	self, errSelf := os.Stat("/proc/self/exe")
	parent, errParent := os.Stat(procDir(server) + "/exe")
	if errSelf != nil || errParent != nil || !os.SameFile(self, parent) || isRoot(own) ||
		!slices.Equal(words(own, "cgroup.procs"), []string{strconv.Itoa(server)}) {
		return
	}
	if os.MkdirAll(own+"/server", 0o755) == nil && write(own+"/server", "cgroup.procs", strconv.Itoa(server)) == nil {
		t.Origin.Own = filepath.Join(t.Origin.Own, "server")
	}
}

// enable hands a controller down from the top to the slots, or says why it cannot. Under systemd it
// changes no cgroup but one that it has to itself.
func (t *v2Tree) enable(controller string, home mount, alone bool) error {
	path := append([]string{t.slots(), t.Dir}, home.lineage()...)
	has := func(dir string) bool { return slices.Contains(words(dir, "cgroup.controllers"), controller) }
	top := slices.IndexFunc(path, has)
	if top < 0 {
		return fmt.Errorf("the %s controller is not available in %s", controller, home.Root)
	}
	for _, dir := range slices.Backward(path[:top+1]) {
		switch ours := strings.HasPrefix(dir, t.Dir) || alone && dir == home.dir(); {
		case !ours && systemdRuns():
			return fmt.Errorf("systemd does not hand the %s controller down from %s", controller, dir)
		case !canHandDown(dir):
			return fmt.Errorf("%s also holds other processes, so it cannot hand down controllers", dir)
		}
		if err := write(dir, "cgroup.subtree_control", "+"+controller); err != nil {
			return fmt.Errorf("cannot turn on the %s controller: %w", controller, err)
		}
		if dir == t.Origin.dir() && !isRoot(dir) {
			t.Borrowed = append(t.Borrowed, controller)
		}
	}
	if controller == "cpu" && !exists(t.slots(), "cpu.max") {
		return errNoBandwidth
	}
	t.Controllers = append(t.Controllers, controller)
	return nil
}

func words(dir, name string) []string { return strings.Fields(string(read(dir, name))) }

func (t *v2Tree) close(own bool) error {
	if err := removeTree(t.slots()); err != nil {
		return err
	}
	for _, controller := range t.Borrowed {
		_ = write(t.Dir, "cgroup.subtree_control", "-"+controller)
		_ = write(t.Origin.dir(), "cgroup.subtree_control", "-"+controller)
	}
	if own {
		t.moveOut()
	}
	return removeTree(t.Dir)
}

// moveOut goes back to where the worker began or, if that has gone with its shell, to an ancestor.
func (t *v2Tree) moveOut() {
	for _, dir := range t.Origin.lineage() {
		if write(dir, "cgroup.procs", "0") == nil {
			return
		}
	}
}
