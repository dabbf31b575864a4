package expr

import (
	"crypto/md5"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/allot/allot/engine/vector"
)

// textTable holds the functions that make new strings.
func textTable() table {
	mapped := func(f func(dst []byte, s string) []byte) routine {
		return toStrings(func(dst []byte, c *call, row int) ([]byte, error) { return f(dst, c.text(0, row)), nil })
	}
	return table{
		"lower,lcase": {takes(text).gives(text, recasing('A', mapped(appendLower)))},
		"upper,ucase": {takes(text).gives(text, recasing('a', mapped(appendUpper)))},
		"initcap":     {takes(text).gives(text, mapped(appendCapitalized))},
		"reverse":     {takes(text).gives(text, mapped(appendReversed))},
		"md5":         {takes(text).gives(text, mapped(appendMD5)), takes(bytea).gives(text, mapped(appendMD5))},
		"chr":         {takes(integer).tries(text, toStrings(chr))},
		"repeat":      {takes(text, integer).tries(text, toStrings(repeat))},
		"lpad":        {takes(text, integer).perhaps(text).tries(text, toStrings(pad))},
		"rpad":        {takes(text, integer).perhaps(text).tries(text, toStrings(pad))},
		"replace":     {takes(text, text, text).gives(text, toStrings(replace))},
		"overlay":     {takes(text, text, integer).perhaps(integer).tries(text, toStrings(overlay))},
		"translate":   {takes(text, text, text).tries(text, toStrings(translate))},
		"||": {
			takes(text, text).gives(text, concatenate),
			takes(bytea, bytea).gives(bytea, concatenate),
			takes(anything, anything).by(asTexts(method{run: concatenate})),
		},
		"concat":    {takes(anything).andMore().by(asTexts(method{run: toStrings(concat), nulls: lenient}))},
		"concat_ws": {takes(text, anything).andMore().by(asTexts(method{run: concatWithSeparator, nulls: lenient}))},
	}
}

func asTexts(m method) builder {
	return func(op Op, args []*Expr) (*Expr, error) {
		args, err := castAll(args, vector.Of(text))
		if err != nil {
			return nil, err
		}
		return node(op, vector.Of(text), m, args...), nil
	}
}

func appendLower(dst []byte, s string) []byte { return appendCased(dst, s, 'A', unicode.ToLower) }
func appendUpper(dst []byte, s string) []byte { return appendCased(dst, s, 'a', unicode.ToUpper) }

// appendCased changes the case of s.
func appendCased(dst []byte, s string, first uint64, change func(rune) rune) []byte {
	if !vector.IsASCII(s) {
		for _, r := range s {
			dst = utf8.AppendRune(dst, change(r))
		}
		return dst
	}
	dst = append(dst, s...)
	flipLetters(dst[len(dst)-len(s):], first)
	return dst
}

// flipLetters changes the case of ASCII text, by one bit of the 26 letters from first.
func flipLetters(rest []byte, first uint64) {
	for ; len(rest) >= 8; rest = rest[8:] {
		w := binary.NativeEndian.Uint64(rest) & (eachByte * 127) // so that what a NULL row holds carries into no other
		// Adding 128 - n sets the top bit of the bytes from n up.
		letters := (w + eachByte*(128-first)) &^ (w + eachByte*(128-first-26)) & (eachByte * 128)
		binary.NativeEndian.PutUint64(rest, w^letters>>2)
	}
	for i, b := range rest {
		rest[i] = b ^ byte(bit(b-byte(first) < 26))<<5
	}
}

func appendCapitalized(dst []byte, s string) []byte {
	change := unicode.ToUpper
	for _, r := range s {
		dst = utf8.AppendRune(dst, change(r))
		if change = unicode.ToUpper; unicode.IsLetter(r) || unicode.IsDigit(r) {
			change = unicode.ToLower
		}
	}
	return dst
}

func appendReversed(dst []byte, s string) []byte {
	for s != "" {
		_, size := utf8.DecodeLastRuneInString(s)
		dst, s = append(dst, s[len(s)-size:]...), s[:len(s)-size]
	}
	return dst
}

