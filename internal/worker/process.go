//go:build linux

package worker

import (
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// becomeWorker rids the process of whatever it inherited that its children should not.
func becomeWorker() error {
	// Orphans come to us, so that a slot's zombies never wait on somebody else's init.
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("cannot adopt the orphans of jobs: %w", err)
	}
	// A fork keeps its share of the Go scheduler until the child has called exec.
	runtime.GOMAXPROCS(2 * forksPerUser)
	unix.Umask(0o022)
	SealDescriptors()
	stopIgnoringSignals()
	// It would otherwise be listed as "exe", having been started through /proc.
	_ = os.WriteFile("/proc/self/comm", []byte(filepath.Base(os.Args[0])), 0)
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("0"), 0) // an ordinary user may be refused
	if os.Geteuid() == 0 {
		resetLimits()
	}
	return nil
}

// stopIgnoringSignals undoes nohup and its like: exec resets a handler, but not an ignored signal.
func stopIgnoringSignals() {
	const ignore, setSize, last = 1, 8, 64
	for sig := uintptr(1); sig <= last; sig++ {
		var current, byDefault [8]uintptr // a struct sigaction, which begins with its handler
		_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, sig, 0, uintptr(unsafe.Pointer(&current)), setSize, 0, 0)
		if current[0] == ignore {
			_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, sig, uintptr(unsafe.Pointer(&byDefault)), 0, setSize, 0, 0)
		}
	}
	signal.Notify(make(chan os.Signal, 1), unix.SIGHUP, unix.SIGPIPE) // caught, to no effect
}

// resetLimits gives jobs the soft limits of a fresh login, not those of whoever started the server.
// The limit on open files is the administrator's to choose, and is passed on.
func resetLimits() {
	for resource, soft := range map[int]uint64{
		unix.RLIMIT_CPU:   unix.RLIM_INFINITY,
		unix.RLIMIT_FSIZE: unix.RLIM_INFINITY,
		unix.RLIMIT_DATA:  unix.RLIM_INFINITY,
		unix.RLIMIT_AS:    unix.RLIM_INFINITY,
		unix.RLIMIT_NPROC: unix.RLIM_INFINITY,
		unix.RLIMIT_STACK: 8 << 20,
		unix.RLIMIT_CORE:  0,
	} {
		var limit unix.Rlimit
		if unix.Getrlimit(resource, &limit) == nil {
			limit.Cur = min(soft, limit.Max)
			_ = unix.Setrlimit(resource, &limit) // within the hard limit, so it cannot be refused
		}
	}
}
