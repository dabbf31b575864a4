package yarn

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/allot/allot/acl"
	"github.com/allot/allot/pools"
)

var queueSettings = []string{
	"weight", "minResources", "maxResources", "maxChildResources", "maxRunningApps", "schedulingPolicy",
	"aclSubmitApps", "aclAdministerApps", "allowPreemptionFrom",
	"minSharePreemptionTimeout", "fairSharePreemptionTimeout", "fairSharePreemptionThreshold",
}

// queue is a pool as YARN sees it: all the elements that declare it, merged.
type queue struct {
	name     string
	element  *element // the first of them
	settings map[string]*element
	isParent bool
	children []*queue
	byName   map[string]*queue
}

func newQueue(name string, e *element) *queue {
	return &queue{name: name, element: e, settings: map[string]*element{}, byName: map[string]*queue{}}
}

// addTopLevel hangs the top-level queues beneath the root q, unless one of them is the root itself.
func (q *queue) addTopLevel(queues []*element) {
	q.isParent = true
	for _, e := range queues {
		name := e.attributes["name"]
		if !strings.EqualFold(name, pools.RootName) {
			q.add(e)
			continue
		}
		if len(queues) > 1 {
			e.fail("has another queue beside it, which YARN refuses too; move the others inside it")
		}
		if name != pools.RootName {
			e.note("made a broken second tree in YARN; it is taken for the root")
		}
		q.element = e
		q.read(e)
	}
}

func (q *queue) add(e *element) {
	name := e.attributes["name"]
	if err := pools.CheckName(name); err != nil {
		e.fail("is refused: %v", err)
		return
	}
	child := q.byName[name]
	if child != nil {
		e.note("is declared on line %d too; the two are merged", child.element.line)
	} else {
		child = newQueue(name, e)
		q.children, q.byName[name], q.isParent = append(q.children, child), child, true
	}
	child.read(e)
}

func (q *queue) read(e *element) {
	if kind := e.only("name", "type").attributes["type"]; kind == "parent" {
		q.isParent = true
	} else if kind != "" && kind != "leaf" {
		e.note(`has the type %.60q, which is dropped: YARN knows only "parent"`, kind)
	}
	for _, child := range e.children {
		switch child.name {
		case "queue", "pool":
			q.add(child)
		case "schedulingMode":
			child.keep(q.settings, "schedulingPolicy")
		default:
			q.isParent = q.isParent || child.name == "reservation"
			child.sort(q.settings, queueSettings)
		}
	}
}

// tree converts the queues to pools. After a fault it may return nil.
func (a *allocations) tree() *pools.Tree {
	own := a.root.settings
	if newer := a.settings["defaultFairSharePreemptionTimeout"]; newer != nil {
		a.settings["fairSharePreemptionTimeout"].note("is dropped: it is the old spelling of what line %d sets", newer.line)
	}
	for name, fallback := range map[string]*element{
		"fairSharePreemptionTimeout":   cmp.Or(a.settings["defaultFairSharePreemptionTimeout"], a.settings["fairSharePreemptionTimeout"]),
		"minSharePreemptionTimeout":    a.settings["defaultMinSharePreemptionTimeout"],
		"fairSharePreemptionThreshold": a.settings["defaultFairSharePreemptionThreshold"],
	} {
		own[name] = cmp.Or(own[name], fallback)
	}
	own["minResources"].note("is dropped: the root has the whole cluster")
	delete(own, "minResources")

	root := a.spec(a.root, drf)
	root.Weight = nil
	a.root.openRoot(&root)
	tree, err := pools.NewTree(root)
	if problem, ok := errors.AsType[*pools.Problem](err); ok {
		q := a.root
		for _, name := range strings.Split(problem.Pool, ".")[1:] {
			q = q.byName[name]
		}
		q.element.fail("is refused: %v", err)
	}
	return tree
}

// openRoot grants what YARN grants when the root leaves a list out, except the right to administer.
func (q *queue) openRoot(root *pools.Spec) {
	const effect = "so everyone may submit to every pool, whatever the lists beneath say; to close it, narrow submit under root"
	submit, administer := q.settings["aclSubmitApps"], q.settings["aclAdministerApps"]
	switch {
	case submit == nil:
		q.element.note("leaves the root open: it has no aclSubmitApps, %s", effect)
	case root.Submit.Everyone:
		submit.note("leaves the root open: it is *, %s", effect)
	case administer == nil:
		submit.note("still leaves the root open: aclAdministerApps is left out, which YARN takes for *, %s", effect)
	case root.Administer.Everyone:
		administer.note("leaves the root open: it is *, %s, and administer too", effect)
	}
	if submit == nil || administer == nil {
		root.Submit = acl.List{Everyone: true}
	}
	if administer == nil {
		q.element.note("gives the root no aclAdministerApps, so in YARN everyone could administer every pool; now only those listed, and admins, may")
	}
}

