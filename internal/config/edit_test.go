package config

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/allot/allot/placement"
)

func TestSetPoolChangesOnlyWhatItNames(t *testing.T) {
	c := parse(t, full(t))
	for edit, change := range map[string][2]string{
		"low weight=7":                     {"weight: 5", "weight: 7"},
		"root.low max.vcores=4":            {"vcores: 90%", "vcores: 4"},
		"low max=":                         {"    max: {vcores: 90%, memory: 90%}\n", ""},
		"low max={memory:\t1g}":            {"{vcores: 90%, memory: 90%}", "{memory: 1GiB}"},
		"low submit.groups=etl,42":         {"submit: everyone", `submit: {groups: [etl, "42"]}`},
		"prod preemption.mode= cpu=burst":  {"hard\n    preemptible: false\n    preemption: {threshold: 1, timeout: 0s, min_timeout: never, mode: requeue}", "burst\n    preemptible: false\n    preemption: {threshold: 1, timeout: 0s, min_timeout: never}"},
		"root preemption.timeout=never":    {"timeout: 1d", "timeout: never"},
		"prod.new weight=2":                {"policy: fifo\n", "policy: fifo\n      new: {weight: 2}\n"},
		"prod admission.max_queued=9":      {"max_queued: 0", "max_queued: 9"},
		"prod.nightly max_running_jobs=10": {"max_running_jobs: 4", "max_running_jobs: 10"},
	} {
		words := strings.Split(edit, " ")
		next, err := c.SetPool(words[0], words[1:]...)
		if err != nil {
			t.Errorf("%s: %v", edit, err)
		} else if diff := cmp.Diff(strings.Replace(full(t), change[0], change[1], 1), string(next.Marshal())); diff != "" {
			t.Errorf("%s: %s", edit, diff)
		}
	}
	if string(c.Marshal()) != full(t) {
		t.Error("an edit changed the original")
	}
}

func TestBadEditsNameTheCause(t *testing.T) {
	c := parse(t, full(t))
	for edit, want := range map[string]string{
		"low wieght=1":       `pools.low: unknown key "wieght"; did you mean "weight"?`,
		"low max.vcore=":     `did you mean "vcores"?`,
		"low weight":         "write KEY=VALUE",
		"low weight=x":       "not a number",
		"low weight.a=1":     "expected a number",
		"low max={":          "not valid YAML",
		"low min.vcores=95%": "above its max",
		"low pools={}":       "name the pool itself",
		"prd.a weight=1":     "did you mean root.prod?",
		"low.a weight=1":     "placement rule 5",
		"prod. weight=1":     "cannot be empty",
	} {
		words := strings.Fields(edit)
		_, err := c.SetPool(words[0], words[1:]...)
		wantError(t, edit, err, want)
	}
}

func TestRemovePool(t *testing.T) {
	c := parse(t, full(t))
	next, err := c.RemovePool("prod")
	if err != nil {
		t.Fatal(err)
	}
	if got := Removed(c, next); !slices.Equal(got, []string{"root.prod", "root.prod.reports", "root.prod.nightly"}) {
		t.Errorf("removed %v", got)
	}
	if strings.Contains(string(next.Marshal()), "prod") {
		t.Errorf("the pool is still named in\n%s", next.Marshal())
	}
	_, err = c.RemovePool("low")
	wantError(t, "low", err, "placement rule 5")
	_, err = c.RemovePool("root")
	wantError(t, "root", err, "cannot be removed")
	if _, err = c.RemovePool("prd"); !errors.Is(err, placement.ErrUnknownPool) {
		t.Errorf("prd: got %v", err)
	}
}

func TestAnEmptiedParentTakesNoJobs(t *testing.T) {
	next, err := parse(t, "pools: {a: {pools: {b: {}}}, c: {}}").RemovePool("a.b")
	if err != nil || next.Base().Pools.Find("a").IsLeaf() {
		t.Errorf("a became a leaf, or: %v", err)
	}
}

func TestDefaultRulesFollowThePools(t *testing.T) {
	next, err := Default().RemovePool("low")
	if err != nil || len(next.Base().Placement) != 2 {
		t.Errorf("low is still the last resort, or: %v", err)
	}
}

func TestTheEnginePoolIsAddedOnce(t *testing.T) {
	c, err := Default().RemovePool(EnginePool)
	for range 2 {
		if err != nil {
			t.Fatal(err)
		}
		c, err = c.WithEnginePool()
	}
	if diff := cmp.Diff(string(Default().Marshal()), string(c.Marshal())); diff != "" {
		t.Error(diff)
	}
}
