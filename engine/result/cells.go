package result

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// Heading is a column, as [JSON] describes it.
type Heading struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

// IsNumber reports whether the type of a [Heading] is one of numbers.
func IsNumber(typeName string) bool {
	kind, _, _ := strings.Cut(typeName, "(")
	return kind == "bigint" || kind == "numeric" || kind == "double precision" || kind == "real"
}

// Cell is a value, as [JSON] writes it but without its quotes and escapes.
type Cell struct {
	Text string
	Null bool
}

// Cells undoes [JSON]: it is a writer that hands on each row of the document written to it. With it,
// one piece of code can present a result whether it was computed here or by a server. It relies on
// the document having a line to each row.
type Cells struct {
	Headings func([]Heading)
	Row      func([]Cell) error // which may keep the strings, but not the slice

	partial []byte // a line whose end has not come
	cells   []Cell
	columns int
}

var errMalformed = errors.New("the result is not in the form that Allot writes")

func (c *Cells) Write(p []byte) (int, error) {
	for line := range bytes.Lines(p) {
		if c.partial = append(c.partial, line...); line[len(line)-1] != '\n' {
			break
		}
		if err := c.takeLine(bytes.TrimSpace(c.partial)); err != nil {
			return 0, err
		}
		c.partial = c.partial[:0]
	}
	return len(p), nil
}

func (c *Cells) takeLine(line []byte) error {
	switch {
	case bytes.HasPrefix(line, []byte("{")):
		if bytes.HasSuffix(line, []byte("[")) {
			line = append(line, "]}"...)
		}
		var start struct{ Columns []Heading }
		if err := json.Unmarshal(line, &start); err != nil {
			return fmt.Errorf("%w: %w", errMalformed, err)
		}
		c.columns = len(start.Columns)
		c.Headings(start.Columns)
		return nil
	case bytes.HasPrefix(line, []byte("[")):
		return c.takeRow(string(bytes.TrimSuffix(line[1:], []byte(","))))
	case bytes.HasPrefix(line, []byte("]")):
		return nil
	}
	return errMalformed
}

// takeRow splits values, each of which a comma or a bracket follows.
func (c *Cells) takeRow(text string) error {
	for c.cells = c.cells[:0]; text != ""; {
		end, escaped := endOfValue(text)
		if end >= len(text) {
			return errMalformed
		}
		cell := Cell{Text: text[:end], Null: text[:end] == "null"}
		if escaped {
			var plain string
			if err := json.Unmarshal([]byte(cell.Text), &plain); err != nil {
				return fmt.Errorf("%w: %w", errMalformed, err)
			}
			cell.Text = plain
		} else if text[0] == '"' {
			cell.Text = text[1 : end-1]
		}
		c.cells, text = append(c.cells, cell), text[end+1:]
	}
	if len(c.cells) != c.columns {
		return errMalformed
	}
	return c.Row(c.cells)
}

func endOfValue(text string) (end int, escaped bool) {
	for quoted := false; end < len(text); end++ {
		switch text[end] {
		case '"':
			quoted = !quoted
		case '\\':
			end, escaped = end+1, true
		case ',', ']':
			if !quoted {
				return end, escaped
			}
		}
	}
	return end, escaped
}
