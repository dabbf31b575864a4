//go:build linux

package store

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/allot/allot/acl"
	"github.com/allot/allot/client"
	"github.com/allot/allot/internal/accounting"
	"github.com/allot/allot/pools"
	"github.com/allot/allot/scheduler"
)

func TestAStoreOfTheFirstVersionOpensWhole(t *testing.T) {
	path := filepath.Join(t.TempDir(), "allot.db")
	first, err := migrations.ReadFile("migrations/0001_start.sql")
	must(t, err)
	old, err := connect(path, sqlite3.OPEN_READWRITE|sqlite3.OPEN_CREATE)
	must(t, err)
	must(t, old.Exec(string(first)+`PRAGMA user_version = 1;
		INSERT INTO jobs VALUES (7, 'ann', 'train', 1000, 1024, 0, 1, 0, 0, 0, 0, 0, '', 0, 1, 5,
			'root.low', 'waiting', 0, 0, 0, 0, NULL, 0, 0, 0, 0, '', 0, NULL, 0, 0, 0, 0, 0)`))
	must(t, old.close())

	s := open(t, path)
	defer func() { must(t, s.Close()) }()
	found(t, Job{
		ID: 7, User: "ann", Pool: "root.low", Slot: pools.Resources{VCores: 1000, Memory: 1024}, Tasks: 1, Attached: true,
		Name: "train", Submitted: 5, State: scheduler.Waiting,
	})(s.Writer().Reader().Job(7))
	table := Table{Name: "t", UID: 1000, Owner: "ann", Path: "/d\xffta/*", Created: 9, Read: acl.List{Users: []string{"bob"}, Groups: []string{"a b", "c"}}}
	s.Writer().SaveTable(table)
	found(t, []Table{table})(s.Writer().Reader().Tables())
}

func TestTheLogOfQueriesIsBoundedAndTheirLedgerIsNot(t *testing.T) {
	w := fresh(t).Writer()
	var ended []Query
	for i := range 5 {
		ended = append(ended, Query{
			ID: client.QueryID(i + 1), User: "ann", Pool: "root.low", SQL: "SELECT", State: client.Failed,
			Error:     client.Error{Code: client.CodeBadQuery, Message: "no", Position: &client.Position{Offset: 6, Line: 1, Column: 7}},
			Submitted: scheduler.Time(i) * scheduler.Time(20*time.Second), Elapsed: time.Second, Used: Used{CPU: time.Second},
		})
	}
	w.AddQueries(ended, 2)
	must(t, w.Commit(Marks{}))
	found(t, ended[3:])(all[Query](w.Reader(), "queries ORDER BY id"))

	charges := func(p accounting.Period) (all []QueryCharge, err error) {
		err = w.Reader().QueryLedger(p, func(c QueryCharge) bool {
			all = append(all, c)
			return true
		})
		return all, err
	}
	want := []QueryCharge{{0, "ann", "root.low", 3, 3 * time.Second}, {60_000, "ann", "root.low", 2, 2 * time.Second}}
	found(t, want)(charges(accounting.Always))
	found(t, want[:1])(charges(accounting.Period{From: 0, To: 70_000}))
	found(t, want[1:])(charges(accounting.Period{From: 70_000, To: accounting.Always.To}))
}
