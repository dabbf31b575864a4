package scheduler_test

import (
	"cmp"
	"math"
	"slices"

	"github.com/allot/allot/pools"
	"github.com/allot/allot/preemption"
	"github.com/allot/allot/scheduler"
)

func (n *naive) root() branch { return branch{pool: n.cfg.Pools.Root} }

// line returns the branches from b down that have a task wanting room, each before its children.
func (n *naive) line(b branch) []branch {
	wanting := func(b branch) []*naiveTask {
		return n.tasks(func(t *naiveTask) bool { return t.wants() && b.has(t.job) })
	}
	neediness := func(b branch) pools.Rank {
		if n.held(b).Under(n.min(b)) {
			return pools.RankOf(n.held(b).Dominant(n.min(b)), 1)
		}
		return math.MaxUint64
	}
	children := filter(n.children(b), func(c branch) bool { return len(wanting(c)) > 0 })
	slices.SortFunc(children, func(x, y branch) int {
		used := n.recent[x] - n.recent[y]
		if math.Abs(used) < 1e-12 {
			used = 0
		}
		return cmp.Or(cmp.Compare(neediness(x), neediness(y)), cmp.Compare(n.rank(x), n.rank(y)),
			cmp.Compare(used, 0), cmp.Compare(wanting(x)[0].job.ID, wanting(y)[0].job.ID))
	})
	all := []branch{b}
	for _, child := range children {
		all = append(all, n.line(child)...)
	}
	return all
}

// queue returns the tasks beneath b that want room, in order.
func (n *naive) queue(b branch) (all []*naiveTask) {
	first := func(is bool) int {
		if is {
			return 0
		}
		return 1
	}
	running := func(j *naiveJob) int {
		return len(filter(j.tasks, func(t *naiveTask) bool { return t.kept > 0 && j.owner().pool.Spec.Policy != pools.FIFO }))
	}
	for _, owner := range n.line(b) {
		own := n.tasks(func(t *naiveTask) bool { return t.wants() && t.job.owner() == owner })
		slices.SortFunc(own, func(x, y *naiveTask) int {
			return cmp.Or(first(x.seated)-first(y.seated), first(x.Killed || x.seated)-first(y.Killed || y.seated),
				y.job.Priority-x.job.Priority, running(x.job)-running(y.job), cmp.Compare(x.job.ID, y.job.ID), x.Index-y.Index)
		})
		all = append(all, own...)
	}
	return all
}

func (n *naive) precedes(a, b branch) bool {
	line := n.line(n.root())
	return slices.Index(line, a) <= slices.Index(line, b)
}

// headOf returns the first job beneath b that no deeper max holds back.
func (n *naive) headOf(b branch) *naiveJob {
	if b.isUser {
		if waiting := filter(n.queue(b), (*naiveTask).waits); len(waiting) > 0 {
			return waiting[0].job
		}
		return nil
	}
	for _, child := range filter(n.line(b), func(c branch) bool { return c.parent() == b }) {
		if j := n.headOf(child); j != nil && n.leads(j, n.under(child)) {
			return j
		}
	}
	return nil
}

// leads reports whether the job keeps its place in line, given a max.
func (n *naive) leads(j *naiveJob, s space) bool {
	room, others := n.free(s).Add(n.lent(j, s)), n.taken(s).Sub(n.lent(j, s))
	for r := range pools.Kinds {
		if j.Slot.Of(r) > max(room.Of(r), others.Of(r)) {
			return true
		}
	}
	return j.Slot.Fits(room)
}

// due returns the vcores that the job could recall from a task.
func (n *naive) due(j *naiveJob, t *naiveTask) (vcores int64) {
	for _, lender := range n.jobs {
		if t.stopping == "" && t.owed == 0 && t.job != j && (t.job.owner() != j.owner() || lender.owner() == j.owner()) {
			vcores = max(vcores, lender.loans[t])
		}
	}
	return vcores
}

func (n *naive) lent(j *naiveJob, s space) pools.Resources {
	return n.sum(s, func(t *naiveTask) pools.Resources { return pools.Resources{VCores: n.due(j, t)} })
}

