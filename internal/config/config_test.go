package config

import (
	"bytes"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/allot/allot/acl"
	"github.com/allot/allot/internal/yamlfile"
	"github.com/allot/allot/pools"
)

func parse(t *testing.T, text string) *Config {
	t.Helper()
	c, err := Parse("f.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// full returns a file that has every key, as Marshal writes it.
func full(t testing.TB) string {
	t.Helper()
	data, err := os.ReadFile("testdata/full.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func wantError(t *testing.T, of any, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("%q: got %v, want an error with %q", of, err, want)
	}
}

func TestEveryKeyIsRead(t *testing.T) {
	c := parse(t, full(t))
	base := c.Base()
	prod := base.Pools.Find("prod").Spec
	prod.Pools = nil
	want := pools.Spec{
		Name: "prod", Weight: new(15.5), Protected: true, CPU: pools.Hard,
		Min:       pools.Limits{pools.Amount(8500), pools.Amount(32 * pools.GiB), pools.Amount(pools.GPU)},
		Threshold: new(1.0), Timeout: new(time.Duration(0)), MinTimeout: new(pools.Forever), Mode: pools.Requeue,
		Submit:     acl.List{Users: []string{"etl", "007"}, Groups: []string{"domain users"}},
		Administer: acl.List{Groups: []string{"managers"}},
	}
	admission := Admission{new(3), new(0), new(time.Minute), new(5 * time.Minute), new(int64(512))}
	diff := cmp.Diff(want, prod) + cmp.Diff(admission, c.Admission("prod")) +
		cmp.Diff(pools.JobLimits{Running: new(noJobLimit), Waiting: new(5)}, base.Users["no"])
	if diff != "" || base.Preemption.Enabled || base.Preemption.Grace != 10*time.Minute || *base.EachUser.Running != 20 {
		t.Errorf("got %+v\n%s", base, diff)
	}
}

func TestWhatIsWrittenReadsBack(t *testing.T) {
	c := parse(t, full(t))
	if diff := cmp.Diff(full(t), string(c.Marshal())); diff != "" {
		t.Error(diff)
	}
	data, err := json.Marshal(c)
	if err != nil {
		t.Fatal(err)
	}
	var back Config
	if err := json.Unmarshal(data, &back); err != nil || string(back.Marshal()) != full(t) {
		t.Errorf("%s reads back as %v", data, err)
	}
}

func TestWhatIsLeftOutKeepsItsDefault(t *testing.T) {
	c := parse(t, "admins: {users: 1001}\npreemption: {enabled: no, utilization_threshold: 70%}")
	want := "admins: {users: [\"1001\"]}\n" + strings.Replace(string(Default().Marshal()), "enabled: true", "enabled: false", 1)
	if diff := cmp.Diff(want, string(c.Marshal())); diff != "" {
		t.Error(diff)
	}
	c = parse(t, "root: {submit: everyone}\npools:\n  2024:\n")
	if result, err := c.Base().Place(acl.Identity{User: "ann"}, ""); err != nil || result.Pool.Name != "root.2024" {
		t.Errorf("with one pool and no rules: %v, %v", result.Pool, err)
	}
}

func TestAnEmbeddedConfigurationGivesTheOuterLine(t *testing.T) {
	root, err := yamlfile.Parse("scenario", []byte("until: 1m\nconfig:\n  pool: {}"))
	if err != nil {
		t.Fatal(err)
	}
	_, err = FromNode(root.Get("config"))
	wantError(t, "pool", err, `scenario:3: config: unknown key "pool"; did you mean "pools"?`)
}

func TestBadFilesNameTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"hello":                                          "expected keys and values",
		"pools:":                                         "pools: has no value",
		"pools: {}":                                      "every job would be refused",
		"pools: [a]":                                     "found a list",
		"pools:\n  a:\n    wieght: 1":                    `f.yaml:3: pools.a: unknown key "wieght"; did you mean "weight"?`,
		"pools:\n  a:\n    weight: -1":                   `f.yaml:3: pool "root.a": weight is -1`,
		"pools:\n  a:\n    weight: 1,5":                  "use a point",
		"pools: {a.b: {}}":                               "nest the pools",
		"pools: {root: {pools: {a: {}}}}":                "beneath the root already",
		"pools: {a: {max: 8}}":                           "must be a percentage, or amounts",
		"pools: {a: {max: {memory: 4096}}}":              "4096M for MiB",
		"pools: {a: {max: {gpus: 0.5}}}":                 "not a whole number",
		"pools: {a: {min: unlimited}}":                   "cannot be unlimited",
		"pools: {a: {min: 60%, max: 50%}}":               "above its max",
		"pools: {a: {submit: ann}}":                      "must be everyone, nobody, or names",
		"pools: {a: {submit: {users: [\"*\"]}}}":         "not a wildcard",
		"pools:\n a:\n  submit:\n   users: a, b":         "in brackets",
		"pools: {a: {policy: fifo, pools: {b: {}}}}":     "holds pools",
		"pools: {a: {parent: false, pools: {b: {}}}}":    "is false, but",
		"pools: {a: {preemption: {mode: suspnd}}}":       `did you mean "suspend"?`,
		"pools: {a: {preemption: {timeout: 60}}}":        "60s for seconds",
		"pools: {a: {admission: {max_queued: -1}}}":      "cannot be negative",
		"preemption: {utilization_threshold: 70}":        "like 0.7 or 70%",
		"preemption: {timeout: 5s}":                      "is a setting of pools",
		"root: {weight: 2}":                              "means nothing on the root",
		"users: {\"*\": {max_running_jobs: 1}}":          "each_user",
		"placement: []":                                  "has no rules",
		"placement: [{rule: primaryGroup}]":              `did you mean "primary_group"?`,
		"placement:\n- user\n- rule: default\n  pool: l": `f.yaml:4: placement rule 2: pool is "root.l", which is not declared (did you mean root.low?)`,
		strings.Repeat("#", MaxFileSize<<20+1):           "larger than the limit",
	} {
		_, err := Parse("f.yaml", []byte(text))
		wantError(t, text[:min(len(text), 60)], err, want)
	}
}

