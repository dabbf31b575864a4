package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/allot/allot/client"
)

// serverConfig lets the engine have the whole server, where the default gives it half.
const serverConfig = `
pools:
  engine: {preemptible: false, submit: everyone}
  batch: {submit: everyone}
placement: [{rule: default, pool: batch}]
`

// A server is `allot serve`, in a directory and on a port of its own.
type server struct {
	dir     string
	process *exec.Cmd
	log     bytes.Buffer
	owner   *client.Client // on the socket
	url     string
	token   string
}

func startServer(ctx context.Context, o options) (_ *server, err error) {
	s := &server{}
	if s.dir, err = os.MkdirTemp("", "allot-bench-"); err != nil {
		return nil, err
	}
	config := filepath.Join(s.dir, "bench.yaml")
	s.process = exec.Command(o.allot, "serve", "--state-dir", s.dir, "--config", config, "--listen", "127.0.0.1:0",
		"--vcores", fmt.Sprint(threads), "--memory", fmt.Sprintf("%dGiB", o.memoryGiB+1))
	s.process.Stdout, s.process.Stderr = &s.log, &s.log
	// In a group of its own it is spared Ctrl-C, and so is still there to be shut down in order.
	s.process.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if s.owner, err = client.New(client.SocketAddress(s.dir), ""); err == nil {
		err = errors.Join(os.WriteFile(config, []byte(serverConfig), 0o600), s.process.Start())
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(s.dir))
	}
	if err := s.logIn(ctx); err != nil {
		err = errors.Join(err, s.stop())
		return nil, fmt.Errorf("the server did not start: %w\n%s", err, &s.log)
	}
	return s, nil
}

func (s *server) logIn(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	status, err := s.owner.Status(ctx)
	for client.Transient(err) && ctx.Err() == nil {
		time.Sleep(10 * time.Millisecond)
		status, err = s.owner.Status(ctx)
	}
	if err != nil {
		return err
	}
	token, err := s.owner.CreateToken(ctx, client.TokenRequest{Name: "bench"})
	s.url, s.token = status.URL, token.Secret
	return err
}

func (s *server) stop() error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	defer s.owner.Close()
	err := s.owner.Shutdown(ctx)
	if err != nil {
		_ = s.process.Process.Kill()
	}
	_ = s.process.Wait()
	return errors.Join(err, os.RemoveAll(s.dir))
}

// A user sends queries over a TCP connection of its own.
type user struct {
	*client.Client
	queries []string
}

func (s *server) newUser(queries []string) (user, error) {
	c, err := client.New(s.url, s.token)
	return user{c, queries}, err
}

// ask times a query from the request to the last byte of the reply.
func (u user) ask(ctx context.Context, query int) (a answer, err error) {
	var reply bytes.Buffer
	start := time.Now()
	if _, err := u.SQL(ctx, client.Statement{SQL: u.queries[query-1]}, &reply); err != nil {
		return a, err
	}
	a.Seconds = time.Since(start).Seconds()
	err = exactDecoder(&reply).Decode(&a)
	return a, err
}
