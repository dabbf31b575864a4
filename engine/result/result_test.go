package result

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"unicode"

	"pgregory.net/rapid"

	"github.com/allot/allot/engine"
	"github.com/allot/allot/engine/vector"
	"github.com/allot/allot/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Seeded(m) }

func must(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func column(t rapid.TB, as vector.Type, values ...string) vector.Vector {
	v := vector.New(as, len(values))
	for row, value := range values {
		if value == "∅" {
			v.SetNull(row)
		} else {
			must(t, v.Parse(row, value))
		}
	}
	return *v
}

func send(t rapid.TB, s engine.Sink, vectors ...vector.Vector) {
	t.Helper()
	var columns []engine.Column
	for i, v := range vectors {
		columns = append(columns, engine.Column{Name: string(rune('a' + i)), Type: v.Type})
	}
	must(t, s.Columns(columns))
	must(t, s.Rows(vectors))
}

func TestValues(t *testing.T) {
	f := func(as vector.Type, value, wantJSON, wantCSV string) {
		t.Helper()
		var inJSON, inCSV strings.Builder
		j, c := NewJSON(&inJSON), NewCSV(&inCSV)
		send(t, j, column(t, as, value))
		send(t, c, column(t, as, value))
		must(t, errors.Join(j.Close(), c.Close()))
		if want := `{"columns":[{"name":"a","type":"` + as.String() + `"}],"rows":[` + "\n[" + wantJSON + "]\n]}\n"; inJSON.String() != want {
			t.Errorf("got %s, want %s", &inJSON, want)
		}
		if want := "a\n" + wantCSV + "\n"; inCSV.String() != want {
			t.Errorf("got %q, want %q", &inCSV, want)
		}
	}
	text, float := vector.Of(vector.Text), vector.Of(vector.Float)
	f(vector.Of(vector.Bool), "true", "true", "true")
	f(vector.Of(vector.Int), "-9223372036854775808", "-9223372036854775808", "-9223372036854775808")
	f(vector.Type{Kind: vector.Decimal, Scale: 2}, "-123456789012345678901234.50", "-123456789012345678901234.50", "-123456789012345678901234.50")
	f(float, "-1e300", "-1e+300", "-1e+300")
	f(float, "NaN", `"NaN"`, "NaN")
	f(float, "-inf", `"-Infinity"`, "-Infinity")
	f(vector.Of(vector.Date), "1969-12-31", `"1969-12-31"`, "1969-12-31")
	f(vector.Of(vector.Date), "0002-03-04 BC", `"-0001-03-04"`, "0002-03-04 BC")
	f(vector.Of(vector.Time), "09:30", `"09:30:00"`, "09:30:00")
	f(vector.Of(vector.Timestamp), "2024-01-02", `"2024-01-02T00:00:00"`, "2024-01-02 00:00:00")
	f(vector.Type{Kind: vector.Timestamp, Scale: vector.Nanos, Zoned: true}, "2024-01-02 03:04:05.123456789+01",
		`"2024-01-02T02:04:05.123456789Z"`, "2024-01-02 02:04:05.123456789+00")
	f(vector.Of(vector.Bytes), `\x00ff`, `"\\x00ff"`, `\x00ff`)
	f(text, "∅", "null", "")
	f(text, "", `""`, `""`)
	f(text, "é \"x\"\n", `"é \"x\"\n"`, "\"é \"\"x\"\"\n\"")
	f(text, "\x1b\u202e\xff", `"\u001b\u202e\ufffd"`, "\x1b\u202e\xff")
	f(text, "=1+2", `"=1+2"`, "'=1+2")
	f(text, "\t@x", `"\t@x"`, "\"'\t@x\"")
	f(text, "-2+3", `"-2+3"`, "'-2+3")
	f(text, "a;=1", `"a;=1"`, `"a;=1"`)
	f(text, "-2.5", `"-2.5"`, "-2.5")
}

func TestAFailedDocumentSaysSo(t *testing.T) {
	for _, begun := range []bool{false, true} {
		var out bytes.Buffer
		j := NewJSON(&out)
		if begun {
			send(t, j, column(t, vector.Of(vector.Int), "1", "2"))
		}
		must(t, j.Fail(map[string]string{"message": "it broke"}))
		var got struct {
			Rows  [][]int
			Error struct{ Message string }
		}
		if must(t, json.Unmarshal(out.Bytes(), &got)); got.Error.Message != "it broke" || begun != (len(got.Rows) == 2) {
			t.Errorf("got %s", &out)
		}
	}
}

func TestALongResultIsWrittenBeforeItEnds(t *testing.T) {
	var out bytes.Buffer
	send(t, NewCSV(&out), *vector.New(vector.Of(vector.Int), spillAt+1))
	if out.Len() != 2*spillAt {
		t.Errorf("%d bytes were written", out.Len())
	}
	reader, writer := io.Pipe()
	must(t, reader.Close())
	if err := NewJSON(writer).Rows([]vector.Vector{*vector.New(vector.Of(vector.Int), spillAt)}); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v", err)
	}
}

