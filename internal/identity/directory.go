//go:build linux

// Package identity looks users and their groups up as the system does, so that SSSD and LDAP work
// in a binary without cgo. A look-up that fails is an error, never a user with fewer groups, and one
// that hangs holds up nobody else. Start reading at [Directory].
package identity

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"
	"golang.org/x/sys/unix"

	"github.com/allot/allot/acl"
)

// The ways in which a look-up fails.
var (
	ErrUnknown     = errors.New("no such user")
	ErrUnavailable = errors.New("the user directory did not answer")
)

// User is an account. Its slices are shared, and must not be changed.
type User struct {
	Name     string
	UID, GID uint32
	GIDs     []uint32 // of all its groups, the primary first
	Groups   []string // the names of GIDs; a group that has none goes by its number
	Home     string
}

// Identity returns the user as access lists see them.
func (u User) Identity() acl.Identity { return acl.Identity{User: u.Name, Groups: u.Groups} }

// Age is how old an answer may be.
type Age time.Duration

// The ages.
const (
	Cached = Age(time.Minute)
	Fresh  = Age(0) // read after it was asked for, as it should be before anybody is refused
)

// renewAfter is the age from which an answer that is used is also read again, in the background.
const renewAfter = 50 * time.Second

// Directory answers look-ups, and remembers those that succeed. It is safe for concurrent use.
type Directory struct {
	timeout time.Duration
	now     func() time.Time
	flights singleflight.Group

	localGroups string // a file whose every change makes all answers stale

	mu        sync.Mutex
	known     map[key]answer
	edition   unix.Timespec // of localGroups, when last seen
	changedAt time.Time     // when that was first seen
}

// key names a user by name or, if that is empty, by uid.
type key struct {
	name string
	uid  uint32
}

func (k key) String() string {
	if k.name != "" {
		return strconv.Quote(k.name)
	}
	return fmt.Sprint("uid ", k.uid)
}

type answer struct {
	user User
	asOf time.Time // when the look-up began
}

// New returns a directory that runs the getent and id that it finds on PATH.
func New() *Directory {
	return &Directory{timeout: 10 * time.Second, now: time.Now, localGroups: "/etc/group", known: map[key]answer{}}
}

// ByUID returns the user with that uid.
func (d *Directory) ByUID(ctx context.Context, uid uint32, age Age) (User, error) {
	return d.find(ctx, key{uid: uid}, age)
}

// ByName returns the user of that name.
func (d *Directory) ByName(ctx context.Context, name string, age Age) (User, error) {
	if !isName(name) {
		return User{}, unknown(strconv.Quote(name))
	}
	return d.find(ctx, key{name: name}, age)
}

// Flush forgets every answer.
func (d *Directory) Flush() {
	d.mu.Lock()
	defer d.mu.Unlock()
	clear(d.known)
}

func (d *Directory) find(ctx context.Context, k key, age Age) (User, error) {
	got, oldest := d.remembered(k, age)
	read := func() (any, error) { return d.read(k) }
	if !got.asOf.Before(oldest) && d.now().Sub(got.asOf) > renewAfter {
		d.flights.DoChan(k.String(), read) // so that a steady caller never waits for the directory
	}
	// A look-up that was already under way may be too old as well; the one after it is not.
	for got.asOf.Before(oldest) {
		select {
		case <-ctx.Done():
			return User{}, ctx.Err()
		case result := <-d.flights.DoChan(k.String(), read):
			if result.Err != nil {
				return User{}, result.Err
			}
			got = result.Val.(answer)
		}
	}
	return got.user, nil
}

// remembered returns the last answer, if any, and the time of the oldest that would do.
func (d *Directory) remembered(k key, age Age) (last answer, oldest time.Time) {
	var file unix.Stat_t
	_ = unix.Stat(d.localGroups, &file) // one that is missing never changes
	d.mu.Lock()
	defer d.mu.Unlock()
	now := d.now()
	if file.Ctim != d.edition {
		d.edition, d.changedAt = file.Ctim, now
	}
	if oldest = now.Add(-time.Duration(age)); oldest.Before(d.changedAt) {
		oldest = d.changedAt
	}
	return d.known[k], oldest
}

// read serves every caller who is waiting, so it does not end when one of them gives up.
func (d *Directory) read(k key) (answer, error) {
	ctx, cancel := context.WithTimeoutCause(context.Background(), d.timeout,
		fmt.Errorf("it took more than %v", d.timeout))
	defer cancel()
	began := d.now()
	user, err := lookUp(ctx, k)

	d.mu.Lock()
	defer d.mu.Unlock()
	switch {
	case errors.Is(err, ErrUnknown):
		delete(d.known, k)
		return answer{}, unknown(k.String())
	case err != nil:
		return answer{}, fmt.Errorf("%w for %s: %w; check the name service (SSSD, LDAP) on the server, then try again",
			ErrUnavailable, k, err)
	}
	latest := answer{user, began}
	for other, old := range d.known {
		if old.user.Name == user.Name && old.user.UID == user.UID && old.asOf.Before(began) {
			d.known[other] = latest
		} else if began.Sub(old.asOf) > time.Duration(Cached) {
			delete(d.known, other)
		}
	}
	d.known[k] = latest
	return latest, nil
}

func unknown(who string) error {
	return fmt.Errorf("%w: the server's machine has no account for %s; check it there with `id`", ErrUnknown, who)
}
