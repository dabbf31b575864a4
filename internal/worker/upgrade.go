//go:build linux

package worker

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"os"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/allot/allot/client/attach"
	"github.com/allot/allot/internal/cgroup"
	"github.com/allot/allot/internal/protocol"
)

const (
	// handoverVariable names the descriptor from which the new program reads a handover.
	handoverVariable = "ALLOT_WORKER_HANDOVER"
	forkPatience     = 10 * time.Second
)

// A handover is all that a worker tells the program that replaces it. Builds far apart exchange
// one, so its fields, and theirs, may be added to but never changed.
type handover struct {
	Incarnation    string
	Lock, Listener int
	Attempts       []attemptState
	Outcomes       []protocol.Exited // also in the journal, unless the disk was full
	Clients        map[uint64]clientState
}

type attemptState struct {
	Progress progress
	Attached bool
	Slot     cgroup.State
	Pipes    []pipeState
	Output   outputState
}

// upgrade returns only if it fails, and then nothing has changed.
func (w *worker) upgrade(path string) error {
	// No Start can arrive meanwhile: this is a command, and they are taken in turn.
	if !w.await(context.Background(), forkPatience, func() bool { return w.starting == 0 }) {
		return errors.New("an attempt is stuck in starting, perhaps on a hung file system")
	}
	w.gate.Lock()
	defer w.gate.Unlock()
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closing {
		return errors.New("the worker is ending")
	}
	socket, err := w.listener.(*net.UnixListener).SyscallConn()
	if err != nil {
		return err
	}
	h := w.snapshot()
	if err := errors.Join(socket.Control(func(fd uintptr) { h.Listener = int(fd) }), w.slots.Trim()); err != nil {
		return err
	}
	fd, err := unix.MemfdCreate("handover", 0)
	if err != nil {
		return fmt.Errorf("cannot make a file in memory: %w", err)
	}
	file := os.NewFile(uintptr(fd), "handover")
	defer file.Close()
	if err := gob.NewEncoder(file).Encode(h); err != nil {
		return err
	}
	defer SealDescriptors()
	for _, fd := range h.descriptors() {
		if _, err := unix.FcntlInt(uintptr(fd), unix.F_SETFD, 0); err != nil {
			return err
		}
	}
	return syscall.Exec(path, os.Args, append(os.Environ(), handoverVariable+"="+strconv.Itoa(fd)))
}

// snapshot needs no attempt's lock for what changes only inside the gate.
func (w *worker) snapshot() *handover {
	h := &handover{Incarnation: w.incarnation, Lock: int(w.lock.Fd()), Clients: map[uint64]clientState{}}
	h.Outcomes = w.journal.outcomes()
	for id, c := range w.clients {
		h.Clients[id] = clientState{Job: c.job.State(), Ended: c.ended}
	}
	for _, a := range w.live {
		a.mu.Lock()
		s := attemptState{Progress: a.progress, Attached: a.client != nil, Slot: a.slot.State(), Output: a.output.outputState}
		a.mu.Unlock()
		for _, p := range a.pipes {
			if !p.done && (p.Lane != attach.Stdin || w.clients[a.ID] != nil) {
				s.Pipes = append(s.Pipes, p.pipeState)
			}
		}
		h.Attempts = append(h.Attempts, s)
	}
	return h
}

func (h *handover) descriptors() []int {
	fds := []int{h.Lock, h.Listener}
	for _, a := range h.Attempts {
		for _, p := range a.Pipes {
			fds = append(fds, p.FD)
		}
	}
	return fds
}

// takeHandover returns nil unless this program has replaced a worker.
func takeHandover() (*handover, error) {
	value, set := os.LookupEnv(handoverVariable)
	if !set {
		return nil, nil
	}
	fd, err := strconv.Atoi(value)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", handoverVariable, err)
	}
	file := os.NewFile(uintptr(fd), "handover")
	defer file.Close()
	var h handover
	if err := gob.NewDecoder(io.NewSectionReader(file, 0, math.MaxInt64)).Decode(&h); err != nil {
		return nil, fmt.Errorf("cannot take over from the worker before: %w", err)
	}
	return &h, os.Unsetenv(handoverVariable)
}

func (w *worker) resume(h *handover) (err error) {
	w.incarnation, w.lock = h.Incarnation, os.NewFile(uintptr(h.Lock), "lock")
	socket := os.NewFile(uintptr(h.Listener), socketName)
	defer socket.Close()
	if w.listener, err = net.FileListener(socket); err != nil {
		return err
	}
	if w.journal, err = openJournal(w.home.path(journalName), w.log); err != nil {
		return err
	}
	for _, outcome := range h.Outcomes {
		w.journal.add(outcome)
	}
	if w.slots, err = cgroup.Resume(w.home.path(slotsName)); err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for id, state := range h.Clients {
		w.newClient(id, state)
	}
	for _, s := range h.Attempts {
		a := w.newAttempt(s.Progress, s.Attached)
		a.output.outputState, a.client = s.Output, w.clients[a.ID]
		for _, p := range s.Pipes {
			a.pipes = append(a.pipes, newPipe(p))
		}
		if a.slot, err = w.slots.Adopt(s.Slot); err != nil {
			return err
		}
		if a.Main == nil {
			w.reaper.claim(w.reaper.expect(), a.PID, a.reaped)
		}
		go a.supervise()
	}
	return nil
}
