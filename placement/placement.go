// Package placement decides which pool a submission lands in, and says why. The first rule that names
// a pool decides, and nobody lands where they may not submit. It only names pools, and creates none.
// Start reading at [Place].
package placement

import (
	"fmt"
	"slices"
	"strings"

	"github.com/allot/allot/acl"
	"github.com/allot/allot/pools"
)

// Result is where a submission lands, and why.
type Result struct {
	Pool      *pools.Pool
	Requested string      // in full; empty if no pool was asked for
	Step      int         // the rule that placed, counted from 1; 0 from [Target]
	Rule      Rule        // that rule
	Group     string      // the group after which the pool or its parent is named, if any
	Grant     pools.Grant // what let the user in
}

// Redirected reports whether the pool is another than the one asked for. The user must then be told.
func (r Result) Redirected() bool { return r.Requested != "" && r.Requested != r.Pool.Name }

// String gives a sentence for the user:
// `placed in root.medium, not "root.high", by rule 1 (secondary_group) for members of group medium`.
func (r Result) String() string {
	text := "placed in " + r.Pool.Name
	if r.Redirected() {
		text += fmt.Sprintf(", not %.200q,", r.Requested)
	}
	return text + " " + r.cause()
}

func (r Result) cause() string {
	if r.Step == 0 || r.Rule.Kind == Specified {
		return "as asked"
	}
	text := fmt.Sprintf("by rule %d (%s)", r.Step, r.Rule.Kind)
	if r.Group != "" {
		text += " for members of group " + r.Group
	}
	return text
}

// Place applies the rules in order, then checks that id may submit to the pool that they name.
// The request is a short or full name, or empty. The error is a [*Refusal].
func Place(rules []Rule, tree *pools.Tree, id acl.Identity, requested string) (Result, error) {
	s := submission{tree: tree, id: id}
	// YARN's clients send "default" when the user named nothing.
	if requested != "" && (requested != DefaultPool || tree.Find(DefaultPool) != nil) {
		s.requested = pools.FullName(requested)
	}
	result, name := s.choose(rules)
	// A mistyped request is refused even if an earlier rule made it moot: the user meant something else.
	if s.requested != "" && name != s.requested && tree.Find(s.requested) == nil && refusesUnknown(rules) {
		return Result{}, s.unknown()
	}
	if name == "" {
		return Result{}, s.unplaced(result, rules)
	}
	return s.admit(result, name)
}

// Target checks a pool that is named outright, with no rule applied, as when a job is moved:
// it must be a declared leaf to which id may submit. The error is a [*Refusal].
func Target(tree *pools.Tree, id acl.Identity, name string) (Result, error) {
	s := submission{tree: tree, id: id, requested: pools.FullName(name)}
	if tree.Find(s.requested) == nil {
		return Result{}, s.unknown()
	}
	return s.admit(Result{Requested: s.requested}, s.requested)
}

// Usable returns the full names of the declared leaves to which id may submit.
func Usable(tree *pools.Tree, id acl.Identity) []string {
	var names []string
	for p := range tree.All() {
		if takes(p, id) {
			names = append(names, p.Name)
		}
	}
	return names
}

func takes(p *pools.Pool, id acl.Identity) bool {
	_, granted := p.Grant(id, acl.Submit)
	return granted && p.IsLeaf()
}

// submission is what the rules have to go on.
type submission struct {
	tree      *pools.Tree
	id        acl.Identity
	requested string // in full, or empty
}

// choose returns the rule that decides, and the pool that it names: none if it rejects or no rule does.
func (s submission) choose(rules []Rule) (Result, string) {
	for i, rule := range rules {
		if name, group := s.apply(rule); name != "" || rule.Kind == Reject {
			return Result{Requested: s.requested, Step: i + 1, Rule: rule, Group: group}, name
		}
	}
	return Result{Requested: s.requested}, ""
}

