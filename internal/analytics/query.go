//go:build linux

package analytics

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/allot/allot/client"
	"github.com/allot/allot/internal/admission"
	"github.com/allot/allot/internal/enginehost"
	"github.com/allot/allot/internal/server"
	"github.com/allot/allot/internal/store"
)

// maxSQL is the length of the longest statement, in bytes.
const maxSQL = 1 << 20

// Output takes an export as it streams.
type Output interface {
	// Write sends the next part of the result, which ends with a whole row. The answer has no cost yet.
	Write(answer client.Answer, part []byte) error
	// Abort makes a Write that is under way end soon. Another goroutine calls it.
	Abort()
}

// A query is one that is under way.
type query struct {
	caller    *Caller
	statement *client.Statement
	answer    client.Answer
	out       Output

	record store.Query // under the journal's lock, until it has ended
	ticket *admission.Ticket
	stop   context.CancelCauseFunc
	ended  chan struct{}
}

// Query places, admits, runs and logs a statement. It returns the end of the result, which is all of
// it unless it is an export: the start of that has gone to out, and may have even if it fails.
func (s *Service) Query(ctx context.Context, c *Caller, st *client.Statement, out Output) (client.Answer, []byte, error) {
	if err := checkStatement(st); err != nil {
		return client.Answer{}, nil, err
	}
	live := s.Server.Config()
	placed, err := live.Base().Place(c.Identity, cmp.Or(st.Pool, st.Queue))
	if err != nil {
		return client.Answer{}, nil, err
	}
	if s.Server.Engine().Attempt == 0 {
		return client.Answer{}, nil, s.noEngine(ctx)
	}
	q := &query{caller: c, statement: st, out: out, answer: client.Answer{Pool: placed.Pool.Name}, ended: make(chan struct{})}
	if placed.Redirected() {
		q.answer.Redirected = placed.String()
	}
	ctx, q.stop = context.WithCancelCause(ctx)
	defer q.stop(nil)
	q.record = store.Query{User: c.User, ByToken: c.ByToken, Pool: q.answer.Pool, SQL: st.SQL, State: client.Waiting, Submitted: s.Server.Now()}
	q.ticket, err = s.gate.Enter(q.answer.Pool, c.User, q.stop)
	s.journal.begin(q)

	var done enginehost.Done
	if err == nil {
		done, err = s.admitAndRun(ctx, q)
		q.ticket.Leave()
	}
	refusal := outcome(err)
	s.journal.end(q, &done, refusal)
	q.answer.QueryCost = costOf(&q.record)
	if refusal != nil {
		return q.answer, nil, refusal
	}
	return q.answer, done.Rest, nil
}

func checkStatement(st *client.Statement) error {
	var problem string
	switch {
	case strings.TrimSpace(st.SQL) == "":
		problem = `there is no query; give one as "sql"`
	case len(st.SQL) > maxSQL:
		problem = "the query is longer than 1 MiB; put long lists in a file, and join that"
	case st.Format != "" && st.Format != client.FormatJSON && st.Format != client.FormatCSV:
		problem = `the format must be "json" or "csv"`
	case st.Pool != "" && st.Queue != "" && st.Pool != st.Queue:
		problem = `"pool" and "queue" are the same thing; give one`
	default:
		return nil
	}
	return &client.Error{Code: client.CodeInvalid, Message: problem}
}

func (s *Service) admitAndRun(ctx context.Context, q *query) (enginehost.Done, error) {
	select {
	case <-q.ticket.Admitted():
	case <-ctx.Done():
		return enginehost.Done{}, context.Cause(ctx)
	}
	request := &enginehost.Query{
		SQL: q.statement.SQL, CSV: q.statement.Format == client.FormatCSV, Export: q.statement.Export,
		Pool: q.answer.Pool, Memory: q.ticket.Memory(),
		Shares: admission.SharesOf(s.Server.Config().At(server.Date(s.Server.Now())).Pools, q.answer.Pool, q.caller.User),
	}
	for {
		l, err := s.awaitLink(ctx)
		if err != nil {
			return enginehost.Done{}, err
		}
		s.journal.run(q)
		done, err := s.runOn(ctx, l, q, request)
		if !errors.Is(err, errUnheard) {
			return done, err
		}
		select { // for the next engine, as this one had died before the query came
		case <-l.lost:
		case <-ctx.Done():
			return done, context.Cause(ctx)
		case <-time.After(answerTimeout):
			return done, err
		}
	}
}

// outcome gives an error its code.
func outcome(err error) *client.Error {
	if refusal, ok := errors.AsType[*client.Error](err); ok || err == nil {
		return refusal
	}
	code := client.CodeInternal
	switch {
	case errors.Is(err, admission.ErrQueueFull):
		code = client.CodeQueueFull
	case errors.Is(err, admission.ErrQueueTimeout):
		code = client.CodeQueueTimeout
	case errors.Is(err, admission.ErrQueryTimeout):
		code = client.CodeQueryTimeout
	case errors.Is(err, context.Canceled):
		return client.Errorf(client.CodeCancelled, "the query was cancelled because its client went away")
	}
	return &client.Error{Code: code, Message: err.Error()}
}

// stateAfter returns the state of a query that ended with an error.
func stateAfter(code client.Code) client.State {
	switch code {
	case client.CodeQueueFull:
		return client.Rejected
	case client.CodeQueueTimeout, client.CodeQueryTimeout:
		return client.TimedOut
	case client.CodeOutOfMemory:
		return client.OutOfMemory
	case client.CodeCancelled, client.CodeUnavailable:
		return client.Cancelled
	case client.CodeEngineLost:
		return client.Lost
	default:
		return client.Failed
	}
}
