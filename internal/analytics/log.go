//go:build linux

package analytics

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/allot/allot/acl"
	"github.com/allot/allot/client"
	"github.com/allot/allot/internal/accounting"
	"github.com/allot/allot/internal/server"
	"github.com/allot/allot/internal/store"
)

// overseer returns whether the caller may see and cancel the queries of a user in a pool.
func (s *Service) overseer(c *Caller) func(user, pool string) bool {
	tree, administered := s.Server.Config().Base().Pools, map[string]bool{}
	return func(user, pool string) bool {
		may, known := administered[pool]
		if !known {
			_, may = tree.Resolve(pool).Grant(c.Identity, acl.Administer)
			administered[pool] = may
		}
		return may || user == c.User
	}
}

func costOf(r *store.Query) client.QueryCost {
	return client.QueryCost{
		Rows: r.Rows, Scanned: r.Scanned, Wait: client.SecondsOf(r.Wait), Elapsed: client.SecondsOf(r.Elapsed),
		CPUSeconds: r.Used.CPU.Seconds(), PeakMemoryMB: math.Round(float64(r.Used.PeakMemory)/(1<<20)*100) / 100,
	}
}

// showQuery shows a query to somebody who may see it. An error may quote the files that were read,
// so it is shown only to somebody who had the rights by which they were.
func (c *Caller) showQuery(r *store.Query) client.Query {
	shown := client.Query{ID: r.ID, User: r.User, Pool: r.Pool, SQL: r.SQL, State: r.State, Submitted: server.Date(r.Submitted), QueryCost: costOf(r)}
	if r.Error.Code == "" {
		return shown
	}
	shown.Error = new(r.Error)
	sameRights := c.isRoot() || c.User == r.User && (r.ByToken || c.mayOpenFiles() == nil)
	if r.State == client.Failed && !sameRights {
		shown.Error.Message = "it failed (" + string(r.Error.Code) + "); only its owner is told more"
	}
	shown.Reason = shown.Error.Message
	return shown
}

func (c *Caller) showLive(q *query, r *store.Query) client.Query {
	shown := c.showQuery(r)
	if r.State == client.Waiting && q.ticket != nil {
		shown.Reason = cmp.Or(q.ticket.Obstacle(), "the engine is starting")
	}
	return shown
}

// Queries lists, by id, those under way and the latest so many to have ended, of a user and a
// subtree. An empty user is all, and the pool's name is in full.
func (s *Service) Queries(ctx context.Context, c *Caller, user, pool string, finished int) ([]client.Query, error) {
	oversees, found := s.overseer(c), map[client.QueryID]client.Query{}
	match := func(r *store.Query) bool {
		return (user == "" || r.User == user) && strings.HasPrefix(r.Pool+".", pool+".") && oversees(r.User, r.Pool)
	}
	for q, r := range s.journal.underWay() {
		if match(&r) {
			found[r.ID] = c.showLive(q, &r)
		}
	}
	if finished > 0 {
		err := s.journal.read(ctx, func(from store.Reader) error {
			return from.Queries(func(r store.Query) bool {
				if match(&r) {
					found[r.ID] = c.showQuery(&r)
					finished--
				}
				return finished > 0
			})
		})
		if err != nil {
			return nil, err
		}
	}
	shown := slices.AppendSeq([]client.Query{}, maps.Values(found))
	slices.SortFunc(shown, func(a, b client.Query) int { return cmp.Compare(a.ID, b.ID) })
	return shown, nil
}

// lookUp finds a query that the caller oversees. It is nil if it has ended.
func (s *Service) lookUp(ctx context.Context, c *Caller, id client.QueryID) (live *query, r store.Query, err error) {
	for q, record := range s.journal.underWay() {
		if record.ID == id {
			live, r = q, record
		}
	}
	if live == nil {
		err = s.journal.read(ctx, func(from store.Reader) (err error) {
			r, err = from.Query(id)
			return err
		})
	}
	switch {
	case errors.Is(err, store.ErrNotFound):
		err = client.Errorf(client.CodeNotFound, "there is no query %d; `allot engine queries` lists them", id)
	case err == nil && !s.overseer(c)(r.User, r.Pool):
		err = client.Errorf(client.CodeForbidden, "%s may not see or cancel query %d; ask its owner, an administrator of its pool, or an admin", c.User, id)
	}
	return live, r, err
}

// ShowQuery returns one query.
func (s *Service) ShowQuery(ctx context.Context, c *Caller, id client.QueryID) (client.Query, error) {
	q, r, err := s.lookUp(ctx, c, id)
	if err != nil {
		return client.Query{}, err
	}
	return c.showLive(q, &r), nil
}

// CancelQuery stops a query, and returns it once it has ended.
func (s *Service) CancelQuery(ctx context.Context, c *Caller, id client.QueryID) (client.Query, error) {
	q, r, err := s.lookUp(ctx, c, id)
	if err != nil {
		return client.Query{}, err
	}
	if q != nil {
		q.stop(client.Errorf(client.CodeCancelled, "the query was cancelled by %s", c.User))
		<-q.ended
		r = q.record
	}
	return c.showQuery(&r), nil
}

// Usage adds up the ledger of the queries that the caller oversees, by any of "user" and "pool".
func (s *Service) Usage(ctx context.Context, c *Caller, by []string, period accounting.Period) ([]client.QueryUsage, error) {
	type sum struct {
		queries int64
		cpu     time.Duration
	}
	oversees, sums := s.overseer(c), map[accounting.Group]sum{}
	byUser, byPool := slices.Contains(by, "user"), slices.Contains(by, "pool")
	err := s.journal.read(ctx, func(r store.Reader) error {
		return r.QueryLedger(period, func(charge store.QueryCharge) bool {
			var key accounting.Group
			if byUser {
				key.User = charge.User
			}
			if byPool {
				key.Pool = charge.Pool
			}
			if oversees(charge.User, charge.Pool) {
				sums[key] = sum{sums[key].queries + charge.Queries, sums[key].cpu + charge.CPU}
			}
			return true
		})
	})
	shown := []client.QueryUsage{}
	for key, sum := range sums {
		shown = append(shown, client.QueryUsage{User: key.User, Pool: key.Pool, Queries: sum.queries, CPUSeconds: sum.cpu.Seconds()})
	}
	slices.SortFunc(shown, func(a, b client.QueryUsage) int {
		if len(by) > 0 && by[0] == "pool" {
			return cmp.Or(cmp.Compare(a.Pool, b.Pool), cmp.Compare(a.User, b.User))
		}
		return cmp.Or(cmp.Compare(a.User, b.User), cmp.Compare(a.Pool, b.Pool))
	})
	return shown, err
}
