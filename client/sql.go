package client

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"time"
)

// MaxRows is the size of the largest result that is not an export.
const MaxRows = 10_000

// The formats of a result.
const (
	FormatJSON = "json" // {"columns": [{"name", "type"}], "rows": [[…]]}
	FormatCSV  = "csv"  // with a header
)

// Statement asks for a query.
type Statement struct {
	SQL    string `json:"sql"`
	Pool   string `json:"pool,omitempty"`   // the pool asked for; placement decides
	Queue  string `json:"queue,omitempty"`  // another name for Pool, as on the command line
	Format string `json:"format,omitempty"` // [FormatJSON] if empty
	// Export lifts [MaxRows]. The result then streams as fast as it is read, and may fail midway.
	Export bool `json:"export,omitempty"`
	// Dir is the absolute directory in which the relative paths of FROM 'path' start. Without it
	// they are refused.
	Dir Text `json:"dir,omitempty"`
}

// QueryID names a query on one server. Later queries have higher ids.
type QueryID uint64

func (id QueryID) String() string { return strconv.FormatUint(uint64(id), 10) }

// QueryCost is what a query has taken.
type QueryCost struct {
	Rows         int64   `json:"rows"`         // in the result
	Scanned      int64   `json:"scanned_rows"` // of tables, after pruning
	Wait         Seconds `json:"wait_s"`       // for admission
	Elapsed      Seconds `json:"elapsed_s"`    // in the engine, after that wait
	CPUSeconds   float64 `json:"cpu_seconds"`  // for which it held the engine's cores
	PeakMemoryMB float64 `json:"peak_memory_mb"`
}

// Answer describes a result.
type Answer struct {
	ID         QueryID `json:"id"`
	Pool       string  `json:"pool"`
	Redirected string  `json:"redirected,omitempty"` // why, if Pool is not the one asked for
	QueryCost
}

// AnswerHeader names the header that holds an [Answer], in JSON. An export has it twice: as a
// header without the cost, and whole as a trailer.
const AnswerHeader = "Allot-Answer"

// SQL runs a query and copies its result to w. Nothing is written before the query has succeeded,
// unless it is an export. If ctx ends, the query is cancelled. A fault in the SQL is an [Error] with
// a Position; without an engine the code is [CodeNoEngine].
//
//	POST /sql    Statement → the result
//
// If an export fails midway, JSON ends with an "error" member. The server then breaks the connection,
// in either format, and [Client.Query] gives the cause.
func (c *Client) SQL(ctx context.Context, s Statement, w io.Writer) (answer Answer, err error) {
	resp, err := c.send(ctx, post("/sql", s))
	if err != nil {
		return answer, err
	}
	defer resp.Body.Close()
	if err := json.Unmarshal([]byte(resp.Header.Get(AnswerHeader)), &answer); err != nil {
		return answer, fmt.Errorf("the reply from %s is not Allot's: %w", c.Address(), err)
	}
	out := &countingWriter{to: w}
	if _, err = io.Copy(out, resp.Body); err != nil && out.err == nil {
		if q, _ := c.Query(ctx, answer.ID); q.Error != nil {
			return answer, q.Error
		}
		return answer, linkError(ctx, err)
	}
	if whole := resp.Trailer.Get(AnswerHeader); err == nil && whole != "" {
		err = json.Unmarshal([]byte(whole), &answer)
	}
	return answer, err
}

// Query is a query that is under way, or its entry in the log.
type Query struct {
	ID   QueryID `json:"id"`
	User string  `json:"user"`
	Pool string  `json:"pool"`
	SQL  string  `json:"sql"`
	// State is waiting, running, succeeded, failed, out_of_memory, timed_out, cancelled, lost (with
	// the engine) or rejected (by admission).
	State     State     `json:"state"`
	Reason    string    `json:"reason"` // why it waits, or why it did not succeed
	Error     *Error    `json:"error,omitempty"`
	Submitted time.Time `json:"submitted"`
	QueryCost
}

// QueryFilter chooses queries.
type QueryFilter struct {
	User     string
	Pool     string // and those beneath it
	Finished *int   // of the queries that have ended, this many: the latest; 100 if nil
}

// Queries lists, by id, the caller's queries and those in the pools that they administer.
//
//	GET /queries?user=U&pool=P&finished=N → []Query
func (c *Client) Queries(ctx context.Context, f QueryFilter) ([]Query, error) {
	return call[[]Query](ctx, c, get("/queries", params("user", f.User, "pool", f.Pool, "finished", numberParam(f.Finished))))
}

// Query returns one of the queries that Queries lists.
//
//	GET /queries/{id} → Query
func (c *Client) Query(ctx context.Context, id QueryID) (Query, error) {
	return call[Query](ctx, c, get("/queries/"+id.String(), nil))
}

// CancelQuery stops a query, and returns it once it has ended. One that had ended is returned as it is.
//
//	POST /queries/{id}/cancel → Query
func (c *Client) CancelQuery(ctx context.Context, id QueryID) (Query, error) {
	return call[Query](ctx, c, post("/queries/"+id.String()+"/cancel", nil))
}

// QueryUsage is one row of a report on queries. Of User and Pool it has those that were asked for.
type QueryUsage struct {
	User       string  `json:"user,omitempty"`
	Pool       string  `json:"pool,omitempty"`
	Queries    int64   `json:"queries"`
	CPUSeconds float64 `json:"cpu_seconds"`
}

// QueryUsage reports the queries that ended in a period, whose edges are rounded down to the
// minute. q.By takes user and pool.
//
//	GET /engine/usage?by=user,pool&since=RFC3339&until=RFC3339 → []QueryUsage
func (c *Client) QueryUsage(ctx context.Context, q UsageQuery) ([]QueryUsage, error) {
	return call[[]QueryUsage](ctx, c, get("/engine/usage", q.params()))
}
