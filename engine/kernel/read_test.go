//go:build unix

package kernel

import (
	"math"
	"testing"
)

func shifted(code, add uint32) uint32 {
	if code == 0 {
		return 0
	}
	return code + add
}

func TestWidthFor(t *testing.T) {
	for top, want := range map[uint32]int{0: 1, 255: 1, 256: 2, 65535: 2, 65536: 3, 1<<24 - 1: 3, 1 << 24: 4, math.MaxUint32: 4} {
		if got := WidthFor(top); got != want {
			t.Errorf("WidthFor(%d) = %d, want %d", top, got, want)
		}
	}
}

func TestWiden(t *testing.T) {
	atEveryLevel(t, func(t trial) {
		for width := 1; width <= 4; width++ {
			c, values := t.codes(t.n, width, math.MaxUint32)
			dst, add := array(t, t.n, t.any32), t.any32(0)
			Widen(dst, c, add)
			same(t, dst, each(t.n, func(i int) uint32 { return shifted(values[i], add) }))
			same(t, each(t.n, c.At), values)
		}
	})
}

func TestWidenKept(t *testing.T) {
	atEveryLevel(t, func(t trial) {
		for width := 1; width <= 4; width++ {
			c, values := t.codes(t.n, width, math.MaxUint32)
			mask, rows := t.mask()
			dst, add := t.room(len(rows)), t.any32(0)
			same(t, dst[:WidenKept(dst, c, mask, add)], each(len(rows), func(i int) uint32 { return shifted(values[rows[i]], add) }))
		}
	})
}

func TestGather(t *testing.T) {
	atEveryLevel(t, func(t trial) {
		for width := 1; width <= 4; width++ {
			c, values := t.codes(1+t.IntN(500), width, math.MaxUint32)
			rows, add := array(t, t.n, func(int) uint32 { return uint32(t.upTo(uint64(len(values) - 1))) }), t.any32(0)
			want := each(t.n, func(i int) uint32 { return shifted(values[rows[i]], add) })
			dst := oneOf(t, rows, array(t, t.n, t.any32))
			Gather(dst, c, rows, add)
			same(t, dst, want)
		}
	})
}

func TestPack(t *testing.T) {
	atEveryLevel(t, func(t trial) {
		for width := 1; width <= 4; width++ {
			want, values := t.codes(t.n, width, math.MaxUint32)
			dst := Codes{width, array(t, t.n*width, blank[byte])}
			Pack(dst, fenced(t, values, 0))
			same(t, dst.Data, want.Data)
		}
	})
}

func TestZeros(t *testing.T) {
	atEveryLevel(t, func(t trial) {
		codes, dst := array(t, t.n, t.any32), array(t, t.n, func(int) bool { return true })
		Zeros(dst, codes)
		same(t, as[byte](dst), each(t.n, func(i int) byte { return byte(bit(codes[i] == 0)) }))
	})
}