func (n *naive) suspendable(j *naiveJob) bool {
	return n.cfg.Preemption.Enabled && j.owner().pool.Preemptible && j.mode().Suspends()
}

func (n *naive) bestFit(slot pools.Resources, except string) string {
	best := filter(n.nodes, func(node scheduler.Node) bool { return node.Name != except && slot.Fits(n.free(n.onNode(node.Name))) })
	if len(best) == 0 {
		return ""
	}
	return slices.MinFunc(best, n.fuller).Name
}

func (n *naive) fuller(x, y scheduler.Node) int {
	a, b := n.free(n.onNode(x.Name)), n.free(n.onNode(y.Name))
	return cmp.Or(cmp.Compare(a.GPUs, b.GPUs), cmp.Compare(a.VCores, b.VCores), cmp.Compare(a.Memory, b.Memory), cmp.Compare(x.Name, y.Name))
}

// spaces returns all in which a task of the job on that node takes room: the node, then each max upwards.
func (n *naive) spaces(j *naiveJob, node string) []space {
	all := []space{n.onNode(node)}
	for _, b := range slices.Backward(j.path) {
		all = append(all, n.under(b))
	}
	return all
}

func (n *naive) lacks(s space, need, beside pools.Resources) pools.Resources {
	return beside.Add(need).Beyond(s.limit).Min(pools.Each(func(r pools.Resource) int64 { return min(need.Of(r), 1) * pools.Unlimited }))
}

func (n *naive) clearsAt(j *naiveJob, s space) scheduler.Time {
	times := []scheduler.Time{n.now}
	for _, t := range n.tasks(s.has) {
		times = append(times, n.deadline(t))
	}
	slices.Sort(times)
	for i, at := range times {
		left := n.sum(s, func(t *naiveTask) pools.Resources {
			if i > 0 && n.deadline(t) <= at {
				return pools.Resources{}
			}
			return t.settled().Sub(pools.Resources{VCores: n.due(j, t)})
		})
		if n.lacks(s, j.Slot, left).IsZero() {
			return at
		}
	}
	return scheduler.Never
}

func (n *naive) chooseSite(j *naiveJob) {
	if j.site != "" && !n.lent(j, n.onNode(j.site)).IsZero() {
		return
	}
	nodes := filter(n.nodes, func(node scheduler.Node) bool { return j.Slot.Fits(capacityOf(node)) })
	roomy := filter(nodes, func(node scheduler.Node) bool { return n.free(n.onNode(node.Name)).VCores > 0 })
	slices.SortFunc(roomy, func(x, y scheduler.Node) int { return n.fuller(y, x) })
	for _, node := range slices.Concat(roomy, nodes) {
		j.site = cmp.Or(j.site, node.Name)
		a, b := n.onNode(node.Name), n.onNode(j.site)
		lack := func(s space) float64 { return n.lacks(s, j.Slot, n.sum(s, (*naiveTask).settled)).Dominant(j.Slot) }
		if cmp.Or(cmp.Compare(n.clearsAt(j, a), n.clearsAt(j, b)), cmp.Compare(lack(a), lack(b))) < 0 {
			j.site = node.Name
		}
	}
}

// reserved is a space in which room is kept for a job.
type reserved struct {
	space
	lender *naiveJob
	until  scheduler.Time
	keeps  pools.Resources
}

// heldBy returns the nearest max that has no room for the job.
func (n *naive) heldBy(j *naiveJob) (space, bool) {
	for _, b := range slices.Backward(j.path) {
		if s := n.under(b); !j.Slot.Fits(n.free(s)) {
			return s, true
		}
	}
	return space{}, false
}

func (n *naive) onSite() reserved {
	j, site := n.head, n.onNode(n.head.site)
	r := reserved{site, j, n.clearsAt(j, site), j.Slot}
	if s, held := n.heldBy(j); held {
		r.keeps = j.Slot.Min(n.free(s).Add(n.lent(j, s)))
		if clears := n.clearsAt(j, s); clears != scheduler.Never {
			r.until = max(r.until, clears)
		}
	}
	return r
}

