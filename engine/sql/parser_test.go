package sql

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
)

// show writes an expression with all its parentheses.
func show(e Expr) string {
	form := func(head string, args ...Expr) string {
		for _, arg := range args {
			head += " " + show(arg)
		}
		return "(" + head + ")"
	}
	switch e := e.(type) {
	case *Literal:
		return [...]string{Null: "null", Boolean: e.Text, Number: e.Text, String: "'" + e.Text + "'"}[e.Kind]
	case *Interval:
		return form(strings.TrimSpace("interval '" + e.Text + "' " + e.Unit))
	case *Column:
		return strings.TrimPrefix(e.Table+"."+e.Name, ".")
	case *Star:
		return "*"
	case *Operator:
		return form(e.Op, e.Args...)
	case *Call:
		return form(e.Name, e.Args...)
	case *Cast:
		return form(strings.TrimSuffix(fmt.Sprint("::", e.Type, e.Modifiers), "[]"), e.Arg)
	case *Case:
		args := []Expr{e.Operand}
		for _, when := range e.Whens {
			args = append(args, when.If, when.Then)
		}
		return form("case", append(args, e.Else)...)
	case *InQuery:
		return form("in-query", e.Arg)
	case *Subquery:
		return "query"
	}
	return "-"
}

func parseSelect(t *testing.T, text string) *Select {
	t.Helper()
	s, err := Parse(text)
	if err != nil {
		t.Fatalf("%.100s: %v", text, err)
	}
	return s.Query.Body.(*Select)
}

var expressions = [][2]string{
	// Precedence.
	{"a OR b AND NOT c OR d", "(or a (and b (not c)) d)"},
	{"NOT a = b IS NULL", "(not (is null (= a b)))"},
	{"a = b LIKE c || d + e * f ^ g", "(= a (like b (|| c (+ d (* e (^ f g))))))"},
	{"a - b - c / d % e", "(- (- a b) (% (/ c d) e))"},
	{"2 ^ 3 ^ 2", "(^ (^ 2 3) 2)"},
	{"-a ^ 2", "(^ (negate a) 2)"},
	{"-1::text", "(negate (::text 1))"},
	{"- -9223372036854775808", "(negate -9223372036854775808)"},
	{"a<-1", "(< a -1)"},
	{"a BETWEEN 1 + 1 AND 3 AND b", "(and (between a (+ 1 1) 3) b)"},
	{"a NOT BETWEEN SYMMETRIC 2 AND 1 = b", "(= (not (between symmetric a 2 1)) b)"},
	{"a IS NOT DISTINCT FROM b = c", "(not (is distinct from a (= b c)))"},
	{"a = NOT b", "(= a (not b))"},
	{"a + b AT TIME ZONE 'UTC'", "(+ a (at time zone b 'UTC'))"},
	// Operators.
	{"a != b OR a !~* b OR a NOTNULL", "(or (<> a b) (not (~* a b)) (not (is null a)))"},
	{"a NOT ILIKE b ESCAPE '!'", "(not (ilike a b '!'))"},
	{"a IS NOT TRUE", "(not (is true a))"},
	{"a NOT IN (1, 2)", "(not (in a 1 2))"},
	{"a = ANY (ARRAY[1, 2])", "(in a 1 2)"},
	{"a <> ALL (SELECT 1)", "(not (in-query a))"},
	{"a IN ((SELECT 1) UNION (SELECT 2))", "(in-query a)"},
	{"((SELECT 1) + 2)", "(+ query 2)"},
	{`a COLLATE "C"`, "a"},
	// Tokens.
	{`"Mixed ""Case""".Größe`, `Mixed "Case".größe`},
	{"t.order", "t.order"},
	{"1 /* a /* nested */ comment */ + -- and another\n 2", "(+ 1 2)"},
	{"f(1., .5, 1.5e-3, 1_000, 0xff)", "(f 1. .5 1.5e-3 1000 255)"},
	{`'it''s \n'`, `'it's \n'`},
	{`E'\t\'''\x41\101\u00e9\ud83d\ude00\xc3\xa9\q'`, "'\t''AAé😀éq'"},
	{"$x$ it's $$ $x$", "' it's $$ '"},
	// Special forms.
	{"CAST(a AS double precision)::numeric(10, 2)", "(::numeric[10 2] (::double precision a))"},
	{"TIMESTAMP WITH TIME ZONE '2024-01-01'", "(::timestamp with time zone '2024-01-01')"},
	{"a::timestamp(3) without time zone", "(::timestamp[3] a)"},
	{"DATE '2024-01-01' + INTERVAL '1' MONTH", "(+ (::date '2024-01-01') (interval '1' month))"},
	{"INTERVAL 3 DAYS - INTERVAL '1 hour'", "(- (interval '3' days) (interval '1 hour'))"},
	{"EXTRACT(YEAR FROM current_date)", "(extract 'year' (current_date))"},
	{"POSITION('a' || b IN c)", "(position c (|| 'a' b))"},
	{"SUBSTRING(a FROM 2 FOR 3)", "(substring a 2 3)"},
	{"SUBSTRING(a FOR 3)", "(substring a 1 3)"},
	{"TRIM(LEADING 'x' FROM a)", "(ltrim a 'x')"},
	{"TRIM(BOTH FROM a)", "(btrim a)"},
	{"left(a, 1)", "(left a 1)"},
	{"CASE a WHEN 1 THEN 2 WHEN 3 THEN 4 END", "(case a 1 2 3 4 -)"},
}

