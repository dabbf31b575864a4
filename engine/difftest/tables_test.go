package difftest

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// column is a column of every table. In its recipe, i is the number of the row, n the number of rows,
// and r and q are random.
type column struct {
	name    string
	class   string // the grammar's symbol for it; a class that has no rules is only ever used bare
	nullsIn int    // one row in so many is NULL
	recipe  string
}

func oneOf(sqlType, values string) string {
	return fmt.Sprintf("list_extract([%s]::%s[], 1 + r %% %d)", values, sqlType, strings.Count(values, ",")+1)
}

var columns = []column{
	{"id", "int", 0, "i"},
	{"k", "int", 0, "(r % 7)::TINYINT"},
	{"m", "int", 9, "(r % 41 - 20)::SMALLINT"},
	{"w", "int", 30, "(r % 3000 - 500)::INTEGER"},
	{"run", "int", 0, "i * 50 // n"},
	{"sparse", "int", 2, "(r % 97) * 1013"},
	{"same", "int", 0, "42"},
	{"void", "int", 1, "0"},
	{"gaps", "int", 0, "CASE WHEN i * 4 // n <> 1 THEN r % 300 END"},
	{"long", "bigint", 11, "r * (q % 100000 - 50000)"},
	{"edge", "bigint", 7, oneOf("BIGINT", "-9223372036854775808, -9223372036854775807, -4294967296, -2147483649, -1, 0, 1, 2, "+
		"2147483648, 4294967295, 9007199254740993, 9223372036854775806, 9223372036854775807")},
	{"top", "bigint", 13, "9223372036854775807 - r % 200"},

	{"price", "decimal", 8, "((r % 20000 - 3000) * 0.01)::DECIMAL(9,2)"},
	{"rate", "decimal", 0, "((r % 11) * 0.125)::DECIMAL(4,3)"},
	{"wide", "bigdecimal", 6, "((r - 500000000)::HUGEINT * q * (CASE WHEN i * 2 > n THEN 99999999977 ELSE 1 END) * 0.0001)::DECIMAL(38,4)"},

	{"amount", "finite", 10, "(r % 100000 - 9000)::DOUBLE / 100"},
	{"mixed", "finite", 12, "(r % 5000)::DOUBLE / pow(10, i * 4 // n)"},
	{"step", "finite", 0, "(r % 21 - 8)::DOUBLE / 4"},
	{"noise", "finite", 15, "sin(r) * 1000"},
	{"odd", "float", 8, oneOf("DOUBLE", "'NaN', 'Infinity', '-Infinity', '-0.0', '0', '1.5', '-2.5', '0.1', '100'")},
	{"spoilt", "float", 0, "CASE WHEN i = n - 2 THEN 'NaN'::DOUBLE ELSE (r % 900)::DOUBLE / 10 END"},
	{"vast", "bigfloat", 9, oneOf("DOUBLE", "'1.7976931348623157e308', '-1.7976931348623157e308', '5e-324', '1e-300', '1e19', '-3', '0'")},
	{"single", "real", 9, "((r % 2000 - 100)::DOUBLE / 10)::REAL"},

	{"tag", "text", 0, oneOf("VARCHAR", "'red', 'green', 'blue', 'Blue', 'grey'")},
	{"word", "text", 7, oneOf("VARCHAR", `'', ' ', 'a', 'A', 'ab', 'abc', 'a%c', 'a_c', 'a\c', '  pad  ', 'it''s', 'été', 'ÉTÉ', 'naïve', `+
		`'Ωμέγα', 'Привет мир', '日本語', '😀 ok', 'x-y-z', 'a string that is longer than any prefix', 'a string that is longer than most'`)},
	{"code", "text", 20, "'c' || lpad((r % 700)::VARCHAR, 3, '0')"},
	{"uid", "text", 25, "substr(md5(r::VARCHAR), 1, 4 + q % 20)"},
	{"url", "text", 40, "'HTTP://x/' || substr(md5(q::VARCHAR), 1, 9) || CASE WHEN i * 4 > n * 3 THEN '/É' ELSE '/E' END"},
	{"blank", "text", 1, "''"},

	{"flag", "bool", 5, "r % 3 = 0"},
	{"rare", "bool", 0, "r % 200 = 0"},

	{"d", "date", 14, "DATE '2019-11-20' + (r % 500)::INTEGER"},
	{"old", "date", 9, "DATE '1890-01-01' + (r % 45000)::INTEGER"},
	{"added", "date", 0, "DATE '1969-10-01' + (i * 200 // n)::INTEGER"},
	{"ts", "timestamp", 10, "TIMESTAMP '2023-12-20' + to_seconds(r % 8000000)"},
	{"fine", "timestamp", 0, "TIMESTAMP '1969-12-25' + to_microseconds(r * 1237)"},
	{"hourly", "timestamp", 6, "TIMESTAMP '2020-02-27' + to_hours(r % 100)"},
	{"nano", "nanos", 8, "make_timestamp_ns(1700000000000000000 + r % 5000)"},
	{"clock", "time", 8, "TIME '00:00' + to_seconds(r % 86400)"},
	{"moment", "instant", 9, "TIMESTAMPTZ '2024-03-01 00:00:00+00' + to_minutes(r % 400000)"},

	// This is last, as the column of a partition is.
	{"batch", "text", 0, "'batch ' || chr((65 + i * 20 // n)::INTEGER)"},
}

