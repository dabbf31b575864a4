package cli

import (
	"bufio"
	"io"
	"slices"
	"strings"

	"github.com/allot/allot/client"
	"github.com/allot/allot/engine/result"
)

const (
	// A grid's columns fit its first rows, up to these many rows and bytes. A later value that is
	// wider pushes its neighbours aside.
	gridRows, gridBytes = client.MaxRows, 16 << 20
	// widestColumn keeps one long value from padding every line.
	widestColumn = 120
)

// A grid prints a result as a table, in constant memory.
type grid struct {
	out     *bufio.Writer
	columns []gridColumn
	held    [][]string // the first rows, until the widths are set
	size    int        // of those
	settled bool
	cells   []string
}

type gridColumn struct {
	name              string
	number, timestamp bool
	width             int
	decimals          int // of the width, how much lies from the decimal point on
}

func newGrid(w io.Writer) *grid { return &grid{out: bufio.NewWriterSize(w, 64<<10)} }

// input returns the writer that takes the result, as JSON.
func (g *grid) input() io.Writer { return &result.Cells{Headings: g.start, Row: g.add} }

func (g *grid) start(headings []result.Heading) {
	for _, h := range headings {
		g.columns = append(g.columns, gridColumn{
			name:      harmless(h.Name),
			number:    result.IsNumber(h.Type),
			timestamp: strings.HasPrefix(h.Type, "timestamp"),
		})
	}
}

func (g *grid) add(row []result.Cell) error {
	g.cells = g.cells[:0]
	for i, cell := range row {
		text := cell.Text
		switch {
		case cell.Null:
			text = "NULL"
		case g.columns[i].timestamp && isPlain(text):
			text = strings.Replace(text, "T", " ", 1)
		case !isPlain(text):
			text = harmless(text)
		}
		g.cells, g.size = append(g.cells, text), g.size+len(text)
	}
	if g.settled {
		return g.printRow(g.cells)
	}
	if g.held = append(g.held, slices.Clone(g.cells)); len(g.held) > gridRows || g.size > gridBytes {
		return g.flush()
	}
	return nil
}

// flush prints all that the grid has been given.
func (g *grid) flush() error {
	if !g.settled {
		g.settle()
	}
	return g.out.Flush() // which reports any earlier failure too
}

func (g *grid) settle() {
	names, rules := make([]string, len(g.columns)), make([]string, len(g.columns))
	for i := range g.columns {
		c := &g.columns[i]
		for _, row := range g.held {
			decimals := c.decimalsOf(row[i])
			c.width, c.decimals = max(c.width, min(widthOf(row[i])-decimals, widestColumn)), max(c.decimals, decimals)
		}
		c.width = max(c.width+c.decimals, widthOf(c.name))
		names[i], rules[i] = c.name, strings.Repeat("-", c.width)
	}
	for _, line := range [][]string{names, rules} {
		_ = g.printLine(line, func(*gridColumn, string) int { return 0 })
	}
	for _, row := range g.held {
		_ = g.printRow(row)
	}
	g.held, g.settled = nil, true
}

func (c *gridColumn) decimalsOf(cell string) int {
	if point := strings.IndexByte(cell, '.'); c.number && point >= 0 {
		return len(cell) - point
	}
	return 0
}

func (g *grid) printRow(cells []string) error {
	return g.printLine(cells, func(c *gridColumn, cell string) int { return c.decimals - c.decimalsOf(cell) })
}

// printLine sets text to the left, and numbers to the right but for a margin.
func (g *grid) printLine(cells []string, margin func(*gridColumn, string) int) error {
	line, owed := g.out.AvailableBuffer(), 0 // spaces, which the end of a line goes without
	for i, cell := range cells {
		c := &g.columns[i]
		spare := max(c.width-widthOf(cell), 0)
		after := spare
		if c.number {
			after = min(max(margin(c, cell), 0), spare)
		}
		for owed += spare - after; owed > 0 && cell != ""; owed-- {
			line = append(line, ' ')
		}
		line, owed = append(line, cell...), owed+after+len("  ")
	}
	_, err := g.out.Write(append(line, '\n'))
	return err
}

// isPlain reports whether text is printable ASCII, which is harmless and as wide as it is long.
func isPlain(text string) bool {
	for i := range len(text) {
		if text[i] < ' ' || text[i] > '~' {
			return false
		}
	}
	return true
}

func widthOf(text string) int {
	if isPlain(text) {
		return len(text)
	}
	return columns(text)
}
