//go:build linux

package enginehost

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/allot/allot/internal/sizing"
	"github.com/allot/allot/pools"
)

const (
	mebibyte = 1 << 20

	// DefaultCache is the fraction of its memory in which an engine caches columns, unless it is told.
	DefaultCache = sizing.CacheFraction
	// MaxCache leaves queries some memory to work in.
	MaxCache = 0.9
	// MinMemory is the smallest slot in which an engine is of use, in MiB.
	MinMemory = 64

	// The heap is mostly cached columns, which hold no pointers, so a collection is cheap and it is
	// worth having many, to keep the process little larger than its cache.
	gcPercent = 10
	// leastGarbage is how much may gather however small the cache is.
	leastGarbage = 32 * mebibyte
	// After so long with no query, what queries left is given back to the system.
	restAfter = time.Second
)

// Size is how an engine divides its slot. Memory is in bytes.
type Size struct {
	Threads       int
	CacheCapacity int64
	Budget        int64 // of working memory
}

// SizeFor divides a slot. A part of a vcore is a thread, which the slot's cap slows down.
func SizeFor(slot pools.Resources, cache float64) Size {
	threads, memory := (slot.VCores+pools.VCore-1)/pools.VCore, slot.Memory*mebibyte
	// The margin is for what nothing reserves. If that is too little, the rest comes off the whole slot.
	margin, needed := memory/25, min(sizing.ProgramMB(threads)*mebibyte, memory/2)
	memory -= max(needed-margin, 0)
	capacity := int64(float64(memory) * cache)
	return Size{Threads: int(threads), CacheCapacity: capacity, Budget: memory - capacity - margin}
}

// ballast is never touched, so it takes no memory. It only sets a floor under the collector's pace.
var ballast []byte

// fitRuntime keeps Go within a slot.
func fitRuntime(slot pools.Resources, threads int) {
	memory := slot.Memory * mebibyte
	ballast = make([]byte, min(leastGarbage, memory/20)*100/gcPercent)
	debug.SetGCPercent(gcPercent)
	debug.SetMemoryLimit(memory - max(memory/50, min(sizing.ProgramMB(0)*mebibyte, memory/4)) + int64(len(ballast)))
	// With one more than can compute, a new query or a cancellation is heard at once.
	runtime.GOMAXPROCS(threads + 1)
}

// footprint returns how much memory Go holds for its heap, in use or not.
func footprint() int64 {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return int64(samples[0].Value.Uint64()-samples[1].Value.Uint64()) - int64(len(ballast))
}

// rest gives back the memory that is not cache, if that is worth the faults to get it again.
func (h *host) rest() {
	if h.queries.Load() == 0 && footprint()-h.engine.Cache().Used() > 2*leastGarbage {
		runtime.GC() // pools let go of their buffers only in a second collection
		debug.FreeOSMemory()
	}
}
