package scheduler

import (
	"errors"
	"fmt"

	"github.com/allot/allot/pools"
)

// recount is a queue's books, added up again from the jobs.
type recount struct {
	load
	demand           pools.Resources
	admitted, unseen int
}

// Check reports what is wrong with the books. It recounts from the jobs and trusts no running total.
func (s *State) Check() error {
	s.freshen()
	queues, nodes := map[*queue]*recount{}, map[*node]*occupancy{}
	s.root.walk(func(q *queue) { queues[q] = &recount{} })
	for _, n := range s.nodes {
		nodes[n] = &occupancy{}
	}
	var faults []error
	for _, j := range s.sortedJobs() {
		faults = append(faults, s.checkJob(j, queues, nodes))
	}
	s.root.walk(func(q *queue) { faults = append(faults, q.check(queues[q])) })
	for _, n := range s.nodeList {
		faults = append(faults, n.check(nodes[n]))
	}
	return errors.Join(faults...)
}

func (s *State) checkJob(j *job, queues map[*queue]*recount, nodes map[*node]*occupancy) error {
	var sum load
	for _, a := range j.attempts.items {
		l := a.load()
		if nodes[a.node] == nil || a.kept < 0 || a.kept+a.owed > a.Slot.VCores {
			return fmt.Errorf("attempt %d keeps %d of %d millicores on node %q", a.ID, a.kept, a.Slot.VCores, a.Node)
		}
		nodes[a.node].add(&l.occupancy)
		sum.include(&l)
	}
	if sum.tally != j.tally || j.succeeded+j.failed+j.unfinished() != j.Tasks {
		return fmt.Errorf("job %d: its attempts come to %+v but its books say %+v, with %d of %d tasks ended and %d not",
			j.ID, sum.tally, j.tally, j.succeeded+j.failed, j.Tasks, j.unfinished())
	}
	demanding := len(j.attempts.items)
	if sum.tasks = j.unfinished(); j.mayRun() {
		sum.wanting, demanding = sum.wanting+j.waiting(), sum.tasks
	}
	queues[j.owner].demand = queues[j.owner].demand.Add(j.Slot.Times(int64(demanding)))
	for q := j.owner; q != nil; q = q.parent {
		r := queues[q]
		r.include(&sum)
		if j.admitted && !q.isUser {
			r.admitted++
		}
		if !j.begun && !q.isUser {
			r.unseen++
		}
	}
	return nil
}

func (l *load) include(o *load) {
	l.add(&o.occupancy)
	l.count(o.tally)
	l.held = l.held.Add(o.held)
}

func (q *queue) check(r *recount) error {
	q.children.each(func(child *queue) { r.demand = r.demand.Add(child.demand.Min(child.limit)) })
	books := recount{load{q.occupancy, q.held, q.tally}, q.demand, q.gate.running, q.gate.waiting}
	if *r != books {
		return fmt.Errorf("pool %q, user %q: its jobs come to %+v but its books say %+v", q.pool.Name, q.user, *r, books)
	}
	return nil
}

func (n *node) check(sum *occupancy) error {
	if *sum != n.occupancy {
		return fmt.Errorf("node %q: its attempts come to %+v but its books say %+v", n.Name, *sum, n.occupancy)
	}
	owners := map[string]AttemptID{}
	for _, a := range n.attempts.items {
		for _, id := range a.GPUs {
			if other, taken := owners[id]; taken {
				return fmt.Errorf("node %q: attempts %d and %d both have GPU %s", n.Name, other, a.ID, id)
			}
			owners[id] = a.ID
		}
	}
	return nil
}
