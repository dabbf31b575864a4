//go:build unix

package kernel

import (
	"flag"
	"math"
	"math/rand/v2"
	"os"
	"runtime/debug"
	"slices"
	"testing"

	"golang.org/x/sys/unix"
	"pgregory.net/rapid"

	"github.com/allot/allot/internal/testenv"
)

var wantLevel = flag.String("level", "", "test only this level, and fail unless it is the one chosen at start")

func TestMain(m *testing.M) { testenv.Seeded(m) }

// trial is one case. Rapid draws its shape, and a seed for the bulk of its data.
type trial struct {
	*rapid.T
	*rand.Rand
	n     int  // rows
	slack bool // whether arrays have it
}

// atEveryLevel checks a kernel, plain Go included, against the row-at-a-time definition in property.
func atEveryLevel(t *testing.T, property func(t trial)) {
	t.Helper()
	if *wantLevel != "" && Level() != *wantLevel {
		t.Fatalf("the level is %s, want %s", Level(), *wantLevel)
	}
	rows := rapid.OneOf(rapid.IntRange(0, 300), rapid.IntRange(64, 1100), rapid.SampledFrom([]int{4096, 4095, 4160, 9000}))
	for _, l := range levels() {
		if *wantLevel != "" && l.name != *wantLevel {
			continue
		}
		t.Run(l.name, func(t *testing.T) {
			use(t, l)
			rapid.Check(t, func(t *rapid.T) {
				defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
				random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
				property(trial{t, random, rows.Draw(t, "rows"), rapid.Bool().Draw(t, "slack")})
			})
		})
	}
}

func use(t testing.TB, l *level) {
	was := best
	best = l
	t.Cleanup(func() { best = was })
}

func oneOf[T any](t trial, values ...T) T { return values[t.IntN(len(values))] }

// fenced returns a copy of values with spare capacity, next to a page that faults: mostly the one after.
func fenced[T any](t trial, values []T, spare int) []T {
	page, size := os.Getpagesize(), len(as[byte](make([]T, 1)))*(len(values)+spare)
	memory, err := unix.Mmap(-1, 0, (size/page+3)*page, unix.PROT_NONE, unix.MAP_ANON|unix.MAP_PRIVATE)
	must(t, err)
	t.Cleanup(func() { must(t, unix.Munmap(memory)) })
	usable := memory[page : len(memory)-page]
	must(t, unix.Mprotect(usable, unix.PROT_READ|unix.PROT_WRITE))
	if t.IntN(4) > 0 {
		usable = usable[len(usable)-size:]
	}
	return append(as[T](usable[:0:size]), values...)
}

func must(t trial, err error) {
	if err != nil {
		t.Fatal(err)
	}
}

// array returns n fenced values, and checks at the end that nothing was written after them.
func array[T any](t trial, n int, value func(i int) T) []T {
	s := fenced(t, each(n, value), Slack*int(bit(t.slack)))
	spare := as[byte](s[n:cap(s)])
	for i := range spare {
		spare[i] = 0xA5
	}
	t.Cleanup(func() {
		if slices.ContainsFunc(spare, func(b byte) bool { return b != 0xA5 }) {
			t.Error("wrote past the length")
		}
	})
	return s
}

func each[T any](n int, value func(i int) T) []T {
	s := make([]T, n)
	for i := range s {
		s[i] = value(i)
	}
	return s
}

func blank[T any](int) (zero T) { return zero }

func same[T comparable](t trial, got, want []T) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("got %d elements, want %d", len(got), len(want))
	}
	for i := range want {
		if got[i] != want[i] {
			t.Fatalf("element %d is %v, want %v", i, got[i], want[i])
		}
	}
}

func equal[T comparable](t trial, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s is %v, want %v", what, got, want)
	}
}

// upTo returns a number from 0 to top, often at an end, in the middle or small.
func (t trial) upTo(top uint64) uint64 {
	x := oneOf(t, 0, 1, top/2, top/2+1, top-1, top, t.Uint64()>>t.IntN(64), t.Uint64(), t.Uint64(), t.Uint64())
	if top == math.MaxUint64 {
		return x
	}
	return x % (top + 1)
}

func (t trial) any32(int) uint32 { return uint32(t.upTo(math.MaxUint32)) }
func (t trial) any64(int) int64  { return int64(t.upTo(math.MaxUint64)) }

func (t trial) anyFloat(int) float64 {
	return oneOf(t, 0, math.Copysign(0, -1), math.NaN(), math.Inf(1), math.Inf(-1), math.MaxFloat64, 5e-324,
		math.Float64frombits(t.Uint64()), t.NormFloat64(), t.NormFloat64()*1e6, float64(t.IntN(9)-4))
}

// codes returns n codes up to top, or as high as the width allows, and their values.
func (t trial) codes(n, width int, top uint32) (Codes, []uint32) {
	values := each(n, func(int) uint32 { return uint32(t.upTo(min(uint64(top), 1<<(8*width)-1))) })
	return Codes{width, array(t, n*width, func(i int) byte { return byte(values[i/width] >> (i % width * 8)) })}, values
}

// mask returns a mask of any density, at times with half of its words zero, and the rows in it.
func (t trial) mask() (mask []uint64, rows []uint32) {
	density, gaps := oneOf(t, 0, 0.002, 0.02, 0.05, 0.12, 0.2, 0.35, 0.95, 1, 1), t.IntN(4) == 0
	mask = make([]uint64, (t.n+63)/64)
	for w := range mask {
		if gaps && t.IntN(2) == 0 {
			continue
		}
		for row := 64 * w; row < min(64*w+64, t.n); row++ {
			if t.Float64() < density {
				mask[w] |= 1 << (row % 64)
				rows = append(rows, uint32(row))
			}
		}
	}
	return fenced(t, mask, 0), rows
}
