//go:build linux

package e2e

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/allot/allot/client"
	"github.com/allot/allot/internal/testenv"
)

const (
	// slowQuery visits 10^10 rows of the table that serveEngine adds.
	slowQuery  = "SELECT max(sqrt(a.n * b.n % 7919)) FROM numbers a, numbers b"
	quickQuery = "SELECT sum(n) AS total FROM numbers"
	quickCSV   = "total\n5000050000"
)

// serveEngine starts a server and its engine, with a table of 100,000 numbers that everybody may read.
func serveEngine(t testing.TB, engineFlags ...string) *server {
	t.Helper()
	s := serve(t)
	s.startEngine(engineFlags...)
	return s
}

func (s *server) startEngine(flags ...string) {
	s.t.Helper()
	s.writeNumbers(100_000)
	s.ok("table", "add", "numbers", "numbers.csv", "--read", "everyone")
	s.ok(append([]string{"engine", "start"}, flags...)...)
}

func (s shell) engine() client.Engine {
	s.t.Helper()
	return decoded[client.Engine](s, "engine", "status")
}

// crashEngine kills the engine's process, and returns its id.
func (s shell) crashEngine() int {
	s.t.Helper()
	engine := s.engine()
	if engine.PID == 0 {
		s.t.Fatalf("the engine is %s", engine.State)
	}
	must(s.t, syscall.Kill(engine.PID, syscall.SIGKILL))
	return engine.PID
}

func (s shell) query(text string, flags ...string) result {
	s.t.Helper()
	return s.allot(slices.Concat([]string{"sql", "--format", "csv"}, flags, []string{text})...)
}

func (s shell) answers(text, want string, flags ...string) {
	s.t.Helper()
	expectEqual(s.t, "the answer to "+text, strings.TrimSpace(s.query(text, flags...).exits(0).stdout), want)
}

// awaitQueries waits until just so many queries are in a state, and returns them.
func (s shell) awaitQueries(state client.State, n int) (found []client.Query) {
	s.t.Helper()
	testenv.Eventually(s.t, fmt.Sprintf("%d queries are %s", n, state), func() bool {
		found = slices.DeleteFunc(decoded[[]client.Query](s, "engine", "queries"), func(q client.Query) bool { return q.State != state })
		return len(found) == n
	})
	return found
}

// try runs a query through the Go client, and drops its result.
func try(ctx context.Context, c *client.Client, s client.Statement) error {
	ctx, cancel := context.WithTimeout(ctx, hangTimeout)
	defer cancel()
	_, err := c.SQL(ctx, s, io.Discard)
	return err
}

func launch(ctx context.Context, c *client.Client, s client.Statement) <-chan error {
	ended := make(chan error, 1)
	go func() { ended <- try(ctx, c, s) }()
	return ended
}

func receive[T any](t testing.TB, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(hangTimeout):
		t.Fatal("nothing came")
	}
	return value
}

func expectRefusal(t testing.TB, err error, code client.Code, parts ...string) {
	t.Helper()
	if client.CodeOf(err) != code {
		t.Fatalf("the error is %v (%s), not %s", err, client.CodeOf(err), code)
	}
	expectText(t, err.Error(), parts...)
}