func TestWarnings(t *testing.T) {
	cluster := pools.Resources{VCores: 2 * pools.VCore, Memory: 4 * pools.GiB}
	if got := Default().Warnings(cluster); len(got) > 0 {
		t.Errorf("the default has warnings: %v", got)
	}
	got := parse(t, `pools:
  a: {max: {vcores: 8}}
  b:
    administer: everyone
    pools: {c: {submit: {users: [ann]}}}
placement: [user, specified]
schedule:
  time_zone: UTC
  sets: {night: {pools: {b: {max: {memory: 0}}}}}
  switches: [{at: "08:00", set: base}]`).Warnings(cluster)
	want := []string{
		`f.yaml:2: pool "root.a": max.vcores is 8 vcores, more than the cluster's`, `f.yaml:2: pool "root.a": takes jobs from admins only`,
		`f.yaml:4: pool "root.b": administer lets anybody`, `f.yaml:5: pool "root.b.c": submit keeps nobody out`,
		"f.yaml:6: placement rule 1 (user) decides for everybody", `f.yaml:9: set "night" is never in force`,
		`f.yaml:9: under set "night", pool "root.b": max.memory is 0`,
	}
	for i := range max(len(got), len(want)) {
		if len(got) != len(want) || !strings.HasPrefix(got[i].String(), want[i]) {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
}

// checkAnyInput fails if data is taken and yet does not read back, or is refused with text unfit for a terminal.
func checkAnyInput(t *testing.T, data []byte) {
	c, err := Parse("f", data)
	if err != nil {
		if strings.ContainsAny(err.Error(), "\x1b\n") {
			t.Fatalf("%q: %q", data, err)
		}
		return
	}
	c.Warnings(pools.Resources{VCores: pools.VCore, Memory: pools.GiB})
	if back, err := Parse("f", c.Marshal()); err != nil || !bytes.Equal(back.Marshal(), c.Marshal()) {
		t.Fatalf("%q is written as\n%s\nwhich does not read back: %v", data, c.Marshal(), err)
	}
}

func TestAFileCutShortAnywhereDoesNoHarm(t *testing.T) {
	data := []byte(full(t))
	for end := range data {
		checkAnyInput(t, data[:end])
	}
}

func FuzzParse(f *testing.F) {
	xml, err := os.ReadFile("../yarn/testdata/fair-scheduler.xml")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(xml)
	f.Add([]byte(full(f)))
	f.Add([]byte("pools:\n  a: &a {weight: !!int 1}\n  b:\n    <<: *a\n    cpu: >-\n      hard\n"))
	f.Fuzz(checkAnyInput)
}

func TestTheManualsExamplesAreValid(t *testing.T) {
	manual, err := os.ReadFile("../../docs/configuration.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, block := range strings.Split(string(manual), "```yaml\n")[1:] {
		example, _, _ := strings.Cut(block, "```")
		parse(t, example)
	}
	for _, key := range slices.Concat(poolKeys, poolPreemptionKeys, admissionKeys) {
		if !bytes.Contains(manual, []byte(key+"`")) && !bytes.Contains(manual, []byte("`"+key+".")) {
			t.Errorf("the manual does not explain %s", key)
		}
	}
}
