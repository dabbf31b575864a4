package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"github.com/allot/allot/client"
	"github.com/allot/allot/internal/protocol"
	"github.com/allot/allot/internal/worker"
)

// examineMachine says what a server started by this user would enforce.
func (f *findings) examineMachine(ctx context.Context) {
	f.addUsers(os.Geteuid() == 0, "your user")
	if _, err := exec.LookPath("id"); err != nil {
		f.add("groups", statusProblem, "the program `id`, which gives each user's groups, is not on PATH", "install coreutils")
	}
	hello, err := tryWorker(ctx)
	if err != nil {
		f.add("slots", statusProblem, err.Error(), "")
		return
	}
	capacity := client.Resources{VCores: float64(hello.Capacity.MilliCPU) / 1000, MemoryMB: hello.Capacity.Memory >> 20}
	f.add("machine", statusOK, slotText(capacity), "")
	enforcement := client.Enforcement{Mode: string(hello.Enforcement.Mode), Cgroups: hello.Enforcement.Cgroups}
	for _, c := range hello.Enforcement.Controls {
		enforcement.Controls = append(enforcement.Controls, client.Control{Feature: string(c.Feature), By: string(c.By), Why: c.Why, Mend: c.Mend})
	}
	f.addEnforcement(enforcement)
}

// tryWorker starts a throwaway worker and stops it again: only trying shows what can be enforced.
func tryWorker(ctx context.Context) (hello protocol.Hello, err error) {
	_, release := signal.NotifyContext(ctx, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP) // so as to clear up
	defer release()
	dir, err := os.MkdirTemp("", "allot-doctor-")
	if err != nil {
		return hello, fmt.Errorf("cannot try out a worker: %w", err)
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	w, err := worker.Local(ctx, dir)
	if err != nil {
		return hello, err
	}
	stopWorker(ctx, w)
	return w.Hello, nil
}

// stopWorker returns once a worker has killed its tasks and removed its cgroups.
func stopWorker(ctx context.Context, w *protocol.Worker) {
	defer w.Close()
	defer context.AfterFunc(ctx, func() { _ = w.Close() })()
	w.Send(protocol.Shutdown{})
	for {
		if _, err := w.Recv(); err != nil {
			return
		}
	}
}
