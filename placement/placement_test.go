package placement

import (
	"errors"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/allot/allot/acl"
	"github.com/allot/allot/internal/testenv"
	"github.com/allot/allot/pools"
)

func TestMain(m *testing.M) { testenv.Seeded(m) }

func newTree(t *testing.T, specs ...pools.Spec) *pools.Tree {
	t.Helper()
	tree, err := pools.NewTree(pools.Spec{Pools: specs})
	if err != nil {
		t.Fatal(err)
	}
	return tree
}

func sample(t *testing.T) *pools.Tree {
	everyone := acl.List{Everyone: true}
	return newTree(t,
		pools.Spec{Name: "low", Submit: everyone},
		pools.Spec{Name: "medium", Submit: acl.List{Groups: []string{"medium", "etl"}}},
		pools.Spec{Name: "high", Submit: acl.List{Groups: []string{"high", "managers"}}},
		pools.Spec{Name: "engine"},
		pools.Spec{Name: "lab", Submit: everyone, Pools: []pools.Spec{{Name: "gpu"}}})
}

// who reads "ann staff medium" as a user and their groups. The user called root is an admin.
func who(text string) acl.Identity {
	words := strings.Fields(text)
	return acl.Identity{User: words[0], Groups: words[1:], Admin: words[0] == "root"}
}

func TestPlace(t *testing.T) {
	tree := sample(t)
	defaults, low := DefaultRules(tree), Rule{Kind: Default, Pool: "low"}
	lab, create := &Rule{Kind: Default, Pool: "lab"}, []Rule{{Kind: Specified, Create: true}}
	for _, c := range []struct {
		rules        []Rule
		who, request string
		cause        error
		want         string // part of the sentence, or of the refusal
	}{
		{defaults, "ann", "", nil, "in root.low by rule 3 (default)"},
		{defaults, "ann", "default", nil, "in root.low by"},
		{defaults, "ann ann etl", "root.medium", nil, "in root.medium as asked"},
		{defaults, "ann ann medium", "high", nil, `in root.medium, not "root.high", by rule 1 (secondary_group) for members of group medium`},
		{defaults, "ann medium medium", "", nil, "in root.low"},
		{defaults, "ann ann engine lab", "", nil, "in root.low"},
		{defaults, "ann ann engine high", "", nil, "in root.high"},
		{defaults, "root root engine", "", nil, "in root.low"},
		{defaults, "root root", "engine", nil, "in root.engine"},
		{defaults, "ann", "hihg", ErrUnknownPool, "did you mean root.high?"},
		{defaults, "ann ann medium", "hihg", ErrUnknownPool, "did you mean root.high?"},
		{defaults, "ann", "GPU", ErrUnknownPool, "did you mean root.lab.gpu?"},
		{defaults, "ann", "\x1b[2J", ErrBadName, `"root.\x1b[2J"`},
		{defaults, "ann", "lab", ErrParentPool, "beneath it: root.lab.gpu"},
		{defaults, "ann", "root", ErrParentPool, "root holds pools"},
		{defaults, "ann", "high", ErrForbidden, "only for groups high, managers; ask an admin to add you to such a group"},
		{defaults, "ann", "engine", ErrForbidden, "only for admins; ask an admin to add you to its submit list, or use root.low, root.lab.gpu"},
		{defaults[:2], "ann", "", ErrNoRule, "name one with --queue: root.low"},
		{[]Rule{{Kind: Reject}, {Kind: Specified}}, "ann", "low", ErrNoRule, "rule 1 rejects this job of user ann; ask an admin"},
		{[]Rule{{Kind: SecondaryGroup}, low}, "ann ann engine", "", ErrForbidden, "(chosen by rule 1 (secondary_group)"},
		{[]Rule{{Kind: SecondaryGroup}, low}, "ann ann lab", "", ErrParentPool, "change the placement rules"},
		{[]Rule{{Kind: Specified, FallThrough: true}, low}, "ann", "hihg", nil, `in root.low, not "root.hihg"`},
		{[]Rule{low}, "ann", "hihg", nil, `in root.low, not "root.hihg"`},
		{create, "ann", "lab.a.b", nil, "in root.lab.a.b"},
		{create, "ann", "new", ErrForbidden, "only for admins"},
		{create, "ann", "low.mine", ErrBadName, "root.low holds jobs"},
		{create, "ann", "lab..a", ErrBadName, "cannot be empty"},
		{create, "ann", "lab" + strings.Repeat(".a", pools.MaxDepth), ErrBadName, "at most 16 deep"},
		{[]Rule{{Kind: User, Create: true}}, "root", "", nil, "in root.root"},
		{[]Rule{{Kind: PrimaryGroup, Create: true}, low}, "ann", "", nil, "in root.low"},
		{[]Rule{{Kind: Specified}, {Kind: NestedUser, Create: true, Parent: lab}}, "a.b", "lab.a_dot_b", nil, "in root.lab.a_dot_b by rule 2"},
		{[]Rule{{Kind: SecondaryGroup, Parent: lab}}, "ann ann gpu", "", nil, "in root.lab.gpu"},
	} {
		result, err := Place(c.rules, tree, who(c.who), c.request)
		var got string
		if err != nil {
			got = err.Error()
		} else {
			got = result.String()
		}
		if !errors.Is(err, c.cause) || !strings.Contains(got, c.want) {
			t.Errorf("%s asks for %q: got %q, want %q (%v)", c.who, c.request, got, c.want, c.cause)
		}
	}
}

