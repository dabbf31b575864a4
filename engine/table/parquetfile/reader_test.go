package parquetfile

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding"
	"github.com/parquet-go/parquet-go/format"
	"pgregory.net/rapid"

	"github.com/allot/allot/engine/column"
	"github.com/allot/allot/engine/vector"
	"github.com/allot/allot/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Seeded(m) }

type failer interface {
	Helper()
	Fatal(...any)
}

func must(t failer, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func fixture(t failer, name string) []byte {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name + ".parquet")
	must(t, err)
	return data
}

func open(data []byte) (*Layout, error) { return Open(bytes.NewReader(data), int64(len(data))) }

// readColumn returns every row of a column.
func readColumn(data []byte, l *Layout, col int) (*vector.Vector, error) {
	var r Reader
	all := &vector.Vector{Type: l.Columns[col].Type}
	for segment := range l.Segments {
		run, err := r.Read(bytes.NewReader(data), l, segment, col)
		if err != nil {
			return nil, err
		}
		c := new(column.Encoder).Encode(run, column.Shared{Digits: new(column.Digits)})
		all.Append(new(column.Decoder).Range(c, 0, c.Rows))
	}
	return all, nil
}

func texts(v *vector.Vector) (all []string) {
	for i := range v.Len() {
		if v.IsNull(i) {
			all = append(all, "NULL")
		} else {
			all = append(all, string(v.AppendText(nil, i)))
		}
	}
	return all
}

// write makes a file of one column with parquet-go's writer. A nil value is NULL.
func write(t failer, node parquet.Node, values []any, options ...parquet.WriterOption) []byte {
	t.Helper()
	var file bytes.Buffer
	w := parquet.NewWriter(&file, append(options, parquet.NewSchema("", parquet.Group{"c": node}))...)
	for _, value := range values {
		v := parquet.ValueOf(value).Level(0, 0, 0)
		if value != nil && node.Optional() {
			v = v.Level(0, 1, 0)
		}
		_, err := w.WriteRows([]parquet.Row{{v}})
		must(t, err)
	}
	must(t, w.Close())
	return file.Bytes()
}

func readOnly(data []byte) (*vector.Vector, error) {
	l, err := open(data)
	if err != nil {
		return nil, err
	}
	return readColumn(data, l, 0)
}

