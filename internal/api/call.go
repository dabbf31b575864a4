//go:build linux

package api

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gorilla/mux"
	"go.uber.org/zap"

	"github.com/allot/allot/client"
	"github.com/allot/allot/internal/identity"
	"github.com/allot/allot/internal/server"
	"github.com/allot/allot/internal/store"
	"github.com/allot/allot/placement"
	"github.com/allot/allot/scheduler"
)

const (
	maxBody     = 8 << 20 // above the largest command line and the largest configuration
	bodyTimeout = 30 * time.Second
)

// A call is one request from somebody who is signed in.
type call struct {
	caller
	w     http.ResponseWriter
	r     *http.Request
	query url.Values
	body  []byte
	begun bool // the reply has begun, so it is too late to refuse
}

func (c *call) context() context.Context { return c.r.Context() }

func (a *api) serve(route route) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c := &call{w: w, r: r}
		switch err := a.answer(route, c); {
		case err == nil:
		case c.begun || r.Context().Err() != nil:
			panic(http.ErrAbortHandler) // a broken connection tells the client that the reply is not whole
		default:
			refusal := classify(err)
			if refusal.Code == client.CodeInternal {
				a.log.Error("a request failed", zap.String("route", route.path), zap.Error(err))
			}
			refuse(w, refusal)
		}
	})
}

func (a *api) answer(route route, c *call) (err error) {
	if c.caller, err = a.authenticate(c.r, identity.Cached); err != nil {
		return err
	}
	if err := c.read(route); err != nil {
		return err
	}
	err = route.handle(c)
	if err == nil || c.begun || !slices.Contains([]client.Code{client.CodeForbidden, client.CodeUnknownPool}, classify(err).Code) {
		return err
	}
	// They may have just been added to a group, as the last refusal told them to arrange.
	groups, refusal := c.Groups, err
	if c.caller, err = a.authenticate(c.r, identity.Fresh); err != nil {
		return err
	}
	if slices.Equal(c.Groups, groups) {
		return refusal
	}
	return route.handle(c)
}

// read takes in the query and the body. Once the body is read, the request's context ends when the
// client goes away.
func (c *call) read(route route) (err error) {
	if c.query, err = url.ParseQuery(c.r.URL.RawQuery); err != nil {
		return invalid("cannot read the query: %v", err)
	}
	for _, name := range slices.Sorted(maps.Keys(c.query)) {
		if route.path != "" && !slices.Contains(route.params, name) {
			return invalid("%.50q is not a parameter of this route, which takes %s", name, listed(route.params))
		}
	}
	if c.r.ContentLength == 0 {
		return nil
	}
	tooLarge := invalid("the request is larger than %d MiB; pass less in the command and its environment", maxBody>>20)
	if c.r.ContentLength > maxBody {
		return tooLarge
	}
	control := http.NewResponseController(c.w)
	_ = control.SetReadDeadline(time.Now().Add(bodyTimeout)) // both listeners can
	var body bytes.Buffer
	body.Grow(int(min(c.r.ContentLength, 64<<10)) + bytes.MinRead)
	switch _, err = body.ReadFrom(http.MaxBytesReader(c.w, c.r.Body, maxBody)); {
	case errors.As(err, new(*http.MaxBytesError)):
		return tooLarge
	case err != nil:
		return invalid("cannot read the request: %v", err)
	}
	c.body = body.Bytes()
	return control.SetReadDeadline(time.Time{})
}

func listed(names []string) string {
	if len(names) == 0 {
		return "none"
	}
	return strings.Join(names, ", ")
}

// decode reads the body strictly, since a misspelt field would otherwise be a limit quietly ignored.
// No body at all is an empty object.
func decode[T any](c *call) (value T, err error) {
	if len(c.body) == 0 {
		return value, nil
	}
	from := json.NewDecoder(bytes.NewReader(c.body))
	from.DisallowUnknownFields()
	if err := from.Decode(&value); err != nil {
		return value, invalid("cannot read the request: %.300s", strings.TrimPrefix(err.Error(), "json: "))
	}
	if _, err := from.Token(); !errors.Is(err, io.EOF) {
		return value, invalid("cannot read the request: something follows its JSON value")
	}
	return value, nil
}

func (c *call) jobID() (scheduler.JobID, error) {
	text := mux.Vars(c.r)["id"]
	id, err := strconv.ParseUint(text, 10, 63)
	if err != nil {
		return 0, invalid("%.50q is not a job's id, which is a number; `allot jobs` lists them", text)
	}
	return scheduler.JobID(id), nil
}

