//go:build linux

package worker

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// home is the worker's directory, STATE_DIR/private/worker. Only its own user can enter it, so no
// job can alter a path that the worker opens.
type home string

const (
	socketName  = "worker.sock"
	journalName = "outcomes"
	slotsName   = "slots.json"
	maxLogSize  = 8 << 20
)

func homeOf(stateDir string) home {
	if abs, err := filepath.Abs(stateDir); err == nil {
		stateDir = abs
	}
	return home(filepath.Join(stateDir, "private", "worker"))
}

func makeHome(stateDir string) (home, error) {
	h := homeOf(stateDir)
	if err := errors.Join(os.MkdirAll(h.stateDir(), 0o755), os.MkdirAll(h.path("output"), 0o700)); err != nil {
		return "", fmt.Errorf("cannot make the worker's directory: %w", err)
	}
	info, err := os.Lstat(string(h))
	if err != nil {
		return "", err
	}
	if owner := info.Sys().(*syscall.Stat_t).Uid; !info.IsDir() || int(owner) != os.Geteuid() {
		return "", fmt.Errorf("%s must be a directory of user %d, but belongs to user %d; use another state directory",
			h, os.Geteuid(), owner)
	}
	return h, os.Chmod(string(h), 0o700)
}

func (h home) path(name string) string { return filepath.Join(string(h), name) }
func (h home) stateDir() string        { return filepath.Dir(filepath.Dir(string(h))) }
func (h home) log() string             { return h.path("worker.log") }

// output names an attempt's file. A directory holds at most 4096 of them.
func (h home) output(attempt uint64) string {
	return filepath.Join(string(h), "output", strconv.FormatUint(attempt>>12, 10), strconv.FormatUint(attempt, 10))
}

// openLog starts the log afresh if it has grown large, keeping the one before.
func (h home) openLog() (*os.File, error) {
	if info, err := os.Stat(h.log()); err == nil && info.Size() > maxLogSize {
		_ = os.Rename(h.log(), h.log()+".old")
	}
	return os.OpenFile(h.log(), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
}

// withSocket calls use with a name for the socket that fits in an address, however long h is.
func (h home) withSocket(use func(path string) error) error {
	dir, err := unix.Open(string(h), unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(dir)
	return use(fmt.Sprintf("/proc/self/fd/%d/%s", dir, socketName))
}

// listen replaces the socket of any earlier worker. The caller holds the lock.
func (h home) listen() (net.Listener, error) {
	var l *net.UnixListener
	err := h.withSocket(func(path string) (err error) {
		_ = os.Remove(path)
		l, err = net.ListenUnix("unix", &net.UnixAddr{Name: path})
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %s: %w", h.path(socketName), err)
	}
	l.SetUnlinkOnClose(false) // its name was good only inside withSocket
	return l, nil
}

// lock makes this process the only worker of h, until the file is closed.
func (h home) lock() (*os.File, error) {
	file, err := os.OpenFile(h.path("lock"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err := unix.FcntlFlock(file.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_WRLCK}); err != nil {
		_ = file.Close()
		return nil, fmt.Errorf("another worker is using %s: %w", h.stateDir(), err)
	}
	return file, nil
}

// locked reports whether a worker holds the lock, without taking it.
func (h home) locked() bool {
	file, err := os.Open(h.path("lock"))
	if err != nil {
		return false
	}
	defer file.Close()
	probe := unix.Flock_t{Type: unix.F_WRLCK}
	return unix.FcntlFlock(file.Fd(), unix.F_OFD_GETLK, &probe) == nil && probe.Type != unix.F_UNLCK
}

// watch closes the channel once lock is no longer h's lock file: the state directory has been
// deleted or moved. Closing the returned file ends the watch.
func (h home) watch(lock *os.File) (<-chan struct{}, *os.File, error) {
	held, err := lock.Stat()
	if err != nil {
		return nil, nil, err
	}
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot watch %s: %w; raise fs.inotify.max_user_instances", h, err)
	}
	events := os.NewFile(uintptr(fd), "inotify")
	for _, dir := range []string{string(h), filepath.Dir(string(h)), h.stateDir()} {
		if _, err := unix.InotifyAddWatch(fd, dir, unix.IN_DELETE|unix.IN_MOVE_SELF); err != nil {
			_ = events.Close()
			return nil, nil, fmt.Errorf("cannot watch %s: %w", dir, err)
		}
	}
	gone := make(chan struct{})
	go func() {
		for buffer := make([]byte, 1024); ; {
			if now, err := os.Stat(h.path("lock")); errors.Is(err, os.ErrNotExist) || err == nil && !os.SameFile(held, now) {
				close(gone)
				return
			}
			if _, err := events.Read(buffer); err != nil {
				return
			}
		}
	}()
	return gone, events, nil
}

// SealDescriptors keeps from children whatever descriptors this process inherited.
func SealDescriptors() {
	entries, _ := os.ReadDir("/proc/self/fd")
	for _, e := range entries {
		if fd, err := strconv.Atoi(e.Name()); err == nil && fd > 2 {
			unix.CloseOnExec(fd)
		}
	}
}