// reservations returns those that a task of the job would meet on that node.
func (n *naive) reservations(j *naiveJob, node string) (all []reserved) {
	if n.head != nil && n.head.site == node {
		all = append(all, n.onSite())
	}
	for _, b := range j.path {
		s, head := n.under(b), n.headOf(b)
		if s.limit == pools.NoLimit || head == nil || head != n.head && head.Slot.Fits(n.free(s)) {
			continue
		}
		r := reserved{s, head, n.clearsAt(head, s), head.Slot}
		if head == n.head && n.free(n.onNode(head.site)).VCores > 0 && n.onSite().until != scheduler.Never {
			r.until = max(r.until, n.onSite().until)
		}
		all = append(all, r)
	}
	return all
}

func (n *naive) startNext() bool {
	head, queue := n.headOf(n.root()), n.queue(n.root())
	n.head = nil
	for _, t := range queue {
		if t.waits() && t.job == head {
			if n.startHead(t) {
				return true
			}
			n.head = head
			break
		}
		if t.seated && n.resume(t) {
			return true
		}
	}
	return slices.ContainsFunc(queue, func(t *naiveTask) bool { return t.seated && n.resume(t) || !t.seated && n.backfill(t) })
}

func (n *naive) place(t *naiveTask, node string) {
	n.choices++
	t.node, t.seq, t.job.site, t.job.loans = node, n.choices, "", nil
}

func (n *naive) startHead(t *naiveTask) bool {
	j := t.job
	n.chooseSite(j)
	node := cmp.Or(n.bestFit(j.Slot, ""), j.site)
	if node == "" || !n.evict(n.spaces(j, node), j.Slot, n.taken, func(o *naiveTask) (c preemption.Candidate[*naiveTask], ok bool) {
		return preemption.Candidate[*naiveTask]{VCores: n.due(j, o), Mode: pools.Suspend}, n.due(j, o) > 0 && n.suspendable(o.job)
	}) {
		return false
	}
	n.place(t, node)
	t.seated, t.kept = true, j.Slot.VCores
	return true
}

func (n *naive) backfill(t *naiveTask) bool {
	j, site := t.job, ""
	if n.head != nil {
		site = n.head.site
	}
	node := cmp.Or(n.bestFit(j.Slot, site), site)
	if node == "" || slices.ContainsFunc(n.spaces(j, node), func(s space) bool { return !j.Slot.Fits(n.free(s)) }) {
		return false
	}
	var lenders []*naiveJob
	for _, r := range n.reservations(j, node) {
		idle := n.sum(r.space, func(o *naiveTask) pools.Resources {
			if n.due(r.lender, o) > 0 || o.kept == 0 && o.stopping == "" {
				return o.occupied()
			}
			return pools.Resources{}
		})
		all := idle.Add(r.lender.Slot).Add(j.Slot)
		switch {
		case j.Slot.Fits(n.free(r.space).Beyond(r.keeps)):
		case j.Limit > 0 && r.until != scheduler.Never && n.now.Add(j.Limit) < r.until:
		case n.suspendable(j) && all.Memory <= r.limit.Memory && (j.Slot.GPUs == 0 || all.GPUs <= r.limit.GPUs):
			lenders = append(lenders, r.lender)
		default:
			return false
		}
	}
	n.place(t, node)
	t.seated, t.kept = true, j.Slot.VCores
	for _, lender := range lenders {
		lender.lend(t, t.kept)
	}
	return true
}

func (j *naiveJob) lend(t *naiveTask, vcores int64) {
	if j.loans == nil {
		j.loans = map[*naiveTask]int64{}
	}
	j.loans[t] = max(j.loans[t], vcores)
}

