// Package yarn imports the configuration of YARN's Fair Scheduler. Who may submit where stays as it
// was, and nobody comes to administer a pool by omission. Whatever is dropped, changed, or was a trap
// in YARN gets a [Note] with its line. Start reading at [Import].
package yarn

import (
	"cmp"
	"slices"

	"github.com/allot/allot/pools"
	"github.com/allot/allot/scheduler"
)

// File is a file's content, and the name by which errors and notes call it.
type File struct {
	Name string
	Data []byte
}

// Note is something that whoever imports a file should know about one of its lines.
type Note struct {
	File string
	Line int
	Text string
}

// Import reads an allocation file (fair-scheduler.xml) and, unless it is nil, yarn-site.xml.
// Its error is a [*yamlfile.Error]. The notes are in order of file and line.
func Import(allocations File, siteFile *File) (scheduler.Config, []Note, error) {
	var (
		r      report
		policy scheduler.Config
	)
	top := r.parse(allocations, "allocations")
	settings := readSite(&r, siteFile)
	if r.err != nil {
		return policy, nil, r.err
	}
	a := readAllocations(top)
	if policy.Pools = a.tree(); r.err != nil {
		return scheduler.Config{}, nil, r.err
	}
	policy.Placement = readRules(a.settings["queuePlacementPolicy"], settings, policy.Pools)
	policy.Preemption = settings.preemption(a.firstTimeout)
	policy.Admins = settings.admins(policy.Pools.Root.Spec.Submit.Everyone)
	policy.EachUser.Running, policy.Users = a.settings["userMaxAppsDefault"].count(), a.users
	if r.err != nil {
		return scheduler.Config{}, nil, r.err
	}
	slices.SortStableFunc(r.notes, func(a, b Note) int { return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line) })
	return policy, slices.Compact(r.notes), nil
}

// allocations is the top level of an allocation file.
type allocations struct {
	root         *queue
	settings     map[string]*element
	users        map[string]pools.JobLimits
	firstTimeout *element // of preemption, anywhere in the file
	notedFair    bool

	// The defaults for pools, read once so that each is noted once.
	maxResources pools.Limits
	maxApps      *int
	policy       policy
}

var topSettings = []string{
	"userMaxAppsDefault", "queueMaxAppsDefault", "queueMaxResourcesDefault", "defaultQueueSchedulingPolicy",
	"defaultFairSharePreemptionTimeout", "fairSharePreemptionTimeout", "defaultMinSharePreemptionTimeout",
	"defaultFairSharePreemptionThreshold", "queuePlacementPolicy",
}

func readAllocations(top *element) *allocations {
	a := &allocations{root: newQueue(pools.RootName, top), settings: map[string]*element{}, users: map[string]pools.JobLimits{}}
	var queues []*element
	for _, e := range top.children {
		switch e.name {
		case "queue", "pool":
			queues = append(queues, e)
		case "user":
			a.readUser(e)
		case "defaultQueueSchedulingMode":
			e.keep(a.settings, "defaultQueueSchedulingPolicy")
		default:
			e.sort(a.settings, topSettings)
		}
	}
	a.root.addTopLevel(queues)

	const leavesOnly = "is given to each declared pool that takes jobs; YARN also held root and every parent to it, and so the whole cluster"
	apps, resources, scheduling := a.settings["queueMaxAppsDefault"], a.settings["queueMaxResourcesDefault"], a.settings["defaultQueueSchedulingPolicy"]
	a.maxApps, a.maxResources, a.policy = apps.count(), resources.limits(), cmp.Or(a.readPolicy(scheduling), fair)
	apps.note("%s. Pools that placement creates have no job limit of their own", leavesOnly)
	resources.note("%s", leavesOnly)
	if a.policy == fifo {
		scheduling.note("is fifo, which YARN refuses; it is given to each declared pool that takes jobs")
	}
	return a
}

func (a *allocations) readUser(e *element) {
	name := e.only("name").attributes["name"]
	settings := map[string]*element{}
	for _, child := range e.children {
		child.sort(settings, []string{"maxRunningApps"})
	}
	switch limit := settings["maxRunningApps"].count(); {
	case !isName(name):
		e.note("is dropped: %.60q is not the name of a user", name)
	case limit != nil:
		a.users[name] = pools.JobLimits{Running: limit}
	}
}
