//go:build linux

package identity

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

// Become gives up root for good, in every thread, and takes on a user's ids. A process that is not
// root stays who it is. Either way no other process but root's can then trace it, or read its memory
// or its descriptors; one that was started as the user would have been open to them until now.
func Become(u User) error {
	// It would otherwise be listed as "exe", having been started through /proc.
	_ = os.WriteFile("/proc/self/comm", []byte(filepath.Base(os.Args[0])), 0)
	if os.Geteuid() == 0 {
		groups := make([]int, len(u.GIDs))
		for i, gid := range u.GIDs {
			groups[i] = int(gid)
		}
		err := syscall.Setgroups(groups)
		if err == nil {
			err = syscall.Setgid(int(u.GID))
		}
		if err == nil {
			err = syscall.Setuid(int(u.UID))
		}
		if err != nil {
			return fmt.Errorf("cannot become user %d: %w", u.UID, err)
		}
	}
	return unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)
}
