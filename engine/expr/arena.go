package expr

import (
	"errors"
	"unsafe"
)

// MaxStringBytes is how much text an expression may make for one batch of rows.
const MaxStringBytes = 64 << 20

// unreserved is how much text a batch may make without asking.
const unreserved = 256 << 10

const minBlock, maxBlock = 64, 64 << 10

// arena holds new strings. It only appends, so a string stays valid for as long as anything refers to it.
type arena struct {
	block       []byte
	made, limit int // the bytes of this batch
	reserved    int // beyond unreserved
}

var errTooMuchText = errors.New("the strings made for one batch of rows would pass the limit of 64 MiB; make shorter ones")

// admit makes room for count pieces of size bytes each.
func (c *call) admit(count int64, size int) error {
	return c.makeRoom(int(min(min(max(count, 0), MaxStringBytes+1)*int64(size), MaxStringBytes+1)))
}

func (c *call) makeRoom(size int) error {
	if a := &c.evaluator.arena; a.made+size > min(a.limit, unreserved+a.reserved) {
		return c.evaluator.reserve(a.made + size)
	}
	return nil
}

func (ev *Evaluator) reserve(total int) error {
	a := &ev.arena
	if total > a.limit {
		return errTooMuchText
	}
	more := min(total+total/4, a.limit) - unreserved - a.reserved
	if ev.Reserve != nil {
		if err := ev.Reserve(int64(more)); err != nil {
			return err
		}
	}
	a.reserved += more
	return nil
}

// free returns the rest of the block, to append a string to.
func (a *arena) free() []byte { return a.block[len(a.block):] }

// keep takes a string that was appended to [arena.free], which it may have outgrown.
func (a *arena) keep(s []byte) string {
	a.made += len(s)
	switch {
	case len(s) <= cap(a.free()):
		a.block = a.block[:len(a.block)+len(s)]
	case len(s) < maxBlock/8:
		a.block = append(make([]byte, 0, max(len(s), minBlock, min(2*cap(a.block), maxBlock))), s...)
		s = a.block
	}
	return view(s)
}

// view returns b as a string, without copying it.
func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// maker appends a row's result to dst. One whose result can be many times the size of its arguments
// asks [call.admit] first.
type maker func(dst []byte, c *call, row int) ([]byte, error)

func toStrings(f maker) routine { return func(c *call) error { return c.makeStrings(f) } }

func (c *call) makeStrings(f maker) error {
	a := &c.evaluator.arena
	for row := range c.out.Strings {
		if c.out.IsNull(row) {
			continue
		}
		s, err := f(a.free(), c, row)
		if err != nil {
			return err
		}
		if err := c.makeRoom(len(s)); err != nil {
			return err
		}
		c.out.Strings[row] = a.keep(s)
	}
	return nil
}

// toSubstrings makes a routine of a function whose result is part of a string that exists.
func toSubstrings(f func(c *call, row int) (string, error)) routine {
	return func(c *call) (err error) {
		for row := range c.out.Strings {
			if c.out.IsNull(row) {
				continue
			}
			if c.out.Strings[row], err = f(c, row); err != nil {
				return err
			}
		}
		return nil
	}
}
