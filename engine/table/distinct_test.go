//go:build linux

package table

import (
	"errors"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/allot/allot/engine/column"
	"github.com/allot/allot/engine/vector"
	"github.com/allot/allot/engine/work"
)

func TestASampleTellsNearUniqueFromMerelyMany(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	f := func(tableRows int64, wantDictionary bool, value func(row int) int) {
		t.Helper()
		v := vector.New(vector.Of(vector.Text), sampleSize)
		for row := range v.Strings {
			v.Strings[row] = strconv.Itoa(value(row))
		}
		s := &sample{strings: column.NewDictionary()}
		s.add(column.RunOf(v))
		if got := new(stringPolicy).choose(s, tableRows, 0, 0); got != wantDictionary {
			t.Errorf("a dictionary is %t for an estimate of %.0f", got, s.distinctIn(tableRows))
		}
	}
	ofAMillion := func(int) int { return random.IntN(1e6) }
	f(20e6, true, ofAMillion)
	f(500e3, false, ofAMillion)
	f(100e6, true, func(int) int { return random.IntN(10e6) })
	f(100e6, true, func(row int) int { return row % 50 })
	f(20e6, false, func(row int) int { return row })
	f(20e6, false, func(row int) int { return row * min(row%4, 1) }) // one common value does not hide the rest
}

func TestHowAColumnsStringsAreHeld(t *testing.T) {
	type row struct{ Unique, Cyclic, Few string }
	rows := make([]row, 400_000)
	for i := range rows {
		rows[i] = row{Unique: strconv.Itoa(i), Cyclic: strconv.Itoa(i % 90_000), Few: strconv.Itoa(i % 100)}
	}
	f := func(rows []row, want ...column.Form) {
		t.Helper()
		c := NewCache(1 << 30)
		s := open(t, c, Local(put(t, t.TempDir(), "a.parquet", parquetOf(t, 20_000, rows...))))
		chunks, err := s.Pin(t.Context(), work.Team{Size: 1}, []int{0, 1, 2}, allSegments(s))
		must(t, err)
		for field, chunks := range chunks {
			for _, c := range chunks {
				if c.Form != want[field] || c.Dictionary != chunks[0].Dictionary {
					t.Fatalf("field %d has a chunk of form %d, or two dictionaries", field, c.Form)
				}
			}
		}
		s.Close()
		checkBooks(t, c)
	}
	f(rows, column.Packed, column.Entries, column.Entries)
	f(rows[:50_000], column.Entries, column.Entries, column.Entries)
}

func TestADictionaryTooLargeForTheCacheIsForeseen(t *testing.T) {
	random, rows := rand.New(rand.NewPCG(1, 2)), make([]word, 400_000)
	for i := range rows {
		rows[i].W = strconv.Itoa(random.IntN(150_000))
	}
	c := NewCache(5 << 20)
	s := open(t, c, Local(put(t, t.TempDir(), "a.parquet", parquetOf(t, 40_000, rows...))))
	if _, err := s.Pin(t.Context(), work.Team{Size: 1}, []int{0}, allSegments(s)); !errors.Is(err, ErrTooLarge) {
		t.Fatalf("got %v", err)
	}
	same(t, c.Usage()[0].Rows, 40_000)
}
