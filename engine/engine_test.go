package engine_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/allot/allot/engine"
	"github.com/allot/allot/engine/sql"
	"github.com/allot/allot/engine/vector"
	"github.com/allot/allot/engine/work"
)

const (
	roomy   = 1 << 30
	cramped = 64 << 10
)

// A streaming engine knows nothing of the values beforehand, so it takes none of the short cuts.
func TestShortCutsAreTakenAndChangeNoAnswer(t *testing.T) {
	cached := newBench(t, roomy)
	streamed := cached.with(cramped)
	for _, c := range []struct{ sql, want, shortCut string }{
		{"select shop, count(*), count(units), sum(units), sum(id) from sales group by 1 order by 1",
			"east,100000,90000,140000,15000050000|north,100000,90000,140000,14999850000|south,100000,90000,140000,14999950000", "grouped in an array"},
		{"select floor(price / 200), count(*) from sales group by 1 order by 1", "0,120000|1,120000|2,60000", "computed for 4 values"},
		{"select extract(month from at), count(*) from sales group by 1 order by 1 limit 2", "1,44640|2,41760", "computed for 210 values"},
		{"select upper(shop), max(price) from sales where shop like '%th' group by 1 order by 1", "NORTH,499.99|SOUTH,499.99", "computed for 4 values"},
		{"select case when weight < 1 then 'light' else 'heavy' end, count(*) from sales group by 1 order by 2", "light,7|heavy,299993", "grouped in an array of 3"},
		{"select count(*), sum(m), sum(q) from (select id / 3, median(id) m, quantile_disc(id * 2, 1) q from sales group by 1) g",
			"100000,14999950000,30000100000", "grouped in an array of 100001"},
		{"select count(distinct price) from sales", "50000", "grouped in an array"},
		{"select id, note from sales order by weight desc, note limit 1", "299999,order 8d9a2f31", "the best rows lie in 1 segments"},
		{"select count(*), sum(n) from (select weight, count(*) n from sales group by 1) w", "300000,300000", "grouped by hashing"},
		{"select count(*) from sales join (values ('north'), ('west'), ('north')) v(s) on shop = s", "200000", "looked up for 4 values"},
		{"select s, count(*), count(id), max(id) from (values ('north'), ('west'), (null), ('north')) v(s) left join sales on shop = s and id < 10 group by 1 order by 1",
			"north,8,8,9|west,1,0,|,1,0,", "Read step 6, step 8"},
		{"select count(*) from sales where price > 1.5 * (select avg(price) from sales)", "75000", "Join step 2, all rows"},
	} {
		cached.expect(c.sql, c.want)
		streamed.expect(c.sql, c.want)
		if plan, _ := cached.ask("explain analyze " + c.sql); !strings.Contains(plan, c.shortCut) {
			t.Errorf("%s\nwas not %s: %s", c.sql, c.shortCut, plan)
		}
		if plan, _ := streamed.ask("explain analyze " + c.sql); !strings.Contains(plan, "streamed") {
			t.Errorf("%s\nwas not streamed: %s", c.sql, plan)
		}
	}
}

func TestAValueThatNoRowHasCausesNoError(t *testing.T) {
	b := newBench(t, roomy)
	// Zero is in the range of units, and among the values that a table of 6 / units would cover.
	b.expect("select 6 / units, count(*) from sales where units <> 0 group by 1 order by 1", "2,75000|3,60000|6,75000")
	if _, _, err := b.try(t.Context(), engine.Query{SQL: "select sum(6 / units) from sales"}); err == nil || !strings.Contains(err.Error(), "division by zero") {
		t.Errorf("got %v", err)
	}
}

func TestFlagsAreFoundByTheirMasks(t *testing.T) {
	b := newBench(t, roomy)
	b.expect("select count(*), sum(id), count(*) filter (where shop = 'east') from sales where shop = 'south' and id < 12345", "4115,25397780,0")
	b.expect("select count(*) filter (where shop = 'north'), count(*) filter (where shop = 'west') from sales", "100000,0")
}

func TestNoSumOverflowsSilently(t *testing.T) {
	b := newBench(t, roomy)
	b.expect("select sum(id + 9000000000000000000), sum(weight + 'infinity') from sales", "2700000000000044999850000,Infinity")
	for _, sum := range []string{"sum(weight * 1e303)", "sum(id * 100000000000000000000000000000000)"} {
		for _, query := range []string{"select " + sum + " from sales", "select " + sum + " from sales group by shop"} {
			if _, _, err := b.try(t.Context(), engine.Query{SQL: query}); err == nil || !strings.Contains(err.Error(), "a sum is out of range") {
				t.Errorf("%s: got %v", query, err)
			}
		}
	}
}

