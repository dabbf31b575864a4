package attach

import (
	"errors"
	"io"
	"os"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"
)

// In milliseconds.
const (
	// typeAhead is how long a terminal is left alone at first. What is read from one cannot be put
	// back, and a line that was typed or pasted behind a short command is meant for the shell.
	typeAhead = 250
	// turnPoll is how often input is looked at again while it is another's. No signal says when
	// that changes.
	turnPoll = 100
)

// descriptor reads stdin so that `while read x; do allot run -- true; done` keeps its input: it
// seeks back in a file, and looks into a pipe with tee(2), which takes nothing out.
type descriptor struct {
	fd    int    // a duplicate, so that the caller may close its own
	kind  uint32 // S_IFMT
	stop  int    // an eventfd that ends a wait
	piped bool   // stdout is a pipe, perhaps to a pager

	mu      sync.Mutex // held for the whole of a read
	scratch []int      // a pipe for tee to fill
	taken   uint64     // bytes removed from fd
	peeked  int        // bytes after those that were returned but not removed
	fresh   bool       // a terminal that has not been read yet
	settled bool
}

// fileSource returns nil unless r is an open file.
func fileSource(r io.Reader, stdout io.Writer) source {
	file, ok := r.(*os.File)
	if !ok {
		return nil
	}
	raw, err := file.SyscallConn()
	if err != nil {
		return nil
	}
	d := &descriptor{}
	if raw.Control(func(fd uintptr) { d.fd, err = unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0) }) != nil || err != nil {
		return nil
	}
	if d.stop, err = unix.Eventfd(0, unix.EFD_CLOEXEC); err != nil {
		_ = unix.Close(d.fd)
		return nil
	}
	var stat unix.Stat_t
	if unix.Fstat(d.fd, &stat) == nil {
		d.kind = stat.Mode & unix.S_IFMT
	}
	if pipe := make([]int, 2); d.kind == unix.S_IFIFO && unix.Pipe2(pipe, unix.O_CLOEXEC) == nil {
		d.scratch = pipe
	}
	if session, err := unix.IoctlGetUint32(d.fd, unix.TIOCGSID); err == nil && int(session) == ownSession() {
		d.shareTerminal(stdout)
	}
	return d
}

// shareTerminal prepares for other readers. One may take the input between our poll and our read,
// so that read must not block, and the terminal is opened again to keep that setting from them.
func (d *descriptor) shareTerminal(stdout io.Writer) {
	d.fresh = true
	own, err := unix.Open("/proc/self/fd/"+strconv.Itoa(d.fd), unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	if err == nil {
		_ = unix.Close(d.fd)
		d.fd = own
	}
	if file, ok := stdout.(*os.File); ok {
		info, err := file.Stat()
		d.piped = err == nil && info.Mode()&os.ModeNamedPipe != 0
	}
}

func (d *descriptor) read(p []byte, exact bool) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.settled {
		return 0, io.EOF
	}
	d.discard(p[:d.peeked])
	for d.ready() {
		n, err := d.next(p, exact)
		switch {
		case errors.Is(err, unix.EAGAIN), errors.Is(err, unix.EINTR):
		case err != nil:
			return 0, err
		case n == 0:
			return 0, io.EOF
		default:
			return n, nil
		}
	}
	return 0, io.EOF
}

func (d *descriptor) next(p []byte, exact bool) (int, error) {
	if exact && d.scratch != nil {
		n, err := unix.Tee(d.fd, d.scratch[1], len(p), unix.SPLICE_F_NONBLOCK)
		if n > 0 {
			d.peeked = int(n)
			return unix.Read(d.scratch[0], p[:n])
		}
		if err == nil || errors.Is(err, unix.EAGAIN) {
			return 0, err
		}
	}
	n, err := unix.Read(d.fd, p)
	d.taken += uint64(max(n, 0))
	return n, err
}

// ready waits until a read would neither block nor stop this process. It is false once settled.
func (d *descriptor) ready() bool {
	fds := []unix.PollFd{{Fd: int32(d.stop), Events: unix.POLLIN}, {Fd: int32(d.fd), Events: unix.POLLIN}}
	if d.fresh {
		d.fresh = false
		for wait := true; wait; {
			_, err := unix.Poll(fds[:1], typeAhead)
			wait = errors.Is(err, unix.EINTR)
		}
	}
	for {
		_, err := unix.Poll(fds, -1)
		switch {
		case errors.Is(err, unix.EINTR):
		case err != nil || fds[0].Revents != 0:
			return false
		case d.anothersTurn():
			_, _ = unix.Poll(fds[:1], turnPoll)
		default:
			return true
		}
	}
}

// anothersTurn reports whether a terminal's input is for the foreground, which this process is not
// in, or for a pager further down the pipeline, which asks for it key by key.
func (d *descriptor) anothersTurn() bool {
	if d.kind != unix.S_IFCHR {
		return false
	}
	group, err := unix.IoctlGetUint32(d.fd, unix.TIOCGPGRP) // fails unless it is our terminal
	if err == nil && group != 0 && int(group) != unix.Getpgrp() {
		return true
	}
	modes, err := unix.IoctlGetTermios(d.fd, unix.TCGETS)
	return d.piped && err == nil && modes.Lflag&unix.ICANON == 0
}

// discard removes len(p) bytes that were only looked at, unless another reader has had them.
func (d *descriptor) discard(p []byte) {
	d.taken += uint64(len(p))
	d.peeked = 0
	if len(p) == 0 {
		return
	}
	if held, err := unix.IoctlGetUint32(d.fd, unix.TIOCINQ); err == nil && held > 0 {
		_, _ = unix.Read(d.fd, p)
	}
}

func (d *descriptor) settle(n uint64) {
	_, _ = unix.Write(d.stop, []byte{1, 0, 0, 0, 0, 0, 0, 1}) // not zero in either byte order
	d.mu.Lock()
	defer d.mu.Unlock()
	d.settled = true
	switch {
	case n > d.taken:
		d.discard(make([]byte, min(n-d.taken, uint64(d.peeked))))
	case d.kind == unix.S_IFREG:
		_, _ = unix.Seek(d.fd, -int64(d.taken-n), io.SeekCurrent)
	}
	for _, fd := range append(d.scratch, d.fd, d.stop) {
		_ = unix.Close(fd)
	}
}

func ownSession() int {
	session, _ := unix.Getsid(0) // cannot fail for this process
	return session
}
