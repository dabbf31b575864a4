package pools_test

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/allot/allot/acl"
	"github.com/allot/allot/pools"
)

func tree(t *testing.T, specs ...pools.Spec) *pools.Tree {
	t.Helper()
	tree, err := pools.NewTree(pools.Spec{Pools: specs})
	if err != nil {
		t.Fatal(err)
	}
	return tree
}

func vcores(limit pools.Limit) pools.Limits { return pools.Limits{pools.VCores: limit} }

func TestSettingsAreInheritedAndProtectionCoversTheSubtree(t *testing.T) {
	all := tree(t, pools.Spec{
		Name: "prod", Weight: new(9.0), Protected: true, Timeout: new(time.Minute), ChildMax: vcores(pools.Amount(500)),
		Pools: []pools.Spec{{Name: "etl", Threshold: new(1.0)}},
	})
	etl, created := all.Find("prod.etl"), all.Resolve("root.prod.ann")
	if etl.Weight != 1 || etl.Preemptible || etl.Timeout != time.Minute || etl.Threshold != 1 || etl.Max(pools.NoLimit) != pools.NoLimit {
		t.Errorf("the declared child is %+v", etl)
	}
	if created.Declared || created.Preemptible || created.Max(pools.NoLimit).VCores != 500 || all.Find("prod.ann") != nil {
		t.Errorf("the created child is %+v", created)
	}
}

func TestAPercentageRoundsUpToAWholeVCore(t *testing.T) {
	for _, c := range []struct{ percent, cluster, want int64 }{{90, 16, 15}, {90, 440, 396}, {7, 100, 7}, {50, 1, 1}} {
		p := tree(t, pools.Spec{Name: "a", Max: vcores(pools.Percent(float64(c.percent)))}).Find("a")
		if got := p.Max(pools.Resources{VCores: c.cluster * pools.VCore}).VCores; got != c.want*pools.VCore {
			t.Errorf("%d%% of %d vcores is %d thousandths, want %d vcores", c.percent, c.cluster, got, c.want)
		}
	}
}

func TestRightsAreInheritedDownwardsAndDeniedUnlessGranted(t *testing.T) {
	all := tree(t, pools.Spec{
		Name: "prod", Administer: acl.List{Groups: []string{"ops"}},
		Pools: []pools.Spec{{Name: "etl", Submit: acl.List{Users: []string{"ann"}}}, {Name: "etl2"}},
	}, pools.Spec{Name: "production"})
	ann, bob := acl.Identity{User: "ann"}, acl.Identity{User: "bob", Groups: []string{"ops"}}
	for _, c := range []struct {
		id      acl.Identity
		right   acl.Right
		pool    string
		granted string
	}{
		{ann, acl.Submit, "prod.etl", "root.prod.etl"},
		{ann, acl.Administer, "prod.etl", ""},
		{ann, acl.Submit, "prod.etl2", ""},
		{bob, acl.Submit, "prod.etl2", "root.prod"},
		{bob, acl.Administer, "prod.new", "root.prod"},
		{bob, acl.Submit, "production", ""},
		{acl.Identity{User: "root", Admin: true}, acl.Administer, "production", "root"},
	} {
		if grant, ok := all.Resolve(c.pool).Grant(c.id, c.right); grant.Pool != c.granted || ok != (c.granted != "") {
			t.Errorf("%s may %s in %s by %q, want %q", c.id.User, c.right, c.pool, grant.Pool, c.granted)
		}
	}
	if got := all.Find("prod.etl").Holders(acl.Submit).String(); got != "user ann and group ops" {
		t.Errorf("those who may submit are %q", got)
	}
}

func TestBadDeclarationsAreRefused(t *testing.T) {
	for says, specs := range map[string][]pools.Spec{
		"declared twice":             {{Name: "a"}, {Name: "a"}},
		"cannot hold a dot":          {{Name: "a.b"}},
		"printable":                  {{Name: "a\x1b"}},
		"weight is NaN":              {{Name: "a", Weight: new(math.NaN())}},
		"weight is -1":               {{Name: "a", Weight: new(-1.0)}},
		"threshold is 80":            {{Name: "a", Threshold: new(80.0)}},
		"this pool holds pools":      {{Name: "a", Policy: pools.FIFO, IsParent: true}},
		"2 vcores, above its max of": {{Name: "a", Min: vcores(pools.Amount(2000)), Max: vcores(pools.Amount(1000))}},
	} {
		if _, err := pools.NewTree(pools.Spec{Pools: specs}); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want an error with %q", err, says)
		}
	}
}

func TestDoubtfulDeclarationsAreWarnedOf(t *testing.T) {
	cluster := pools.Resources{VCores: 8 * pools.VCore, Memory: pools.GiB}
	six := vcores(pools.Amount(6 * pools.VCore))
	for says, specs := range map[string][]pools.Spec{
		"shrink in proportion":    {{Name: "a", Min: six}, {Name: "b", Min: six}},
		"every job is refused":    {{Name: "a", Max: vcores(pools.Amount(0))}},
		"more than the cluster's": {{Name: "a", Max: vcores(pools.Percent(150))}},
		"more than its parent's":  {{Name: "a", Max: vcores(pools.Percent(50)), Pools: []pools.Spec{{Name: "b", Max: six}}}},
		"only pools of weight 0":  {{Name: "a", Weight: new(0.0)}},
	} {
		if got := tree(t, specs...).Warnings(cluster); len(got) != 1 || !strings.Contains(got[0].Text, says) {
			t.Errorf("got %v, want one warning with %q", got, says)
		}
	}
}
