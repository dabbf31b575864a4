package yarn_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/allot/allot/internal/config"
	"github.com/allot/allot/internal/yarn"
	"github.com/allot/allot/placement"
)

func allocations(body string) string { return "<allocations>\n" + body + "\n</allocations>" }

func queue(body string) string { return `<queue name="a">` + body + "</queue>" }

func rules(body string) string { return "<queuePlacementPolicy>" + body + "</queuePlacementPolicy>" }

func TestAWholeImport(t *testing.T) {
	c, err := config.Import("testdata/fair-scheduler.xml", "testdata/yarn-site.xml")
	if err != nil {
		t.Fatal(err)
	}
	const want = `preemption: {enabled: true, utilization_threshold: 0.6, grace: 20s}
root:
  preemption: {threshold: 0.6, timeout: 10m}
  administer: {groups: [ops]}
pools:
  etl:
    weight: 2.5
    min: {vcores: 2, memory: 4GiB}
    max: {vcores: 25%, memory: 50%}
    policy: fifo
    preemptible: false
    preemption: {min_timeout: 30s}
    submit: {users: [ann, bo], groups: [data]}
  people:
    child_max: {vcores: 4, memory: 8GiB}
    max_running_jobs: 50
    submit: everyone
    parent: true
placement:
  - {rule: specified, fall_through: true}
  - {rule: nested_user, parent: {rule: default, pool: people}}
each_user: {max_running_jobs: 5}
users:
  ann: {max_running_jobs: 30}
`
	var places []string
	for _, note := range c.Notes() {
		places = append(places, fmt.Sprint(strings.TrimPrefix(note.File, "testdata/"), ":", note.Line))
	}
	wantPlaces := []string{"fair-scheduler.xml:15", "fair-scheduler.xml:28", "yarn-site.xml:6", "yarn-site.xml:7"}
	if diff := cmp.Diff(want, string(c.Marshal())) + cmp.Diff(wantPlaces, places); diff != "" {
		t.Error(diff)
	}
}

func TestResourceSpellings(t *testing.T) {
	const both, refused = "{vcores: 2, memory: 1GiB}", ""
	for text, want := range map[string]string{
		"1024 mb, 2 vcores": both, "2vcores,1024MB": both, "1024 mb 2 vcores": both, "1024.9 mb,\r\n 2.5 vcores": both,
		"vcores=2, memory-mb=1024": both, "vcores = 2": "{vcores: 2}", "vcores=2,yarn.io/gpu=1": "{vcores: 2, gpus: 1}",
		"12.5 %": "{vcores: 12.5%, memory: 12.5%}", "150%": "{vcores: 150%, memory: 150%}", "vcores=25%": "{vcores: 25%}",
		"50% memory, 25% cpu": "{vcores: 25%, memory: 50%}", "vcores=25%, memory-mb=50%": "{vcores: 25%, memory: 50%}",

		"": refused, "1024 mb": refused, "1024": refused, "1 gb, 2 vcores": refused, "1024 mb, 1 vcore": refused,
		"1 mb, 1 vcores, 1 gpu": refused, "-1 mb, 1 vcores": refused, "2147483648 mb, 1 vcores": refused, "1,024 mb, 1 vcores": refused,
		"memory=1024": refused, "VCORES=2": refused, "memory-mb=1Gi": refused, "vcores=1.5": refused, "50% memory": refused,
		"50% memory, 25% vcores": refused, "vcores=2, memory-mb=50%": refused, "50% memory, 2 cpu": refused,
	} {
		c, err := config.Parse("f.xml", []byte(allocations(queue("<maxResources>"+text+"</maxResources>"))))
		switch {
		case want == refused && (err == nil || !strings.HasPrefix(err.Error(), "f.xml:2: <maxResources>")):
			t.Errorf("%q: got %v, want a refusal with its line", text, err)
		case want != refused && (err != nil || !strings.Contains(string(c.Marshal()), "max: "+want)):
			t.Errorf("%q does not give %s: %v", text, want, err)
		}
	}
}

