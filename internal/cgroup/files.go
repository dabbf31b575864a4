//go:build linux

package cgroup

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// Every task touches a dozen of the kernel's files, so these helpers leave out what package os adds
// for ordinary ones: a stat, and registering with the poller.

// read returns nothing for a file that is missing, as when a process or a cgroup has just gone.
func read(dir, name string) []byte {
	fd, err := unix.Open(dir+"/"+name, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer unix.Close(fd)
	for text := make([]byte, 0, 256); ; {
		n, _ := unix.Read(fd, text[len(text):cap(text)])
		if n <= 0 {
			return text
		}
		if text = text[:len(text)+n]; len(text) == cap(text) {
			text = slices.Grow(text, 2048)
		}
	}
}

func write(dir, name, value string) error {
	path := dir + "/" + name
	fd, err := unix.Open(path, unix.O_WRONLY|unix.O_CLOEXEC, 0)
	if err == nil {
		_, err = unix.Write(fd, []byte(value))
		_ = unix.Close(fd)
	}
	if err != nil {
		return &os.PathError{Op: "write", Path: path, Err: err}
	}
	return nil
}

func exists(dir, name string) bool { return unix.Access(dir+"/"+name, unix.F_OK) == nil }

// number returns the first word of text, or 0 if that is not a number ("max", say).
func number(text []byte) int64 {
	for word := range bytes.FieldsSeq(text) {
		n, _ := strconv.ParseInt(string(word), 10, 64)
		return n
	}
	return 0
}

// field returns the number after key, which includes its separator, at the start of a line.
func field(text []byte, key string) int64 {
	for line := range bytes.Lines(text) {
		if rest, ok := bytes.CutPrefix(line, []byte(key)); ok {
			return number(rest)
		}
	}
	return 0
}

// subtree lists a cgroup and those beneath it, children first. A job that owns its slot, such as
// another Allot, may have made some.
func subtree(dir string) (dirs []string) {
	if !isLeaf(dir) {
		entries, _ := os.ReadDir(dir)
		for _, e := range entries {
			if e.IsDir() {
				dirs = append(dirs, subtree(filepath.Join(dir, e.Name()))...)
			}
		}
	}
	return append(dirs, dir)
}

func isLeaf(dir string) bool {
	var stat unix.Stat_t
	return unix.Stat(dir, &stat) != nil || stat.Nlink <= 2
}

// members lists the processes in and beneath a cgroup, except this one: on v1, a thread that is
// forking is inside the slot.
func members(dir string) (pids []int) {
	self := os.Getpid()
	for _, d := range subtree(dir) {
		for word := range bytes.FieldsSeq(read(d, "cgroup.procs")) {
			if pid := int(number(word)); pid > 0 && pid != self { // 0 is one in another namespace
				pids = append(pids, pid)
			}
		}
	}
	return pids
}

// removeTree removes an empty cgroup and those beneath it. The kernel holds on to one for a moment
// after its last process has gone.
func removeTree(dir string) error {
	for _, d := range subtree(dir) {
		var err error
		poll(2*time.Second, func() bool {
			err = unix.Rmdir(d)
			return !errors.Is(err, unix.EBUSY)
		})
		if err != nil && !errors.Is(err, unix.ENOENT) {
			return &os.PathError{Op: "remove", Path: d, Err: err}
		}
	}
	return nil
}