func TestASearchOfPackedStringsKeepsWithinRows(t *testing.T) {
	b := newBench(t, roomy)
	notes := make([]string, saleRows)
	for i := range notes {
		notes[i] = saleAt(i).Note
	}
	for _, part := range []string{"ff", "0order", "r 1", "order 1", "order 0"} {
		for pattern, matches := range map[string]func(s, part string) bool{
			"%" + part + "%": strings.Contains, part + "%": strings.HasPrefix, "%" + part: strings.HasSuffix,
		} {
			want := len(slices.DeleteFunc(slices.Clone(notes), func(note string) bool { return !matches(note, part) }))
			b.expect(fmt.Sprintf(`select count(*) filter (where note like '%s'), count(*) filter (where note not like '%[1]s'),
				count(*) filter (where note ilike upper('%[1]s')) from sales`, pattern), fmt.Sprintf("%d,%d,%[1]d", want, saleRows-want))
		}
	}
}

func TestOnlyWhatIsNeededIsLoaded(t *testing.T) {
	sales := newBench(t, roomy)
	for sql, want := range map[string]map[string]int64{
		"select count(*) from sales":                                 {},
		"explain select * from sales":                                {},
		"select sum(price) from sales where id between 5 and 10000":  {"id": 2 * segmentRows, "price": 2 * segmentRows},
		"select count(*) from sales where id = 7 or id / 10 > 29998": {"id": 2 * segmentRows},
		"select count(*) from sales where at::date < '2024-01-02'":   {"at": segmentRows},
		"select count(*) from sales where id is null or id < 0":      {},
		"select max(price) from sales where note like '%8d9a2f31'":   {"note": saleRows, "price": segmentRows},
		"select sum(price) from sales where id % 100000 = 50000":     {"id": saleRows, "price": 3 * segmentRows},
		"select note from sales limit 5":                             {"note": segmentRows},
		"select note from sales order by id desc limit 3":            {"id": saleRows, "note": segmentRows},
	} {
		b := sales.with(roomy)
		b.ask(sql)
		if got := b.cachedRows(); !maps.Equal(got, want) {
			t.Errorf("%s loaded %v, want %v", sql, got, want)
		}
	}
}

func TestRowsKeepTheirStoredOrder(t *testing.T) {
	b := newBench(t, roomy)
	b.expect("select id from sales where id % 50000 = 1 limit 4 offset 1", "50001|100001|150001|200001")
	rows, stats := b.ask("select id from sales")
	for i, id := range strings.Split(rows, "|") {
		if id != fmt.Sprint(i) {
			t.Fatalf("row %d is %s", i, id)
		}
	}
	if stats.Rows != saleRows || stats.Scanned != saleRows {
		t.Errorf("%+v", stats)
	}
}

func TestAQueryThatNeedsTooMuchMemoryFailsAlone(t *testing.T) {
	b := newBench(t, roomy)
	limit := &work.Limit{Bytes: 4 << 20}
	for _, sql := range []string{
		"select * from sales order by note",
		"select note, count(*) from sales group by 1",
		"select median(a.weight) from sales a join sales b using (id)",
		"select median(weight), median(weight + 1) from sales",
		"select count(distinct weight) from sales",
	} {
		if _, _, err := b.try(t.Context(), engine.Query{SQL: sql, Memory: limit}); !errors.Is(err, work.ErrMemory) {
			t.Errorf("%s: got %v", sql, err)
		}
		if rows, _, err := b.try(t.Context(), engine.Query{SQL: "select id from sales order by price desc, id desc limit 1", Memory: limit}); err != nil || rows != "277027" {
			t.Errorf("after %s: got %q, %v", sql, rows, err)
		}
	}
	if err := limit.Reserve(limit.Bytes); err != nil {
		t.Errorf("memory was kept: %v", err)
	}
}

// rowCounter is a sink that fails once it has had some rows.
type rowCounter struct{ rows, most int }

var errPlenty = errors.New("that will do")

func (*rowCounter) Columns([]engine.Column) error { return nil }
func (c *rowCounter) Rows(columns []vector.Vector) error {
	if c.rows += columns[0].Len(); c.rows > c.most {
		return errPlenty
	}
	return nil
}

