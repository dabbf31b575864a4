package simulate

import (
	"cmp"
	"fmt"
	"time"

	"github.com/allot/allot/acl"
	"github.com/allot/allot/internal/config"
	"github.com/allot/allot/internal/yamlfile"
	"github.com/allot/allot/pools"
	"github.com/allot/allot/scheduler"
)

// Limits on a scenario's cluster.
const (
	maxNodes = 200_000
	maxGPUs  = 2_000_000
)

// defaultStart is midnight before a Monday, so that a schedule's week begins with the run.
func defaultStart() time.Time { return time.Date(2024, time.January, 1, 0, 0, 0, 0, time.UTC) }

func readScenario(name string, data []byte) (*Workload, error) {
	if err := yamlfile.CheckSize(name, data, maxScenarioSize); err != nil {
		return nil, err
	}
	root, err := yamlfile.Parse(name, data)
	if err != nil {
		return nil, err
	}
	if root.Get("pools") != nil {
		root.Get("pools").Failf("this is a key of a configuration; put it under `config`, or pass its file with --config")
	}
	root.Only("config", "nodes", "start", "until", "jobs")
	w := &Workload{Start: defaultStart(), Until: scheduler.Never}
	if w.Config, err = config.FromNode(root.Get("config")); err != nil {
		return nil, err
	}
	if n := root.Get("start"); n != nil {
		w.Start = yamlfile.Value(n, "a date and time", parseStart)
	}
	if n := root.Get("until"); n != nil {
		w.Until = scheduler.Time(readDuration(n))
	}
	w.readNodes(root.Need("nodes"))
	for i, n := range root.Get("jobs").List() {
		w.Jobs = append(w.Jobs, readJob(n, i+1))
	}
	return w, root.Err()
}

func parseStart(text string) (time.Time, error) {
	start, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return start, fmt.Errorf("%.60q is not a date and time; write it like 2027-03-01T09:00:00+01:00", text)
	}
	return start, nil
}

func (w *Workload) readNodes(list *yamlfile.Node) {
	var vcores, memory, gpus float64
	for _, n := range list.List() {
		n.Only("count", "vcores", "memory", "gpus")
		size := readResources(n.Need("vcores"), n.Need("memory"), n.Get("gpus"))
		count := 1
		if n.Get("count") != nil {
			count = n.Get("count").Count()
		}
		vcores += float64(count) * float64(size.VCores)
		memory += float64(count) * float64(size.Memory)
		gpus += float64(count) * float64(size.GPUs/pools.GPU)
		if len(w.Nodes)+count > maxNodes || gpus > maxGPUs {
			n.Failf("the cluster comes to more than %d nodes or %d GPUs; make it smaller", maxNodes, maxGPUs)
		}
		if err := checkTotal(vcores, memory); err != nil {
			n.Failf("%v", err)
		}
		if n.Err() != nil {
			return
		}
		for range count {
			w.addNode(size)
		}
	}
	if len(w.Nodes) == 0 {
		list.Failf("there are none; add one, such as {vcores: 8, memory: 32GiB}")
	}
}

func readJob(n *yamlfile.Node, number int) Job {
	n.Only("name", "user", "groups", "queue", "at", "tasks", "vcores", "memory", "gpus", "runs", "time", "exit_delay",
		"priority", "preemption", "retries", "fails")
	asked := readResources(n.Get("vcores"), n.Get("memory"), n.Get("gpus"))
	job := Job{
		Name:  cmp.Or(n.Get("name").Text(), fmt.Sprint("job", number)),
		Owner: acl.Identity{User: cmp.Or(n.Get("user").Text(), "user"), Groups: n.Get("groups").Texts()},
		Queue: n.Get("queue").Text(),
		At:    scheduler.Time(readDuration(n.Get("at"))),
		Spec: scheduler.Job{
			Slot: scheduler.DefaultSlot(asked), Burst: asked.VCores == 0,
			Tasks:    max(aboveZero(n.Get("tasks"), (*yamlfile.Node).Count), 1),
			Limit:    aboveZero(n.Get("time"), readDuration),
			Retries:  n.Get("retries").Count(),
			Priority: n.Get("priority").Int(),
			Mode:     yamlfile.OneOf(n.Get("preemption"), pools.Auto, pools.Suspend, pools.Requeue, pools.Fail),
		},
		Runs:      []time.Duration{readDuration(n.Need("runs"))},
		ExitDelay: readDuration(n.Get("exit_delay")),
		Fails:     n.Get("fails").Count(),
	}
	if n.Get("groups") == nil {
		job.Owner.Groups = []string{job.Owner.User}
	}
	if job.Spec.Tasks > scheduler.MaxTasks {
		n.Get("tasks").Failf("is %d, but a job has at most %d; split it", job.Spec.Tasks, scheduler.MaxTasks)
	}
	return job
}

func readResources(vcores, memory, gpus *yamlfile.Node) pools.Resources {
	return pools.Resources{
		VCores: aboveZero(vcores, (*yamlfile.Node).VCores),
		Memory: aboveZero(memory, (*yamlfile.Node).Size),
		GPUs:   int64(gpus.Count()) * pools.GPU,
	}
}

func readDuration(n *yamlfile.Node) time.Duration {
	d := n.Duration()
	if d > horizon {
		n.Failf("is over 100 years; give less")
	}
	return d
}

// aboveZero refuses a 0, which would pass for a key that was left out.
func aboveZero[T ~int | ~int64](n *yamlfile.Node, read func(*yamlfile.Node) T) T {
	value := read(n)
	if value == 0 {
		n.Failf("must be above 0")
	}
	return value
}
