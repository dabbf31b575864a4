//go:build unix

package cli

import (
	"os"
	"os/signal"
	"time"

	"golang.org/x/sys/unix"
)

func umask() *uint32 {
	mask := unix.Umask(0)
	unix.Umask(mask)
	return new(uint32(mask))
}

func mayExecute(path string) bool { return unix.Access(path, unix.X_OK) == nil }

// dieOfInterrupt ends this process by SIGINT if a shell on a terminal is waiting for it. The shell
// reports 130 either way, but it leaves a loop or a script only if its child died of the signal.
func dieOfInterrupt() {
	terminal, err := os.Open("/dev/tty")
	if err != nil {
		return
	}
	defer terminal.Close()
	if session, err := unix.Getsid(0); err != nil || session == os.Getpid() {
		return
	}
	if front, err := unix.IoctlGetInt(int(terminal.Fd()), unix.TIOCGPGRP); err != nil || front != unix.Getpgrp() {
		return
	}
	signal.Reset(os.Interrupt)
	if !signal.Ignored(os.Interrupt) && unix.Kill(os.Getpid(), unix.SIGINT) == nil {
		time.Sleep(time.Second) // another thread may be the one to take it
	}
}
