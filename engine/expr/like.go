package expr

import (
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/allot/allot/engine/vector"
)

func likeTable() table {
	like := []form{takes(text, text).perhaps(text).by(buildLike)}
	return table{"like": like, "ilike": like}
}

const defaultEscape = `\`

func buildLike(op Op, args []*Expr) (*Expr, error) {
	fold := op == OpILike
	if !all(args[1:], (*Expr).isValue) {
		return node(op, vector.Of(boolean), method{fails: true, run: tryInts(func(c *call, row int) (int64, error) {
			p, err := compileLike(c.text(1, row), c.textOr(2, row, defaultEscape), fold)
			if err == nil {
				err = c.allowSearch(c.text(0, row), p.retried())
			}
			return bit(err == nil && p.matches(c.folded(row, fold))), err
		})}, args...), nil
	}
	escape := defaultEscape
	if len(args) > 2 {
		escape = args[2].Value.Strings[0]
	}
	p, err := compileLike(args[1].Value.Strings[0], escape, fold)
	if err != nil {
		return nil, err
	}
	matches, retried := p.matcher(), p.retried()
	return node(op, vector.Of(boolean), method{unary: true, run: func(c *call) error {
		for row, s := range c.args[0].Strings {
			if c.out.IsNull(row) {
				c.out.Ints[row] = 0
				continue
			}
			if retried > 0 {
				if err := c.allowSearch(s, retried); err != nil {
					return err
				}
			}
			if fold {
				s = c.folded(row, true)
			}
			c.out.Ints[row] = bit(matches(s))
		}
		return nil
	}}, args...), nil
}

// folded returns a row of the first argument, in lower case if fold is set. It is valid until the next call.
func (c *call) folded(row int, fold bool) string {
	if !fold {
		return c.text(0, row)
	}
	c.lowered = appendLower(c.lowered[:0], c.text(0, row))
	return view(c.lowered)
}

// pattern is the pieces of a LIKE pattern between its % signs. A piece has a fixed number of characters,
// so its earliest match is as good as any, and nothing is ever tried again.
type pattern []piece

// piece is texts with one character of any kind between each and the next.
type piece []string

func compileLike(source, escape string, fold bool) (pattern, error) {
	if len(source) > maxPatternBytes {
		return nil, errLongPattern
	}
	if utf8.RuneCountInString(escape) > 1 {
		return nil, errors.New("the ESCAPE of LIKE must be one character, or empty")
	}
	var (
		p       pattern
		current piece
		literal []byte
		escaped bool
	)
	for char := range strings.SplitSeq(source, "") {
		switch {
		case !escaped && char == escape:
			escaped = true
		case !escaped && char == "_":
			current, literal = append(current, string(literal)), nil
		case !escaped && char == "%":
			p, current, literal = append(p, append(current, string(literal))), nil, nil
		case fold:
			literal, escaped = appendLower(literal, char), false
		default:
			literal, escaped = append(literal, char...), false
		}
	}
	if escaped {
		return nil, errors.New("a LIKE pattern must not end with its escape character; double that to match it")
	}
	return append(p, append(current, string(literal))), nil
}

// retried returns the size of the largest piece that may be tried at every place in a text.
func (p pattern) retried() (size int) {
	for i := 1; i < len(p)-1; i++ {
		if len(p[i]) > 1 {
			size = max(size, len(strings.Join(p[i], "_")))
		}
	}
	return size
}

// matcher returns the quickest way to match p.
func (p pattern) matcher() func(string) bool {
	for _, piece := range p {
		if len(piece) > 1 {
			return p.matches
		}
	}
	switch first, last := p[0][0], p[len(p)-1][0]; {
	case len(p) == 1:
		return func(s string) bool { return s == first }
	case len(p) == 2 && last == "":
		return func(s string) bool { return strings.HasPrefix(s, first) }
	case len(p) == 2 && first == "":
		return func(s string) bool { return strings.HasSuffix(s, last) }
	case len(p) == 3 && first == "" && last == "":
		middle := p[1][0]
		return func(s string) bool { return strings.Contains(s, middle) }
	}
	return p.matches
}

func (p pattern) matches(s string) bool {
	s, ok := p[0].cutPrefix(s)
	if !ok || len(p) == 1 {
		return ok && s == ""
	}
	for _, piece := range p[1 : len(p)-1] {
		if s, ok = piece.cutThrough(s); !ok {
			return false
		}
	}
	return p[len(p)-1].isSuffix(s)
}

func (p piece) cutPrefix(s string) (rest string, ok bool) {
	for i, literal := range p {
		if i > 0 {
			if s == "" {
				return "", false
			}
			_, size := utf8.DecodeRuneInString(s)
			s = s[size:]
		}
		if s, ok = strings.CutPrefix(s, literal); !ok {
			return "", false
		}
	}
	return s, true
}

// cutThrough returns what follows the first match of p.
func (p piece) cutThrough(s string) (rest string, ok bool) {
	for {
		at := strings.Index(s, p[0])
		if at < 0 {
			return "", false
		}
		if len(p) == 1 {
			return s[at+len(p[0]):], true
		}
		if rest, ok = p.cutPrefix(s[at:]); ok || at == len(s) {
			return rest, ok
		}
		_, size := utf8.DecodeRuneInString(s[at:])
		s = s[at+size:]
	}
}

func (p piece) isSuffix(s string) (ok bool) {
	for i := len(p) - 1; ; i-- {
		if s, ok = strings.CutSuffix(s, p[i]); !ok || i == 0 {
			return ok
		}
		if s == "" {
			return false
		}
		_, size := utf8.DecodeLastRuneInString(s)
		s = s[:len(s)-size]
	}
}
