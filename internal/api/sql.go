//go:build linux

package api

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/gorilla/mux"

	"github.com/allot/allot/client"
	"github.com/allot/allot/internal/analytics"
	"github.com/allot/allot/pools"
)

const (
	listedQueries = 100 // of those that have ended, unless the caller says
	resultTimeout = 5 * time.Minute
	// farewellTimeout is how long the reader of an export that has failed has to take the rest, and the cause.
	farewellTimeout = time.Second
)

func (c *caller) analyst() *analytics.Caller {
	return &analytics.Caller{Identity: c.Identity, Account: c.account, ByToken: c.byToken}
}

func (a *api) sql(c *call) error {
	asked, err := decode[client.Statement](c)
	if err = cmp.Or(err, checkPoolName(asked.Pool), checkPoolName(asked.Queue)); err != nil {
		return err
	}
	out := resultWriter{c, "application/json"}
	if asked.Format == client.FormatCSV {
		out.contentType = "text/csv; charset=utf-8"
	}
	answer, rest, err := a.analytics.Query(c.context(), c.analyst(), &asked, out)
	if err != nil {
		if c.begun && asked.Format != client.FormatCSV {
			out.fail(classify(err))
		}
		return err
	}
	if c.begun {
		out.describe(http.TrailerPrefix, answer)
	} else {
		if !asked.Export { // it may be large, and is held outside any slot until it is read
			out.allow(resultTimeout)
		}
		c.w.Header().Set("Content-Length", strconv.Itoa(len(rest)))
		out.begin(answer)
	}
	_, err = c.w.Write(rest)
	return err
}

// A resultWriter is the reply to a query. It is an [analytics.Output].
type resultWriter struct {
	call        *call
	contentType string
}

func (w resultWriter) describe(prefix string, answer client.Answer) {
	text, _ := json.Marshal(answer) // it holds only text and finite numbers
	w.call.w.Header().Set(prefix+client.AnswerHeader, string(text))
}

func (w resultWriter) begin(answer client.Answer) {
	w.describe("", answer)
	w.call.begin(http.StatusOK, w.contentType)
}

func (w resultWriter) Write(answer client.Answer, part []byte) error {
	if !w.call.begun {
		w.begin(answer)
	}
	_, err := w.call.Write(part)
	return err
}

func (w resultWriter) Abort() { w.allow(farewellTimeout) }

func (w resultWriter) allow(d time.Duration) {
	_ = http.NewResponseController(w.call.w).SetWriteDeadline(time.Now().Add(d)) // both listeners can
}

// fail ends JSON that has been sent up to the end of a row, as an engine in the client's own process would.
func (w resultWriter) fail(refusal *client.Error) {
	text, _ := json.Marshal(refusal) // it holds only text and integers
	w.allow(farewellTimeout)
	_, _ = fmt.Fprintf(w.call, "\n],\"error\":%s}\n", text) // the connection is broken next, in any case
}

func (a *api) listQueries(c *call) error {
	pool := pools.FullName(cmp.Or(c.query.Get("pool"), pools.RootName))
	finished, err := c.number("finished", listedQueries)
	if err = cmp.Or(err, checkPoolName(pool)); err != nil {
		return err
	}
	return c.result(a.analytics.Queries(c.context(), c.analyst(), c.query.Get("user"), pool, int(finished)))
}

func (c *call) queryID() (client.QueryID, error) {
	text := mux.Vars(c.r)["id"]
	id, err := strconv.ParseUint(text, 10, 63)
	if err != nil {
		return 0, invalid("%.50q is not a query's id, which is a number; `allot engine queries` lists them", text)
	}
	return client.QueryID(id), nil
}

func (a *api) showQuery(c *call) error {
	id, err := c.queryID()
	if err != nil {
		return err
	}
	return c.result(a.analytics.ShowQuery(c.context(), c.analyst(), id))
}

func (a *api) cancelQuery(c *call) error {
	id, err := c.queryID()
	if err != nil {
		return err
	}
	return c.result(a.analytics.CancelQuery(c.context(), c.analyst(), id))
}

func (a *api) queryUsage(c *call) error {
	by, errBy := c.choices("by", "user", "pool")
	period, errPeriod := c.period()
	if err := cmp.Or(errBy, errPeriod); err != nil {
		return err
	}
	return c.result(a.analytics.Usage(c.context(), c.analyst(), by, period))
}
