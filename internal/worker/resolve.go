//go:build linux

package worker

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/allot/allot/internal/protocol"
)

// The exit codes of a command that did not start, as a shell gives them.
const (
	cannotExecute = 126
	notFound      = 127
)

const defaultPath = "/usr/local/bin:/usr/bin:/bin"

// missing marks a failure to start that a shell would answer with notFound.
type missing struct{ error }

// asOwner calls f with the job's owner's rights to files. They belong to this thread alone, which
// must be one of the spawner's.
func asOwner(spec protocol.Start, f func() (string, error)) (string, error) {
	if os.Geteuid() != 0 {
		return f()
	}
	groups := make([]int, len(spec.Groups))
	for i, g := range spec.Groups {
		groups[i] = int(g)
	}
	if err := unix.Setgroups(groups); err != nil {
		return "", fmt.Errorf("the worker cannot take on the groups of user %d: %w", spec.UID, err)
	}
	// These calls report no failure, but each returns the identity before it.
	gid, _ := unix.SetfsgidRetGid(int(spec.GID))
	uid, _ := unix.SetfsuidRetUid(int(spec.UID))
	defer func() {
		_ = unix.Setfsuid(uid)
		_ = unix.Setfsgid(gid)
	}()
	if now, _ := unix.SetfsuidRetUid(-1); uint32(now) != spec.UID {
		return "", fmt.Errorf("the worker cannot become user %d", spec.UID)
	}
	return f()
}

// isNowhere reports whether the job starts in the worker's own directory, which is closed to it.
func isNowhere(spec protocol.Start) bool {
	return spec.Dir == protocol.NoDirectory && int(spec.UID) != os.Geteuid()
}

// resolve checks the job's directory, and finds its program as its shell would. A relative answer
// is relative to that directory.
func resolve(spec protocol.Start) (string, error) {
	switch err := usable(spec.Dir, unix.S_IFDIR); {
	case err == nil || isNowhere(spec):
	case spec.Dir == protocol.NoDirectory:
		return "", errors.New("it was submitted from a directory that its owner may not enter; change to another")
	default:
		return "", classify(fmt.Errorf("cannot enter the directory %q: %w", spec.Dir, err))
	}
	if spec.Self {
		return "/proc/self/exe", nil
	}
	name := spec.Argv[0]
	if strings.Contains(name, "/") {
		return name, cannotRun(name, usable(within(spec.Dir, name), unix.S_IFREG))
	}
	path, set := lookup(spec.Env, "PATH")
	if !set {
		path = defaultPath
	}
	var refused error
	for dir := range strings.SplitSeq(path, ":") {
		if dir == "" {
			dir = "."
		}
		candidate := dir + "/" + name
		err := usable(within(spec.Dir, candidate), unix.S_IFREG)
		if err == nil {
			return candidate, nil
		}
		if errors.Is(err, errNotExecutable) && refused == nil {
			refused = cannotRun(candidate, err)
		}
	}
	if refused != nil {
		return "", refused
	}
	return "", missing{fmt.Errorf("%q: command not found on the job's PATH; check the name, or give its path", name)}
}

var errNotExecutable = errors.New("permission denied; check its mode (chmod +x) and that its file system allows programs")

// usable says why the thread's user cannot execute a file, or enter a directory.
func usable(path string, kind uint32) error {
	var stat unix.Stat_t
	if err := unix.Stat(path, &stat); err != nil {
		return err
	}
	switch is := stat.Mode & unix.S_IFMT; {
	case is != kind && kind == unix.S_IFDIR:
		return unix.ENOTDIR
	case is != kind && is == unix.S_IFDIR:
		return unix.EISDIR
	case is != kind:
		return unix.EACCES
	}
	err := unix.Faccessat(unix.AT_FDCWD, path, unix.X_OK, unix.AT_EACCESS)
	if errors.Is(err, unix.EACCES) && kind == unix.S_IFREG {
		return errNotExecutable
	}
	return err
}

// within does not clean the path, since ".." after a symbolic link is the kernel's to resolve.
func within(dir, path string) string {
	if strings.HasPrefix(path, "/") {
		return path
	}
	return dir + "/" + path
}

// checkText fails for a file whose first line is not text.
func checkText(path string) error {
	file, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	head := make([]byte, 128)
	n, _ := unix.Read(int(file.Fd()), head)
	if line, _, _ := bytes.Cut(head[:max(n, 0)], []byte("\n")); bytes.IndexByte(line, 0) >= 0 {
		return unix.ENOEXEC
	}
	return nil
}

// explain words what the kernel said to running a program that resolve had found.
func explain(program string, err error) error {
	errno, _ := err.(unix.Errno) //nolint:errorlint // a wrapped one is about the slot, not the program
	switch errno {
	case unix.ENOENT:
		err = fmt.Errorf("its interpreter (see its #! line) or its loader: %w", err)
	case unix.ENOEXEC:
		err = fmt.Errorf("%w; it may have been built for another kind of machine", err)
	case unix.EAGAIN:
		err = fmt.Errorf("%w; its owner or this machine has too many processes", err)
	default:
	}
	return cannotRun(program, err)
}

func cannotRun(program string, err error) error {
	if err == nil {
		return nil
	}
	return classify(fmt.Errorf("cannot run %q: %w", program, err))
}

func classify(err error) error {
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) {
		return missing{err}
	}
	return err
}
