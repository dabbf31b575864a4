package placement

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/allot/allot/pools"
)

// Kind is the way in which a rule names a pool. Its values are those of a configuration.
type Kind string

// The kinds of rule.
const (
	Specified      Kind = "specified"       // the pool asked for
	User           Kind = "user"            // the pool called after the user
	PrimaryGroup   Kind = "primary_group"   // the pool called after their primary group
	SecondaryGroup Kind = "secondary_group" // the first declared pool called after another group of theirs
	NestedUser     Kind = "nested_user"     // as User, beneath the pool that Rule.Parent names
	Default        Kind = "default"         // Rule.Pool
	Reject         Kind = "reject"          // none: the job is refused
)

// Kinds returns every kind of rule.
func Kinds() []Kind {
	return []Kind{Specified, User, PrimaryGroup, SecondaryGroup, NestedUser, Default, Reject}
}

// IsPersonal reports whether the pool is called after the user or a group of theirs.
// Only such a rule may have a parent.
func (k Kind) IsPersonal() bool {
	return k == User || k == NestedUser || k == PrimaryGroup || k == SecondaryGroup
}

// DefaultPool is the pool of a [Default] rule that gives none.
const DefaultPool = "default"

// Rule is one step of a placement policy. A rule that names no pool passes to the next.
type Rule struct {
	Kind   Kind
	Pool   string // of a Default rule
	Create bool   // it may name a pool that is not declared
	Parent *Rule  // names the pool beneath which to look, in place of the root

	// FallThrough makes a Specified rule pass when the pool is unknown, where it would refuse the job.
	// It makes a SecondaryGroup rule pass over pools that would not take the user's job.
	FallThrough bool
}

func (r Rule) target() string { return pools.FullName(cmp.Or(r.Pool, DefaultPool)) }

// IsFinal reports whether the rule decides for everybody, so that no later one is ever tried.
func (r Rule) IsFinal() bool {
	return r.Kind == Reject || r.Kind == Default || r.Create && r.Parent == nil && r.Kind.IsPersonal()
}

// Problem is something wrong with one rule of a list.
type Problem struct {
	Step int    // counted from 1
	Key  string // the setting at fault, as a configuration spells it: "parent.pool"
	Text string
}

func (p *Problem) Error() string {
	return fmt.Sprintf("placement rule %d: %s %s", p.Step, p.Key, p.Text)
}

// Validate reports what is wrong with a list of rules. An error in one of them is a [*Problem].
func Validate(rules []Rule, tree *pools.Tree) error {
	if len(rules) == 0 {
		return errors.New("placement has no rules, so every job would be refused; add one, or leave it out for the defaults")
	}
	for i, rule := range rules {
		if key, text := rule.fault(tree, false); key != "" {
			return &Problem{i + 1, key, text}
		}
	}
	return nil
}

// fault returns the setting that is wrong, if any, and what is wrong with it.
func (r Rule) fault(tree *pools.Tree, isParent bool) (key, text string) {
	switch {
	case !slices.Contains(Kinds(), r.Kind):
		return "rule", fmt.Sprintf("is %q; it must be one of %v", r.Kind, Kinds())
	case isParent && (r.Kind == Reject || r.Kind == User || r.Kind == NestedUser):
		return "rule", fmt.Sprintf("is %s, which names no parent; use specified, primary_group, secondary_group or default", r.Kind)
	case r.Pool != "" && r.Kind != Default:
		return "pool", "is only for the default rule; remove it"
	case r.Create && (r.Kind == SecondaryGroup || r.Kind == Reject):
		return "create", fmt.Sprintf("is not for %s, which never creates a pool; remove it", r.Kind)
	case r.FallThrough && r.Kind != Specified && (r.Kind != SecondaryGroup || isParent):
		return "fall_through", "is only for specified, and for a secondary_group that is not a parent; remove it"
	case r.FallThrough && r.Create:
		return "fall_through", "and create are two answers to an unknown pool; keep one"
	case r.Parent == nil && r.Kind == NestedUser:
		return "parent", "is missing; give the rule that names the pool above the user's, as in parent: {rule: primary_group}"
	case r.Parent != nil && (isParent || !r.Kind.IsPersonal()):
		return "parent", "is only for the user and group rules, one level deep; remove it"
	case r.Parent != nil:
		if key, text = r.Parent.fault(tree, true); key != "" {
			return "parent." + key, text
		}
	case r.Kind == Default:
		if text = r.targetFault(tree, isParent); text != "" {
			return "pool", text
		}
	}
	return "", ""
}

func (r Rule) targetFault(tree *pools.Tree, isParent bool) string {
	name := r.target()
	switch p := tree.Find(name); {
	case p == nil && !r.Create:
		return fmt.Sprintf("is %q, which is not declared%s; declare it, or add create: true", name, hint(Nearest(tree, name)))
	case p == nil:
		if err := checkNew(tree, name); err != nil {
			return fmt.Sprintf("is %q, which cannot be created: %v", name, err)
		}
	case p.IsLeaf() && isParent:
		return fmt.Sprintf("is %s, which holds jobs and not pools; give it parent: true", name)
	case !p.IsLeaf() && !isParent:
		return fmt.Sprintf("is %s, which holds pools and takes no jobs; name one beneath it", name)
	}
	return ""
}
