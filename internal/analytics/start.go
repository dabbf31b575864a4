//go:build linux

package analytics

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/allot/allot/client"
	"github.com/allot/allot/internal/config"
	"github.com/allot/allot/internal/enginehost"
	"github.com/allot/allot/internal/server"
	"github.com/allot/allot/internal/store"
	"github.com/allot/allot/internal/units"
	"github.com/allot/allot/internal/view"
	"github.com/allot/allot/placement"
	"github.com/allot/allot/pools"
	"github.com/allot/allot/scheduler"
)

// EngineCommand is the hidden subcommand of `allot engine` that the engine's job runs.
const EngineCommand = "serve"

// Start submits the engine's job, and returns once it answers or has to wait for room.
func (s *Service) Start(ctx context.Context, c *Caller, r client.EngineRequest) (client.Engine, error) {
	slot, err := checkRequest(r)
	if err != nil {
		return client.Engine{}, err
	}
	if job := s.Server.Engine(); job.Exists() && job.Job.Progress.Cancelled {
		if _, err := s.Server.Await(ctx, job.Job.ID); err != nil {
			return client.Engine{}, err
		}
	}
	var notes []string
	err = server.ErrEngineExists
	if !s.Server.Engine().Exists() {
		notes, err = s.submit(c, r, slot)
	}
	made := err == nil
	if errors.Is(err, server.ErrEngineExists) {
		notes, err = []string{"the engine had been started already, and is left as it is"}, s.checkSame(ctx, c, r, slot)
	}
	if err != nil {
		return client.Engine{}, err
	}
	shown, err := s.awaitStart(ctx, c, made)
	shown.Notes = append(notes, shown.Notes...)
	return shown, err
}

func checkRequest(r client.EngineRequest) (pools.Resources, error) {
	slot, err := view.FromResources(r.Slot)
	switch {
	case err != nil:
	case slot.GPUs != 0:
		err = errors.New("the engine uses no GPUs; leave them out")
	case slot.Memory != 0 && slot.Memory < enginehost.MinMemory:
		err = fmt.Errorf("the engine needs at least %s of memory; ask for more with --memory", pools.Memory.Format(enginehost.MinMemory))
	case r.Cache < 0 || r.Cache > enginehost.MaxCache:
		err = fmt.Errorf("the cache is a fraction of the engine's memory, above 0 and at most %v, so that queries have some to work in", enginehost.MaxCache)
	}
	if err != nil {
		return slot, client.Errorf(client.CodeInvalid, "%v", err)
	}
	return slot, nil
}

// submit returns what it chose for the caller.
func (s *Service) submit(c *Caller, r client.EngineRequest, asked pools.Resources) (notes []string, err error) {
	nodes, err := s.Server.Nodes()
	if err != nil {
		return nil, err
	}
	machine := nodes[0].Capacity
	slot := pools.Resources{
		VCores: cmp.Or(asked.VCores, max(machine.VCores/4, 1)),
		Memory: cmp.Or(asked.Memory, max(machine.Memory/4, enginehost.MinMemory)),
	}
	for _, resource := range []pools.Resource{pools.VCores, pools.Memory} {
		if asked.Of(resource) == 0 {
			notes = append(notes, fmt.Sprintf("the engine takes %s, a quarter of the machine's %s; choose another amount with --%s",
				resource.Format(slot.Of(resource)), resource.Format(machine.Of(resource)), resource))
		}
	}
	pool := pools.FullName(cmp.Or(r.Pool, config.EnginePool))
	if added, err := s.ensurePool(c, pool); err != nil {
		return nil, err
	} else if added {
		notes = append(notes, "the pool "+pool+" was not declared, so the default one has been added to the configuration")
	}
	program, _ := os.Executable() // it only names the process
	_, err = s.Server.Submit(server.Submission{
		Owner: c.Identity, Pool: pool,
		Job: store.Job{Name: "engine", Job: scheduler.Job{Slot: slot, Tasks: 1, Burst: asked.VCores == 0, Service: true}},
		Command: store.Command{
			Origin: store.Origin{UID: s.Self.UID}, GID: s.Self.GID, GIDs: s.Self.GIDs, Umask: 0o077, Dir: "/",
			Env: []string{"PATH=/usr/local/bin:/usr/bin:/bin"},
			Argv: []string{
				cmp.Or(program, "allot"), "engine", EngineCommand, "--socket", s.Socket,
				"--vcores", units.FormatVCores(slot.VCores), "--memory", units.FormatSize(slot.Memory),
				"--cache", strconv.FormatFloat(cmp.Or(r.Cache, enginehost.DefaultCache), 'g', -1, 64),
			},
		},
	})
	return notes, err
}