func TestAResultOfAnySizeStreamsInLittleMemory(t *testing.T) {
	sales := newBench(t, roomy)
	for _, b := range []bench{sales, sales.with(cramped)} {
		limit := &work.Limit{Bytes: 32 << 20}
		query := engine.Query{SQL: "select a.note, a.weight * b.id from sales a, (select id from sales limit 10000) b", Catalog: b.folder, Memory: limit}
		if _, err := b.Engine.Run(t.Context(), query, &rowCounter{most: 3_000_000}); !errors.Is(err, errPlenty) {
			t.Errorf("got %v", err)
		}
		query.SQL = "select max(length(repeat(note, 1000))) from sales"
		if _, err := b.Engine.Run(t.Context(), query, &rowCounter{most: 1}); !errors.Is(err, work.ErrMemory) {
			t.Errorf("got %v", err)
		}
		if err := limit.Reserve(limit.Bytes); err != nil {
			t.Errorf("memory was kept: %v", err)
		}
	}
}

// impatient cancels a query once it has offered its core so many times.
type impatient struct {
	sync.Mutex
	yields int
	cancel func()
}

func (c *impatient) Acquire(context.Context) (work.Core, error) { return c, nil }
func (c *impatient) Release()                                   {}
func (c *impatient) Yield(context.Context) error {
	c.Lock()
	defer c.Unlock()
	if c.yields--; c.yields == 0 {
		c.cancel()
	}
	return nil
}

func TestAnEndlessQueryOffersItsCoresAndCanBeCancelled(t *testing.T) {
	b := newBench(t, roomy)
	ctx, cancel := context.WithCancelCause(t.Context())
	bored := errors.New("bored")
	cores := &impatient{yields: 5000, cancel: func() { cancel(bored) }}
	_, _, err := b.try(ctx, engine.Query{SQL: "select sum(a.weight * b.weight) from sales a, sales b", Cores: cores})
	if !errors.Is(err, bored) {
		t.Errorf("got %v", err)
	}
}

func TestAnAnswerIsOfOneVersionOfAFile(t *testing.T) {
	b := newBench(t, roomy)
	const query = "select count(*), sum(id), min(weight) * 7 from moving"
	versions := []string{"30000,449985000,0", "20000,339990000,7000"}
	publish := func(version int) {
		writeSales(t, b.path("next"), []int{0, 7000}[version], []int{30000, 27000}[version])
		if err := os.Rename(b.path("next"), b.path("moving")); err != nil {
			t.Error(err)
		}
	}
	for round := range 10 {
		publish(round % 2)
		var writer sync.WaitGroup
		writer.Go(func() { publish(1 - round%2) })
		for range 5 {
			if got, _ := b.ask(query); got != versions[0] && got != versions[1] {
				t.Errorf("a mixed answer: %s", got)
			}
			b.Cache().Forget(b.path("moving"))
		}
		b.ask(query)
		writer.Wait()
		b.expect(query, versions[1-round%2])
	}
}

func TestQueriesShareACacheThatCannotHoldThemAll(t *testing.T) {
	b := newBench(t, 4<<20)
	var users sync.WaitGroup
	for sql, want := range map[string]string{
		"select sum(id) from sales":                         "44999850000",
		"select max(weight) * 7 from sales":                 "299999",
		"select sum(price) from sales":                      "74998500",
		"select max(at) from sales":                         "2024-07-27 07:59:00+00",
		"select count(distinct note), min(note) from sales": "300000,order 0",
	} {
		for range 2 {
			users.Go(func() {
				for range 3 {
					if got, _, err := b.try(t.Context(), engine.Query{SQL: sql}); got != want {
						t.Errorf("%s: got %q, %v", sql, got, err)
					}
				}
			})
		}
	}
	users.Wait()
}

func TestAFaultInTheTextHasItsPosition(t *testing.T) {
	b := newBench(t, roomy)
	for query, column := range map[string]int{"select prize from sales": 8, "select 1 from nowhere": 15, "select 1 + ) 2": 12} {
		_, _, err := b.try(t.Context(), engine.Query{SQL: query})
		if fault, ok := errors.AsType[*sql.Error](err); !ok || fault.Column != column {
			t.Errorf("%s: got %v", query, err)
		}
	}
}

func TestAnErrorSaysWhyAColumnOfACSVFileIsText(t *testing.T) {
	b := bench{T: t, folder: folder(t.TempDir())}.with(roomy)
	if err := os.WriteFile(filepath.Join(string(b.folder), "paid.csv"), []byte("who,paid\nann,12\nbob,13\ncy,l4\ndi,15\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, query := range []string{"select sum(paid) from 'paid.csv'", "select 1 from (select * from 'paid.csv') p where paid > 3"} {
		if _, _, err := b.try(t.Context(), engine.Query{SQL: query}); err == nil || !strings.Contains(err.Error(), `line 4 holds "l4"`) {
			t.Errorf("%s: got %v", query, err)
		}
	}
}