func TestTheEngineStartsOnceInAQuarterOfTheMachine(t *testing.T) {
	t.Parallel()
	s := serve(t)
	s.writeNumbers(100_000)
	s.ok("table", "add", "numbers", "numbers.csv")
	s.query(quickQuery).exits(1, "allot engine start")
	s.allot("engine", "start", "--queue", "low").exits(1, "root.low is preemptible")
	s.allot("engine", "start", "--vcores", "2").exits(1, "max of 1 vcore")
	s.allot("engine", "start", "--cache", "0.99").exits(1, "at most 0.9")
	s.allot("engine", "start", "--memory", "1M").exits(1, "at least 64 MiB")
	expectEqual(t, "the jobs", len(s.jobs()), 0)

	expectText(t, s.ok("engine", "start"), "0.5 vcores, a quarter", "1 GiB, a quarter", "root.engine")
	s.answers(quickQuery, quickCSV)
	expectText(t, s.ok("engine", "start"), "already")
	s.allot("engine", "start", "--vcores", "1").exits(1, "allot engine stop")
	engine := s.engine()
	expectEqual(t, "its slot", s.pool("root.engine").Allocated, client.Resources{VCores: 0.5, MemoryMB: 1024})
	expectEqual(t, "its cache", engine.CacheCapacity, 8<<30/10)
	columns := decoded[client.Cache](s.shell, "engine", "cache").Columns
	if len(columns) != 1 || columns[0].Table+"."+columns[0].Column != "numbers.n" || columns[0].Rows != 100_000 || columns[0].Bytes == 0 {
		t.Errorf("the cache holds %+v, not the one column that was read", columns)
	}
	s.ok("table", "drop", "numbers")
	expectEqual(t, "the cache without the table", decoded[client.Cache](s.shell, "engine", "cache").Bytes, 0)

	s.ok("table", "add", "numbers", "numbers.csv")
	slow := launch(t.Context(), s.client(), client.Statement{SQL: slowQuery})
	s.awaitQueries(client.Running, 1)
	s.ok("engine", "stop")
	expectRefusal(t, receive(t, slow), client.CodeEngineLost, "stopped by")
	expectEqual(t, "whether its process lives", isAlive(fmt.Sprint(engine.PID)), false)
	expectEqual(t, "its room", s.pool("root.engine").Allocated, client.Resources{})
	expectText(t, s.ok("engine", "stop"), "was not running")
}

func TestTheEngineStaysInAProtectedPool(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	const pools = "pools:\n  batch: {submit: everyone}\n  safe: {preemptible: false, pools: {inner: {}}}\n"
	file := sh.write("allot.yaml", pools+"placement: [{rule: default, pool: batch}]\n")
	s := sh.serve("--config", file)
	expectText(t, s.ok("engine", "start"), "added to the configuration", "root.engine")
	job := s.engine().Job.String()

	s.allot("move", job, "--queue", "batch").exits(1, "preemptible")
	s.allot("pool", "set", "engine", "preemptible=true").exits(1, "allot engine stop")
	s.allot("pool", "remove", "engine", "--yes").exits(1, "allot engine stop")
	s.ok("config", "apply", file)
	expectEqual(t, "whether a file that never had its pool leaves that preemptible", s.pool("root.engine").Preemptible, false)

	s.ok("move", job, "--queue", "safe.inner")
	s.allot("pool", "set", "safe", "preemptible=true").exits(1, "root.safe.inner")
	s.write("allot.yaml", strings.Replace(pools, "false", "true", 1))
	s.process.signal(syscall.SIGHUP)
	testenv.Eventually(t, "the reload is refused", func() bool { return strings.Contains(s.process.stderr.String(), "makes preemptible") })
	s.kill()
	s.boot()
	expectEqual(t, "whether its pool is preemptible", s.pool("root.safe.inner").Preemptible, false)

	s.ok("engine", "stop")
	expectText(t, s.ok("engine", "start", "--queue", "safe.inner"), "root.safe.inner")
}

func TestStartSaysWhyTheEngineWaits(t *testing.T) {
	t.Parallel()
	s := serve(t)
	s.awaitState(s.submit("-q engine --vcores 1", until("release")), client.Running)
	starting := s.start("allot", "engine", "start")
	testenv.Eventually(t, "it says why it waits", func() bool { return strings.Contains(starting.stderr.String(), "max") })
	expectEqual(t, "the state", s.engine().State, client.EngineWaiting)
	expectRefusal(t, try(t.Context(), s.client(), client.Statement{SQL: "SELECT 1"}), client.CodeNoEngine, "waits for room")
	s.write("release", "")
	expectText(t, starting.wait().exits(0).stdout, "is running")
}

func TestAnEngineThatCannotStartIsGivenUp(t *testing.T) {
	t.Parallel()
	s := serve(t)
	must(t, os.MkdirAll(filepath.Join(s.stateDir, "private", "engine.sock", "in the way"), 0o700))
	s.allot("engine", "start").exits(1, "could not start", "cannot listen")
	expectEqual(t, "the state", s.engine().State, client.EngineStopped)
}