// ensurePool declares the default pool, if that is the one wanted and the caller could then use it.
func (s *Service) ensurePool(c *Caller, pool string) (added bool, err error) {
	live := s.Server.Config()
	if pool != pools.FullName(config.EnginePool) || live.Base().Pools.Find(pool) != nil {
		return false, nil
	}
	next, err := live.WithEnginePool()
	if err == nil {
		_, err = placement.Target(next.Base().Pools, c.Identity, pool)
	}
	if err == nil && !c.Admin {
		err = client.Errorf(client.CodeForbidden, "there is no pool %s yet, and only an admin may add it; ask one, or name another with --queue", pool)
	}
	if err != nil {
		return false, err
	}
	err = s.Server.Reconfigure(live.Draft(next, store.Config{User: c.User, Source: store.FromEngine}))
	if errors.Is(err, server.ErrStale) {
		return s.ensurePool(c, pool)
	}
	return true, err
}

// checkSame refuses a second start that the caller could not have made, or that asks for something else.
func (s *Service) checkSame(ctx context.Context, c *Caller, r client.EngineRequest, slot pools.Resources) error {
	job := s.Server.Engine().Job
	pool := pools.FullName(cmp.Or(r.Pool, job.Pool))
	if _, err := placement.Target(s.Server.Config().Base().Pools, c.Identity, pool); err != nil {
		return err
	}
	same := pool == job.Pool && cmp.Or(slot.VCores, job.Slot.VCores) == job.Slot.VCores && cmp.Or(slot.Memory, job.Slot.Memory) == job.Slot.Memory
	has := job.Slot.String()
	if cache := s.Status(ctx).CacheCapacity; cache != 0 && r.Cache != 0 {
		same = same && cache == enginehost.SizeFor(job.Slot, r.Cache).CacheCapacity
		has += " and a cache of " + humanize.IBytes(uint64(cache))
	}
	if same {
		return nil
	}
	return client.Errorf(client.CodeConflict, "%v, as job %d in %s with %s; to change that, run `allot engine stop` first",
		server.ErrEngineExists, job.ID, job.Pool, has)
}

// awaitStart waits for an engine that has its room or soon will. A new one that cannot start is given up.
func (s *Service) awaitStart(ctx context.Context, c *Caller, made bool) (client.Engine, error) {
	job := s.Server.Engine()
	if job.Attempt == 0 {
		standing, err := s.Server.Job(ctx, job.Job.ID)
		if err != nil || standing.Wait != nil && standing.Wait.Code != string(scheduler.Evicting) {
			return s.Status(ctx), err
		}
	}
	from := job.Attempt
	if made {
		from = 0
	}
	err := s.await(ctx, from)
	if made && client.CodeOf(err) == client.CodeEngineLost {
		var output strings.Builder
		_, _ = s.Stop(ctx, c.User, func(*store.Job) error { return nil }) // the first error is the one to tell
		_ = s.Server.Logs(ctx, job.Job.ID, 0, false, &output)
		first, _, _ := strings.Cut(output.String(), "\n")
		err = client.Errorf(client.CodeEngineLost, "the engine could not start: %s", cmp.Or(strings.TrimPrefix(first, "allot: "), err.Error()))
	}
	return s.Status(ctx), err
}

// Await returns once the engine answers. It fails if the engine stops or crashes first.
func (s *Service) Await(ctx context.Context) (client.Engine, error) {
	err := s.await(ctx, s.Server.Engine().Attempt)
	return s.Status(ctx), err
}

// await is for the attempt of that number, or the first if that is 0.
func (s *Service) await(ctx context.Context, attempt int) error {
	for {
		job, state := s.Server.Engine(), s.linked.Load()
		switch {
		case !job.Exists() || job.Job.Progress.Cancelled:
			return s.noEngine(ctx)
		case state.link != nil:
			return nil
		case job.Attempt > max(attempt, 1):
			return client.Errorf(client.CodeEngineLost, "the engine %s before it answered; see `allot logs %d`", howItEnded(job), job.Job.ID)
		}
		select {
		case <-job.Changed:
		case <-state.changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// Stop cancels the engine's job in somebody's name, and returns once its room is free.
func (s *Service) Stop(ctx context.Context, by string, check server.Check) (client.Engine, error) {
	job := s.Server.Engine()
	if !job.Exists() {
		return client.Engine{State: client.EngineStopped, Notes: []string{"the engine was not running"}}, nil
	}
	_, err := s.Server.Cancel(ctx, job.Job.ID, by, check)
	if err == nil {
		_, err = s.Server.Await(ctx, job.Job.ID)
	}
	return s.Status(ctx), err
}
