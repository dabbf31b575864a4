//go:build linux

package table

import (
	"errors"
	"fmt"
	"os"
	"testing"
	"time"
)

func TestChangesAreNoticed(t *testing.T) {
	dir := folder(t, map[string]string{"a.parquet": numbers(t, 1), "b.parquet": numbers(t, 2)})
	c := NewCache(1 << 20)
	f := func(want ...string) {
		t.Helper()
		same(t, show(t, c, Local(dir)), want)
	}
	f("N bigint: 1|2")
	put(t, dir, "c.parquet", numbers(t, 3))
	f("N bigint: 1|2|3")
	must(t, os.Rename(put(t, dir, ".new", numbers(t, 4)), dir+"/a.parquet"))
	f("N bigint: 4|2|3")
	must(t, os.Remove(dir+"/b.parquet"))
	f("N bigint: 4|3")

	before, err := os.Stat(dir + "/c.parquet")
	must(t, err)
	must(t, os.Chtimes(put(t, dir, "c.parquet", numbers(t, 5)), time.Time{}, before.ModTime()))
	f("N bigint: 4|5")
	put(t, dir, "c.parquet", parquetOf(t, 9, struct{ N float64 }{0.5}))
	f("N double precision: 4|0.5")
	same(t, len(c.Usage()), 1)
	checkBooks(t, c)
}

func TestRewritesInQuickSuccessionAreNoticed(t *testing.T) {
	dir, c := t.TempDir(), NewCache(1<<20)
	for i := range 10 {
		path := put(t, dir, "a.csv", fmt.Sprintf("n\n%d\n", i))
		same(t, show(t, c, Local(path)), []string{fmt.Sprint("n bigint: ", i)})
	}
}

func TestAFileIsReadOnlyOnceItsTickHasPassed(t *testing.T) {
	now := time.Unix(1000, 500)
	f := func(changed time.Time, want time.Duration) {
		t.Helper()
		same(t, max(Version{Changed: changed.UnixNano()}.unsettled(now), 0), want)
	}
	f(now.Add(-time.Minute), 0)
	f(now.Add(-5*time.Millisecond), 10*time.Millisecond)
	f(now.Add(time.Hour), 15*time.Millisecond)
	f(time.Unix(999, 0), 1015*time.Millisecond-500)
}

func TestUnchangedFilesKeepTheirChunks(t *testing.T) {
	dir := folder(t, map[string]string{"a.parquet": parquetOf(t, 9, word{"a"}), "b.parquet": parquetOf(t, 9, word{"b"})})
	c, source := NewCache(1<<20), &watched{Source: Local(dir)}
	before := pin(t, open(t, c, source), 0)[0]

	source.opens.Store(0)
	pin(t, open(t, c, source), 0)
	same(t, source.opens.Load(), 0)

	put(t, dir, "b.parquet", parquetOf(t, 9, word{"c"}))
	after := pin(t, open(t, c, source), 0)[0]
	if after[0] != before[0] || after[1].Dictionary != before[0].Dictionary {
		t.Error("the chunk or the dictionary of the unchanged file was not kept")
	}
	same(t, textOfChunks(before...)+" "+textOfChunks(after...), "a|b a|c")
}

func TestAQueryNeverMixesVersions(t *testing.T) {
	for name, change := range map[string]func(dir string){
		"rewritten": func(dir string) { put(t, dir, "a.parquet", numbers(t, 4, 5, 6)) },
		"replaced":  func(dir string) { must(t, os.Rename(put(t, dir, ".new", numbers(t, 4, 5, 6)), dir+"/a.parquet")) },
		"removed":   func(dir string) { must(t, os.Remove(dir+"/a.parquet")) },
	} {
		dir := folder(t, map[string]string{"a.parquet": numbers(t, 1, 2, 3)})
		s := open(t, NewCache(1<<20), Local(dir))
		_, err := s.Pin(t.Context(), pair, []int{0}, []int{0})
		must(t, err)
		change(dir)
		_, pinErr := s.Pin(t.Context(), pair, []int{0}, []int{0, 1})
		_, readErr := s.Read(t.Context(), []int{0}, 1)
		if !errors.Is(pinErr, ErrChanged) || !errors.Is(readErr, ErrChanged) {
			t.Errorf("%s: Pin gave %v and Read gave %v", name, pinErr, readErr)
		}
	}
}

func TestAChangeDuringAReadIsNoticed(t *testing.T) {
	dir := folder(t, map[string]string{"a.csv": "n\n1\n"})
	files, err := Local(dir).List(t.Context())
	must(t, err)
	d := descriptors{source: Local(dir)}
	defer d.close()
	err = d.with(t.Context(), files[0], func(*os.File) error {
		put(t, dir, "a.csv", "n\n12\n")
		return errors.New("what seems to be damage")
	})
	if !errors.Is(err, ErrChanged) {
		t.Errorf("got %v", err)
	}
}

func TestFewDescriptorsAreOpenAndNoneIsKept(t *testing.T) {
	count := func() int {
		all, err := os.ReadDir("/proc/self/fd")
		must(t, err)
		return len(all)
	}
	dir, contents := t.TempDir(), numbers(t, 1)
	for i := range 100 {
		put(t, dir, fmt.Sprint(i, ".parquet"), contents)
	}
	before := count()
	s := open(t, NewCache(1<<20), Local(dir))
	pin(t, s, 0)
	if more := count() - before; more > maxIdle {
		t.Errorf("%d files are open", more)
	}
	s.Close()
	same(t, count(), before)
}
