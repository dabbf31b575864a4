//go:build linux

package e2e

import (
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/allot/allot/client"
)

// writeSecret is shell text that makes a file which only its owner can read.
const writeSecret = `umask 077; printf 'hiddencolumn\nhiddenvalue\n' >`

// expectNoSecret checks a command's output for anything of a secret file's.
func expectNoSecret(r result) {
	r.t.Helper()
	if text := r.stdout + r.stderr; strings.Contains(text, "hidden") {
		r.t.Errorf("%q tells a secret:\n%s", r.args, text)
	}
}

func TestATableIsPrivateUntilItsOwnerGrantsIt(t *testing.T) {
	t.Parallel()
	users := realUsers(t)
	s := serveEngine(t)
	owner, member, admin := s.as(users.stranger), s.as(users.medium), s.as(users.high)
	s.ok("config", "apply", s.write("admins.yaml", "admins: {users: ["+users.high.name+"]}\n"))
	const all, secret = "SELECT * FROM mine", "hiddencolumn\nhiddenvalue"
	owner.sh(writeSecret + "hiddenname.csv").exits(0)
	expectText(t, owner.ok("table", "add", "mine", "hiddenname.csv"), "1 row")
	expectEqual(t, "the cached columns", len(decoded[client.Cache](s.shell, "engine", "cache").Columns), 0)
	owner.answers(all, secret)
	owner.query("SELECT CAST(mine.hiddencolumn AS bigint) FROM mine WHERE false OR true").exits(1, "hiddenvalue")

	for _, other := range []shell{member, admin} {
		expectNoSecret(other.query(all).exits(1, "may not read table mine"))
		expectNoSecret(other.query("EXPLAIN "+all).exits(1, "may not read"))
		expectNoSecret(other.allot("table", "show", "mine").exits(1, "may not read"))
		expectNoSecret(other.allot("table", "list", "--json").exits(0))
		expectNoSecret(other.allot("engine", "cache", "--json").exits(0))
		other.allot("table", "grant", "mine", "everyone").exits(1, users.stranger.name)
		other.allot("table", "add", "stolen", "hiddenname.csv").exits(1, "permission denied")
		if log := other.ok("engine", "queries", "--json"); strings.Contains(log, "hiddenvalue") {
			t.Errorf("the log tells a secret:\n%s", log)
		}
	}
	member.allot("table", "drop", "mine").exits(1, "may not drop")

	owner.ok("table", "grant", "mine", "group:medium")
	s.kill()
	s.boot()
	member.answers(all, secret)
	expectText(t, member.ok("engine", "cache"), "hiddencolumn")
	member.query("SELECT * FROM 'hiddenname.csv'").exits(1, "permission denied")
	must(t, os.Chmod(s.path("hiddenname.csv"), 0))
	member.query(all).exits(1, "permission denied")
	must(t, os.Chmod(s.path("hiddenname.csv"), 0o600))
	owner.ok("table", "revoke", "mine", "group:medium")
	member.query(all).exits(1, "may not read")
	admin.ok("table", "drop", "mine")
	owner.query(all).exits(1, "no table")
}

func TestNoPathLeadsToAFileThatTheCallerCannotRead(t *testing.T) {
	t.Parallel()
	users := realUsers(t)
	s := serveEngine(t)
	owner, other := s.as(users.stranger), s.as(users.medium)
	owner.sh(writeSecret + "own.csv; mkdir closed; cp own.csv closed/hiddenname.csv; chmod 644 closed/*").exits(0)
	other.sh("ln -s own.csv link.csv").exits(0)
	for _, path := range []string{"own.csv", "closed", "closed/*.csv"} { // so that they are cached
		owner.query("SELECT * FROM '" + path + "'").exits(0)
	}
	engine := s.engine().PID
	for _, path := range []string{
		"own.csv", "link.csv", "ow?.csv", "closed", "closed/*.csv", "clo*/*", "/proc/self/root" + s.path("own.csv"),
		fmt.Sprintf("/proc/%d/fd/*", engine), fmt.Sprintf("/proc/%d/root%s", engine, s.path("own.csv")), s.stateDir + "/private/allot.db",
	} {
		expectNoSecret(other.query("SELECT * FROM '"+path+"'").exits(1, "permission denied"))
	}
	expectNoSecret(other.allot("engine", "cache").exits(0))
	expectText(t, owner.ok("engine", "cache"), s.path("own.csv"), "hiddencolumn")

	// Nor does a new file at the same path show what is cached of the old.
	owner.sh("rm own.csv").exits(0)
	other.sh("sleep 0.02; echo a >own.csv").exits(0)
	expectNoSecret(other.allot("engine", "cache").exits(0))
}

