//go:build linux

package store

import (
	"github.com/allot/allot/internal/accounting"
	"github.com/allot/allot/scheduler"
)

// Writer gathers changes in one transaction, until [Writer.Commit]. Its first error is kept, ends
// all writing, and comes back from every Commit: after a failed sync, what is on disk is unknown.
// One goroutine uses it.
type Writer struct {
	store *Store
	conn  *conn
	open  bool
	err   error
}

func (w *Writer) write(change func(*conn) error) {
	if w.err == nil && !w.open {
		w.open, w.err = true, w.conn.exec("BEGIN IMMEDIATE")
	}
	if w.err == nil {
		w.err = change(w.conn)
	}
}

func (w *Writer) exec(sql string, args ...any) {
	w.write(func(c *conn) error { return c.exec(sql, args...) })
}

func (w *Writer) insert(table string, columns []column) {
	w.write(func(c *conn) error { return c.insert(table, columns) })
}

// Reader returns a view that includes the changes not yet committed.
func (w *Writer) Reader() Reader { return Reader{w.store, w.conn} }

// Commit makes the changes durable, with one sync. It does nothing if there are none.
func (w *Writer) Commit(m Marks) error {
	if w.open {
		w.exec("UPDATE marks SET clock = ?, last_job = ?, last_attempt = ?", m.Clock, m.LastJob, m.LastAttempt)
		w.exec("COMMIT")
		w.open = false
	}
	return w.store.explain(w.err)
}

// SaveJob adds a job, or updates the part of it that changes.
func (w *Writer) SaveJob(j *Job) {
	w.write(func(c *conn) error { return c.upsert("jobs", j.columns(), "pool") })
}

// SaveAttempt adds an attempt, or updates the part of it that changes.
func (w *Writer) SaveAttempt(a *Attempt) {
	w.write(func(c *conn) error { return c.upsert("attempts", a.columns(), "number") })
}

// AddCommand adds a job's command.
func (w *Writer) AddCommand(c *Command) { w.insert("commands", c.columns()) }

// AddInterval adds a closed interval to the ledger.
func (w *Writer) AddInterval(i accounting.Interval) {
	w.insert("ledger", (&Entry{Interval: i}).columns())
}

// Settle completes the entries of an attempt that has ended: whether its work was lost, and what it
// used. Its CPU time is shared among them in proportion to the vcores that they were charged.
func (w *Writer) Settle(id scheduler.AttemptID, lost bool, used Used) {
	w.exec(`UPDATE ledger SET lost = ?2, peak_bytes = ?3, cpu = CAST(?4 * (1.0 * vcores * (to_ms - from_ms) /
		(SELECT max(total(vcores * (to_ms - from_ms)), 1) FROM ledger WHERE attempt = ?1)) AS INTEGER)
		WHERE attempt = ?1`, id, lost, used.PeakMemory, used.CPU)
}

// SaveRecentUsage replaces the snapshot.
func (w *Writer) SaveRecentUsage(u RecentUsage) {
	w.exec("UPDATE recent_usage SET as_of = ?, usage = ?", u.AsOf, u.Usage)
}

// AddToken adds a token, and removes those that had expired when it was made.
func (w *Writer) AddToken(t Token) {
	w.exec("DELETE FROM tokens WHERE expires <= ?", t.Created)
	w.insert("tokens", t.columns())
}

// RemoveToken revokes a token.
func (w *Writer) RemoveToken(id string) { w.exec("DELETE FROM tokens WHERE id = ?", id) }

// AddConfig adds a version of the configuration.
func (w *Writer) AddConfig(c Config) { w.insert("configs", c.columns()) }

// SaveConfigFile replaces the record of the configuration file.
func (w *Writer) SaveConfigFile(f ConfigFile) {
	w.exec("UPDATE config_file SET path = ?, text = ?", f.Path, f.Text)
}