func (n *naive) resume(t *naiveTask) bool {
	gain := t.lacking()
	for _, s := range n.spaces(t.job, t.node) {
		gain = min(gain, n.free(s).VCores)
	}
	if gain == 0 {
		return false
	}
	owes := map[*naiveJob]int64{}
	for _, r := range n.reservations(t.job, t.node) {
		if borrowed := gain - n.free(r.space).Beyond(r.keeps).VCores; borrowed > 0 && !n.precedes(t.job.owner(), r.lender.owner()) {
			owes[r.lender] = max(owes[r.lender], borrowed+n.due(r.lender, t))
		}
	}
	t.kept += gain
	for lender, vcores := range owes {
		lender.lend(t, vcores)
	}
	return true
}

// evict makes room for need in every space, if the candidates allow.
func (n *naive) evict(spaces []space, need pools.Resources, beside func(space) pools.Resources,
	candidate func(*naiveTask) (preemption.Candidate[*naiveTask], bool),
) bool {
	var short []pools.Resources
	for _, s := range spaces {
		short = append(short, n.lacks(s, need, beside(s)))
	}
	var candidates []preemption.Candidate[*naiveTask]
	for _, t := range n.tasks(func(t *naiveTask) bool { return t.seated && t.stopping == "" && t.owed == 0 }) {
		if c, ok := candidate(t); ok {
			c.Task, c.Slot, c.Seq = t, t.job.Slot, t.seq
			for i, s := range spaces {
				if s.has(t) {
					c.Within |= 1 << i
				}
			}
			candidates = append(candidates, c)
		}
	}
	var planner preemption.Planner[*naiveTask]
	planner.Reset()
	if !planner.Plan(short, candidates) {
		return false
	}
	for _, e := range planner.Evictions() {
		switch t := e.Task; {
		case t.told.ID == 0 && (e.Kill || e.VCores == t.kept):
			n.unplace(t)
		case e.Kill:
			t.stopping = scheduler.Preempted
		default:
			t.kept -= e.VCores
			for _, j := range filter(n.jobs, func(j *naiveJob) bool { return j.loans[t] > t.kept }) {
				j.loans[t] = t.kept
			}
		}
	}
	return true
}

func (n *naive) keepPromises() {
	promised := n.tasks(func(t *naiveTask) bool { return t.owed > 0 })
	slices.SortFunc(promised, func(a, b *naiveTask) int { return cmp.Compare(a.seq, b.seq) })
	for _, t := range slices.Backward(promised) {
		need := t.settled().Sub(t.occupied())
		if slices.ContainsFunc(n.spaces(t.job, t.node), func(s space) bool {
			return !n.lacks(s, need, n.sum(s, (*naiveTask).settled).Sub(need)).IsZero()
		}) {
			if t.owed = 0; !t.seated {
				n.unplace(t)
			}
		}
	}
	for _, t := range filter(promised, func(t *naiveTask) bool { return t.owed > 0 }) {
		n.keepPromise(t)
	}
}

func (n *naive) keepPromise(t *naiveTask) {
	need := t.settled().Sub(t.occupied())
	if !slices.ContainsFunc(n.spaces(t.job, t.node), func(s space) bool { return !need.Fits(s.limit.Beyond(n.sum(s, (*naiveTask).occupied))) }) {
		t.seated, t.kept, t.owed = true, t.kept+t.owed, 0
	}
}

// entitlement returns from when a branch may claim: from its peers, for its share, for its min.
func (n *naive) entitlement(b branch) [3]scheduler.Time {
	since := n.clocks[b]
	e := [3]scheduler.Time{scheduler.Never, since[0].Add(b.pool.Timeout), since[1].Add(b.pool.MinTimeout)}
	if b.isUser {
		e[0] = since[0].Add(preemption.PeerTimeout(b.pool.Timeout))
	}
	return e
}