func (a *allocations) spec(q *queue, above policy) pools.Spec {
	s := q.settings
	spec := pools.Spec{
		Name:       q.name,
		IsParent:   q.isParent,
		Weight:     s["weight"].weight(),
		Threshold:  s["fairSharePreemptionThreshold"].fraction(),
		Timeout:    a.timeout(s["fairSharePreemptionTimeout"]),
		MinTimeout: a.timeout(s["minSharePreemptionTimeout"]),
		Submit:     s["aclSubmitApps"].list(),
		Administer: s["aclAdministerApps"].list(),
	}
	if e := s["allowPreemptionFrom"]; e != nil {
		spec.Protected = !e.isTrue(e.value())
	}
	if spec.Administer.Everyone {
		s["aclAdministerApps"].note("is *, so anybody may read and cancel any job in this pool; narrow its administer list")
	}
	a.setLimits(q, &spec)
	policy := a.setPolicy(q, &spec, above)
	for _, child := range q.children {
		spec.Pools = append(spec.Pools, a.spec(child, policy))
	}
	return spec
}

func (a *allocations) timeout(e *element) *time.Duration {
	timeout := e.duration(time.Second)
	if timeout != nil && (a.firstTimeout == nil || e.line < a.firstTimeout.line) {
		a.firstTimeout = e
	}
	return timeout
}

func (a *allocations) setLimits(q *queue, spec *pools.Spec) {
	least, most, children := q.settings["minResources"], q.settings["maxResources"], q.settings["maxChildResources"]
	spec.Min, spec.Max, spec.Jobs.Running = least.limits(), most.limits(), q.settings["maxRunningApps"].count()
	if q.isParent {
		if spec.ChildMax = children.limits(); children == nil {
			spec.ChildMax = a.maxResources
		}
	} else {
		children.note("is dropped: this pool holds no pools")
		if spec.Jobs.Running = cmp.Or(spec.Jobs.Running, a.maxApps); most == nil {
			spec.Max = a.maxResources
		}
	}
	if slices.ContainsFunc(spec.Min[:], func(l pools.Limit) bool { return l.Percent > 0 }) {
		least.note("is a percentage, which silently meant 0 in YARN; it now counts as written")
	}
	var raised, closed bool
	for r := range pools.Kinds {
		floor, ceiling := &spec.Min[r], &spec.Max[r]
		switch {
		case floor.Amount == 0 && floor.Percent == 0:
			*floor = pools.Limit{}
		case floor.Kind == ceiling.Kind && floor.Amount > ceiling.Amount:
			*ceiling, raised = *floor, true
		case floor.Kind == ceiling.Kind && floor.Percent > ceiling.Percent:
			*floor = *ceiling // in YARN this min was 0, and never raised the max
		}
		closed = closed || r != pools.GPUs && ceiling.Kind != pools.Unset && ceiling.Amount == 0 && ceiling.Percent == 0
	}
	if raised {
		least.note("is above the pool's max; as in YARN, the max is raised to it")
	}
	if closed {
		most.note("allows none of a resource, so every job in this pool is refused")
	}
}

func (a *allocations) readPolicy(e *element) policy {
	policy := e.policy()
	if policy == fair && !a.notedFair {
		a.notedFair = true
		e.note("is fair, which weighed only memory; here and in every other pool, Allot weighs the dominant resource as drf does")
	}
	return policy
}

// setPolicy returns the policy that the queue had in YARN, where that of its parent was above.
func (a *allocations) setPolicy(q *queue, spec *pools.Spec, above policy) policy {
	e := q.settings["schedulingPolicy"]
	own := a.readPolicy(e)
	policy := cmp.Or(own, a.policy)
	switch {
	case policy == fifo && !q.isParent:
		spec.Policy = pools.FIFO
	case own == fifo:
		e.note("is dropped: fifo orders jobs, and this pool holds pools; YARN silently left such a pool out")
	case policy == drf && above == fair:
		cmp.Or(e, q.element).note("has drf beneath a fair parent, so YARN silently left this pool out; it now exists")
	}
	return policy
}
