//go:build linux

package api

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/gorilla/mux"

	"github.com/allot/allot/client"
	"github.com/allot/allot/internal/config"
	"github.com/allot/allot/internal/server"
	"github.com/allot/allot/internal/store"
	"github.com/allot/allot/placement"
)

func (a *api) showConfig(c *call) error {
	nodes, err := a.server.Nodes()
	if err != nil {
		return err
	}
	capacity, _ := totals(nodes)
	live, now := a.server.Config(), server.Date(a.server.Now())
	shown := client.Config{
		ConfigVersion: server.Version(live.Record), Text: live.Record.Text,
		ConfigFile: a.server.ConfigFile(c.context()), Warnings: mapped(live.Warnings(capacity), config.Warning.String),
	}
	if _, switches := live.NextSwitch(now); switches || live.SetAt(now) != config.BaseSet {
		shown.Schedule = live.SetAt(now)
	}
	return c.ok(shown)
}

func (a *api) listVersions(c *call) error {
	versions, err := a.server.Versions(c.context())
	if err != nil {
		return err
	}
	return c.ok(versions)
}

func (a *api) version(c *call, number int64) (v store.Config, err error) {
	err = a.server.Store().Read(c.context(), func(r store.Reader) (err error) {
		v, err = r.Config(number)
		return err
	})
	if errors.Is(err, store.ErrNotFound) {
		err = client.Errorf(client.CodeNotFound, "there is no version %d of the configuration; `allot config history` lists 1 to %d",
			number, a.server.Config().Record.Version)
	}
	return v, err
}

func (a *api) showVersion(c *call) error {
	number, err := strconv.ParseInt(mux.Vars(c.r)["version"], 10, 64)
	if err != nil {
		return invalid("a version is a number; `allot config history` lists them")
	}
	v, err := a.version(c, number)
	if err != nil {
		return err
	}
	return c.ok(client.Config{ConfigVersion: server.Version(v), Text: v.Text})
}

func (a *api) applyConfig(c *call) error {
	asked, err := decode[client.Apply](c)
	if err != nil {
		return err
	}
	entry := store.Config{Source: store.FromApply, File: fmt.Sprintf("%.4096s", asked.File)}
	return a.change(c, asked.ChangeOptions, entry, func(*config.Config) (*config.Config, error) {
		return a.server.ParseConfig(cmp.Or(entry.File, "the configuration"), []byte(asked.Text))
	})
}

func (a *api) rollBack(c *call) error {
	asked, err := decode[client.Rollback](c)
	if err != nil {
		return err
	}
	earlier, err := a.version(c, asked.To)
	if err != nil {
		return err
	}
	entry := store.Config{Source: store.FromRollback, Summary: fmt.Sprintf("back to version %d: ", asked.To)}
	return a.change(c, asked.ChangeOptions, entry, func(*config.Config) (*config.Config, error) {
		return a.server.ParseConfig(fmt.Sprintf("version %d", earlier.Version), []byte(earlier.Text))
	})
}

func (a *api) setPool(c *call) error {
	asked, err := decode[client.PoolEdit](c)
	if err = cmp.Or(err, checkPoolName(asked.Pool)); err != nil {
		return err
	}
	return a.change(c, asked.ChangeOptions, store.Config{Source: store.FromPoolSet}, func(live *config.Config) (*config.Config, error) {
		return live.SetPool(asked.Pool, asked.Settings...)
	})
}

func (a *api) removePool(c *call) error {
	asked, err := decode[client.PoolEdit](c)
	if err = cmp.Or(err, checkPoolName(asked.Pool)); err != nil {
		return err
	}
	if len(asked.Settings) > 0 {
		return invalid("removing a pool takes no settings")
	}
	return a.change(c, asked.ChangeOptions, store.Config{Source: store.FromPoolRemove}, func(live *config.Config) (*config.Config, error) {
		return live.RemovePool(asked.Pool)
	})
}

// change is the one way in which a caller alters the configuration. A caller who names no base
// version has their edit applied to whichever is live, even if another has just come in.
func (a *api) change(c *call, o client.ChangeOptions, entry store.Config, edit func(*config.Config) (*config.Config, error)) error {
	a.editing.Lock()
	shown, err := a.changeAlone(c, o, entry, edit)
	a.analytics.Reconfigure()
	a.editing.Unlock()
	if err != nil {
		return err
	}
	return c.ok(shown)
}

func (a *api) changeAlone(c *call, o client.ChangeOptions, entry store.Config, edit func(*config.Config) (*config.Config, error)) (shown client.ConfigChange, err error) {
	live := a.server.Config()
	if o.Base != 0 && o.Base != live.Record.Version {
		return shown, fmt.Errorf("%w: the edit was made on version %d, but %s has since made version %d (%s); start again from `allot config show`",
			server.ErrStale, o.Base, live.Record.User, live.Record.Version, live.Record.Summary)
	}
	next, err := edit(live.Config)
	if errors.Is(err, placement.ErrUnknownPool) {
		return shown, err
	} else if err != nil {
		return shown, client.Errorf(client.CodeBadConfig, "%v", err)
	}
	if err := a.server.CheckShelters(next); err != nil {
		return shown, err
	}
	entry.User = c.User
	draft := live.Draft(next, entry)
	shown = client.ConfigChange{
		Version: live.Record.Version, Changed: draft != live, DryRun: o.DryRun,
		Changes: append([]string{}, server.Changes(live.Config, next)...),
		Removed: append([]string{}, config.Removed(live.Config, next)...),
	}
	if len(shown.Removed) > 0 && !o.DryRun && !o.ConfirmRemoval {
		return shown, client.Errorf(client.CodeNeedsConfirmation, "this removes %s: jobs there would finish, and new ones would be refused",
			strings.Join(shown.Removed, ", "))
	}
	if err := a.rehearse(c, func() error { return a.foreseeChange(c.context(), next, &shown) }); err != nil || o.DryRun || draft == live {
		return shown, err
	}
	shown.Version = draft.Record.Version
	return shown, a.server.Reconfigure(draft)
}
