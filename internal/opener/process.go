//go:build linux

package opener

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/allot/allot/internal/conduit"
	"github.com/allot/allot/internal/identity"
	"github.com/allot/allot/internal/worker"
)

const sendTimeout = 5 * time.Second

var errGone = errors.New("the process that opens its files has ended")

// A process is the server's end of an opener.
type process struct {
	user identity.User
	cmd  *exec.Cmd
	conn *conduit.Conn[request, reply]
	idle *time.Timer
	gone chan struct{}

	mu      sync.Mutex
	lastID  uint64
	waiting map[uint64]chan result
}

type result struct {
	reply
	file *os.File
	err  error
}

// start runs this same program, wherever its file lies. The process gives up root itself.
func start(user identity.User) (*process, error) {
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, fmt.Errorf("cannot make a socket to open files by: %w", err)
	}
	theirs := os.NewFile(uintptr(ends[1]), "opener")
	defer theirs.Close()
	p := &process{user: user, gone: make(chan struct{}), waiting: map[uint64]chan result{}}
	if p.conn, err = conduit.FromFile[request, reply](os.NewFile(uintptr(ends[0]), "opener")); err != nil {
		return nil, err
	}
	// Its user can name whatever it has open, through /proc/self, so it inherits nothing.
	worker.SealDescriptors()
	p.cmd = &exec.Cmd{
		Path: "/proc/self/exe", Args: []string{os.Args[0], Command}, Dir: "/", Stdin: theirs,
		Env:         []string{"GOMAXPROCS=1"}, // or every request would also wake a second thread, to no purpose
		SysProcAttr: &unix.SysProcAttr{Setsid: true},
	}
	if err = p.conn.Send(request{Verb: become, User: user}, nil); err == nil {
		err = p.cmd.Start()
	}
	if err != nil {
		p.conn.Close()
		return nil, fmt.Errorf("cannot start a process to open the files of %s: %w", user.Name, err)
	}
	p.idle = time.AfterFunc(idleTimeout, p.kill)
	go p.receive()
	return p, nil
}

func (p *process) kill() { _ = p.cmd.Process.Kill() } // it may have ended already

func (p *process) hasGone() bool {
	select {
	case <-p.gone:
		return true
	default:
		return false
	}
}

// receive hands out the replies until the process ends.
func (p *process) receive() {
	for {
		var got result
		if got.reply, got.file, got.err = p.conn.Receive(); got.err != nil && !errors.Is(got.err, conduit.ErrNoDescriptor) {
			break
		}
		if got.Error != nil {
			got.err = got.Error
		}
		p.mu.Lock()
		if asker := p.waiting[got.ID]; asker != nil {
			asker <- got
		} else if got.file != nil {
			_ = got.file.Close()
		}
		p.mu.Unlock()
	}
	close(p.gone)
	p.idle.Stop()
	p.conn.Close()
	p.kill()
	_ = p.cmd.Wait() // how it ended changes nothing
}

func (p *process) ask(ctx context.Context, r request) result {
	answer := make(chan result, 1)
	p.mu.Lock()
	p.lastID++
	r.ID, p.waiting[p.lastID] = p.lastID, answer
	p.idle.Stop()
	p.mu.Unlock()
	defer p.forget(r.ID, answer)

	// Its user may have stopped it, and then only its end would free a sender.
	stuck := time.AfterFunc(sendTimeout, p.kill)
	err := p.conn.Send(r, nil)
	if stuck.Stop(); err != nil {
		p.kill()
	}
	select {
	case got := <-answer:
		return got
	case <-p.gone:
		return result{err: errGone}
	case <-ctx.Done():
		return result{err: context.Cause(ctx)}
	}
}

func (p *process) forget(id uint64, answer chan result) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if delete(p.waiting, id); len(p.waiting) == 0 {
		p.idle.Reset(idleTimeout)
	}
	if len(answer) > 0 {
		if unread := <-answer; unread.file != nil {
			_ = unread.file.Close()
		}
	}
}
