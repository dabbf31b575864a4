//go:build linux

package table

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/parquet-go/parquet-go"

	"github.com/allot/allot/engine/column"
	"github.com/allot/allot/engine/vector"
	"github.com/allot/allot/engine/work"
)

var pair = work.Team{Size: 2}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want an error with %q", err, part)
		}
	}
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// parquetOf returns a file of rows, in row groups of the given size.
func parquetOf[T any](t testing.TB, groupRows int64, rows ...T) string {
	t.Helper()
	var file bytes.Buffer
	must(t, parquet.Write(&file, rows, parquet.MaxRowsPerRowGroup(groupRows)))
	return file.String()
}

func put(t testing.TB, dir, name, contents string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(contents), 0o644))
	return path
}

// folder makes one with the given files.
func folder(t testing.TB, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, contents := range files {
		put(t, dir, name, contents)
	}
	return dir
}

func open(t testing.TB, c *Cache, source Source) *Snapshot {
	t.Helper()
	s, err := c.Open(t.Context(), source, pair)
	must(t, err)
	t.Cleanup(s.Close)
	return s
}

func allSegments(s *Snapshot) []int {
	all := make([]int, len(s.Segments()))
	for i := range all {
		all[i] = i
	}
	return all
}

func pin(t testing.TB, s *Snapshot, fields ...int) [][]*column.Chunk {
	t.Helper()
	chunks, err := s.Pin(t.Context(), pair, fields, allSegments(s))
	must(t, err)
	return chunks
}

func textOf(v *vector.Vector) string {
	var rows []string
	for i := range v.Len() {
		if v.IsNull(i) {
			rows = append(rows, "NULL")
		} else {
			rows = append(rows, string(v.AppendText(nil, i)))
		}
	}
	return strings.Join(rows, "|")
}

func textOfChunks(chunks ...*column.Chunk) string {
	var all vector.Vector
	for _, c := range chunks {
		all.Append(new(column.Decoder).Range(c, 0, c.Rows))
	}
	return textOf(&all)
}

// show returns a line for each column of a table, and checks that streaming gives the same values.
func show(t *testing.T, c *Cache, source Source) (lines []string) {
	t.Helper()
	s := open(t, c, source)
	defer s.Close()
	for i, f := range s.Fields() {
		if f.Unsupported != "" {
			lines = append(lines, f.Name+": "+strings.ReplaceAll(f.Unsupported, source.Path()+"/", ""))
			continue
		}
		var streamed []*column.Chunk
		for segment := range s.Segments() {
			chunks, err := s.Read(t.Context(), []int{i}, segment)
			must(t, err)
			streamed = append(streamed, chunks...)
		}
		values := textOfChunks(pin(t, s, i)[0]...)
		same(t, textOfChunks(streamed...), values)
		lines = append(lines, fmt.Sprintf("%s %v: %s", f.Name, f.Type, values))
	}
	return lines
}

func showFiles(t *testing.T, files map[string]string, want ...string) {
	t.Helper()
	same(t, show(t, NewCache(1<<20), Local(folder(t, files))), want)
}

// watched is a source that counts how often it opens a file, and can step in when it does.
type watched struct {
	Source
	opens  atomic.Int64
	onOpen func(ctx context.Context) error
}

func (w *watched) Open(ctx context.Context, path string) (*os.File, error) {
	w.opens.Add(1)
	if w.onOpen != nil {
		if err := w.onOpen(ctx); err != nil {
			return nil, err
		}
	}
	return w.Source.Open(ctx, path)
}

type (
	number struct{ N int64 }
	word   struct{ W string }
)

func numbers(t testing.TB, values ...int64) string {
	t.Helper()
	var rows []number
	for _, n := range values {
		rows = append(rows, number{n})
	}
	return parquetOf(t, 2, rows...)
}
