package expr

import (
	"math"
	"strings"
)

// The routines here take the common cases of string functions a batch at a time. Each falls back on
// a general routine, which is the definition of what it computes.

func length(c *call) error {
	if c.args[0].ASCII {
		return octetLength(c)
	}
	out := c.out.Ints[:len(c.args[0].Strings)]
	for row, s := range c.args[0].Strings {
		out[row] = countChars(s)
	}
	return nil
}

func octetLength(c *call) error {
	out := c.out.Ints[:len(c.args[0].Strings)]
	for row, s := range c.args[0].Strings {
		out[row] = int64(len(s))
	}
	return nil
}

// count returns an integer argument if it is a constant that is above zero, and small enough to add to.
func (c *call) count(arg int) (int, bool) {
	if e := c.expr.Args[arg]; e.isValue() && 0 < e.Value.Ints[0] && e.Value.Ints[0] < math.MaxInt32/2 {
		return int(e.Value.Ints[0]), true
	}
	return 0, false
}

// cutting tries a quick routine before the general one. Both give parts of their first argument.
func cutting(quick func(c *call) bool, general func(c *call, row int) (string, error)) routine {
	byRow := toSubstrings(general)
	return func(c *call) error {
		if c.out.ASCII = c.args[0].ASCII; quick(c) {
			return nil
		}
		return byRow(c)
	}
}

func quickLeft(c *call) bool {
	n, ok := c.count(1)
	return ok && c.cutBytes(0, n)
}

func quickSubstring(c *call) bool {
	start, ok := c.count(1)
	if !ok || len(c.args) < 3 {
		return ok && c.cutBytes(start-1, math.MaxInt)
	}
	n, ok := c.count(2)
	return ok && c.cutBytes(start-1, start-1+n)
}

// cutBytes takes the characters from one place up to another, if they are known to be bytes.
func (c *call) cutBytes(from, to int) bool {
	if !c.args[0].ASCII {
		return false
	}
	out := c.out.Strings[:len(c.args[0].Strings)]
	for row, s := range c.args[0].Strings {
		out[row] = s[min(from, len(s)):min(to, len(s))]
	}
	return true
}

func quickRight(c *call) bool {
	n, ok := c.count(1)
	if !ok || !c.args[0].ASCII {
		return false
	}
	out := c.out.Strings[:len(c.args[0].Strings)]
	for row, s := range c.args[0].Strings {
		out[row] = s[max(len(s)-n, 0):]
	}
	return true
}

func quickSplitPart(c *call) bool {
	n, ok := c.count(2)
	separator := c.expr.Args[1]
	if !ok || !separator.isValue() || len(separator.Value.Strings[0]) != 1 {
		return false
	}
	out, mark := c.out.Strings[:len(c.args[0].Strings)], separator.Value.Strings[0][0]
	for row, s := range c.args[0].Strings {
		out[row] = nthField(s, mark, n)
	}
	return true
}

// nthField returns the nth part of s, from 1.
func nthField(s string, separator byte, n int) string {
	for ; ; n-- {
		switch at := strings.IndexByte(s, separator); {
		case at < 0 && n > 1:
			return ""
		case at < 0:
			return s
		case n == 1:
			return s[:at]
		default:
			s = s[at+1:]
		}
	}
}

// pack makes each row its arguments end to end, all in one new block, which it returns. It copies
// the rows that are NULL too, so it declines where that could use up the room of those that are not.
func (c *call) pack() ([]byte, bool) {
	size, ascii := 0, true
	for _, arg := range c.args {
		for _, s := range arg.Strings {
			size += len(s)
		}
		ascii = ascii && arg.ASCII
	}
	if c.out.HasNulls() && size > MaxStringBytes/64 || c.makeRoom(size) != nil {
		return nil, false
	}
	c.evaluator.arena.made += size
	block, end := make([]byte, size), 0
	args, all := c.args, view(block)
	for row := range c.out.Strings {
		start := end
		for _, arg := range args {
			end += copy(block[end:], arg.Strings[row])
		}
		c.out.Strings[row] = all[start:end]
	}
	c.out.ASCII = ascii
	return block, true
}

func concatenate(c *call) error {
	if _, ok := c.pack(); ok {
		return nil
	}
	return c.makeStrings(concat)
}

// recasing makes lower or upper. See [flipLetters] for first.
func recasing(first uint64, general routine) routine {
	return func(c *call) error {
		if c.args[0].ASCII {
			if block, ok := c.pack(); ok {
				flipLetters(block, first)
				return nil
			}
		}
		return general(c)
	}
}
