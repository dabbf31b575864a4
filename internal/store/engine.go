//go:build linux

package store

import (
	"time"

	"github.com/allot/allot/acl"
	"github.com/allot/allot/client"
	"github.com/allot/allot/internal/accounting"
	"github.com/allot/allot/scheduler"
)

// Table is a name for some files, which are read as its owner.
type Table struct {
	Name    string
	UID     uint32
	Owner   string
	Path    string
	Created scheduler.Time
	Read    acl.List
}

func (t *Table) columns() []column {
	return []column{
		{"name", &t.Name}, {"uid", &t.UID}, {"owner", &t.Owner}, {"path", &t.Path}, {"created", &t.Created},
		{"everyone", &t.Read.Everyone}, {"user_names", &t.Read.Users}, {"group_names", &t.Read.Groups},
	}
}

// SaveTable adds a table, or updates its readers.
func (w *Writer) SaveTable(t Table) {
	w.write(func(c *conn) error { return c.upsert("tables", t.columns(), "everyone") })
}

// RemoveTable drops a table.
func (w *Writer) RemoveTable(name string) { w.exec("DELETE FROM tables WHERE name = ?", name) }

// Tables returns all tables.
func (r Reader) Tables() ([]Table, error) { return all[Table](r, "tables") }

// Service returns the service that has not ended. There is at most one: the engine.
func (r Reader) Service() (Job, error) { return one[Job](r, "jobs WHERE finished = 0 AND service") }

// Query is an entry in the log of queries.
type Query struct {
	ID        client.QueryID
	User      string
	ByToken   bool
	Pool      string
	SQL       string
	Submitted scheduler.Time
	State     client.State
	Error     client.Error // zero if it succeeded

	Rows, Scanned int64
	Wait, Elapsed time.Duration
	Used          Used
}

func (q *Query) columns() []column {
	return []column{
		{"id", &q.ID}, {"user", &q.User}, {"by_token", &q.ByToken}, {"pool", &q.Pool}, {"sql", &q.SQL},
		{"submitted", &q.Submitted}, {"state", &q.State}, {"error", &q.Error},
		{"rows", &q.Rows}, {"scanned", &q.Scanned}, {"wait", &q.Wait}, {"elapsed", &q.Elapsed},
		{"cpu", &q.Used.CPU}, {"peak_bytes", &q.Used.PeakMemory},
	}
}

// QueryCharge is a line of the ledger of queries: those of one user, in one pool, that ended in one minute.
type QueryCharge struct {
	Minute     accounting.Millis
	User, Pool string
	Queries    int64
	CPU        time.Duration
}

func (c *QueryCharge) columns() []column {
	return []column{{"minute_ms", &c.Minute}, {"user", &c.User}, {"pool", &c.Pool}, {"queries", &c.Queries}, {"cpu", &c.CPU}}
}

func minuteOf(t accounting.Millis) accounting.Millis { return t - t%60_000 }

// AddQueries logs and charges queries that have ended. The log keeps only so many ids back from the highest.
func (w *Writer) AddQueries(ended []Query, keep int) {
	for i := range ended {
		q := &ended[i]
		w.insert("queries", q.columns())
		end := accounting.Millis(q.Submitted.Add(q.Wait+q.Elapsed) / scheduler.Time(time.Millisecond))
		w.exec("INSERT INTO query_ledger VALUES (?, ?, ?, 1, ?) ON CONFLICT DO UPDATE SET queries = queries + 1, cpu = cpu + excluded.cpu",
			minuteOf(end), q.User, q.Pool, q.Used.CPU)
	}
	w.exec("DELETE FROM queries WHERE id <= (SELECT max(id) FROM queries) - ?", keep)
}

// Query returns an entry of the log.
func (r Reader) Query(id client.QueryID) (Query, error) {
	return one[Query](r, "queries WHERE id = ?", id)
}

// Queries yields the log, the highest id first.
func (r Reader) Queries(yield func(Query) bool) error {
	return each(r, yield, "queries ORDER BY id DESC")
}

// QueryLedger yields the charges in a period, whose edges it rounds down to the minute.
func (r Reader) QueryLedger(p accounting.Period, yield func(QueryCharge) bool) error {
	return each(r, yield, "query_ledger WHERE minute_ms >= ? AND minute_ms < ?", minuteOf(p.From), minuteOf(p.To))
}
