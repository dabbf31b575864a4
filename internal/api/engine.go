//go:build linux

package api

import (
	"cmp"
	"net/http"

	"github.com/gorilla/mux"
	"go.uber.org/zap"

	"github.com/allot/allot/client"
	"github.com/allot/allot/internal/analytics"
)

func (a *api) showEngine(c *call) error { return c.ok(a.analytics.Status(c.context())) }

func (a *api) startEngine(c *call) error {
	asked, err := decode[client.EngineRequest](c)
	if err = cmp.Or(err, checkPoolName(asked.Pool)); err != nil {
		return err
	}
	shown, err := a.analytics.Start(c.context(), c.analyst(), asked)
	if err == nil && shown.State != client.EngineRunning {
		return c.reply(http.StatusAccepted, shown)
	}
	return c.result(shown, err)
}

func (a *api) awaitEngine(c *call) error { return c.result(a.analytics.Await(c.context())) }

func (a *api) stopEngine(c *call) error {
	return c.result(a.analytics.Stop(c.context(), c.User, c.toControl("stop the engine, which is")))
}

func (a *api) showCache(c *call) error { return c.result(a.analytics.Cache(c.context(), c.analyst())) }

func (c *call) tableName() string { return mux.Vars(c.r)["name"] }

func (a *api) addTable(c *call) error {
	asked, err := decode[client.NewTable](c)
	if err != nil {
		return err
	}
	shown, err := a.analytics.AddTable(c.context(), c.analyst(), asked)
	if err != nil {
		return err
	}
	a.logTable(c, "added a table", shown.Name)
	return c.reply(http.StatusCreated, shown)
}

func (a *api) listTables(c *call) error { return c.ok(a.analytics.Tables(c.analyst())) }

func (a *api) showTable(c *call) error {
	return c.result(a.analytics.Table(c.context(), c.analyst(), c.tableName()))
}

func (a *api) dropTable(c *call) error {
	if err := a.analytics.DropTable(c.context(), c.analyst(), c.tableName()); err != nil {
		return err
	}
	a.logTable(c, "dropped a table", c.tableName())
	return c.done()
}

func (a *api) grantTable(c *call) error  { return a.changeReaders(c, a.analytics.Grant) }
func (a *api) revokeTable(c *call) error { return a.changeReaders(c, a.analytics.Revoke) }

func (a *api) changeReaders(c *call, change func(*analytics.Caller, string, client.Readers) (client.Table, error)) error {
	asked, err := decode[client.Readers](c)
	if err != nil {
		return err
	}
	shown, err := change(c.analyst(), c.tableName(), asked)
	if err == nil {
		a.logTable(c, "changed the readers of a table", shown.Name)
	}
	return c.result(shown, err)
}

func (a *api) logTable(c *call, act, name string) {
	a.log.Info(act, zap.String("table", name), zap.String("by", c.User))
}
