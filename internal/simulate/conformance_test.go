package simulate

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"strings"
	"testing"

	"github.com/allot/allot/client"
)

func load(t testing.TB, text string, o Options) *Workload {
	t.Helper()
	w, err := Parse("test", []byte(text), o)
	if err != nil {
		t.Fatal(err)
	}
	return w
}

// playOut takes a run to its end, and recounts the scheduler's books after every step.
func playOut(t testing.TB, r *run) {
	t.Helper()
	for r.step() {
		if err := r.state.Check(); err != nil {
			t.Fatalf("at %v s: %v", *seconds(r.now), err)
		}
	}
}

func checked(t testing.TB, w *Workload) *Result {
	t.Helper()
	r := newRun(w)
	playOut(t, r)
	return r.result()
}

func convert[T any](t testing.TB, from any) (to T) {
	t.Helper()
	data, err := json.Marshal(from)
	if err == nil {
		err = json.Unmarshal(data, &to)
	}
	if err != nil {
		t.Fatal(err)
	}
	return to
}

// fields maps "job.field" to its value in JSON, or to a list of the least and the most that it may be.
type fields map[string]any

func expect(t *testing.T, result *Result, want fields) {
	t.Helper()
	jobs := map[string]fields{}
	for _, job := range result.Jobs {
		jobs[job.Name] = convert[fields](t, job)
	}
	for key, want := range convert[fields](t, want) {
		name, field, _ := strings.Cut(key, ".")
		got, present := jobs[name][field]
		if bounds, isRange := want.([]any); isRange {
			if number, ok := got.(float64); ok && bounds[0].(float64) <= number && number <= bounds[1].(float64) {
				continue
			}
		} else if present && got == want {
			continue
		}
		t.Errorf("%s is %v, want %v", key, got, want)
	}
}

func eachCase[T any](t *testing.T, file string, check func(*testing.T, T)) {
	data, err := os.ReadFile("testdata/" + file)
	if err != nil || len(data) == 0 {
		t.Fatalf("no cases in %s: %v", file, err)
	}
	for line := range strings.Lines(string(data)) {
		t.Run(convert[struct{ Name string }](t, json.RawMessage(line)).Name, func(t *testing.T) {
			check(t, convert[T](t, json.RawMessage(line)))
		})
	}
}

func TestScenariosFollowTheRules(t *testing.T) {
	type scenarioCase struct {
		Scenario json.RawMessage
		Expect   fields
	}
	eachCase(t, "scenarios.jsonl", func(t *testing.T, c scenarioCase) {
		expect(t, checked(t, load(t, string(c.Scenario), Options{})), c.Expect)
	})
}

type sharesCase struct {
	Capacity client.Resources
	Pools    []struct {
		Name     string
		Weight   float64
		Min, Max *client.Resources
	}
	Steady map[string]client.Resources
}

func (c sharesCase) scenario(t *testing.T) string {
	amounts := func(r client.Resources) fields {
		return fields{"vcores": r.VCores, "memory": fmt.Sprint(r.MemoryMB, "MiB")}
	}
	root := fields{"placement": []fields{{"rule": "specified"}}}
	declared := map[string]fields{"root": root}
	for _, p := range c.Pools {
		pool := fields{"weight": p.Weight}
		for key, limit := range map[string]*client.Resources{"min": p.Min, "max": p.Max} {
			if limit != nil {
				pool[key] = amounts(*limit)
			}
		}
		dot := strings.LastIndexByte(p.Name, '.')
		parent := declared[p.Name[:dot]]
		if parent["pools"] == nil {
			parent["pools"] = fields{}
		}
		parent["pools"].(fields)[p.Name[dot+1:]], declared[p.Name] = pool, pool
	}
	node := amounts(client.Resources{VCores: max(c.Capacity.VCores, 1), MemoryMB: max(c.Capacity.MemoryMB, 1)})
	return string(convert[json.RawMessage](t, fields{"config": root, "nodes": []fields{node}}))
}

func TestSteadySharesEqualHadoops(t *testing.T) {
	eachCase(t, "shares.jsonl", func(t *testing.T, c sharesCase) {
		got := map[string]client.Resources{}
		for _, pool := range checked(t, load(t, c.scenario(t), Options{})).Pools {
			got[pool.Name] = pool.SteadyShare
		}
		// Hadoop counts in whole units, and with 24 bits of precision.
		differs := func(got, want, capacity float64) bool { return capacity > 0 && math.Abs(got-want) > 3+capacity/(1<<24) }
		for name, want := range c.Steady {
			share, shown := got[name]
			if !shown || differs(share.VCores, want.VCores, c.Capacity.VCores) ||
				differs(float64(share.MemoryMB), float64(want.MemoryMB), float64(c.Capacity.MemoryMB)) {
				t.Errorf("%s has %+v, and in Hadoop %+v", name, share, want)
			}
		}
	})
}
