//go:build linux

package analytics

import (
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/allot/allot/acl"
	"github.com/allot/allot/client"
	"github.com/allot/allot/internal/enginehost"
	"github.com/allot/allot/internal/identity"
	"github.com/allot/allot/internal/server"
	"github.com/allot/allot/internal/store"
)

const (
	maxTableName  = 63 // bytes, as in PostgreSQL
	maxTablesEach = 1000
	maxReaders    = 1000
	maxReaderName = 256
)

func (s *Service) loadTables(r store.Reader) error {
	stored, err := r.Tables()
	tables := make(map[string]store.Table, len(stored))
	for _, t := range stored {
		tables[t.Name] = t
	}
	s.tables.Store(&tables)
	return err
}

// save stores a table, or drops it if t is nil, and only then lets queries see that. The caller is editing.
func (s *Service) save(name string, t *store.Table) error {
	next := maps.Clone(*s.tables.Load())
	err := s.Server.Commit(func(w *store.Writer) {
		if t == nil {
			w.RemoveTable(name)
			delete(next, name)
		} else {
			w.SaveTable(*t)
			next[name] = *t
		}
	})
	if err == nil {
		s.tables.Store(&next)
	}
	return err
}

// AddTable makes a table of files that the caller can read.
func (s *Service) AddTable(ctx context.Context, c *Caller, asked client.NewTable) (client.Table, error) {
	t := store.Table{
		Name: strings.ToLower(asked.Name), UID: c.Account.UID, Owner: c.User, Path: string(asked.Path),
		Created: s.Server.Now(), Read: granted(acl.List{}, acl.List(asked.Read)),
	}
	if t.Path != "" && !filepath.IsAbs(t.Path) {
		return client.Table{}, client.Errorf(client.CodeInvalid, "the path %.200q is not absolute; give the whole of it", t.Path)
	}
	for _, err := range []error{c.mayOpenFiles(), checkTableName(t.Name), checkPath(t.Path), checkReaders(t.Read), s.checkNew(&t)} {
		if err != nil {
			return client.Table{}, err
		}
	}
	t.Path = filepath.Clean(t.Path)
	shown, err := s.describe(ctx, c, &t)
	if err != nil {
		return shown, err
	}
	s.editing.Lock()
	defer s.editing.Unlock()
	if err := s.checkNew(&t); err != nil {
		return shown, err
	}
	return shown, s.save(t.Name, &t)
}

func checkTableName(name string) error {
	for i, r := range name {
		if r != '_' && !unicode.IsLetter(r) && (i == 0 || !unicode.IsDigit(r)) {
			return client.Errorf(client.CodeInvalid, "%.100q cannot name a table; use letters, digits and underscores, and no digit first", name)
		}
	}
	if name == "" || len(name) > maxTableName {
		return client.Errorf(client.CodeInvalid, "a table's name has from 1 to %d bytes, and this has %d", maxTableName, len(name))
	}
	return nil
}

func checkReaders(l acl.List) error {
	if len(l.Users)+len(l.Groups) > maxReaders {
		return client.Errorf(client.CodeInvalid, "a table can name at most %d readers; put them in a group", maxReaders)
	}
	for _, name := range slices.Concat(l.Users, l.Groups) {
		if name == "" || name == "*" || len(name) > maxReaderName || strings.ContainsFunc(name, unicode.IsControl) {
			return client.Errorf(client.CodeInvalid, "%.100q cannot name a user or a group; to let all in, grant it to everyone", name)
		}
	}
	return nil
}

func (s *Service) checkNew(t *store.Table) error {
	tables, owned := *s.tables.Load(), 0
	if other, taken := tables[t.Name]; taken {
		return client.Errorf(client.CodeConflict, "%s has a table %s already; choose another name, or drop that one", other.Owner, t.Name)
	}
	for _, other := range tables {
		if other.UID == t.UID {
			owned++
		}
	}
	if owned >= maxTablesEach {
		return client.Errorf(client.CodeConflict, "%s has %d tables, which is the most; drop some", t.Owner, owned)
	}
	return nil
}

// Tables lists the tables that the caller may read or, for an admin, all.
func (s *Service) Tables(c *Caller) []client.Table {
	shown := []client.Table{}
	for _, t := range *s.tables.Load() {
		if c.mayRead(&t) || c.Admin {
			shown = append(shown, c.showTable(&t))
		}
	}
	slices.SortFunc(shown, func(a, b client.Table) int { return strings.Compare(a.Name, b.Name) })
	return shown
}

// Table describes a table that the caller may read.
func (s *Service) Table(ctx context.Context, c *Caller, name string) (client.Table, error) {
	t, err := s.readable(c, name)
	if err != nil {
		return client.Table{}, err
	}
	return s.describe(ctx, c, &t)
}

