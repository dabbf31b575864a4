package sql

import (
	"slices"
	"strings"
)

// Split cuts a script at the semicolons that are outside quotes and comments. It returns the statements
// that they end, without the semicolons or the empty ones, and the unfinished rest, which is "" if it
// holds only spaces and finished comments.
func Split(script string) (statements []string, rest string) {
	l := lexer{text: script}
	start, empty := Pos(0), true
	for t := l.next(); t.kind != tokenEnd; t = l.next() {
		if !t.is(";") {
			empty = false
			continue
		}
		if !empty {
			statements = append(statements, strings.TrimSpace(script[start:t.pos]))
		}
		start, empty = t.end, true
	}
	if empty {
		return statements, ""
	}
	return statements, strings.TrimLeftFunc(script[start:], isBlank)
}

// Files returns the distinct paths that a statement reads with FROM 'path', or nil if it does not parse.
func Files(text string) []string { return storedNames(text, true) }

// Tables returns the distinct tables that a statement reads, or nil if it does not parse.
// The names that WITH gives are not among them.
func Tables(text string) []string { return storedNames(text, false) }

func storedNames(text string, isPath bool) (names []string) {
	s, err := Parse(text)
	if err != nil {
		return nil
	}
	for _, t := range s.stored {
		if t.IsPath == isPath && !slices.Contains(names, t.Name) {
			names = append(names, t.Name)
		}
	}
	return names
}

// Quote returns a name as a query must write it: in double quotes, unless it needs none.
func Quote(name string) string {
	l := lexer{text: name}
	if t := l.next(); t.kind == tokenWord && t.text == name && !isReserved(name) {
		return name
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}
