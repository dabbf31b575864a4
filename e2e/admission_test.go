//go:build linux

package e2e

import (
	"context"
	"errors"
	"io"
	"strings"
	"sync"
	"testing"

	"github.com/allot/allot/client"
	"github.com/allot/allot/internal/testenv"
)

func TestOfSixSlowQueriesThreeRunOneIsRefusedAndTwoTimeOut(t *testing.T) {
	t.Parallel()
	s := serveEngine(t)
	s.ok("pool", "set", "medium", "admission.max_running=3", "admission.max_queued=2", "admission.queue_timeout=never")
	c, ended := s.client(), make(chan error, 6)
	for range 6 {
		go func() { ended <- try(t.Context(), c, client.Statement{SQL: slowQuery, Queue: "medium"}) }()
	}
	expectRefusal(t, receive(t, ended), client.CodeQueueFull, "root.medium", "3 running", "2 queued")
	running := s.awaitQueries(client.Running, 3)
	expectText(t, s.awaitQueries(client.Waiting, 2)[0].Reason, "max_running")
	s.answers(quickQuery, quickCSV, "--queue", "low")

	s.ok("pool", "set", "medium", "admission.queue_timeout=100ms")
	for range 2 {
		expectRefusal(t, receive(t, ended), client.CodeQueueTimeout, "queue_timeout", "3 running")
	}
	expectText(t, s.ok("engine", "cancel", running[0].ID.String()), "cancelled by")
	expectRefusal(t, receive(t, ended), client.CodeCancelled, "cancelled by")
	s.ok("pool", "set", "medium", "admission.query_timeout=100ms")
	for range 2 {
		expectRefusal(t, receive(t, ended), client.CodeQueryTimeout, "query_timeout")
	}

	s.awaitQueries(client.Rejected, 1)
	s.awaitQueries(client.TimedOut, 4)
	if cancelled := s.awaitQueries(client.Cancelled, 1)[0]; cancelled.CPUSeconds <= 0 || cancelled.SQL != slowQuery {
		t.Errorf("the log has %+v", cancelled)
	}
}

func TestAQueryThatNeedsTooMuchMemoryFailsAlone(t *testing.T) {
	t.Parallel()
	const hungry = "SELECT count(*) AS n FROM (SELECT DISTINCT a.n * 1000003 + b.n * 7919 + 0.5::float8 FROM numbers a, numbers b) pairs"
	s := serveEngine(t, "--vcores", "1", "--memory", "256M")
	s.ok("pool", "set", "medium", "admission.query_memory=4M")
	s.query(hungry, "--queue", "medium").exits(1, "4.0 MiB", "query_memory of root.medium")
	s.query(hungry).exits(1, "all the engine's working memory")
	s.answers(quickQuery, quickCSV)
	engine := s.engine()
	expectEqual(t, "its restarts", engine.Restarts, 0)
	expectEqual(t, "the working memory in use", engine.WorkingBytes, 0)
}

func TestQueriesThatDoNotFitTogetherAllAnswer(t *testing.T) {
	t.Parallel()
	const large = "SELECT median(a.n * 1000003 + b.n * 7919 + 0.5::float8) FROM numbers a, (SELECT n FROM numbers LIMIT 6) b"
	s := serveEngine(t, "--vcores", "1", "--memory", "256M")
	c := s.client()
	alone, err := c.SQL(t.Context(), client.Statement{SQL: large}, io.Discard)
	must(t, err)
	var all []<-chan error
	for range 4 * s.engine().WorkingBudget / int64(alone.PeakMemoryMB*(1<<20)) {
		all = append(all, launch(t.Context(), c, client.Statement{SQL: large}))
	}
	for _, ended := range all {
		must(t, receive(t, ended))
	}
	expectEqual(t, "the working memory in use", s.engine().WorkingBytes, 0)
}

// A stalledWriter takes nothing until it is released.
type stalledWriter struct {
	begun   func()
	release <-chan struct{}
}

func (w stalledWriter) Write(p []byte) (int, error) {
	w.begun()
	<-w.release
	return len(p), nil
}

func TestOnlyAnExportMayBeLargeAndItStreams(t *testing.T) {
	t.Parallel()
	const wide = "SELECT n, repeat('x', 200) FROM numbers"
	s := serveEngine(t)
	c := s.client()
	var text strings.Builder
	answer, err := c.SQL(t.Context(), client.Statement{SQL: wide + " LIMIT 10000", Format: client.FormatCSV}, &text)
	must(t, err)
	expectEqual(t, "the rows", answer.Rows, 10_000)
	expectEqual(t, "their lines", strings.Count(text.String(), "\n"), 10_001)
	text.Reset()
	_, err = c.SQL(t.Context(), client.Statement{SQL: wide + " LIMIT 10001"}, &text)
	expectRefusal(t, err, client.CodeTooManyRows, "10,000", "export")
	expectEqual(t, "what was written", text.String(), "")

	answer, err = c.SQL(t.Context(), client.Statement{SQL: wide, Format: client.FormatCSV, Export: true}, &text)
	must(t, err)
	expectEqual(t, "the rows of an export", answer.Rows, 100_000)
	expectEqual(t, "its lines", strings.Count(text.String(), "\n"), 100_001)

	// An export that nobody reads holds up no other query. It can be cancelled, and its reader learns why.
	begun, release, ended := make(chan struct{}), make(chan struct{}), make(chan error, 1)
	go func() {
		_, err := c.SQL(t.Context(), client.Statement{SQL: wide, Export: true}, stalledWriter{sync.OnceFunc(func() { close(begun) }), release})
		ended <- err
	}()
	receive(t, begun)
	s.answers(quickQuery, quickCSV)
	s.ok("engine", "cancel", s.awaitQueries(client.Running, 1)[0].ID.String())
	close(release)
	expectRefusal(t, receive(t, ended), client.CodeCancelled, "cancelled by")
}

