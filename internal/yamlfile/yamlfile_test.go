package yamlfile

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/allot/allot/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Seeded(m) }

func asJSON(t *testing.T, text string) string {
	t.Helper()
	n, err := Parse("f", []byte(text))
	if err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	out, _ := n.MarshalJSON()
	return string(out)
}

func TestEverySpellingReadsTheSame(t *testing.T) {
	const plain, want = "a: 1\nb:\n  c: [x, é]\n", `{"a": 1, "b": {"c": ["x", "é"]}}`
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)
	for _, text := range []string{
		plain, wide, "\ufeff" + plain, strings.TrimSpace(plain),
		strings.ReplaceAll(plain, "\n", "\r\n"), strings.ReplaceAll(plain, "\n", "\r"), strings.ReplaceAll(plain, "\n", " \t\n"),
		"# top\n---\n" + plain + "...\n# end\n", "%YAML 1.2\n---\n" + plain, plain + "---\n",
		"{\n\t\"a\":1,\n\t\"b\":{\"c\":[\"x\",\"\\u00e9\"]}\n}",
		"a: !!int 1\nb:\n  c:\n  - &x x\n  - >-\n    é\n",
		"a: 1\n<<: [{a: 2}, {b: {c: [x, é]}}]\n",
	} {
		if got := asJSON(t, text); got != want {
			t.Errorf("%q reads as %s", text, got)
		}
	}
}

func TestALongListIsNoWideMapping(t *testing.T) {
	asJSON(t, "[\n"+strings.Repeat("{\n\"a\": 1\n},\n", maxKeys+1)+"{}]")
	asJSON(t, strings.Repeat("- a: 1\n  b: 2\n", maxKeys+1))
}

func TestAliasesExpand(t *testing.T) {
	got := asJSON(t, "a: &base {x: 1, y: 2}\nb: *base\nc:\n  <<: *base\n  y: 3\n")
	if want := `{"a": {"x": 1, "y": 2}, "b": {"x": 1, "y": 2}, "c": {"y": 3, "x": 1}}`; got != want {
		t.Errorf("got %s", got)
	}
}

func TestNamesStayAsWritten(t *testing.T) {
	n, err := Parse("f", []byte("007: [007, 1e3, no, 0x1f, 1.10, 2024-01-01]\nnull: 010"))
	if err != nil {
		t.Fatal(err)
	}
	if got := n.Get("007").Texts(); !slices.Equal(got, []string{"007", "1e3", "no", "0x1f", "1.10", "2024-01-01"}) {
		t.Errorf("got %q", got)
	}
	if got := n.Get("null").Int(); got != 10 {
		t.Errorf("010 reads as %d", got)
	}
}

func TestBadDocumentsNameTheCause(t *testing.T) {
	var bomb strings.Builder
	bomb.WriteString("a0: &a0 [x]\n")
	for i := range 30 {
		fmt.Fprintf(&bomb, "a%d: &a%[1]d [%s*a%d]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 8), i)
	}
	for text, want := range map[string]string{
		"":                                  "f:1: it is empty",
		"# nothing\n---\n":                  "only comments",
		"a: 1\n---\nb: 2":                   "f:3: a second document",
		"a: 1\nb: 2\na: 3":                  "f:3: a: is given twice, here and on line 1",
		`{"a": {"b": 1, "b": 2}}`:           "a.b: is given twice",
		"a:\n\tb: 1":                        "indent with spaces",
		"a: 1\nb: {c: 1":                    "f:2: not valid YAML",
		"a: 1\nb: \"c":                      "cut short",
		"a: 1\n\x00\x00":                    "f:2: the byte 0x00",
		"a: caf\xe9":                        "save the file as UTF-8",
		"a:\u00a01\nb: 2":                   "no-break space",
		strings.Repeat("a: 1\n", maxKeys+1): "side by side",
		"a: *b":                             "refers to no anchor",
		"a: &a [*a]":                        "refers to no anchor",
		"a: !include b":                     "tag",
		"? a\n: b":                          "plain word",
		bomb.String():                       "aliases expand to more than",
		strings.Repeat("[", 1e4):            "nested more than",
		strings.Repeat("- ", 1e4):           "nested more than",
	} {
		if _, err := Parse("f", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", text, err, want)
		}
	}
}

func TestTheFirstFaultIsKeptWithItsPlace(t *testing.T) {
	for text, want := range map[string]string{
		"jobs:\n  - {user: a}\n  - {usr: b}": `f:3: jobs[1]: unknown key "usr"; did you mean "user"?`,
		"jobs: [{colour: red}]":              "use one of user, tasks, fast",
		"jobs: [{tasks: 1}]":                 `the key "user" is missing`,
		"jobs: [{user: [a]}]":                "jobs[0].user: expected a single value, but found a list",
		"jobs:\n- user:":                     "f:2: jobs[0].user: has no value",
		"jobs: [{user: a, tasks: 1,5}]":      "write decimals with a point",
		"jobs: [{user: a, tasks: 1.5}]":      "not a whole number",
		"jobs: [{user: a, tasks: -1}]":       "cannot be negative",
		"jobs: [{user: a, tasks: .nan}]":     "not a number",
		"jobs: [{user: a, tasks: 1e99}]":     "too large",
		"jobs: [{user: a, fast: maybe}]":     "neither true nor false",
		"jobs: 3":                            "expected a list",
		"\"\\e[2J\": 1":                      `unknown key "\x1b[2J"`,
	} {
		root, err := Parse("f", []byte(text))
		if err != nil {
			t.Fatal(err)
		}
		for _, job := range root.Only("jobs").Get("jobs").List() {
			job.Only("user", "tasks", "fast").Need("user").Text()
			job.Get("tasks").Count()
			job.Get("fast").Bool()
		}
		if err := root.Err(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestReadFileHasALimit(t *testing.T) {
	path := filepath.Join(t.TempDir(), "big")
	if err := os.WriteFile(path, make([]byte, 1<<20+1), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := ReadFile(path, 1); err == nil || !strings.Contains(err.Error(), "limit of 1MiB") {
		t.Errorf("got %v", err)
	}
}

func TestAnyTextReadsBack(t *testing.T) {
	texts := rapid.OneOf(rapid.String(), rapid.StringMatching(`[-a0 1.:#&*!|>'"%@<{}\[\],\\~?/_exn]{0,6}`),
		rapid.SampledFrom([]string{"null", "<<", "---", "\ufffd", "no", "1e3", "😀"}))
	rapid.Check(t, func(t *rapid.T) {
		key, text, block := texts.Draw(t, "key"), texts.Draw(t, "text"), rapid.Bool().Draw(t, "block")
		n := NewMap().Set("m", NewMap().Set(key, NewText(text))).Set("l", NewList(NewText(text)))
		asJSON, _ := n.MarshalJSON()
		for _, data := range [][]byte{n.YAML(func(*Node) bool { return block }), asJSON} {
			back, err := Parse("f", data)
			if err != nil || back.Get("m").Get(key).Text() != text || back.Get("l").List()[0].Text() != text || back.Err() != nil {
				t.Fatalf("%s does not read back: %v", data, err)
			}
		}
	})
}
