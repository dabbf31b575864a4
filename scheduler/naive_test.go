package scheduler_test

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/allot/allot/pools"
	"github.com/allot/allot/scheduler"
)

// naive is the rules with no index and no running total: it keeps a flat list of tasks, and works
// everything out from that list each time. This file has its books; naive_rules_test.go, its choices.
type naive struct {
	cfg     scheduler.Config
	now     scheduler.Time
	nodes   []scheduler.Node
	cluster pools.Resources
	jobs    []*naiveJob
	recent  map[branch]float64
	clocks  map[branch][2]scheduler.Time // under its share, and under its min, since when
	epoch   int
	choices uint64
	lastID  scheduler.AttemptID
	out     []scheduler.Decision

	head *naiveJob // for which room is reserved on head.site
}

type naiveJob struct {
	scheduler.Job
	path      []branch // from the root down to its owner
	tasks     []*naiveTask
	admitted  bool
	cancelled bool
	site      string
	loans     map[*naiveTask]int64
}

type naiveTask struct {
	job *naiveJob
	scheduler.Task
	node       string // empty while it waits
	seated     bool
	kept, owed int64
	stopping   scheduler.JobState
	claimed    int
	seq        uint64
	told       scheduler.Attempt
}

// branch is a pool, or a user in it.
type branch struct {
	pool   *pools.Pool
	isUser bool
	user   string
}

func (b branch) weight() float64 {
	if b.isUser {
		return 1
	}
	return b.pool.Weight
}

func (b branch) parent() branch {
	if b.isUser {
		return branch{pool: b.pool}
	}
	return branch{pool: b.pool.Parent}
}

func newNaive(cfg scheduler.Config) *naive {
	return &naive{cfg: cfg, epoch: 1, recent: map[branch]float64{}, clocks: map[branch][2]scheduler.Time{}}
}

func (n *naive) SetNode(node scheduler.Node) {
	n.nodes, n.cluster = append(n.nodes, node), n.cluster.Add(capacityOf(node))
}

func (n *naive) Advance(now scheduler.Time) {
	kept := math.Exp2(-now.Sub(n.now).Hours() / 24)
	for b := range n.recent {
		n.recent[b] = n.recent[b]*kept + n.rank(b).Value()*(1-kept)
	}
	n.now = now
}

func (n *naive) Submit(spec scheduler.Job) error {
	p := n.cfg.Pools.Find(spec.Pool)
	j := &naiveJob{Job: spec, path: []branch{{p, true, spec.User}}}
	if p.Spec.Policy == pools.FIFO {
		j.path[0].user = ""
	}
	fits := slices.ContainsFunc(n.nodes, func(node scheduler.Node) bool { return spec.Slot.Fits(capacityOf(node)) })
	for ; p != nil; p = p.Parent {
		j.path = slices.Insert(j.path, 0, branch{pool: p})
		fits = fits && spec.Slot.Fits(p.Max(n.cluster).Max(p.Stretch()))
	}
	if !fits {
		return scheduler.ErrNeverFits
	}
	for _, b := range j.path {
		n.recent[b] += 0
	}
	for i := range spec.Tasks {
		j.tasks = append(j.tasks, &naiveTask{job: j, Index: i})
	}
	n.jobs = append(n.jobs, j)
	n.epoch++
	n.tidy()
	return nil
}

// tidy drops finished jobs, and admits those that the limits now let in, oldest first.
func (n *naive) tidy() {
	n.jobs = slices.DeleteFunc(n.jobs, func(j *naiveJob) bool {
		if len(j.tasks) == 0 {
			n.out = append(n.out, scheduler.Decision{Kind: scheduler.Finished, Job: j.ID})
		}
		return len(j.tasks) == 0
	})
	full := func(limit *int, counts func(*naiveJob) bool) bool {
		return limit != nil && len(filter(n.jobs, func(o *naiveJob) bool { return o.admitted && counts(o) })) >= *limit
	}
	for _, j := range n.jobs {
		j.admitted = j.admitted || !full(n.cfg.EachUser.Running, func(o *naiveJob) bool { return o.User == j.User }) &&
			!slices.ContainsFunc(j.path, func(b branch) bool { return !b.isUser && full(b.pool.Spec.Jobs.Running, b.has) })
	}
}