func (n *naive) claim() bool {
	if !n.cfg.Preemption.Enabled {
		return false
	}
	line, before := n.line(n.root())[1:], n.clocks
	n.clocks = map[branch][2]scheduler.Time{}
	for _, b := range line {
		clocks := [2]scheduler.Time{scheduler.Never, scheduler.Never}
		byShare := b.pool.IsLeaf() && (!b.isUser || b.pool.Spec.Policy != pools.FIFO)
		for i, starved := range []bool{byShare && preemption.Starved(n.held(b), n.fair(b), b.pool.Threshold), n.held(b).Under(n.min(b).Min(n.fair(b)))} {
			if old, known := before[b]; starved && known {
				clocks[i] = min(old[i], n.now)
			} else if starved {
				clocks[i] = n.now
			}
		}
		n.clocks[b] = clocks
	}
	if !n.crowded(line) {
		return false
	}
	for _, b := range line {
		if e := n.entitlement(b); slices.Min(e[:]) <= n.now && slices.ContainsFunc(n.queue(b), func(t *naiveTask) bool { return n.claimFor(b, t) }) {
			return true
		}
	}
	return false
}

func (n *naive) crowded(line []branch) bool {
	taken := n.taken(n.under(n.root()))
	if n.head != nil {
		if _, held := n.heldBy(n.head); !held {
			taken = taken.Add(n.free(n.onNode(n.head.site)).Min(n.head.Slot))
		}
	}
	for _, b := range line {
		if head, free := n.headOf(b), n.free(n.under(b)); head != nil && !head.Slot.Fits(free) {
			taken = taken.Add(free.Min(head.Slot))
		}
	}
	return taken.Min(n.cluster).Dominant(n.cluster) > n.cfg.Preemption.Utilization
}

func (n *naive) claimFor(starved branch, t *naiveTask) bool {
	j, e := t.job, n.entitlement(starved)
	need, gain := j.Slot, j.Slot
	if t.seated {
		need = pools.Resources{VCores: t.lacking()}
		if t.kept > 0 {
			need.VCores = min(need.VCores, n.fair(starved).VCores-n.held(starved).VCores)
		}
		gain = j.Slot.Part(t.kept + need.VCores).Sub(j.Slot.Part(t.kept))
	}
	if t.claimed == n.epoch || t.owed > 0 || need.VCores <= 0 {
		return false
	}
	holders := n.holders(starved, gain, min(e[1], e[2]) > n.now)
	node, settled := n.nodes[0].Name, func(s space) pools.Resources { return n.sum(s, (*naiveTask).settled) }
	if !n.evict(n.spaces(j, node), need, settled, func(o *naiveTask) (preemption.Candidate[*naiveTask], bool) {
		holder := holders[o.job.owner()]
		return preemption.Candidate[*naiveTask]{
			Holder: holder, VCores: o.kept, Mode: o.job.mode(), Killed: o.Killed, Chosen: o.told.ID == 0,
			Work: float64(n.ran(o)) * float64(o.job.Slot.VCores),
		}, holder != nil && o.job.owner().pool.Preemptible
	}) {
		return false
	}
	if !t.seated {
		n.place(t, node)
	}
	t.owed, t.claimed = need.VCores, n.epoch
	n.keepPromise(t)
	return true
}

func (n *naive) holders(starved branch, gain pools.Resources, peersOnly bool) map[branch]*preemption.Holder {
	standing := func(b branch) preemption.Standing {
		gross := n.sum(n.under(b), (*naiveTask).settled)
		s := preemption.Standing{Weight: b.weight(), Held: n.held(b), Gross: gross, Fair: n.fair(b)}
		if !b.isUser {
			s.Min = b.pool.Min(n.cluster)
		}
		return s
	}
	holders := map[branch]*preemption.Holder{}
	var descend func(branch)
	descend = func(b branch) {
		for _, child := range n.children(b) {
			holders[child] = &preemption.Holder{}
			holders[child].Beneath(holders[b], standing(child))
			descend(child)
		}
	}
	for own := starved; own != n.root() && (own.isUser || !peersOnly); own = own.parent() {
		contest := preemption.NewContest(n.cluster, standing(own), gain)
		contest.Peers, contest.Lossless = own.isUser, peersOnly
		for _, rival := range filter(n.children(own.parent()), func(b branch) bool { return b != own }) {
			holders[rival] = &preemption.Holder{}
			holders[rival].Branch(&contest, standing(rival))
			descend(rival)
		}
	}
	return holders
}
