package simulate

import (
	"bytes"
	"compress/gzip"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/allot/allot/pools"
)

func smallTrace(t testing.TB) string {
	data, err := os.ReadFile("testdata/small.swf")
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestATraceRunsEveryJobOnceAndWhole(t *testing.T) {
	result := checked(t, load(t, smallTrace(t), Options{}))
	expect(t, result, fields{
		"1.user": "user1", "1.pool": "root.default", "6.user": "unknown",
		"3.started_s": 20, // it asked for less time than job 1 has left
		"2.started_s": 100, "2.finished_s": 160, "2.state": "succeeded",
		"6.started_s":  160, // it would have fitted, but asked for too long
		"4.finished_s": 200,
	})
	got := result.Summary
	if got.Total.VCoreSeconds != 600+480+100+80 || got.Total.Jobs != 5 || got.Skipped != 1 || got.Capacity.VCores != 8 {
		t.Errorf("got %+v", got)
	}
	want := []Service{
		{MeanWait: (90 + 80) / 5, P95Wait: 90, MeanSlowdown: (3 + 150.0/60 + 120.0/40) / 5},
		{MeanWait: (110 + 100) / 5, P95Wait: 110, MeanSlowdown: rounded((3 + 170.0/60 + 140.0/40) / 5)},
	}
	if diff := cmp.Diff(want, []Service{got.Total.Service, *got.Recorded}); diff != "" {
		t.Error(diff)
	}
}

func TestATraceReadsTheSameHoweverItWasSaved(t *testing.T) {
	text := smallTrace(t)
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	if _, err := packer.Write([]byte(text)); err != nil || packer.Close() != nil {
		t.Fatal(err)
	}
	want := checked(t, load(t, text, Options{}))
	for name, variant := range map[string]string{
		"gzipped":     packed.String(),
		"Windows":     "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"),
		"old Mac":     strings.ReplaceAll(text, "\n", "\r"),
		"tabs":        strings.ReplaceAll(text, " ", "\t"),
		"blank lines": "\n" + strings.TrimSpace(strings.ReplaceAll(text, "\n", "\n\n")),
		"nodes only":  strings.NewReplacer("MaxNodes: 2", "MaxNodes: 8 (thin)", "MaxProcs: 8", "MaxProcs: -1").Replace(text),
		"parts":       "; Preemption: Double\n" + text + "1 0 0 60 6 -1 -1 6 120 -1 2 1 1 -1 -1 -1 -1 -1 ; the first part\n",
	} {
		if diff := cmp.Diff(want, checked(t, load(t, variant, Options{}))); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestATracesMachineCanBeResized(t *testing.T) {
	expect(t, checked(t, load(t, smallTrace(t), Options{Scale: 2})), fields{"2.started_s": 10})
	expect(t, checked(t, load(t, smallTrace(t), Options{VCores: 6 * pools.VCore})), fields{"2.state": "rejected", "1.started_s": 0})
}

func TestMappedGroupsPreemptButKillNothing(t *testing.T) {
	result := checked(t, load(t, smallTrace(t), Options{Pools: map[string]string{"2": "high", AnyGroup: "medium"}}))
	expect(t, result, fields{"1.pool": "root.medium", "2.pool": "root.high", "2.started_s": 10, "1.state": "succeeded"})
	if got := result.Summary.Total; got.Preemptions == 0 || got.Kills > 0 {
		t.Errorf("got %+v", got)
	}
}

func TestBadTracesSayWhereAndWhy(t *testing.T) {
	const header, rest = "; MaxProcs: 4\n", " -1 -1 -1 -1 -1 1 1 1 -1 -1 -1 -1 -1\n"
	const good = header + "1 0 0 5 2" + rest
	for _, c := range []struct {
		text string
		o    Options
		want string
	}{
		{text: header, want: "no job in it ran"},
		{text: "1 0 0 5 2" + rest, want: "pass --vcores"},
		{text: good + "2 0 0 5", want: "test:3: a job has 18 numbers"},
		{text: header + "1 0 0 5,5 2" + rest, want: `test:2: field 4 is "5,5"`},
		{text: header + "1 0 0 NaN 2" + rest, want: `field 4 is "NaN"`},
		{text: header + "1 -1 0 5 2" + rest, want: "the submit time, is negative"},
		{text: header + "1 0 0 1e300 2" + rest, want: "over 100 years"},
		{text: header + "1 0 0 5 1e18" + rest, want: "processors"},
		{good, Options{Pools: map[string]string{"7": "low"}}, `no job is of group "group7"`},
		{good, Options{Pools: map[string]string{"1": "hihg"}}, "root.high"},
		{good, Options{Pools: map[string]string{"1": "root"}}, "--map group1"},
		{good, Options{Scale: 1e12}, "make it smaller"},
		{oneNode, Options{VCores: 1}, "--vcores is for a trace"},
	} {
		if _, err := Parse("test", []byte(c.text), c.o); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: got %v, want %q", c.text, err, c.want)
		}
	}
}

func FuzzAnyFileIsReadOrRefused(f *testing.F) {
	f.Add(smallTrace(f))
	f.Add(contested("runs: 50s"))
	f.Fuzz(func(t *testing.T, text string) {
		w, err := Parse("test", []byte(text), Options{})
		if err != nil {
			return
		}
		r := newRun(w)
		for steps := 0; steps < 100 && r.step(); steps++ {
			if err := r.state.Check(); err != nil {
				t.Fatal(err)
			}
		}
	})
}
