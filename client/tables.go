package client

import (
	"context"
	"net/http"
	"net/url"
	"time"
)

// Readers is who may query a table, beside its owner.
type Readers struct {
	Everyone bool     `json:"everyone,omitempty"`
	Users    []string `json:"users,omitempty"`
	Groups   []string `json:"groups,omitempty"`
}

// Table is a name for some files, which the engine reads as the table's owner.
type Table struct {
	Name    string    `json:"name"`
	Owner   string    `json:"owner"`
	Path    Text      `json:"path"` // empty for an admin who may not read it
	Read    Readers   `json:"read"`
	Created time.Time `json:"created"`

	// From the footers of its files, in [Client.AddTable] and [Client.Table].
	Rows    int64         `json:"rows,omitempty"`
	Files   int           `json:"files,omitempty"`
	Columns []TableColumn `json:"columns,omitempty"`
}

// TableColumn is a column of a [Table].
type TableColumn struct {
	Name        string `json:"name"`
	Type        string `json:"type"`
	Unsupported string `json:"unsupported,omitempty"` // if set, why it cannot be read
}

// NewTable asks for a table.
type NewTable struct {
	Name string  `json:"name"`
	Path Text    `json:"path"` // an absolute file, folder or glob
	Read Readers `json:"read"`
}

func tablePath(name, rest string) string { return "/tables/" + url.PathEscape(name) + rest }

// AddTable makes a table that the caller owns. It needs no engine.
//
//	POST /tables    NewTable → 201 Table
func (c *Client) AddTable(ctx context.Context, t NewTable) (Table, error) {
	return call[Table](ctx, c, post("/tables", t))
}

// Tables lists, by name, the tables that the caller may read or, for an admin, all.
//
//	GET /tables → []Table
func (c *Client) Tables(ctx context.Context) ([]Table, error) {
	return call[[]Table](ctx, c, get("/tables", nil))
}

// Table describes a table as its files now are. It needs no engine.
//
//	GET /tables/{name} → Table
func (c *Client) Table(ctx context.Context, name string) (Table, error) {
	return call[Table](ctx, c, get(tablePath(name, ""), nil))
}

// DropTable removes a table, and leaves its files. It is for its owner and admins.
//
//	DELETE /tables/{name} → 204
func (c *Client) DropTable(ctx context.Context, name string) error {
	_, err := call[struct{}](ctx, c, request{method: http.MethodDelete, path: tablePath(name, "")})
	return err
}

// GrantTable lets more people read a table. It is for its owner alone.
//
//	POST /tables/{name}/grant    Readers → Table
func (c *Client) GrantTable(ctx context.Context, name string, r Readers) (Table, error) {
	return call[Table](ctx, c, post(tablePath(name, "/grant"), r))
}

// RevokeTable takes entries off a table's readers. It is for its owner and admins.
//
//	POST /tables/{name}/revoke    Readers → Table
func (c *Client) RevokeTable(ctx context.Context, name string, r Readers) (Table, error) {
	return call[Table](ctx, c, post(tablePath(name, "/revoke"), r))
}