func (n *naive) Cancel(id scheduler.JobID) error {
	i := slices.IndexFunc(n.jobs, func(j *naiveJob) bool { return j.ID == id })
	if i < 0 {
		return errors.New("no such job")
	}
	j := n.jobs[i]
	j.cancelled, j.loans, j.tasks = true, nil, filter(j.tasks, func(t *naiveTask) bool { return t.told.ID != 0 })
	for _, t := range j.tasks {
		t.stopping, t.owed = cmp.Or(t.stopping, scheduler.Cancelled), 0
	}
	n.epoch++
	n.tidy()
	return nil
}

func (n *naive) Exit(e scheduler.Exit) {
	for _, t := range n.tasks(func(t *naiveTask) bool { return t.told.ID == e.Attempt }) {
		j, outcome := t.job, e.Outcome
		if outcome != scheduler.Lost {
			outcome = cmp.Or(t.told.Stopping, outcome)
		}
		again := !j.Attached && !j.cancelled
		switch outcome {
		case scheduler.Preempted:
			again, t.Killed = again && j.mode() != pools.Fail, true
			n.epoch--
		case scheduler.Failed, scheduler.Lost:
			again = again && t.Failures < j.Retries
			t.Failures++
		default:
			again = false
		}
		n.epoch++
		n.out = append(n.out, scheduler.Decision{Kind: scheduler.Ended, Job: j.ID, Attempt: t.told, Outcome: outcome, Again: again})
		if n.unplace(t); !again {
			j.tasks = filter(j.tasks, func(o *naiveTask) bool { return o != t })
		}
		n.tidy()
	}
}

func (n *naive) unplace(t *naiveTask) {
	*t = naiveTask{job: t.job, Task: t.Task, claimed: t.claimed}
	for _, j := range n.jobs {
		delete(j.loans, t)
	}
}

func (n *naive) Decide() []scheduler.Decision {
	for _, t := range n.tasks(func(t *naiveTask) bool { return n.deadline(t) <= n.now }) {
		t.stopping, t.owed = scheduler.TimedOut, 0
	}
	for settled := false; !settled; {
		n.keepPromises()
		for settled = true; ; settled = false {
			for n.startNext() {
				continue
			}
			if !n.claim() {
				break
			}
		}
	}
	for _, t := range n.tasks(func(t *naiveTask) bool { return t.seated }) {
		n.announce(t)
	}
	out := n.out
	n.out = nil
	return out
}

func (n *naive) announce(t *naiveTask) {
	tell := func(kind scheduler.Kind, preemption bool) {
		n.out = append(n.out, scheduler.Decision{Kind: kind, Job: t.job.ID, Attempt: t.told, Preemption: preemption})
	}
	if t.told.ID == 0 {
		n.lastID++
		t.told = scheduler.Attempt{ID: n.lastID, Job: t.job.ID, Task: t.Task, Node: t.node, Slot: t.job.Slot, VCores: t.kept, Since: n.now}
		tell(scheduler.Start, false)
	}
	if before := t.told.VCores; before != t.kept {
		t.told.Ran, t.told.Since, t.told.VCores = t.told.RanBy(n.now), n.now, t.kept
		tell(scheduler.Resize, t.kept < before && t.stopping == t.told.Stopping)
	}
	if t.stopping != t.told.Stopping {
		t.told.Stopping = t.stopping
		tell(scheduler.Stop, t.stopping == scheduler.Preempted)
	}
}

func (n *naive) Wake() scheduler.Time {
	wake := scheduler.Never
	for _, t := range n.tasks(func(*naiveTask) bool { return true }) {
		wake = min(wake, n.deadline(t))
	}
	for b := range n.clocks {
		for _, at := range n.entitlement(b) {
			if at > n.now {
				wake = min(wake, at)
			}
		}
	}
	return wake
}

func (n *naive) deadline(t *naiveTask) scheduler.Time {
	if !t.seated || t.stopping != "" || t.job.Limit == 0 {
		return scheduler.Never
	}
	a := t.told
	if a.ID == 0 || a.VCores != t.kept {
		a = scheduler.Attempt{Slot: t.job.Slot, VCores: t.kept, Since: n.now, Ran: n.ran(t)}
	}
	return a.Reaches(t.job.Limit)
}

func (n *naive) ran(t *naiveTask) time.Duration {
	if t.told.ID == 0 {
		return 0
	}
	return t.told.RanBy(n.now)
}

func filter[T any](all []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(item T) bool { return !keep(item) })
}

func (n *naive) tasks(keep func(*naiveTask) bool) (all []*naiveTask) {
	for _, j := range n.jobs {
		for _, t := range j.tasks {
			if keep(t) {
				all = append(all, t)
			}
		}
	}
	return all
}