func TestATableFollowsNoLinkThatAnotherUserPlanted(t *testing.T) {
	t.Parallel()
	users := realUsers(t)
	s := serveEngine(t)
	owner, reader := s.as(users.stranger), s.as(users.medium)
	const count = "SELECT count(*) AS n FROM inbox"
	owner.sh(`mkdir -m 777 inbox; printf 'a\n1\n' >a.csv; ln -s ../a.csv inbox/a.csv; ` +
		writeSecret + "secret.csv; mkdir closed; cp secret.csv closed/hiddenname.csv; cp secret.csv closed/hiddenname.parquet").exits(0)
	owner.ok("table", "add", "inbox", "inbox", "--read", users.medium.name)
	reader.sh(`printf 'a\n2\n' >b.csv; ln -s ../b.csv inbox/b.csv`).exits(0)
	reader.answers(count, "n\n2")

	for _, plant := range []string{"ln -s ../secret.csv inbox/c.csv", "ln -s ../closed inbox/c.csv", "ln -s a.csv inbox/c.csv"} {
		reader.sh(plant).exits(0)
		expectNoSecret(reader.query("SELECT * FROM inbox").exits(1))
		expectNoSecret(reader.allot("table", "show", "inbox").exits(1))
		reader.sh("rm inbox/c.csv").exits(0)
	}
	reader.sh("ln -s ../secret.csv inbox/c.csv").exits(0)
	owner.query(count).exits(1, s.path("inbox/c.csv"), "no link that another user could have made")
}

func TestATokenReadsAsRootOnlyTheTablesThatRootAdded(t *testing.T) {
	t.Parallel()
	users := realUsers(t)
	s := serveEngine(t)
	s.sh(writeSecret + "root.csv").exits(0)
	s.as(users.stranger).sh(writeSecret + "sam.csv; allot table add sams sam.csv").exits(0)
	s.query("SELECT CAST(f.hiddencolumn AS bigint) FROM 'root.csv' f").exits(1, "hiddenvalue")
	token := s.with(client.EnvAddress+"="+s.url(), client.EnvToken+"="+s.ok("token", "create"))
	token.query("SELECT * FROM 'root.csv'").exits(1, "a token never reads files as root")
	token.allot("table", "add", "roots", "root.csv").exits(1, "a token never reads files as root")
	token.query("SELECT * FROM sams").exits(1, "may not read")
	token.allot("table", "grant", "sams", "root").exits(1, "only its owner")
	expectNoSecret(token.allot("engine", "cache").exits(0))
	if log := token.ok("engine", "queries", "--json"); strings.Contains(log, "hiddenvalue") {
		t.Errorf("the log tells a secret:\n%s", log)
	}

	s.ok("table", "add", "roots", "root.csv")
	token.ok("engine", "stop")
	token.ok("engine", "start")
	token.answers("SELECT * FROM roots", "hiddencolumn\nhiddenvalue")
}

func TestFilesAreOpenedWithTheGroupsThatTheirUserNowHas(t *testing.T) {
	t.Parallel()
	realUsers(t)
	member, err := accounts.addUser("allot-e2e-gus", "medium")
	must(t, err)
	s := serveEngine(t)
	s.sh(writeSecret + "team.csv; chgrp medium team.csv; chmod g+r team.csv").exits(0)
	s.as(member).ok("table", "add", "team", "team.csv")
	s.as(member).query("SELECT * FROM team").exits(0)
	must(t, accounts.do([]string{"usermod", "--groups", "", member.name}))
	expectNoSecret(s.as(member).query("SELECT * FROM team").exits(1, "permission denied"))
}

func TestTheEngineRunsAsNobodyElseFromAClosedDirectory(t *testing.T) {
	t.Parallel()
	users := realUsers(t)
	sh := newShell(t)
	closed := filepath.Join(newDir(t, person{}, 0o700), "allot")
	sh.sh("install -m 700 " + program + " " + closed).exits(0)
	s := sh.serve()
	s.shutdown()
	s.argv[0] = closed
	s.boot()
	s.startEngine()
	s.as(users.stranger).answers("SELECT max(n) AS last FROM 'numbers.csv'", "last\n100000")

	proc := fmt.Sprintf("/proc/%d", s.engine().PID)
	status := s.sh("cat " + proc + "/status").exits(0).stdout
	uid := regexp.MustCompile(`Uid:\t(\d+)`).FindStringSubmatch(status)[1]
	ids := strings.Repeat("\t"+uid, 4) + "\n"
	expectText(t, status, "Uid:"+ids, "Gid:"+ids, "CapEff:\t0000000000000000", "NoNewPrivs:\t1")
	if account, err := user.LookupId(uid); err == nil {
		t.Errorf("the engine runs as %s", account.Username)
	}
	expectEqual(t, "the owner of its memory, which is root if it cannot be dumped", s.sh("stat -c %u "+proc+"/mem").stdout, "0\n")
	s.as(users.stranger).sh("stat "+s.stateDir+"/private/engine.sock").exits(1, "Permission denied")
}
