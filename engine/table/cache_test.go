//go:build linux

package table

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/allot/allot/engine/column"
	"github.com/allot/allot/engine/work"
)

// checkBooks recounts a cache that no query is using.
func checkBooks(t *testing.T, c *Cache) {
	t.Helper()
	var held int64
	entries := 0
	for _, table := range c.tables {
		held, entries = held+table.listing.size, entries+1+len(table.columns)
		for _, col := range table.columns {
			held += col.size()
			same(t, col.pins, 0)
		}
	}
	if held != c.Used() || held > c.Capacity() || entries != c.order.Len() {
		t.Errorf("%d entries hold %d bytes, but the books say %d and %d of %d", entries, held, c.order.Len(), c.Used(), c.Capacity())
	}
}

// columnBytes is about what each column of threeColumns takes.
const columnBytes = 170_000

// threeColumns makes a table of 20 segments.
func threeColumns(t testing.TB) *watched {
	t.Helper()
	rows := make([]struct{ A, B, C int64 }, 20_000)
	for i := range rows {
		rows[i].A, rows[i].B, rows[i].C = int64(i)<<40, int64(i)<<41, int64(i)<<42
	}
	return &watched{Source: Local(put(t, t.TempDir(), "t.parquet", parquetOf(t, 1000, rows...)))}
}

func cached(c *Cache) (names string) {
	for _, u := range c.Usage() {
		names += u.Column
	}
	return names
}

func TestTheLeastRecentlyUsedColumnGoes(t *testing.T) {
	c, source := NewCache(columnBytes*5/2), threeColumns(t)
	use := func(field int, want string) {
		t.Helper()
		s := open(t, c, source)
		pin(t, s, field)
		s.Close()
		same(t, cached(c), want)
		checkBooks(t, c)
	}
	use(0, "A")
	use(1, "AB")
	use(0, "AB")
	use(2, "AC")
	use(1, "BC")
	same(t, c.Usage()[0].Rows, 20_000)

	c.Forget(source.Path())
	same(t, c.Used(), 0)
}

func TestPinnedColumnsStay(t *testing.T) {
	c, source := NewCache(columnBytes*5/2), threeColumns(t)
	first, second := open(t, c, source), open(t, c, source)
	pin(t, first, 0, 1)
	if _, err := second.Pin(t.Context(), pair, []int{2}, allSegments(second)); !errors.Is(err, ErrTooLarge) {
		t.Errorf("got %v while the cache was full of pinned columns", err)
	}
	c.Forget(source.Path())
	if c.Used() < 2*columnBytes*9/10 {
		t.Errorf("only %d bytes are counted while two columns are in use", c.Used())
	}
	first.Close()
	second.Close()
	same(t, c.Used(), 0)
}

func TestTooLargeComesEarlyAndEvictsNothing(t *testing.T) {
	c, source, other := NewCache(columnBytes*5/2), threeColumns(t), threeColumns(t)
	s := open(t, c, other)
	pin(t, s, 0)
	s.Close()
	for attempt := range 2 {
		s := open(t, c, source)
		source.opens.Store(0)
		if _, err := s.Pin(t.Context(), pair, []int{0, 1, 2}, allSegments(s)); !errors.Is(err, ErrTooLarge) {
			t.Fatalf("got %v", err)
		}
		if attempt > 0 {
			same(t, source.opens.Load(), 0)
		}
		s.Close()
	}
	for _, u := range c.Usage() {
		if kept := u.Path == other.Path(); kept != (u.Rows == 20_000) || !kept && u.Rows > 2000 {
			t.Errorf("the cache holds %+v", u)
		}
	}
	same(t, len(c.tables[other.Path()].columns), 1)
	checkBooks(t, c)

	_, err := open(t, c, source).Pin(t.Context(), pair, []int{0, 1, 2}, []int{3, 4})
	must(t, err)
}

func TestATableAnswersWithNoCacheAtAll(t *testing.T) {
	c := NewCache(0)
	s := open(t, c, Local(put(t, t.TempDir(), "a.parquet", numbers(t, 1, 2))))
	if _, err := s.Pin(t.Context(), pair, []int{0}, []int{0}); !errors.Is(err, ErrTooLarge) {
		t.Errorf("got %v", err)
	}
	chunks, err := s.Read(t.Context(), []int{0}, 0)
	must(t, err)
	same(t, textOfChunks(chunks...), "1|2")
	same(t, c.Used(), 0)
}

