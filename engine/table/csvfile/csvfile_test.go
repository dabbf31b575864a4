package csvfile

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/allot/allot/engine/vector"
	"github.com/allot/allot/engine/work"
	"github.com/allot/allot/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Seeded(m) }

// load reads all of a file, whose parts have the given size.
func load(text string, partSize int64) (*Layout, []vector.Vector, error) {
	file := strings.NewReader(text)
	l, err := scan(context.Background(), work.Team{Size: 2}, file, file.Size(), partSize)
	if err != nil {
		return nil, nil, err
	}
	columns, whole := make([]int, len(l.Names)), make([]vector.Vector, len(l.Names))
	for i := range columns {
		columns[i] = i
	}
	for segment := range l.Segments {
		vectors, err := l.Read(file, segment, columns, l.Types)
		if err != nil {
			return l, nil, fmt.Errorf("scanned, but not read: %w", err)
		}
		for i := range vectors {
			whole[i].Append(&vectors[i])
		}
	}
	return l, whole, nil
}

func cells(v *vector.Vector) (all []string) {
	for row := range v.Len() {
		if v.IsNull(row) {
			all = append(all, "∅")
		} else {
			all = append(all, string(v.AppendText(nil, row)))
		}
	}
	return all
}

// show gives "name type: value|value" for each column, or the error.
func show(text string, partSize int64) string {
	l, vectors, err := load(text, partSize)
	if err != nil {
		return err.Error()
	}
	var columns []string
	for i, name := range l.Names {
		columns = append(columns, fmt.Sprintf("%s %s: %s", name, l.Types[i], strings.Join(cells(&vectors[i]), "|")))
	}
	return strings.Join(columns, "; ")
}

// expect checks a file whole, and cut into parts that end in every possible place.
func expect(t *testing.T, text, want string) {
	t.Helper()
	for _, partSize := range []int64{partBytes, 2, 6} {
		if got := show(text, partSize); got != want {
			t.Errorf("%q in parts of %d:\n got %s\nwant %s", text, partSize, got, want)
			return
		}
	}
}

