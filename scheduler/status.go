package scheduler

import "github.com/allot/allot/pools"

// Job returns where an unfinished job stands.
func (s *State) Job(id JobID) (JobStatus, bool) {
	s.freshen()
	j := s.jobs[id]
	if j == nil {
		return JobStatus{}, false
	}
	return j.status(), true
}

// Jobs returns every unfinished job, by id.
func (s *State) Jobs() []JobStatus {
	s.freshen()
	all := make([]JobStatus, 0, len(s.jobs))
	for _, j := range s.sortedJobs() {
		all = append(all, j.status())
	}
	return all
}

func (j *job) status() JobStatus {
	status := JobStatus{
		Job: j.Job, State: Waiting, Preemptions: j.preemptions, Throttled: j.throttled,
		Running: j.running, Suspended: j.suspended, Waiting: j.unfinished() - j.running - j.suspended,
	}
	switch {
	case j.running > 0:
		status.State = Running
	case j.suspended > 0:
		status.State = Suspended
	}
	return status
}

// Pools returns every pool, the root included, each before its children.
func (s *State) Pools() []PoolStatus {
	s.freshen()
	return s.appendPools(nil, s.root, s.capacity.Min(s.root.pool.Max(s.capacity)), s.fairShare(s.root))
}

func (s *State) appendPools(all []PoolStatus, q *queue, steady, fair pools.Resources) []PoolStatus {
	all = append(all, PoolStatus{
		Pool: q.pool, Draining: s.draining(q), Min: q.min, Max: q.limit,
		Steady: steady, Fair: fair, Allocated: q.used, Demand: q.demand,
		Running: q.running, Suspended: q.suspended, Waiting: q.tasks - q.running - q.suspended,
		Preemptions: q.preemptions, ClaimsAt: q.entitlement().first(),
	})
	if len(q.subpools) == 0 {
		return all
	}
	children := make([]*pools.Pool, len(q.subpools))
	for i, child := range q.subpools {
		children[i] = child.pool
	}
	division := s.divideAfresh(q, fair)
	for i, share := range pools.Steady(steady, children, s.capacity) {
		all = s.appendPools(all, q.subpools[i], share, division.portion(q.subpools[i]))
	}
	return all
}

// Nodes returns every node, in the order in which they came.
func (s *State) Nodes() (all []NodeStatus) {
	s.freshen()
	for _, n := range s.nodeList {
		status := NodeStatus{Node: n.Node, Capacity: n.limit, Allocated: n.used}
		for _, a := range n.attempts.items {
			if a.seated {
				status.Attempts++
			}
		}
		if n == s.reserved.node {
			status.ReservedFor = s.reserved.lender.ID
		}
		all = append(all, status)
	}
	return all
}
