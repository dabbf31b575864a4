//go:build linux

package api

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/netip"
	"os"
	"strconv"
	"strings"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sys/unix"

	"github.com/allot/allot/client"
)

const (
	headerTimeout = 10 * time.Second
	idleTimeout   = 2 * time.Minute
	drainTimeout  = time.Second // for replies under way when the server stops
	maxHeaders    = 64 << 10
)

// doors are the server's listeners: a Unix socket, and TCP if that is to be had.
type doors struct {
	address  string
	optional bool        // the address is the default, so the server can do without it
	tls      *tls.Config // nil without a certificate

	socketPath  string
	socket, tcp net.Listener
	noTCP       string // why there is no TCP listener
	http        *http.Server
}

// planDoors checks the options, and opens nothing.
func planDoors(o *Options) (*doors, error) {
	d := &doors{address: cmp.Or(o.Listen, client.DefaultListen), optional: o.Listen == ""}
	host, port, err := net.SplitHostPort(d.address)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("cannot listen on %q; write HOST:PORT, such as %s, where port 0 picks a free one", d.address, client.DefaultListen)
	case (o.TLSCert == "") != (o.TLSKey == ""):
		return nil, errors.New("--tls-cert and --tls-key go together; give both")
	case o.TLSCert != "":
		certificate, err := tls.LoadX509KeyPair(o.TLSCert, o.TLSKey)
		if err != nil {
			return nil, fmt.Errorf("cannot read the certificate %s with the key %s: %w", o.TLSCert, o.TLSKey, err)
		}
		d.tls = &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}
	case !isLoopback(host):
		return nil, fmt.Errorf("%s is beyond loopback, where tokens would travel in the clear; "+
			"add --tls-cert and --tls-key, or listen on 127.0.0.1:%s and use a tunnel", d.address, port)
	}
	if strings.EqualFold(host, "localhost") { // whatever a resolver would make of it
		d.address = net.JoinHostPort("127.0.0.1", port)
	}
	return d, nil
}

func isLoopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return err == nil && ip.IsLoopback() || strings.EqualFold(host, "localhost")
}

// open listens. The caller holds the state directory, so a socket that is there is a dead server's.
func (d *doors) open(socketPath string, forAll bool) (err error) {
	switch d.tcp, err = net.Listen("tcp", d.address); {
	case err != nil && d.optional:
		d.noTCP = fmt.Sprintf("%v; only the socket is served; choose another port with --listen", err)
	case err != nil:
		return fmt.Errorf("%w; choose another address with --listen, where port 0 picks a free one", err)
	case d.tls != nil:
		d.tcp = tls.NewListener(d.tcp, d.tls)
	}

	// It appears under its name only once it listens and has its mode.
	draft, mode := socketPath+".new", fs.FileMode(0o600)
	if forAll {
		mode = 0o666
	}
	_ = os.Remove(draft) // if it stays, listening says so
	err = client.WithSocketPath(draft, func(short string) error {
		l, err := net.ListenUnix("unix", &net.UnixAddr{Name: short})
		if err == nil {
			l.SetUnlinkOnClose(false)
			d.socket = l
		}
		return err
	})
	if err == nil {
		err = errors.Join(os.Chmod(draft, mode), os.Rename(draft, socketPath))
	}
	if err != nil {
		return fmt.Errorf("cannot listen on %s: %w", socketPath, err)
	}
	d.socketPath = socketPath
	return nil
}

// url returns the address of the TCP listener, or "".
func (d *doors) url() string {
	switch {
	case d.tcp == nil:
		return ""
	case d.tls != nil:
		return "https://" + d.tcp.Addr().String()
	}
	return "http://" + d.tcp.Addr().String()
}

// answersTo reports whether a Host header names this server. Any other name may be a web site's,
// which has pointed it here to get round the browser's rules.
func (d *doors) answersTo(host string) bool {
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	host = strings.Trim(host, "[]")
	return isLoopback(host) || d.tls != nil && d.tls.Certificates[0].Leaf.VerifyHostname(host) == nil
}

func (d *doors) serve(handler http.Handler, log *zap.Logger) {
	d.http = &http.Server{
		Handler: handler, ConnContext: withPeer, ErrorLog: zap.NewStdLog(log),
		ReadHeaderTimeout: headerTimeout, IdleTimeout: idleTimeout, MaxHeaderBytes: maxHeaders,
	}
	for _, l := range []net.Listener{d.socket, d.tcp} {
		if l != nil {
			go func() {
				if err := d.http.Serve(l); !errors.Is(err, net.ErrClosed) && !errors.Is(err, http.ErrServerClosed) {
					log.Error("no longer listening", zap.Error(err))
				}
			}()
		}
	}
}

// close stops listening. Connections that are open stay so until drain.
func (d *doors) close() {
	if d.tcp != nil {
		_ = d.tcp.Close()
	}
	if d.socketPath != "" {
		_ = os.Remove(d.socketPath)
	}
	if d.socket != nil {
		_ = d.socket.Close()
	}
}

func (d *doors) drain() {
	ctx, cancel := context.WithTimeout(context.Background(), drainTimeout)
	defer cancel()
	_ = d.http.Shutdown(ctx) // whatever is left is cut off next
	_ = d.http.Close()
}

type peerKey struct{}

// withPeer notes who is at the other end of a connection to the socket, as the kernel tells it.
// A connection without that note needs a token.
func withPeer(ctx context.Context, conn net.Conn) context.Context {
	socket, ok := conn.(*net.UnixConn)
	if !ok {
		return ctx
	}
	if raw, err := socket.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			if peer, err := unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED); err == nil {
				ctx = context.WithValue(ctx, peerKey{}, peer)
			}
		})
	}
	return ctx
}

func peerOf(r *http.Request) (peer *unix.Ucred, onSocket bool) {
	peer, onSocket = r.Context().Value(peerKey{}).(*unix.Ucred)
	return peer, onSocket
}
