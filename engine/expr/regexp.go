package expr

import (
	"cmp"
	"fmt"
	"regexp"
	"regexp/syntax"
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
	size          int    // of its program
	needed        string // is in every text that matches
	tree          *syntax.Regexp
	program       *syntax.Prog // of a constant, for which an automaton pays
}

func compileRegexp(op Op, source, flags string) (*expression, error) {
	if len(source) > maxPatternBytes {
		return nil, errLongPattern
	}
	modes := []string{"(?s)"}
	if op == "~*" {
		modes = append(modes, "(?i)")
	}
	for _, flag := range flags {
		mode, known := map[rune]string{'i': "(?i)", 'c': "(?-i)", 's': "(?s-m)", 'm': "(?m-s)", 'n': "(?m-s)"}[flag]
		if !known && (flag != 'g' || op != "regexp_replace") {
			return nil, fmt.Errorf("%s has no flag %q; the flags are i, c, s, m and n, and g to replace every match", op, flag)
		}
		modes = append(modes, mode)
	}
	whole := strings.Join(modes, "") + source
	tree, err := syntax.Parse(whole, syntax.Perl)
	if err != nil {
		return nil, fmt.Errorf("invalid regular expression %.100q: %w", source, err)
	}
	size := programSize(tree)
	if size > 2*maxPatternBytes {
		return nil, fmt.Errorf("the regular expression %.100q is too large once its repeats are written out; lower their counts", source)
	}
	compiled, err := regexp.Compile(whole)
	return &expression{Regexp: compiled, source: source, flags: flags, size: size, needed: neededText(tree), tree: tree}, err
}

// programSize is about how many instructions a regular expression compiles to.
func programSize(re *syntax.Regexp) int {
	size := 1
	if re.Op == syntax.OpLiteral {
		size = len(re.Rune)
	}
	for _, sub := range re.Sub {
		size += programSize(sub)
	}
	return size * max(1, re.Min, re.Max)
}

// neededText returns the longest plain text that every match contains. Looking for that rules a
// text out at a small part of the cost of a match.
func neededText(re *syntax.Regexp) (longest string) {
	switch {
	case re.Op == syntax.OpLiteral && re.Flags&syntax.FoldCase == 0:
		return string(re.Rune)
	case re.Op == syntax.OpConcat || re.Op == syntax.OpCapture || re.Op == syntax.OpPlus:
		for _, sub := range re.Sub {
			if text := neededText(sub); len(text) > len(longest) {
				longest = text
			}
		}
	}
	return longest
}

// verdict is a quick answer to whether s matches, which may be undecided.
func (c *call) verdict(re *expression, s string) state {
	switch {
	case !strings.Contains(s, re.needed):
		return unmatched
	case re.program == nil:
		return undecided
	case c.automaton == nil:
		c.automaton = newAutomaton(re.program)
	}
	return c.automaton.verdict(s)
}

// firstMatch returns the places of a match and its groups, or nil.
func (c *call) firstMatch(re *expression, s string) []int {
	if c.verdict(re, s) == unmatched {
		return nil
	}
	return re.FindStringSubmatchIndex(s)
}

// regexpOf returns the regular expression of a row.
type regexpOf func(c *call, row int) (*expression, error)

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
		if re.program, err = syntax.Compile(re.tree.Simplify()); err != nil {
			return nil, err
		}
		run := makeRoutine(func(c *call, row int) (*expression, error) { return re, c.allowSearch(c.text(0, row), re.size) })
		return node(op, vector.Of(result), method{run: run}, args...), nil
	}
}

// varyingRegexp compiles a row's regular expression whenever it differs from that of the row before.
func varyingRegexp(flagsAt int) regexpOf {
	return func(c *call, row int) (_ *expression, err error) {
		source, flags := c.text(1, row), c.textOr(flagsAt, row, "")
		if c.regexp == nil || c.regexp.source != source || c.regexp.flags != flags {
			c.regexp, err = compileRegexp(c.expr.Op, source, flags)
			if err = cmp.Or(err, c.evaluator.interruption()); err != nil {
				return nil, err
			}
		}
		return c.regexp, c.allowSearch(c.text(0, row), c.regexp.size)
	}
}

func matchRegexp(of regexpOf) routine {
	return tryInts(func(c *call, row int) (int64, error) {
		re, err := of(c, row)
		if err != nil {
			return 0, err
		}
		s := c.text(0, row)
		verdict := c.verdict(re, s)
		return bit(verdict == matched || verdict == undecided && re.MatchString(s)), nil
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
		part, _ := group(s, c.firstMatch(re, s), c.intOr(2, row, 0))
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
		part, found := group(s, c.firstMatch(re, s), int64(min(re.NumSubexp(), 1)))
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
		s, copied := c.text(0, row), 0
		matches, err := c.matchesToReplace(re, s)
		if err != nil {
			return nil, err
		}
		for _, match := range matches {
			if dst, err = c.expand(append(dst, s[copied:match[0]]...), c.text(2, row), s, match); err != nil {
				return nil, err
			}
			copied = match[1]
		}
		return append(dst, s[copied:]...), nil
	})
}

func (c *call) matchesToReplace(re *expression, s string) ([][]int, error) {
	if c.verdict(re, s) == unmatched {
		return nil, nil
	}
	if !strings.Contains(re.flags, "g") {
		return re.FindAllStringSubmatchIndex(s, 1), nil
	}
	const bytesPerMatch = 64 // the list of matches counts towards the limit too
	if err := c.admit(int64(len(s)), bytesPerMatch*(1+re.NumSubexp())); err != nil {
		return nil, err
	}
	// Each match may search to the end of s, so a long list is asked for in ever larger attempts.
	for most := 1 + int(c.evaluator.mostSteps)/(1+len(s)*re.size); ; most *= 2 {
		if matches := re.FindAllStringSubmatchIndex(s, most); len(matches) < most {
			return matches, nil
		}
		if err := c.evaluator.interruption(); err != nil {
			return nil, err
		}
	}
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
