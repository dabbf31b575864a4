package expr

import (
	"errors"
	"unsafe"
)

// MaxStringBytes is how much text an expression may make for one batch of rows.
const MaxStringBytes = 64 << 20

const minBlock, maxBlock = 64, 64 << 10

// arena holds new strings. It only appends, so a string stays valid for as long as anything refers to it.
type arena struct {
	block []byte
	room  int // how many more bytes this batch may make
}

var errTooMuchText = errors.New("the strings made for one batch of rows would pass the limit of 64 MiB; make shorter ones")

// admit refuses count pieces of size bytes each if they would pass the limit.
func (a *arena) admit(count int64, size int) error {
	if min(max(count, 0), MaxStringBytes+1)*int64(size) > int64(a.room) {
		return errTooMuchText
	}
	return nil
}

// free returns the rest of the block, to append a string to.
func (a *arena) free() []byte { return a.block[len(a.block):] }

// keep takes a string that was appended to [arena.free], which it may have outgrown.
func (a *arena) keep(s []byte) string {
	a.room -= len(s)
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

func (c *call) admit(count int64, size int) error { return c.evaluator.arena.admit(count, size) }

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
		if len(s) > a.room {
			return errTooMuchText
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
