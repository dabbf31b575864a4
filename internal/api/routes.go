//go:build linux

package api

import (
	"net/http"

	"github.com/gorilla/mux"

	"github.com/allot/allot/client"
)

// A route is a method and a path beneath [client.Prefix]. Only a caller who is signed in reaches
// its handler, which checks anything more, and refuses before it changes or writes anything.
type route struct {
	method, path string
	params       []string // of the query; any other is refused
	handle       func(*call) error
}

func (a *api) routes() []route {
	const get, post, put, remove = http.MethodGet, http.MethodPost, http.MethodPut, http.MethodDelete
	return []route{
		{post, "/jobs", nil, a.submit},
		{post, "/runs", nil, a.run},
		{post, "/jobs/dry-run", nil, a.dryRun},
		{get, "/jobs", []string{"user", "pool", "state", "finished"}, a.listJobs},
		{get, "/jobs/{id}", nil, a.showJob},
		{get, "/jobs/{id}/attach", nil, a.attach},
		{post, "/jobs/{id}/rejoin", nil, a.rejoin},
		{get, "/jobs/{id}/attempts", nil, a.listAttempts},
		{get, "/jobs/{id}/why", nil, a.why},
		{get, "/jobs/{id}/wait", nil, a.wait},
		{get, "/jobs/{id}/events", nil, a.events},
		{get, "/jobs/{id}/logs", []string{"task", "follow", "offset"}, a.logs},
		{post, "/jobs/{id}/cancel", nil, a.cancel},
		{post, "/jobs/{id}/move", nil, a.move},

		{post, "/sql", nil, a.sql},
		{get, "/queries", []string{"user", "pool", "finished"}, a.listQueries},
		{get, "/queries/{id}", nil, a.showQuery},
		{post, "/queries/{id}/cancel", nil, a.cancelQuery},
		{post, "/tables", nil, a.addTable},
		{get, "/tables", nil, a.listTables},
		{get, "/tables/{name}", nil, a.showTable},
		{remove, "/tables/{name}", nil, a.dropTable},
		{post, "/tables/{name}/grant", nil, a.grantTable},
		{post, "/tables/{name}/revoke", nil, a.revokeTable},
		{get, "/engine", nil, a.showEngine},
		{post, "/engine/start", nil, a.startEngine},
		{get, "/engine/wait", nil, a.awaitEngine},
		{post, "/engine/stop", nil, a.stopEngine},
		{get, "/engine/cache", nil, a.showCache},
		{get, "/engine/usage", []string{"by", "since", "until"}, a.queryUsage},

		{get, "/pools", nil, a.listPools},
		{get, "/nodes", nil, a.listNodes},
		{get, "/status", nil, a.status},
		{post, "/shutdown", nil, forAdmins("shut the server down", a.shutdown)},
		{get, "/usage", []string{"by", "since", "until"}, a.usage},
		{get, "/history", []string{"since"}, forAdmins("read the history of all jobs", a.history)},

		{get, "/whoami", []string{"user", "pool"}, a.whoami},
		{post, "/tokens", nil, a.createToken},
		{get, "/tokens", nil, a.listTokens},
		{remove, "/tokens/{id}", nil, a.revokeToken},

		{get, "/config", nil, a.showConfig},
		{get, "/config/versions", nil, a.listVersions},
		{get, "/config/versions/{version}", nil, a.showVersion},
		{put, "/config", nil, forAdmins("change the configuration", a.applyConfig)},
		{post, "/config/rollback", nil, forAdmins("change the configuration", a.rollBack)},
		{post, "/config/set-pool", nil, forAdmins("change the configuration", a.setPool)},
		{post, "/config/remove-pool", nil, forAdmins("change the configuration", a.removePool)},
	}
}

func (a *api) handler() http.Handler {
	router := mux.NewRouter().SkipClean(true) // which would redirect, and a client follows no redirect
	for _, r := range a.routes() {
		router.Methods(r.method).Path(client.Prefix + r.path).Handler(a.serve(r))
	}
	router.NotFoundHandler = a.serve(route{handle: func(c *call) error {
		return client.Errorf(client.CodeNotFound, "there is no route %s %.200q; the routes are beneath %s", c.r.Method, c.r.URL.Path, client.Prefix)
	}})
	router.MethodNotAllowedHandler = router.NotFoundHandler

	origins := http.NewCrossOriginProtection()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'; sandbox")
		h.Set("Cache-Control", "no-store")
		if _, onSocket := peerOf(r); !onSocket && !a.doors.answersTo(r.Host) {
			refuse(w, client.Errorf(client.CodeForbidden, "this server does not answer to the name %.200q; call it localhost, or by a name in its certificate", r.Host))
		} else if origins.Check(r) != nil {
			refuse(w, client.Errorf(client.CodeForbidden, "a page from another origin may not call this server"))
		} else {
			router.ServeHTTP(w, r)
		}
	})
}