// number returns a parameter that is a whole number from 0, or otherwise if it is absent.
func (c *call) number(name string, otherwise int64) (int64, error) {
	text := c.query.Get(name)
	if text == "" {
		return otherwise, nil
	}
	n, err := strconv.ParseUint(text, 10, 63)
	if err != nil {
		return 0, invalid("%s is %.50q; it must be a whole number from 0", name, text)
	}
	return int64(n), nil
}

// date returns a parameter that is a time, or the zero time if it is absent.
func (c *call) date(name string) (time.Time, error) {
	text := c.query.Get(name)
	if text == "" {
		return time.Time{}, nil
	}
	t, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return t, invalid("%s is %.50q; write it like 2030-01-31T09:00:00Z", name, text)
	}
	return t, nil
}

// choices returns a parameter that lists, between commas, some of those allowed.
func (c *call) choices(name string, allowed ...string) ([]string, error) {
	chosen := strings.FieldsFunc(strings.Join(c.query[name], ","), func(r rune) bool { return r == ',' })
	for _, one := range chosen {
		if !slices.Contains(allowed, one) {
			return nil, invalid("%s cannot be %.50q; choose from %s", name, one, listed(allowed))
		}
	}
	return chosen, nil
}

func (c *call) begin(status int, contentType string) {
	c.begun = true
	if contentType != "" {
		c.w.Header().Set("Content-Type", contentType)
	}
	c.w.WriteHeader(status)
}

// Write sends part of a stream at once.
func (c *call) Write(p []byte) (int, error) {
	n, err := c.w.Write(p)
	if err == nil {
		err = http.NewResponseController(c.w).Flush()
	}
	return n, err
}

func (c *call) reply(status int, value any) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	c.begin(status, "application/json")
	_, err = c.w.Write(append(text, '\n'))
	return err
}

func (c *call) ok(value any) error { return c.reply(http.StatusOK, value) }

// result replies with what a function returned, unless that failed.
func (c *call) result(value any, err error) error {
	if err != nil {
		return err
	}
	return c.ok(value)
}

func (c *call) done() error {
	c.begin(http.StatusNoContent, "")
	return nil
}

// mapped converts a list for the wire, where an empty one is not null.
func mapped[From, To any](all []From, convert func(From) To) []To {
	converted := make([]To, len(all))
	for i, one := range all {
		converted[i] = convert(one)
	}
	return converted
}

func invalid(format string, args ...any) error {
	return client.Errorf(client.CodeInvalid, format, args...)
}

func forbidden(format string, args ...any) error {
	return client.Errorf(client.CodeForbidden, format, args...)
}

// classify gives an error its code. Its text already holds the cause and the mend.
func classify(err error) *client.Error {
	if refusal, ok := errors.AsType[*client.Error](err); ok {
		return refusal
	}
	for _, kind := range []struct {
		code   client.Code
		causes []error
	}{
		{client.CodeInvalid, []error{scheduler.ErrBadJob, placement.ErrBadName, placement.ErrParentPool}},
		{client.CodeForbidden, []error{placement.ErrForbidden, placement.ErrNoRule}},
		{client.CodeNotFound, []error{server.ErrNoJob, identity.ErrUnknown}},
		{client.CodeUnknownPool, []error{placement.ErrUnknownPool}},
		{client.CodeNeverFits, []error{scheduler.ErrNeverFits}},
		{client.CodeTooManyWaiting, []error{scheduler.ErrTooManyWaiting}},
		{client.CodeConflict, []error{scheduler.ErrNoRoom, server.ErrEnded, server.ErrKeyInUse, server.ErrUnprotected}},
		{client.CodeStaleVersion, []error{server.ErrStale}},
		{client.CodeLookupFailed, []error{identity.ErrUnavailable}},
		{client.CodeUnavailable, []error{server.ErrStopped, server.ErrNoWorker, store.ErrClosed}},
	} {
		if slices.ContainsFunc(kind.causes, func(cause error) bool { return errors.Is(err, cause) }) {
			return &client.Error{Code: kind.code, Message: err.Error()}
		}
	}
	return &client.Error{Code: client.CodeInternal, Message: err.Error()}
}

func refuse(w http.ResponseWriter, refusal *client.Error) {
	if refusal.Code == client.CodeUnauthenticated {
		w.Header().Set("WWW-Authenticate", `Bearer realm="allot"`)
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(refusal.Code.Status())
	_ = json.NewEncoder(w).Encode(refusal) // it fails only if nobody is listening
}
