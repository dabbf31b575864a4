//go:build linux

package e2e

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/allot/allot/client"
	"github.com/allot/allot/internal/testenv"
)

func (s shell) history() []client.ConfigVersion {
	s.t.Helper()
	return decoded[[]client.ConfigVersion](s, "config", "history")
}

func TestEditsShareOneHistoryAndStaleOnesAreRefused(t *testing.T) {
	t.Parallel()
	s := serve(t)
	shown := s.ok("config", "show")
	withWeight := func(weight string) string { return strings.Replace(shown, "weight: 5", "weight: "+weight, 1) }
	expectText(t, s.ok("config", "apply", s.write("mine.yaml", shown)), "Nothing to change")
	expectText(t, s.ok("config", "apply", s.write("mine.yaml", withWeight("6"))), "Version 2 is live")
	expectText(t, s.ok("config", "apply", s.write("mine.yaml", withWeight("7"))), "Version 3 is live")

	s.allot("config", "apply", s.write("theirs.yaml", withWeight("8"))).exits(1, "version", "--force")
	s.allot("pool", "set", "low", "weight=8", "--base-version", "2").exits(1, "version")
	expectEqual(t, "the weight", s.pool("root.low").Weight, 7)
	s.ok("config", "apply", "theirs.yaml", "--force")
	s.ok("pool", "set", "low", "weight=9")
	expectEqual(t, "the weight", s.pool("root.low").Weight, 9)

	s.kill()
	s.boot()
	expectEqual(t, "the weight after a restart", s.pool("root.low").Weight, 9)
	s.ok("config", "rollback", "1")
	expectEqual(t, "the weight after a rollback", s.pool("root.low").Weight, 5)
	expectEqual(t, "the number of versions", len(s.history()), 6)
	expectText(t, s.ok("config", "show", "3"), "weight: 7")
}

func TestADryRunNamesTheJobsThatWouldGiveWay(t *testing.T) {
	t.Parallel()
	s := serve(t)
	low := s.submit("--vcores 2 --memory 64M", until("never"))
	s.submit("-q medium --vcores 2 --memory 64M", until("never"))
	change := []string{"pool", "set", "medium", "weight=20", "preemption.timeout=0s"}

	expectText(t, s.ok(append(change, "--dry-run")...), "root.medium", "->", "suspended", "Nothing was changed")
	expectEqual(t, "low", s.job(low).State, client.Running)
	expectEqual(t, "the number of versions", len(s.history()), 1)
	s.ok(change...)
	s.awaitState(low, client.Suspended)
}

func TestARemovedPoolDrains(t *testing.T) {
	t.Parallel()
	s := serve(t)
	running, waiting := s.submit("-q medium --vcores 2", until("release")), s.submit("-q medium", "true")
	s.allot("pool", "remove", "medium").exits(1, "root.medium", "--yes")

	for answer, code := range []int{1, 0} {
		p, keyboard := s.onTerminal("allot", "pool", "remove", "medium")
		p.await("Remove root.medium?")
		fmt.Fprintln(keyboard, []string{"n", "y"}[answer])
		p.wait().exits(code)
	}
	expectEqual(t, "whether it drains", s.pool("root.medium").Draining, true)
	s.allot("submit", "-q", "medium", "true").exits(1, "medium")

	s.kill()
	s.boot()
	expectEqual(t, "whether it drains after a restart", s.pool("root.medium").Draining, true)
	expectEqual(t, "its weight", s.pool("root.medium").Weight, 10)
	s.allot("submit", "-q", "medium", "true").exits(1, "has been removed")
	s.write("release", "")
	s.ok("wait", running, waiting)
	expectText(t, s.ok("usage", "--by", "pool"), "root.medium")
}

