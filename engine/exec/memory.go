package exec

import (
	"sync/atomic"

	"github.com/allot/allot/engine/column"
	"github.com/allot/allot/engine/kernel"
)

// reserve takes working memory, until it is released or the run is closed.
func (r *Run) reserve(bytes int64) error {
	if r.memory != nil {
		if err := r.memory.Reserve(bytes); err != nil {
			return err
		}
	}
	now := r.reserved.Add(bytes)
	for peak := r.peak.Load(); now > peak && !r.peak.CompareAndSwap(peak, now); {
		peak = r.peak.Load()
	}
	return nil
}

func (r *Run) release(bytes int64) {
	_ = r.reserve(-bytes) // giving back cannot fail
}

// hasRoom reports whether so many more bytes could be had just now.
func (r *Run) hasRoom(bytes int64) bool {
	return r.memory == nil || r.memory.Reserve(bytes) == nil && r.memory.Reserve(-bytes) == nil
}

// holding is the memory of one thing that grows. It reserves in steps, to keep threads off the
// shared count.
type holding struct {
	run   *Run
	bytes int64
}

const holdingStep = 64 << 10

// cover makes sure that at least so many bytes are reserved.
func (h *holding) cover(bytes int64) error {
	if bytes <= h.bytes {
		return nil
	}
	more := max(bytes-h.bytes, holdingStep)
	if err := h.run.reserve(more); err != nil {
		return err
	}
	h.bytes += more
	return nil
}

func (h *holding) release() {
	h.run.release(h.bytes)
	h.bytes = 0
}

// holdings is memory that several threads add to.
type holdings struct {
	run   *Run
	bytes atomic.Int64
}

func (h *holdings) add(bytes int64) error {
	if err := h.run.reserve(bytes); err != nil {
		return err
	}
	h.bytes.Add(bytes)
	return nil
}

func (h *holdings) release() { h.run.release(h.bytes.Swap(0)) }

// extend returns s lengthened to at least n with zeros.
func extend[T any](s []T, n int) []T {
	switch {
	case n <= len(s):
		return s
	case n <= cap(s):
		return s[:n]
	}
	longer := column.Large[T](max(n, 2*cap(s)))
	copy(longer, s)
	return longer[:n]
}

// room returns s emptied, and able to take n.
func room[T any](s []T, n int) []T { return kernel.Buffer(s, n)[:0] }
