package plan_test

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/allot/allot/engine/expr"
	"github.com/allot/allot/engine/plan"
	"github.com/allot/allot/engine/sql"
	"github.com/allot/allot/engine/table"
)

// series joins n copies of a format, in which {i} is the copy's number, from 1, and {i-1} the one before.
func series(n int, format string) string {
	var out strings.Builder
	for i := 1; i <= n; i++ {
		out.WriteString(strings.ReplaceAll(strings.ReplaceAll(format, "{i}", fmt.Sprint(i)), "{i-1}", fmt.Sprint(i-1)))
	}
	return out.String()
}

// layered is a chain of 60 WITH queries, each of which reads the one before as t{i-1}.
func layered(query, where string) string {
	return "WITH t0 AS (SELECT id FROM sales)" + series(60, ", t{i} AS ("+query+")") + " SELECT * FROM t60" + where
}

// parts counts an expression as a tree, and stops once past most.
func parts(e *expr.Expr, most int) int {
	n := 1
	for _, arg := range e.Args {
		if n <= most {
			n += parts(arg, most-n)
		}
	}
	return n
}

func TestWhatDoublesAtEachLevelStaysSmall(t *testing.T) {
	planned := newPlanner(t)
	for _, query := range []string{
		layered("SELECT id + id AS id FROM t{i-1}", " WHERE id > 0"),
		layered("SELECT DISTINCT id + id AS id FROM t{i-1}", " WHERE id > 0"),
		layered("SELECT a.id FROM t{i-1} a JOIN t{i-1} b USING (id)", ""),
		layered("SELECT id FROM t{i-1} UNION ALL SELECT id FROM t{i-1}", " WHERE id > 0"),
		layered("SELECT count(DISTINCT id) + count(*) AS id FROM t{i-1}", ""),
		layered("SELECT id FROM t{i-1} WHERE id NOT IN (SELECT id FROM t{i-1})", ""),
	} {
		q, err := planned(query)
		if err != nil {
			t.Fatal(err)
		}
		const most = 100_000
		size := 0
		for _, s := range steps(q) {
			exprs := s.From.Filter
			if s.Select != nil {
				exprs = append(exprs, s.Select.Exprs...)
			}
			for _, e := range exprs {
				size += parts(e, most)
			}
			size += 1 + len(s.Joins)
		}
		if err := check(q); err != nil || size > most {
			t.Errorf("%.100s…: the plan has %d parts; %v", query, size, err)
		}
	}
}

func TestLongQueriesArePlanned(t *testing.T) {
	planned := newPlanner(t)
	for query, filters := range map[string]int{
		"SELECT 1 FROM sales WHERE id IN (0" + series(100_000, ", {i}") + ")":                    1,
		"SELECT 1 FROM sales WHERE id < 0" + series(sql.MaxChain-1, " OR id > {i}"):              1,
		"SELECT 1 FROM sales WHERE id < 0" + series(sql.MaxChain-1, " AND id > {i}"):             sql.MaxChain,
		"SELECT 1 AS a" + strings.Repeat(", a", plan.MaxOutputs-1):                               0,
		"SELECT qty" + strings.Repeat(" + qty", sql.MaxChain) + " FROM sales GROUP BY qty":       0,
		"SELECT count(*)" + series(5000, ", sum(qty + {i})") + " FROM sales":                     0,
		"SELECT 1 FROM sales t0" + series(plan.MaxJoined-1, " JOIN sales t{i} USING (id)"):       0,
		"VALUES (0, 'a')" + series(plan.MaxArms-1, ", ({i}, NULL)"):                              0,
		strings.Repeat("SELECT * FROM (", 200) + "TABLE sales" + series(200, ") WHERE id > {i}"): 200,
	} {
		q, err := planned(query)
		if err != nil {
			t.Fatalf("%.60s…: %v", query, err)
		}
		if got := len(q.Root.From.Filter); got != filters {
			t.Errorf("%.60s…: %d filters, want %d", query, got, filters)
		}
	}
}

func TestLimits(t *testing.T) {
	planned := newPlanner(t)
	wide := "WITH w AS (SELECT 0" + strings.Repeat(", 0", plan.MaxOutputs-1) + ") "
	for query, want := range map[string]string{
		layered("SELECT *, * FROM t{i-1}", ""):                                                                         "more than 20000 columns",
		"SELECT id AS a0" + series(60, ", a{i-1} + a{i-1} AS a{i}") + " FROM sales":                                    "more than 1000000 parts",
		"SELECT " + strings.Repeat("(", 60) + "id > 0" + series(60, ") BETWEEN (id > 1) AND (id > 2)") + " FROM sales": "more than 1000000 parts",
		"SELECT 1 FROM sales" + series(plan.MaxJoined, ", sales t{i}"):                                                 "more than 200 tables",
		"SELECT 1" + strings.Repeat(", (SELECT 1)", plan.MaxJoined+1):                                                  "more than 200 tables",
		"SELECT 1" + strings.Repeat(" UNION SELECT 1", plan.MaxArms):                                                   "more than 10000 queries",
		"VALUES (1)" + strings.Repeat(", (1)", plan.MaxArms):                                                           "more than 10000 rows",
		wide + strings.Repeat("SELECT 1 FROM w UNION ", 100) + "SELECT 1":                                              "more than 1000000 columns",
	} {
		if _, err := planned(query); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s…: got %v, want %q", query, err, want)
		}
	}
}

func TestAnErrorOfTheCatalogIsKept(t *testing.T) {
	s, err := sql.Parse("SELECT 1 FROM secret")
	if err != nil {
		t.Fatal(err)
	}
	_, err = plan.Plan(s, func(string, bool) (*table.Snapshot, error) { return nil, os.ErrPermission })
	if !errors.Is(err, os.ErrPermission) || !strings.HasPrefix(err.Error(), "line 1, column 15: ") {
		t.Errorf("got %v", err)
	}
}

func TestAStatementHasOneTime(t *testing.T) {
	q, err := newPlanner(t)("SELECT 1 WHERE now() = current_timestamp AND current_date = now()::date AND localtimestamp = now() AT TIME ZONE 'UTC'")
	if err != nil || len(q.Root.From.Filter) > 0 {
		t.Errorf("the times differ: %v", err)
	}
}

// FuzzPlan checks that any text gives an error with a position, or a plan that keeps its promises.
func FuzzPlan(f *testing.F) {
	for _, name := range []string{"plans.txt", "errors.txt", "answers.txt"} {
		for _, c := range readTranscript(f, name) {
			f.Add(c.query)
		}
	}
	planned := newPlanner(f)
	f.Fuzz(func(t *testing.T, query string) {
		q, err := planned(query)
		if err == nil {
			err = check(q)
		}
		if _, placed := errors.AsType[*sql.Error](err); err != nil && !placed {
			t.Fatal(err)
		}
	})
}
