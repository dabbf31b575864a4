package sql

import (
	"math/big"
	"strings"
	"unicode"
	"unicode/utf8"
)

type tokenKind uint8

const (
	tokenEnd      tokenKind = iota
	tokenWord               // a keyword or a bare name, in lower case
	tokenQuoted             // a "name"
	tokenString             // its value
	tokenNumber             // in decimal
	tokenSymbol             // an operator or punctuation
	tokenInvalid            // the text says why
	tokenUnclosed           // likewise, for a string, name or comment that more text could mend
)

type token struct {
	kind     tokenKind
	text     string
	pos, end Pos
}

// is reports whether t is the given keyword or symbol.
func (t token) is(text string) bool {
	return t.text == text && (t.kind == tokenWord || t.kind == tokenSymbol)
}

// lexer cuts text into tokens. A copy of it looks ahead without moving the original.
type lexer struct {
	text string
	at   int
}

func (l *lexer) rest() string { return l.text[l.at:] }

func (l *lexer) next() token {
	var t token
	closed := l.skipBlank()
	t.pos = Pos(l.at)
	if closed {
		t.kind, t.text = l.scan()
	} else {
		t.kind, t.text = l.unclosed("comment", "*/")
	}
	t.end = Pos(l.at)
	return t
}

// skipBlank passes spaces and comments. It stops at a comment that never ends, and returns false.
func (l *lexer) skipBlank() bool {
	for {
		l.take(isBlank)
		switch rest := l.rest(); {
		case strings.HasPrefix(rest, "--"):
			l.take(func(r rune) bool { return r != '\n' && r != '\r' })
		case strings.HasPrefix(rest, "/*"):
			length := commentLength(rest)
			if length == 0 {
				return false
			}
			l.at += length
		default:
			return true
		}
	}
}

// commentLength measures the block comment that starts s, in which others may nest. It is 0 if unclosed.
func commentLength(s string) int {
	depth := 0
	for i := 0; i+1 < len(s); i++ {
		switch s[i : i+2] {
		case "/*":
			depth++
			i++
		case "*/":
			depth--
			i++
		}
		if depth == 0 {
			return i + 1
		}
	}
	return 0
}

// take passes and returns the characters that satisfy is.
func (l *lexer) take(is func(rune) bool) string {
	rest := l.rest()
	taken := rest[:len(rest)-len(strings.TrimLeftFunc(rest, is))]
	l.at += len(taken)
	return taken
}

// skip passes prefix if it comes next.
func (l *lexer) skip(prefix string) bool {
	found := strings.HasPrefix(l.rest(), prefix)
	if found {
		l.at += len(prefix)
	}
	return found
}

func (l *lexer) scan() (tokenKind, string) {
	rest := l.rest()
	first, size := utf8.DecodeRuneInString(rest)
	second, _ := utf8.DecodeRuneInString(rest[size:])
	switch {
	case rest == "":
		return tokenEnd, ""
	case l.skip("'"):
		return l.quoted(tokenString, "'")
	case l.skip(`"`):
		return l.quoted(tokenQuoted, `"`)
	case l.skip("E'") || l.skip("e'"):
		return l.escaped()
	case first == '$':
		return l.dollarQuoted()
	case isDigit(first) || first == '.' && isDigit(second):
		return l.number()
	case isNamePart(first):
		return tokenWord, strings.ToLower(l.take(isNamePart))
	}
	// Longest first. Some are here only to be refused by name.
	for _, symbol := range [...]string{"!~*", "->>", "::", "<=", ">=", "<>", "!=", "==", "||", "!~", "~*", "<<", ">>", "->", "//", "**"} {
		if l.skip(symbol) {
			return tokenSymbol, symbol
		}
	}
	l.at += size
	if strings.ContainsRune("‘’“”`", first) {
		return tokenInvalid, rest[:size] + ` is not a quote in SQL; write 'text' or "name"`
	}
	return tokenSymbol, rest[:size]
}

func (l *lexer) number() (tokenKind, string) {
	start := l.at
	if l.skip("0x") || l.skip("0o") || l.skip("0b") {
		const longest = 130 // 128 binary digits
		if l.take(isNamePart); l.at-start <= longest {
			if n, ok := new(big.Int).SetString(l.text[start:l.at], 0); ok {
				return tokenNumber, n.String()
			}
		}
		return tokenInvalid, "this is not a number"
	}
	l.digits()
	if l.skip(".") {
		l.digits()
	}
	if exponent := *l; exponent.skip("e") || exponent.skip("E") {
		_ = exponent.skip("+") || exponent.skip("-")
		if exponent.take(isDigit) != "" {
			*l = exponent
		}
	}
	if l.take(func(r rune) bool { return isNamePart(r) || r == '.' }) != "" {
		return tokenInvalid, "this is not a number; a name that starts with a digit needs double quotes"
	}
	return tokenNumber, strings.ReplaceAll(l.text[start:l.at], "_", "")
}

// digits passes digits, and single underscores between them.
func (l *lexer) digits() {
	for l.take(isDigit) != "" {
		if rest := l.rest(); len(rest) > 1 && rest[0] == '_' && isDigit(rune(rest[1])) {
			l.at++
		}
	}
}

func isBlank(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' }

func isDigit(r rune) bool { return '0' <= r && r <= '9' }

func isNamePart(r rune) bool {
	return r == '_' || r == '$' || unicode.IsLetter(r) || unicode.IsNumber(r) || unicode.IsMark(r)
}
