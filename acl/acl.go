// Package acl says who a caller is and whether a list of users and groups takes them in.
// A right is denied unless some list grants it. Start reading at [List.Match].
package acl

import (
	"slices"
	"strings"
)

// Identity is a user as the directory knows them.
type Identity struct {
	User   string
	Groups []string // the primary group first
	Admin  bool     // holds every right on every pool
}

// List names the users and groups that hold a right. The zero List names nobody.
type List struct {
	Everyone bool
	Users    []string
	Groups   []string
}

// EntryKind is the way in which somebody came to be let in.
type EntryKind string

// The ways to be let in.
const (
	ByEveryone EntryKind = "everyone"
	ByUser     EntryKind = "user"
	ByGroup    EntryKind = "group"
	ByAdmin    EntryKind = "admin"
)

// Entry is the part of a list that took somebody in.
type Entry struct {
	Kind EntryKind
	Name string // of the user or the group
}

func (e Entry) String() string {
	return strings.TrimSpace(string(e.Kind) + " " + e.Name)
}

// Match returns the entry that takes id in. Names are compared whole, and case counts.
func (l List) Match(id Identity) (Entry, bool) {
	if l.Everyone {
		return Entry{Kind: ByEveryone}, true
	}
	if slices.Contains(l.Users, id.User) {
		return Entry{ByUser, id.User}, true
	}
	for _, group := range id.Groups {
		if slices.Contains(l.Groups, group) {
			return Entry{ByGroup, group}, true
		}
	}
	return Entry{}, false
}

// IsEmpty reports whether the list names nobody.
func (l List) IsEmpty() bool {
	return !l.Everyone && len(l.Users) == 0 && len(l.Groups) == 0
}

// Union returns a list of all whom l or other names.
func (l List) Union(other List) List {
	if l.Everyone || other.Everyone {
		return List{Everyone: true}
	}
	return List{Users: union(l.Users, other.Users), Groups: union(l.Groups, other.Groups)}
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// String gives the list as a phrase: "user etl and groups high, managers".
func (l List) String() string {
	switch {
	case l.Everyone:
		return "everyone"
	case l.IsEmpty():
		return "nobody"
	case len(l.Groups) == 0:
		return phrase("user", l.Users)
	case len(l.Users) == 0:
		return phrase("group", l.Groups)
	}
	return phrase("user", l.Users) + " and " + phrase("group", l.Groups)
}

func phrase(noun string, names []string) string {
	if len(names) > 1 {
		noun += "s"
	}
	return noun + " " + strings.Join(names, ", ")
}

// Right is something that one may do in a pool.
type Right string

// The rights. Administer includes Submit.
const (
	Submit     Right = "submit"
	Administer Right = "administer"
)
