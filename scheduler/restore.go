package scheduler

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/allot/allot/pools"
)

// Progress returns how far an unfinished job has come.
func (s *State) Progress(id JobID) (Progress, bool) {
	j := s.jobs[id]
	if j == nil {
		return Progress{}, false
	}
	return s.progress(j), true
}

func (s *State) progress(j *job) Progress {
	p := Progress{
		Next: j.next, Succeeded: j.succeeded, Failed: j.failed, Preemptions: j.preemptions,
		Cancelled: j.cancelled, Outcome: j.outcome, ExitCode: j.exitCode,
	}
	for _, t := range j.returned {
		p.Returned = append(p.Returned, t.Task)
	}
	// A promise is not stored: after a restart the task claims the room again.
	for _, a := range s.promises.items {
		if a.job == j && !a.seated {
			p.Returned = append(p.Returned, a.Task)
		}
	}
	return p
}

// Attempts returns the job's live attempts, oldest first.
func (s *State) Attempts(id JobID) (live []Attempt) {
	if j := s.jobs[id]; j != nil {
		for _, a := range j.attempts.items {
			if a.announced() {
				live = append(live, a.Attempt)
			}
		}
	}
	slices.SortFunc(live, func(a, b Attempt) int { return cmp.Compare(a.ID, b.ID) })
	return live
}

// Restore takes back a stored job, whatever the policy and the nodes now allow. It fails only if
// the records disagree. Set the nodes first, and restore every job before reporting any event.
func (s *State) Restore(spec Job, p Progress, live []Attempt) error {
	accounted := p.Succeeded + p.Failed + len(p.Returned) + len(live)
	switch {
	case s.jobs[spec.ID] != nil:
		return fmt.Errorf("job %d is restored twice", spec.ID)
	case p.Next > spec.Tasks || accounted != p.Next || p.Succeeded+p.Failed == spec.Tasks:
		return fmt.Errorf("job %d has tried %d of its %d tasks, but its records show %d ended, %d waiting and %d live",
			spec.ID, p.Next, spec.Tasks, p.Succeeded+p.Failed, len(p.Returned), len(live))
	}
	for _, record := range live {
		if s.nodes[record.Node] == nil {
			return fmt.Errorf("attempt %d of job %d is on the unknown node %q", record.ID, spec.ID, record.Node)
		}
	}

	j := &job{
		Job: spec, next: p.Next, succeeded: p.Succeeded, failed: p.Failed, preemptions: p.Preemptions,
		cancelled: p.Cancelled, outcome: p.Outcome, exitCode: p.ExitCode, begun: accounted > len(p.Returned),
	}
	for _, t := range p.Returned {
		j.giveBack(task{Task: t})
		j.begun = j.begun || t.Attempts > 0
	}
	for _, record := range live {
		a := s.assign(j, task{}, s.nodes[record.Node])
		a.Attempt, a.seated, a.kept, a.stopping, a.gaveWay = record, true, record.VCores, record.Stopping, record.For
		a.node.markGPUs(a.GPUs, true)
		s.attempts.add(a)
		s.lastAttempt, s.now = max(s.lastAttempt, a.ID), max(s.now, a.Since)
	}
	j.admitted = j.begun
	s.jobs[j.ID], s.stale = j, true
	return nil
}

// Usage returns the recent usage of each pool, and of each user in it.
func (s *State) Usage() (all []Usage) {
	s.freshen()
	for _, m := range s.memories() {
		if m.Recent > negligible && m.isUser == (m.User != "") {
			all = append(all, m.Usage)
		}
	}
	return all
}

// RestoreUsage takes back what Usage returned at an earlier time.
func (s *State) RestoreUsage(all []Usage, asOf Time) {
	faded := doubling(max(s.now.Sub(asOf), 0))
	for _, u := range all {
		u.Recent /= faded
		if s.cfg.Pools.Find(u.Pool) != nil {
			s.restored = append(s.restored, memory{Usage: u, isUser: u.User != "", underShare: Never, underMin: Never})
		}
	}
	s.stale = true
}

// RestorePool takes back the settings of a pool that was removed while it had jobs.
func (s *State) RestorePool(p *pools.Pool) {
	if s.cfg.Pools.Find(p.Name) == nil {
		s.RestorePool(p.Parent)
		s.restored, s.stale = append(s.restored, memory{Pool: p.Name, retired: p, underShare: Never, underMin: Never}), true
	}
}

// Clone returns an independent copy, for trying out what would happen. Call it after Decide.
func (s *State) Clone() *State {
	s.freshen()
	c := New(s.cfg, s.now, s.lastAttempt)
	for _, n := range s.nodeList {
		c.SetNode(n.Node)
	}
	for _, j := range s.sortedJobs() {
		if err := c.Restore(j.Job, s.progress(j), s.Attempts(j.ID)); err != nil {
			panic(err) // the books of s disagree with themselves
		}
	}
	for id, j := range s.jobs {
		twin := c.jobs[id]
		twin.admitted = j.admitted
		if j.site != nil {
			twin.site = c.nodes[j.site.Name]
		}
		for _, l := range j.loans {
			if !l.isOver() {
				twin.loanTo(c.attempts.get(l.borrower.ID)).vcores = l.vcores
			}
		}
	}
	s.attempts.each(func(a *attempt) {
		if a.claimed == s.epoch {
			c.attempts.get(a.ID).claimed = c.epoch
		}
	})
	c.rebuild(s.memories())
	return c
}
