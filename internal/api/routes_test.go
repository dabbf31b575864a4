//go:build linux

package api

import (
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/allot/allot/client"
)

func TestTheManualListsEveryRouteAndParameter(t *testing.T) {
	manual, err := os.ReadFile("../../docs/api.md")
	if err != nil {
		t.Fatal(err)
	}
	takes := map[string]string{}
	for _, row := range regexp.MustCompile("(?m)^\\| `([A-Z]+ /.*?)` \\|(.*?)\\|").FindAllSubmatch(manual, -1) {
		takes[string(row[1])] = string(row[2])
	}
	for _, r := range new(api).routes() {
		name := r.method + " " + r.path
		text, listed := takes[name]
		if !listed || slices.ContainsFunc(r.params, func(p string) bool { return !strings.Contains(text, "`"+p+"`") }) {
			t.Errorf("the manual lacks %s or one of %q", name, r.params)
		}
		delete(takes, name)
	}
	for name := range takes {
		t.Errorf("the manual has %s, and the server does not", name)
	}
}

// This api has no server, so a request that got as far as a handler would panic.
func TestNoRouteIsReachedWithoutSigningIn(t *testing.T) {
	a := &api{doors: &doors{}}
	for _, r := range a.routes() {
		for _, c := range []struct {
			host, header, value string
			want                int
		}{
			{"127.0.0.1:8088", "Accept", "*/*", http.StatusUnauthorized},
			{"[::1]:8088", "Authorization", "Negotiate abc", http.StatusUnauthorized},
			{"localhost", "X-Forwarded-User", "root", http.StatusUnauthorized},
			{"elsewhere.example:8088", "Accept", "*/*", http.StatusForbidden},
		} {
			path := strings.NewReplacer("{id}", "1", "{version}", "1", "{name}", "t").Replace(r.path)
			request := httptest.NewRequest(r.method, "http://"+c.host+client.Prefix+path, nil)
			request.Header.Set(c.header, c.value)
			reply := httptest.NewRecorder()
			a.handler().ServeHTTP(reply, request)
			if reply.Code != c.want {
				t.Errorf("%s %s at %s with %s gave %d, not %d", r.method, path, c.host, c.header, reply.Code, c.want)
			}
		}
	}
}
