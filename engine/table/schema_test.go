//go:build linux

package table

import (
	"fmt"
	"testing"
)

func TestFilesAreMatchedByName(t *testing.T) {
	type older struct {
		ID    int32
		Price int64 `parquet:",decimal(1:10)"`
		Count int32
		Ratio float32
		At    int32 `parquet:",date"`
		Code  int64
		Gone  string
	}
	type newer struct {
		Added bool
		Code  string
		At    int64 `parquet:",timestamp(nanosecond)"`
		Ratio float64
		Count float64
		Price int64 `parquet:",decimal(3:10)"`
		ID    int64 `parquet:"id"`
		Tags  []string
	}
	showFiles(t, map[string]string{
		"a.parquet": parquetOf(t, 9, older{ID: 1, Price: 15, Count: 3, Ratio: 0.5, At: 1, Gone: "x"}),
		"b.parquet": parquetOf(t, 9, newer{Added: true, At: 1, Ratio: 0.1, Count: 0.5, Price: 15, ID: 1 << 40}),
		"c.parquet": parquetOf[older](t, 9),
	},
		"ID bigint: 1|1099511627776",
		"Price numeric(38,3): 1.500|0.015",
		"Count double precision: 3|0.5",
		"Ratio double precision: 0.5|0.1",
		"At timestamptz: 1970-01-02 00:00:00+00|1970-01-01 00:00:00.000000001+00",
		"Code: it is bigint in a.parquet but text in b.parquet",
		"Gone text: x|NULL",
		"Added boolean: NULL|true",
		"Tags: it is a list")
}

func TestRepeatedNamesAreToldApart(t *testing.T) {
	fields, _, err := unify("/t", []*file{{fields: []Field{{Name: "a"}, {Name: "A"}, {Name: "a"}, {Name: "a"}}}})
	must(t, err)
	var names []string
	for _, f := range fields {
		names = append(names, f.Name)
	}
	same(t, names, []string{"a", "A", "a_1", "a_2"})
}

func TestWideningNeverLosesAValue(t *testing.T) {
	dir := folder(t, map[string]string{"a.parquet": numbers(t, 1<<53+1), "b.parquet": parquetOf(t, 9, struct{ N float64 }{0.5})})
	s := open(t, NewCache(1<<20), Local(dir))
	_, err := s.Pin(t.Context(), pair, []int{0}, allSegments(s))
	wantError(t, err, "a.parquet", `column "N"`, "does not fit double precision")
	same(t, textOf(&s.Bounds(0).Min), "NULL|0.5")
}

func TestCSVFilesAreWidenedToo(t *testing.T) {
	showFiles(t, map[string]string{
		"a.csv": "n,code,empty,late\n1,10,,\n",
		"b.csv": "n,code,empty,late\n2.5,x7,,2024-01-01\n",
	}, "n double precision: 1|2.5", "code text: 10|x7", "empty text: NULL|NULL", "late date: NULL|2024-01-01")
}

func TestAnUnsupportedColumnIsNamed(t *testing.T) {
	path := put(t, t.TempDir(), "a.parquet", parquetOf(t, 9, struct{ Tags []string }{}))
	s := open(t, NewCache(1<<20), Local(path))
	_, err := s.Pin(t.Context(), pair, []int{0}, []int{0})
	wantError(t, err, path, `"Tags"`, "it is a list")
	_, err = s.Read(t.Context(), []int{0}, 0)
	wantError(t, err, path, `"Tags"`, "it is a list")
}

func TestPartitionsAreColumns(t *testing.T) {
	showFiles(t, map[string]string{
		"year=2023/zip=02134/day=2023-01-31/city=S%C3%A3o%20Paulo/a.parquet":           numbers(t, 1),
		"year=__HIVE_DEFAULT_PARTITION__/zip=10001/day=2024-02-29/city=100%/a.parquet": numbers(t, 2),
		"z.parquet": numbers(t, 3),
	},
		"N bigint: 1|2|3",
		"year bigint: 2023|NULL|NULL",
		"zip text: 02134|10001|NULL",
		"day date: 2023-01-31|2024-02-29|NULL",
		"city text: São Paulo|100%|NULL")
}

func TestAPartitionKeepsTheTypeOfItsColumn(t *testing.T) {
	showFiles(t, map[string]string{"W=1/a.parquet": parquetOf(t, 9, word{"1"})}, "W text: 1")
}

func TestWhichFoldersArePartitions(t *testing.T) {
	f := func(path, want string) {
		t.Helper()
		same(t, fmt.Sprint(partitionsOf(path, "/env=prod/t/y=1/m=2/a=b.parquet")), want)
	}
	for _, path := range []string{"/env=prod/t", "/env=prod/t/y=1", "/env=prod/t/*/m=2/*", "/env=prod/t/y=1/m=2/a=b.parquet"} {
		f(path, "[{y 1} {m 2}]")
	}
	f("/env=*/t", "[{env prod} {y 1} {m 2}]")
}

func TestBoundsComeFromFootersAndFolders(t *testing.T) {
	s := open(t, NewCache(1<<20), Local(folder(t, map[string]string{
		"k=1/a.parquet": numbers(t, 5, 3, 9),
		"k=2/a.parquet": parquetOf(t, 9, word{"w"}),
	})))
	f := func(field int, want string) {
		t.Helper()
		b := s.Bounds(field)
		same(t, fmt.Sprint(textOf(&b.Min), " ", textOf(&b.Max), " ", b.NoNulls, b.OnlyNulls), want)
	}
	same(t, fmt.Sprint(s.Files(), s.Rows(), s.Segments()), "2 4 [2 1 1]")
	f(0, "3|9|NULL 5|9|NULL [true true false] [false false true]")
	f(1, "NULL|NULL|w NULL|NULL|w [false false true] [true true false]")
	f(2, "1|1|2 1|1|2 [true true true] [false false false]")
}

func TestADamagedFileIsNamed(t *testing.T) {
	whole := numbers(t, 1, 2)
	dir := folder(t, map[string]string{"good.parquet": whole, "cut.parquet": whole[:len(whole)/2]})
	c := NewCache(1 << 20)
	_, err := c.Open(t.Context(), Local(dir), pair)
	wantError(t, err, "cut.parquet", "damaged")
	same(t, len(c.tables), 0)

	put(t, dir, "cut.parquet", "PAR1\xff\xff\xff\xff"+whole[8:])
	s := open(t, c, Local(dir))
	_, err = s.Pin(t.Context(), pair, []int{0}, allSegments(s))
	wantError(t, err, "cut.parquet", `column "N"`, "damaged")
}