func appendMD5(dst []byte, s string) []byte {
	sum := md5.Sum([]byte(s))
	return hex.AppendEncode(dst, sum[:])
}

func chr(dst []byte, c *call, row int) ([]byte, error) {
	n := c.int(0, row)
	if n < 1 || n > unicode.MaxRune || !utf8.ValidRune(rune(n)) {
		return nil, fmt.Errorf("chr: %d is not the code point of a character", n)
	}
	return utf8.AppendRune(dst, rune(n)), nil
}

func repeat(dst []byte, c *call, row int) ([]byte, error) {
	return c.appendRepeated(dst, c.text(0, row), c.int(1, row))
}

func (c *call) appendRepeated(dst []byte, s string, times int64) ([]byte, error) {
	if err := c.admit(times, len(s)); err != nil || times <= 0 || s == "" {
		return dst, err
	}
	start, end := len(dst), len(dst)+len(s)*int(times)
	for dst = append(slices.Grow(dst, end-start), s...); len(dst) < end; {
		dst = append(dst, dst[start:min(len(dst), start+end-len(dst))]...)
	}
	return dst, nil
}

// pad is lpad and rpad, which also cut a string that is too long.
func pad(dst []byte, c *call, row int) ([]byte, error) {
	length, fill := max(c.int(1, row), 0), c.textOr(2, row, " ")
	s := firstChars(c.text(0, row), length)
	missing, fillLength := length-countChars(s), countChars(fill)
	if fill == "" {
		return append(dst, s...), nil
	}
	before, after := s, ""
	if c.expr.Op == "lpad" {
		before, after = "", s
	}
	dst, err := c.appendRepeated(append(dst, before...), fill, missing/fillLength)
	return append(append(dst, firstChars(fill, missing%fillLength)...), after...), err
}

func replace(dst []byte, c *call, row int) ([]byte, error) {
	s, from, to := c.text(0, row), c.text(1, row), c.text(2, row)
	for from != "" {
		before, after, found := strings.Cut(s, from)
		if !found {
			break
		}
		if err := c.admit(1, len(dst)+len(to)); err != nil {
			return nil, err
		}
		dst, s = append(append(dst, before...), to...), after
	}
	return append(dst, s...), nil
}

func overlay(dst []byte, c *call, row int) ([]byte, error) {
	s, part, start := c.text(0, row), c.text(1, row), c.int(2, row)
	length := c.intOr(3, row, countChars(part))
	if start < 1 || length < 0 {
		return nil, fmt.Errorf("overlay needs a start from 1 and a length from 0, not %d and %d", start, length)
	}
	before := firstChars(s, start-1)
	return append(append(append(dst, before...), part...), afterChars(s[len(before):], length)...), nil
}

func translate(dst []byte, c *call, row int) ([]byte, error) {
	from, to := c.text(1, row), c.text(2, row)
	if len(from)+len(to) > maxPatternBytes {
		return nil, errLongPattern
	}
	if err := c.allowSearch(c.text(0, row), len(from)); err != nil {
		return nil, err
	}
	for char := range strings.SplitSeq(c.text(0, row), "") {
		if before, _, found := strings.Cut(from, char); found {
			char = firstChars(afterChars(to, countChars(before)), 1)
		}
		dst = append(dst, char...)
	}
	return dst, nil
}

func concat(dst []byte, c *call, row int) ([]byte, error) { return c.join(dst, c.args, "", row) }

func concatWithSeparator(c *call) error {
	c.addNulls(c.args[0].Nulls)
	return c.makeStrings(func(dst []byte, c *call, row int) ([]byte, error) {
		return c.join(dst, c.args[1:], c.text(0, row), row)
	})
}

// join passes over NULLs.
func (c *call) join(dst []byte, parts []*vector.Vector, separator string, row int) ([]byte, error) {
	before := ""
	for _, part := range parts {
		if part.IsNull(row) {
			continue
		}
		if err := c.admit(1, len(dst)+len(part.Strings[row])); err != nil {
			return nil, err
		}
		if before != "" {
			dst = append(dst, before...)
		}
		dst, before = append(dst, part.Strings[row]...), separator
	}
	return dst, nil
}
