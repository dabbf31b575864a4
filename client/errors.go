package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
)

// Failures on the way to the server.
var (
	// ErrNoServer means that nothing listens where the client looked, so nothing was sent.
	ErrNoServer = errors.New("no server is running")
	// ErrDisconnected means that the connection broke, so the request may or may not have been done.
	ErrDisconnected = errors.New("lost the connection to the server")
	// ErrUntrusted means that the client would not speak to what it found, so nothing was sent.
	ErrUntrusted = errors.New("refusing to connect")
)

// Code says what kind of refusal an [Error] is. Its values are stable.
type Code string

// The codes.
const (
	CodeInvalid           Code = "invalid"         // the request is malformed, or a value is out of range
	CodeUnauthenticated   Code = "unauthenticated" // no token, or one that is unknown or has expired
	CodeForbidden         Code = "forbidden"       // the message says who may
	CodeNotFound          Code = "not_found"       // no such job, user, token, version or route
	CodeUnknownPool       Code = "unknown_pool"    // the message gives the nearest name
	CodeNeverFits         Code = "never_fits"      // the message names the limit
	CodeTooManyWaiting    Code = "too_many_waiting"
	CodeConflict          Code = "conflict" // not in this state: the job has ended, the pool has no room
	CodeBadConfig         Code = "bad_config"
	CodeStaleVersion      Code = "stale_version"
	CodeNeedsConfirmation Code = "needs_confirmation" // the change removes pools
	CodeGone              Code = "gone"               // an attached job's stream no longer exists
	CodeLookupFailed      Code = "lookup_failed"      // the directory of users did not answer
	CodeUnavailable       Code = "unavailable"        // the server is starting or stopping; try again
	CodeInternal          Code = "internal"

	CodeNoEngine     Code = "no_engine"     // the engine is stopped, or waits for room
	CodeEngineLost   Code = "engine_lost"   // it crashed or was stopped under the query
	CodeBadQuery     Code = "bad_query"     // a fault in the SQL or in a file, or such as division by zero
	CodeTooManyRows  Code = "too_many_rows" // over [MaxRows], and no export
	CodeOutOfMemory  Code = "out_of_memory"
	CodeQueueFull    Code = "queue_full"
	CodeQueueTimeout Code = "queue_timeout"
	CodeQueryTimeout Code = "query_timeout"
	CodeCancelled    Code = "cancelled"
)

// Status returns the HTTP status that goes with c.
func (c Code) Status() int {
	switch c {
	case CodeInvalid, CodeBadQuery:
		return http.StatusBadRequest
	case CodeUnauthenticated:
		return http.StatusUnauthorized
	case CodeForbidden:
		return http.StatusForbidden
	case CodeNotFound:
		return http.StatusNotFound
	case CodeUnknownPool, CodeNeverFits, CodeBadConfig, CodeTooManyRows, CodeOutOfMemory, CodeQueryTimeout:
		return http.StatusUnprocessableEntity
	case CodeTooManyWaiting, CodeQueueFull, CodeQueueTimeout:
		return http.StatusTooManyRequests
	case CodeConflict, CodeStaleVersion, CodeNeedsConfirmation, CodeCancelled:
		return http.StatusConflict
	case CodeGone:
		return http.StatusGone
	case CodeLookupFailed:
		return http.StatusBadGateway
	case CodeUnavailable, CodeNoEngine, CodeEngineLost:
		return http.StatusServiceUnavailable
	default:
		return http.StatusInternalServerError
	}
}

// Error is the whole body of a refusal. A request that is refused has changed nothing.
type Error struct {
	Code    Code   `json:"code"`
	Message string `json:"message"` // the cause, the numbers and the mend

	Position *Position `json:"position,omitempty"` // of a fault in SQL; Message then begins with it
}

// Position is a place in a query.
type Position struct {
	Offset int `json:"offset"` // in bytes, from 0
	Line   int `json:"line"`   // from 1
	Column int `json:"column"` // from 1
}

func (e *Error) Error() string { return e.Message }

// Errorf returns an [Error].
func Errorf(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// CodeOf returns the code of the [Error] in err's chain, or "" if there is none.
func CodeOf(err error) Code {
	if refused, ok := errors.AsType[*Error](err); ok {
		return refused.Code
	}
	return ""
}

// Transient reports whether err is the absence of the server, which a restart would mend.
func Transient(err error) bool {
	return errors.Is(err, ErrNoServer) || errors.Is(err, ErrDisconnected) || CodeOf(err) == CodeUnavailable
}

func refusal(resp *http.Response) error {
	var refused Error
	if json.NewDecoder(io.LimitReader(resp.Body, 1<<20)).Decode(&refused) == nil && refused.Code != "" {
		return &refused
	}
	if resp.StatusCode >= http.StatusBadGateway && resp.StatusCode <= http.StatusGatewayTimeout {
		return Errorf(CodeUnavailable, "a proxy cannot reach the server: %s", resp.Status)
	}
	return fmt.Errorf("the reply %q is not Allot's; check %s", resp.Status, EnvAddress)
}

// linkError sorts a failure of the transport.
func linkError(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if failed, ok := errors.AsType[dialError](err); ok {
		return failed.error
	}
	if isCertificateError(err) {
		return fmt.Errorf("%w: %w", ErrUntrusted, err)
	}
	return fmt.Errorf("%w (%w)", ErrDisconnected, err)
}