func TestACrashFailsOnlyTheQueriesInFlightAndKeepsTheRoom(t *testing.T) {
	t.Parallel()
	s := serveEngine(t, "--vcores", "1")
	s.awaitState(s.submit("-q high --vcores 1", until("never")), client.Running)
	waiting := s.submit("-q high --vcores 1", "true")
	c := s.client()
	slow := launch(t.Context(), c, client.Statement{SQL: slowQuery})
	s.awaitQueries(client.Running, 1)
	s.answers(quickQuery, quickCSV) // by when the slow one has surely reached the engine

	for range 3 { // the later restarts come after a pause
		s.crashEngine()
		must(t, try(t.Context(), c, client.Statement{SQL: quickQuery}))
	}
	expectRefusal(t, receive(t, slow), client.CodeEngineLost, "crashed")
	s.awaitQueries(client.Lost, 1)
	engine := s.engine()
	expectEqual(t, "its restarts", engine.Restarts, 3)
	expectText(t, engine.Reason, "SIGKILL")
	expectEqual(t, "whether the waiting job has ever started", s.job(waiting).Started.IsZero(), true)

	awaitGone(t, fmt.Sprint(s.crashEngine()))
	s.ok("engine", "stop")
	s.allot("wait", waiting).exits(0)
}

func TestTheEngineOutlivesTheServerAndComesBackAfterAReboot(t *testing.T) {
	t.Parallel()
	s := serveEngine(t, "--vcores", "1")
	s.answers(quickQuery, quickCSV)
	before := s.engine()
	if before.PID == 0 {
		t.Fatalf("the engine is %s", before.State)
	}
	slow := launch(t.Context(), s.client(), client.Statement{SQL: slowQuery})
	s.awaitQueries(client.Running, 1)

	s.process.signal(syscall.SIGTERM)
	s.process.wait().exits(0)
	expectRefusal(t, receive(t, slow), client.CodeUnavailable, "the server stopped")
	s.boot()
	s.awaitQueries(client.Cancelled, 1)
	expectEqual(t, "the cached columns", len(decoded[client.Cache](s.shell, "engine", "cache").Columns), 1)
	expectEqual(t, "its process", s.engine().PID, before.PID)

	s.awaitState(s.submit("-q high --vcores 1 --retries 1", until("never")), client.Running)
	waiting := s.submit("-q high --vcores 1", "true")
	worker := s.node().WorkerPID
	s.kill()
	must(t, syscall.Kill(worker, syscall.SIGKILL))
	must(t, syscall.Kill(before.PID, syscall.SIGKILL))
	awaitGone(t, fmt.Sprint(worker))
	s.boot()
	s.answers(quickQuery, quickCSV)
	expectEqual(t, "its job", s.engine().Job, before.Job)
	expectEqual(t, "whether the waiting job has ever started", s.job(waiting).Started.IsZero(), true)
}

func TestTheEngineAnswersWhileHighPreemptsEverythingElse(t *testing.T) {
	t.Parallel()
	users := realUsers(t)
	s := serve(t, "--vcores", "3")
	s.needsKernel("freeze")
	s.ok("pool", "set", "high", "weight=1000")
	s.startEngine("--vcores", "1")
	before := s.engine()
	low := s.as(users.stranger).submit("--vcores 1 --memory 64M", until("never"))
	medium := s.as(users.medium).submit("--vcores 1 --memory 64M", until("never"))
	s.awaitState(low, client.Running)
	s.awaitState(medium, client.Running)

	c, enough, failure := s.client(), make(chan struct{}), make(chan error, 1)
	go func() {
		for {
			err := try(t.Context(), c, client.Statement{SQL: quickQuery})
			select {
			case <-enough:
			default:
				if err == nil {
					continue
				}
			}
			failure <- err
			return
		}
	}()
	s.as(users.high).submit("--array 1-4 --vcores 2 --memory 64M", until("never"))
	s.awaitState(low, client.Suspended)
	s.awaitState(medium, client.Suspended)
	s.as(users.stranger).answers(quickQuery, quickCSV)
	close(enough)
	must(t, receive(t, failure))

	job := s.job(before.Job.String())
	expectEqual(t, "its preemptions, and its throttled tasks", job.Preemptions+job.Throttled, 0)
	expectEqual(t, "what it holds", s.pool("root.engine").Allocated, before.Slot)
	expectEqual(t, "its process", s.engine().PID, before.PID)
}

func TestAnOrdinaryUsersServerRunsTheEngineAsThem(t *testing.T) {
	t.Parallel()
	s := ownServer(t, ordinary(t))
	s.startEngine()
	s.answers(quickQuery, quickCSV)
	s.answers("SELECT max(n) AS last FROM 'numbers.csv'", "last\n100000")
	s.awaitQueries(client.Succeeded, 2)
}
