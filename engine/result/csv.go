package result

import (
	"io"
	"strings"

	"github.com/allot/allot/engine"
	"github.com/allot/allot/engine/vector"
)

// CSV writes a header and a line to each row, with values as PostgreSQL prints them. NULL is an
// empty field and the empty string is "". Text for which [IsFormula] holds gets a leading apostrophe.
// Nothing is written until 64 KiB are ready or the document ends.
type CSV struct{ document }

// NewCSV starts a document, which [CSV.Close] ends.
func NewCSV(w io.Writer) *CSV { return &CSV{document{to: w}} }

// Columns implements [engine.Sink].
func (c *CSV) Columns(columns []engine.Column) error {
	for i, column := range columns {
		if i > 0 {
			c.text = append(c.text, ',')
		}
		c.text = appendCSVText(c.text, column.Name)
	}
	c.text = append(c.text, '\n')
	return nil
}

// Rows implements [engine.Sink].
func (c *CSV) Rows(columns []vector.Vector) error {
	for row := range rowsIn(columns) {
		text := c.text
		for i := range columns {
			switch v := &columns[i]; {
			case v.IsNull(row):
			case v.Type.Kind == vector.Text:
				text = appendCSVText(text, v.Strings[row])
			default:
				text = v.AppendText(text, row)
			}
			text = append(text, ',')
		}
		text[len(text)-1] = '\n'
		c.text = text
		if err := c.endRow(); err != nil {
			return err
		}
	}
	return nil
}

// Close writes what is left.
func (c *CSV) Close() error { return c.flush() }

// IsFormula reports whether a spreadsheet would compute a cell that holds text, rather than show it.
// A sign that is alone, or followed only by digits and points, computes nothing.
func IsFormula(text string) bool {
	text = strings.TrimSpace(text)
	if text == "" {
		return false
	}
	switch text[0] {
	case '=', '@':
		return true
	case '+', '-':
		return strings.TrimLeft(text[1:], "0123456789.") != ""
	}
	return false
}

func appendCSVText(dst []byte, text string) []byte {
	if IsFormula(text) {
		text = "'" + text
	}
	if !needsQuotes(text) {
		return append(dst, text...)
	}
	return append(append(append(dst, '"'), strings.ReplaceAll(text, `"`, `""`)...), '"')
}

// separates holds every byte at which some reader ends a field. A spreadsheet that splits at
// semicolons or tabs would otherwise find the start of a formula in the middle of a value.
var separates = [256]bool{',': true, ';': true, '\t': true, '|': true, '"': true, '\n': true, '\r': true}

func needsQuotes(text string) bool {
	if text == "" || text[0] == ' ' || text[len(text)-1] == ' ' {
		return true
	}
	for i := range len(text) {
		if separates[text[i]] {
			return true
		}
	}
	return false
}
