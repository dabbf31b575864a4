package expr_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/allot/allot/engine/expr"
	"github.com/allot/allot/engine/plan"
	"github.com/allot/allot/engine/sql"
	"github.com/allot/allot/engine/vector"
	"github.com/allot/allot/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Seeded(m) }

// rows is an input, with a vector for each column.
type rows []*vector.Vector

func (r rows) Len() int                               { return r[0].Len() }
func (r rows) Column(id expr.ColumnID) *vector.Vector { return r[id] }

func textOf(v *vector.Vector, row int) string {
	if v.IsNull(row) {
		return "NULL"
	}
	return string(v.AppendText(nil, row))
}

func bind(text string) (*expr.Expr, error) {
	statement, err := sql.Parse("SELECT " + text)
	if err != nil {
		return nil, err
	}
	query, err := plan.Plan(statement, nil)
	if err != nil {
		return nil, err
	}
	return query.Root.Select.Exprs[0], nil
}

// checkExample takes the value that an expression must have, or "error: " and part of the message.
func checkExample(t *testing.T, text, want string) {
	t.Helper()
	e, err := bind(text)
	var v *vector.Vector
	if err == nil {
		v, err = expr.NewEvaluator(e).Eval(rows{vector.New(vector.Of(vector.Int), 1)})
	}
	switch message, fails := strings.CutPrefix(want, "error: "); {
	case err != nil && (!fails || !strings.Contains(err.Error(), message)):
		t.Errorf("%s fails with %q, want %s", text, err, want)
	case err == nil && textOf(v, 0) != want:
		t.Errorf("%s is %.100s, want %s", text, textOf(v, 0), want)
	}
}

func readLines(t *testing.T, path string) []string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(string(content), "\n")
}

func TestExamples(t *testing.T) {
	for _, name := range []string{"numbers", "strings", "dates"} {
		t.Run(name, func(t *testing.T) {
			for _, line := range readLines(t, filepath.Join("testdata", name+".txt")) {
				if line != "" && line[0] != '#' {
					text, want, _ := strings.Cut(line, " → ")
					checkExample(t, text, want)
				}
			}
		})
	}
}

func TestTheManualIsRightAndComplete(t *testing.T) {
	withExample := regexp.MustCompile("^\\| (.*?) \\|(.* \\|| \\|)? `([^`]*)` \\| `([^`]*)` \\|$")
	name := regexp.MustCompile("`([^`(]+)[^`]*`")
	documented := []string{string(expr.OpNegate), "single_value"} // only the planner writes these
	lines := readLines(t, "../../docs/functions.md")
	for _, line := range lines[:slices.Index(lines, "## Departures")] {
		cells := withExample.FindStringSubmatch(strings.ReplaceAll(line, `\|`, "¦"))
		if cells == nil {
			continue
		}
		checkExample(t, strings.ReplaceAll(cells[3], "¦", "|"), cells[4])
		if cells[2] != "" { // the table of casts has no notes, and names no functions
			for _, found := range name.FindAllStringSubmatch(cells[1], -1) {
				documented = append(documented, strings.ToLower(strings.ReplaceAll(found[1], "¦", "|")))
			}
		}
	}
	for _, function := range expr.Functions() {
		if !slices.Contains(documented, function) {
			t.Errorf("%s is not in the manual", function)
		}
	}
	for _, function := range documented {
		if !slices.Contains(expr.Functions(), function) {
			t.Errorf("%s is in the manual, but does not exist", function)
		}
	}
}
