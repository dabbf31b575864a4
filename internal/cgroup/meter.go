//go:build linux

package cgroup

import (
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// meterNames are what one version of the memory controller calls things.
type meterNames struct {
	anonymous, shared, files string // keys of memory.stat; files includes shared
	peak, events             string // files
}

var (
	v1Meter = meterNames{"total_rss ", "total_shmem ", "total_cache ", "memory.max_usage_in_bytes", "memory.oom_control"}
	v2Meter = meterNames{"anon ", "shmem ", "file ", "memory.peak", "memory.events"}
)

// A meter reads a cgroup's memory controller.
type meter struct {
	names  *meterNames
	dir    string
	peakFD int         // kept open, because on v2 a reset holds only for its own descriptor
	full   atomic.Bool // the job was killed at its limit before the kernel had picked a process
}

func openMeter(names *meterNames, dir string) *meter {
	fd, err := unix.Open(dir+"/"+names.peak, unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil { // on v2 it is read-only before Linux 6.12, and missing before 5.19
		fd, _ = unix.Open(dir+"/"+names.peak, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	}
	return &meter{names: names, dir: dir, peakFD: fd}
}

// read returns the memory that only the job can give back, and the page cache.
func (m *meter) read() (held, cache int64) {
	stat := read(m.dir, "memory.stat")
	shared := field(stat, m.names.shared)
	return field(stat, m.names.anonymous) + shared, max(field(stat, m.names.files)-shared, 0)
}

// peak includes page cache. It is 0 if the kernel keeps none.
func (m *meter) peak() int64 {
	var text [32]byte
	n, _ := unix.Pread(m.peakFD, text[:], 0)
	return number(text[:max(n, 0)])
}

// resetPeak returns the peak that could not be cleared, if any.
func (m *meter) resetPeak() int64 {
	if _, err := unix.Write(m.peakFD, []byte("0")); err != nil {
		return m.peak()
	}
	return 0
}

// outOfMemory needs no baseline, because a slot where it was ever true is not reused.
func (m *meter) outOfMemory() bool {
	return m.full.Load() || field(read(m.dir, m.names.events), "oom_kill ") > 0
}

func (m *meter) close() {
	if m != nil && m.peakFD >= 0 {
		_ = unix.Close(m.peakFD)
	}
}
