// Package scheduler decides which task runs where, and which gives way. It is a state machine: it
// reads no clock, does no I/O and takes no lock, so equal histories give equal decisions, and the
// server and the simulator share it.
//
// For each instant the caller calls [State.Advance], then reports what happened ([State.Submit],
// [State.Exit] and so on), then calls [State.Decide], stores the decisions and acts on them.
// There is no tick: [State.Wake] says when time alone will change something.
//
// Start reading at [State.Decide].
package scheduler

import (
	"github.com/allot/allot/pools"
	"github.com/allot/allot/preemption"
)

// State is the whole scheduler. One goroutine owns it.
type State struct {
	cfg Config
	now Time

	jobs        map[JobID]*job
	attempts    register
	lastAttempt AttemptID
	choices     uint64 // attempts chosen, be they announced or taken back
	classes     classes

	nodes    map[string]*node
	capacity pools.Resources
	sizes    map[pools.Resources]int // how many nodes have each capacity
	nodeList []*node                 // in the order in which they came
	nodeSeq  uint64
	byRoom   index[node, nodeRoom] // those with free vcores
	bySize   index[node, nodeRoom] // all that take tasks
	emptying roster[node]          // those on which attempts are dying
	freed    *node                 // where room last came free
	open     classSet              // slots of other classes fit no node, unless it is freed or the reserved one

	// The tree of queues, and all that hangs on it, is rebuilt when it is stale.
	stale     bool
	root      *queue
	queues    map[string]*queue
	userGates map[string]*gate
	restored  []memory
	decay     decay
	watchful  bool // some queue could ever make a claim

	reserved         reservation
	reservedUnderMax pools.Resources

	epoch             uint64 // counts arrivals and exits; a task claims at most once in each
	alarms            calendar[queue]
	claimants         roster[queue]
	promises          roster[attempt]
	search            victimSearch
	inVain, forBetter allowance
	planner           preemption.Planner[*attempt]
	bids              []pools.Bid

	limits  calendar[attempt]
	touched []*attempt // changed since the last Decide
	unused  []*attempt // released, to be used again while they are still in the cache
	out     []Decision
	lastOut []Decision
}

// New returns a scheduler with no nodes and no jobs. Its attempts are numbered after lastAttempt.
func New(cfg Config, now Time, lastAttempt AttemptID) *State {
	return &State{
		cfg:         cfg,
		now:         now,
		lastAttempt: lastAttempt,
		jobs:        map[JobID]*job{},
		attempts:    newRegister(4),
		classes:     classes{bySlot: map[pools.Resources]*shape{}},
		nodes:       map[string]*node{},
		sizes:       map[pools.Resources]int{},
		decay:       decay{origin: now, growth: 1},
		epoch:       1,
		inVain:      fullAllowance(now),
		forBetter:   fullAllowance(now),
		stale:       true,
	}
}

// Advance sets the time of the events that follow. Time never goes back: an earlier one is ignored.
func (s *State) Advance(now Time) {
	if now <= s.now {
		return
	}
	s.freshen()
	s.now = now
	if !s.decay.advance(now) {
		s.stale = true
	}
}

// Decide returns what must happen after the events of this instant. The decisions are net: what was
// chosen and taken back within the instant does not appear, and those that free room come before
// those that take it. The slice is valid until the next call.
func (s *State) Decide() []Decision {
	s.freshen()
	s.enforceLimits()
	for settled := false; !settled; {
		s.keepPromises()
		s.fill()
		for settled = true; s.claim(); settled = false {
			s.fill()
		}
	}
	s.announce()
	s.out, s.lastOut = s.lastOut[:0], s.out
	return s.lastOut
}

// Wake returns when to call Advance and Decide even if nothing happens, or Never.
func (s *State) Wake() Time {
	_, limit := s.limits.next()
	_, alarm := s.alarms.next()
	return min(limit, alarm)
}

// Config returns the policy in force.
func (s *State) Config() Config { return s.cfg }

// Capacity returns the size of the cluster.
func (s *State) Capacity() pools.Resources { return s.capacity }
