package client

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
)

// Where a server is found.
const (
	EnvAddress = "ALLOT_ADDR"  // unix:///PATH, or a URL
	EnvToken   = "ALLOT_TOKEN" // goes with a URL

	SystemStateDir = "/var/lib/allot"
	SocketName     = "allot.sock" // in the state directory
	DefaultListen  = "127.0.0.1:8088"
)

const dialTimeout = 10 * time.Second

// DefaultStateDir returns the state directory of this user's own server: [SystemStateDir] for
// root, and otherwise allot under $XDG_STATE_HOME or ~/.local/state.
func DefaultStateDir() (string, error) {
	if os.Geteuid() == 0 {
		return SystemStateDir, nil
	}
	if state := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(state) {
		return filepath.Join(state, "allot"), nil
	}
	if home, _ := os.UserHomeDir(); filepath.IsAbs(home) {
		return filepath.Join(home, ".local", "state", "allot"), nil
	}
	return "", errors.New("there is no default state directory, because neither XDG_STATE_HOME nor HOME is an absolute path")
}

// SocketAddress returns the address of the server in a state directory.
func SocketAddress(stateDir string) string { return "unix://" + filepath.Join(stateDir, SocketName) }

// FromEnvironment returns a client of the server that $ALLOT_ADDR names or, without that, of the
// user's own server if it is running, and else the system's. It connects at the first call.
func FromEnvironment() (*Client, error) {
	if address := os.Getenv(EnvAddress); address != "" {
		c, err := New(address, strings.TrimSpace(os.Getenv(EnvToken)))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", EnvAddress, err)
		}
		return c, nil
	}
	paths := []string{filepath.Join(SystemStateDir, SocketName)}
	if own, err := DefaultStateDir(); err == nil && own != SystemStateDir {
		paths = []string{filepath.Join(own, SocketName), paths[0]}
	}
	return onSockets(&sockets{paths: paths, guessed: true}), nil
}

// New returns a client of the server at unix:///PATH, https://HOST or, on loopback only,
// http://HOST:PORT. A socket needs no token, and is sent none.
func New(address, token string) (*Client, error) {
	if path, ok := strings.CutPrefix(address, "unix://"); ok && path != "" {
		return onSockets(&sockets{paths: []string{path}}), nil
	}
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return nil, fmt.Errorf("%q is not a server's address; write unix:///PATH/%s, or a URL such as http://%s",
			address, SocketName, DefaultListen)
	}
	local := isLoopback(u.Hostname())
	if u.Scheme == "http" && !local {
		return nil, fmt.Errorf("%w: http:// would carry the token to %s in the clear; use https://, or a tunnel to 127.0.0.1",
			ErrUntrusted, u.Hostname())
	}
	if strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, fmt.Errorf("%s is not a token; make one with `allot token create`", EnvToken)
	}
	dialer := net.Dialer{Timeout: dialTimeout}
	transport := newTransport(func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dialer.DialContext(ctx, network, address)
		if err != nil && !errors.Is(err, ErrUntrusted) {
			err = fmt.Errorf("%w at %s (%w)", ErrNoServer, u, err)
		}
		return conn, err
	})
	if local {
		dialer.Control = stayOnLoopback
	} else {
		transport.Proxy = http.ProxyFromEnvironment // which sees only TLS
	}
	return &Client{base: strings.TrimRight(u.String(), "/"), token: token, local: local, transport: transport}, nil
}

// Address returns where the server is or, until one has answered, where it is looked for first.
func (c *Client) Address() string {
	if c.sockets == nil {
		return c.base
	}
	return "unix://" + c.sockets.candidates()[0]
}

// Local reports whether the server is reached by a socket or on loopback.
func (c *Client) Local() bool { return c.local }

// dialError marks a failure that came before anything was sent.
type dialError struct{ error }

