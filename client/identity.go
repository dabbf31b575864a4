package client

import (
	"context"
	"net/http"
	"net/url"
	"time"
)

// Identity is a user as the server sees them.
type Identity struct {
	User      string     `json:"user"`
	UID       uint32     `json:"uid"`
	Groups    []string   `json:"groups"` // the primary group first
	Admin     bool       `json:"admin"`
	Placement *Placement `json:"placement"`         // where a job of theirs lands; nil if it is refused
	Refusal   string     `json:"refusal,omitempty"` // why, if so
	Pools     []Access   `json:"pools"`             // every leaf
}

// Access is what a user may do in one pool.
type Access struct {
	Pool       string `json:"pool"`
	Submit     *Grant `json:"submit"` // nil if they may not
	Administer *Grant `json:"administer"`
	Allowed    string `json:"allowed"` // who may submit there, as a phrase
}

// Whoami describes the caller or, if user is not empty, that user, with groups read afresh. The
// placement is of a job that asks for pool, which may be empty.
//
//	GET /whoami?user=U&pool=P → Identity
func (c *Client) Whoami(ctx context.Context, user, pool string) (Identity, error) {
	return call[Identity](ctx, c, get("/whoami", params("user", user, "pool", pool)))
}

// TokenRequest asks for a token.
type TokenRequest struct {
	Name     string  `json:"name,omitempty"`       // a note of what it is for
	Lifetime Seconds `json:"lifetime_s,omitempty"` // the server's default if 0
}

// Token lets its holder act as its user over TCP, but never run a job as root.
type Token struct {
	ID      string    `json:"id"` // names it, and is no secret
	Name    string    `json:"name"`
	User    string    `json:"user"`
	Created time.Time `json:"created"`
	Expires time.Time `json:"expires"`
	Secret  string    `json:"token,omitempty"` // only from CreateToken: the server keeps a hash
}

// CreateToken makes a token for the caller, who must be on the socket: a token cannot renew itself.
//
//	POST /tokens    TokenRequest → 201 Token
func (c *Client) CreateToken(ctx context.Context, r TokenRequest) (Token, error) {
	return call[Token](ctx, c, post("/tokens", r))
}

// Tokens lists the caller's tokens that have not expired or, for an admin, everybody's.
//
//	GET /tokens → []Token
func (c *Client) Tokens(ctx context.Context) ([]Token, error) {
	return call[[]Token](ctx, c, get("/tokens", nil))
}

// RevokeToken ends one of the tokens that Tokens lists.
//
//	DELETE /tokens/{id} → 204
func (c *Client) RevokeToken(ctx context.Context, id string) error {
	_, err := call[struct{}](ctx, c, request{method: http.MethodDelete, path: "/tokens/" + url.PathEscape(id)})
	return err
}
