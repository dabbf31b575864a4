package column

import (
	"encoding/binary"
	"math"
	"strings"

	"github.com/allot/allot/engine/kernel"
	"github.com/allot/allot/engine/vector"
)

// packText stores the strings of the rows that are not NULL.
func (c *Chunk) packText(values []string) {
	var size uint64
	for _, s := range values {
		size += uint64(len(s))
	}
	if size > min(math.MaxUint32, math.MaxInt) { // beyond the reach of Strings.Ends
		c.Form, c.Values.Strings = Plain, make([]string, c.Rows)
		for row := range c.Rows {
			if !c.Values.IsNull(row) {
				c.Values.Strings[row], values = strings.Clone(values[0]), values[1:]
			}
		}
		return
	}
	c.Form, c.prefix = Packed, commonPrefix(values)
	c.Text = Strings{Data: make([]byte, size), Ends: make([]uint32, c.Rows+1)}
	heads := kernel.Buffer[uint32](nil, c.Rows)
	data, ends, nulls := c.Text.Data, c.Text.Ends[1:], c.Values.Nulls
	at, next := 0, 0
	for row := range ends {
		if len(nulls) == 0 || !nulls[row] {
			at += copy(data[at:], values[next])
			heads[row] = head(values[next][len(c.prefix):])
			next++
		}
		ends[row] = uint32(at)
	}
	c.Codes, c.ASCII = kernel.AsCodes(heads), vector.IsASCII(view(data))
}

func commonPrefix(values []string) string {
	const longest = 256
	if len(values) == 0 {
		return ""
	}
	prefix := values[0][:min(len(values[0]), longest)]
	for i := 1; i < len(values) && prefix != ""; i++ {
		for !strings.HasPrefix(values[i], prefix) {
			prefix = prefix[:len(prefix)-1]
		}
	}
	return strings.Clone(prefix)
}

func head(s string) uint32 {
	if len(s) >= 4 {
		return binary.BigEndian.Uint32([]byte(s[:4]))
	}
	var padded [4]byte
	copy(padded[:], s)
	return binary.BigEndian.Uint32(padded[:])
}

// Head returns the code that s has, or would have, in a Packed chunk: its first four bytes after those
// that all the chunk's strings share. Of two strings, the greater never has the lower head.
func (c *Chunk) Head(s string) uint32 {
	switch rest, found := strings.CutPrefix(s, c.prefix); {
	case found:
		return head(rest)
	case s < c.prefix:
		return 0
	}
	return math.MaxUint32
}
