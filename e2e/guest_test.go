//go:build linux

package e2e

import (
	"testing"

	"github.com/allot/allot/internal/testenv/guest"
)

// The server starts from a cgroup that also holds a shell, where v2 hands down no controllers.
// This also tries what is unsafe on a host: the system's own state directory, and the default port.
func TestOnCgroupV2(t *testing.T) {
	t.Parallel()
	shown := guest.Run(t, `
cd /tmp
before=$(find /sys/fs/cgroup -type d)
allot serve --vcores 2 --memory 1G 2>serve.log &
until allot nodes >/dev/null 2>&1; do kill -0 $!; sleep 0.2; done
allot doctor

as bob 'allot run -q high --vcores 0.5 --memory 64M sh -c "id -un; cd /sys/fs/cgroup\$(cut -d: -f3 /proc/self/cgroup); cat cpu.max memory.max"'
as cat 'allot run --memory 16M dd if=/dev/zero of=/dev/null bs=64M count=1' || echo "hog exited $?"

as cat 'allot submit --vcores 2 --memory 64M sh -c "(setsid sleep 600 &); cut -d: -f3 /proc/self/cgroup >/tmp/slot; until [ -e /tmp/end ]; do sleep 0.2; done; exit 7"'
until [ -s slot ]; do sleep 0.2; done
as ann 'allot run --vcores 2 --memory 64M sh -c "until grep frozen.1 /sys/fs/cgroup$(cat /tmp/slot)/cgroup.events; do sleep 0.2; done"'

kill -9 $!
touch end
allot serve --vcores 2 --memory 1G 2>>serve.log &
until allot nodes >/dev/null 2>&1; do kill -0 $!; sleep 0.2; done
allot wait 3 || echo "low exited $?"
pidof sleep || echo "no daemon is left"

allot shutdown
wait $!
[ "$before" = "$(find /sys/fs/cgroup -type d)" ] && echo "no cgroup is left"
`, program)
	expectText(t, shown, "cgroup v2", "placed in root.medium", "bob\n50000 100000\n67108864\n", "out of memory", "hog exited 137",
		"frozen 1", "low exited 7", "no daemon is left", "no cgroup is left")
}
