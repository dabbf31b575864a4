//go:build linux

package api

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/gorilla/mux"
	"go.uber.org/zap"

	"github.com/allot/allot/client"
	"github.com/allot/allot/internal/server"
	"github.com/allot/allot/internal/store"
	"github.com/allot/allot/internal/units"
)

// A token is written allot_ID_SECRET. The id finds its record, which holds a hash of the whole.
const (
	tokenPrefix   = "allot_"
	tokenIDLength = 12

	defaultLifetime = 30 * 24 * time.Hour
	maxLifetime     = 366 * 24 * time.Hour
)

func hashToken(text string) []byte {
	sum := sha256.Sum256([]byte(text)) // the secret is random, so no slow hash is needed
	return sum[:]
}

// checkToken returns the record of the request's bearer token, if that is good.
func (a *api) checkToken(r *http.Request) (token store.Token, err error) {
	refusal := func(why string) error {
		return client.Errorf(client.CodeUnauthenticated, "%s; run `allot token create` on the server's machine, and put the token in %s "+
			"or in the header \"Authorization: Bearer TOKEN\"", why, client.EnvToken)
	}
	scheme, text, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return token, refusal("a request over TCP needs a token")
	}
	id, _, _ := strings.Cut(strings.TrimPrefix(text, tokenPrefix), "_")
	err = a.server.Store().Read(r.Context(), func(r store.Reader) (err error) {
		token, err = r.Token(id)
		return err
	})
	switch {
	case err != nil && !errors.Is(err, store.ErrNotFound):
		return store.Token{}, err
	case subtle.ConstantTimeCompare(hashToken(text), token.Hash) != 1:
		return store.Token{}, refusal("the token is not this server's, or has expired or been revoked")
	case token.Expires <= a.server.Now():
		return store.Token{}, refusal("the token expired at " + server.Date(token.Expires).Format(time.RFC3339))
	}
	return token, nil
}

func (a *api) createToken(c *call) error {
	if c.byToken {
		return forbidden("a token cannot make another; run `allot token create` on the server's machine")
	}
	asked, err := decode[client.TokenRequest](c)
	if err != nil {
		return err
	}
	lifetime := cmp.Or(asked.Lifetime.Duration(), defaultLifetime)
	if lifetime < 0 || lifetime > maxLifetime {
		return invalid("a token lasts for more than 0s and at most %s", units.FormatDuration(maxLifetime))
	}
	if err := checkLabel("a token's name", asked.Name); err != nil {
		return err
	}
	id, now := strings.ToLower(rand.Text()[:tokenIDLength]), a.server.Now()
	text := tokenPrefix + id + "_" + rand.Text()
	token := store.Token{
		ID: id, Hash: hashToken(text), UID: c.account.UID, User: c.User, Name: asked.Name, Created: now, Expires: now.Add(lifetime),
	}
	if err := a.server.Commit(func(w *store.Writer) { w.AddToken(token) }); err != nil {
		return err
	}
	a.log.Info("made a token", zap.String("id", id), zap.String("user", c.User))
	shown := showToken(token)
	shown.Secret = text
	return c.reply(http.StatusCreated, shown)
}

func showToken(t store.Token) client.Token {
	return client.Token{ID: t.ID, Name: t.Name, User: t.User, Created: server.Date(t.Created), Expires: server.Date(t.Expires)}
}

// tokensOf returns the tokens that the caller may see and revoke.
func (a *api) tokensOf(c *call) (tokens []store.Token, err error) {
	err = a.server.Store().Read(c.context(), func(r store.Reader) (err error) {
		tokens, err = r.Tokens(a.server.Now())
		return err
	})
	return slices.DeleteFunc(tokens, func(t store.Token) bool { return t.User != c.User && !c.Admin }), err
}

func (a *api) listTokens(c *call) error {
	tokens, err := a.tokensOf(c)
	if err != nil {
		return err
	}
	return c.ok(mapped(tokens, showToken))
}

func (a *api) revokeToken(c *call) error {
	tokens, err := a.tokensOf(c)
	if err != nil {
		return err
	}
	id := mux.Vars(c.r)["id"]
	if !slices.ContainsFunc(tokens, func(t store.Token) bool { return t.ID == id }) {
		// The id is not repeated, in case it is a whole token given by mistake.
		return client.Errorf(client.CodeNotFound, "you have no token with that id; `allot token list` shows the ids")
	}
	if err := a.server.Commit(func(w *store.Writer) { w.RemoveToken(id) }); err != nil {
		return err
	}
	a.log.Info("revoked a token", zap.String("id", id), zap.String("by", c.User))
	return c.done()
}
