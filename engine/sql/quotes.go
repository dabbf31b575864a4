package sql

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

func (l *lexer) unclosed(what, closer string) (tokenKind, string) {
	l.at = len(l.text)
	return tokenUnclosed, fmt.Sprintf("this %s has no closing %s", what, closer)
}

// quoted scans the rest of a string or a name, in which a doubled quote stands for one.
func (l *lexer) quoted(kind tokenKind, quote string) (tokenKind, string) {
	start := l.at
	for more := true; more; more = l.skip(quote) {
		length := strings.Index(l.rest(), quote)
		if length < 0 {
			return l.unclosed("quotation", quote)
		}
		l.at += length + 1
	}
	value := strings.ReplaceAll(l.text[start:l.at-1], quote+quote, quote)
	if kind == tokenQuoted && value == "" {
		return tokenInvalid, "a name cannot be empty; the empty string is ''"
	}
	return kind, value
}

// dollarQuoted scans $$text$$ or $tag$text$tag$.
func (l *lexer) dollarQuoted() (tokenKind, string) {
	start := l.at
	l.at++
	if l.take(isDigit) != "" {
		return tokenInvalid, "parameters are not supported; write the value in the query"
	}
	l.take(func(r rune) bool { return r != '$' && isNamePart(r) })
	if !l.skip("$") {
		return tokenInvalid, "a name cannot start with $ unless it is in double quotes"
	}
	tag := l.text[start:l.at]
	value, _, closed := strings.Cut(l.rest(), tag)
	if !closed {
		return l.unclosed("quotation", tag)
	}
	l.at += len(value) + len(tag)
	return tokenString, value
}

// escaped scans the rest of an E'…' string.
func (l *lexer) escaped() (tokenKind, string) {
	var value []byte
	valid := true
	for l.rest() != "" {
		switch {
		case l.skip("''"):
			value = append(value, '\'')
		case l.skip("'"):
			if !valid || !utf8.Valid(value) {
				return tokenInvalid, "an escape in this string does not make a character of UTF-8"
			}
			return tokenString, string(value)
		case l.skip(`\`):
			text, ok := l.escape()
			value, valid = append(value, text...), valid && ok
		default:
			value = append(value, l.text[l.at])
			l.at++
		}
	}
	return l.unclosed("quotation", "'")
}

// escape scans what follows a backslash.
func (l *lexer) escape() (text string, ok bool) {
	switch {
	case l.rest() == "":
		return "", false
	case l.skip("u"):
		r, digits := l.code(16, 4)
		if utf16.IsSurrogate(r) && l.skip(`\u`) {
			low, _ := l.code(16, 4)
			r = utf16.DecodeRune(r, low)
			return string(r), r != utf8.RuneError
		}
		return string(r), digits == 4 && utf8.ValidRune(r)
	case l.skip("U"):
		r, digits := l.code(16, 8)
		return string(r), digits == 8 && utf8.ValidRune(r)
	case l.skip("x"):
		if b, digits := l.code(16, 2); digits > 0 {
			return string([]byte{byte(b)}), true
		}
		return "x", true
	}
	if b, digits := l.code(8, 3); digits > 0 {
		return string([]byte{byte(b)}), true
	}
	text = l.rest()[:1]
	l.at++
	if i := strings.Index("bfnrt", text); i >= 0 {
		text = "\b\f\n\r\t"[i : i+1]
	}
	return text, true
}

// code scans a number of up to most digits.
func (l *lexer) code(base, most int) (value rune, digits int) {
	for digits = min(most, len(l.rest())); digits > 0; digits-- {
		if n, err := strconv.ParseUint(l.rest()[:digits], base, 31); err == nil {
			l.at += digits
			return rune(n), digits
		}
	}
	return 0, 0
}
