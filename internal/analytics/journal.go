//go:build linux

package analytics

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/allot/allot/client"
	"github.com/allot/allot/internal/enginehost"
	"github.com/allot/allot/internal/server"
	"github.com/allot/allot/internal/store"
)

const (
	// keptQueries is the length of the log, and keptText that of the SQL or the error in an entry.
	keptQueries = 100_000
	keptText    = 4 << 10
	// Entries gather for gatherFor, so that a query waits for no disk. They are stored at most
	// maxWritten to a turn of the server's loop.
	gatherFor  = 500 * time.Millisecond
	maxWritten = 256
)

// A journal holds the queries under way, and logs those that have ended.
type journal struct {
	server  *server.Server
	wake    chan struct{}
	writing sync.Mutex

	mu      sync.Mutex
	lastID  client.QueryID
	live    map[client.QueryID]*query
	pending []store.Query // ended, and not yet stored
	closed  error         // with which every query ends from now on
}

func openJournal(r store.Reader, s *server.Server) (*journal, error) {
	j := &journal{server: s, wake: make(chan struct{}, 1), live: map[client.QueryID]*query{}}
	return j, r.Queries(func(last store.Query) bool {
		j.lastID = last.ID
		return false
	})
}

// begin numbers a query.
func (j *journal) begin(q *query) {
	q.record.SQL = abridged(q.record.SQL)
	j.mu.Lock()
	defer j.mu.Unlock()
	j.lastID++
	q.record.ID, q.answer.ID, j.live[j.lastID] = j.lastID, j.lastID, q
	if j.closed != nil {
		q.stop(j.closed)
	}
}

func abridged(text string) string {
	if len(text) <= keptText {
		return text
	}
	return strings.ToValidUTF8(text[:keptText], "") + "…"
}

// run notes that a query's wait is over.
func (j *journal) run(q *query) {
	j.mu.Lock()
	defer j.mu.Unlock()
	q.record.State, q.record.Wait = client.Running, j.server.Now().Sub(q.record.Submitted)
}

// asItStands returns the record of a query, with the time that it has taken so far.
func (j *journal) asItStands(q *query) store.Query {
	r := q.record
	if since := j.server.Now().Sub(r.Submitted); r.State == client.Waiting {
		r.Wait = since
	} else {
		r.Elapsed = since - r.Wait
	}
	return r
}

func (j *journal) end(q *query, done *enginehost.Done, refusal *client.Error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	r := j.asItStands(q)
	r.State, r.Rows, r.Scanned, r.Used = client.Succeeded, done.Rows, done.Scanned, store.Used{CPU: done.CPU, PeakMemory: done.PeakMemory}
	if done.Elapsed > 0 {
		r.Elapsed = done.Elapsed
	}
	if refusal != nil {
		r.State, r.Error = stateAfter(refusal.Code), *refusal
		r.Error.Message = abridged(r.Error.Message)
	}
	q.record, j.pending = r, append(j.pending, r)
	delete(j.live, r.ID)
	close(q.ended)
	select {
	case j.wake <- struct{}{}:
	default:
	}
}

// underWay returns the queries that have not ended, each with its record as it stands.
func (j *journal) underWay() map[*query]store.Query {
	j.mu.Lock()
	defer j.mu.Unlock()
	all := make(map[*query]store.Query, len(j.live))
	for _, q := range j.live {
		all[q] = j.asItStands(q)
	}
	return all
}

// endAll stops every query, and those to come.
func (j *journal) endAll(cause error) {
	j.mu.Lock()
	j.closed = cause
	live := slices.Collect(maps.Values(j.live))
	j.mu.Unlock()
	for _, q := range live {
		q.stop(cause)
	}
	for _, q := range live {
		<-q.ended
	}
}

func (j *journal) keepWriting(ctx context.Context) {
	for ctx.Err() == nil {
		select {
		case <-j.wake:
		case <-ctx.Done():
		}
		select {
		case <-time.After(gatherFor):
			_ = j.write(j.server.Commit) // it fails only once the loop has ended, and Close takes over
		case <-ctx.Done():
		}
	}
}

// write stores the queries that have ended by now.
func (j *journal) write(commit func(func(*store.Writer)) error) error {
	j.writing.Lock()
	defer j.writing.Unlock()
	j.mu.Lock()
	ended := slices.Clip(j.pending)
	j.mu.Unlock()
	for batch := range slices.Chunk(ended, maxWritten) {
		if err := commit(func(w *store.Writer) { w.AddQueries(batch, keptQueries) }); err != nil {
			return err
		}
		j.mu.Lock()
		j.pending = j.pending[len(batch):]
		j.mu.Unlock()
	}
	return nil
}

// read calls use with a view of the store that has every query that has ended by now.
func (j *journal) read(ctx context.Context, use func(store.Reader) error) error {
	if err := j.write(j.server.Commit); err != nil {
		return err
	}
	return j.server.Store().Scan(ctx, use)
}
