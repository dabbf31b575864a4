//go:build linux

// Package worker runs attempts in slots, as a process of its own that outlives the server.
package worker

import (
	"context"
	"errors"
)

// Run is the body of `allot worker --state-dir DIR`. It takes over the process (its signals, limits
// and children), logs to standard error, and returns when the worker has ended.
func Run(ctx context.Context, stateDir string) error {
	return errors.New("the worker cannot run attempts yet")
}

func wantsScope() bool { return false }
