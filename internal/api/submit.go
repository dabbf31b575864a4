//go:build linux

package api

import (
	"cmp"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/allot/allot/client"
	"github.com/allot/allot/internal/server"
	"github.com/allot/allot/internal/store"
	"github.com/allot/allot/internal/view"
	"github.com/allot/allot/pools"
	"github.com/allot/allot/scheduler"
)

const (
	maxLabel     = 256 // bytes in a name or a key
	maxPoolName  = (pools.MaxNameLength + 1) * (pools.MaxDepth + 1)
	maxTaskIndex = 1 << 53 // so that every reader of JSON gets it right
	maxRetries   = 1000
	defaultUmask = 0o022
)

func (a *api) submit(c *call) error {
	sub, err := readSubmission(c)
	if err != nil {
		return err
	}
	receipt, err := a.server.Submit(sub)
	if err != nil {
		return err
	}
	c.w.Header().Set("Location", fmt.Sprintf("%s/jobs/%d", client.Prefix, receipt.Job))
	return c.reply(http.StatusCreated, showReceipt(receipt))
}

func (a *api) dryRun(c *call) error {
	sub, err := readSubmission(c)
	if err != nil {
		return err
	}
	var shown client.Receipt
	err = a.rehearse(c, func() error {
		receipt, copied, err := a.server.Rehearse(sub)
		if err == nil {
			shown = showReceipt(receipt)
			shown.ID = 0
			shown.Wait, shown.Estimate = a.foresee(c.context(), copied, receipt.Job)
		}
		return err
	})
	if err != nil {
		return err
	}
	return c.ok(shown)
}

func showReceipt(r server.Receipt) client.Receipt {
	return client.Receipt{ID: client.JobID(r.Job), Slot: view.Resources(r.Slot), Placement: r.Placement}
}

// readSubmission refuses whatever the scheduler does not judge and the worker could not run.
func readSubmission(c *call) (sub server.Submission, err error) {
	if c.byToken && c.account.UID == 0 {
		return sub, forbidden("a token never runs a job as root; use an ordinary user's token, or submit on the server's socket")
	}
	asked, err := decode[client.Submission](c)
	if err != nil {
		return sub, err
	}
	if err := cmp.Or(checkPoolName(asked.Pool), checkLabel("a job's name", asked.Name), checkLabel("a key", asked.Key)); err != nil {
		return sub, err
	}
	sub.Owner, sub.Pool = c.Identity, asked.Pool
	if sub.Command, err = commandOf(&asked, &c.caller); err != nil {
		return sub, err
	}
	sub.Job, err = jobOf(&asked)
	return sub, err
}

func commandOf(asked *client.Submission, owner *caller) (store.Command, error) {
	account := owner.account
	command := store.Command{
		UID: account.UID, Key: asked.Key, GID: account.GID, GIDs: account.GIDs,
		Argv: client.Strings(asked.Argv), Env: client.Strings(asked.Env), Dir: cmp.Or(string(asked.Dir), account.Home, "/"),
		Umask: *cmp.Or(asked.Umask, new(uint32(defaultUmask))), MergeOutput: asked.MergeOutput,
	}
	hasNUL := func(text string) bool { return strings.ContainsRune(text, 0) }
	switch {
	case len(command.Argv) == 0 || command.Argv[0] == "":
		return command, invalid("there is no command; name a program, as in `allot run -- hostname`")
	case slices.ContainsFunc(command.Argv, hasNUL) || slices.ContainsFunc(command.Env, hasNUL) || hasNUL(command.Dir):
		return command, invalid("a command, its environment and its directory cannot hold a NUL byte")
	case !path.IsAbs(command.Dir):
		return command, invalid("the directory %.200q is not absolute; give its whole path", command.Dir)
	case command.Umask > 0o777:
		return command, invalid("the umask is %#o; it can be at most 0777", command.Umask)
	}
	if asked.Env == nil { // a caller that is no shell: give it what a login would
		command.Env = []string{"PATH=/usr/local/bin:/usr/bin:/bin", "HOME=" + account.Home, "USER=" + account.Name, "LOGNAME=" + account.Name}
	}
	return command, nil
}

func jobOf(asked *client.Submission) (store.Job, error) {
	slot, err := view.FromResources(asked.Slot)
	if err != nil {
		return store.Job{}, invalid("%v", err)
	}
	j := store.Job{
		Name: cmp.Or(asked.Name, defaultName(string(asked.Argv[0]))),
		Slot: scheduler.DefaultSlot(slot), Burst: slot.VCores == 0, Tasks: 1, Limit: asked.TimeLimit.Duration(),
		Retries: asked.Retries, Priority: asked.Priority, Mode: pools.Mode(asked.Preemption),
	}
	switch {
	case asked.TimeLimit != 0 && j.Limit <= 0:
		return j, invalid("the time limit is %v seconds; it must be above 0, or left out", asked.TimeLimit)
	case j.Retries < 0 || j.Retries > maxRetries:
		return j, invalid("%d retries is out of range; give from 0 to %d", j.Retries, maxRetries)
	case asked.Array == nil:
		return j, nil
	}
	switch first, last := asked.Array.First, asked.Array.Last; {
	case first < 0 || last < first || last > maxTaskIndex:
		return j, invalid("the array %d-%d is not a range; write it like 1-100, with numbers from 0 to %d", first, last, maxTaskIndex)
	case last-first >= scheduler.MaxTasks:
		return j, invalid("the array has %d tasks, and can have at most %d; split it, or do more in each task", last-first+1, scheduler.MaxTasks)
	default:
		j.IsArray, j.FirstIndex, j.Tasks = true, first, int(last-first+1)
		return j, nil
	}
}

func defaultName(program string) string {
	name := path.Base(program)
	return strings.ToValidUTF8(name[:min(len(name), maxLabel)], "?")
}

// checkLabel refuses a name or a key that would not fit on a line.
func checkLabel(what, text string) error {
	switch {
	case len(text) > maxLabel:
		return invalid("%s has %d bytes, and can have at most %d; shorten it", what, len(text), maxLabel)
	case strings.ContainsRune(text, 0):
		return invalid("%s cannot hold a NUL byte", what)
	}
	return nil
}