func TestTargetSkipsTheRules(t *testing.T) {
	tree, ann := sample(t), who("ann ann medium managers")
	result, err := Target(tree, ann, "high")
	want := pools.Grant{Pool: "root.high", Right: acl.Submit, Entry: acl.Entry{Kind: acl.ByGroup, Name: "managers"}}
	if err != nil || result.Grant != want || result.Redirected() {
		t.Errorf("got %+v, %v; want the grant %v", result, err, want)
	}
	for name, cause := range map[string]error{"": ErrUnknownPool, "lab.new": ErrUnknownPool, "lab": ErrParentPool, "engine": ErrForbidden} {
		if _, err := Target(tree, ann, name); !errors.Is(err, cause) {
			t.Errorf("%q: got %v, want %v", name, err, cause)
		}
	}
}

func TestDefaultRulesSuitThePools(t *testing.T) {
	for names, want := range map[string]string{"a low default": "root.low", "a default": "root.default", "a": "root.a", "a b": ""} {
		var specs []pools.Spec
		for name := range strings.FieldsSeq(names) {
			specs = append(specs, pools.Spec{Name: name})
		}
		tree := newTree(t, specs...)
		if err := Validate(DefaultRules(tree), tree); err != nil {
			t.Error(err)
		}
		result, err := Place(DefaultRules(tree), tree, who("root"), "")
		if want == "" && !errors.Is(err, ErrNoRule) || want != "" && (err != nil || result.Pool.Name != want) {
			t.Errorf("among %s: got %+v, %v; want %q", names, result.Pool, err, want)
		}
	}
}

func TestValidate(t *testing.T) {
	tree := sample(t)
	for want, rule := range map[string]Rule{
		`rule is "usr"`:               {Kind: "usr"},
		"pool is only":                {Kind: User, Pool: "low"},
		"create is not for":           {Kind: SecondaryGroup, Create: true},
		"fall_through is only":        {Kind: User, FallThrough: true},
		"keep one":                    {Kind: Specified, Create: true, FallThrough: true},
		"parent is missing":           {Kind: NestedUser},
		"parent is only":              {Kind: Specified, Parent: &Rule{Kind: PrimaryGroup}},
		"parent.rule is user":         {Kind: NestedUser, Parent: &Rule{Kind: User}},
		"parent.pool is root.low":     {Kind: NestedUser, Parent: &Rule{Kind: Default, Pool: "low"}},
		"did you mean root.low?":      {Kind: Default, Pool: "lo"},
		"holds pools and takes no":    {Kind: Default, Pool: "lab"},
		"cannot be created: root.low": {Kind: Default, Pool: "low.a", Create: true},
	} {
		err := Validate([]Rule{{Kind: Specified}, rule}, tree)
		if problem, ok := errors.AsType[*Problem](err); !ok || problem.Step != 2 || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q in rule 2", err, want)
		}
	}
	if Validate(nil, tree) == nil {
		t.Error("an empty list passes")
	}
}

func TestNobodyLandsWhereTheyMayNot(t *testing.T) {
	tree := sample(t)
	names := rapid.SampledFrom([]string{"", "root", "low", "high", "engine", "lab", "gpu", "lab.gpu", "low.a", "lab.a", "a..b", " "})
	plain := rapid.Custom(func(t *rapid.T) Rule {
		return Rule{Kind: rapid.SampledFrom(Kinds()).Draw(t, "kind"), Pool: names.Draw(t, "pool"), Create: rapid.Bool().Draw(t, "create")}
	})
	rule := rapid.Custom(func(t *rapid.T) Rule {
		rule := plain.Draw(t, "rule")
		rule.Parent, rule.FallThrough = rapid.Ptr(plain, true).Draw(t, "parent"), rapid.Bool().Draw(t, "fall_through")
		return rule
	})
	rapid.Check(t, func(t *rapid.T) {
		id := acl.Identity{User: names.Draw(t, "user"), Groups: rapid.SliceOf(names).Draw(t, "groups")}
		result, err := Place(rapid.SliceOf(rule).Draw(t, "rules"), tree, id, names.Draw(t, "request"))
		if _, refused := errors.AsType[*Refusal](err); refused {
			return
		}
		if _, listed := result.Pool.Holders(acl.Submit).Match(id); !listed || !result.Pool.IsLeaf() || checkPath(result.Pool.Name) != nil {
			t.Fatalf("%+v lands in %s", id, result.Pool.Name)
		}
	})
}