func TestABadFileLeavesTheLastGoodOneInForce(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	good := func(weight int) string { return fmt.Sprintf("pools:\n  low: {weight: %d, submit: everyone}\n", weight) }
	s := sh.serve("--config", sh.write("allot.yaml", good(2)))

	for text, complaint := range map[string]string{
		"pools:\n  low: {wieght: 3}\n": "wieght",
		"pools:\n  low: {weight: 3, s": "allot.yaml:2",
		"":                             "empty",
	} {
		s.write("allot.yaml", text)
		s.process.signal(syscall.SIGHUP)
		s.allot("config", "show").exits(0, "allot.yaml", complaint)
		expectText(t, s.allot("doctor").exits(1).stdout, complaint)
		expectEqual(t, "the weight", s.pool("root.low").Weight, 2)
	}

	s.write("allot.yaml", good(4))
	s.process.signal(syscall.SIGHUP)
	testenv.Eventually(t, "the file is in force", func() bool { return s.pool("root.low").Weight == 4 })
	expectEqual(t, "the warnings", s.allot("config", "show").exits(0).stderr, "")
	s.ok("pool", "set", "low", "weight=6")
	s.allot("config", "show").exits(0, "differs")
}

func TestASignalOrARestartConfirmsNothing(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	const whole = "pools:\n  low: {submit: everyone}\n  high:\n    weight: 16\n"
	s := sh.serve("--config", sh.write("allot.yaml", whole))
	refused := func(text, complaint string) {
		t.Helper()
		versions := len(s.history())
		s.write("allot.yaml", text)
		s.process.signal(syscall.SIGHUP)
		testenv.Eventually(t, "the server complains", func() bool { return strings.Contains(s.process.stderr.String(), complaint) })
		s.kill()
		s.boot()
		s.allot("config", "show").exits(0, complaint)
		expectEqual(t, "the number of versions", len(s.history()), versions)
	}
	refused("pools:\n  low: {submit: everyone}\n", "does not declare root.high")
	refused(strings.TrimSuffix(whole, "6\n"), "allot.yaml:4: the file stops short")

	s.write("allot.yaml", whole)
	shown := s.ok("config", "show") + "\n"
	s.ok("pool", "set", "extra", "submit=everyone")
	expectText(t, s.ok("doctor"), "differs")
	refused(strings.Replace(shown, "weight: 16", "weight: 17", 1), "was edited from version 1")
}

func TestAChangeWarnsOfJobsThatItStrands(t *testing.T) {
	t.Parallel()
	s := serve(t)
	s.submit("-q medium --vcores 2", until("never"))
	waiting := s.submit("-q medium --vcores 2", "true")
	s.allot("pool", "set", "medium", "max.vcores=1", "--dry-run").exits(0, "job "+waiting+" of", "cannot start")
}

func TestAJobThatFitsAScheduledSetWaitsForIt(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	now := time.Now().UTC()
	s := sh.serve("--config", sh.write("allot.yaml", fmt.Sprintf(`
pools: {low: {submit: everyone}}
schedule:
  time_zone: UTC
  sets: {busy: {pools: {low: {max: {vcores: 1}}}}}
  switches: [{at: "%s", set: busy}, {at: "%s", set: base}]
`, now.Add(-time.Hour).Format("15:04"), now.Add(time.Hour).Format("15:04"))))
	expectText(t, s.ok("why", s.submit("--vcores 2", "true")), "waiting", "is now only 1 vcore")
}

func TestYARNsFileWorksImportedOrAsItIs(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	xml := sh.write("fair-scheduler.xml", `<allocations>
  <queue name="etl"><weight>3</weight></queue>
  <queue name="adhoc"><maxAMShare>0.5</maxAMShare></queue>
</allocations>`)
	imported := sh.allot("config", "import", xml).exits(0, "fair-scheduler.xml:3", "maxAMShare")
	sh.ok("config", "check", sh.write("imported.yaml", imported.stdout))

	s := sh.serve("--config", xml)
	expectEqual(t, "the weight", s.pool("root.etl").Weight, 3)
	expectText(t, s.ok("config", "apply", "imported.yaml"), "Nothing to change")
}

func TestTheServersHistoryCanBeReplayed(t *testing.T) {
	t.Parallel()
	s := serve(t)
	s.submit("--array 1-3 --wait -q medium", "sleep 0.01")
	expectText(t, s.ok("simulate", "--history", "1d", "--config", s.write("calm.yaml", "preemption: {enabled: false}")), "root.medium")
}
