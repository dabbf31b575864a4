package expr

import (
	"encoding/binary"
	"unsafe"
)

// method is how an Expr is computed.
type method struct {
	run   routine
	nulls nullRule
	fails bool // whether run may return an error
	unary bool // run has the Args after the first built in
}

// routine fills c.out from c.args. The rows that are NULL in c.out already need no value, and must
// cause no error.
type routine func(c *call) error

type nullRule uint8

const (
	strict  nullRule = iota // a NULL in any argument gives NULL
	lenient                 // the routine looks at its arguments' NULLs
	lazy                    // and it computes them too, on the rows that reach them
)

func (m method) operands(args []*Expr) []*Expr {
	if m.unary {
		return args[:1]
	}
	return args
}

func (c *call) addNulls(nulls []bool) {
	if c.out.HasNulls() {
		combine(c.out.Nulls, nulls, or)
	} else {
		c.out.Nulls = append(c.out.Nulls, nulls...)
	}
}

// combine updates the flags of dst from those of src, eight at a time. An empty src changes nothing.
func combine(dst, src []bool, how func(dst, src uint64) uint64) {
	to, from := reinterpret[byte](dst), reinterpret[byte](src)
	for ; len(from) >= 8; to, from = to[8:], from[8:] {
		binary.NativeEndian.PutUint64(to, how(binary.NativeEndian.Uint64(to), binary.NativeEndian.Uint64(from)))
	}
	for i, b := range from {
		to[i] = byte(how(uint64(to[i]), uint64(b)))
	}
}

// The ways to combine flags.
func and(dst, src uint64) uint64     { return dst & src }
func or(dst, src uint64) uint64      { return dst | src }
func butNot(dst, src uint64) uint64  { return dst &^ src }
func differs(dst, src uint64) uint64 { return dst ^ src }
func opposite(_, src uint64) uint64  { return src ^ eachByte }

// reinterpret views a slice as another type of the same size.
func reinterpret[To, From byte | bool | int64 | float64](s []From) []To {
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(s))), len(s))
}

// each calls do for the rows that need a value, until it fails.
func (c *call) each(do func(row int) error) error {
	for row := range c.evaluator.rows {
		if !c.out.IsNull(row) {
			if err := do(row); err != nil {
				return err
			}
		}
	}
	return nil
}

// The arguments of a row, by position.
func (c *call) int(arg, row int) int64     { return c.args[arg].Ints[row] }
func (c *call) float(arg, row int) float64 { return c.args[arg].Floats[row] }
func (c *call) text(arg, row int) string   { return c.args[arg].Strings[row] }

// intOr and textOr return an optional argument, or its default.
func (c *call) intOr(arg, row int, otherwise int64) int64 {
	if arg < len(c.args) {
		return c.int(arg, row)
	}
	return otherwise
}

func (c *call) textOr(arg, row int, otherwise string) string {
	if arg < len(c.args) {
		return c.text(arg, row)
	}
	return otherwise
}

// toInts makes a routine of a function that cannot fail, for a result that is held in Ints.
func toInts(f func(c *call, row int) int64) routine {
	return func(c *call) error {
		for row := range c.out.Ints {
			if !c.out.IsNull(row) {
				c.out.Ints[row] = f(c, row)
			}
		}
		return nil
	}
}

// tryInts is [toInts] for a function that may fail.
func tryInts(f func(c *call, row int) (int64, error)) routine {
	return func(c *call) error {
		return c.each(func(row int) (err error) {
			c.out.Ints[row], err = f(c, row)
			return err
		})
	}
}