func TestTrapsAreNotedWithTheirLine(t *testing.T) {
	root := func(body string) string { return `<queue name="root">` + body + "</queue>" }
	for _, c := range []struct{ xml, note, yaml string }{
		{root(""), "leaves the root open", "root: {submit: everyone}"},
		{root("<aclSubmitApps>ann</aclSubmitApps>"), "still leaves the root open", "root: {submit: everyone}"},
		{`<queue name="Root">` + queue("") + "</queue>", "taken for the root", "pools:\n  a: {}"},
		{queue("<aclAdministerApps>*</aclAdministerApps>"), "anybody may read and cancel", "administer: everyone"},
		{queue("<aclSubmitApps>a, b</aclSubmitApps>"), "names user a and group b", "{users: [a], groups: [b]}"},
		{queue("<aclSubmitApps>\n  ann\n</aclSubmitApps>"), "is indented", "{groups: [ann]}"},
		{queue("<aclSubmitApps>a,*</aclSubmitApps>"), "nobody has", "{users: [a]}"},
		{queue("<aclSubmitApps/>"), "name nobody", "a: {}"},
		{queue("<wieght>2</wieght>"), `did you mean "weight"?`, "a: {}"},
		{queue("<weight>-2</weight>"), "negative", "weight: 0"},
		{queue("<weight>2</weight>") + queue("<weight>3</weight>"), "merged", "a: {weight: 3}"},
		{queue("<allowPreemptionFrom>yes</allowPreemptionFrom>"), "means false", "preemptible: false"},
		{queue("<minResources>vcores=10%</minResources>"), "silently meant 0", "min: {vcores: 10%}"},
		{queue("<minResources>vcores=4</minResources><maxResources>vcores=2</maxResources>"), "raised", "max: {vcores: 4}"},
		{queue("<schedulingPolicy>drf</schedulingPolicy>"), "silently left this pool out", "a: {}"},
		{queue("<schedulingPolicy>fair</schedulingPolicy>"), "weighed only memory", "a: {}"},
		{queue("<schedulingPolicy>fifo</schedulingPolicy>" + queue("")), "holds pools", "a: {}"},
		{queue("<reservation/>"), "no reservations", "parent: true"},
		{queue(rules("")), "belongs directly in <allocations>", "{rule: user}"},
		{queue("<fairSharePreemptionThreshold>2</fairSharePreemptionThreshold>"), "not a fraction", "threshold: 1"},
		{queue("<fairSharePreemptionTimeout>9223372036854775807</fairSharePreemptionTimeout>"), "--yarn-site", "timeout: never"},
		{queue("") + "<queueMaxAppsDefault>3</queueMaxAppsDefault>", "whole cluster", "everyone}\npools:\n  a: {max_running_jobs: 3}"},
		{"<queueMaxResourcesDefault>vcores=3</queueMaxResourcesDefault>", "whole cluster", "root:\n  child_max: {vcores: 3}"},
		{queue("") + "<defaultQueueSchedulingPolicy>fifo</defaultQueueSchedulingPolicy>", "YARN refuses", "policy: fifo"},
		{rules(`<rule name="user"/><rule name="reject"/>`), "never reached", "- {rule: user}\n"},
		{rules(`<rule name="default" create="false"/>`), "never matches", "- {rule: reject}"},
		{rules(`<rule name="nestedUserQueue"><rule name="primaryGroup"/></rule><rule name="reject"/>`), "3.3", "- {rule: reject}"},
	} {
		imported, _ := convert(t, allocations(c.xml))
		noted := slices.ContainsFunc(imported.Notes(), func(w config.Warning) bool { return w.Line == 2 && strings.Contains(w.Text, c.note) })
		if !noted || !strings.Contains(string(imported.Marshal()), c.yaml) {
			t.Errorf("%s: want the note %q and %q; got %v\n%s", c.xml, c.note, c.yaml, imported.Notes(), imported.Marshal())
		}
	}
}

func TestBadFilesNameTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"<allocations>\n<queue name=":                     "f.xml:2: not valid XML",
		"<!-- nothing -->":                                "no <allocations> element",
		"<configuration/>":                                "where <allocations> is expected",
		"<allocations/><queue/>":                          "after the end",
		strings.Repeat("<queue>", 100):                    "nested more than",
		allocations(`<queue name="a.b"/>`):                "cannot hold a dot",
		allocations(`<queue/>`):                           "cannot be empty",
		allocations(`<queue name="root"/>` + queue("")):   "another queue beside it",
		allocations(queue("<weight>NaN</weight>")):        "not a number",
		allocations(queue("<weight>1e30</weight>")):       `f.xml:2: <queue name="a"> is refused`,
		allocations(queue("<maxRunningApps/>")):           "whole number",
		allocations(rules(`<rule name="primarygroup"/>`)): `did you mean "primaryGroup"?`,
		allocations(rules(`<rule name="nestedUserQueue"><rule name="user"/></rule>`)): "names no parent",
	} {
		if _, err := config.Parse("f.xml", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: got %v, want %q", text, err, want)
		}
	}
}

func TestSiteSettings(t *testing.T) {
	site := `<configuration>
		<property><name>yarn.scheduler.fair.allow-undeclared-pools</name><value>false</value></property>
		<property><name>yarn.scheduler.fair.user-as-default-queue</name><value> FALSE </value></property>
		<property><name>yarn.admin.acl</name><value> ops</value></property></configuration>`
	body := allocations(queue("<minSharePreemptionTimeout>5</minSharePreemptionTimeout>"))
	policy, _, err := yarn.Import(yarn.File{Data: []byte(body)}, &yarn.File{Data: []byte(site)})
	want := []placement.Rule{{Kind: placement.Specified, FallThrough: true}, {Kind: placement.Default, Pool: "default", Create: true}}
	if err != nil || !slices.Equal(policy.Placement, want) || policy.Preemption.Enabled || policy.Admins.String() != "group ops" {
		t.Errorf("got %+v, %v", policy, err)
	}
}
