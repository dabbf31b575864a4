//go:build linux

package server

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/allot/allot/client"
)

const (
	privateName = "private"
	// lockPatience covers a server that has stopped listening and is about to let go.
	lockPatience = 300 * time.Millisecond
	maxLinks     = 40
)

// Dir is a state directory that this process has to itself. It holds the socket, and a private
// directory with everything else.
type Dir struct {
	Path string // absolute, without links
	lock *os.File
}

func storePath(stateDir string) string { return filepath.Join(stateDir, privateName, "allot.db") }

// IsNew reports whether no server has yet kept anything in a state directory.
func IsNew(stateDir string) bool {
	_, err := os.Stat(storePath(stateDir))
	return errors.Is(err, fs.ErrNotExist)
}

// LockDir makes a state directory if need be, and takes it. It refuses one that is in use, and one
// that anybody could tamper with but root, this user, and the trusted ones.
func LockDir(path string, trusted ...uint32) (*Dir, error) {
	path, err := filepath.Abs(path)
	if err == nil {
		w := walker{trusted: append(trusted, 0, uint32(os.Geteuid()))}
		path, err = w.walk(path)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use that state directory: %w", err)
	}
	private := filepath.Join(path, privateName)
	if err := claim(path, private); err != nil {
		return nil, fmt.Errorf("cannot use %s as the state directory: %w", path, err)
	}
	lock, err := os.OpenFile(filepath.Join(private, "server.lock"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	for began := time.Now(); ; time.Sleep(lockPatience / 30) {
		if err = unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB); err == nil || time.Since(began) > lockPatience {
			break
		}
	}
	if errors.Is(err, unix.EWOULDBLOCK) {
		pid, _ := os.ReadFile(lock.Name())
		err = fmt.Errorf("another server (process %s) is already running in %s; use that one, stop it, or give this one its own --state-dir",
			strings.TrimSpace(string(pid)), path)
	}
	if err == nil {
		err = os.WriteFile(lock.Name(), fmt.Appendln(nil, os.Getpid()), 0o600)
	}
	if err != nil {
		_ = lock.Close()
		return nil, err
	}
	return &Dir{Path: path, lock: lock}, nil
}

// A walker follows a path as the kernel would, making what is missing, and stops before it relies
// on anything that an untrusted user could replace.
type walker struct {
	trusted []uint32
	links   int
}

func (w *walker) walk(path string) (string, error) {
	at := "/"
	for name := range strings.SplitSeq(path, "/") {
		next := filepath.Join(at, name)
		info, err := w.enter(next)
		if err != nil {
			return "", err
		}
		if info.Mode()&fs.ModeSymlink != 0 {
			if next, err = w.follow(at, next); err != nil {
				return "", err
			}
		}
		at = next
	}
	return at, nil
}

func (w *walker) follow(from, link string) (string, error) {
	target, err := os.Readlink(link)
	if w.links++; err == nil && w.links > maxLinks {
		err = fmt.Errorf("%s: %w", link, unix.ELOOP)
	}
	if err != nil {
		return "", err
	}
	if !filepath.IsAbs(target) {
		target = from + "/" + target
	}
	return w.walk(target)
}

func (w *walker) enter(path string) (fs.FileInfo, error) {
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		if err = makeDir(path); err == nil {
			info, err = os.Lstat(path)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%w; choose another with --state-dir", err)
	}
	switch owner := info.Sys().(*syscall.Stat_t).Uid; {
	case !slices.Contains(w.trusted, owner):
		return nil, fmt.Errorf("%s belongs to user %d, who could replace what is in it; change its owner, or choose another with --state-dir", path, owner)
	case info.Mode()&fs.ModeSymlink != 0:
	case !info.IsDir():
		return nil, fmt.Errorf("%s is not a directory; choose another with --state-dir", path)
	case othersWrite(info) && info.Mode()&fs.ModeSticky == 0:
		return nil, fmt.Errorf("other users may write to %s, and so replace what is in it; run `chmod go-w %[1]s`, or choose another with --state-dir", path)
	}
	return info, nil
}

// makeDir makes a directory that all may pass through if the server is root's, whatever the umask.
func makeDir(path string) error {
	err := os.Mkdir(path, 0o700)
	if err == nil && os.Geteuid() == 0 {
		return os.Chmod(path, 0o755)
	}
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}

// othersWrite reports whether anybody but its owner and root may write to a directory. A group
// named after the owner is taken to be theirs alone, as on systems whose umask is 002.
func othersWrite(info fs.FileInfo) bool {
	stat := info.Sys().(*syscall.Stat_t)
	if info.Mode()&0o020 == 0 || stat.Gid == 0 {
		return info.Mode()&0o002 != 0
	}
	owner, errUser := user.LookupId(strconv.Itoa(int(stat.Uid)))
	group, errGroup := user.LookupGroupId(strconv.Itoa(int(stat.Gid)))
	return info.Mode()&0o002 != 0 || errUser != nil || errGroup != nil || group.Name != owner.Username
}

// claim checks the state directory itself, and makes its private part.
func claim(path, private string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if othersWrite(info) {
		return fmt.Errorf("other users may write to it; run `chmod go-w %s`, or name a new directory inside it", path)
	}
	if err := os.Mkdir(private, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	inner, err := os.Lstat(private)
	if err != nil {
		return err
	}
	if owner := inner.Sys().(*syscall.Stat_t).Uid; !inner.IsDir() || int(owner) != os.Geteuid() {
		return fmt.Errorf("%s must be a directory of user %d, but is something of user %d; run the server as them, or choose another with --state-dir",
			private, os.Geteuid(), owner)
	}
	if err := os.Chmod(private, 0o700); err != nil {
		return err
	}
	// Everybody must reach root's socket, but what else the directory holds is not ours to expose.
	entries, err := os.ReadDir(path)
	foreign := slices.ContainsFunc(entries, func(e fs.DirEntry) bool {
		return e.Name() != privateName && !strings.HasPrefix(e.Name(), client.SocketName)
	})
	if err == nil && os.Geteuid() == 0 && !foreign {
		err = os.Chmod(path, info.Mode()|0o011)
	}
	return err
}

// Socket returns the path of the server's socket.
func (d *Dir) Socket() string { return filepath.Join(d.Path, client.SocketName) }

// EngineSocket returns the path of the engine's socket, which no other user can reach.
func (d *Dir) EngineSocket() string { return filepath.Join(d.Path, privateName, "engine.sock") }

// Barrier returns a directory that keeps other users from the socket, or "" if none does.
func (d *Dir) Barrier() string {
	for at := d.Path; at != "/"; at = filepath.Dir(at) {
		if info, err := os.Stat(at); err == nil && info.Mode()&0o001 == 0 {
			return at
		}
	}
	return ""
}

// check fails if the directory has been removed or replaced since it was taken.
func (d *Dir) check() error {
	held, errHeld := d.lock.Stat()
	there, errThere := os.Stat(d.lock.Name())
	if errHeld != nil || errThere != nil || !os.SameFile(held, there) {
		return fmt.Errorf("the state directory %s has been removed", d.Path)
	}
	return nil
}

// Unlock lets another server have the directory.
func (d *Dir) Unlock() error { return d.lock.Close() }
