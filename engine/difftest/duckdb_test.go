package difftest

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/allot/allot/internal/testenv"
)

// answer is the rows of a query, as text, or why there are none.
type answer struct {
	rows [][]string
	err  string
}

// No table holds these characters.
const null, fieldEnd, rowEnd, answerEnd = "␀", "␟", "␞", "␝"

// The settings that bring DuckDB closest to PostgreSQL, and keep it off the network. In 1.5.1 its pruner
// loses the only row of a table to OFFSET 0, and fails on the bounds of strings that are not ASCII.
const duckDBSettings = `
SET autoinstall_known_extensions = false; SET autoload_known_extensions = false; SET threads = 1;
SET disabled_optimizers = 'row_group_pruner';
SET TimeZone = 'UTC'; SET integer_division = true; SET default_null_order = 'nulls_last_on_asc_first_on_desc';
.mode list
.headers off
.nullvalue ` + null + `
.separator ` + fieldEnd + " " + rowEnd + "\n"

// askDuckDB runs statements, in one process, on the database in dir.
func askDuckDB(t *testing.T, dir string, statements []string) []answer {
	t.Helper()
	script := duckDBSettings + strings.Join(statements, ";\n.print "+answerEnd+"\n") + ";\n.print " + answerEnd + "\n"
	cmd := exec.CommandContext(t.Context(), testenv.Program(t, "duckdb"), "-no-init", "-batch", "tables.duckdb")
	cmd.Dir, cmd.Stdin = dir, strings.NewReader(script)
	output, err := cmd.CombinedOutput() // it exits with 1 if any statement failed
	texts := strings.Split(string(output), answerEnd+"\n")
	if len(texts) != len(statements)+1 {
		t.Fatalf("duckdb (%v) stopped at: %s\n%s", err, statements[min(len(texts), len(statements))-1], texts[len(texts)-1])
	}
	answers := make([]answer, len(statements))
	for i := range answers {
		rows := strings.Split(texts[i], rowEnd)
		answers[i].err = rows[len(rows)-1] // what is not a row is a message
		for _, row := range rows[:len(rows)-1] {
			answers[i].rows = append(answers[i].rows, strings.Split(row, fieldEnd))
		}
	}
	return answers
}
