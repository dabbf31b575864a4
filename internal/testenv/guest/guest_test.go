//go:build linux

package guest_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/allot/allot/internal/testenv/guest"
)

func TestTheGuestIsAsDescribed(t *testing.T) {
	got := guest.Run(t, `
		cat /proc/self/cgroup
		wc -c </sys/fs/cgroup/login/shell/cgroup.controllers
		for user in ann bob cat; do as $user 'id -Gn'; done
		delegated ann 'mkdir /sys/fs/cgroup/ann/mine && cat /sys/fs/cgroup/ann/cgroup.controllers' >&2`)
	want := "0::/login/shell\n0\nann high\nbob medium\ncat\ncpu memory pids\n"
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