func (b branch) has(j *naiveJob) bool { return slices.Contains(j.path, b) }

func (j *naiveJob) owner() branch    { return j.path[len(j.path)-1] }
func (j *naiveJob) mode() pools.Mode { return cmp.Or(j.Mode, j.owner().pool.Mode) }

func (t *naiveTask) waits() bool { return t.node == "" && t.job.admitted }

func (t *naiveTask) lacking() int64 {
	if !t.seated || t.stopping != "" {
		return 0
	}
	return t.job.Slot.VCores - t.kept - t.owed
}

func (t *naiveTask) wants() bool { return t.waits() || t.lacking() > 0 }

func (t *naiveTask) occupied() pools.Resources {
	if !t.seated {
		return pools.Resources{}
	}
	return pools.Resources{VCores: t.kept, Memory: t.job.Slot.Memory, GPUs: t.job.Slot.GPUs}
}

// settled is what the task will take up once the evictions under way are over.
func (t *naiveTask) settled() pools.Resources {
	if t.node == "" || t.stopping != "" {
		return pools.Resources{}
	}
	return pools.Resources{VCores: t.kept + t.owed, Memory: t.job.Slot.Memory, GPUs: t.job.Slot.GPUs}
}

// space is a node, or the room under a max.
type space struct {
	limit pools.Resources
	has   func(*naiveTask) bool
}

func (n *naive) onNode(name string) space {
	i := slices.IndexFunc(n.nodes, func(node scheduler.Node) bool { return node.Name == name })
	return space{capacityOf(n.nodes[i]), func(t *naiveTask) bool { return t.node == name }}
}

func (n *naive) under(b branch) space {
	s := space{pools.NoLimit, func(t *naiveTask) bool { return b.has(t.job) }}
	if !b.isUser {
		s.limit = b.pool.Max(n.cluster)
		for _, j := range filter(n.jobs, b.has) {
			s.limit = s.limit.Max(j.Slot.Min(b.pool.Stretch()))
		}
	}
	return s
}

func (n *naive) sum(s space, amount func(*naiveTask) pools.Resources) (sum pools.Resources) {
	for _, t := range n.tasks(s.has) {
		sum = sum.Add(amount(t))
	}
	return sum
}

func (n *naive) taken(s space) pools.Resources {
	return n.sum(s, (*naiveTask).occupied).Max(n.sum(s, (*naiveTask).settled))
}

func (n *naive) free(s space) pools.Resources { return s.limit.Beyond(n.taken(s)) }

func (n *naive) held(b branch) pools.Resources {
	return n.sum(n.under(b), func(t *naiveTask) pools.Resources { return t.job.Slot.Part(t.settled().VCores) })
}

func (n *naive) rank(b branch) pools.Rank {
	return pools.RankOf(n.held(b).Dominant(n.cluster), b.weight())
}

func (n *naive) children(b branch) (all []branch) {
	for _, j := range n.jobs {
		if i := slices.Index(j.path, b); i >= 0 && !b.isUser && !slices.Contains(all, j.path[i+1]) {
			all = append(all, j.path[i+1])
		}
	}
	return all
}

// want is a branch's demand, cut to its max.
func (n *naive) want(b branch) (sum pools.Resources) {
	for _, child := range n.children(b) {
		sum = sum.Add(n.want(child))
	}
	for _, j := range n.jobs {
		if j.owner() == b && j.admitted {
			sum = sum.Add(j.Slot.Times(int64(len(j.tasks))))
		}
	}
	return sum.Min(n.under(b).limit)
}

func (n *naive) min(b branch) pools.Resources {
	if b.isUser {
		return pools.Resources{}
	}
	return b.pool.Min(n.cluster).Min(n.want(b))
}

func (n *naive) fair(b branch) pools.Resources {
	if b.parent().pool == nil {
		return n.want(b).Min(n.cluster)
	}
	whole := n.fair(b.parent())
	return pools.Each(func(r pools.Resource) int64 {
		bid := func(b branch) pools.Bid {
			return pools.Bid{Weight: b.weight(), Min: float64(n.min(b).Of(r)), Max: float64(n.want(b).Of(r))}
		}
		var bids []pools.Bid
		for _, sibling := range n.children(b.parent()) {
			bids = append(bids, bid(sibling))
		}
		return int64(math.Round(pools.Divide(float64(whole.Of(r)), bids).Portion(bid(b))))
	})
}