func TestCapped(t *testing.T) {
	s := Capped(NewCSV(io.Discard), 2)
	send(t, s, column(t, vector.Of(vector.Int), "1", "2"))
	if err := s.Rows([]vector.Vector{column(t, vector.Of(vector.Int), "3")}); !errors.Is(err, ErrTooManyRows) {
		t.Errorf("got %v", err)
	}
}

func TestAnyTextSurvivesJSONAndCells(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		texts := rapid.SliceOf(rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"null", `\`, `"],`}))).Draw(t, "texts")
		v, nulls := vector.Vector{Type: vector.Of(vector.Text), Strings: texts}, column(t, vector.Of(vector.Int), slices.Repeat([]string{"∅"}, len(texts))...)
		var out bytes.Buffer
		j := NewJSON(&out)
		send(t, j, v, nulls)
		must(t, j.Close())
		if !json.Valid(out.Bytes()) || bytes.ContainsFunc(out.Bytes(), func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }) {
			t.Fatalf("wrote %q", &out)
		}

		var headings []Heading
		var got []string
		cells := &Cells{Headings: func(h []Heading) { headings = h }, Row: func(row []Cell) error {
			if !row[0].Null && row[1].Null {
				got = append(got, row[0].Text)
			}
			return nil
		}}
		for piece := range slices.Chunk(out.Bytes(), rapid.IntRange(1, 50).Draw(t, "piece")) {
			_, err := cells.Write(piece)
			must(t, err)
		}
		if !slices.Equal(got, texts) || !slices.Equal(headings, []Heading{{"a", "text"}, {"b", "bigint"}}) {
			t.Fatalf("%s gives %v and %q", &out, headings, got)
		}
	})
}

func TestCellsRefusesOtherText(t *testing.T) {
	const start = `{"columns":[{"name":"a"}],"rows":[` + "\n"
	for _, text := range []string{"<html>\n", "{[\n", start + "[1,2]\n", start + "[\"a]\n", start + `["\q"]` + "\n"} {
		cells := &Cells{Headings: func([]Heading) {}, Row: func([]Cell) error { return nil }}
		if _, err := io.WriteString(cells, text); !errors.Is(err, errMalformed) {
			t.Errorf("%q gives %v", text, err)
		}
	}
}

func BenchmarkWriters(b *testing.B) {
	repeated := func(k vector.Kind, value string) vector.Vector {
		return column(b, vector.Of(k), slices.Repeat([]string{value}, 1000)...)
	}
	rows := []vector.Vector{repeated(vector.Date, "2024-01-02"), repeated(vector.Text, "Knee, left"), repeated(vector.Float, "123.45"), repeated(vector.Int, "42")}
	for name, s := range map[string]engine.Sink{"json": NewJSON(io.Discard), "csv": NewCSV(io.Discard)} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				must(b, s.Rows(rows))
			}
		})
	}
}
