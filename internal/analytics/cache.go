//go:build linux

package analytics

import (
	"cmp"
	"context"
	"slices"

	"github.com/allot/allot/client"
	"github.com/allot/allot/engine/table"
	"github.com/allot/allot/internal/enginehost"
	"github.com/allot/allot/internal/opener"
)

// Cache lists the cached columns that the caller could query. The rest count only in the total.
func (s *Service) Cache(ctx context.Context, c *Caller) (client.Cache, error) {
	l, err := s.awaitLink(ctx)
	if err != nil {
		return client.Cache{}, err
	}
	reply, err := l.ask(ctx, enginehost.Request{Cache: true})
	if err != nil {
		return client.Cache{}, s.noEngine(ctx)
	}
	shown := client.Cache{Bytes: reply.Cache.Bytes, Capacity: reply.Cache.Capacity, Columns: []client.CachedColumn{}}
	byPath := map[string][]table.Usage{}
	for _, column := range reply.Cache.Columns {
		byPath[column.Path] = append(byPath[column.Path], column)
	}
	for path, columns := range byPath {
		name, source, err := s.wayTo(ctx, c, path)
		if err != nil || !c.isRoot() && !couldRead(ctx, source, columns) {
			continue
		}
		for _, u := range columns {
			shown.Columns = append(shown.Columns, client.CachedColumn{Table: name, Column: u.Column, Bytes: u.Bytes, Rows: u.Rows, LastUsed: u.LastUsed.UTC()})
		}
	}
	slices.SortFunc(shown.Columns, func(a, b client.CachedColumn) int {
		return cmp.Or(cmp.Compare(a.Table, b.Table), cmp.Compare(a.Column, b.Column))
	})
	return shown, nil
}

// wayTo returns the first by name of the caller's tables over a path, or else the path itself.
func (s *Service) wayTo(ctx context.Context, c *Caller, path string) (name string, source *opener.Source, err error) {
	for _, t := range *s.tables.Load() {
		if t.Path == path && c.mayRead(&t) && (name == "" || t.Name < name) {
			name = t.Name
		}
	}
	if name == "" {
		source, err = s.fileSource(c, "", path)
		return path, source, err
	}
	source, err = s.tableSource(ctx, c, name)
	return name, source, err
}

// couldRead reports whether a source can be read, and has a file that was there when the columns were
// last used. Without one, they are of files that somebody else once had at the same path.
func couldRead(ctx context.Context, source table.Source, columns []table.Usage) bool {
	last := slices.MaxFunc(columns, func(a, b table.Usage) int { return a.LastUsed.Compare(b.LastUsed) })
	files, _ := source.List(ctx) // there are none if it fails
	return slices.ContainsFunc(files, func(f table.File) bool { return f.Version.Changed <= last.LastUsed.UnixNano() })
}
