//go:build linux

package store

import (
	"time"

	"github.com/allot/allot/internal/accounting"
	"github.com/allot/allot/pools"
	"github.com/allot/allot/scheduler"
)

// Reader is a view of the store. A look-up of one record fails with [ErrNotFound] if there is none.
// Methods that take a yield call it for each record in turn, until it returns false.
type Reader struct {
	store *Store
	conn  *conn
}

// Marks returns the marks of the last commit.
func (r Reader) Marks() (Marks, error) { return one[Marks](r, "marks") }

// RecentUsage returns the last snapshot.
func (r Reader) RecentUsage() (RecentUsage, error) { return one[RecentUsage](r, "recent_usage") }

// Job returns a job.
func (r Reader) Job(id scheduler.JobID) (Job, error) { return one[Job](r, "jobs WHERE id = ?", id) }

// Unfinished yields the jobs that have not ended, by id.
func (r Reader) Unfinished(yield func(Job) bool) error {
	return each(r, yield, "jobs WHERE finished = 0 ORDER BY id")
}

// Finished yields the jobs that have ended, the last to end first.
func (r Reader) Finished(yield func(Job) bool) error {
	return each(r, yield, "jobs WHERE finished > 0 ORDER BY finished DESC, id DESC")
}

// SubmittedSince yields the jobs submitted at or after a time, the latest first.
func (r Reader) SubmittedSince(since scheduler.Time, yield func(Job) bool) error {
	// Ids rise with the clock, so the first that is too old ends the search.
	return each(r, func(j Job) bool { return j.Submitted >= since && yield(j) }, "jobs ORDER BY id DESC")
}

// Command returns a job's command.
func (r Reader) Command(id scheduler.JobID) (Command, error) {
	return one[Command](r, "commands WHERE job = ?", id)
}

// Origin returns a job's origin.
func (r Reader) Origin(id scheduler.JobID) (Origin, error) {
	return one[Origin](r, "commands WHERE job = ?", id)
}

// OriginByKey returns the origin of the job that a user submitted with a key.
func (r Reader) OriginByKey(uid uint32, key string) (Origin, error) {
	return one[Origin](r, "commands WHERE uid = ? AND key = ? AND key != ''", uid, key)
}

// Attempts yields those of a job's attempts that came after one, in the order in which they started.
func (r Reader) Attempts(id scheduler.JobID, after scheduler.AttemptID, yield func(Attempt) bool) error {
	return each(r, yield, "attempts WHERE job = ? AND id > ? ORDER BY id", id, after)
}

// LiveAttempts returns the attempts that have not ended, by job and then by id.
func (r Reader) LiveAttempts() ([]Attempt, error) {
	return all[Attempt](r, "attempts INDEXED BY attempts_live WHERE outcome = '' ORDER BY job, id")
}

// LiveAttemptsOf returns those of a job's attempts that have not ended.
func (r Reader) LiveAttemptsOf(id scheduler.JobID) ([]Attempt, error) {
	return all[Attempt](r, "attempts INDEXED BY attempts_live WHERE outcome = '' AND job = ?", id)
}

// Ledger passes to add every entry that reaches into a period, and those still open as if they ended
// now. What a live attempt has used so far is shared among its entries, as [Writer.Settle] will do.
func (r Reader) Ledger(p accounting.Period, clock func() scheduler.Time, measured map[scheduler.AttemptID]Used, add func(Entry)) error {
	attempts, err := r.LiveAttempts()
	if err != nil {
		return err
	}
	now := clock() // once the view is fixed, so that nothing in it is later
	var book accounting.Book
	held := map[scheduler.AttemptID]float64{} // in vcore-seconds, so far
	for _, a := range attempts {
		book.Restore(a.Attempt)
		held[a.ID] = a.RanBy(now).Seconds() * float64(a.Slot.VCores) / pools.VCore
	}
	share := func(e Entry) bool {
		if whole := held[e.Attempt]; whole > 0 {
			e.Used = measured[e.Attempt]
			e.Used.CPU = time.Duration(float64(e.Used.CPU) * min(accounting.Charge(e.Held, e.Period).VCoreSeconds()/whole, 1))
		}
		add(e)
		return true
	}
	for open := range book.Open(now) {
		share(Entry{Interval: open})
	}
	if p.From == accounting.Always.From { // the index would only slow a reading from the start
		return each(r, share, "ledger NOT INDEXED WHERE from_ms < ?", p.To)
	}
	return each(r, share, "ledger WHERE to_ms > ? AND from_ms < ?", p.From, p.To)
}

// Token returns a token, even one that has expired.
func (r Reader) Token(id string) (Token, error) { return one[Token](r, "tokens WHERE id = ?", id) }

// Tokens returns the tokens that have not expired by a time, oldest first.
func (r Reader) Tokens(now scheduler.Time) ([]Token, error) {
	return all[Token](r, "tokens WHERE expires > ? ORDER BY created", now)
}

// Config returns a version of the configuration.
func (r Reader) Config(version int64) (Config, error) {
	return one[Config](r, "configs WHERE version = ?", version)
}

// Configs yields the versions of the configuration, oldest first.
func (r Reader) Configs(yield func(Config) bool) error {
	return each(r, yield, "configs ORDER BY version")
}

// LiveConfig returns the latest version of the configuration.
func (r Reader) LiveConfig() (Config, error) { return one[Config](r, "configs ORDER BY version DESC") }

// ConfigFile returns the record of the configuration file, which is empty if there never was one.
func (r Reader) ConfigFile() (ConfigFile, error) { return one[ConfigFile](r, "config_file") }

// record is a pointer to a struct that is stored as a row.
type record[T any] interface {
	*T
	columns() []column
}

// each yields the records that "SELECT … FROM rest" gives.
func each[T any, R record[T]](r Reader, yield func(T) bool, rest string, args ...any) error {
	var row T
	return r.store.explain(r.conn.scan(R(&row).columns(), rest, args, func() bool { return yield(row) }))
}

func all[T any, R record[T]](r Reader, rest string, args ...any) (rows []T, err error) {
	err = each[T, R](r, func(row T) bool {
		rows = append(rows, row)
		return true
	}, rest, args...)
	return rows, err
}

func one[T any, R record[T]](r Reader, rest string, args ...any) (first T, err error) {
	found := false
	err = each[T, R](r, func(row T) bool {
		first, found = row, true
		return false
	}, rest, args...)
	if err == nil && !found {
		err = ErrNotFound
	}
	return first, err
}
