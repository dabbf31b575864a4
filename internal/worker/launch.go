//go:build linux

package worker

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/allot/allot/internal/cgroup"
	"github.com/allot/allot/internal/protocol"
)

// launch starts the attempt's main process. Its error is for the job's owner.
func (a *attempt) launch(spec protocol.Start) error {
	if err := check(spec); err != nil {
		return err
	}
	// After a store is put back from a backup, numbers come round again: another's output may be here.
	if err := unix.Unlink(a.output.path); err != nil && !errors.Is(err, unix.ENOENT) {
		return fmt.Errorf("the worker cannot clear the way for the job's output: %w", err)
	}
	var slot *cgroup.Slot
	var pid int
	expected := a.w.reaper.expect()
	err := a.w.spawner.do(spec.UID, func() (err error) {
		slot, pid, err = a.spawn(spec)
		return err
	})
	a.mu.Lock()
	a.slot, a.PID = slot, pid
	a.mu.Unlock()
	a.w.reaper.claim(expected, pid, a.reaped)
	return err
}

func check(spec protocol.Start) error {
	hasNUL := func(s string) bool { return strings.IndexByte(s, 0) >= 0 }
	switch own := os.Geteuid(); {
	case len(spec.Argv) == 0:
		return errors.New("the job has no command")
	case slices.ContainsFunc(spec.Argv, hasNUL) || slices.ContainsFunc(spec.Env, hasNUL) || hasNUL(spec.Dir):
		return errors.New("the command, its environment or its directory holds a NUL byte, which Linux cannot pass")
	case spec.MilliCPU <= 0 || spec.Memory <= 0:
		return fmt.Errorf("a slot needs some CPU and memory, not %d thousandths of a vcore and %d bytes", spec.MilliCPU, spec.Memory)
	case own != 0 && int(spec.UID) != own:
		return fmt.Errorf("the worker runs as user %d, so it cannot run a job as user %d; start the server as root", own, spec.UID)
	}
	return nil
}

// spawn runs on one of the spawner's threads. It returns a slot if it took one, even with an error.
func (a *attempt) spawn(spec protocol.Start) (*cgroup.Slot, int, error) {
	spec.Dir = cmp.Or(spec.Dir, "/")
	program, err := asOwner(spec, func() (string, error) { return resolve(spec) })
	if err != nil {
		return nil, 0, err
	}
	files, err := a.openPipes(spec)
	if err != nil {
		return nil, 0, fmt.Errorf("the worker cannot make the job's pipes: %w", err)
	}
	defer files.close()

	first := progress{MilliCPU: spec.MilliCPU, Headroom: spec.Headroom, Burst: spec.Burst, Granted: max(spec.Granted, 1)} // frozen after the fork
	slot, err := a.w.slots.Acquire(cgroup.Limits{
		CPU:       first.cpu(0),
		Memory:    spec.Memory,
		Processes: cmp.Or(spec.Processes, protocol.DefaultProcesses),
	})
	if err != nil {
		return nil, 0, err
	}
	attr := &syscall.ProcAttr{Dir: spec.Dir, Env: environment(spec), Files: files.stdio[:], Sys: &syscall.SysProcAttr{}}
	if os.Geteuid() == 0 {
		attr.Sys.Credential = &syscall.Credential{Uid: spec.UID, Gid: spec.GID, Groups: spec.Groups}
	}
	if isNowhere(spec) {
		if err := unix.Chdir(string(a.w.home)); err != nil { // of this thread alone
			return slot, 0, fmt.Errorf("the worker cannot enter its own directory: %w", err)
		}
		attr.Dir = ""
	}
	defer unix.Umask(unix.Umask(int(spec.Umask & 0o777)))
	fork := func(path string, argv []string) (int, error) {
		return slot.Fork(attr.Sys, func() (int, error) { return syscall.ForkExec(path, argv, attr) })
	}
	pid, err := fork(program, spec.Argv)
	if errors.Is(err, unix.ENOEXEC) { // a shell takes a file of text for a script of its own
		if _, binary := asOwner(spec, func() (string, error) { return "", checkText(within(spec.Dir, program)) }); binary == nil {
			pid, err = fork("/bin/sh", append([]string{"sh", "--", program}, spec.Argv[1:]...))
		}
	}
	return slot, pid, explain(program, err)
}

// threadVariables tell runtimes and numerical libraries how many threads to start. Left alone, they
// count the machine's cores, and a capped job spends its quota on switching between them.
var threadVariables = [...]string{
	"OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "BLIS_NUM_THREADS", "NUMEXPR_NUM_THREADS",
	"NUMBA_NUM_THREADS", "POLARS_MAX_THREADS", "RAYON_NUM_THREADS", "JULIA_NUM_THREADS", "GOMAXPROCS",
}

func environment(spec protocol.Start) []string {
	ours := []string{
		"ALLOT_JOB_ID=" + spec.Job,
		"ALLOT_TASK_INDEX=" + strconv.FormatInt(spec.Task, 10),
		"ALLOT_ATTEMPT=" + strconv.Itoa(spec.Number),
	}
	if len(spec.GPUs) > 0 {
		ours = append(ours, "CUDA_VISIBLE_DEVICES="+strings.Join(spec.GPUs, ","))
	}
	env := make([]string, 0, len(spec.Env)+len(ours)+len(threadVariables))
	for _, entry := range spec.Env {
		name, _, _ := strings.Cut(entry, "=")
		if _, replaced := lookup(ours, name); !replaced {
			env = append(env, entry)
		}
	}
	if !spec.Burst {
		threads := strconv.FormatInt((spec.MilliCPU+999)/1000, 10)
		for _, name := range threadVariables {
			if _, set := lookup(spec.Env, name); !set {
				env = append(env, name+"="+threads)
			}
		}
	}
	return append(env, ours...)
}

func lookup(env []string, name string) (string, bool) {
	for _, entry := range env {
		if len(entry) > len(name) && entry[len(name)] == '=' && entry[:len(name)] == name {
			return entry[len(name)+1:], true
		}
	}
	return "", false
}
