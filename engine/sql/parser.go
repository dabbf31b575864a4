// Package sql parses queries in PostgreSQL's dialect. It knows no tables, types or functions: it makes
// a tree in which every part has its position, or an [Error] that says where and why it could not.
// It takes time in proportion to the text, and bounds the depth of the tree. Start reading at [Parse].
package sql

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

// The limits of one statement.
const (
	MaxLength = 4 << 20 // bytes of text
	MaxDepth  = 500     // expressions and subqueries inside one another
	MaxChain  = 10_000  // operators each applied to the result of the last, or conditions of one AND or OR
	MaxTables = 1000    // uses of tables and subqueries in FROM
)

// Parse parses one statement, which may end with a semicolon. Its errors are of type [*Error].
func Parse(text string) (*Statement, error) {
	if len(text) > MaxLength {
		return nil, ErrorAt(text, 0, fmt.Errorf("the query has %d bytes, and the limit is %d", len(text), MaxLength))
	}
	for i, r := range text {
		if r == utf8.RuneError && !strings.HasPrefix(text[i:], string(utf8.RuneError)) {
			return nil, ErrorAt(text, Pos(i), errors.New("the query is not valid UTF-8"))
		}
	}
	p := parser{lexer: lexer{text: text}, named: map[string][]*With{}}
	p.advance()
	s := p.statement()
	if p.err != nil {
		return nil, p.err
	}
	return s, nil
}

// parser descends recursively. After its first error it sees only the end of the text, so every rule
// soon returns, and none needs to check.
type parser struct {
	lexer lexer
	token token // the next to be parsed
	err   *Error

	depth  int // of the rule being parsed
	height int // of the tallest chain of operators so far, in the expression being parsed
	tables int

	named  map[string][]*With // the WITH queries in scope, the innermost last
	stored []*Table
}

func (p *parser) statement() *Statement {
	s := &Statement{Text: p.lexer.text}
	switch {
	case p.token.kind == tokenEnd:
		p.fail(p.token.pos, "the query is empty")
	case p.accept("explain"):
		s.Explain, s.Analyze = true, p.explainOptions()
	case p.accept("describe") || p.accept("desc"):
		s.Describe = true
	}
	if s.Describe && !p.atQuery() && !p.token.is("(") {
		s.Query = &Query{Body: p.wholeTable()}
	} else {
		s.Query = p.query()
	}
	ended := false
	for p.accept(";") {
		ended = true
	}
	switch {
	case p.token.kind == tokenEnd:
	case ended:
		p.fail(p.token.pos, "this is a second statement; send one at a time")
	default:
		p.expected("the end of the query")
	}
	s.stored = p.stored
	return s
}

func (p *parser) explainOptions() (analyze bool) {
	acceptAnalyze := func() bool { return p.accept("analyze") || p.accept("analyse") }
	if next := p.peek(); !p.token.is("(") || next.is("(") || startsQuery(next) {
		return acceptAnalyze()
	}
	p.advance()
	for more := true; more; more = p.accept(",") {
		if !acceptAnalyze() {
			p.unsupported(p.token.pos, "an option of EXPLAIN other than ANALYZE")
		}
		analyze = p.accept("true") || p.accept("on") || !p.accept("false") && !p.accept("off")
	}
	p.expect(")")
	return analyze
}

// advance returns the current token and moves to the next.
func (p *parser) advance() token {
	passed := p.token
	p.token = p.lexer.next()
	if p.token.kind == tokenInvalid || p.token.kind == tokenUnclosed {
		p.fail(p.token.pos, "%s", p.token.text)
	}
	return passed
}

// peek returns the token after the current one.
func (p *parser) peek() token {
	ahead := p.lexer
	return ahead.next()
}

// at reports whether the given keywords or symbols come next.
func (p *parser) at(texts ...string) bool {
	if !p.token.is(texts[0]) {
		return false
	}
	ahead := p.lexer
	for _, text := range texts[1:] {
		if !ahead.next().is(text) {
			return false
		}
	}
	return true
}

// accept passes the given keywords or symbols if all of them come next.
func (p *parser) accept(texts ...string) bool {
	if !p.at(texts...) {
		return false
	}
	for range texts {
		p.advance()
	}
	return true
}

func (p *parser) expect(text string) {
	switch {
	case p.accept(text):
	case isNamePart(rune(text[0])):
		p.expected(strings.ToUpper(text))
	default:
		p.expected(`"` + text + `"`)
	}
}

func (p *parser) atName() bool {
	return p.token.kind == tokenQuoted || p.token.kind == tokenWord && !isReserved(p.token.text)
}

func (p *parser) name() Ident {
	if !p.atName() {
		p.expectedName("a name")
	}
	return p.label()
}

// label parses a name where even a reserved word can be nothing else: after AS or a dot.
func (p *parser) label() Ident {
	if p.token.kind != tokenWord && p.token.kind != tokenQuoted {
		p.expectedName("a name")
	}
	t := p.advance()
	return Ident{t.pos, t.text}
}

// list parses one or more items with commas between them.
func list[T any](p *parser, item func() T) []T {
	items := []T{item()}
	for p.accept(",") {
		items = append(items, item())
	}
	return items
}

// enclosed parses something in parentheses.
func enclosed[T any](p *parser, inside func() T) T {
	p.expect("(")
	defer p.expect(")")
	return inside()
}

func (p *parser) names() []Ident {
	return enclosed(p, func() []Ident { return list(p, p.name) })
}

// descend counts a level of recursion, until ascend.
func (p *parser) descend() {
	if p.depth++; p.depth > MaxDepth {
		p.fail(p.token.pos, "the query nests more than %d levels deep", MaxDepth)
	}
}

func (p *parser) ascend() { p.depth-- }

func (p *parser) fail(at Pos, format string, args ...any) {
	if p.err == nil {
		p.err = ErrorAt(p.lexer.text, at, fmt.Errorf(format, args...))
	}
	p.lexer.at = len(p.lexer.text)
	p.token = p.lexer.next()
}

func (p *parser) unsupported(at Pos, what string) { p.fail(at, "%s is %w", what, ErrUnsupported) }

// refuse reports that something is not supported, if the keywords that start it come next.
func (p *parser) refuse(what string, texts ...string) {
	if p.at(texts...) {
		p.unsupported(p.token.pos, what)
	}
}

func (p *parser) expected(what string) {
	p.fail(p.token.pos, "syntax error: expected %s, found %s", what, p.found())
}

// expectedName is expected, for a place where the user may have meant the current token as a name.
func (p *parser) expectedName(what string) {
	hint := ""
	switch p.token.kind {
	case tokenWord:
		hint = ", which needs double quotes to be a name"
	case tokenString:
		hint = "; names take double quotes"
	default:
	}
	p.fail(p.token.pos, "syntax error: expected %s, found %s%s", what, p.found(), hint)
}

// found describes the current token as the user wrote it.
func (p *parser) found() string {
	written := p.lexer.text[p.token.pos:p.token.end]
	switch {
	case p.token.kind == tokenEnd:
		return "the end of the query"
	case p.token.kind == tokenString || p.token.kind == tokenQuoted:
		return fmt.Sprintf("%.40s", written)
	case p.token.kind == tokenWord && isReserved(p.token.text):
		return strings.ToUpper(written)
	}
	return fmt.Sprintf("%.40q", written)
}
