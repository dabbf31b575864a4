package placement

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/allot/allot/acl"
	"github.com/allot/allot/pools"
)

// The causes of a [Refusal], for [errors.Is].
var (
	ErrUnknownPool = errors.New("unknown pool")
	ErrBadName     = errors.New("impossible pool name")
	ErrParentPool  = errors.New("pool takes no jobs")
	ErrForbidden   = errors.New("pool is forbidden")
	ErrNoRule      = errors.New("no rule places the job")
)

// Refusal says why a submission lands nowhere. Its text gives the cause and the mend.
// Any but an unknown pool may turn on the user's groups, so read those afresh before passing it on.
type Refusal struct {
	Cause   error    // one of the errors above
	Pool    string   // in full; empty with ErrNoRule
	Nearest string   // with ErrUnknownPool: the declared pool of the most similar name, if there is any
	Holders acl.List // with ErrForbidden: who may submit there, the admins aside
	Usable  []string // the declared pools to which the user may submit
	text    string
}

func (r *Refusal) Error() string { return r.text }

func (r *Refusal) Unwrap() error { return r.Cause }

func (s submission) refuse(r Refusal, format string, args ...any) *Refusal {
	r.Usable, r.text = Usable(s.tree, s.id), fmt.Sprintf(format, args...)
	return &r
}

func (s submission) unknown() *Refusal {
	nearest := Nearest(s.tree, s.requested)
	return s.refuse(Refusal{Cause: ErrUnknownPool, Pool: s.requested, Nearest: nearest},
		"there is no pool %.200q%s; `allot pools` lists them", s.requested, hint(nearest))
}

func (s submission) badName(name string, err error) *Refusal {
	return s.refuse(Refusal{Cause: ErrBadName, Pool: name}, "there can be no pool %.200q: %v", name, err)
}

func (s submission) notLeaf(r Result) *Refusal {
	beneath := slices.DeleteFunc(Usable(s.tree, s.id), func(name string) bool { return !strings.HasPrefix(name, r.Pool.Name+".") })
	mend := "name a pool beneath it"
	switch {
	case r.Step > 0 && r.Rule.Kind != Specified:
		mend = "it was chosen " + r.cause() + ", so ask an admin to change the placement rules"
	case len(beneath) > 0:
		mend += ": " + few(beneath)
	}
	return s.refuse(Refusal{Cause: ErrParentPool, Pool: r.Pool.Name}, "%s holds pools and takes no jobs; %s", r.Pool.Name, mend)
}

func (s submission) forbidden(r Result) *Refusal {
	holders := r.Pool.Holders(acl.Submit)
	who, mend := "admins", "add you to its submit list"
	if !holders.IsEmpty() {
		who = holders.String()
	}
	if len(holders.Groups) > 0 {
		mend = "add you to such a group or to its submit list"
	}
	pool, usable := r.Pool.Name, Usable(s.tree, s.id)
	if r.Step > 0 && r.Rule.Kind != Specified {
		pool += " (chosen " + r.cause() + ")"
	} else if len(usable) > 0 {
		mend += ", or use " + few(usable)
	}
	return s.refuse(Refusal{Cause: ErrForbidden, Pool: r.Pool.Name, Holders: holders},
		"user %s may not submit to %s, which is only for %s; ask an admin to %s", s.id.User, pool, who, mend)
}

func (s submission) unplaced(r Result, rules []Rule) *Refusal {
	cause, mend := "no placement rule names a pool for", "ask an admin for a pool"
	if r.Step > 0 {
		cause, rules = fmt.Sprintf("placement rule %d rejects", r.Step), rules[:r.Step]
	}
	heeded := slices.ContainsFunc(rules, func(r Rule) bool { return r.Kind == Specified })
	if usable := Usable(s.tree, s.id); heeded && len(usable) > 0 {
		mend = "name one with --queue: " + few(usable)
	}
	return s.refuse(Refusal{Cause: ErrNoRule}, "%s this job of user %s; %s", cause, s.id.User, mend)
}

// few lists the first names of what may be thousands.
func few(names []string) string {
	const most = 5
	if len(names) > most {
		return fmt.Sprintf("%s or %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

func hint(nearest string) string {
	if nearest == "" {
		return ""
	}
	return " (did you mean " + nearest + "?)"
}

// Nearest returns the full name of the declared pool whose name is most like name, or none if only
// the root is declared. Case does not count, and a pool's last part is compared as well as its path.
func Nearest(tree *pools.Tree, name string) string {
	short := func(name string) string { return strings.TrimPrefix(strings.ToLower(name), pools.RootName+".") }
	name = short(name[:min(len(name), 2*pools.MaxNameLength)])
	nearest, least := "", math.MaxInt
	for p := range tree.All() {
		// Doubled, so that a whole path wins a tie with a last part.
		distance := min(2*levenshtein.ComputeDistance(name, short(p.Name)), 2*levenshtein.ComputeDistance(name, short(p.Spec.Name))+1)
		if p != tree.Root && distance < least {
			nearest, least = p.Name, distance
		}
	}
	return nearest
}
