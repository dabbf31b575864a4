//go:build linux

package worker

import (
	"fmt"
	"os"
	"runtime"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

const (
	forksPerUser = 4
	idleThreads  = 4
)

// A spawner keeps threads to fork from. A child takes its umask, no_new_privs, signal mask,
// priority and v1 cgroups from the thread that forks it, and package syscall can set none of them.
// A thread so changed never goes back to the runtime.
//
// Threads are made on demand and rationed by user, so one user's hung file system holds up no other.
type spawner struct {
	null  *os.File // a batch job's stdin
	tasks chan spawnTask
	idle  atomic.Int32

	mu    sync.Mutex
	turns map[uint32]chan struct{}
}

type spawnTask struct {
	run  func() error
	done chan<- error
}

func newSpawner() (*spawner, error) {
	null, err := os.Open(os.DevNull)
	return &spawner{null: null, tasks: make(chan spawnTask), turns: map[uint32]chan struct{}{}}, err
}

// do calls run on a prepared thread, which is thrown away if run fails.
func (s *spawner) do(user uint32, run func() error) error {
	s.mu.Lock()
	turn := s.turns[user]
	if turn == nil {
		turn = make(chan struct{}, forksPerUser)
		s.turns[user] = turn
	}
	s.mu.Unlock()
	turn <- struct{}{}
	defer func() { <-turn }()

	done := make(chan error, 1)
	task := spawnTask{run, done}
	select {
	case s.tasks <- task:
	default:
		go s.thread(task, func() {})
	}
	return <-done
}

func (s *spawner) thread(task spawnTask, locked func()) {
	runtime.LockOSThread()
	locked()
	if unix.Gettid() == unix.Getpid() {
		// The main thread stands for the process: in a v1 slot it would take the worker's memory
		// along. Occupy it until another has been found.
		found := make(chan struct{})
		go s.thread(task, func() { close(found) })
		<-found
		runtime.UnlockOSThread()
		return
	}
	if err := prepareThread(); err != nil {
		task.done <- err
		return
	}
	for {
		err := task.run()
		task.done <- err
		if err != nil || s.idle.Load() >= idleThreads {
			return
		}
		s.idle.Add(1)
		task = <-s.tasks
		s.idle.Add(-1)
	}
}

func prepareThread() error {
	if err := unix.Unshare(unix.CLONE_FS); err != nil {
		return fmt.Errorf("the worker cannot give a thread a umask of its own: unshare: %w", err)
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("the worker cannot set no_new_privs: %w", err)
	}
	// Only root may raise a priority, and what an ordinary user lowered is their own choice.
	_ = unix.SchedSetAttr(0, &unix.SchedAttr{Policy: unix.SCHED_NORMAL}, 0)
	return unix.PthreadSigmask(unix.SIG_SETMASK, &unix.Sigset_t{}, nil)
}
