package yarn

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/allot/allot/internal/yamlfile"
	"github.com/allot/allot/placement"
	"github.com/allot/allot/pools"
)

func ruleKinds() map[string]placement.Kind {
	return map[string]placement.Kind{
		"specified": placement.Specified, "user": placement.User, "primaryGroup": placement.PrimaryGroup,
		"secondaryGroupExistingQueue": placement.SecondaryGroup, "nestedUserQueue": placement.NestedUser,
		"default": placement.Default, "reject": placement.Reject,
	}
}

// readRules converts a queuePlacementPolicy, which may be absent.
func readRules(policy *element, settings site, tree *pools.Tree) []placement.Rule {
	elements := policy.rules()
	if len(elements) == 0 {
		policy.note("has no rules, so YARN's default ones apply")
		return impliedRules(settings, tree)
	}
	var (
		rules []placement.Rule
		final *element // the first rule after which YARN 3.3 allows no other
	)
	for _, e := range elements {
		rule := e.rule()
		if len(rules) > 0 && rules[len(rules)-1].IsFinal() {
			e.note("is dropped: it is never reached, as an earlier rule decides for everybody")
			continue
		}
		if final != nil {
			e.note("follows the rule on line %d, which YARN 3.3 and later refuse; it is tried only if that rule's parent takes jobs", final.line)
		} else if rule.Create && rule.Parent != nil && rule.Parent.IsFinal() && rule.Parent.Create {
			final = e
		}
		if rule, live := e.settle(rule, tree); live {
			rules = append(rules, rule)
		}
	}
	if len(rules) == 0 {
		return []placement.Rule{{Kind: placement.Reject}}
	}
	return rules
}

// impliedRules returns the rules that YARN makes up for a file that has none.
func impliedRules(settings site, tree *pools.Tree) []placement.Rule {
	create := settings.flag("allow-undeclared-pools", true)
	rules := []placement.Rule{{Kind: placement.Specified, Create: create, FallThrough: !create}}
	if settings.flag("user-as-default-queue", true) {
		rules = append(rules, placement.Rule{Kind: placement.User, Create: create})
	}
	last := []placement.Rule{{Kind: placement.Default, Pool: placement.DefaultPool, Create: tree.Find(placement.DefaultPool) == nil}}
	if rules[len(rules)-1].IsFinal() || placement.Validate(last, tree) != nil {
		return rules
	}
	return append(rules, last...)
}

// rules returns the rule elements in e.
func (e *element) rules() []*element {
	if e == nil {
		return nil
	}
	var rules []*element
	for _, child := range e.children {
		if child.name == "rule" {
			rules = append(rules, child)
		} else {
			child.note("is dropped: only a <rule> belongs here")
		}
	}
	return rules
}

func (e *element) rule() placement.Rule {
	kinds := ruleKinds()
	rule := placement.Rule{Kind: kinds[e.attributes["name"]], Create: e.isTrue(cmp.Or(e.attributes["create"], "true"))}
	attributes := []string{"name", "create"}
	switch rule.Kind {
	case "":
		e.fail("is not one of YARN's rules; %s", yamlfile.Suggest(e.attributes["name"], slices.Sorted(maps.Keys(kinds))))
	case placement.Specified:
		rule.FallThrough = !rule.Create
	case placement.Default:
		rule.Pool, attributes = cmp.Or(e.attributes["queue"], placement.DefaultPool), append(attributes, "queue")
	case placement.SecondaryGroup, placement.Reject:
		rule.Create = false
	default:
	}
	inner := e.only(attributes...).rules()
	for i, parent := range inner {
		if i < len(inner)-1 {
			parent.note("is dropped: of several inner rules the last counts, as from YARN 3.3")
		} else {
			rule.Parent = new(parent.rule())
		}
	}
	return rule
}

// settle checks a rule against the pools. YARN loads a default rule that can never place a job, where
// Allot refuses to, so such a rule becomes what it amounted to: none at all, or a rejection.
func (e *element) settle(rule placement.Rule, tree *pools.Tree) (_ placement.Rule, live bool) {
	fixed := cmp.Or(rule.Parent, &rule)
	var target *pools.Pool
	if fixed.Kind == placement.Default {
		if target = tree.Find(fixed.Pool); target != nil {
			fixed.Create = false
		}
	}
	problem, faulty := errors.AsType[*placement.Problem](placement.Validate([]placement.Rule{rule}, tree))
	switch {
	case !faulty:
		if rule.FallThrough {
			e.note("sends a job whose pool is mistyped on to the next rule, as in YARN; remove fall_through to refuse it instead")
		}
		return rule, true
	case problem.Key != "pool" && problem.Key != "parent.pool":
		e.fail("is refused, as by YARN: its %s %s", problem.Key, problem.Text)
	case target == nil && !fixed.Create:
		e.note("is dropped: it never matches, as %.200q is not declared", fixed.Pool)
	case target != nil && rule.Parent != nil:
		e.note("is dropped: it never matches, as %s takes jobs and so can hold no pools", target.Name)
	default:
		e.note("becomes reject: no job can be placed in %.200q, so YARN refused all that came this far", fixed.Pool)
		return placement.Rule{Kind: placement.Reject}, true
	}
	return rule, false
}
