//go:build linux

package analytics

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/allot/allot/client"
	"github.com/allot/allot/internal/enginehost"
	"github.com/allot/allot/internal/opener"
)

const (
	// cancelTimeout is how long the engine has to say what a cancelled query had cost.
	cancelTimeout = 2 * time.Second
	// openTimeout bounds the opening of a file, for whose columns other queries may be waiting.
	openTimeout = 30 * time.Second
)

var errUnheard = errors.New("the query did not reach the engine")

// A session is one query's use of a connection to the engine.
type session struct {
	service   *Service
	query     *query
	conn      *enginehost.Conn
	listed    map[enginehost.Ask]listing // by the question that lists it
	streaming atomic.Bool
}

// A listing is what the engine has been shown of a table, and all that it may have opened.
type listing struct {
	source *opener.Source
	files  map[string]bool
}

// runOn has the engine run a query, and serves its questions meanwhile.
func (s *Service) runOn(ctx context.Context, l *link, q *query, request *enginehost.Query) (done enginehost.Done, err error) {
	conn, err := l.take(ctx)
	if err != nil {
		return done, fmt.Errorf("%w: %w", errUnheard, err)
	}
	n := &session{service: s, query: q, conn: conn, listed: map[enginehost.Ask]listing{}}
	request.Listed = n.listAhead(ctx)
	cancelled := make(chan struct{})
	undisturbed := context.AfterFunc(ctx, func() {
		defer close(cancelled)
		n.cancel()
	})
	done, err = n.converse(ctx, request)
	switch {
	case !undisturbed():
		<-cancelled
		conn.Close()
		return done, context.Cause(ctx)
	case err != nil:
		conn.Close()
		return done, err
	}
	if l.keep(conn); done.Error != nil {
		return done, done.Error
	}
	return done, nil
}

func (n *session) cancel() {
	if n.streaming.Load() {
		n.query.out.Abort()
	}
	n.conn.SetDeadline(time.Now().Add(cancelTimeout))
	_ = n.conn.Send(enginehost.Request{Cancel: true}, nil) // or else closing the connection cancels it
}

func (n *session) converse(ctx context.Context, request *enginehost.Query) (enginehost.Done, error) {
	if err := n.conn.Send(enginehost.Request{Query: request}, nil); err != nil {
		return enginehost.Done{}, fmt.Errorf("%w: %w", errUnheard, err)
	}
	var whole []byte // a result that is no export
	for heard := false; ; heard = true {
		reply, _, err := n.conn.Receive()
		switch {
		case !heard && errors.Is(err, unix.ECONNRESET): // which means that it died with the query unread
			return enginehost.Done{}, fmt.Errorf("%w: %w", errUnheard, err)
		case err != nil:
			return enginehost.Done{}, n.service.engineLost()
		case reply.Done != nil:
			reply.Done.Rest = append(whole, reply.Done.Rest...)
			return *reply.Done, nil
		case reply.Ask == nil && request.Export:
			n.pass(ctx, reply.Rows)
		case reply.Ask == nil:
			whole = append(whole, reply.Rows...)
		case reply.Ask.File == "":
			answer, err := n.list(ctx, *reply.Ask)
			n.answer(reply.Ask, answer, nil, err)
		default:
			go n.open(ctx, reply.Ask, n.listed[enginehost.Ask{Name: reply.Ask.Name, IsPath: reply.Ask.IsPath}])
		}
	}
}

// pass sends on part of an export, unless the query is only being waited out.
func (n *session) pass(ctx context.Context, part []byte) {
	if n.streaming.Store(true); ctx.Err() == nil && n.query.out.Write(n.query.answer, part) != nil {
		n.query.stop(context.Canceled)
	}
}

// listAhead lists the first table that is named after FROM, which saves most queries a round trip.
// It only guesses: the engine asks for whatever it lacks, and is then told of any refusal.
func (n *session) listAhead(ctx context.Context) map[string]enginehost.Answer {
	tables, previous := *n.service.tables.Load(), ""
	for word := range strings.FieldsSeq(n.query.statement.SQL) {
		if strings.EqualFold(previous, "from") {
			if t, ok := tables[strings.ToLower(strings.TrimRight(word, ",;)"))]; ok {
				if answer, err := n.list(ctx, enginehost.Ask{Name: t.Name}); err == nil {
					return map[string]enginehost.Answer{t.Name: answer}
				}
				break
			}
		}
		previous = word
	}
	return nil
}

// list checks the caller's right to a table, and has the kernel check the owner's to its files.
// Every query comes by here for each of its tables, whatever the engine has cached.
func (n *session) list(ctx context.Context, ask enginehost.Ask) (answer enginehost.Answer, err error) {
	var source *opener.Source
	if c := n.query.caller; ask.IsPath {
		source, err = n.service.fileSource(c, string(n.query.statement.Dir), ask.Name)
	} else {
		source, err = n.service.tableSource(ctx, c, ask.Name)
	}
	if err != nil {
		return answer, err
	}
	if answer.Files, err = source.List(ctx); err != nil {
		return answer, err
	}
	answer.Path, ask.ID = source.Path(), 0
	shown := listing{source, make(map[string]bool, len(answer.Files))}
	for _, f := range answer.Files {
		shown.files[f.Path] = true
	}
	n.listed[ask] = shown
	return answer, nil
}

func (n *session) open(ctx context.Context, ask *enginehost.Ask, shown listing) {
	if !shown.files[ask.File] {
		n.answer(ask, enginehost.Answer{}, nil, client.Errorf(client.CodeConflict, "the table's files changed under the query; run it again"))
		return
	}
	ctx, cancel := context.WithTimeoutCause(ctx, openTimeout,
		client.Errorf(client.CodeBadQuery, "%s did not open within %s; its file system may be hung", ask.File, openTimeout))
	defer cancel()
	file, err := shown.source.Open(ctx, ask.File)
	if n.answer(ask, enginehost.Answer{}, file, err); file != nil {
		_ = file.Close()
	}
}

func (n *session) answer(ask *enginehost.Ask, answer enginehost.Answer, file *os.File, err error) {
	answer.ID, answer.Error = ask.ID, outcome(err)
	_ = n.conn.Send(enginehost.Request{Answer: &answer}, file) // if the engine has gone, receiving says so
}
