//go:build linux

package analytics

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/agnivade/levenshtein"
	"golang.org/x/sys/unix"

	"github.com/allot/allot/client"
	"github.com/allot/allot/internal/opener"
	"github.com/allot/allot/internal/store"
)

func (c *Caller) owns(t *store.Table) bool { return c.Account.UID == t.UID && c.User == t.Owner }

// mayRead gives an admin nothing: they run the pools, and have no claim on people's files.
func (c *Caller) mayRead(t *store.Table) bool {
	_, granted := t.Read.Match(c.Identity)
	return granted || c.owns(t) || c.isRoot()
}

func (s *Service) find(c *Caller, name string) (store.Table, error) {
	tables, name := *s.tables.Load(), strings.ToLower(name)
	if t, ok := tables[name]; ok {
		return t, nil
	}
	hint, nearest := "`allot table list` shows those that you may read", 3
	for other, t := range tables {
		if len(name) <= maxTableName && c.mayRead(&t) {
			if distance := levenshtein.ComputeDistance(name, other); distance < nearest {
				hint, nearest = "did you mean "+other+"?", distance
			}
		}
	}
	return store.Table{}, client.Errorf(client.CodeNotFound, "there is no table %.100q; %s", name, hint)
}

func (s *Service) readable(c *Caller, name string) (store.Table, error) {
	t, err := s.find(c, name)
	if err == nil && !c.mayRead(&t) {
		err = client.Errorf(client.CodeForbidden, "permission denied: %s may not read table %s; ask its owner, %s, to run `allot table grant %[2]s %[1]s`",
			c.User, t.Name, t.Owner)
	}
	return t, err
}

func (s *Service) managed(c *Caller, name, act string) (store.Table, error) {
	t, err := s.find(c, name)
	if err == nil && !c.owns(&t) && !c.Admin {
		err = client.Errorf(client.CodeForbidden, "%s may not %s table %s; ask its owner, %s, or an admin", c.User, act, t.Name, t.Owner)
	}
	return t, err
}

func (s *Service) sourceOf(ctx context.Context, c *Caller, t *store.Table) (*opener.Source, error) {
	use := opener.GrantedTable
	if c.isRoot() || c.owns(t) && c.mayOpenFiles() == nil {
		use = opener.OwnTable
	}
	owner, err := s.ownerOf(ctx, t)
	return s.openers.Source(owner, t.Path, use), err
}

// tableSource is the one way from a table's name to its files.
func (s *Service) tableSource(ctx context.Context, c *Caller, name string) (*opener.Source, error) {
	t, err := s.readable(c, name)
	if err != nil {
		return nil, err
	}
	return s.sourceOf(ctx, c, &t)
}

// fileSource is the one way from FROM 'path' to files.
func (s *Service) fileSource(c *Caller, dir, path string) (*opener.Source, error) {
	if err := c.mayOpenFiles(); err != nil {
		return nil, err
	}
	if err := checkPath(path); err != nil {
		return nil, err
	}
	if !filepath.IsAbs(path) {
		if !filepath.IsAbs(dir) {
			return nil, client.Errorf(client.CodeBadQuery, `the path %.200q is relative; give the whole of it, or "dir" in the request`, path)
		}
		path = dir + "/" + path
	}
	return s.openers.Source(c.Account, filepath.Clean(path), opener.Own), nil
}

func checkPath(path string) error {
	if path == "" || len(path) >= unix.PathMax || strings.ContainsRune(path, 0) {
		return client.Errorf(client.CodeInvalid, "%.200q cannot be a path: it is empty, too long, or holds a NUL byte", path)
	}
	return nil
}
