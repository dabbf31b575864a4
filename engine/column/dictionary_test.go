package column

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"
)

// alike draws strings that differ little, around the lengths at which keys change shape.
var alike = rapid.Custom(func(t *rapid.T) string {
	stem := strings.Repeat(rapid.SampledFrom([]string{"\x00", "a"}).Draw(t, "stem"), rapid.SampledFrom([]int{0, 3, 7, 10, 300}).Draw(t, "n"))
	return stem + string(rapid.SliceOfN(rapid.SampledFrom([]byte{0, 'a', 0xFF}), 0, 6).Draw(t, "end"))
})

func TestDictionaryMatchesAMap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		d, model := NewDictionary(), map[string]uint32{}
		for range 2 {
			values := rapid.SliceOfN(alike, 100, 300).Draw(t, "values")
			if code, ok := d.Find(values[0]); code != model[values[0]] || ok != (code != 0) {
				t.Fatalf("Find(%q) = %d, %t", values[0], code, ok)
			}
			codes := make([]uint32, len(values))
			d.Intern(codes, values)
			for i, s := range values {
				if model[s] == 0 {
					model[s] = uint32(len(model) + 1)
				}
				if codes[i] != model[s] || d.Strings().At(int(codes[i])) != s {
					t.Fatalf("%q got code %d, want %d", s, codes[i], model[s])
				}
			}
			checkRanks(t, d, model)
		}
	})
}

func checkRanks(t *rapid.T, d *Dictionary, model map[string]uint32) {
	want := make([]uint32, len(model)+1)
	for place, s := range slices.Sorted(maps.Keys(model)) {
		want[model[s]] = uint32(place + 1)
	}
	if got := d.Ranks(); !slices.Equal(got, want) {
		t.Fatalf("ranks are %v, want %v", got, want)
	}
}

func manyStrings(n, distinct int, seed uint64) []string {
	random, values := rand.New(rand.NewPCG(seed, 0)), make([]string, n)
	for i := range values {
		k := random.IntN(distinct)
		values[i] = fmt.Sprintf("%0*d", 9+k%2*20, k)
	}
	return values
}

func TestGoroutinesAgreeOnCodes(t *testing.T) {
	d := NewDictionary()
	var all sync.WaitGroup
	for seed := range uint64(4) {
		all.Go(func() {
			values := manyStrings(30_000, 20_000, seed/2)
			codes := make([]uint32, len(values))
			d.Intern(codes, values)
			entries := d.Strings()
			for i, s := range values {
				if code, _ := d.Find(s); code != codes[i] || entries.At(int(code)) != s {
					t.Errorf("%q has codes %d and %d", s, codes[i], code)
					return
				}
			}
		})
	}
	all.Wait()
}

func TestStringsArePackedOnceTheDictionaryIsFull(t *testing.T) {
	d := NewDictionary()
	d.maxBytes = 10
	if c := Encode(texts("12345", "67890"), d); c.Form != Entries {
		t.Fatalf("form is %d while there is room", c.Form)
	}
	if c := Encode(texts("67890"), d); c.Form != Entries {
		t.Errorf("form is %d though nothing is new", c.Form)
	}
	c := Encode(texts("12345", "x"), d)
	if got := new(Decoder).Range(c, 0, 2).Strings; c.Form != Packed || !slices.Equal(got, []string{"12345", "x"}) {
		t.Errorf("got %q in form %d", got, c.Form)
	}
}

func BenchmarkIntern(b *testing.B) {
	for _, distinct := range []int{1000, 1_000_000} {
		b.Run(fmt.Sprint(distinct), func(b *testing.B) {
			values, codes := manyStrings(1<<21, distinct, 0), make([]uint32, 1<<21)
			for b.Loop() {
				NewDictionary().Intern(codes, values)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(values)), "ns/string")
		})
	}
}
