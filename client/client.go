// Package client is the Go client of an Allot server, and the types that travel between them.
//
// It is the contract of the HTTP API: each method of [Client] names its route under [Prefix], and
// says what the server does there. Bodies are JSON, lists are never null, and a refusal is an
// [Error] with the status that [Code.Status] gives. Callers on the socket are known by their peer
// credentials; over TCP they send "Authorization: Bearer TOKEN". Start reading at [FromEnvironment],
// then [Client.Submit] and [Client.Run].
package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"
)

// Prefix begins the path of every route.
const Prefix = "/api/v1"

// Client talks to one server. It is safe for concurrent use.
type Client struct {
	// OnLink, if set before first use, is told when a call that outlasts restarts loses the server
	// (with the cause) and when it has found it again (with nil).
	OnLink func(error)

	base      string
	token     string
	local     bool
	sockets   *sockets // nil over TCP
	transport *http.Transport
	answered  atomic.Bool // a server has, at least once
}

// Close releases idle connections.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

// A request is one call of a route.
type request struct {
	method, path string
	query        url.Values
	header       http.Header
	body         any
}

func get(path string, query url.Values) request {
	return request{method: http.MethodGet, path: path, query: query}
}

func post(path string, body any) request {
	return request{method: http.MethodPost, path: path, body: body}
}

// send returns the response to a request that the server accepted. It uses the transport directly,
// so that no redirect can carry a token or a job's environment elsewhere.
func (c *Client) send(ctx context.Context, r request) (*http.Response, error) {
	var body []byte
	if r.body != nil {
		var err error
		if body, err = json.Marshal(r.body); err != nil {
			return nil, fmt.Errorf("cannot encode the request: %w", err)
		}
	}
	target := c.base + Prefix + r.path
	if len(r.query) > 0 {
		target += "?" + r.query.Encode()
	}
	req, err := http.NewRequestWithContext(ctx, r.method, target, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if r.header != nil {
		req.Header = r.header.Clone()
	}
	if body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	if c.token != "" {
		req.Header.Set("Authorization", "Bearer "+c.token)
	}
	resp, err := c.transport.RoundTrip(req)
	if err != nil {
		return nil, linkError(ctx, err)
	}
	c.answered.Store(true)
	if resp.StatusCode >= http.StatusMultipleChoices {
		defer resp.Body.Close()
		return nil, refusal(resp)
	}
	return resp, nil
}

// call sends a request and decodes its reply.
func call[T any](ctx context.Context, c *Client, r request) (reply T, err error) {
	resp, err := c.send(ctx, r)
	if err != nil {
		return reply, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		return reply, linkError(ctx, err)
	}
	if resp.StatusCode == http.StatusNoContent {
		return reply, nil
	}
	if err := json.Unmarshal(body, &reply); err != nil {
		return reply, fmt.Errorf("the reply from %s is not Allot's: %w", c.Address(), err)
	}
	return reply, nil
}

const (
	firstPause = 10 * time.Millisecond // between tries, doubling
	lastPause  = 500 * time.Millisecond

	// resubmitFor bounds how long a submission whose reply was lost is sent again.
	resubmitFor = 30 * time.Second
)

// persist calls try until it ends for any reason but the loss of the server. A server that has never
// been there is an error; otherwise it is waited for, for patience if that is not 0.
// try calls reached once the server has answered.
func (c *Client) persist(ctx context.Context, patience time.Duration, try func(reached func()) error) error {
	var lostAt time.Time
	pause := firstPause
	reached := func() {
		if !lostAt.IsZero() {
			c.tell(nil)
		}
		lostAt, pause = time.Time{}, firstPause
	}
	for first := true; ; first = false {
		err := try(reached)
		if !Transient(err) || first && !c.answered.Load() && errors.Is(err, ErrNoServer) {
			return err
		}
		if lostAt.IsZero() {
			lostAt = time.Now()
			c.tell(err)
		} else if patience > 0 && time.Since(lostAt) > patience {
			return fmt.Errorf("%w, and it did not come back within %s", ErrDisconnected, patience)
		}
		select {
		case <-time.After(pause):
			pause = min(2*pause, lastPause)
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (c *Client) tell(err error) {
	if c.OnLink != nil {
		c.OnLink(err)
	}
}

// params builds a query from names and values in turn, leaving out the values that are empty.
func params(pairs ...string) url.Values {
	query := url.Values{}
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			query.Set(pairs[i], pairs[i+1])
		}
	}
	return query
}

func timeParam(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339Nano)
}

func numberParam[T int | int64](n *T) string {
	if n == nil {
		return ""
	}
	return fmt.Sprint(*n)
}

// awaitAbsence returns once nothing listens at the server's address, or another server does.
func (c *Client) awaitAbsence(ctx context.Context) error {
	asked := time.Now()
	for {
		status, err := c.Status(ctx)
		if errors.Is(err, ErrNoServer) || err == nil && status.Started.After(asked) {
			return nil
		}
		if time.Since(asked) > resubmitFor {
			return errors.New("the server has ended its jobs, but is still listening")
		}
		select {
		case <-time.After(firstPause):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
