// Package csvfile reads CSV as people save it, or says at which line it cannot. [Scan] goes through
// a whole file to find its dialect, its header and the type of each column, so that no later value
// comes as a surprise. [Layout.Read] then decodes any columns of any segment. Start reading at [Scan].
package csvfile

import (
	"fmt"

	"github.com/allot/allot/engine/vector"
)

// Layout is what [Scan] learned of a file. It is safe for concurrent use.
type Layout struct {
	Names []string      // distinct, whatever their case, and not empty
	Types []vector.Type // of kind Null for a column with no value, which can be read as any type
	// Notes say why each column of text is not numbers or dates, for a user who expected those.
	// They are empty for other columns.
	Notes    []string
	Segments []Segment

	shape
	size    int64
	formats []format
}

// Segment is a run of rows that can be read on its own.
type Segment struct {
	Rows int

	offset int64
	line   int
}

// Error is a place in a file that cannot be read.
type Error struct {
	Line   int // from 1
	Column int // the number of the field, from 1
	Cause  string
}

func (e *Error) Error() string {
	return fmt.Sprintf("line %d, column %d: %s", e.Line, e.Column, e.Cause)
}
