package table

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/allot/allot/engine/column"
	"github.com/allot/allot/engine/work"
)

// ErrTooLarge means that the columns of a query cannot all be cached. It can use [Snapshot.Read].
var ErrTooLarge = errors.New("the columns do not fit in the cache")

// Pin returns the chunks of some fields in some segments, by field and then segment, and loads
// those that are missing. Their columns stay in the cache until the snapshot is closed.
func (s *Snapshot) Pin(ctx context.Context, team work.Team, fields, segments []int) ([][]*column.Chunk, error) {
	if err := s.checkSupported(fields); err != nil {
		return nil, err
	}
	for {
		l := s.newLoad(fields, segments)
		err := l.run(ctx, team)
		l.finish(err == nil)
		switch {
		case err == nil:
			return l.chunks, nil
		case !errors.Is(err, errCycle):
			return nil, err
		}
	}
}

// A load is one call of Pin. Several may want the same chunk. Whoever first has a core to make it
// with claims it, so a claim is always being worked on; the others wait for it last, holding no core.
type load struct {
	*Snapshot
	fields, segments []int

	// By place in fields, and guarded by the cache's lock:
	columns []*cachedColumn
	chunks  [][]*column.Chunk
	missing []int64 // rows

	claimed []chan struct{} // by other loads, when last seen
}

// A task is the loading of some places in fields, for one place in segments.
type task struct {
	fields  []int
	segment int
}

func (s *Snapshot) newLoad(fields, segments []int) *load {
	l := &load{
		Snapshot: s, fields: fields, segments: segments,
		chunks: make([][]*column.Chunk, len(fields)), missing: make([]int64, len(fields)),
	}
	s.cache.mu.Lock()
	defer s.cache.mu.Unlock()
	for i, field := range fields {
		col := s.cache.column(s.table, keyOf(s.listing.fields[field]))
		col.pins++
		l.columns, l.chunks[i] = append(l.columns, col), make([]*column.Chunk, len(segments))
	}
	return l
}

// finish hands the load's pins to the snapshot, or lets go of them.
func (l *load) finish(keep bool) {
	l.cache.mu.Lock()
	defer l.cache.mu.Unlock()
	if keep {
		l.pinned = append(l.pinned, l.columns...)
		return
	}
	for _, col := range l.columns {
		l.cache.unpin(&col.entry, time.Now())
	}
}

func (l *load) run(ctx context.Context, team work.Team) error {
	for {
		tasks, err := l.plan()
		if len(tasks) == 0 || err != nil {
			return err
		}
		if err := team.Each(ctx, len(tasks), func(_, i int) error { return l.do(ctx, tasks[i]) }); err != nil {
			return err
		}
		for _, done := range l.claimed {
			select {
			case <-done: // if they failed, the next round tries for itself
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		}
		l.claimed = nil
	}
}

// plan takes the chunks that are cached, and returns the tasks that would load the rest.
func (l *load) plan() ([]task, error) {
	l.cache.mu.Lock()
	defer l.cache.mu.Unlock()
	for i := range l.fields {
		l.collect(i)
	}
	if !slices.ContainsFunc(l.missing, func(rows int64) bool { return rows > 0 }) {
		return nil, nil
	}
	if !l.couldFit() {
		return nil, ErrTooLarge
	}
	// Every column has its first chunk early, and so an estimate of its size.
	var tasks []task
	for j, segment := range l.segments {
		together := l.listing.files[l.listing.segments[segment].file].csv != nil // one parse gives them all
		for i := range l.fields {
			switch last := len(tasks) - 1; {
			case l.chunks[i][j] != nil:
			case together && last >= 0 && tasks[last].segment == j:
				tasks[last].fields = append(tasks[last].fields, i)
			default:
				tasks = append(tasks, task{fields: []int{i}, segment: j})
			}
		}
	}
	return tasks, nil
}

func (l *load) collect(i int) {
	var slots []slot
	file := -1
	l.missing[i] = 0
	for j, segment := range l.segments {
		at := l.listing.segments[segment]
		if at.file != file {
			file, slots = at.file, l.columns[i].slots[l.listing.files[at.file]]
		}
		if l.chunks[i][j] == nil && slots != nil {
			l.chunks[i][j] = slots[at.number].chunk
		}
		if l.chunks[i][j] == nil {
			l.missing[i] += int64(l.listing.rows[segment])
		}
	}
}

// couldFit reports whether there may be room for what is missing, going by what has been seen of
// each column. One that was never loaded is taken to be as small as can be.
func (l *load) couldFit() bool {
	var need int64
	for i, col := range l.columns {
		if l.missing[i] == 0 {
			continue
		}
		cost := l.table.costs[col.key]
		need += max(0, col.chunkBytes+int64(max(cost.perRow, 1)*float64(l.missing[i]))+cost.dictionary-col.bytes)
	}
	return l.table.place != nil && l.cache.couldFit(need)
}
