package csvfile

import (
	"encoding/csv"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/allot/allot/engine/vector"
	"github.com/allot/allot/engine/work"
)

func TestWhatEncodingCSVWritesIsReadBack(t *testing.T) {
	awkward := rapid.StringOf(rapid.SampledFrom([]rune("\",;|\t\n 1é𝄞")))
	rapid.Check(t, func(t *rapid.T) {
		var (
			file   strings.Builder
			ints   []int64
			floats []float64
			texts  []string
			stamps []int64
		)
		w := csv.NewWriter(&file)
		w.Comma = rapid.SampledFrom([]rune(",;|\t")).Draw(t, "separator")
		records := [][]string{{"i", "f", "s", "t"}}
		for range rapid.IntRange(1, 30).Draw(t, "rows") {
			i, f, s := rapid.Int64().Draw(t, "i"), rapid.Float64().Draw(t, "f"), "<"+awkward.Draw(t, "s")+">"
			stamp := rapid.Int64Range(-6e16, 25e16).Draw(t, "t")
			ints, floats, texts, stamps = append(ints, i), append(floats, f), append(texts, s), append(stamps, stamp)
			records = append(records, []string{fmt.Sprint(i), strconv.FormatFloat(f, 'e', -1, 64), s, time.UnixMicro(stamp).UTC().Format(time.RFC3339Nano)})
		}
		if err := w.WriteAll(records); err != nil {
			t.Fatal(err)
		}
		_, got, err := load(file.String(), rapid.Int64Range(20, 500).Draw(t, "part size"))
		if err != nil || !slices.Equal(got[0].Ints, ints) || !slices.Equal(got[1].Floats, floats) ||
			!slices.Equal(got[2].Strings, texts) || !slices.Equal(got[3].Ints, stamps) {
			t.Fatalf("%q gives %v, %v", file.String(), got, err)
		}
	})
}

func TestDecimalsAreRoundedAsStrconvRoundsThem(t *testing.T) {
	decimals := rapid.StringMatching(`-?(0|[1-9][0-9]{0,17})\.[0-9]{1,20}`)
	rapid.Check(t, func(t *rapid.T) {
		text, n := decimals.Draw(t, "text"), number{}
		want, _ := strconv.ParseFloat(text, 64)
		parsed := n.parse([]byte(text), '.')
		if got, err := n.float([]byte(text), '.'); !parsed || err != nil || math.Float64bits(got) != math.Float64bits(want) {
			t.Fatalf("got %v, %v", got, err)
		}
	})
}

// FuzzScan checks that whatever is scanned can be read, and that the size of the parts changes nothing.
func FuzzScan(f *testing.F) {
	for _, seed := range []string{
		"Title\n\na,b,c\n1,\"x\n\"\"y\",2024-01-02 03:04:05.5+02\r\nNA,,1/13/2024\n",
		"sep=;\na;b\n1.234,5;true\n-1e5;9:30 PM\rTotal;2",
		"\xFF\xFEa\x00\t\x00b\x00\n\x001\x00\t\x004\xD8\x1E\xDD\n\x00",
		"n\n99999999999999999999\n\n1 000\n($2)\n",
	} {
		f.Add(seed, uint8(1))
	}
	f.Fuzz(func(t *testing.T, text string, units uint8) {
		whole, inParts := show(text, partBytes), show(text, 2+2*int64(units))
		if whole != inParts || strings.HasPrefix(whole, "scanned, but not read") {
			t.Errorf("whole: %s\nin parts: %s", whole, inParts)
		}
	})
}

func claims() *strings.Reader {
	var file strings.Builder
	file.WriteString("day,zip,state,procedure,count,charge,latitude\n")
	for i := range 100_000 {
		fmt.Fprintf(&file, "2024-%02d-%02d,%05d,TX,\"Knee, part %d\",%d,%.2f,%.4f\n", 1+i%12, 1+i%28, i*7%99999, i%977, i*i%300, float64(i*31%90001)/7, 25+float64(i%2003)/83)
	}
	return strings.NewReader(file.String())
}

func BenchmarkScan(b *testing.B) {
	file := claims()
	b.SetBytes(file.Size())
	for b.Loop() {
		if _, err := Scan(b.Context(), work.Team{Size: 1}, file, file.Size()); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkRead(b *testing.B) {
	file := claims()
	l, err := Scan(b.Context(), work.Team{Size: 1}, file, file.Size())
	if err != nil || l.Types[5].Kind != vector.Float {
		b.Fatal(l, err)
	}
	b.SetBytes(file.Size())
	for b.Loop() {
		if _, err := l.Read(file, 0, []int{0, 1, 2, 3, 4, 5, 6}, l.Types); err != nil {
			b.Fatal(err)
		}
	}
}
