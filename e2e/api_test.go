//go:build linux

package e2e

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/allot/allot/client"
)

// A script calls the API over TCP, as curl would.
type script struct {
	t          *testing.T
	url, token string
}

func (s *server) script(t *testing.T) script {
	return script{t, s.url() + client.Prefix, s.as(ordinary(t)).ok("token", "create")}
}

func (s script) call(method, path, body string, headers ...string) (status int, reply string) {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.url+path, strings.NewReader(body))
	must(s.t, err)
	request.Header.Set("Authorization", "Bearer "+s.token)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	must(s.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	must(s.t, err)
	return response.StatusCode, string(text)
}

func TestAScriptRunsAJobOverHTTP(t *testing.T) {
	t.Parallel()
	api := serve(t).script(t)
	status, receipt := api.call("POST", "/jobs", `{"argv": ["sh", "-c", "echo $PWD $A; exit 3"], "dir": "/usr", "env": ["A=b", "PATH=/bin"]}`)
	expectEqual(t, "the status", status, http.StatusCreated)
	expectText(t, receipt, `"id":1`, `"pool":"root.low"`)
	_, job := api.call("GET", "/jobs/1/wait", "")
	expectText(t, job, `"state":"failed"`, `"exit_code":3`)
	_, output := api.call("GET", "/jobs/1/logs?offset=1", "")
	expectEqual(t, "the output", output, "usr b\n")
}

func TestBadRequestsAreRefusedWithACodeAndACause(t *testing.T) {
	t.Parallel()
	s := serve(t)
	api := s.script(t)
	f := func(method, path, body string, code client.Code, cause string, headers ...string) {
		t.Helper()
		status, reply := api.call(method, path, body, headers...)
		var refusal client.Error
		must(t, json.Unmarshal([]byte(reply), &refusal))
		if refusal.Code != code || status != code.Status() || !strings.Contains(refusal.Message, cause) {
			t.Errorf("%s %s %.80s gave %d %s, not %s with %q", method, path, body, status, reply, code, cause)
		}
	}
	f("POST", "/jobs", ``, client.CodeInvalid, "no command")
	f("POST", "/jobs", `{"argv": ["true"]`, client.CodeInvalid, "cannot read")
	f("POST", "/jobs", `{"argv": ["true"]} {}`, client.CodeInvalid, "follows")
	f("POST", "/jobs", `{"argv": ["true"], "user": "root"}`, client.CodeInvalid, `"user"`)
	f("POST", "/jobs", `{"argv": ["true"], "dir": "here"}`, client.CodeInvalid, "absolute")
	f("POST", "/jobs", `{"argv": ["a\u0000b"]}`, client.CodeInvalid, "NUL")
	f("POST", "/jobs", `{"argv": ["true"], "slot": {"vcores": -1}}`, client.CodeInvalid, "vcores")
	f("POST", "/jobs", `{"argv": ["true"], "slot": {"vcores": 3}}`, client.CodeNeverFits, "2 vcores")
	f("POST", "/jobs", `{"argv": ["true"], "array": {"first": 2, "last": 1}}`, client.CodeInvalid, "2-1")
	f("POST", "/jobs", `{"argv": ["true"], "preemption": "politely"}`, client.CodeInvalid, "politely")
	f("POST", "/jobs", `{"argv": ["true"], "pool": "hihg"}`, client.CodeUnknownPool, "high")
	f("POST", "/jobs", `{"argv": ["true"]}`, client.CodeForbidden, "another origin", "Origin", "https://elsewhere.example")
	f("GET", "/jobs?usr=ann", ``, client.CodeInvalid, "usr")
	f("GET", "/jobs?state=done", ``, client.CodeInvalid, "succeeded")
	f("GET", "/jobs/one", ``, client.CodeInvalid, "number")
	f("GET", "/jobs/1", ``, client.CodeNotFound, "1")
	f("GET", "/usage?since=yesterday", ``, client.CodeInvalid, "yesterday")
	f("GET", "/nothing", ``, client.CodeNotFound, "no route")
	f("POST", "/tokens", ``, client.CodeForbidden, "cannot make another")
	expectEqual(t, "the jobs", s.ok("jobs", "--json"), "[]")
}

func TestEveryAcknowledgedJobRunsOnceThoughTheServerIsKilled(t *testing.T) {
	t.Parallel()
	const clients, each = 8, 25
	s := serve(t)
	c := s.client()
	ids := make(chan client.JobID, clients*each)
	var submitting sync.WaitGroup
	for range clients {
		submitting.Go(func() {
			for done := 0; done < each; {
				receipt, err := c.Submit(context.Background(), client.Submission{
					Argv: client.Texts([]string{"sh", "-c", "echo $ALLOT_JOB_ID >>ran"}), Dir: client.Text(s.dir),
				})
				if err == nil {
					ids <- receipt.ID
					done++
				} else if !client.Transient(err) {
					t.Error(err)
					return
				}
			}
		})
	}
	acknowledged := map[string]bool{}
	for i := range clients * each {
		acknowledged[(<-ids).String()] = true
		if i%60 == 20 {
			s.kill()
			s.boot()
		}
	}
	submitting.Wait()
	for id := range acknowledged {
		s.ok("wait", id)
	}
	ran := strings.Fields(s.read("ran"))
	expectEqual(t, "the number of runs", len(ran), clients*each)
	for _, id := range ran {
		delete(acknowledged, id)
	}
	expectEqual(t, "the number of jobs that did not run", len(acknowledged), 0)
}