func newTransport(dial func(ctx context.Context, network, address string) (net.Conn, error)) *http.Transport {
	return &http.Transport{
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := dial(ctx, network, address)
			if err != nil {
				return nil, dialError{err}
			}
			return conn, nil
		},
		DisableCompression:  true,
		TLSHandshakeTimeout: dialTimeout,
		IdleConnTimeout:     time.Minute,
		MaxIdleConnsPerHost: 16,
	}
}

func isLoopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return err == nil && ip.IsLoopback() || strings.EqualFold(host, "localhost")
}

// stayOnLoopback guards against a resolver that sends localhost elsewhere.
func stayOnLoopback(_, address string, _ syscall.RawConn) error {
	if host, _, _ := net.SplitHostPort(address); !isLoopback(host) {
		return fmt.Errorf("%w: localhost resolves to %s, which is not loopback", ErrUntrusted, host)
	}
	return nil
}

func isCertificateError(err error) bool {
	return errors.As(err, new(*tls.CertificateVerificationError))
}

// sockets are the places where a server may be.
type sockets struct {
	paths   []string
	guessed bool                   // they are defaults, which the user did not name
	found   atomic.Pointer[string] // the client keeps to the first that answered: job ids are per server
}

func onSockets(s *sockets) *Client {
	return &Client{base: "http://allot", local: true, sockets: s, transport: newTransport(s.dial)}
}

func (s *sockets) candidates() []string {
	if found := s.found.Load(); found != nil {
		return []string{*found}
	}
	return s.paths
}

func (s *sockets) dial(ctx context.Context, _, _ string) (net.Conn, error) {
	paths := s.candidates()
	var failure error
	for _, path := range paths {
		conn, err := s.dialOne(ctx, path)
		if err == nil {
			s.found.Store(&path)
			return conn, nil
		}
		absent := errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, syscall.ENOTDIR)
		if failure == nil && !absent {
			failure = err
		}
	}
	if failure != nil {
		return nil, failure
	}
	return nil, fmt.Errorf("%w at %s", ErrNoServer, strings.Join(paths, " or "))
}

func (s *sockets) dialOne(ctx context.Context, path string) (net.Conn, error) {
	conn, err := dialSocket(ctx, path)
	if err != nil {
		if errno, ok := errors.AsType[syscall.Errno](err); ok {
			err = errno
		}
		return nil, fmt.Errorf("cannot connect to %s: %w", path, err)
	}
	if err := s.vouch(conn, path); err != nil {
		_ = conn.Close()
		return nil, fmt.Errorf("%w to %s: %w", ErrUntrusted, path, err)
	}
	return conn, nil
}

// vouch checks who listens, since they will be sent the user's commands and environment.
func (s *sockets) vouch(conn *net.UnixConn, path string) error {
	if s.guessed {
		if dir, err := os.Stat(filepath.Dir(path)); err == nil && dir.Mode().Perm()&0o002 != 0 {
			return fmt.Errorf("anyone may write to its directory; run `chmod o-w %s`", filepath.Dir(path))
		}
	}
	raw, err := conn.SyscallConn()
	if err != nil {
		return err
	}
	var uid int
	if failed := raw.Control(func(fd uintptr) { uid, err = peerUID(fd) }); failed != nil || err != nil {
		return fmt.Errorf("cannot tell who listens there: %w", errors.Join(failed, err))
	}
	if uid != 0 && uid != os.Geteuid() {
		return fmt.Errorf("it belongs to uid %d, who is neither root nor you; start a server of your own with `allot serve`", uid)
	}
	return nil
}

func dialSocket(ctx context.Context, path string) (*net.UnixConn, error) {
	giveUp := time.Now().Add(dialTimeout)
	for {
		var conn net.Conn
		err := WithSocketPath(path, func(short string) (err error) {
			conn, err = new(net.Dialer).DialContext(ctx, "unix", short)
			return err
		})
		if err == nil {
			return conn.(*net.UnixConn), nil
		}
		// A full backlog fails at once on a Unix socket, where TCP would wait.
		if !errors.Is(err, syscall.EAGAIN) || time.Now().After(giveUp) {
			return nil, err
		}
		time.Sleep(firstPause)
	}
}