func TestOnlySoManyTablesAreRemembered(t *testing.T) {
	c, dir := NewCache(1<<30), folder(t, map[string]string{"a.csv": "n\n1\n"})
	for i := range maxTables + 10 {
		open(t, c, Local(fmt.Sprintf("%s/[a%d].csv", dir, i))).Close()
	}
	same(t, len(c.tables), maxTables)
	checkBooks(t, c)
}

// oneCore is shared by all the queries of a test.
type oneCore chan struct{}

func (c oneCore) Acquire(ctx context.Context) (work.Core, error) {
	select {
	case c <- struct{}{}:
		return c, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (c oneCore) Yield(context.Context) error { return nil }
func (c oneCore) Release()                    { <-c }

func TestAChunkIsLoadedOnceHoweverManyAsk(t *testing.T) {
	for _, cores := range []work.Cores{nil, make(oneCore, 1)} {
		c, source, team := NewCache(1<<30), threeColumns(t), work.Team{Size: 2, Cores: cores}
		got := make([][][]*column.Chunk, 8)
		var queries sync.WaitGroup
		for i := range got {
			queries.Go(func() {
				s, err := c.Open(t.Context(), source, team)
				if err == nil {
					defer s.Close()
					got[i], err = s.Pin(t.Context(), team, []int{0, 1}, allSegments(s))
				}
				if err != nil {
					t.Error(err)
				}
			})
		}
		queries.Wait()
		for _, chunks := range got {
			if !slices.EqualFunc(chunks, got[0], slices.Equal) {
				t.Error("two queries got different chunks")
			}
		}
		checkBooks(t, c)
	}
}

func TestOneQuerysCancellationDoesNotFailAnother(t *testing.T) {
	c, source := NewCache(1<<30), threeColumns(t)
	patientSource := &watched{Source: source.Source}
	hasty, patient := open(t, c, source), open(t, c, patientSource)
	ctx, cancel := context.WithCancel(t.Context())
	claimed, failed := make(chan struct{}), make(chan error)
	source.onOpen = func(ctx context.Context) error {
		close(claimed)
		<-ctx.Done()
		return ctx.Err()
	}
	go func() {
		_, err := hasty.Pin(ctx, pair, []int{0}, []int{0})
		failed <- err
	}()
	<-claimed
	// By the time that it opens the file for the second segment, it has found the first one claimed.
	patientSource.onOpen = func(context.Context) error { cancel(); return nil }
	chunks, err := patient.Pin(t.Context(), work.Team{Size: 1}, []int{0}, []int{0, 1})
	must(t, err)
	same(t, chunks[0][0].Rows, 1000)
	if err := <-failed; !errors.Is(err, context.Canceled) {
		t.Errorf("the cancelled query got %v", err)
	}
}

func TestQueriesFightOverASmallCache(t *testing.T) {
	c, source := NewCache(columnBytes*3/2), threeColumns(t)
	must(t, work.Team{Size: 4}.Each(t.Context(), 120, func(_, i int) error {
		s, err := c.Open(t.Context(), source, pair)
		if err != nil {
			return err
		}
		defer s.Close()
		if i%25 == 0 {
			c.Forget(source.Path())
		}
		chunks, err := s.Pin(t.Context(), pair, []int{i % 3}, allSegments(s)[i%20:])
		if used := c.Used(); used > c.Capacity() {
			return fmt.Errorf("the cache holds %d bytes", used)
		}
		if errors.Is(err, ErrTooLarge) {
			return nil
		}
		if want := int64(i%20*1000) << (40 + i%3); err == nil && chunks[0][0].Min != want {
			return fmt.Errorf("a chunk starts at %d, want %d", chunks[0][0].Min, want)
		}
		return err
	}))
	checkBooks(t, c)
}

func BenchmarkOpenAndPinCached(b *testing.B) {
	c, source := NewCache(1<<30), threeColumns(b)
	segments := allSegments(open(b, c, source))
	for b.Loop() {
		s, err := c.Open(b.Context(), source, pair)
		must(b, err)
		_, err = s.Pin(b.Context(), pair, []int{0, 1, 2}, segments)
		must(b, err)
		s.Close()
	}
}
