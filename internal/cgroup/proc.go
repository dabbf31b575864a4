//go:build linux

package cgroup

import (
	"bytes"
	"strconv"
	"syscall"
	"time"
)

// clockTick is the unit of times in /proc, on every Linux that Go runs on.
const clockTick = 10 * time.Millisecond

func procDir(pid int) string { return "/proc/" + strconv.Itoa(pid) }

func signalAll(pids []int, sig syscall.Signal) {
	for _, pid := range pids {
		_ = syscall.Kill(pid, sig) // it may have ended meanwhile
	}
}

// status is what /proc/PID/stat says of a process. It is zero for one that has gone.
type status struct {
	state   byte
	threads int64
	cpu     time.Duration // with that of the children that it has waited for
}

func statusOf(pid int) (s status) {
	text := read(procDir(pid), "stat")
	fields := bytes.Fields(text[bytes.LastIndexByte(text, ')')+1:]) // the name may hold anything
	if len(fields) < 18 {
		return s
	}
	for _, ticks := range fields[11:15] {
		s.cpu += time.Duration(number(ticks)) * clockTick
	}
	s.state, s.threads = fields[0][0], number(fields[17])
	return s
}

// ended allows for a process whose first thread is a zombie while the others run on.
func (s status) ended() bool {
	return s.state == 0 || s.state == 'X' || s.state == 'Z' && s.threads <= 1
}

func (s status) stopped() bool { return s.state == 'T' || s.state == 't' }

func cpuTimeOf(pids []int) (total time.Duration) {
	for _, pid := range pids {
		total += statusOf(pid).cpu
	}
	return total
}

// heldBy adds up the memory of processes, swap included and page cache apart. The cheap count takes
// a page that several share once for each, so it is not believed above limit.
func heldBy(pids []int, limit int64) (held int64) {
	rough := func(pid int) int64 {
		text := read(procDir(pid), "status")
		return (field(text, "RssAnon:") + field(text, "RssShmem:") + field(text, "VmSwap:")) << 10
	}
	for _, pid := range pids {
		held += rough(pid)
	}
	if held <= limit || len(pids) == 1 {
		return held
	}
	held = 0
	for _, pid := range pids {
		if text := read(procDir(pid), "smaps_rollup"); bytes.Contains(text, []byte("Pss_Anon:")) {
			held += (field(text, "Pss_Anon:") + field(text, "Pss_Shmem:") + field(text, "SwapPss:")) << 10
		} else {
			held += rough(pid)
		}
	}
	return held
}