func TestDuckDBsTypes(t *testing.T) {
	want := []string{
		"bool boolean: true|NULL|false",
		"i8 bigint: -128|NULL|127",
		"u32 bigint: 4294967295|NULL|0",
		"u64 numeric: 18446744073709551615|NULL|1",
		"i64 bigint: -9223372036854775808|NULL|9223372036854775807",
		"single real: 0.1|NULL|-Infinity",
		"double double precision: NaN|NULL|1.5",
		"d4 numeric(38,2): -99.99|NULL|1.00",
		"d18 numeric(38,3): -0.001|NULL|5.000",
		"d38 numeric(38,5): -999999999999999999999999999999999.99999|NULL|1.00000",
		"date date: 1899-12-31|NULL|2024-02-29",
		"time time: 23:59:59.999999|NULL|00:00:00",
		"millis timestamp: 1969-12-31 23:59:59.999|NULL|2000-01-01 00:00:00",
		"nanos timestamp: 2024-02-29 01:02:03.123456789|NULL|1970-01-01 00:00:00",
		"zoned timestamptz: 2024-02-29 01:02:03+00|NULL|1970-01-01 00:00:00+00",
		"span interval: 2 days 00:00:03|NULL|00:00:00",
		"text text: naïve|NULL|",
		`bytes bytea: \xff00|NULL|\x`,
		"uuid text: f81d4fae-7dec-11d0-a765-00a0c91e6bf6|NULL|00000000-0000-0000-0000-000000000001",
		"enum text: b|NULL|a",
		"list: it is a list",
		"struct: it is a struct",
		"map: it is a map",
		"last bigint: 1|2|3",
	}
	for _, name := range []string{"types_v1", "types_v2"} {
		data := fixture(t, name)
		l, err := open(data)
		must(t, err)
		var got []string
		for i, c := range l.Columns {
			if c.Unsupported != "" {
				got = append(got, c.Name+": "+c.Unsupported)
				continue
			}
			v, err := readColumn(data, l, i)
			must(t, err)
			checkStats(t, l, i, v)
			got = append(got, fmt.Sprintf("%s %v: %s", c.Name, c.Type, strings.Join(texts(v), "|")))
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestTypesThatDuckDBDoesNotWrite(t *testing.T) {
	f := func(node parquet.Node, value any, want string) {
		t.Helper()
		v, err := readOnly(write(t, node, []any{value}))
		must(t, err)
		if got := texts(v)[0]; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	f(parquet.Leaf(parquet.Int96Type), deprecated.Int96{1500, 0, 2440587}, "1969-12-31 00:00:00.000001")
	f(parquet.Time(parquet.Millisecond), int32(61_001), "00:01:01.001")
	f(parquet.Time(parquet.Nanosecond), int64(1999), "00:00:00.000001")
	f(parquet.Decimal(2, 6, parquet.FixedLenByteArrayType(3)), [3]byte{0xFF, 0xFF, 0x85}, "-1.23")
	f(parquet.Decimal(0, 30, parquet.ByteArrayType), []byte{1, 0, 0, 0, 0, 0, 0, 0, 0}, "18446744073709551616")
	f(parquet.JSON(), `{"a":1}`, `{"a":1}`)

	halfBits, v := []byte{0x00, 0xC1, 0x01, 0x00, 0x00, 0x7C, 0x00, 0x7E}, &vector.Vector{Type: vector.Of(vector.Float)}
	must(t, halves(v, halfBits, 2))
	if got, want := texts(v), []string{"-2.5", "5.960464477539063e-08", "Infinity", "NaN"}; !slices.Equal(got, want) {
		t.Errorf("16-bit floats are %q, want %q", got, want)
	}
}

func TestValuesThatCannotBeHeldAreRefused(t *testing.T) {
	f := func(node parquet.Node, want error, values ...any) {
		t.Helper()
		if _, err := readOnly(write(t, node, values)); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
	text := func(e encoding.Encoding) parquet.Node { return parquet.Encoded(parquet.String(), e) }
	f(text(&parquet.Plain), errUTF8, "a", "\xff")
	f(text(&parquet.Plain), errUTF8, "\xc3", strings.Repeat("a", 0xA9)) // with the next length it would be é
	f(text(&parquet.RLEDictionary), errUTF8, "\xff")
	f(text(&parquet.DeltaLengthByteArray), errUTF8, "\xc3", "\xa9")
	f(parquet.Timestamp(parquet.Millisecond), errFarTime, int64(math.MaxInt64/999))
}

type physicalCase struct {
	node      parquet.Node
	values    *rapid.Generator[any]
	encodings []encoding.Encoding
}

func physicalCases() []physicalCase {
	plain, picked, split := &parquet.Plain, &parquet.RLEDictionary, &parquet.ByteStreamSplit
	fixed := rapid.Map(rapid.Uint32(), func(x uint32) [3]byte { return [3]byte{byte(x >> 16), byte(x >> 8), byte(x)} })
	return []physicalCase{
		{parquet.Leaf(parquet.BooleanType), rapid.Bool().AsAny(), []encoding.Encoding{plain, &parquet.RLE}},
		{parquet.Int(32), rapid.Int32().AsAny(), []encoding.Encoding{plain, picked, split, &parquet.DeltaBinaryPacked}},
		{parquet.Int(64), rapid.Int64().AsAny(), []encoding.Encoding{plain, picked, split, &parquet.DeltaBinaryPacked}},
		{parquet.Leaf(parquet.DoubleType), rapid.Float64Min(0.5).AsAny(), []encoding.Encoding{plain, picked, split}},
		{parquet.String(), rapid.String().AsAny(), []encoding.Encoding{plain, picked, &parquet.DeltaLengthByteArray, &parquet.DeltaByteArray}},
		{parquet.Leaf(parquet.FixedLenByteArrayType(3)), fixed.AsAny(), []encoding.Encoding{plain, picked, split, &parquet.DeltaByteArray}},
	}
}

// holds reports whether a row of v is the value that was written.
func holds(v *vector.Vector, row int, value any) bool {
	if value == nil || v.IsNull(row) {
		return value == nil && v.IsNull(row)
	}
	switch value := value.(type) {
	case float64:
		return v.Floats[row] == value
	case [3]byte:
		return v.Strings[row] == string(value[:])
	default:
		return string(v.AppendText(nil, row)) == fmt.Sprint(value)
	}
}

func TestEveryEncodingAndCodec(t *testing.T) {
	codecs := []compress.Codec{&parquet.Uncompressed, &parquet.Snappy, &parquet.Gzip, &parquet.Brotli, &parquet.Zstd, &parquet.Lz4Raw}
	for _, c := range physicalCases() {
		t.Run(c.node.Type().String(), rapid.MakeCheck(func(t *rapid.T) {
			node, draw := parquet.Encoded(c.node, rapid.SampledFrom(c.encodings).Draw(t, "encoding")), c.values
			if rapid.Bool().Draw(t, "optional") {
				node, draw = parquet.Optional(node), rapid.OneOf(draw, rapid.Just[any](nil))
			}
			var values []any
			for _, value := range rapid.SliceOfN(draw, 1, 50).Draw(t, "values") {
				values = append(values, slices.Repeat([]any{value}, rapid.SampledFrom([]int{1, 1, 1, 9, 70}).Draw(t, "times"))...)
			}
			data := write(t, node, values,
				parquet.Compression(rapid.SampledFrom(codecs).Draw(t, "codec")),
				parquet.DataPageVersion(rapid.IntRange(1, 2).Draw(t, "version")),
				parquet.PageBufferSize(rapid.SampledFrom([]int{200, 1 << 16}).Draw(t, "page")),
				parquet.DictionaryMaxBytes(rapid.SampledFrom([]int64{0, 40}).Draw(t, "dictionary")),
				parquet.MaxRowsPerRowGroup(rapid.SampledFrom([]int64{150, 1 << 20}).Draw(t, "group")))
			l, err := open(data)
			must(t, err)
			v, err := readColumn(data, l, 0)
			must(t, err)
			for row, value := range values {
				if !holds(v, row, value) {
					t.Fatalf("row %d is %s, want %v", row, texts(v)[row], value)
				}
			}
			checkStats(t, l, 0, v)
		}))
	}
}

func TestHadoopsLZ4IsReadWithOrWithoutFrames(t *testing.T) {
	block := []byte{0x30, 'a', 'b', 'c'}
	framed := slices.Repeat(append([]byte{0, 0, 0, 3, 0, 0, 0, 4}, block...), 2)
	for want, stored := range map[string][]byte{"abc": block, "abcabc": framed} {
		got := make([]byte, len(want))
		if err := decompress(format.Lz4, got, stored); err != nil || string(got) != want {
			t.Errorf("got %q and %v, want %q", got, err, want)
		}
	}
}

func TestAGiantRowGroupIsSplit(t *testing.T) {
	data := fixture(t, "giant_pages")
	l, err := open(data)
	must(t, err)
	plain, err := readColumn(data, l, 0)
	must(t, err)
	picked, err := readColumn(data, l, 1)
	must(t, err)
	if len(l.Segments) != 3 || plain.Len() != 2_200_000 {
		t.Fatalf("got %d rows in %d segments", plain.Len(), len(l.Segments))
	}
	for i := range plain.Len() {
		if plain.IsNull(i) != (i%1000 == 0) || !plain.IsNull(i) && plain.Ints[i] != int64(i/7) ||
			picked.IsNull(i) != (i%999 == 0) || !picked.IsNull(i) && picked.Strings[i][1:] != strconv.Itoa(i/5000) {
			t.Fatalf("row %d is %d and %q", i, plain.Ints[i], picked.Strings[i])
		}
	}
}

func TestAGiantRowGroupOfSmallPagesIsSplit(t *testing.T) {
	type row struct {
		N int32 `parquet:",dict"`
	}
	rows := make([]row, segmentRows+1001)
	for i := range rows {
		rows[i].N = int32(i / 3)
	}
	var file bytes.Buffer
	must(t, parquet.Write(&file, rows, parquet.DictionaryMaxBytes(100_000)))
	l, err := open(file.Bytes())
	must(t, err)
	v, err := readColumn(file.Bytes(), l, 0)
	must(t, err)
	if len(l.Segments) != 2 || !slices.EqualFunc(v.Ints, rows, func(x int64, r row) bool { return x == int64(r.N) }) {
		t.Errorf("the %d rows of %d segments are not those written", v.Len(), len(l.Segments))
	}
}
