//go:build linux

package api

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strconv"

	"github.com/allot/allot/acl"
	"github.com/allot/allot/client"
	"github.com/allot/allot/internal/identity"
	"github.com/allot/allot/internal/server"
	"github.com/allot/allot/internal/store"
	"github.com/allot/allot/placement"
	"github.com/allot/allot/scheduler"
)

// A caller is a user, with the policy by which their rights are judged.
type caller struct {
	acl.Identity
	account identity.User
	byToken bool
	policy  scheduler.Config
}

func (a *api) authenticate(r *http.Request, age identity.Age) (caller, error) {
	var uid uint32
	var bearer store.Token
	peer, onSocket := peerOf(r)
	if onSocket {
		uid = peer.Uid
	} else {
		var err error
		if bearer, err = a.checkToken(r); err != nil {
			return caller{}, err
		}
		uid = bearer.UID
	}
	if !a.multiUser() && uid != a.self.UID {
		return caller{}, forbidden("this server is not root's, so it serves %s alone; start one of your own with `allot serve`, "+
			"or one for everybody with `sudo allot serve`", a.self.Name)
	}
	account, err := a.lookUp(r.Context(), uid, age)
	switch unknown := errors.Is(err, identity.ErrUnknown); {
	case !onSocket && (unknown || err == nil && account.Name != bearer.User): // the uid may be somebody else's now
		return caller{}, client.Errorf(client.CodeUnauthenticated, "the token's user, %s, no longer exists", bearer.User)
	case unknown:
		return caller{}, forbidden("uid %d has no account, so it has no groups to be judged by; add one with useradd", uid)
	case err != nil:
		return caller{}, err
	}
	if onSocket && slices.Contains(account.GIDs, peer.Gid) {
		account.GID = peer.Gid // as chosen with newgrp
	}
	c := a.identify(account)
	c.byToken = !onSocket
	return c, nil
}

// lookUp finds an account. The server's own user need have none, as in many containers.
func (a *api) lookUp(ctx context.Context, uid uint32, age identity.Age) (identity.User, error) {
	account, err := a.users.ByUID(ctx, uid, age)
	if errors.Is(err, identity.ErrUnknown) && int(uid) == os.Geteuid() {
		gid := uint32(os.Getegid())
		return identity.User{
			Name: strconv.Itoa(int(uid)), UID: uid, GID: gid, GIDs: []uint32{gid}, Groups: []string{strconv.Itoa(int(gid))}, Home: "/",
		}, nil
	}
	return account, err
}

func (a *api) lookUpSelf(ctx context.Context) (identity.User, error) {
	self, err := a.lookUp(ctx, uint32(os.Geteuid()), identity.Cached)
	if err != nil {
		return self, fmt.Errorf("cannot look up the server's own user: %w", err)
	}
	return self, nil
}

func (a *api) identify(account identity.User) caller {
	c := caller{Identity: account.Identity(), account: account, policy: a.server.Config().Base()}
	c.Admin = account.UID == 0 || account.UID == a.self.UID || slices.Contains(a.sudoers, account.UID)
	c.Identity = c.policy.Identify(c.Identity)
	return c
}

// administers reports whether the caller administers a pool, which may since have been removed.
func (c *caller) administers(pool string) bool {
	if c.Admin {
		return true
	}
	_, granted := c.policy.Pools.Resolve(pool).Grant(c.Identity, acl.Administer)
	return granted
}

// controls reports whether the caller may see a job's name, command and output, and cancel or move it.
func (c *caller) controls(j *store.Job) bool { return j.User == c.User || c.administers(j.Pool) }

// toControl returns a check that refuses an act on a job that the caller does not control.
func (c *caller) toControl(act string) server.Check {
	return func(j *store.Job) error {
		if c.controls(j) {
			return nil
		}
		others := "an admin"
		if holders := c.policy.Pools.Resolve(j.Pool).Holders(acl.Administer); !holders.IsEmpty() {
			others = fmt.Sprintf("the administrators of %s (%s)", j.Pool, holders)
		}
		return forbidden("%s may not %s job %d; ask its owner, %s, or %s", c.User, act, j.ID, j.User, others)
	}
}

func forAdmins(act string, handle func(*call) error) func(*call) error {
	return func(c *call) error {
		if c.Admin {
			return handle(c)
		}
		admins := "root"
		if !c.policy.Admins.IsEmpty() {
			admins += ", or " + c.policy.Admins.String()
		}
		return forbidden("only an admin may %s, and %s is not one; ask %s", act, c.User, admins)
	}
}

func (a *api) whoami(c *call) error {
	account, err := a.lookUp(c.context(), c.account.UID, identity.Fresh)
	if name := c.query.Get("user"); name != "" && name != c.User {
		account, err = a.users.ByName(c.context(), name, identity.Fresh)
	}
	if err != nil {
		return err
	}
	who, asked := a.identify(account), c.query.Get("pool")
	if err := checkPoolName(asked); err != nil {
		return err
	}
	shown := client.Identity{User: who.User, UID: account.UID, Groups: who.Groups, Admin: who.Admin, Pools: []client.Access{}}
	if placed, err := who.policy.Place(who.Identity, asked); err != nil {
		shown.Refusal = err.Error()
	} else {
		shown.Placement = new(server.Placement(placed, who.User, asked))
	}
	for pool := range who.policy.Pools.All() {
		if !pool.IsLeaf() {
			continue
		}
		grant := func(right acl.Right) *client.Grant {
			if g, ok := pool.Grant(who.Identity, right); ok {
				return new(server.Grant(g))
			}
			return nil
		}
		access := client.Access{Pool: pool.Name, Submit: grant(acl.Submit), Administer: grant(acl.Administer), Allowed: "admins"}
		if holders := pool.Holders(acl.Submit); !holders.IsEmpty() {
			access.Allowed = holders.String()
		}
		shown.Pools = append(shown.Pools, access)
	}
	return c.ok(shown)
}

// checkPoolName keeps an absurd name from the loop, which would search for the one nearest to it.
func checkPoolName(name string) error {
	if len(name) > maxPoolName {
		return fmt.Errorf("%w: it has %d bytes, and can have at most %d", placement.ErrBadName, len(name), maxPoolName)
	}
	return nil
}
