//go:build linux

package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/allot/allot/client"
	"github.com/allot/allot/internal/sizing"
	"github.com/allot/allot/internal/testenv"
)

const (
	salesCSV   = "Sales by city\n\ncity;zip;paid;day\n東京;00501;1.234,5;13.01.2024\n=1+1;10001;7;14.01.2024\n\x1b[2J;02134;;15.01.2024\n"
	salesQuery = "SELECT * FROM 'sales.csv'"

	// endlessQuery visits 10^12 rows.
	endlessQuery = "SELECT max(a.n + b.n + c.n) FROM 'numbers.csv' a, 'numbers.csv' b, 'numbers.csv' c"
)

// withoutEngine returns a shell whose server has no engine, so that its queries run in-process.
func withoutEngine(t *testing.T) shell {
	t.Helper()
	s := serve(t)
	return s.with("XDG_STATE_HOME=" + s.path("state"))
}

// writeNumbers writes the numbers from 1 to n, with their last digits.
func (s shell) writeNumbers(n int) {
	var text strings.Builder
	text.WriteString("n,digit\n")
	for i := 1; i <= n; i++ {
		fmt.Fprintf(&text, "%d,%d\n", i, i%10)
	}
	s.write("numbers.csv", text.String())
}

func TestSQLPrintsTheSameWhereverItRuns(t *testing.T) {
	t.Parallel()
	check := func(s shell) {
		t.Helper()
		s.write("sales.csv", salesCSV)
		expectEqual(t, "the table", s.allot("sql", salesQuery).exits(0).stdout, `city     zip      paid  day
-------  -----  ------  ----------
東京     00501  1234.5  2024-01-13
=1+1     10001     7    2024-01-14
\x1b[2J  02134  NULL    2024-01-15
`)
		expectEqual(t, "the CSV", s.ok("sql", "--format", "csv", salesQuery+" LIMIT 2"),
			"city,zip,paid,day\n東京,00501,1234.5,2024-01-13\n'=1+1,10001,7,2024-01-14")
		expectEqual(t, "the JSON", s.ok("sql", "--json", "SELECT paid, day FROM 'sales.csv' LIMIT 1"),
			`{"columns":[{"name":"paid","type":"double precision"},{"name":"day","type":"date"}],"rows":[`+"\n[1234.5,\"2024-01-13\"]\n]}")

		failed := s.allot("sql", "SELECT 1 AS one;\nSELECT city,\n\tpiad FROM 'sales.csv'; SELECT 2 AS two")
		failed.exits(1, "line 3, column 2: ", "\n piad FROM 'sales.csv'; SELECT 2 AS two\n ^\n")
		expectEqual(t, "what came before the fault", failed.stdout, "one\n---\n  1\n")

		s.write("ragged.csv", "a,b\n1,2\n3\n")
		s.allot("sql", "SELECT * FROM 'ragged.csv'").exits(1, "ragged.csv", "line 3, column 2: the row has 1 of")
	}
	srv := serve(t)
	check(srv.shell)
	srv.allot("sql", "SELECT * FROM sales").exits(1, "allot engine start")
	srv.ok("engine", "start", "--vcores", "1", "--memory", "512M")
	check(srv.shell)
	if queries, err := srv.client().Queries(t.Context(), client.QueryFilter{}); err != nil || len(queries) == 0 {
		t.Errorf("the server ran %v, %v", queries, err)
	}
}

func TestSQLTakesScriptsAndRefusesMisuse(t *testing.T) {
	t.Parallel()
	newShell(t).allot("sql", "SELECT 1").exits(1, "no server is running at")

	s := withoutEngine(t)
	s.write("sales.csv", salesCSV)
	s.write("script.sql", "-- two statements\nSELECT count(*) AS n FROM 'sales.csv';\nSELECT ';' AS mark")
	expectEqual(t, "the output", s.sh("allot sql --format csv < script.sql").exits(0).stdout, "n\n3\nmark\n\";\"\n")
	s.allot("sql", "--queue", "high", "SELECT 1").exits(0, "ran in this process and not in high")
	s.allot("sql", "SELECT", "1").exits(2, "put it in quotes")
	s.allot("sql").exits(2, "there is no query")
	s.allot("sql", "--json", "--format", "csv", "SELECT 1").exits(2, "disagree")
}

