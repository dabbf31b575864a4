package client

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"strings"
)

func jobPath(id JobID, rest string) string { return "/jobs/" + id.String() + rest }

// Submit creates a job, and returns once it is stored. If the reply is lost it asks again with the
// same key, so the job is created once.
//
//	POST /jobs    Submission → 201 Receipt
func (c *Client) Submit(ctx context.Context, s Submission) (receipt Receipt, err error) {
	s.ensureKey()
	err = c.persist(ctx, resubmitFor, func(func()) (err error) {
		receipt, err = call[Receipt](ctx, c, post("/jobs", s))
		return err
	})
	return receipt, err
}

func (s *Submission) ensureKey() {
	if s.Key == "" {
		s.Key = rand.Text()
	}
}

// DryRun says what Submit would do, with the same refusals, and changes nothing.
//
//	POST /jobs/dry-run    Submission → Receipt
func (c *Client) DryRun(ctx context.Context, s Submission) (Receipt, error) {
	return call[Receipt](ctx, c, post("/jobs/dry-run", s))
}

// JobFilter chooses jobs. The zero filter chooses all that the server keeps.
type JobFilter struct {
	User     string
	Pool     string  // and those beneath it
	States   []State // any of them
	Finished *int    // of the jobs that have ended, only this many: the last to end
}

// Jobs lists jobs, by id.
//
//	GET /jobs?user=U&pool=P&state=S,S&finished=N → []Job
func (c *Client) Jobs(ctx context.Context, f JobFilter) ([]Job, error) {
	return call[[]Job](ctx, c, get("/jobs", params("user", f.User, "pool", f.Pool,
		"state", strings.Join(convert[string](f.States), ","), "finished", numberParam(f.Finished))))
}

// Job returns one job, with its command if the caller may see that.
//
//	GET /jobs/{id} → Job
func (c *Client) Job(ctx context.Context, id JobID) (Job, error) {
	return call[Job](ctx, c, get(jobPath(id, ""), nil))
}

// Attempts lists a job's attempts, by task and then by number.
//
//	GET /jobs/{id}/attempts → []Attempt
func (c *Client) Attempts(ctx context.Context, id JobID) ([]Attempt, error) {
	return call[[]Attempt](ctx, c, get(jobPath(id, "/attempts"), nil))
}

// Why explains where a job stands, and estimates its start.
//
//	GET /jobs/{id}/why → Why
func (c *Client) Why(ctx context.Context, id JobID) (Why, error) {
	return call[Why](ctx, c, get(jobPath(id, "/why"), nil))
}

// Cancel stops a job, and returns once that is stored: its tasks may still be in their grace time.
// A job that has already ended is returned as it is.
//
//	POST /jobs/{id}/cancel → Job
func (c *Client) Cancel(ctx context.Context, id JobID) (Job, error) {
	return call[Job](ctx, c, post(jobPath(id, "/cancel"), nil))
}

// Move is the body of [Client.Move].
type Move struct {
	Pool string `json:"pool"`
}

// Move puts an unfinished job in another pool. No placement rule applies, but access lists do.
//
//	POST /jobs/{id}/move    Move → Job
func (c *Client) Move(ctx context.Context, id JobID, pool string) (Job, error) {
	return call[Job](ctx, c, post(jobPath(id, "/move"), Move{Pool: pool}))
}

// Wait returns a job once it has ended. It outlasts restarts of the server.
//
//	GET /jobs/{id}/wait → Job, when it has ended
func (c *Client) Wait(ctx context.Context, id JobID) (job Job, err error) {
	err = c.persist(ctx, 0, func(func()) (err error) {
		job, err = call[Job](ctx, c, get(jobPath(id, "/wait"), nil))
		return err
	})
	return job, err
}

// Watch calls see with how a job stands now, and after each change of its state, pool or counts,
// and returns it once it has ended. Changes that come close together may arrive as one. It
// outlasts restarts of the server.
//
//	GET /jobs/{id}/events → an Event a line (application/x-ndjson), up to a final state
func (c *Client) Watch(ctx context.Context, id JobID, see func(Event)) (job Job, err error) {
	err = c.persist(ctx, 0, func(reached func()) error {
		return c.readEvents(ctx, get(jobPath(id, "/events"), nil), func(e Event) {
			reached()
			job = e.Job
			see(e)
		})
	})
	return job, err
}

// readEvents returns nil after a final event. A stream that ends without one was broken.
func (c *Client) readEvents(ctx context.Context, r request, see func(Event)) error {
	resp, err := c.send(ctx, r)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	for lines := json.NewDecoder(resp.Body); ; {
		var e Event
		if err := lines.Decode(&e); err != nil {
			return linkError(ctx, err)
		}
		if see(e); e.Job.State.Final() {
			return nil
		}
	}
}

// LogOptions chooses output.
type LogOptions struct {
	Task   *int64 // by ALLOT_TASK_INDEX; nil is every task
	Follow bool   // go on until the job, or the chosen task, has ended for good
}

// Logs copies a job's stdout and stderr to w: each attempt's whole, in the order in which they
// started. When following, it outlasts restarts of the server. An attached job keeps no output,
// and is refused with [CodeConflict].
//
//	GET /jobs/{id}/logs?task=N&follow=true&offset=BYTES → the bytes, less the first offset of them
//
// A server that cannot finish the reply breaks the connection, so a clean end means the whole.
func (c *Client) Logs(ctx context.Context, id JobID, o LogOptions, w io.Writer) error {
	out := &countingWriter{to: w}
	once := func(reached func()) error {
		resp, err := c.send(ctx, request{method: http.MethodGet, path: jobPath(id, "/logs"), query: params(
			"task", numberParam(o.Task), "follow", strconv.FormatBool(o.Follow), "offset", numberParam(&out.written))})
		if err != nil {
			return err
		}
		defer resp.Body.Close()
		reached()
		if _, err = io.Copy(out, resp.Body); err != nil && out.err == nil {
			return linkError(ctx, err)
		}
		return err
	}
	if !o.Follow {
		return once(func() {})
	}
	return c.persist(ctx, 0, once)
}

type countingWriter struct {
	to      io.Writer
	written int64
	err     error
}

func (w *countingWriter) Write(p []byte) (n int, _ error) {
	n, w.err = w.to.Write(p)
	w.written += int64(n)
	return n, w.err
}
