package simulate

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/allot/allot/acl"
	"github.com/allot/allot/internal/config"
	"github.com/allot/allot/internal/units"
	"github.com/allot/allot/internal/yamlfile"
	"github.com/allot/allot/pools"
	"github.com/allot/allot/scheduler"
)

// The fields of a line in the Standard Workload Format that a replay uses. -1 means unknown.
const (
	swfNumber     = 0
	swfSubmitted  = 1
	swfWait       = 2
	swfRan        = 3
	swfProcessors = 4
	swfAskedFor   = 7 // processors
	swfLimit      = 8
	swfStatus     = 10
	swfUser       = 11
	swfGroup      = 12
	swfFields     = 18
)

// mostProcessors is far beyond any machine.
const mostProcessors = 100_000_000

// isTrace tells a trace from a scenario by how it begins, so that its name does not matter.
func isTrace(data []byte) bool {
	data = bytes.TrimSpace(data)
	return len(data) > 0 && (data[0] == ';' || '0' <= data[0] && data[0] <= '9')
}

// trace is a log in the Standard Workload Format, as far as it has been read.
type trace struct {
	Workload
	header map[string]string
}

// tracePolicy is for a trace that is given no policy: as on most machines that leave such logs,
// any job may use the whole of it, and none is ever disturbed.
const tracePolicy = `{preemption: {enabled: false}, pools: {default: {submit: everyone}}, placement: [{rule: default, pool: default}]}`

// readTrace makes each job of a log one task, with a vcore for each processor, on one node that
// stands for the whole machine.
func readTrace(name string, data []byte, o Options) (_ *Workload, err error) {
	t := trace{IsLog: true, Start: defaultStart(), Until: scheduler.Never, header: map[string]string{}}
	number := 0
	for line := range strings.Lines(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))) {
		number++
		if err := t.read(line); err != nil {
			return nil, &yamlfile.Error{File: name, Line: number, Text: err.Error()}
		}
	}
	if len(t.Jobs) == 0 {
		return nil, &yamlfile.Error{File: name, Text: "no job in it ran; is it the whole trace?"}
	}
	vcores := cmp.Or(o.VCores, t.processors()*pools.VCore)
	if vcores == 0 {
		return nil, &yamlfile.Error{File: name,
			Text: "its header does not give the machine's size; add a line such as `; MaxProcs: 128`, or pass --vcores"}
	}
	// A replay is of processors alone. With a MiB to each in a slot and a GiB on the node, memory is never short.
	t.addNode(pools.Resources{VCores: vcores, Memory: min(max(vcores/pools.VCore, 1)*pools.GiB, units.MaxSize)})
	if start, err := strconv.ParseInt(t.header["unixstarttime"], 10, 36); err == nil {
		t.Start = time.Unix(start, 0)
	}
	if len(o.Pools) == 0 {
		if t.Config, err = config.Parse("", []byte(tracePolicy)); err != nil {
			return nil, err
		}
	}
	return &t.Workload, t.apply(Options{Config: o.Config, Scale: o.Scale, Pools: byGroupName(o.Pools)})
}

// byGroupName lets a group be given by its number alone.
func byGroupName(byGroup map[string]string) map[string]string {
	byName := map[string]string{}
	for _, group := range slices.Sorted(maps.Keys(byGroup)) {
		name := group
		if number, err := strconv.Atoi(group); err == nil {
			name = named("group", float64(number))
		}
		byName[name] = byGroup[group]
	}
	return byName
}

func (t *trace) processors() int64 {
	for _, key := range []string{"maxprocs", "maxnodes"} {
		if n, err := strconv.ParseInt(t.header[key], 10, 64); err == nil && n > 0 && n <= mostProcessors {
			return n
		}
	}
	return 0
}

func (t *trace) read(line string) error {
	line, comment, _ := strings.Cut(line, ";")
	if key, value, ok := strings.Cut(strings.ToLower(comment), ":"); ok {
		if key, words := strings.TrimSpace(key), strings.Fields(value); len(words) > 0 && t.header[key] == "" {
			t.header[key] = words[0]
		}
	}
	words := strings.Fields(line)
	if len(words) == 0 {
		return nil
	}
	if len(words) != swfFields {
		return fmt.Errorf("a job has %d numbers with spaces between them, but this line has %d; mend it, or begin it with ; if it is a comment",
			swfFields, len(words))
	}
	var fields [swfFields]float64
	for i, word := range words {
		var err error
		if fields[i], err = strconv.ParseFloat(word, 64); err != nil || math.IsNaN(fields[i]) {
			return fmt.Errorf("field %d is %.40q, which is not a number; write -1 for what is unknown", i+1, word)
		}
	}
	// Such a log has a line for each part of a job that was preempted, beside the line for the whole.
	if status := fields[swfStatus]; t.header["preemption"] == "double" && status >= 2 && status <= 4 {
		return nil
	}
	return t.add(words, &fields)
}

func (t *trace) add(words []string, fields *[swfFields]float64) error {
	processors := fields[swfProcessors]
	if processors <= 0 {
		processors = fields[swfAskedFor]
	}
	switch {
	case fields[swfRan] < 0 || processors <= 0:
		t.Skipped++
		return nil
	case fields[swfSubmitted] < 0:
		return errors.New("field 2, the submit time, is negative; give the seconds since the log began")
	case processors > mostProcessors || processors != math.Trunc(processors):
		return fmt.Errorf("a job cannot have %v processors; give a whole number up to %d", processors, mostProcessors)
	case max(fields[swfSubmitted], fields[swfWait], fields[swfRan]) > horizon.Seconds():
		return errors.New("a time in field 2, 3 or 4 is over 100 years; give seconds")
	}
	seconds := func(field int) time.Duration {
		return time.Duration(math.Round(min(fields[field], horizon.Seconds())*1e3)) * time.Millisecond
	}
	ran := seconds(swfRan)
	job := Job{
		Name:  strings.Clone(words[swfNumber]),
		Owner: acl.Identity{User: named("user", fields[swfUser]), Groups: []string{named("group", fields[swfGroup])}},
		At:    scheduler.Time(seconds(swfSubmitted)),
		Runs:  []time.Duration{ran},
		Spec:  scheduler.Job{Tasks: 1, Slot: pools.Resources{VCores: int64(processors) * pools.VCore, Memory: int64(processors)}},
	}
	if fields[swfLimit] > 0 {
		job.Spec.Limit = max(seconds(swfLimit), ran) // the machine let it overrun, so the replay must
	}
	if fields[swfWait] >= 0 {
		job.Recorded = &Timing{Wait: seconds(swfWait), Turnaround: seconds(swfWait) + ran, Ended: true}
	}
	t.Jobs = append(t.Jobs, job)
	return nil
}

// named turns a trace's number for a user or a group into a name.
func named(kind string, number float64) string {
	if number < 0 {
		return "unknown"
	}
	return kind + strconv.FormatFloat(number, 'f', -1, 64)
}
