package main

import (
	"encoding/binary"
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/gotypes"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	cacheLine = 64
	// streamAhead is how many bytes ahead a column is prefetched. The processor's own prefetcher starts
	// afresh at every page, and whenever the engine turns to another column.
	streamAhead = 2048
)

func routine(name, signature string, body func()) {
	TEXT(name, NOSPLIT, "func"+signature)
	Pragma("noescape")
	body()
	RET()
}

func numbered(name string, width int) string { return fmt.Sprint(name, width) }

// base returns the address of a slice parameter.
func base(name string) reg.Register { return Load(Param(name).Base(), GP64()) }

func length(name string) reg.Register { return Load(Param(name).Len(), GP64()) }

func resolve(c gotypes.Component) *gotypes.Basic {
	basic, err := c.Resolve()
	if err != nil {
		panic(err)
	}
	return basic
}

// number returns the bits of a scalar parameter of 4 or 8 bytes.
func number(name string) reg.GPVirtual {
	param, r := resolve(Param(name)), GP64()
	if param.Type.Name() == "uint32" {
		MOVL(param.Addr, r.As32())
	} else {
		MOVQ(param.Addr, r)
	}
	return r
}

func constant(value uint64) reg.GPVirtual {
	r := GP64()
	MOVQ(U64(value), r)
	return r
}

func zero() reg.GPVirtual {
	r := GP64()
	XORL(r.As32(), r.As32())
	return r
}

// tables holds the read-only data written so far, by its contents.
var tables = map[string]Mem{}

// table returns n bytes of read-only data, where byte i is at(i).
func table(n int, at func(i int) int) Mem {
	data := make([]byte, n)
	for i := range data {
		data[i] = byte(at(i))
	}
	if _, ok := tables[string(data)]; !ok {
		tables[string(data)] = GLOBL(fmt.Sprint("table", len(tables)), RODATA|NOPTR)
		for i := 0; i < n; i += 8 {
			DATA(i, U64(binary.LittleEndian.Uint64(data[i:])))
		}
	}
	return tables[string(data)]
}

var labels int

func label(name string) LabelRef {
	labels++
	return LabelRef(fmt.Sprint(name, labels))
}

func mark(l LabelRef) { Label(string(l)) }

// place is a row: a loop's counter plus a constant.
type place struct {
	i   reg.Register
	row int
}

// in returns the row's element of an array.
func (p place) in(array reg.Register, size int) Mem {
	return Mem{Base: array, Index: p.i, Scale: uint8(size), Disp: p.row * size}
}

// streamed is like in, but also prefetches further on, once for each cache line.
func (p place) streamed(array reg.Register, size int) Mem {
	if p.row*size%cacheLine == 0 {
		PREFETCHT0(p.in(array, size).Offset(streamAhead))
	}
	return p.in(array, size)
}

// loop counts from 0 to n, a multiple of step.
func loop(n reg.Register, step int, body func(i reg.Register)) {
	i := zero()
	advance(i, n, step, step, func() { body(i) })
}

// advance adds step to i after each run of body, for as long as need rows remain before n.
func advance(i, n reg.Register, step, need int, body func()) {
	top, done, last := label("loop"), label("done"), GP64()
	LEAQ(Mem{Base: n, Disp: -need}, last)
	CMPQ(i, last)
	JGT(done)
	mark(top)
	body()
	ADDQ(U8(step), i)
	CMPQ(i, last)
	JLE(top)
	mark(done)
}

// unrolled calls each for every row from i to n.
func unrolled(i, n reg.Register, each func(at place)) {
	for _, step := range []int{8, 1} {
		advance(i, n, step, step, func() {
			for row := range step {
				each(place{i, row})
			}
		})
	}
}

// liveWords loops over the words of the parameter mask that the parameter live names. Walking the bits
// of live mispredicts once, where testing each word for zero could do so 32 times.
func liveWords(body func(word Mem, index reg.GPVirtual)) {
	mask, live, index := base("mask"), number("live"), GP64()
	top, done := label("word"), label("done")
	TESTQ(live, live)
	JZ(done)
	mark(top)
	TZCNTQ(live, index)
	body(Mem{Base: mask, Index: index, Scale: 8}, index)
	BLSRQ(live, live)
	JNZ(top)
	mark(done)
}

// liveRows is liveWords, but passes the address of the word's 64 values in the parameter data.
// It prefetches only if most words are live, since otherwise most of that would go unread.
func liveRows(size int, body func(word, values Mem)) {
	data, ahead, words := base("data"), zero(), GP64()
	POPCNTQ(number("live"), words)
	distance := constant(streamAhead)
	CMPQ(words, U8(32))
	CMOVQHI(distance, ahead)
	liveWords(func(word Mem, index reg.GPVirtual) {
		values := GP64()
		IMUL3Q(U32(64*size), index, values)
		ADDQ(data, values)
		for line := range size {
			PREFETCHT0(Mem{Base: values, Index: ahead, Scale: 1, Disp: line * cacheLine})
		}
		body(word, Mem{Base: values})
	})
}

// loadCode reads one code. At width 3 it reads a fourth byte.
func loadCode(width int, from Mem) reg.GPVirtual {
	code := GP64()
	switch width {
	case 1:
		MOVBLZX(from, code.As32())
	case 2:
		MOVWLZX(from, code.As32())
	default:
		MOVL(from, code.As32())
	}
	if width == 3 {
		ANDL(U32(0xFFFFFF), code.As32())
	}
	return code
}

// loadRow is loadCode for a row of an array.
func loadRow(width int, array, row reg.Register) reg.GPVirtual {
	if width != 3 {
		return loadCode(width, Mem{Base: array, Index: row, Scale: uint8(width)})
	}
	at := GP64()
	LEAQ(Mem{Base: row, Index: row, Scale: 2}, at)
	return loadCode(width, Mem{Base: array, Index: at, Scale: 1})
}

// join returns the word made of n parts of equal size, lowest first.
func join(n int, part func(i int) reg.GPVirtual) reg.GPVirtual {
	word := part(0)
	for i := 1; i < n; i++ {
		next := part(i)
		SHLQ(U8(i*64/n), next)
		ORQ(next, word)
	}
	return word
}
