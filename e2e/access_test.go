//go:build linux

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/allot/allot/client"
	"github.com/allot/allot/internal/testenv"
)

func TestAMemberOfMediumWhoAsksForHighLandsInMediumAndIsTold(t *testing.T) {
	t.Parallel()
	users := realUsers(t)
	s := serve(t)
	member := s.as(users.medium)

	submitted := member.allot("submit", "--queue", "high", "--", "true").exits(0, "root.medium", "high", "group medium")
	expectEqual(t, "stdout", submitted.stdout, "1\n")
	expectEqual(t, "the pool", member.job("1").Pool, "root.medium")
	ran := member.allot("run", "--queue", "high", "--", "echo", "hello").exits(0, "root.medium")
	expectEqual(t, "stdout", ran.stdout, "hello\n")

	expectText(t, member.ok("submit", "--dry-run", "-q", "high", "true"), "root.medium", "secondary_group", "group medium", "Nothing was submitted")
	expectText(t, s.ok("whoami", "--user", users.medium.name, "-q", "high"), "root.medium", "secondary_group", "group medium")
	expectEqual(t, "the number of jobs", len(s.jobs()), 2)
}

func TestAStrangerIsRefusedFromHigh(t *testing.T) {
	t.Parallel()
	users := realUsers(t)
	s := serve(t)
	stranger := s.as(users.stranger)

	refused := stranger.allot("submit", "--queue", "high", "--", "true").exits(1, "root.high", "managers")
	expectEqual(t, "stdout", refused.stdout, "")
	stranger.allot("run", "--queue", "high", "--", "touch", "ran").exits(125, "root.high", "managers")
	expectEqual(t, "the jobs", s.ok("jobs", "--json"), "[]")

	id := stranger.submit("", until("never"))
	stranger.allot("move", id, "--queue", "high").exits(1, "root.high")
	expectEqual(t, "the pool", s.job(id).Pool, "root.low")
	expectEqual(t, "a member's pool", s.job(s.as(users.high).submit("-q high", "true")).Pool, "root.high")
}

func TestAJobIsPrivateToItsOwner(t *testing.T) {
	t.Parallel()
	users := realUsers(t)
	s := serve(t)
	owner, other := s.as(users.medium), s.as(users.stranger)
	id := owner.submit("--name secret-name", "echo secret-output; "+until("never"))
	s.awaitState(id, client.Running)

	seen := other.ok("jobs") + other.ok("jobs", "--json") + other.ok("show", id) + other.ok("show", id, "--json") + other.ok("why", id, "--json")
	expectText(t, seen, users.medium.name, "running")
	if strings.Contains(seen, "secret") {
		t.Errorf("another user sees:\n%s", seen)
	}
	for _, args := range [][]string{
		{"logs", id}, {"cancel", id}, {"move", id, "-q", "low"}, {"shutdown"}, {"pool", "set", "low", "weight=99"},
	} {
		other.allot(args...).exits(1)
	}
	expectEqual(t, "the state", s.job(id).State, client.Running)
	expectText(t, owner.ok("show", id), "secret-name", "secret-output")
	expectText(t, s.ok("show", id), "secret-name")
	expectEqual(t, "the stranger's own jobs", other.ok("jobs", "--mine", "--json"), "[]")
}

func TestATokenActsAsItsUserUntilItIsRevoked(t *testing.T) {
	t.Parallel()
	s := serve(t)
	holder := s.as(ordinary(t))
	token := decoded[client.Token](holder, "token", "create", "--name", "laptop", "--expires", "1h")
	anonymous := s.with(client.EnvAddress + "=" + s.url())
	remote := anonymous.with(client.EnvToken+"="+token.Secret, "HTTP_PROXY=http://127.0.0.1:1")

	anonymous.allot("jobs").exits(1, "allot token create")
	anonymous.with(client.EnvToken + "=" + token.Secret + "x").allot("jobs").exits(1)
	expectEqual(t, "the job's user and token", remote.ok("run", "sh", "-c", `echo $(id -un) ${ALLOT_TOKEN-none}`), token.User+" none")

	listed := holder.ok("token", "list")
	expectText(t, listed, token.ID, "laptop")
	if strings.Contains(listed, token.Secret) || s.sh("grep -rqF -e "+token.Secret+" "+s.stateDir).code == 0 {
		t.Error("the token is kept in the clear")
	}
	holder.ok("token", "revoke", token.ID)
	remote.allot("jobs").exits(1)
	expectEqual(t, "the tokens", holder.ok("token", "list", "--json"), "[]")
}

