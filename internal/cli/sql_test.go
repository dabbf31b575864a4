package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/allot/allot/client"
)

func TestWithNoServerFilesAreQueriedHereUnlessOneWasNamed(t *testing.T) {
	t.Chdir(t.TempDir())
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(-1))
	nowhere, err := client.New("unix://"+client.SocketName, "")
	if err = errors.Join(err, os.WriteFile("a.csv", []byte("n\n1\n2\n"), 0o600)); err != nil {
		t.Fatal(err)
	}
	f := func(address, script, want string) {
		t.Helper()
		t.Setenv(client.EnvAddress, address)
		var out strings.Builder
		s := sqlSession{server: nowhere, format: client.FormatCSV, stdout: &out, stderr: &out}
		err := s.runScript(t.Context(), script)
		if got := fmt.Sprintf("%s%v", &out, err); !strings.Contains(got, want) {
			t.Errorf("%s gives %q, not %q", script, got, want)
		}
	}
	f("", "SELECT sum(n) AS total FROM 'a.csv'", "total\n3\n<nil>")
	f("", "SELECT * FROM sales", `line 1, column 15: there is no table "sales", as no server is running`)
	f(nowhere.Address(), "SELECT 1", "no server is running at")
}

func TestAGridStreamsOnceItsWidthsAreSet(t *testing.T) {
	var out strings.Builder
	g := newGrid(&out)
	in := g.input()
	fmt.Fprintln(in, `{"columns":[{"name":"n","type":"numeric(38,1)"},{"name":"at","type":"timestamp"},{"name":"s","type":"text"}],"rows":[`)
	fmt.Fprint(in, strings.Repeat(`[1.5,"2024-01-02T03:04:05",""],`+"\n", gridRows+1))
	if lines := strings.Count(out.String(), "\n"); lines != gridRows+3 {
		t.Errorf("%d lines were printed before the end", lines)
	}
	fmt.Fprintln(in, `[123456.25,null,"a\nT"]`)
	const want = "1.5  2024-01-02 03:04:05\n123456.25  NULL                 a\\nT\n"
	if err := g.flush(); err != nil || !strings.HasSuffix(out.String(), want) {
		t.Errorf("it ends %q, %v", out.String()[out.Len()-len(want):], err)
	}
}

func TestAStatementIsRememberedOnOneLine(t *testing.T) {
	const statement = "-- why\nSELECT '--', \"a--b\" -- it's a comment\n  FROM t"
	if got := oneLine(statement); got != `SELECT '--', "a--b" FROM t` {
		t.Errorf("got %q", got)
	}
}

func TestHistoryIsBoundedAndMayBeUnwritable(t *testing.T) {
	state := t.TempDir()
	t.Setenv("XDG_STATE_HOME", state)
	h := loadHistory(io.Discard)
	for i := range 2*keptStatements + 1 {
		h.remember(fmt.Sprint(i))
		h.remember(fmt.Sprint(i))
	}
	loadHistory(io.Discard)
	if h = loadHistory(io.Discard); h.Len() != keptStatements || h.At(1) != fmt.Sprint(2*keptStatements-1) {
		t.Errorf("%d were kept, ending in %s, %s", h.Len(), h.At(1), h.At(0))
	}

	t.Setenv("XDG_STATE_HOME", filepath.Join(state, "allot", "sql_history"))
	var warnings strings.Builder
	h = loadHistory(&warnings)
	if h.remember("SELECT 1;"); h.Len() != 1 || strings.Count(warnings.String(), "will not be kept") != 1 {
		t.Errorf("it has %d, and warned %q", h.Len(), &warnings)
	}
}