func inUTF16(order unicode.Endianness, text string) string {
	encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

func TestOneTableSavedInManyWays(t *testing.T) {
	for _, text := range []string{
		"name,paid\nZoë 𝄞,1.5\nBo,2\n",
		"name,paid\nZoë 𝄞,1.5\nBo,2",
		"name,paid\r\nZoë 𝄞,1.5\r\nBo,2\r\n",
		"name,paid\rZoë 𝄞,1.5\rBo,2\r",
		"name,paid\r\r\nZoë 𝄞,1.5\r\r\nBo,2\r\r\n",
		"name;paid\nZoë 𝄞;1,5\nBo;2\n",
		"name\tpaid\nZoë 𝄞\t1.5\nBo\t2\n",
		"name | paid\nZoë 𝄞 | 1.5\nBo | 2\n",
		"sep=;\nname;paid\nZoë 𝄞;1,5\nBo;2\n",
		"\"SEP=^\"\r\nname^paid\r\nZoë 𝄞^1.5\r\nBo^2\r\n",
		"\xEF\xBB\xBF\"name\",\"paid\"\n\"Zoë 𝄞\",\"1.5\"\n\"Bo\",\"2\"\n",
		inUTF16(unicode.LittleEndian, "name\tpaid\r\nZoë 𝄞\t1.5\r\nBo\t2\r\n"),
		inUTF16(unicode.BigEndian, "sep=,\nname,paid\nZoë 𝄞,1.5\nBo,2"),
		" name ,\tpaid \n \"Zoë 𝄞\" , 1.5\nBo  ,\" 2 \"\n",
		"\n\nname,paid\n\nZoë 𝄞,1.5\n   \n,\nBo,2\n,,,\n\n",
		"name,paid,,\nZoë 𝄞,1.5,,\nBo,2\n",
		"name,paid\nZoë 𝄞,1.5,\nBo,2,\n",
		"Payments\nname,paid\nZoë 𝄞,1.5\nBo,2\n",
		"Payments,\n,\nname,paid\nZoë 𝄞,1.5\nBo,2\n",
		"Payments, by name, 2024\n\nname;paid\nZoë 𝄞;1,5\nBo;2\n",
		"Payments, by name, 2024\n\nname,paid\nZoë 𝄞,1.5\nBo,2\n",
		"Report,Payments\nYear,2024\nBy,Ann\n\nname,paid\nZoë 𝄞,1.5\nBo,2\n",
		"name,paid\n,(dollars)\nZoë 𝄞,1.5\nBo,2\n",
		"# one\n# two\n# three\n# four\nname,paid\nZoë 𝄞,1.5\nBo,2\n",
	} {
		expect(t, text, "name text: Zoë 𝄞|Bo; paid double precision: 1.5|2")
	}
}

func TestHeaders(t *testing.T) {
	for _, c := range [][2]string{
		{"1,a\n2,b\n", "column1 bigint: 1|2; column2 text: a|b"},
		{"1,5;2,5\n3,5;4,5\n", "column1 double precision: 1.5|3.5; column2 double precision: 2.5|4.5"},
		{"00501,a\n00544,b\n", "column1 text: 00501|00544; column2 text: a|b"},
		{"NA,1\n2,3\n", "column1 bigint: ∅|2; column2 bigint: 1|3"},
		{"a,b\n", "a text: ; b text: "},
		{"a,b\nc,d\n", "a text: c; b text: d"},
		{"Who,Sales,Sales\nname,n,sum\nx,1,2\ny,3,4\n", "name text: x|y; n bigint: 1|3; sum bigint: 2|4"},
		{"a,b\n,-\nx,2\ny,4\n", "a text: x|y; b bigint: 2|4"},
		{"a,a\nkg,cm\n1,2\n3,4\n", "a bigint: 1|3; a_2 bigint: 2|4"},
		{"id;n;m\n1;0,1;7\n2;0,2;8\n\nTotal;0,3;\n", "id bigint: 1|2; n double precision: 0.1|0.2; m bigint: 7|8"},
		{"Title\na,b\nc,d\n", "a text: c; b text: d"},
		{"a,b\nc,\n\nd,e\nf,g\n", "a text: c|d|f; b text: ∅|e|g"},
		{",b,c\n\nx,y,z\nu,v,w\n", "column1 text: x|u; b text: y|v; c text: z|w"},
		{",v\n0,x\n1,y\n", "column1 bigint: 0|1; v text: x|y"},
		{"a,A,a_2,,a\n1,2,3,4,5\n", "a bigint: 1; A_3 bigint: 2; a_2 bigint: 3; column4 bigint: 4; a_4 bigint: 5"},
		{"a,,\n1,,2\n", "a bigint: 1; column2 text: ∅; column3 bigint: 2"},
		{"\"unit\nprice\",n\n1,2\n", "unit price bigint: 1; n bigint: 2"},
		{"land,2023,2024\nFR,1,2\n", "land text: FR; 2023 bigint: 1; 2024 bigint: 2"},
		{"t,v\ns,m/s\n1,2\n3,4\n", "t bigint: 1|3; v bigint: 2|4"},
		{"k,v\nx,unknown\ny,2\nz,4\n", "k text: x|y|z; v text: unknown|2|4"},
		{"t,v\n-,kg\n1,2\n3,4\n", "t bigint: 1|3; v bigint: 2|4"},
		{"t,v\n-,NA\n1,2\n3,4\n", "t bigint: ∅|1|3; v bigint: ∅|2|4"},
		{"id,7\n1,2\n", "id bigint: 1; 7 bigint: 2"},
		{"Who,,Money\nid,name,paid\n1,a,2\n", "id bigint: 1; name text: a; paid bigint: 2"},
		{"a,n\nx,1\n\na,n\ny,2\n", "a text: x|a|y; n text: 1|n|2"},
	} {
		expect(t, c[0], c[1])
	}
}

func TestOneColumn(t *testing.T) {
	expect(t, "n\n1\n\n2\n\n\n", "n bigint: 1|∅|2")
	expect(t, "paid\n1,5\n2\n", "paid double precision: 1.5|2")
	expect(t, "tags\nc\nd\na;b\n", "tags text: c|d|a;b")
	expect(t, "name\n\nAnn\n\"Lee, Bo\"\n\"\"\n", "name text: ∅|Ann|Lee, Bo|")
}

func TestQuotes(t *testing.T) {
	expect(t, "a,b\n\"x\n1,2\n3,4\n\",\"say \"\"hi\"\"\"\n5\" nail,\" y \"\n", "a text: x\n1,2\n3,4\n|5\" nail; b text: say \"hi\"| y ")
	expect(t, "a,b\n1,x\n2,\"\"\n3,\n", "a bigint: 1|2|3; b text: x||∅")
	expect(t, "a,b\n\"1\",\"x\"\n\"2\",\"\"\n", "a bigint: 1|2; b text: x|∅")
}

func TestTypes(t *testing.T) {
	f := func(values, want string) {
		t.Helper()
		text := "k;v\nx;" + strings.ReplaceAll(values, "|", "\nx;")
		if want == "text" {
			want += ": " + values
		}
		expect(t, text, "k text: x"+strings.Repeat("|x", strings.Count(values, "|"))+"; v "+want)
	}
	f("0|-7|+8|−9", "bigint: 0|-7|8|-9")
	f("9223372036854775807|-9223372036854775808", "bigint: 9223372036854775807|-9223372036854775808")
	f("1|9223372036854775808|-99999999999999999999999999999999999999", "numeric: 1|9223372036854775808|-99999999999999999999999999999999999999")
	f("1|"+strings.Repeat("9", 39), "text")
	f("1|007", "text")
	f("+4420794600|+3312345678", "text")
	f("192.168.100.200", "text")
	f("1|.5|-0.25|1e3|2.5E-2|NaN|-inf", "double precision: 1|0.5|-0.25|1000|0.025|NaN|-Infinity")
	f("0.1234567890123456789012|9007199254740993.0", "double precision: 0.12345678901234568|9.007199254740992e+15")
	f("1|1e999", "text")
	f("1,234.5|1,234", "double precision: 1234.5|1234")
	f("1.234,5|1.234", "double precision: 1234.5|1234")
	f("1\u00a0234,5|12 345|1'000", "double precision: 1234.5|12345|1000")
	f("1.234|1.234.567", "bigint: 1234|1234567")
	f("1.234|0.125", "double precision: 1.234|0.125")
	f("$1,234.50|-$2|$-3|($4.5)|(5)|6-|7", "double precision: 1234.5|-2|-3|-4.5|-5|-6|7")
	f("1.234,5\u00a0€|-2 €", "double precision: 1234.5|-2")
	f("(99999999999999999999)|1", "numeric: -99999999999999999999|1")
	f("$1|2 €", "text")
	f("(1)|(2)", "text")
	f("1|(-2)", "text")
	f("1|5%", "text")
	f("1|1e+-5", "text")
	f("1.5|2,5", "text")
	f("1,23,4", "text")
	f("TRUE|false|", "boolean: true|false|∅")
	f("1|NULL|n/a|-|\\N", "bigint: 1|∅|∅|∅|∅")
	f("NA|FR|NULL", "text")
	f("NA", "text")
	f("2024-02-29|2024/3/1|2.3.2024|4 Mar 2024|05-MAR-2024|March 6, 2024", "date: 2024-02-29|2024-03-01|2024-03-02|2024-03-04|2024-03-05|2024-03-06")
	f("2024-02-29|2023-02-29", "text")
	f("01/02/2024|13/02/2024", "date: 2024-02-01|2024-02-13")
	f("01/02/2024|2/13/2024", "date: 2024-01-02|2024-02-13")
	f("13/02/2024|2/13/2024", "text")
	f("13/02/24", "text")
	f("9:30|23:59:59.25|12:05 AM|1:00pm", "time: 09:30:00|23:59:59.25|00:05:00|13:00:00")
	f("9:30|24:30", "text")
	f("2024-01-02|2024-01-02T03:04|1/13/2024 3:04:05 PM", "timestamp: 2024-01-02 00:00:00|2024-01-02 03:04:00|2024-01-13 15:04:05")
	f("2024-01-02T03:04:05Z|2024-01-02 03:04:05+05:30|2024-01-02 23:00 -0200",
		"timestamptz: 2024-01-02 03:04:05+00|2024-01-01 21:34:05+00|2024-01-03 01:00:00+00")
	f("1969-12-31 23:59:59.123456789", "timestamp: 1969-12-31 23:59:59.123456789")
	f("0001-01-01 00:00|2024-01-02 03:04:05.1234567", "text")
}

func TestWhatAColumnLeavesOpenTheFileMaySettle(t *testing.T) {
	expect(t, "a;b\n1.234;2,5\n", "a bigint: 1234; b double precision: 2.5")
	expect(t, "a;b\n1.234;2.5\n", "a double precision: 1.234; b double precision: 2.5")
	expect(t, "a,b\n1.234,\"1,234\"\n", "a double precision: 1.234; b bigint: 1234")
	expect(t, "a,b\n\"1,234\",\"2,5\"\n", "a double precision: 1.234; b double precision: 2.5")
	expect(t, "a\tb\n1.234\t1,234\n", "a double precision: 1.234; b text: 1,234")
	expect(t, "a;b;c\n1.234;2,5;2.5\n", "a text: 1.234; b double precision: 2.5; c double precision: 2.5")
	expect(t, "a,b\n01/02/2024,13/02/2024\n", "a date: 2024-02-01; b date: 2024-02-13")
}

func TestNotesSayWhyAColumnIsText(t *testing.T) {
	l, _, err := load("a;b;c;d\n1;1;01/01/2024;1\n2;1.234;01/02/2024;2\nca. 3;5;;3\n", 2)
	if err != nil {
		t.Fatal(err)
	}
	for i, want := range []string{`line 4 holds "ca. 3"`, `line 3 holds "1.234", and nothing shows`, `line 3 holds "01/02/2024", and nothing shows`, ""} {
		if !strings.HasPrefix(l.Notes[i], want) || (want == "") != (l.Types[i].Kind != vector.Text) {
			t.Errorf("column %d is %s, with the note %q; want %q", i, l.Types[i], l.Notes[i], want)
		}
	}
}

func TestWhatCannotBeReadIsPlaced(t *testing.T) {
	for _, c := range [][2]string{
		{"", "the file is empty"},
		{"\n,,\n", "the file is empty"},
		{"a,b\n1,2\n3\n4,5\n", "line 3, column 2: the row has 1 of the table's 2 fields"},
		{"a,b,c\n1,2\n3,4\n", "line 2, column 3: the row has 2 of"},
		{"a,b\n1,2,3\n4,5,6\n", "line 2, column 3: the row has 3 fields, but the table has 2"},
		{"a,b\nu,v,w\nx,y,z\n", "line 2, column 3: the row has 3 fields"},
		{"a,b,c\n1,2,3\n4,5,6\n7,8,9,\n", "line 4, column 4: the row has 4 fields"},
		{"name\nAnn\nBo\nLee, Cy\n", "line 4, column 2: the row has 2 fields"},
		{"a,b\r\n\"x\r\ny\",2\r\n\r\n3,4,5\r\n", "line 5, column 3: the row has 3 fields"},
		{"a,b\n1,2\n3,\"x\n4,5\n", "line 3, column 2: the quote that opens this field is never closed"},
		{"a,b\n1,\"x \"y\" z\"\n", "line 2, column 2: text follows the quote"},
		{"a,b\n1,caf\xE9\n", `line 2, column 2: "caf\xe9" is not UTF-8`},
		{"caf\xE9,b\n1,2\n", `line 1, column 1: "caf\xe9" is not UTF-8`},
		{inUTF16(unicode.LittleEndian, "a,b\n1,2\n")[2:], "line 1, column 1: the file is not text, or is UTF-16"},
		{"a,n\nx,1\ny,2\nTotal,4\n\n", "line 4, column 2: this row of totals"},
		{"a,n\nx,u\ny,v\nTotal,4\n", "line 4, column 1: this row of totals"},
		{"Who,Size,Cost\nname,kg,price\nx,1,2\ny,3,4\n", "line 2, column 1: this row and the one above it both look like the header"},
	} {
		for _, partSize := range []int64{partBytes, 2} {
			if got := show(c[0], partSize); !strings.HasPrefix(got, c[1]) {
				t.Errorf("%q in parts of %d:\n got %s\nwant %s", c[0], partSize, got, c[1])
			}
		}
	}
}

func TestLimits(t *testing.T) {
	for text, want := range map[string]string{
		"a,b\n1,\"" + strings.Repeat("x", maxRecord+1): "line 2, column 2: the row is longer than 16 MiB",
		"a,b\n" + strings.Repeat("1,", maxColumns):     "line 2, column 16385: a row may have at most 16384 fields",
	} {
		if got := show(text, partBytes); !strings.HasPrefix(got, want) {
			t.Errorf("got %.100s, want %s", got, want)
		}
	}
}

func TestALongFileIsTypedByAllOfIt(t *testing.T) {
	long := strings.Repeat("é", window)
	l, vectors, err := load("a,b\n"+strings.Repeat("1,2\n", maxSegmentRows)+"1.5,"+long+"\n", partBytes)
	if err != nil {
		t.Fatal(err)
	}
	if len(l.Segments) != 2 || vectors[0].Floats[maxSegmentRows] != 1.5 || vectors[1].Strings[0] != "2" || vectors[1].Strings[maxSegmentRows] != long {
		t.Errorf("got %v in %v", l.Types, l.Segments)
	}
}

func TestColumnsAreReadAsWiderTypes(t *testing.T) {
	file := strings.NewReader("n;day;none\n1 000;13.1.2024;\nNA;;\n")
	l, err := Scan(t.Context(), work.Team{Size: 1}, file, file.Size())
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		column int
		as     vector.Type
		want   string
	}{
		{0, vector.Of(vector.Float), "1000|∅"},
		{0, vector.Type{Kind: vector.Decimal, Scale: 2}, "1000.00|∅"},
		{0, vector.Of(vector.Text), "1 000|∅"},
		{1, vector.Type{Kind: vector.Timestamp, Scale: vector.Nanos}, "2024-01-13 00:00:00|∅"},
		{2, vector.Of(vector.Bool), "∅|∅"},
	} {
		vectors, err := l.Read(file, 0, []int{c.column}, []vector.Type{c.as})
		if err != nil || strings.Join(cells(&vectors[0]), "|") != c.want {
			t.Errorf("column %d as %s: got %v, %v; want %s", c.column, c.as, vectors, err, c.want)
		}
	}
	for _, changed := range []string{"n;day;none\n1;;\n", "n;day;none\nx;;\ny;;\n"} {
		if _, err := l.Read(strings.NewReader(changed), 0, []int{0}, l.Types); !errors.As(err, new(*Error)) {
			t.Errorf("a file that became %q gives %v", changed, err)
		}
	}
}
