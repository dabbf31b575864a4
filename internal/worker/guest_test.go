//go:build linux

package worker

import (
	"testing"

	"github.com/allot/allot/internal/testenv/guest"
)

// TestOnCgroupV2 runs this package's tests again, in each place where a worker may find itself.
func TestOnCgroupV2(t *testing.T) {
	t.Parallel()
	t.Log(guest.Run(t, `
		echo == root, from a cgroup that also holds a shell
		ALLOT_TEST_WANT=v2,kernel tests -test.run 'Slots|Kernel|Life|Rights'

		echo == a user with a delegated cgroup
		delegated ann "ALLOT_TEST_WANT=v2,kernel tests -test.run 'SayWhat|Behind|OverItsMemory'"

		echo == a user with none
		as bob "ALLOT_TEST_WANT=watch,watching tests -test.run 'SayWhat|Behind|OverItsMemory'"

		echo == a user whose only cgroup also holds their shell
		mkdir /sys/fs/cgroup/shared
		chown -R cat /sys/fs/cgroup/shared
		sh -c 'echo 0 >/sys/fs/cgroup/shared/cgroup.procs
			as cat "ALLOT_TEST_WANT=v2,watching tests -test.run \"SayWhat|OverItsMemory\"; exit \$?"'

		echo == a server alone in a delegated cgroup, as in a container
		mkdir /sys/fs/cgroup/container
		chown -R cat /sys/fs/cgroup/container
		sh -c 'echo 0 >/sys/fs/cgroup/container/cgroup.procs
			exec as cat "ALLOT_TEST_WANT=v2,kernel exec tests -test.run \"SayWhat|FirstInstruction\""'

		echo == under systemd, for which a script stands in
		mkdir -p /run/systemd/system /sys/fs/cgroup/worker.scope
		printf '%s\n' '#!/bin/sh' 'echo "$@" >/tmp/asked' 'echo 0 >/sys/fs/cgroup/worker.scope/cgroup.procs' \
			'while [ "$1" != -- ]; do shift; done; shift; exec "$@"' >/usr/bin/systemd-run
		chmod +x /usr/bin/systemd-run
		ALLOT_TEST_WANT=v2,kernel tests -test.run SayWhat
		grep -e '--scope.*Delegate=yes' /tmp/asked
		test -z "$(cat /sys/fs/cgroup/worker.scope/cgroup.subtree_control)"

		echo == where systemd refuses, and hands down no controller
		printf '%s\n' '#!/bin/sh' 'exit 1' >/usr/bin/systemd-run
		echo '-cpu -memory -pids' >/sys/fs/cgroup/login/cgroup.subtree_control
		ALLOT_TEST_WANT=v2,watching tests -test.run SayWhat
		test -z "$(cat /sys/fs/cgroup/login/cgroup.subtree_control)"

		test -z "$(find /sys/fs/cgroup -name 'allot-*')"
	`, guest.Tests(t)))
}

// TestOnCgroupV1 mounts the hierarchies as most distributions did, some of them shared.
func TestOnCgroupV1(t *testing.T) {
	t.Parallel()
	t.Log(guest.Run(t, `
		umount -l /sys/fs/cgroup
		mount -t tmpfs -o mode=755 tmpfs /sys/fs/cgroup
		add() { mkdir /sys/fs/cgroup/$1; mount -t cgroup -o $1 cgroup /sys/fs/cgroup/$1; }
		add cpu,cpuacct
		ln -s cpu,cpuacct /sys/fs/cgroup/cpu
		ln -s cpu,cpuacct /sys/fs/cgroup/cpuacct

		echo == root, with no freezer
		ALLOT_TEST_WANT=watch,watching tests -test.run 'SayWhat|Behind|Rights'

		echo == with no memory controller
		add freezer
		ALLOT_TEST_WANT=v1,watching tests -test.run 'SayWhat|OverItsMemory'

		echo == with everything
		add memory
		add pids
		ALLOT_TEST_WANT=v1,kernel tests -test.run 'Slots|FirstInstruction|Smallest|CapsCPU|Life'

		test -z "$(find /sys/fs/cgroup -name 'allot-*')"
	`, guest.Tests(t)))
}
