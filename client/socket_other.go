//go:build !linux

package client

import "errors"

// WithSocketPath calls use with path. Only Linux has a way round the limit on a socket's name.
func WithSocketPath(path string, use func(short string) error) error { return use(path) }

// A server runs on Linux alone, so elsewhere there is no local peer to vouch for.
func peerUID(uintptr) (int, error) {
	return 0, errors.New("sockets work only on Linux; set " + EnvAddress + " to the server's URL")
}
