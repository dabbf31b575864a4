package acl_test

import (
	"testing"

	"github.com/allot/allot/acl"
)

func TestMatchNamesTheEntryThatLetsIn(t *testing.T) {
	ann := acl.Identity{User: "ann", Groups: []string{"staff", "etl"}}
	for want, list := range map[string]acl.List{
		"everyone":  {Everyone: true},
		"user ann":  {Users: []string{"ann"}, Groups: []string{"etl"}},
		"group etl": {Users: []string{"bob"}, Groups: []string{"etl"}},
		"":          {Users: []string{"Ann", "an", "etl"}, Groups: []string{"ann", "et"}},
	} {
		if entry, ok := list.Match(ann); entry.String() != want || ok != (want != "") {
			t.Errorf("%v lets ann in as %q (%v), want %q", list, entry, ok, want)
		}
	}
}

func TestListsReadAsPhrases(t *testing.T) {
	some := acl.List{Users: []string{"etl"}, Groups: []string{"managers"}}
	for want, list := range map[string]acl.List{
		"nobody":                             {},
		"everyone":                           some.Union(acl.List{Everyone: true}),
		"users a, b":                         {Users: []string{"a", "b"}},
		"group ops":                          {Groups: []string{"ops"}},
		"user etl and groups high, managers": some.Union(acl.List{Groups: []string{"managers", "high"}}),
	} {
		if list.String() != want {
			t.Errorf("got %q, want %q", list, want)
		}
	}
}
