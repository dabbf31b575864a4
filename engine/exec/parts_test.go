package exec

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/allot/allot/engine/plan"
	"github.com/allot/allot/engine/vector"
	"github.com/allot/allot/engine/work"
	"github.com/allot/allot/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Seeded(m) }

func drawRandom(t *rapid.T) *rand.Rand {
	return rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
}

type testKey [3]uint64

// drawTable fills a table, checking each batch against a map, which it returns too.
func drawTable(t *rapid.T) (*keyTable, map[testKey]uint32) {
	random, width := drawRandom(t), rapid.IntRange(1, 3).Draw(t, "width")
	spread := rapid.SampledFrom([]uint64{1, 10, 30000}).Draw(t, "spread")
	table := NewRun(t.Context(), work.Team{Size: 1}, nil).newKeyTable(width, random.Uint64())
	want := map[testKey]uint32{}
	for range rapid.IntRange(0, 6).Draw(t, "batches") {
		ids := make([]uint32, random.IntN(batchRows))
		keys := make([]uint64, len(ids)*width)
		for i := range keys {
			keys[i] = random.Uint64N(spread) << 40
		}
		if err := table.insert(keys, ids); err != nil {
			t.Fatal(err)
		}
		for i, id := range ids {
			var key testKey
			copy(key[:width], keys[i*width:])
			if _, ok := want[key]; !ok {
				want[key] = uint32(len(want))
			}
			if id != want[key] {
				t.Fatalf("key %v is number %d, want %d", key, id, want[key])
			}
		}
	}
	return table, want
}

func TestKeyTableFindsItsKeysAndNoOthers(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		table, numbers := drawTable(t)
		if rapid.Bool().Draw(t, "sealed") {
			table.seal()
		}
		var keys []uint64
		var want []uint32
		for key, number := range numbers {
			keys = append(keys, key[:table.width]...)
			key[0]++
			keys, want = append(keys, key[:table.width]...), append(want, number+1, 0)
		}
		got := make([]uint32, len(want))
		if table.find(keys, got); !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestEachKeyIsInOnePart(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		table, want := drawTable(t)
		partBits := rapid.IntRange(0, 12).Draw(t, "partBits")
		for part := range 1 << partBits {
			keys, ids := table.share(part, partBits, nil, nil)
			for i, id := range ids {
				var key testKey
				copy(key[:table.width], keys[i*table.width:])
				if number, ok := want[key]; !ok || number != id {
					t.Fatalf("part %d has key %v twice, or under a wrong number", part, key)
				}
				delete(want, key)
			}
		}
		if len(want) > 0 {
			t.Fatalf("%d keys are in no part", len(want))
		}
	})
}

func drawVector(t *rapid.T, random *rand.Rand, rows int) vector.Vector {
	v := vector.New(vector.Of(rapid.SampledFrom([]vector.Kind{vector.Int, vector.Decimal, vector.Float, vector.Text}).Draw(t, "kind")), rows)
	spread, nulls := rapid.SampledFrom([]int64{2, 300, math.MaxInt64}).Draw(t, "spread"), rapid.Bool().Draw(t, "nulls")
	for row := range rows {
		n := random.Int64N(spread) - spread/2
		switch v.Type.Kind {
		case vector.Text:
			v.Strings[row] = strings.Repeat("same start", random.IntN(3)*15) + strings.Repeat("\x00é"[random.IntN(2):], int(uint64(n)%7))
		case vector.Float:
			v.Floats[row] = []float64{float64(n), -float64(n), math.NaN(), math.Inf(-1), float64(n) / 7}[random.IntN(5)]
		case vector.Decimal:
			v.SetInt128(row, vector.Product(n, n>>3))
		default:
			v.Ints[row] = n
		}
		if nulls && random.IntN(4) == 0 {
			v.SetNull(row)
		}
	}
	return *v
}

func TestSortedRowsIsAStableSort(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		random, rows := drawRandom(t), rapid.IntRange(0, 1500).Draw(t, "rows")
		order := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) plan.Order {
			return plan.Order{Descending: rapid.Bool().Draw(t, "descending"), NullsFirst: rapid.Bool().Draw(t, "nullsFirst")}
		}), 1, 3).Draw(t, "order")
		var keys []vector.Vector
		for range order {
			keys = append(keys, drawVector(t, random, rows))
		}
		want := make([]uint32, rows)
		for row := range want {
			want[row] = uint32(row)
		}
		slices.SortStableFunc(want, func(a, b uint32) int {
			for k, o := range order {
				if c := compareBy(o, &keys[k], int(a), &keys[k], int(b)); c != 0 {
					return c
				}
			}
			return 0
		})
		if got := sortedRows(keys, order); !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestNthIsThePlaceInASort(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		random, all := drawRandom(t), make([]int64, rapid.IntRange(1, 5000).Draw(t, "count"))
		shift := rapid.IntRange(0, 63).Draw(t, "shift")
		for i := range all {
			all[i] = int64(random.Uint64()) >> max(shift, random.IntN(64))
		}
		place := rapid.IntRange(0, len(all)-1).Draw(t, "place")
		at, next := nth(slices.Collect(slices.Chunk(all, 700)), place)
		slices.Sort(all)
		if wantNext := all[min(place+1, len(all)-1)]; at != all[place] || next != wantNext {
			t.Fatalf("got %d and %d, want %d and %d", at, next, all[place], wantNext)
		}
	})
}

func TestNearestKeyUndoesTheDivision(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		key := rapid.Int64Range(-1<<51, 1<<51).Draw(t, "key")
		unit := math.Pow10(rapid.IntRange(0, 15).Draw(t, "digits"))
		if got := nearestKey(float64(key)/unit, unit); got != key {
			t.Fatalf("got %d", got)
		}
	})
}
