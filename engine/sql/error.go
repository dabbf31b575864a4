package sql

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/width"
)

// ErrUnsupported is the cause of an [Error] about SQL that is valid, but beyond this engine.
var ErrUnsupported = errors.New("not supported")

// Error is a fault in a statement, and where it is.
type Error struct {
	Offset       int // in bytes, from 0
	Line, Column int // from 1; Column counts characters
	Err          error
}

// ErrorAt places err at a position in text.
func ErrorAt(text string, at Pos, err error) *Error {
	before := text[:at]
	return &Error{
		Offset: int(at),
		Line:   1 + strings.Count(before, "\n"),
		Column: 1 + utf8.RuneCountInString(lastLine(before)),
		Err:    err,
	}
}

func (e *Error) Error() string {
	return fmt.Sprintf("line %d, column %d: %v", e.Line, e.Column, e.Err)
}

func (e *Error) Unwrap() error { return e.Err }

// excerptReach is how many characters an excerpt shows on either side of the fault.
const excerptReach = 60

// Excerpt returns two lines: the part of query around the fault, and a caret beneath it.
func (e *Error) Excerpt(query string) string {
	offset := min(max(e.Offset, 0), len(query))
	rest, _, _ := strings.Cut(query[offset:], "\n")
	before, after := []rune(lastLine(query[:offset])), []rune(strings.TrimRight(rest, "\r"))
	if len(before) > excerptReach {
		before = append([]rune("…"), before[len(before)-excerptReach:]...)
	}
	if len(after) > excerptReach {
		after = append(after[:excerptReach], '…')
	}
	var margin strings.Builder
	for _, r := range before {
		switch kind := width.LookupRune(r).Kind(); {
		case r == '\t':
			margin.WriteByte('\t')
		case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
			margin.WriteString("  ")
		default:
			margin.WriteByte(' ')
		}
	}
	return string(before) + string(after) + "\n" + margin.String() + "^"
}

func lastLine(text string) string { return text[strings.LastIndexByte(text, '\n')+1:] }
