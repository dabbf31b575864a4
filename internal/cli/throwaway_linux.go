package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/allot/allot/client"
	"github.com/allot/allot/internal/worker"
)

// throwawayTimeout bounds the start and the end of a throwaway server.
const throwawayTimeout = 45 * time.Second

// throwawayConfig keeps the default pools, but lets no group of the user's decide where a job lands.
const throwawayConfig = "placement: [{rule: specified}]\n"

// A throwaway is a small server, in a directory and on a port of its own.
type throwaway struct {
	program, dir string
	client       *client.Client

	process *exec.Cmd
	log     bytes.Buffer
	exited  chan struct{}
}

// startThrowaway takes no context: a start that was cut short could leave a worker unaccounted for.
func startThrowaway() (_ *throwaway, err error) {
	t := &throwaway{exited: make(chan struct{})}
	if t.program, err = os.Executable(); err != nil {
		return nil, err
	}
	if t.dir, err = os.MkdirTemp("", "allot-demo-"); err != nil {
		return nil, fmt.Errorf("cannot make a directory for the server: %w", err)
	}
	if err := t.launch(); err != nil {
		return nil, errors.Join(err, os.RemoveAll(t.dir))
	}
	if err := t.awaitReady(); err != nil {
		err = errors.Join(err, t.stop())
		return nil, fmt.Errorf("%w\n%s", err, strings.TrimSpace(t.log.String()))
	}
	return t, nil
}

func (t *throwaway) launch() (err error) {
	config := filepath.Join(t.dir, "demo.yaml")
	if err := os.WriteFile(config, []byte(throwawayConfig), 0o600); err != nil {
		return err
	}
	if t.client, err = client.New(client.SocketAddress(t.dir), ""); err != nil {
		return err
	}
	t.process = exec.Command(t.program, "serve", "--state-dir", t.dir, "--config", config,
		"--listen", "127.0.0.1:0", "--vcores", "2", "--memory", "1G")
	t.process.Stdout, t.process.Stderr = &t.log, &t.log
	// In a group of its own it is spared Ctrl-C, and so is still there to be shut down in order.
	t.process.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGTERM}
	if err := t.process.Start(); err != nil {
		return err
	}
	go func() {
		defer close(t.exited)
		_ = t.process.Wait()
	}()
	return nil
}

func (t *throwaway) awaitReady() error {
	ctx, cancel := context.WithTimeout(context.Background(), throwawayTimeout)
	defer cancel()
	for {
		_, err := t.client.Status(ctx)
		if !client.Transient(err) {
			return err
		}
		select {
		case <-t.exited:
			return errors.New("the server did not start")
		case <-time.After(10 * time.Millisecond):
		}
	}
}

// stop removes every trace, whatever state the server is in.
func (t *throwaway) stop() error {
	ctx, cancel := context.WithTimeout(context.Background(), throwawayTimeout)
	defer cancel()
	defer t.client.Close()
	if t.client.Shutdown(ctx) != nil {
		_ = t.process.Process.Kill()
	}
	defer context.AfterFunc(ctx, func() { _ = t.process.Process.Kill() })()
	<-t.exited

	ctx, cancel = context.WithTimeout(context.Background(), throwawayTimeout)
	defer cancel()
	if w, err := worker.Find(ctx, t.dir); err == nil {
		stopWorker(ctx, w)
	}
	return os.RemoveAll(t.dir)
}
