// Package simulate runs the real scheduler on virtual time: over a scenario, over a trace in the
// Standard Workload Format, over a server's history, or a little way ahead of a live server.
// Equal input gives equal results. Start reading at [Load], then [Run].
package simulate

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/allot/allot/acl"
	"github.com/allot/allot/internal/config"
	"github.com/allot/allot/internal/units"
	"github.com/allot/allot/internal/yamlfile"
	"github.com/allot/allot/placement"
	"github.com/allot/allot/pools"
	"github.com/allot/allot/scheduler"
)

// Limits on what is read.
const (
	maxTraceSize    = 256 // MiB, unpacked
	maxScenarioSize = 16  // MiB
	horizon         = 100 * 365 * 24 * time.Hour
)

// Workload is everything that a run needs. Its times count from its Start.
type Workload struct {
	Config *config.Config
	Start  time.Time      // matters only to a schedule
	Until  scheduler.Time // Never to run until nothing more can happen
	Nodes  []scheduler.Node
	Jobs   []Job // in any order

	IsLog   bool // it replays what once happened, and is not a scenario
	Skipped int  // jobs of the log that never ran
}

// Job is a submission, with how its tasks behave.
type Job struct {
	Name   string
	Owner  acl.Identity
	Queue  string // the pool asked for
	Pinned bool   // it lands in Queue, whatever the rules and access lists say
	At     scheduler.Time
	Spec   scheduler.Job // without ID, User and Pool

	Runs      []time.Duration // how long each task needs; the list repeats if it is short
	ExitDelay time.Duration   // from a stop signal until a task obeys
	Fails     int             // how many times each task fails before it succeeds

	Recorded *Timing // how it fared in a log, if that is known
}

// Timing is how long after its submission a job first started, and ended.
type Timing struct {
	Wait, Turnaround time.Duration
	Ended            bool
}

// Options change what a file or a history says. The zero Options change nothing.
type Options struct {
	Config *config.Config
	VCores int64             // of a trace's machine, in thousandths
	Scale  float64           // multiplies the vcores and memory of each node
	Pools  map[string]string // by group, or in a trace by its number: the pool that its jobs land in
}

// AnyGroup stands in [Options.Pools] for every group that is not named there.
const AnyGroup = "*"

// Load reads a scenario or a trace, which it tells apart by their content. Either may be gzipped.
func Load(path string, o Options) (*Workload, error) {
	data, err := yamlfile.ReadFile(path, maxTraceSize)
	if err != nil {
		return nil, err
	}
	return Parse(path, data, o)
}

// Parse is [Load] for a file that has been read. name is for errors.
func Parse(name string, data []byte, o Options) (*Workload, error) {
	data, err := unpack(name, data)
	if err != nil {
		return nil, err
	}
	if data = yamlfile.Decode(data); isTrace(data) {
		return readTrace(name, data, o)
	}
	w, err := readScenario(name, data)
	if err != nil {
		return nil, err
	}
	return w, w.apply(o)
}

func unpack(name string, data []byte) ([]byte, error) {
	if !bytes.HasPrefix(data, []byte("\x1f\x8b")) {
		return data, nil
	}
	unpacked, err := gzip.NewReader(bytes.NewReader(data))
	if err == nil {
		data, err = io.ReadAll(io.LimitReader(unpacked, maxTraceSize<<20+1))
	}
	if err != nil {
		return nil, &yamlfile.Error{File: name, Text: fmt.Sprintf("it cannot be unpacked (%v); is it cut short?", err)}
	}
	return data, yamlfile.CheckSize(name, data, maxTraceSize)
}

func (w *Workload) apply(o Options) error {
	if o.VCores > 0 {
		return errors.New("--vcores is for a trace; pass --scale to change the size of other nodes")
	}
	if w.Config = cmp.Or(o.Config, w.Config); w.Config == nil {
		w.Config = config.Default()
	}
	if o.Scale != 0 {
		if err := w.scale(o.Scale); err != nil {
			return err
		}
	}
	return w.pin(o.Pools)
}

// Capacity returns what the nodes add up to.
func (w *Workload) Capacity() (sum pools.Resources) {
	for _, node := range w.Nodes {
		sum = sum.Add(pools.Resources{VCores: node.VCores, Memory: node.Memory, GPUs: int64(len(node.GPUs)) * pools.GPU})
	}
	return sum
}

// addNode numbers a node of that size, and its GPUs.
func (w *Workload) addNode(size pools.Resources) {
	node := scheduler.Node{Name: fmt.Sprintf("node%06d", len(w.Nodes)+1), VCores: size.VCores, Memory: size.Memory}
	for i := range size.GPUs / pools.GPU {
		node.GPUs = append(node.GPUs, fmt.Sprintf("%s-gpu%d", node.Name, i))
	}
	w.Nodes = append(w.Nodes, node)
}

func (w *Workload) scale(factor float64) error {
	var vcores, memory float64
	for i := range w.Nodes {
		node := &w.Nodes[i]
		scaled := func(amount int64, total *float64) int64 {
			product := max(math.Round(float64(amount)*factor), 1)
			*total += product
			return int64(product)
		}
		node.VCores, node.Memory = scaled(node.VCores, &vcores), scaled(node.Memory, &memory)
	}
	return checkTotal(vcores, memory)
}

// checkTotal keeps a cluster within what the scheduler's arithmetic is made for.
func checkTotal(vcores, memory float64) error {
	if vcores > units.MaxVCores || memory > units.MaxSize {
		return fmt.Errorf("the cluster comes to more than %s vcores or %s; make it smaller",
			units.FormatVCores(units.MaxVCores), units.FormatSize(units.MaxSize))
	}
	return nil
}

// pin sends each job to the pool of the first of its groups that has one.
func (w *Workload) pin(byGroup map[string]string) error {
	if len(byGroup) == 0 {
		return nil
	}
	seen := map[string]bool{AnyGroup: true}
	for i := range w.Jobs {
		job := &w.Jobs[i]
		for _, group := range append(slices.Clip(job.Owner.Groups), AnyGroup) {
			seen[group] = true
			if pool, named := byGroup[group]; named && !job.Pinned {
				job.Queue, job.Pinned = pool, true
			}
		}
	}
	for _, group := range slices.Sorted(maps.Keys(byGroup)) {
		if !seen[group] {
			known := slices.Sorted(maps.Keys(seen))
			return fmt.Errorf("--map: no job is of group %q; %.300s", group, yamlfile.Suggest(group, known))
		}
		if _, err := placement.Target(w.Config.Base().Pools, acl.Identity{Admin: true}, byGroup[group]); err != nil {
			return fmt.Errorf("--map %s: %w", group, err)
		}
	}
	return nil
}