// testTable is a folder of Parquet files, and a table in DuckDB's own format with the same rows.
type testTable struct {
	name                   string
	rows, files, groupRows int
	partitioned            bool                // it has a folder for each batch
	weight                 int                 // how often it is queried
	samples                map[string][]string // values of each column
}

func (t *testTable) isLarge() bool { return t.rows > 1000 }

// makeTables has DuckDB write the tables in dir.
func makeTables(t *testing.T, dir string, seed uint64) []*testTable {
	t.Helper()
	tables := []*testTable{
		{name: "nought", rows: 0, files: 1, groupRows: 2048, weight: 2},
		{name: "lone", rows: 1, files: 1, groupRows: 2048, weight: 2},
		{name: "tiny", rows: 23, files: 2, groupRows: 2048, weight: 14},
		{name: "small", rows: 300, files: 4, groupRows: 2048, weight: 36},
		{name: "hive", rows: 500, partitioned: true, weight: 10},
		{name: "medium", rows: 9000, files: 2, groupRows: 2048, weight: 24},
		{name: "large", rows: 60_000, files: 2, groupRows: 20_480, weight: 15},
		{name: "largest", rows: 280_000, files: 1, groupRows: 143_360, weight: 1},
	}
	var statements []string
	for _, table := range tables {
		if err := os.Mkdir(filepath.Join(dir, table.name), 0o700); err != nil {
			t.Fatal(err)
		}
		statements = append(statements, table.script(seed))
	}
	for i, a := range askDuckDB(t, dir, statements) {
		if a.err != "" {
			t.Fatalf("making %s: %s", tables[i].name, a.err)
		}
		tables[i].samples = map[string][]string{}
		for _, row := range a.rows {
			for j, value := range row {
				if value != null {
					tables[i].samples[columns[j].name] = append(tables[i].samples[columns[j].name], value)
				}
			}
		}
	}
	return tables
}

// script makes the table, and selects some of its rows, the least values and the greatest.
func (t *testTable) script(seed uint64) string {
	var values, widened []string
	for j, c := range columns {
		random := func(salt int) string {
			return fmt.Sprintf("(hash(hash(i + %d) // 7 + %d) %% 1000000007)::BIGINT", seed*1_000_003+uint64(t.rows), 3*j+salt)
		}
		value := replaceWords(c.recipe, map[string]string{"r": random(0), "q": random(1), "n": fmt.Sprint(t.rows)})
		if c.nullsIn > 0 {
			value = fmt.Sprintf("CASE WHEN %s %% %d > 0 THEN %s END", random(2), c.nullsIn, value)
		}
		values = append(values, value+" AS "+c.name)
		if c.class == "int" { // the engine's integers all have 64 bits
			widened = append(widened, c.name+"::BIGINT AS "+c.name)
		}
	}
	script := fmt.Sprintf("CREATE OR REPLACE TEMP TABLE made AS SELECT %s FROM range(%d) AS rows(i);\n", strings.Join(values, ", "), t.rows)
	for file := range t.files {
		script += fmt.Sprintf("COPY (FROM made WHERE id * %d // %d = %d) TO '%s/%[3]d.parquet' (ROW_GROUP_SIZE %[5]d);\n",
			t.files, max(t.rows, 1), file, t.name, t.groupRows)
	}
	if t.partitioned {
		script += fmt.Sprintf("COPY made TO '%s' (FORMAT parquet, PARTITION_BY batch);\n", t.name)
	}
	if t.name == sheetOf {
		script += "COPY made TO 'sheet.csv' (DELIMITER ';', FORCE_QUOTE (word));\n"
	}
	return script + fmt.Sprintf(`CREATE TABLE %s AS SELECT * REPLACE (%s) FROM made;
		(FROM made ORDER BY hash(id) LIMIT 20) UNION ALL SELECT min(COLUMNS(*)) FROM made UNION ALL SELECT max(COLUMNS(*)) FROM made`,
		t.name, strings.Join(widened, ", "))
}

// sheetOf is the table that is also saved as CSV.
const sheetOf = "small"

// sheet is that table, with every column whose type CSV can show read from there.
func sheet() string {
	var items []string
	for _, c := range columns {
		from := "sheet."
		if c.nullsIn == 1 || slices.Contains([]string{"decimal", "bigdecimal", "real", "nanos"}, c.class) {
			from = sheetOf + "."
		}
		items = append(items, from+c.name)
	}
	return fmt.Sprintf("«(SELECT %s FROM 'sheet.csv' JOIN %s USING (id))¦%[2]s» AS s", strings.Join(items, ", "), sheetOf)
}

func replaceWords(s string, with map[string]string) string {
	return regexp.MustCompile(`\b\w\b`).ReplaceAllStringFunc(s, func(word string) string { return cmp.Or(with[word], word) })
}
