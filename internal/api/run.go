//go:build linux

package api

import (
	"crypto/subtle"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/allot/allot/client"
	"github.com/allot/allot/internal/server"
	"github.com/allot/allot/internal/store"
	"github.com/allot/allot/scheduler"
)

func (a *api) run(c *call) error {
	sub, err := readSubmission(c)
	switch {
	case err != nil:
		return err
	case sub.Job.IsArray || sub.Job.Retries > 0:
		return invalid("an attached job runs once, so it has no array and no retries; use `allot submit`")
	case sub.Command.Key == "":
		return invalid("a run needs a key, with which its client attaches; make up a random one")
	}
	sub.Job.Attached = true
	receipt, err := a.server.Submit(sub)
	if err != nil {
		return err
	}
	defer receipt.Hold.Release()
	return a.stream(c, receipt.Job, new(showReceipt(receipt)))
}

func (a *api) rejoin(c *call) error {
	j, err := a.ownRun(c)
	if err != nil {
		return err
	}
	hold, err := a.server.Rejoin(j.ID)
	if err != nil {
		return err
	}
	defer hold.Release()
	return a.stream(c, j.ID, nil)
}

func (a *api) events(c *call) error {
	id, err := c.jobID()
	if err != nil {
		return err
	}
	return a.stream(c, id, nil)
}

// stream sends an event whenever there is news of a job, until it has ended.
func (a *api) stream(c *call, id scheduler.JobID, receipt *client.Receipt) error {
	type news struct {
		state                                     client.State
		pool, reason                              string
		running, suspended, throttled, done, lost int
	}
	var last news
	lines := json.NewEncoder(c)
	return a.server.Follow(c.context(), id, func(s server.Standing) (bool, error) {
		j := c.showJob(s)
		now := news{j.State, j.Pool, j.Reason, j.Running, j.Suspended, j.Throttled, j.Succeeded + j.Failed, j.Preemptions}
		if now == last {
			return true, nil
		}
		if !c.begun {
			c.begin(http.StatusOK, "application/x-ndjson")
		}
		event := client.Event{Receipt: receipt, Job: j, Wait: s.Wait}
		last, receipt = now, nil
		return true, lines.Encode(event)
	})
}

// ownRun returns the attached job that a request names, if the caller made it with the request's key.
// Not even an admin can take over another's terminal.
func (a *api) ownRun(c *call) (j store.Job, err error) {
	id, err := c.jobID()
	if err != nil {
		return j, err
	}
	var origin store.Origin
	err = a.server.Store().Read(c.context(), func(r store.Reader) (err error) {
		if j, err = r.Job(id); err == nil {
			origin, err = r.Origin(id)
		}
		return ignoreNotFound(err)
	})
	sameKey := subtle.ConstantTimeCompare([]byte(c.r.Header.Get(client.HeaderKey)), []byte(origin.Key)) == 1
	if err == nil && (!j.Attached || origin.UID != c.account.UID || !sameKey || c.byToken && origin.UID == 0) {
		err = client.Errorf(client.CodeNotFound, "job %d is not a run of yours with that key", id)
	}
	return j, err
}

// attach splices the connection to the worker's stream for a job.
func (a *api) attach(c *call) error {
	j, err := a.ownRun(c)
	switch {
	case err != nil:
		return err
	case !strings.EqualFold(c.r.Header.Get("Upgrade"), client.AttachProtocol):
		return invalid("this route needs the header \"Upgrade: %s\"", client.AttachProtocol)
	case j.Attempt == 0 && j.Finished != 0:
		return client.Errorf(client.CodeGone, "job %d ended before it started, so it has no streams", j.ID)
	case j.Attempt == 0:
		return client.Errorf(client.CodeConflict, "job %d has not started; attach once an event says that it has", j.ID)
	}
	worker, err := a.server.Attach(j.Attempt)
	if err != nil {
		return err
	}
	defer worker.Close()
	conn, buffered, err := http.NewResponseController(c.w).Hijack()
	if err != nil {
		return err
	}
	defer conn.Close()
	c.begun = true
	if _, err := fmt.Fprintf(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: %s\r\n\r\n", client.AttachProtocol); err != nil {
		return err
	}
	// Either side's end ends both. They resume from where they were, so nothing is lost by it.
	go func() {
		_, _ = io.Copy(worker, buffered.Reader)
		_ = worker.Close()
	}()
	_, _ = io.Copy(conn, worker)
	return nil
}
