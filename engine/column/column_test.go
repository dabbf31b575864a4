package column

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/allot/allot/engine/kernel"
	"github.com/allot/allot/engine/vector"
	"github.com/allot/allot/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Seeded(m) }

// drawValues draws distinct-looking values from families that land in each of the forms.
func drawValues(t *rapid.T) *vector.Vector {
	n := rapid.IntRange(1, 20).Draw(t, "values")
	kind := rapid.SampledFrom([]vector.Kind{vector.Int, vector.Decimal, vector.Float, vector.Text}).Draw(t, "kind")
	base := rapid.SampledFrom([]int64{0, -1000, 1 << 40, math.MinInt64, math.MaxInt64 - 1<<33}).Draw(t, "base")
	span := rapid.SampledFrom([]int64{0, 254, 255, 1 << 16, 1 << 24, 1<<32 - 2, 1<<32 - 1, 1 << 33}).Draw(t, "span")
	digits, odd := rapid.IntRange(0, 6).Draw(t, "digits"), rapid.Bool().Draw(t, "odd")
	v := vector.New(vector.Of(kind), n)
	for i := range n {
		x := base + rapid.Int64Range(0, span).Draw(t, "offset")
		switch {
		case kind == vector.Text:
			v.Strings[i] = rapid.String().Draw(t, "string")
		case kind == vector.Float && odd && i == 0:
			v.Floats[i] = rapid.SampledFrom([]float64{math.NaN(), math.Inf(-1), math.Copysign(0, -1), math.Pi}).Draw(t, "float")
		case kind == vector.Float:
			v.Floats[i] = float64(x) / math.Pow10(digits)
		case kind == vector.Decimal && odd && i == 0:
			v.SetInt128(i, vector.Product(x, 1000))
		default:
			v.SetInt128(i, vector.Wide(x))
		}
	}
	return v
}

// drawRun returns rows both as a vector and as a run, which may pick them.
func drawRun(t *rapid.T) (*vector.Vector, *Run) {
	values := drawValues(t)
	pattern := rapid.SliceOfN(rapid.IntRange(-1, values.Len()-1), 1, 70).Draw(t, "pattern")
	rows := make([]uint32, rapid.SampledFrom([]int{0, 1, 63, 64, 65, block, 2*block + 7}).Draw(t, "rows"))
	var picks []uint32
	for i := range rows {
		if pick := pattern[i%len(pattern)]; pick >= 0 {
			rows[i], picks = uint32(pick), append(picks, uint32(pick))
		}
	}
	v := new(vector.Vector)
	v.Gather(values, rows)
	for i := range rows {
		if pattern[i%len(pattern)] < 0 {
			v.SetNull(i)
		}
	}
	run := RunOf(v)
	if rapid.Bool().Draw(t, "picked") {
		run.Values, run.Picks = *values, picks
	}
	return v, run
}

func checkSame(t *rapid.T, got, want *vector.Vector) {
	t.Helper()
	if got.Len() != want.Len() || got.Type != want.Type {
		t.Fatalf("got %d rows of %v, want %d of %v", got.Len(), got.Type, want.Len(), want.Type)
	}
	for i := range want.Len() {
		switch {
		case got.IsNull(i) != want.IsNull(i):
			t.Fatalf("row %d: NULL is %t", i, got.IsNull(i))
		case want.IsNull(i):
		case vector.Compare(got, i, want, i) != 0, len(want.Floats) > 0 && math.Signbit(got.Floats[i]) != math.Signbit(want.Floats[i]):
			t.Fatalf("row %d is %s, want %s", i, got.AppendText(nil, i), want.AppendText(nil, i))
		}
	}
}

// checkPromises checks what [Chunk] says of its fields.
func checkPromises(t *rapid.T, c *Chunk, v *vector.Vector) {
	var keys []int64
	for i := range c.Rows {
		switch {
		case v.IsNull(i):
		case c.Form == Offsets || c.Form == Entries:
			keys = append(keys, int64(c.Codes.At(i)))
		case len(v.Floats) > 0:
			keys = append(keys, vector.FloatKey(v.Floats[i]))
		case len(v.Ints) > 0:
			keys = append(keys, v.Ints[i])
		default:
			keys = append(keys, 0)
		}
	}
	if c.Nulls != c.Rows-len(keys) {
		t.Fatalf("Nulls is %d, want %d", c.Nulls, c.Rows-len(keys))
	}
	if len(keys) == 0 {
		return
	}
	switch low, high := slices.Min(keys), slices.Max(keys); {
	case c.Form == Offsets && (low != 1 || high != int64(c.Top) || c.Codes.Width != kernel.WidthFor(c.Top)),
		c.Form == Entries && high > int64(c.Top):
		t.Fatalf("codes go from %d to %d in %d bytes, and Top is %d", low, high, c.Codes.Width, c.Top)
	case c.Form == Plain && !c.Values.IsWide() && (low != c.Min || high != c.Max):
		t.Fatalf("values go from %d to %d, not from %d to %d", low, high, c.Min, c.Max)
	}
}

