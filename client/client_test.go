package client

import (
	"encoding/json"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// scripted returns a client of a server that answers each request with the next handler.
func scripted(t *testing.T, handlers ...http.HandlerFunc) *Client {
	t.Helper()
	var served atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer secret" {
			t.Errorf("%s came without the token", r.URL)
		}
		n := int(served.Add(1))
		if n > len(handlers) {
			t.Errorf("%s is one request too many", r.URL)
			http.NotFound(w, r)
			return
		}
		handlers[n-1](w, r)
	}))
	t.Cleanup(server.Close)
	c, err := New(server.URL, "secret")
	must(t, err)
	return c
}

func write(w http.ResponseWriter, value any) {
	_ = json.NewEncoder(w).Encode(value)
	w.(http.Flusher).Flush()
}

func keyOf(r *http.Request) string {
	var s Submission
	_ = json.NewDecoder(r.Body).Decode(&s)
	return s.Key
}

func TestAddressesAreCheckedBeforeAnythingIsSent(t *testing.T) {
	for address, local := range map[string]bool{
		"http://127.0.0.1:8088": true, "http://[::1]:8088/": true, "http://localhost:1": true,
		"unix:///run/allot.sock": true, "https://allot.example/prefix": false,
	} {
		if c, err := New(address, "secret"); err != nil || c.Local() != local || (c.transport.Proxy == nil) != local {
			t.Errorf("%s gave %+v, %v", address, c, err)
		}
	}
	for _, address := range []string{"http://allot.example", "http://192.0.2.1:8088", "http://127.0.0.1.example"} {
		if _, err := New(address, "secret"); !errors.Is(err, ErrUntrusted) {
			t.Errorf("%s gave %v", address, err)
		}
	}
	for _, address := range []string{"", "127.0.0.1:8088", "/run/allot.sock", "unix://", "ftp://localhost", "http://", "http://a:b@localhost"} {
		if _, err := New(address, ""); err == nil {
			t.Errorf("%q was taken", address)
		}
	}
}

func TestAnUnknownCertificateIsNotRetried(t *testing.T) {
	server := httptest.NewUnstartedServer(nil)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	c, err := New(server.URL, "secret")
	must(t, err)
	if _, err := c.Wait(t.Context(), 1); !errors.Is(err, ErrUntrusted) {
		t.Errorf("got %v", err)
	}
}

func TestRefusalsKeepTheirCodeAndRedirectsAreNotFollowed(t *testing.T) {
	c := scripted(t, func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(CodeNeverFits.Status())
		write(w, Errorf(CodeNeverFits, "too big"))
	}, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
	})
	if _, err := c.Submit(t.Context(), Submission{}); CodeOf(err) != CodeNeverFits || err.Error() != "too big" {
		t.Errorf("got %v", err)
	}
	if _, err := c.Submit(t.Context(), Submission{}); err == nil || !strings.Contains(err.Error(), "307") {
		t.Errorf("got %v", err)
	}
}

func TestASubmissionWhoseReplyIsLostIsSentAgainWithItsKey(t *testing.T) {
	keys := make(chan string, 2)
	c := scripted(t, func(_ http.ResponseWriter, r *http.Request) {
		keys <- keyOf(r)
		panic(http.ErrAbortHandler)
	}, func(w http.ResponseWriter, r *http.Request) {
		keys <- keyOf(r)
		write(w, Receipt{ID: 7})
	})
	receipt, err := c.Submit(t.Context(), Submission{})
	must(t, err)
	if first, second := <-keys, <-keys; receipt.ID != 7 || first == "" || first != second {
		t.Errorf("got job %d, with keys %q and %q", receipt.ID, first, second)
	}
}

func TestFollowedLogsCarryOnWhereTheyBroke(t *testing.T) {
	const all = "first\nsecond\n"
	c := scripted(t, func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, all[:8])
		w.(http.Flusher).Flush()
		panic(http.ErrAbortHandler)
	}, func(w http.ResponseWriter, r *http.Request) {
		offset, _ := strconv.Atoi(r.FormValue("offset"))
		_, _ = io.WriteString(w, all[offset:])
	})
	var lost []bool
	c.OnLink = func(cause error) { lost = append(lost, cause != nil) }
	var got strings.Builder
	must(t, c.Logs(t.Context(), 1, LogOptions{Follow: true}, &got))
	if got.String() != all || !slices.Equal(lost, []bool{true, false}) {
		t.Errorf("got %q, and was told of losses %v", got.String(), lost)
	}
}

func TestARunRejoinsItsJobAndNeverSubmitsItAgain(t *testing.T) {
	keys := make(chan string, 1)
	c := scripted(t, func(w http.ResponseWriter, r *http.Request) {
		keys <- keyOf(r)
		write(w, Event{Job: Job{ID: 7, State: Waiting}})
	}, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != Prefix+"/jobs/7/rejoin" || r.Header.Get(HeaderKey) != <-keys {
			t.Errorf("came back to %s with %v", r.URL, r.Header)
		}
		w.WriteHeader(http.StatusNotFound)
		write(w, Errorf(CodeNotFound, "no such job"))
	})
	if _, err := c.Run(t.Context(), Submission{}, Streams{}); CodeOf(err) != CodeNotFound {
		t.Errorf("got %v", err)
	}
}

func TestASignalCancelsARunThatWaits(t *testing.T) {
	cancelled := make(chan struct{})
	c := scripted(t, func(w http.ResponseWriter, _ *http.Request) {
		write(w, Event{Job: Job{ID: 7, State: Waiting}})
		<-cancelled
		write(w, Event{Job: Job{ID: 7, State: Cancelled}})
	}, func(w http.ResponseWriter, r *http.Request) {
		defer close(cancelled)
		if r.URL.Path != Prefix+"/jobs/7/cancel" {
			t.Errorf("asked for %s", r.URL)
		}
		write(w, Job{})
	})
	signals := make(chan os.Signal, 1)
	outcome, err := c.Run(t.Context(), Submission{}, Streams{Signals: signals, OnEvent: func(Event) { signals <- syscall.SIGTERM }})
	if err != nil || outcome.Signal != syscall.SIGTERM || outcome.Job.State != Cancelled || outcome.Status != nil {
		t.Errorf("got %+v, %v", outcome, err)
	}
}
