package expr

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/allot/allot/engine/vector"
)

func regexpTable() table {
	pair := takes(text, text)
	return table{
		"regexp_like,regexp_matches": {pair.perhaps(text).by(withRegexp(boolean, 2, matchRegexp))},
		"~":                          {pair.by(withRegexp(boolean, 2, matchRegexp))},
		"~*":                         {pair.by(withRegexp(boolean, 2, matchRegexp))},
		"regexp_replace":             {takes(text, text, text).perhaps(text).by(withRegexp(text, 3, replaceRegexp))},
		"regexp_extract":             {pair.perhaps(integer).by(withRegexp(text, 3, extractRegexp))},
		"substr,substring":           {pair.by(withRegexp(text, 2, substringRegexp))},
	}
}

// expression is a compiled regular expression, with what it was compiled from.
type expression struct {
	*regexp.Regexp
	source, flags string
}

func compileRegexp(op Op, source, flags string) (expression, error) {
	if len(source) > maxPatternBytes {
		return expression{}, errLongPattern
	}
	modes := []string{"(?s)"}
	if op == "~*" {
		modes = append(modes, "(?i)")
	}
	for _, flag := range flags {
		mode, known := map[rune]string{'i': "(?i)", 'c': "(?-i)", 's': "(?s-m)", 'm': "(?m-s)", 'n': "(?m-s)"}[flag]
		if !known && (flag != 'g' || op != "regexp_replace") {
			return expression{}, fmt.Errorf("%s has no flag %q; the flags are i, c, s, m and n, and g to replace every match", op, flag)
		}
		modes = append(modes, mode)
	}
	compiled, err := regexp.Compile(strings.Join(modes, "") + source)
	if err != nil {
		return expression{}, fmt.Errorf("invalid regular expression %.100q: %w", source, err)
	}
	return expression{Regexp: compiled, source: source, flags: flags}, nil
}

// regexpOf returns the regular expression of a row.
type regexpOf func(c *call, row int) (expression, error)

// withRegexp builds a function whose second argument is a regular expression. A constant one is
// compiled once, here.
func withRegexp(result vector.Kind, flagsAt int, makeRoutine func(regexpOf) routine) builder {
	return func(op Op, args []*Expr) (*Expr, error) {
		flags := textConst("")
		if flagsAt < len(args) {
			flags = args[flagsAt]
		}
		if !args[1].isValue() || !flags.isValue() {
			return node(op, vector.Of(result), method{run: makeRoutine(varyingRegexp(flagsAt)), fails: true}, args...), nil
		}
		re, err := compileRegexp(op, args[1].Value.Strings[0], flags.Value.Strings[0])
		if err != nil {
			return nil, err
		}
		run := makeRoutine(func(*call, int) (expression, error) { return re, nil })
		return node(op, vector.Of(result), method{run: run}, args...), nil
	}
}

// varyingRegexp compiles a row's regular expression whenever it differs from that of the row before.
func varyingRegexp(flagsAt int) regexpOf {
	return func(c *call, row int) (_ expression, err error) {
		source, flags := c.text(1, row), c.textOr(flagsAt, row, "")
		if c.regexp.Regexp == nil || c.regexp.source != source || c.regexp.flags != flags {
			c.regexp, err = compileRegexp(c.expr.Op, source, flags)
		}
		return c.regexp, err
	}
}

func matchRegexp(of regexpOf) routine {
	return tryInts(func(c *call, row int) (int64, error) {
		re, err := of(c, row)
		return bit(err == nil && re.MatchString(c.text(0, row))), err
	})
}

// group returns a group of a match, and whether it took part.
func group(s string, match []int, n int64) (string, bool) {
	if n < 0 || n >= int64(len(match)/2) || match[2*n] < 0 {
		return "", false
	}
	return s[match[2*n]:match[2*n+1]], true
}

// extractRegexp gives an empty string where nothing matches, as in DuckDB.
func extractRegexp(of regexpOf) routine {
	return toSubstrings(func(c *call, row int) (string, error) {
		re, err := of(c, row)
		if err != nil {
			return "", err
		}
		s := c.text(0, row)
		part, _ := group(s, re.FindStringSubmatchIndex(s), c.intOr(2, row, 0))
		return part, nil
	})
}

// substringRegexp gives the first group, or the whole match if there is none, or else NULL.
func substringRegexp(of regexpOf) routine {
	return toSubstrings(func(c *call, row int) (string, error) {
		re, err := of(c, row)
		if err != nil {
			return "", err
		}
		s := c.text(0, row)
		part, found := group(s, re.FindStringSubmatchIndex(s), int64(min(re.NumSubexp(), 1)))
		if !found {
			c.out.SetNull(row)
		}
		return part, nil
	})
}

func replaceRegexp(of regexpOf) routine {
	return toStrings(func(dst []byte, c *call, row int) ([]byte, error) {
		re, err := of(c, row)
		if err != nil {
			return nil, err
		}
		s, most, copied := c.text(0, row), 1, 0
		if strings.Contains(re.flags, "g") {
			const bytesPerMatch = 64 // the list of matches counts towards the limit too
			if err := c.admit(int64(len(s)), bytesPerMatch*(1+re.NumSubexp())); err != nil {
				return nil, err
			}
			most = -1
		}
		for _, match := range re.FindAllStringSubmatchIndex(s, most) {
			if dst, err = c.expand(append(dst, s[copied:match[0]]...), c.text(2, row), s, match); err != nil {
				return nil, err
			}
			copied = match[1]
		}
		return append(dst, s[copied:]...), nil
	})
}

// expand appends a replacement, in which \1 to \9 are groups, \& and \0 the whole match and \\ a backslash.
func (c *call) expand(dst []byte, replacement, s string, match []int) ([]byte, error) {
	for replacement != "" {
		part, used := replacement[:1], 1
		if part == `\` && len(replacement) > 1 {
			switch next := replacement[1]; {
			case next == '\\':
				used = 2
			case next == '&':
				part, used = s[match[0]:match[1]], 2
			case '0' <= next && next <= '9':
				part, _ = group(s, match, int64(next-'0'))
				used = 2
			}
		}
		if err := c.admit(1, len(dst)+len(part)); err != nil {
			return nil, err
		}
		dst, replacement = append(dst, part...), replacement[used:]
	}
	return dst, nil
}