func TestATokenNeverRunsAJobAsRoot(t *testing.T) {
	t.Parallel()
	testenv.Root(t)
	s := serve(t)
	remote := s.with(client.EnvAddress+"="+s.url(), client.EnvToken+"="+s.ok("token", "create"))
	remote.allot("submit", "true").exits(1, "root")
	remote.allot("run", "true").exits(125, "root")
	expectEqual(t, "the jobs", remote.ok("jobs", "--json"), "[]")
}

func TestAUserKnownOnlyToTheDirectory(t *testing.T) {
	t.Parallel()
	testenv.Root(t)
	mocks := newDir(t, person{}, 0o755)
	// Not written by this process, whose other threads could hold them open across a fork: ETXTBSY.
	newShell(t).with("MOCKS="+mocks, "GETENT="+testenv.Program(t, "getent"), "ID="+testenv.Program(t, "id")).sh(`
cat >$MOCKS/getent <<END
#!/bin/sh
case "\$*" in
"passwd 71234" | "passwd dora@corp") echo 'dora@corp:*:71234:71235:Dora:/nonexistent:/bin/sh' ;;
"group 71235") echo 'domain users:*:71235:' ;;
"group 71236") echo 'managers:*:71236:dora@corp' ;;
*) exec $GETENT "\$@" ;;
esac
END
cat >$MOCKS/id <<END
#!/bin/sh
case "\$*" in
"-G dora@corp") echo 71235 71236 ;;
*) exec $ID "\$@" ;;
esac
END
chmod +x $MOCKS/*`).exits(0)
	s := newShell(t).with("PATH=" + mocks + ":/usr/bin:/bin").serve()
	dora := s.as(person{credential: &syscall.Credential{Uid: 71234, Gid: 71235}})

	me := decoded[client.Identity](dora, "whoami")
	expectEqual(t, "who she is", fmt.Sprintf("%s %q", me.User, me.Groups), `dora@corp ["domain users" "managers"]`)
	expectEqual(t, "her job's ids", dora.ok("run", "-q", "high", "sh", "-c", "echo $(id -u) $(id -G)"), "71234 71235 71236")
	job := s.job("1")
	expectEqual(t, "her job", job.User+" "+job.Pool, "dora@corp root.high")

	unknown := s.as(person{credential: &syscall.Credential{Uid: 71299, Gid: 71299}})
	unknown.allot("submit", "true").exits(1, "71299")
}

// ownServer starts a server with no --state-dir, for a client that has no ALLOT_ADDR.
func ownServer(t *testing.T, who person) *server {
	t.Helper()
	home := newDir(t, who, 0o755)
	// Its socket's path is longer than a socket's name may be.
	state := filepath.Join(home, strings.Repeat("d", 110))
	return newShell(t).as(who).with("HOME="+home, "XDG_STATE_HOME="+state, client.EnvAddress+"=").serveIn(filepath.Join(state, "allot"))
}

func TestAServerThatIsNotRoot(t *testing.T) {
	t.Parallel()
	s := ownServer(t, ordinary(t))
	expectEqual(t, "the job's user", s.ok("run", "id", "-u"), strings.TrimSpace(s.sh("id -u").stdout))
	expectText(t, s.ok("doctor"), "not root", "memory limit", "suspend")

	s.allot("run", "--memory", "32M", "sh", "-c", eatMemory+"; "+until("never")).exits(137, "out of memory")

	low := s.submit("--vcores 2 --memory 64M", "(setsid sh -c 'echo $$ >daemon; "+until("never")+"' &); "+until("never"))
	daemon := s.awaitFile("daemon")
	high := s.submit("-q high --vcores 2 --memory 64M", until("release"))
	s.awaitState(low, client.Suspended)
	s.write("release", "")
	s.ok("wait", high)
	s.awaitState(low, client.Running)
	s.ok("cancel", low)
	s.allot("wait", low).exits(143, "cancelled")
	expectEqual(t, "whether its daemon lives", isAlive(daemon), false)
}

func TestAClientSendsNothingToAnotherUsersServer(t *testing.T) {
	t.Parallel()
	users := realUsers(t)
	s := newShell(t).as(users.stranger).serve()
	s.as(person{}).allot("submit", "true").exits(1, "neither root nor you")
	s.as(users.high).allot("submit", "true").exits(1)
	expectEqual(t, "the jobs", s.ok("jobs", "--json"), "[]")
}

func TestDoctorNeedsNoServerAndLeavesNothing(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	report := sh.with("TMPDIR=" + sh.dir).ok("doctor")
	expectText(t, report, "no server is running", "allot serve", "CPU limit", "memory limit")
	expectNoTraces(t, sh.dir)
	if cgroup := regexp.MustCompile(`under (\S+)`).FindStringSubmatch(report); cgroup != nil {
		if _, err := os.Stat(cgroup[1]); err == nil {
			t.Errorf("cgroup %s is left", cgroup[1])
		}
	}
}
