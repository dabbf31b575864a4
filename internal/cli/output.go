package cli

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/term"
	"golang.org/x/text/width"
)

// harmless escapes whatever could move a terminal's cursor, reorder its text or start a new line.
func harmless(text string) string {
	var out strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if unicode.IsGraphic(r) && (r != utf8.RuneError || size > 1) {
			out.WriteString(text[:size])
		} else {
			quoted := strconv.Quote(text[:size])
			out.WriteString(quoted[1 : len(quoted)-1])
		}
		text = text[size:]
	}
	return out.String()
}

// harmlessLines is harmless for a message, which may have several lines.
func harmlessLines(text string) string {
	lines := strings.Split(strings.TrimRight(text, "\n"), "\n")
	for i, line := range lines {
		lines[i] = harmless(line)
	}
	return strings.Join(lines, "\n")
}

// notify writes a message from Allot itself, as against a result or a job's output.
func notify(w io.Writer, format string, args ...any) {
	fmt.Fprintf(w, "allot: %s\n", harmlessLines(fmt.Sprintf(format, args...)))
}

func warn(w io.Writer, warnings []string) {
	for _, warning := range warnings {
		notify(w, "warning: %s", warning)
	}
}

// say writes one line of a result.
func say(w io.Writer, format string, args ...any) {
	fmt.Fprintln(w, harmless(fmt.Sprintf(format, args...)))
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// printJSON writes value, indented. It also escapes the invisible characters that JSON allows raw.
func printJSON(w io.Writer, value any) error {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	for _, r := range text.String() {
		if r == '\n' || unicode.IsGraphic(r) {
			_, _ = out.WriteRune(r) // Flush reports the error
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(out, `\u%04x`, unit)
		}
	}
	return out.Flush()
}

// orEmpty makes a list print as [] rather than null.
func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}

// withJSON gives a command the flag that [show] obeys.
func withJSON(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().Bool("json", false, "print JSON")
	return cmd
}

func wantsJSON(cmd *cobra.Command) bool {
	wanted, _ := cmd.Flags().GetBool("json")
	return wanted
}

// show prints value as JSON if that was asked for, and otherwise for people.
func show[T any](cmd *cobra.Command, value T, forPeople func(io.Writer, T)) error {
	if wantsJSON(cmd) {
		return printJSON(cmd.OutOrStdout(), value)
	}
	out := bufio.NewWriter(cmd.OutOrStdout())
	forPeople(out, value)
	return out.Flush()
}

// A table lines up cells by their width on a terminal, and makes each of them harmless.
type table struct {
	rows  [][]string
	right map[int]bool
}

// newTable starts a table. A heading that begins with ">" has its column set to the right.
// With no headings, it is a list of labels and values.
func newTable(headings ...string) *table {
	t := &table{right: map[int]bool{}}
	row := make([]string, len(headings))
	for i, heading := range headings {
		row[i], t.right[i] = strings.CutPrefix(heading, ">")
	}
	if len(row) > 0 {
		t.rows = append(t.rows, row)
	}
	return t
}

func (t *table) add(cells ...any) {
	row := make([]string, len(cells))
	for i, cell := range cells {
		row[i] = harmless(fmt.Sprint(cell))
	}
	t.rows = append(t.rows, row)
}

// field adds a label and its value, unless that is empty.
func (t *table) field(label, value string) {
	if value != "" {
		t.add(label, value)
	}
}

func (t *table) print(w io.Writer) {
	widths := map[int]int{}
	for _, row := range t.rows {
		for i, cell := range row {
			widths[i] = max(widths[i], columns(cell))
		}
	}
	for _, row := range t.rows {
		var line strings.Builder
		for i, cell := range row {
			padding := strings.Repeat(" ", widths[i]-columns(cell))
			if t.right[i] {
				cell, padding = padding, cell
			}
			line.WriteString(cell + padding + "  ")
		}
		fmt.Fprintln(w, strings.TrimRight(line.String(), " "))
	}
}

// columns returns how wide text is on a terminal.
func columns(text string) (n int) {
	for _, r := range text {
		switch kind := width.LookupRune(r).Kind(); {
		case unicode.In(r, unicode.Mn, unicode.Me):
		case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
			n += 2
		default:
			n++
		}
	}
	return n
}

// shorten cuts text to a number of characters.
func shorten(text string, most int) string {
	if runes := []rune(text); len(runes) > most {
		return string(runes[:most-1]) + "…"
	}
	return text
}

// An escapingWriter is [harmless] for a stream, in which newlines and tabs stay.
type escapingWriter struct {
	to      io.Writer
	partial []byte // the start of a character whose end has not yet come
}

func (w *escapingWriter) Write(p []byte) (int, error) {
	var out strings.Builder
	text := slices.Concat(w.partial, p)
	for utf8.FullRune(text) {
		r, size := utf8.DecodeRune(text)
		if r == '\n' || r == '\t' {
			out.WriteRune(r)
		} else {
			out.WriteString(harmless(string(text[:size])))
		}
		text = text[size:]
	}
	w.partial = text
	if _, err := io.WriteString(w.to, out.String()); err != nil {
		return 0, err
	}
	return len(p), nil
}

func (w *escapingWriter) flush() { fmt.Fprint(w.to, harmless(string(w.partial))) }