func TestExpressions(t *testing.T) {
	for _, c := range expressions {
		if got := show(parseSelect(t, "SELECT "+c[0]).Items[0].Expr); got != c[1] {
			t.Errorf("%s\n got %s\nwant %s", c[0], got, c[1])
		}
	}
}

func TestMostKeywordsAreNames(t *testing.T) {
	for word := range strings.FieldsSeq(`date year month day value values name user count time text key state timestamp position
		interval first last nulls filter over zone at by row rows cast exists extract trim double escape table any array`) {
		s := parseSelect(t, strings.ReplaceAll("SELECT @, t.@ @ FROM t @ WHERE @ = @ AND (@) IN (@) GROUP BY @ ORDER BY @ DESC", "@", word))
		if got := show(s.Items[0].Expr) + " " + s.Items[1].Alias; got != word+" "+word {
			t.Errorf("%s: the first column and the alias are %s", word, got)
		}
	}
}

// faults are statements with a ▸ where the error is, and what it must say.
var faults = [][2]string{
	{" -- nothing▸", "the query is empty"},
	{"▸SELEC 1", `expected SELECT, found "SELEC"`},
	{"SELECT a,\n  ▸FROM t", "expected an expression, found FROM"},
	{"SELECT 'é', ▸order FROM t", "ORDER, which needs double quotes"},
	{"SELECT a AS ▸'b'", "names take double quotes"},
	{"SELECT (1▸", `expected ")", found the end of the query`},
	{"SELECT a FROM t WHRE ▸a = 1", `expected the end of the query, found "a"`},
	{"SELECT 1 < 2 ▸< 3", "comparisons do not chain"},
	{"SELECT ▸'open", "no closing '"},
	{"SELECT 1 ▸/* open /* */", "no closing */"},
	{"SELECT ▸2nd", "not a number"},
	{`SELECT ▸""`, "cannot be empty"},
	{`SELECT ▸E'\xff'`, "UTF-8"},
	{"SELECT '▸\xff'", "not valid UTF-8"},
	{"SELECT ▸‘a’", "not a quote"},
	{"SELECT ▸$1", "parameters are not supported"},
	{"SELECT 1; ▸SELECT 2", "second statement"},
	{"SELECT * FROM ▸data.csv", "single quotes"},
	{"SELECT * FROM a JOIN b ▸WHERE x", "ON or USING"},
	{"VALUES (1, 2), ▸(3)", "differ in length"},
	{"WITH a AS (SELECT 1), ▸a AS (SELECT 2) SELECT 3", "twice"},

	{"▸INSERT INTO t VALUES (1)", "INSERT is not supported"},
	{"WITH a AS (SELECT 1) ▸DELETE FROM t", "DELETE is not supported"},
	{"SELECT ▸rank() OVER (ORDER BY a) FROM t", "a window function is not supported"},
	{"SELECT * FROM a ▸FULL OUTER JOIN b ON true", "FULL JOIN is not supported"},
	{"SELECT * FROM a ▸ANTI JOIN b ON true", "ANTI JOIN is not supported"},
	{"SELECT * FROM a, ▸LATERAL (SELECT 1) b", "LATERAL is not supported"},
	{"WITH ▸RECURSIVE a AS (SELECT 1) SELECT 1", "a recursive query is not supported"},
	{"SELECT a FROM t GROUP BY ▸ROLLUP (a)", "ROLLUP is not supported"},
	{"SELECT ▸DISTINCT ON (a) a FROM t", "DISTINCT ON is not supported"},
	{"SELECT a ▸->> 'b'", "the operator ->> is not supported"},
	{"SELECT a ▸> ALL (SELECT 1)", "quantified comparison"},
	{"SELECT * FROM read_csv('a.csv'▸, header = true)", "an option of read_csv is not supported"},
	{"EXPLAIN (▸FORMAT JSON) SELECT 1", "an option of EXPLAIN"},
}

func TestErrorsGiveThePlaceAndTheCause(t *testing.T) {
	for _, c := range faults {
		before, after, _ := strings.Cut(c[0], "▸")
		_, err := Parse(before + after)
		e, ok := errors.AsType[*Error](err)
		if !ok || e.Offset != len(before) || !strings.Contains(e.Error(), c[1]) {
			t.Errorf("%s: got %v, want %q", c[0], err, c[1])
		}
		if strings.Contains(c[1], " is not supported") && !errors.Is(err, ErrUnsupported) {
			t.Errorf("%s: %v is not an ErrUnsupported", c[0], err)
		}
	}
}

