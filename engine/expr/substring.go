package expr

import (
	"errors"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/allot/allot/engine/vector"
)

// substringTable holds the functions that measure, search and cut strings. They count characters from 1.
func substringTable() table {
	test := func(holds func(s, part string) bool) []form {
		return []form{takes(text, text).gives(boolean, toInts(func(c *call, row int) int64 {
			return bit(holds(c.text(0, row), c.text(1, row)))
		}))}
	}
	trimmed := func(trim func(s, chars string) string) []form {
		return []form{takes(text).perhaps(text).gives(text, toSubstrings(func(c *call, row int) (string, error) {
			s, chars := c.text(0, row), c.textOr(1, row, " ")
			if err := c.allowSearch(s, len(chars)); err != nil {
				return "", err
			}
			return trim(s, chars), nil
		}))}
	}
	return table{
		"length,char_length,character_length,len": {
			takes(text).gives(integer, length),
			takes(bytea).gives(integer, octetLength),
		},
		"octet_length,strlen":   {takes(text).gives(integer, octetLength), takes(bytea).gives(integer, octetLength)},
		"ascii":                 {takes(text).gives(integer, toInts(firstCodePoint))},
		"strpos,position,instr": {takes(text, text).gives(integer, toInts(strpos))},
		"starts_with,prefix":    test(strings.HasPrefix),
		"ends_with,suffix":      test(strings.HasSuffix),
		"contains":              test(strings.Contains),
		"btrim,trim":            trimmed(strings.Trim),
		"ltrim":                 trimmed(strings.TrimLeft),
		"rtrim":                 trimmed(strings.TrimRight),
		"left":                  {takes(text, integer).gives(text, cutting(quickLeft, left))},
		"right":                 {takes(text, integer).gives(text, cutting(quickRight, right))},
		"split_part":            {takes(text, text, integer).by(failingUnlessPositive(2, cutting(quickSplitPart, splitPart)))},
		"substr,substring":      {takes(text, integer).perhaps(integer).by(failingUnlessPositive(2, cutting(quickSubstring, substring)))},
	}
}

// failingUnlessPositive builds a function that only a bad value of one argument can make fail.
func failingUnlessPositive(arg int, run routine) builder {
	return func(op Op, args []*Expr) (*Expr, error) {
		safe := arg >= len(args) || args[arg].isValue() && args[arg].Value.Ints[0] > 0
		return node(op, args[0].Type, method{run: run, fails: !safe}, args...), nil
	}
}

// eachByte times a byte is a word of eight of them.
const eachByte = 0x0101010101010101

func countChars(s string) int64 {
	if vector.IsASCII(s) {
		return int64(len(s))
	}
	return int64(utf8.RuneCountInString(s))
}

// firstChars returns the first n characters of s, or all that it has.
func firstChars(s string, n int64) string {
	if n >= int64(len(s)) {
		return s
	}
	if n = max(n, 0); vector.IsASCII(s[:n]) {
		return s[:n]
	}
	for at := range s {
		if n--; n < 0 {
			return s[:at]
		}
	}
	return s
}

func afterChars(s string, n int64) string { return s[len(firstChars(s, n)):] }

func firstCodePoint(c *call, row int) int64 {
	for _, r := range c.text(0, row) {
		return int64(r)
	}
	return 0
}

func strpos(c *call, row int) int64 {
	if before, _, found := strings.Cut(c.text(0, row), c.text(1, row)); found {
		return countChars(before) + 1
	}
	return 0
}

func left(c *call, row int) (string, error) {
	s, n := c.text(0, row), c.int(1, row)
	if n < 0 {
		n += countChars(s)
	}
	return firstChars(s, n), nil
}

func right(c *call, row int) (string, error) {
	s, n := c.text(0, row), c.int(1, row)
	if n < 0 {
		return afterChars(s, -max(n, -math.MaxInt64)), nil
	}
	return afterChars(s, countChars(s)-n), nil
}

func substring(c *call, row int) (string, error) {
	start := c.int(1, row)
	s := afterChars(c.text(0, row), max(start, 1)-1)
	if len(c.args) < 3 {
		return s, nil
	}
	length := c.int(2, row)
	if length < 0 {
		return "", errors.New("negative substring length not allowed")
	}
	if start < 1 { // the places before the first count towards the length
		length = max(length+start, 1) - 1
	}
	return firstChars(s, length), nil
}

func splitPart(c *call, row int) (string, error) {
	s, separator, n := c.text(0, row), c.text(1, row), c.int(2, row)
	switch {
	case n == 0:
		return "", errors.New("split_part: the field position must not be zero; count from 1, or back from -1")
	case separator == "" && (n == 1 || n == -1):
		return s, nil
	case separator == "":
		return "", nil
	case n < 0:
		n += int64(strings.Count(s, separator)) + 2
	}
	for field := range strings.SplitSeq(s, separator) {
		if n--; n == 0 {
			return field, nil
		}
	}
	return "", nil
}
