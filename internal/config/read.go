package config

import (
	"errors"
	"math"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/allot/allot/acl"
	"github.com/allot/allot/internal/units"
	"github.com/allot/allot/internal/yamlfile"
	"github.com/allot/allot/placement"
	"github.com/allot/allot/pools"
	"github.com/allot/allot/scheduler"
)

// Words that stand for a value.
const (
	everyone  = "everyone"
	nobody    = "nobody"
	never     = "never"
	unlimited = "unlimited"
)

// noJobLimit is a limit that never binds, yet is set: it lifts each_user's for one user.
const noJobLimit = math.MaxInt32

// update reads n into field if n is present.
func update[T any](field *T, n *yamlfile.Node, read func(*yamlfile.Node) T) {
	if n != nil {
		*field = read(n)
	}
}

// optional returns nil for an absent node, and else what read makes of it.
func optional[T any](n *yamlfile.Node, read func(*yamlfile.Node) T) *T {
	if n == nil {
		return nil
	}
	return new(read(n))
}

func readPreemption(n *yamlfile.Node) scheduler.Preemption {
	for _, key := range poolPreemptionKeys {
		n.Get(key).Failf("is a setting of pools; put it under a pool's preemption, or under root's for all of them")
	}
	n.Only("enabled", "utilization_threshold", "grace")
	p := defaultPreemption()
	update(&p.Enabled, n.Get("enabled"), (*yamlfile.Node).Bool)
	update(&p.Utilization, n.Get("utilization_threshold"), readFraction)
	update(&p.Grace, n.Get("grace"), (*yamlfile.Node).Duration)
	return p
}

func readFraction(n *yamlfile.Node) float64 {
	var fraction float64
	if units.IsPercent(n.Text()) {
		fraction = readPercent(n) / 100
	} else {
		fraction = n.Float()
	}
	if fraction < 0 || fraction > 1 {
		n.Failf("is %s, but must be from 0 to 1; write it like 0.7 or 70%%", n.Text())
	}
	return fraction
}

func readPercent(n *yamlfile.Node) float64 {
	return yamlfile.Value(n, "a percentage", units.ParsePercent)
}

func readTimeout(n *yamlfile.Node) time.Duration {
	if n.Is(never) {
		return pools.Forever
	}
	return n.Duration()
}

func readList(n *yamlfile.Node) acl.List {
	switch {
	case n == nil || n.Is(nobody):
		return acl.List{}
	case n.Is(everyone):
		return acl.List{Everyone: true}
	case !n.IsMap():
		n.Failf("must be everyone, nobody, or names as in {users: [ann], groups: [ops]}")
	}
	n.Only(listKeys...)
	return acl.List{Users: readNames(n.Get("users")), Groups: readNames(n.Get("groups"))}
}

func readNames(n *yamlfile.Node) []string {
	names := n.Texts()
	for _, name := range names {
		checkName(n, name, "to let all in, write everyone in place of the users and groups")
	}
	return names
}

// checkName refuses what cannot be the name of a user or a group.
func checkName(n *yamlfile.Node, name, forAll string) {
	switch {
	case name == "*":
		n.Failf(`"*" is not a wildcard; %s`, forAll)
	case name == "" || name != strings.TrimSpace(name) || strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) }):
		n.Failf("%.60q cannot be a name: it is empty, has a blank at one end, or is not printable", name)
	}
}

func readUsers(n *yamlfile.Node) map[string]pools.JobLimits {
	users := map[string]pools.JobLimits{}
	for _, user := range n.Entries() {
		checkName(user, user.Key(), "limits for all go under each_user, at the top level")
		users[user.Key()] = readUser(user)
	}
	return users
}

func readUser(n *yamlfile.Node) (limits pools.JobLimits) {
	readJobLimits(n.Only("max_running_jobs", "max_waiting_jobs"), &limits)
	return limits
}

func readJobLimits(n *yamlfile.Node, limits *pools.JobLimits) {
	read := func(n *yamlfile.Node) *int {
		if n.Is(unlimited) {
			return new(noJobLimit)
		}
		return new(n.Count())
	}
	update(&limits.Running, n.Get("max_running_jobs"), read)
	update(&limits.Waiting, n.Get("max_waiting_jobs"), read)
}

func readPlacement(top *yamlfile.Node, tree *pools.Tree) []placement.Rule {
	n := top.Get("placement")
	if n == nil {
		if len(tree.Root.Children) == 0 {
			top.Get("pools").Failf("is empty, so every job would be refused; declare a pool, or leave it out for the defaults")
		}
		return placement.DefaultRules(tree)
	}
	var rules []placement.Rule
	for _, item := range n.List() {
		rules = append(rules, readRule(item))
	}
	err := placement.Validate(rules, tree)
	if problem, ok := errors.AsType[*placement.Problem](err); ok {
		n = n.List()[problem.Step-1].Closest(strings.Split(problem.Key, ".")...)
	}
	n.Reject(err)
	return rules
}

func readRule(n *yamlfile.Node) placement.Rule {
	kind := n // a rule with no settings may be its name alone
	if n.IsMap() {
		kind = n.Only("rule", "pool", "create", "fall_through", "parent").Need("rule")
	}
	rule := placement.Rule{
		Kind:        yamlfile.OneOf(kind, placement.Kinds()...),
		Pool:        n.Get("pool").Text(),
		FallThrough: n.Get("fall_through").Bool(),
		Parent:      optional(n.Get("parent"), readRule),
	}
	rule.Create = createsByDefault(rule.Kind)
	update(&rule.Create, n.Get("create"), (*yamlfile.Node).Bool)
	return rule
}

// createsByDefault is true of the rules that take a name from the directory, where nobody can mistype it.
func createsByDefault(kind placement.Kind) bool {
	return slices.Contains([]placement.Kind{placement.User, placement.NestedUser, placement.PrimaryGroup}, kind)
}
