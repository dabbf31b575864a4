//go:build linux

package enginehost

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"

	"github.com/allot/allot/client"
	"github.com/allot/allot/engine"
	"github.com/allot/allot/engine/result"
	"github.com/allot/allot/engine/sql"
	"github.com/allot/allot/engine/work"
	"github.com/allot/allot/internal/admission"
)

// reckonAfter is the least time in which the kernel's count of CPU, which moves by ticks, says anything.
const reckonAfter = 50 * time.Millisecond

// run answers a query, and ends with Done.
func (h *host) run(ctx context.Context, q *Query, asker *asker) {
	h.queries.Add(1)
	began, before := time.Now(), h.spent()
	claim := h.cores.Claim(q.Shares)
	rest, stats, err := h.answer(ctx, q, asker, claim)
	done := Done{Rest: rest, Rows: stats.Rows, Scanned: stats.Scanned, PeakMemory: stats.PeakMemory, Elapsed: time.Since(began), CPU: claim.Held()}
	if done.Elapsed > reckonAfter {
		done.CPU = h.spent().discount(before, done.CPU)
	}
	if err != nil {
		done.Error = explain(err)
	}
	_ = asker.conn.Send(Reply{Done: &done}, nil) // it fails only if the server has gone
	h.queries.Add(-1)
	h.resting.Reset(restAfter)
}

// answer returns what is left to send of the result. A query that others crowd out of memory waits for
// them and starts over, unless it has sent rows.
func (h *host) answer(ctx context.Context, q *Query, asker *asker, cores work.Cores) ([]byte, engine.Stats, error) {
	account := h.budget.Open(q.Pool, q.Memory)
	defer account.Close()
	for {
		out := newOutput(ctx, q, asker.conn, cores, account)
		stats, err := h.engine.Run(ctx, engine.Query{SQL: q.SQL, Catalog: catalog{asker, h.cores, q.Listed}, Cores: cores, Memory: account}, out)
		var last []byte
		if err == nil {
			last, err = out.finish()
		}
		crowded, ok := errors.AsType[*admission.CrowdedError](err)
		if !ok || out.sent {
			return last, stats, err
		}
		if err := account.Await(ctx, crowded); err != nil {
			return nil, stats, err
		}
	}
}

// spending is what the whole engine has had.
type spending struct{ held, cpu time.Duration }

func (h *host) spent() spending {
	var cpu unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &cpu) // this clock always exists
	return spending{h.cores.Held(), time.Duration(cpu.Nano())}
}

// discount turns time on cores into CPU time. A thread that holds a core does not run while it waits
// for a disk or is capped, and the process's own count tells by how much.
func (now spending) discount(before spending, held time.Duration) time.Duration {
	if all, ran := now.held-before.held, now.cpu-before.cpu; ran < all {
		return time.Duration(float64(held) * float64(ran) / float64(all))
	}
	return held
}

// explain gives a query's error its code and its position.
func explain(err error) *client.Error {
	shown := &client.Error{Code: client.CodeBadQuery, Message: err.Error()}
	if fault, ok := errors.AsType[*sql.Error](err); ok {
		shown.Position = &client.Position{Offset: fault.Offset, Line: fault.Line, Column: fault.Column}
	}
	switch code := client.CodeOf(err); {
	case code != "":
		shown.Code = code
	case errors.Is(err, result.ErrTooManyRows):
		return client.Errorf(client.CodeTooManyRows, `the result has more than %s rows; add a LIMIT, or export it: %s`,
			humanize.Comma(client.MaxRows), howToExport)
	case errors.Is(err, work.ErrMemory):
		shown.Code = client.CodeOutOfMemory
	case errors.Is(err, work.ErrBug):
		shown.Code = client.CodeInternal
		fmt.Fprintln(os.Stderr, "A query met an internal error, and failed. Its entry in the log of queries has the details.")
	}
	return shown
}