func TestOnlyATerminalIsSparedALargeResult(t *testing.T) {
	t.Parallel()
	s := withoutEngine(t)
	s.writeNumbers(client.MaxRows + 1)
	const all = "SELECT n FROM 'numbers.csv'"
	for format, others := range map[string]int{"table": 2, "csv": 1, "json": 2} {
		expectEqual(t, "the lines of "+format, strings.Count(s.ok("sql", "--format", format, all), "\n")+1, client.MaxRows+1+others)
	}

	refused, _ := s.onTerminal("allot", "sql", all)
	refused.await("--export")
	if shown := refused.wait().exits(1).stdout; !strings.HasPrefix(shown, "allot: the result is too large for a terminal") {
		t.Errorf("the terminal shows %.200q", shown)
	}
	exported, _ := s.onTerminal("allot", "sql", "--export", all)
	exported.await("10001")
	exported.wait().exits(0)
}

func TestAnExportThatFailsMidwayIsNotTakenForWhole(t *testing.T) {
	t.Parallel()
	s := serve(t)
	s.writeNumbers(200_000)
	const query = "SELECT n, 1 / (200000 - n) FROM 'numbers.csv'"
	check := func() client.Error {
		t.Helper()
		var got struct {
			Rows  [][]int
			Error client.Error
		}
		must(t, json.Unmarshal([]byte(s.allot("sql", "--json", query).exits(1, "division by zero").stdout), &got))
		if len(got.Rows) == 0 || !strings.Contains(got.Error.Message, "division by zero") {
			t.Errorf("got %d rows, and the error %v", len(got.Rows), got.Error)
		}
		s.allot("sql", "--format", "csv", query).exits(1, "division by zero")
		s.sh(`allot sql "SELECT 1" > /dev/full`).exits(1, "no space left")
		return got.Error
	}
	here := check()
	s.ok("engine", "start")
	there := check()
	expectEqual(t, "the server's code", there.Code, here.Code)
	expectEqual(t, "its message", there.Message, here.Message)
}

func TestAQueryTooLargeForItsCgroupFailsWithAMessage(t *testing.T) {
	t.Parallel()
	s := serve(t)
	s.needsKernel("memory")
	s.writeNumbers(10_000)
	const query = "SELECT count(DISTINCT a.n * 1000003 + b.n * b.n) FROM 'numbers.csv' a, 'numbers.csv' b"
	s.allot("run", "--memory", "128M", "--", "allot", "sql", query).exits(1, "too much memory")
}

func TestAnInterruptCancelsTheServersQuery(t *testing.T) {
	t.Parallel()
	s := serve(t)
	s.ok("engine", "start", "--vcores", "1", "--memory", "512M")
	s.writeNumbers(10_000)
	c := s.client()
	awaitQuery := func(state client.State) {
		testenv.Eventually(t, "the query is "+string(state), func() bool {
			queries, err := c.Queries(t.Context(), client.QueryFilter{})
			return err == nil && len(queries) == 1 && queries[0].State == state
		})
	}
	p, keyboard := s.onTerminal("allot", "sql", endlessQuery)
	awaitQuery("running")
	fmt.Fprint(keyboard, "\x03")
	p.wait().exits(-1)
	awaitQuery("cancelled")
}

// A sitting is someone at the prompt, who types only when asked to.
type sitting struct {
	*process
	keyboard io.Writer
	seen     int // how much of the screen has been read
}

func (s shell) sitDown() *sitting {
	p, keyboard := s.onTerminal("allot", "sql")
	at := &sitting{process: p, keyboard: keyboard}
	at.press("", "sql> ")
	return at
}

// press types keys, and waits for each part in turn to be shown.
func (s *sitting) press(keys string, parts ...string) {
	s.t.Helper()
	fmt.Fprint(s.keyboard, keys)
	for _, part := range parts {
		testenv.Eventually(s.t, fmt.Sprintf("%q brings %q", keys, part), func() bool {
			at := strings.Index(s.stdout.String()[s.seen:], part)
			if at >= 0 {
				s.seen += at + len(part)
			}
			return at >= 0
		})
	}
}