func TestExcerptPointsAtTheFault(t *testing.T) {
	f := func(query, message, excerpt string) {
		t.Helper()
		_, err := Parse(query)
		if e, _ := errors.AsType[*Error](err); !strings.HasPrefix(e.Error(), message) || e.Excerpt(query) != excerpt {
			t.Errorf("got %v\n%s\nwant %s\n%s", e, e.Excerpt(query), message, excerpt)
		}
	}
	f("SELECT 1,\r\n\t'é日' ) x\r\nFROM t", "line 2, column 7: ", "\t'é日' ) x\n\t      ^")
	wide := strings.Repeat(" ", 100)
	f("SELECT"+wide+")"+wide, "line 1, column 107: ", "…"+wide[:60]+")"+wide[:59]+"…\n"+wide[:61]+"^")
}

func TestLimits(t *testing.T) {
	r := strings.Repeat
	for _, op := range []string{" AND a", " OR a"} {
		if args := parseSelect(t, "SELECT a"+r(op, MaxChain-1)).Items[0].Expr.(*Operator).Args; len(args) != MaxChain {
			t.Errorf("a chain of%s has %d operands", op, len(args))
		}
	}
	parseSelect(t, "SELECT a IN (0"+r(", 1", 100_000)+")")
	parseSelect(t, "SELECT a"+r(" + a", MaxChain))
	parseSelect(t, "SELECT "+r("(", MaxDepth-2)+"1"+r(")", MaxDepth-2))
	for text, want := range map[string]string{
		r(" ", MaxLength+1):                               "the limit is",
		"SELECT " + r("(", 100_000):                       "levels deep",
		"SELECT " + r("NOT - ", 100_000):                  "levels deep",
		"SELECT * FROM " + r("(", 100_000):                "levels deep",
		r("(", 100_000):                                   "levels deep",
		"SELECT a" + r(" + a", 100_000):                   "chains more than",
		"SELECT a" + r(" OR a", MaxChain):                 "conditions are joined by OR",
		"SELECT ((a" + r(r("::int", MaxChain/2+1)+")", 2): "chains more than",
		"SELECT * FROM a" + r(" JOIN a", 100_000):         "more than 1000 tables",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30s…: got %v, want %q", text, err, want)
		}
	}
}

func TestSplit(t *testing.T) {
	f := func(script, rest string, want ...string) {
		t.Helper()
		if got, gotRest := Split(script); !slices.Equal(got, want) || gotRest != rest {
			t.Errorf("%q: got %q and %q, want %q and %q", script, got, gotRest, want, rest)
		}
	}
	f("a; b ;; c\n", "c\n", "a", "b")
	f(`a ';' ";" E'\';' $$;$$ /*;*/ --;`+"\n; -- done", "", `a ';' ";" E'\';' $$;$$ /*;*/ --;`)
	f("a; 'open;", "'open;", "a")
	f("/* open;", "/* open;")
	f("1x ‘;", "", "1x ‘")
}

func TestFilesAndTables(t *testing.T) {
	const text = `WITH a AS (SELECT * FROM a, 'x.csv'), b AS (WITH c AS (TABLE a) TABLE c)
		SELECT (SELECT 1 FROM "D") FROM b, c JOIN read_parquet('y/*') USING (k), 'x.csv'`
	if got, want := Tables(text), []string{"a", "D", "c"}; !slices.Equal(got, want) {
		t.Errorf("tables: got %q, want %q", got, want)
	}
	if got, want := Files(text), []string{"x.csv", "y/*"}; !slices.Equal(got, want) {
		t.Errorf("files: got %q, want %q", got, want)
	}
	if got := Files("SELECT * FROM 'x.csv' WHERE"); got != nil {
		t.Errorf("a statement that does not parse has the files %q", got)
	}
}

func FuzzParse(f *testing.F) {
	for _, c := range expressions {
		f.Add("SELECT " + c[0])
	}
	for _, c := range faults {
		f.Add(strings.ReplaceAll(c[0], "▸", ""))
	}
	f.Add(`EXPLAIN ANALYZE WITH w(a) AS (VALUES (1)) SELECT DISTINCT t.* EXCLUDE (b), count(DISTINCT a) FILTER (WHERE b),
		percentile_cont(.5) WITHIN GROUP (ORDER BY a DESC) FROM (w LEFT JOIN 'f' USING (a)) t(x) WHERE EXISTS (TABLE w)
		GROUP BY ALL HAVING true UNION ALL (SELECT 1) ORDER BY 1 NULLS FIRST OFFSET 1 ROW FETCH FIRST 2 ROWS ONLY;`)
	f.Fuzz(func(t *testing.T, text string) {
		statements, rest := Split(text)
		if _, err := Parse(text); err != nil {
			e, ok := errors.AsType[*Error](err)
			if !ok || e.Offset > len(text) || strings.Count(e.Excerpt(text), "\n") != 1 {
				t.Fatalf("the error has no place in the text: %v", err)
			}
			return
		}
		// What parses is one statement to Split too, and parses again as Split cut it.
		if rest != "" {
			statements = append(statements, rest)
		}
		if len(statements) != 1 {
			t.Fatalf("split into %q", statements)
		}
		if _, err := Parse(statements[0]); err != nil {
			t.Fatalf("%q no longer parses: %v", statements[0], err)
		}
	})
}