func TestChunksGiveBackWhatWentIn(t *testing.T) {
	var encoder Encoder // these two carry their memory from one case to the next
	var decoder Decoder
	rapid.Check(t, func(t *rapid.T) {
		shared := Shared{Digits: new(Digits)}
		if rapid.Bool().Draw(t, "dictionary") {
			shared.Dictionary = NewDictionary()
		}
		for range 8 {
			v, run := drawRun(t)
			c := encoder.Encode(run, shared)
			checkPromises(t, c, v)
			checkSame(t, decoder.Range(c, 0, c.Rows), v)
			if c.Rows == 0 {
				continue
			}
			from := rapid.IntRange(0, c.Rows-1).Draw(t, "from")
			tail := v.Slice(from, c.Rows)
			checkSame(t, decoder.Range(c, from, c.Rows), &tail)

			rows := rapid.SliceOf(rapid.Uint32Range(0, uint32(c.Rows-1))).Draw(t, "some rows")
			var some vector.Vector
			some.Gather(v, rows)
			checkSame(t, decoder.Rows(c, rows), &some)
		}
	})
}

func ints(values ...int64) *vector.Vector {
	return &vector.Vector{Type: vector.Of(vector.Int), Ints: values}
}

func floats(values ...float64) *vector.Vector {
	return &vector.Vector{Type: vector.Of(vector.Float), Floats: values}
}

func texts(values ...string) *vector.Vector {
	return &vector.Vector{Type: vector.Of(vector.Text), Strings: values}
}

func TestTheNarrowestFormIsChosen(t *testing.T) {
	f := func(v *vector.Vector, form Form, width int, digits uint8) {
		t.Helper()
		if c := Encode(v, nil); c.Form != form || c.Codes.Width != width || c.Digits != digits {
			t.Errorf("got form %d, width %d and %d digits; want %d, %d and %d", c.Form, c.Codes.Width, c.Digits, form, width, digits)
		}
	}
	f(ints(1e15, 1e15+254), Offsets, 1, 0)
	f(ints(-255, 0), Offsets, 2, 0)
	f(ints(0, 1<<24-2), Offsets, 3, 0)
	f(ints(0, 1<<32-2), Offsets, 4, 0)
	f(ints(0, 1<<32-1), Plain, 0, 0)
	f(ints(math.MinInt64), Plain, 0, 0)
	f(floats(1, 2), Offsets, 1, 0)
	f(floats(19.99, 100), Offsets, 2, 2)
	f(floats(append(make([]float64, 3*block), 0.001)...), Offsets, 1, 3)
	f(floats(1, math.Pi), Plain, 0, 0)
	f(floats(math.Copysign(0, -1)), Plain, 0, 0)
	f(texts("a"), Packed, 4, 0)
}

func TestChunksOfAColumnAgreeOnDigitsIfTheyCan(t *testing.T) {
	shared := Shared{Digits: new(Digits)}
	f := func(v *vector.Vector, digits uint8) {
		t.Helper()
		if c := new(Encoder).Encode(RunOf(v), shared); c.Form != Offsets || c.Digits != digits {
			t.Errorf("got form %d with %d digits, want offsets with %d", c.Form, c.Digits, digits)
		}
	}
	f(floats(1.25), 2)
	f(floats(3, 4), 2)
	f(floats(0, 4e9), 0)
	f(floats(1.5), 2)
}

func TestOfCodes(t *testing.T) {
	d := NewDictionary()
	Encode(texts("a", "b"), d)
	c := OfCodes(vector.Of(vector.Text), d, []uint32{2, 0, 1})
	if v := new(Decoder).Range(c, 0, 3); c.Nulls != 1 || c.Top != 2 || !v.IsNull(1) || v.Strings[0] != "b" || v.Strings[2] != "a" {
		t.Errorf("got %+v from %+v", v, c)
	}
}

func BenchmarkDecoderRange(b *testing.B) {
	v := vector.New(vector.Of(vector.Float), 4096)
	for i := range v.Floats {
		v.Floats[i] = float64(i) / 100
	}
	c, d := Encode(v, nil), new(Decoder)
	for b.Loop() {
		d.Range(c, 0, c.Rows)
	}
}

func TestHeadsKeepTheOrderOfStrings(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tail := rapid.StringOfN(rapid.RuneFrom([]rune("\x00abé")), 0, 7, -1)
		prefix, other := tail.Draw(t, "prefix"), tail.Draw(t, "other")+tail.Draw(t, "more")
		v := vector.New(vector.Of(vector.Text), rapid.IntRange(1, 5).Draw(t, "rows"))
		for row := range v.Strings {
			v.Strings[row] = prefix + tail.Draw(t, "tail")
		}
		c := Encode(v, nil)
		for row, s := range v.Strings {
			if head := c.Codes.At(row); head != c.Head(s) || s < other && head > c.Head(other) || s > other && head < c.Head(other) {
				t.Fatalf("%q has head %x, and %q has %x", s, head, other, c.Head(other))
			}
		}
	})
}