func TestThePrompt(t *testing.T) {
	t.Parallel()
	const up, left, ctrlC, ctrlD = "\x1b[A", "\x1b[D", "\x03", "\x04"
	s := withoutEngine(t)
	s.writeNumbers(10_000)
	at := s.sitDown()
	at.press("SELECT\t6 * -- a comment\r", "  -> ")
	at.press("7;\r", "42", "(1 row, ", "in this process)", "sql> ")
	at.press("SELECT 'dropped\r", "  -> ")
	at.press(ctrlC, "sql> ")
	at.press("SELECT nothing;\r", "line 1, column 8", "^", "sql> ")
	at.press("\\d numbers.csv\r", "digit", "bigint", "10,000 rows in 1 file", "sql> ")
	at.press("\\x\r", `no command \x`, "sql> ")
	at.press("help\r", `\d NAME`, "sql> ")
	at.press("SELECT 'started' AS a; "+endlessQuery+";\r", "(1 row, ")
	at.press(ctrlC, "cancelled", "sql> ")
	at.press("SELECT 100 +\r", "  -> ")
	at.press("2;\r", "102", "sql> ")
	at.press("\\q\r")
	at.wait().exits(0)

	const file = "state/allot/sql_history"
	info, err := os.Stat(s.path(file))
	must(t, err)
	expectEqual(t, "the history's mode", info.Mode(), 0o600)
	expectText(t, s.read(file), "SELECT 6 * 7;\nSELECT nothing;\n")

	at = s.sitDown()
	at.press(up+left+"3\r", "123", "sql> ")
	at.press(ctrlD)
	at.wait().exits(0)
}

func TestEnginePlanMeasuresAPathOrATable(t *testing.T) {
	t.Parallel()
	s := serve(t)
	s.writeNumbers(1000)
	check := func(table string, flags ...string) sizing.Plan {
		t.Helper()
		plan := decoded[sizing.Plan](s.shell, append([]string{"engine", "plan", table, "--rows", "2e9", "--latency", "200ms"}, flags...)...)
		if plan.Rows != 2e9 || plan.VCores < 1 || plan.Nodes < 1 || len(plan.Sample.Columns) != 2 ||
			plan.BytesPerRow < 1 || float64(plan.MemoryMB<<20) < 2e9*plan.BytesPerRow {
			t.Errorf("the plan for %s is %+v", table, plan)
		}
		return plan
	}
	check("numbers.csv")
	expectText(t, s.ok("engine", "plan", "numbers.csv", "--rows", "500M"), "For 500,000,000 rows in 1s: ", "BYTES A ROW", "GROUP BY", "Assumed:")
	s.allot("engine", "plan", "numbers.csv", "--rows", "many").exits(2, "500M")
	s.allot("engine", "plan", "numbers.csv", "--query", "SELECT x FROM 'numbers.csv'").exits(1, "line 1, column 8: ")

	s.ok("table", "add", "numbers", "numbers.csv")
	s.allot("engine", "plan", "numbers").exits(1, "allot engine start")
	s.ok("engine", "start", "--vcores", "1", "--memory", "512M")
	check("numbers.csv")
	expectEqual(t, "the queries timed", len(check("numbers", "--query", "SELECT median(n) FROM numbers;").Sample.Queries), 1)

	at := s.with("XDG_STATE_HOME=" + s.path("state")).sitDown()
	at.press("\\d\r", "numbers", "numbers.csv", "sql> ")
	at.press("\\d numbers\r", "digit", "1,000 rows", "sql> ")
	at.press("SELECT max(n) FROM numbers;\r", "1000", "in root.", "sql> ")
}

func TestEnginePlanTakesASmallerSampleIfMemoryIsShort(t *testing.T) {
	t.Parallel()
	const rows = 400_000
	s := serve(t)
	s.writeNumbers(rows)
	s.ok("table", "add", "numbers", "numbers.csv")
	s.ok("engine", "start")
	s.ok("pool", "set", "low", "admission.query_memory=3M")
	plan := decoded[sizing.Plan](s.shell, "engine", "plan", "numbers", "--query", "SELECT median(sqrt(n)) FROM numbers")
	if plan.Sample.Rows >= rows {
		t.Errorf("the sample has all %d rows", plan.Sample.Rows)
	}
}
