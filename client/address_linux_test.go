package client

import (
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// listenIn serves a Status that names dir, on the socket there.
func listenIn(t *testing.T, dir string) *httptest.Server {
	t.Helper()
	must(t, os.MkdirAll(dir, 0o700))
	server := &httptest.Server{Config: &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Error("a socket was sent a token")
		}
		_, _ = io.WriteString(w, `{"state_dir": "`+dir+`"}`)
	})}}
	must(t, WithSocketPath(filepath.Join(dir, SocketName), func(short string) (err error) {
		server.Listener, err = net.Listen("unix", short)
		return err
	}))
	server.Listener.(*net.UnixListener).SetUnlinkOnClose(false) // as after kill -9
	server.Start()
	t.Cleanup(server.Close)
	return server
}

func guessing(dirs ...string) *Client {
	s := &sockets{guessed: true}
	for _, dir := range dirs {
		s.paths = append(s.paths, filepath.Join(dir, SocketName))
	}
	return onSockets(s)
}

func TestASocketMayHaveALongPath(t *testing.T) {
	dir := filepath.Join(t.TempDir(), strings.Repeat("d", 200))
	listenIn(t, dir)
	t.Setenv(EnvAddress, SocketAddress(dir))
	t.Setenv(EnvToken, "secret")
	c, err := FromEnvironment()
	must(t, err)
	if status, err := c.Status(t.Context()); err != nil || status.StateDir != dir {
		t.Errorf("got %+v, %v", status, err)
	}
}

func TestTheFirstServerThatAnswersIsKeptTo(t *testing.T) {
	own, system := t.TempDir(), t.TempDir()
	first, c := listenIn(t, own), guessing(own, system)
	listenIn(t, system)
	if status, err := c.Status(t.Context()); err != nil || status.StateDir != own {
		t.Fatalf("got %+v, %v", status, err)
	}

	first.Close()
	c.Close()
	if _, err := c.Status(t.Context()); !errors.Is(err, ErrNoServer) {
		t.Errorf("a client whose server has gone got %v", err)
	}
	if status, err := guessing(own, system).Status(t.Context()); err != nil || status.StateDir != system {
		t.Errorf("a new client got %+v, %v", status, err)
	}
}

func TestAWorldWritablePlaceIsNotGuessed(t *testing.T) {
	dir := t.TempDir()
	listenIn(t, dir)
	must(t, os.Chmod(dir, 0o777))
	if _, err := guessing(dir).Status(t.Context()); !errors.Is(err, ErrUntrusted) {
		t.Errorf("got %v", err)
	}
}

func TestAServerThatWasNeverThereIsNotWaitedFor(t *testing.T) {
	dir := t.TempDir()
	c := guessing(dir)
	_, errSubmit := c.Submit(t.Context(), Submission{})
	_, errWait := c.Wait(t.Context(), 1)
	_, errRun := c.Run(t.Context(), Submission{}, Streams{})
	for _, err := range []error{errSubmit, errWait, errRun} {
		if !errors.Is(err, ErrNoServer) || !strings.Contains(err.Error(), dir) {
			t.Errorf("got %v", err)
		}
	}
}