// apply returns the full name of the pool that the rule names, or none if it passes.
func (s submission) apply(rule Rule) (name, group string) {
	parent := pools.RootName
	if rule.Parent != nil {
		parent, group = s.apply(*rule.Parent)
		if p := s.tree.Find(parent); parent == "" || p != nil && p.IsLeaf() {
			return "", ""
		}
	}
	switch rule.Kind {
	case Specified:
		name = s.requested
	case User, NestedUser:
		name = named(parent, s.id.User)
	case PrimaryGroup:
		if len(s.id.Groups) > 0 {
			name, group = named(parent, s.id.Groups[0]), s.id.Groups[0]
		}
	case SecondaryGroup:
		return s.secondaryGroup(parent, rule.FallThrough)
	case Default:
		name = rule.target()
	case Reject:
	}
	// A malformed request goes on to be refused, whatever the rule says of unknown pools.
	if name == "" || !rule.Create && s.tree.Find(name) == nil && (rule.Kind != Specified || checkPath(name) == nil) {
		return "", ""
	}
	return name, group
}

func (s submission) secondaryGroup(parent string, onlyUsable bool) (name, group string) {
	// An admin may go anywhere, which is no reason to be sent there.
	member := acl.Identity{User: s.id.User, Groups: s.id.Groups}
	for _, group := range s.id.Groups {
		if group == s.id.Groups[0] {
			continue
		}
		if p := s.tree.Find(named(parent, group)); p != nil && (!onlyUsable || takes(p, member)) {
			return p.Name, group
		}
	}
	return "", ""
}

// named returns the pool beneath parent that is called after a user or a group.
func named(parent, owner string) string {
	return parent + "." + strings.ReplaceAll(owner, ".", "_dot_")
}

// refusesUnknown reports whether the rules heed requests, and none of them forgives an unknown pool.
func refusesUnknown(rules []Rule) bool {
	heeded := false
	for _, rule := range rules {
		for r := &rule; r != nil; r = r.Parent {
			if r.Kind == Specified && (r.Create || r.FallThrough) {
				return false
			}
			heeded = heeded || r.Kind == Specified
		}
	}
	return heeded
}

// admit completes the result if the named pool can take a job from this user.
func (s submission) admit(result Result, name string) (Result, error) {
	if result.Pool = s.tree.Find(name); result.Pool == nil {
		if err := checkNew(s.tree, name); err != nil {
			return Result{}, s.badName(name, err)
		}
		result.Pool = s.tree.Resolve(name)
	}
	if !result.Pool.IsLeaf() {
		return Result{}, s.notLeaf(result)
	}
	var granted bool
	if result.Grant, granted = result.Pool.Grant(s.id, acl.Submit); !granted {
		return Result{}, s.forbidden(result)
	}
	return result, nil
}

// checkPath reports what keeps a full name from being that of any pool.
func checkPath(name string) error {
	if strings.Count(name, ".") > pools.MaxDepth {
		return fmt.Errorf("pools are nested at most %d deep", pools.MaxDepth)
	}
	for part := range strings.SplitSeq(name, ".") {
		if err := pools.CheckName(part); err != nil {
			return err
		}
	}
	return nil
}

// checkNew reports what keeps an undeclared pool from being created.
func checkNew(tree *pools.Tree, name string) error {
	if err := checkPath(name); err != nil {
		return err
	}
	above := tree.Resolve(name)
	for !above.Declared {
		above = above.Parent
	}
	if above.IsLeaf() {
		return fmt.Errorf("%s holds jobs, so it cannot hold pools; use it as it is", above.Name)
	}
	return nil
}

// DefaultRules returns the rules for a configuration that gives none: a secondary group that names
// a pool, else the pool asked for, else low. Without low, the last resort is the pool called default,
// or the only leaf; failing those, a job must name its pool.
func DefaultRules(tree *pools.Tree) []Rule {
	rules := []Rule{{Kind: SecondaryGroup, FallThrough: true}, {Kind: Specified}}
	leaves := Usable(tree, acl.Identity{Admin: true})
	for _, name := range []string{"low", DefaultPool} {
		if slices.Contains(leaves, pools.FullName(name)) {
			return append(rules, Rule{Kind: Default, Pool: name})
		}
	}
	if len(leaves) == 1 {
		rules = append(rules, Rule{Kind: Default, Pool: leaves[0]})
	}
	return rules
}
