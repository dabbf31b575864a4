//go:build linux

package worker

import (
	"errors"
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/allot/allot/client/attach"
	"github.com/allot/allot/internal/protocol"
)

const chunkSize = 64 << 10

// chunks are borrowed only for the moment of a read, so that a quiet job holds none.
var chunks = sync.Pool{New: func() any { return new([chunkSize]byte) }}

// pipeState is what an upgrade carries of a pipe.
type pipeState struct {
	Lane    attach.Lane
	FD      int
	Written uint64 // into stdin
	Taken   uint64 // of those, acknowledged to the client
}

// A pipe is the worker's end of one of a job's standard streams.
type pipe struct {
	file *os.File

	mu sync.Mutex
	pipeState
	done bool // FD is closed, or soon will be
}

type pipes []*pipe

func newPipe(state pipeState) *pipe {
	_ = unix.SetNonblock(state.FD, true) // so that waiting needs no thread
	return &pipe{file: os.NewFile(uintptr(state.FD), "pipe"), pipeState: state}
}

// close waits for a step under way, so it must not be called inside the gate.
func (all pipes) close() {
	for _, p := range all {
		_ = p.file.Close()
	}
}

// unread is how much lies in the pipe.
func (p *pipe) unread() int {
	n, _ := unix.IoctlGetUint32(p.FD, unix.TIOCINQ)
	return int(n)
}

// jobFiles are the job's ends of its streams.
type jobFiles struct {
	stdio [3]uintptr
	owned []int
}

func (f *jobFiles) close() {
	for _, fd := range f.owned {
		_ = unix.Close(fd)
	}
}

func (a *attempt) openPipes(spec protocol.Start) (*jobFiles, error) {
	files := &jobFiles{stdio: [3]uintptr{a.w.spawner.null.Fd()}}
	open := func(lane attach.Lane, as ...int) error {
		var ends [2]int
		if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
			return err
		}
		ours, theirs := ends[0], ends[1]
		if lane == attach.Stdin {
			ours, theirs = theirs, ours
			// A pipe of one page is writable only when it is empty, which tells us when it is read.
			_, _ = unix.FcntlInt(uintptr(ours), unix.F_SETPIPE_SZ, 1)
		}
		a.pipes, files.owned = append(a.pipes, newPipe(pipeState{Lane: lane, FD: ours})), append(files.owned, theirs)
		for _, n := range as {
			files.stdio[n] = uintptr(theirs)
		}
		if os.Geteuid() != 0 {
			return nil
		}
		return unix.Fchown(theirs, int(spec.UID), int(spec.GID)) // or it could not open /dev/stdout
	}
	var err error
	switch {
	case !spec.Attached:
		err = open(attach.Stdout, 1, 2)
	case spec.MergeOutput:
		err = errors.Join(open(attach.Stdin, 0), open(attach.Stdout, 1, 2))
	default:
		err = errors.Join(open(attach.Stdin, 0), open(attach.Stdout, 1), open(attach.Stderr, 2))
	}
	if err != nil {
		files.close()
	}
	return files, err
}

func (a *attempt) startPumps() {
	for _, p := range a.pipes {
		if p.Lane == attach.Stdin {
			go a.feed(p)
		} else {
			go a.collect(p)
		}
	}
	if a.client != nil {
		go a.forwardSignals()
	}
}

// locked runs one step on a pipe, and reports whether the pipe was still open.
func (a *attempt) locked(p *pipe, step func()) bool {
	a.w.gate.RLock()
	defer a.w.gate.RUnlock()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.done {
		return false
	}
	step()
	return true
}

// pump repeats a step, waiting with the poller whenever it gives EAGAIN. It reports whether the
// step came to succeed.
func (a *attempt) pump(p *pipe, wait func(func(uintptr) bool) error, step func() error) bool {
	var err error
	var open bool
	closed := wait(func(uintptr) bool {
		open = a.locked(p, func() { err = step() })
		return !open || !errors.Is(err, unix.EAGAIN)
	})
	return closed == nil && open && err == nil
}

func (a *attempt) retire(p *pipe) {
	a.locked(p, func() { p.done = true })
	_ = p.file.Close()
}

// collect copies one output stream. Closing its pipe early is what gives the job SIGPIPE.
func (a *attempt) collect(p *pipe) {
	defer a.retire(p)
	raw, err := p.file.SyscallConn()
	if err != nil {
		return
	}
	for {
		room := chunkSize
		if a.client != nil {
			room = a.client.room(p.Lane)
		}
		if room == 0 || !a.pump(p, raw.Read, func() error { return a.move(p, room) }) {
			return
		}
	}
}

// move takes up to limit bytes from an output pipe.
func (a *attempt) move(p *pipe, limit int) error {
	chunk := chunks.Get().(*[chunkSize]byte)
	defer chunks.Put(chunk)
	n, err := unix.Read(p.FD, chunk[:min(limit, chunkSize)])
	if n == 0 {
		return unix.EPIPE
	}
	if err != nil {
		return err
	}
	a.output.write(chunk[:n])
	if a.client != nil {
		a.client.job.Write(p.Lane, chunk[:n])
	}
	return nil
}

// feed copies the client's stdin to the job.
func (a *attempt) feed(p *pipe) {
	raw, err := p.file.SyscallConn()
	if err != nil {
		return
	}
	for {
		data := a.client.job.Peek(attach.Stdin)
		if len(data) == 0 {
			a.retire(p)
			return
		}
		if !a.pump(p, raw.Write, func() error { return a.offer(p, data) }) {
			return // the pipe stays, to be asked at the end how much was left in it
		}
	}
}

// offer writes some of data, or acknowledges what was written before once the job has read it.
func (a *attempt) offer(p *pipe, data []byte) error {
	if p.Written == p.Taken {
		n, err := unix.Write(p.FD, data)
		if err != nil {
			return err
		}
		p.Written += uint64(n)
	}
	if p.Taken < attach.ExactStdin {
		if p.unread() > 0 {
			return unix.EAGAIN
		}
		if p.Written >= attach.ExactStdin {
			_, _ = unix.FcntlInt(uintptr(p.FD), unix.F_SETPIPE_SZ, chunkSize) // only speed depends on it
		}
	}
	a.client.job.Consume(attach.Stdin, int(p.Written-p.Taken))
	p.Taken = p.Written
	return nil
}

func (a *attempt) forwardSignals() {
	for job := a.client.job; ; {
		numbers := job.Peek(attach.Signals)
		if len(numbers) == 0 {
			return
		}
		a.w.gate.RLock()
		a.interrupt(syscall.Signal(numbers[0]))
		job.Consume(attach.Signals, 1)
		a.w.gate.RUnlock()
	}
}

// flushPipes takes what an ended job left in its pipes, and returns how much of stdin it read. It
// does not wait for their ends, which the job may have handed to a process outside its slot.
func (a *attempt) flushPipes() (stdinRead uint64) {
	for _, p := range a.pipes {
		p.mu.Lock()
		left := 0
		if !p.done {
			left = p.unread()
		}
		if p.Lane == attach.Stdin {
			stdinRead, left = p.Written-min(uint64(left), p.Written), 0
		}
		for left > 0 && a.move(p, left) == nil {
			left -= chunkSize
		}
		p.done = true
		p.mu.Unlock()
	}
	return stdinRead
}