func TestAClientThatGoesAwayCancelsItsQuery(t *testing.T) {
	t.Parallel()
	s := serveEngine(t)
	s.ok("pool", "set", "low", "admission.max_running=1")
	ctx, leave := context.WithCancel(t.Context())
	launch(ctx, s.client(), client.Statement{SQL: slowQuery})
	s.awaitQueries(client.Running, 1)
	next := launch(t.Context(), s.client(), client.Statement{SQL: quickQuery})
	s.awaitQueries(client.Waiting, 1)
	leave()
	must(t, receive(t, next))
	expectText(t, s.awaitQueries(client.Cancelled, 1)[0].Reason, "went away")
}

func TestQueriesArePlacedOverseenAndChargedAsJobsAre(t *testing.T) {
	t.Parallel()
	users := realUsers(t)
	s := serveEngine(t)
	sam, member, hana := s.as(users.stranger), s.as(users.medium), s.as(users.high)
	s.ok("pool", "set", "low", "administer.users="+users.high.name)
	sam.query(quickQuery, "--queue", "high").exits(1, "root.high")
	sam.allot("engine", "stop").exits(1, "may not stop the engine")
	sam.allot("engine", "start").exits(1, "root.engine")
	member.query(quickQuery, "--queue", "high").exits(0, "root.medium")

	slow := sam.start("allot", "sql", slowQuery)
	id := sam.awaitQueries(client.Running, 1)[0].ID.String()
	expectEqual(t, "the queries that another user sees", len(decoded[[]client.Query](member, "engine", "queries")), 1)
	member.allot("engine", "cancel", id).exits(1, "may not")
	hana.ok("engine", "cancel", id)
	slow.wait().exits(1, "cancelled by "+users.high.name)

	// The log is stored without anybody asking for it, and the ledger with it.
	log := s.stateDir + "/private/allot.db-wal"
	sam.query("SELECT 'the last query'").exits(0)
	testenv.Eventually(t, "the log is stored", func() bool { return s.sh("grep -q 'the last query' "+log).code == 0 })
	s.kill()
	s.boot()
	usage := decoded[[]client.QueryUsage](s.shell, "engine", "queries", "--by", "user")
	if len(usage) != 2 || usage[1].User != users.stranger.name || usage[1].Queries != 2 || usage[1].CPUSeconds <= 0 {
		t.Errorf("the usage is %+v", usage)
	}
	expectEqual(t, "the usage that one user sees", len(decoded[[]client.QueryUsage](member, "engine", "queries", "--by", "user")), 1)
}

func TestBadQueriesAreRefusedWithACodeAndACause(t *testing.T) {
	t.Parallel()
	s := serveEngine(t)
	c := s.client()
	f := func(statement client.Statement, code client.Code, cause string) {
		t.Helper()
		expectRefusal(t, try(t.Context(), c, statement), code, cause)
	}
	f(client.Statement{SQL: " "}, client.CodeInvalid, "no query")
	f(client.Statement{SQL: strings.Repeat(" ", 1<<20) + "SELECT 1"}, client.CodeInvalid, "1 MiB")
	f(client.Statement{SQL: "SELECT 1", Format: "xml"}, client.CodeInvalid, "csv")
	f(client.Statement{SQL: "SELECT 1", Pool: "lwo"}, client.CodeUnknownPool, "low")
	f(client.Statement{SQL: "SELECT * FROM 'numbers.csv'"}, client.CodeBadQuery, "relative")
	f(client.Statement{SQL: "SELECT 1 / (n - 5) FROM numbers"}, client.CodeBadQuery, "division by zero")
	unknown, _ := errors.AsType[*client.Error](try(t.Context(), c, client.Statement{SQL: "SELECT 1\nFROM number"}))
	expectRefusal(t, unknown, client.CodeNotFound, "did you mean numbers?")
	expectEqual(t, "the position", *unknown.Position, client.Position{Offset: 14, Line: 2, Column: 6})

	s.allot("table", "add", "1st", "numbers.csv").exits(1, "cannot name a table")
	s.allot("table", "add", "Numbers", "numbers.csv").exits(1, "already")
	s.allot("table", "add", "absent", "absent.csv").exits(1, s.path("absent.csv"))
	s.allot("table", "add", "damaged", s.write("damaged.parquet", "PAR1 and no more")).exits(1, "damaged.parquet")
	s.allot("table", "add", "two", "a.csv", "b.csv").exits(2, "in quotes")
	s.allot("table", "revoke", "numbers", "ann").exits(1, "not granted to user ann")
	expectEqual(t, "the tables", len(decoded[[]client.Table](s.shell, "table", "list")), 1)
}