func (c *Caller) showTable(t *store.Table) client.Table {
	shown := client.Table{Name: t.Name, Owner: t.Owner, Read: client.Readers(t.Read), Created: server.Date(t.Created)}
	if c.mayRead(t) {
		shown.Path = client.Text(t.Path)
	}
	return shown
}

func (s *Service) describe(ctx context.Context, c *Caller, t *store.Table) (client.Table, error) {
	source, err := s.sourceOf(ctx, c, t)
	if err != nil {
		return client.Table{}, err
	}
	found, err := source.Describe(ctx)
	shown := c.showTable(t)
	shown.Rows, shown.Files = found.Rows, found.Files
	for _, f := range found.Fields {
		column := client.TableColumn{Name: f.Name, Type: f.Type.String(), Unsupported: f.Unsupported}
		if f.Unsupported != "" {
			column.Type = "unsupported"
		}
		shown.Columns = append(shown.Columns, column)
	}
	return shown, err
}

// DropTable removes a table, and its columns from the cache unless another has the same files.
func (s *Service) DropTable(ctx context.Context, c *Caller, name string) error {
	s.editing.Lock()
	t, err := s.managed(c, name, "drop")
	if err == nil {
		err = s.save(t.Name, nil)
	}
	s.editing.Unlock()
	if err != nil {
		return err
	}
	for _, other := range *s.tables.Load() {
		if other.Path == t.Path {
			return nil
		}
	}
	if l := s.linked.Load().link; l != nil {
		_, _ = l.ask(ctx, enginehost.Request{Forget: t.Path}) // or else they age out, and nobody new can read them
	}
	return nil
}

// Grant adds readers to a table. An admin may not: they could let themselves in.
func (s *Service) Grant(c *Caller, name string, more client.Readers) (client.Table, error) {
	return s.changeReaders(c, name, "grant", acl.List(more), func(t *store.Table) error {
		if !c.owns(t) && !c.isRoot() {
			return client.Errorf(client.CodeForbidden, "only its owner, %s, may let others read table %s", t.Owner, t.Name)
		}
		t.Read = granted(t.Read, acl.List(more))
		return checkReaders(t.Read)
	})
}

// granted keeps the names beside everyone, so that they still hold if that is revoked.
func granted(l, more acl.List) acl.List {
	all := acl.List{Users: l.Users, Groups: l.Groups}.Union(acl.List{Users: more.Users, Groups: more.Groups})
	all.Everyone = l.Everyone || more.Everyone
	return all
}

// Revoke takes readers off a table. It refuses one who is not on it, who may be a slip for one who is.
func (s *Service) Revoke(c *Caller, name string, fewer client.Readers) (client.Table, error) {
	without := func(names, others []string) []string {
		return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(others, name) })
	}
	return s.changeReaders(c, name, "revoke", acl.List(fewer), func(t *store.Table) error {
		absent := acl.List{Everyone: fewer.Everyone && !t.Read.Everyone, Users: without(fewer.Users, t.Read.Users), Groups: without(fewer.Groups, t.Read.Groups)}
		if !absent.IsEmpty() {
			return client.Errorf(client.CodeNotFound, "table %s was not granted to %.300s, but to %.300s", t.Name, absent, t.Read)
		}
		t.Read = acl.List{Everyone: t.Read.Everyone && !fewer.Everyone, Users: without(t.Read.Users, fewer.Users), Groups: without(t.Read.Groups, fewer.Groups)}
		return nil
	})
}

func (s *Service) changeReaders(c *Caller, name, act string, named acl.List, change func(*store.Table) error) (client.Table, error) {
	if named.IsEmpty() {
		return client.Table{}, client.Errorf(client.CodeInvalid, "there is nobody to %s; name users, groups or everyone", act)
	}
	if err := checkReaders(named); err != nil {
		return client.Table{}, err
	}
	s.editing.Lock()
	defer s.editing.Unlock()
	t, err := s.managed(c, name, "change the readers of")
	if err == nil {
		err = change(&t)
	}
	if err == nil {
		err = s.save(t.Name, &t)
	}
	return c.showTable(&t), err
}

// ownerOf returns the account by which a table's files are read, with the groups that it now has.
func (s *Service) ownerOf(ctx context.Context, t *store.Table) (identity.User, error) {
	owner, err := s.Account(ctx, t.UID)
	if errors.Is(err, identity.ErrUnknown) || err == nil && owner.Name != t.Owner { // the uid may be somebody else's now
		err = client.Errorf(client.CodeForbidden, "the owner of table %s, %s, no longer has an account; an admin can drop it", t.Name, t.Owner)
	}
	return owner, err
}
