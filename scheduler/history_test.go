package scheduler_test

import (
	"flag"
	"fmt"
	"os"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/allot/allot/pools"
	"github.com/allot/allot/scheduler"
)

// TestMain fixes the seed, so that a failure always repeats. Flags on the command line still win.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "200", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

// history is a cluster and all that happens to it.
type history struct {
	config   scheduler.Config
	nodes    []scheduler.Node
	instants []instant
}

// GoString keeps a failing test's output to the story that the world logs.
func (history) GoString() string { return "history" }

type instant struct {
	after  time.Duration
	events []event
}

type eventKind int

const (
	submit eventKind = iota
	exit
	obey // an attempt that was told to stop exits
	cancel
	// These upset a running cluster, and the naive scheduler does not know them.
	move
	configure
	setNode
	removeNode
	restart
)

type event struct {
	kind    eventKind
	which   int // of the pools, jobs, attempts or nodes that there are at the time
	where   int
	job     scheduler.Job
	outcome scheduler.JobState
	config  scheduler.Config
	node    scheduler.Node
}

// dice draws evenly. Rapid's own integers favour the small, which would leave most clusters idle.
type dice struct{ *rapid.T }

func (d dice) below(n int) int {
	roll := 0
	for range 6 {
		roll *= 2
		if rapid.Bool().Draw(d.T, "") {
			roll++
		}
	}
	return roll % n
}

func pick[T any](d dice, options ...T) T { return options[d.below(len(options))] }

type scope struct {
	nodes   int
	preempt bool
	upsets  bool
	sizes   int // distinct sizes of memory beyond the round ones
}

func histories(sc scope) *rapid.Generator[history] {
	return rapid.Custom(func(t *rapid.T) history {
		d := dice{t}
		h := history{config: drawConfig(d, sc)}
		for i := range 1 + d.below(sc.nodes) {
			h.nodes = append(h.nodes, drawNode(d, i))
		}
		for range 1 + d.below(40) {
			h.instants = append(h.instants, rapid.Custom(func(t *rapid.T) instant { return drawInstant(dice{t}, sc) }).Draw(t, ""))
		}
		return h
	})
}

func drawInstant(d dice, sc scope) instant {
	in := instant{after: pick[time.Duration](d, 1, 1, 0, 3, 10, 60, 400, 100_000) * time.Second}
	for range pick(d, 1, 1, 2, 3, 1+sc.sizes/8) {
		e := event{kind: pick(d, submit, submit, submit, submit, exit, exit, exit, obey, obey, cancel), which: d.below(64), where: d.below(64)}
		if sc.upsets && d.below(6) == 5 {
			e.kind = pick(d, move, move, configure, setNode, removeNode, restart)
		}
		switch e.kind {
		case submit:
			e.job = drawJob(d, sc)
		case exit:
			e.outcome = pick(d, scheduler.Succeeded, scheduler.Succeeded, scheduler.Failed, scheduler.OutOfMemory, scheduler.Lost)
		case configure:
			e.config = drawConfig(d, sc)
		case setNode:
			e.node = drawNode(d, e.which%sc.nodes)
			e.node.Draining = d.below(4) == 3
		default:
		}
		in.events = append(in.events, e)
	}
	return in
}

func drawNode(d dice, i int) scheduler.Node {
	n := scheduler.Node{Name: fmt.Sprint("n", i), VCores: pick[int64](d, 8, 4, 16) * pools.VCore, Memory: pick[int64](d, 32, 16, 64) * pools.GiB}
	for g := range pick(d, 0, 0, 0, 2) {
		n.GPUs = append(n.GPUs, fmt.Sprint(n.Name, "-gpu", g))
	}
	return n
}

func drawJob(d dice, sc scope) scheduler.Job {
	j := scheduler.Job{
		User:  pick(d, "u", "v", "w"),
		Tasks: pick(d, 1, 1, 2, 5, 12),
		Slot: pools.Resources{
			VCores: pick[int64](d, 1000, 1000, 1000, 2000, 500, 3000, 4000, 8000),
			Memory: pick[int64](d, 1, 1, 1, 2, 4, 12) * pools.GiB,
			GPUs:   pick[int64](d, 0, 0, 0, 0, 0, 0, 0, pools.GPU),
		},
		Limit:    pick[time.Duration](d, 0, 0, 20, 100, 1000) * time.Second,
		Retries:  pick(d, 0, 0, 1),
		Priority: pick(d, 0, 0, 0, 1, -1),
		Mode:     pick[pools.Mode](d, "", "", "", "", "", pools.Suspend, pools.Requeue, pools.Fail),
	}
	if sc.sizes > 0 {
		j.Slot.Memory += int64(d.below(sc.sizes)) * 37
	}
	j.Attached = j.Tasks == 1 && d.below(4) == 3
	return j
}

func drawConfig(d dice, sc scope) scheduler.Config {
	root := drawSpec(d, "", 0)
	tree, err := pools.NewTree(root)
	if err != nil {
		d.Fatal(err)
	}
	return scheduler.Config{
		Pools:      tree,
		Preemption: scheduler.Preemption{Enabled: sc.preempt, Utilization: pick(d, 0.7, 0.7, 0), Grace: 15 * time.Second},
		EachUser:   pools.JobLimits{Running: pick(d, nil, nil, nil, nil, new(3))},
	}
}

func drawSpec(d dice, name string, depth int) pools.Spec {
	spec := pools.Spec{
		Name:       name,
		Threshold:  pick(d, nil, new(1.0), new(1.0), new(0.8)),
		Timeout:    pick(d, new(time.Duration(0)), new(time.Duration(0)), new(30*time.Second), nil),
		MinTimeout: pick(d, nil, new(time.Duration(0)), new(20*time.Second)),
	}
	if depth > 0 {
		spec.Weight = new(pick(d, 1.0, 1, 2, 3, 5, 15, 0.1, 0))
		spec.Protected = d.below(8) == 7
		spec.Mode = pick[pools.Mode](d, "", "", "", "", "", pools.Suspend, pools.Requeue, pools.Fail)
		spec.Jobs.Running = pick(d, nil, nil, nil, nil, nil, nil, nil, new(2))
		spec.Min[pools.VCores] = pick(d, pools.Limit{}, pools.Limit{}, pools.Limit{}, pools.Amount(3*pools.VCore))
		spec.Min[pools.Memory] = pick(d, pools.Limit{}, pools.Limit{}, pools.Limit{}, pools.Limit{}, pools.Limit{}, pools.Amount(6*pools.GiB))
		spec.Max[pools.VCores] = pick(d, pools.Limit{}, pools.Limit{}, pools.Limit{}, pools.Percent(60), pools.Amount(6*pools.VCore))
		spec.Max[pools.Memory] = pick(d, pools.Limit{}, pools.Limit{}, pools.Limit{}, pools.Limit{}, pools.Percent(50), pools.Amount(14*pools.GiB))
	}
	if depth == 0 || depth < 3 && d.below(4) == 3 {
		for i := range 1 + d.below(3) {
			spec.Pools = append(spec.Pools, drawSpec(d, string(rune('a'+i)), depth+1))
		}
	} else {
		spec.Policy = pick[pools.Policy](d, "", "", "", "", pools.FIFO)
	}
	return spec
}

func leaves(cfg scheduler.Config) (names []string) {
	for p := range cfg.Pools.All() {
		if p.IsLeaf() {
			names = append(names, p.Name)
		}
	}
	return names
}
