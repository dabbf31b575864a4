package scheduler

import (
	"slices"

	"github.com/allot/allot/pools"
)

type node struct {
	room
	// For a search for victims: the stamps of the last to have set short, and to have planned here.
	counted, planned uint64
	short            pools.Resources

	byRoom entry[nodeRoom]
	Node
	seq      uint64
	attempts roster[attempt]
	dormant  roster[attempt] // short of vcores, and last found none here
	busyGPUs map[string]bool
	emptying place
	outlook  prospects
	bySize   entry[nodeRoom]
}

// nodeRoom is the most that any one of some nodes has.
type nodeRoom struct{ free, capacity pools.Resources }

func (nodeRoom) of(rows []row[nodeRoom]) nodeRoom {
	var free, capacity pools.Resources
	for i := range rows {
		free, capacity = free.Max(rows[i].sum.free), capacity.Max(rows[i].sum.capacity)
	}
	return nodeRoom{free, capacity}
}

// SetNode adds a node, or changes the one of that name. One that shrinks or drains stops nothing.
func (s *State) SetNode(spec Node) {
	n := s.nodes[spec.Name]
	if n == nil {
		s.nodeSeq++
		n = &node{seq: s.nodeSeq}
		s.nodes[spec.Name], s.nodeList = n, append(s.nodeList, n)
	}
	n.Node = spec
	s.resize(n, pools.Resources{VCores: spec.VCores, Memory: spec.Memory, GPUs: int64(len(spec.GPUs)) * pools.GPU})
}

// RemoveNode gives up on a node. Its attempts end as Lost.
func (s *State) RemoveNode(name string) {
	n := s.nodes[name]
	if n == nil {
		return
	}
	s.freshen()
	for _, a := range slices.Clone(n.attempts.items) {
		if a.announced() {
			s.Exit(Exit{Attempt: a.ID, Outcome: Lost, At: s.now})
		} else {
			s.takeBack(a)
		}
	}
	n.Draining = true
	s.resize(n, pools.Resources{})
	delete(s.nodes, name)
	s.nodeList = slices.DeleteFunc(s.nodeList, func(o *node) bool { return o == n })
}

func (s *State) resize(n *node, capacity pools.Resources) {
	s.epoch++
	if capacity != n.limit {
		if s.sizes[n.limit]--; s.sizes[n.limit] <= 0 {
			delete(s.sizes, n.limit)
		}
		if !capacity.IsZero() {
			s.sizes[capacity]++
		}
		s.capacity, n.limit, s.stale = s.capacity.Sub(n.limit).Add(capacity), capacity, true
	}
	if s.bySize.remove(&n.bySize); !n.Draining {
		s.bySize.set(&n.bySize, n, key{a: n.seq}, nodeRoom{capacity: capacity})
	}
	s.reindex(n, true)
}

// reindex follows a change in a node's room. The index is in order of best fit: the fullest first,
// and nodes with free GPUs last, so that large slots stay possible.
func (s *State) reindex(n *node, freed bool) {
	free := n.free()
	n.outlook.largest = n.outlook.largest[:0]
	s.emptying.keep(n, &n.emptying, !n.dying.IsZero())
	if n.Draining || free.VCores == 0 {
		s.byRoom.remove(&n.byRoom)
	} else {
		order := key{uint64(free.GPUs), uint64(free.VCores), uint64(free.Memory), n.seq}
		s.byRoom.set(&n.byRoom, n, order, nodeRoom{free, n.limit})
	}
	if freed && free.VCores > 0 {
		if s.freed != n {
			s.openClasses(s.freed)
		}
		s.freed = n
		s.rouse(n)
	}
}

// openClasses opens those that may fit a node which is no longer looked at by itself.
func (s *State) openClasses(n *node) {
	if n != nil {
		s.open |= s.classes.fitting(n.free(), ^s.open)
	}
}

// bestFit returns the fullest node that has room for the slot, other than except; or nil.
func (s *State) bestFit(slot pools.Resources, except *node) *node {
	return s.byRoom.find(
		func(r *nodeRoom) bool { return slot.Fits(r.free) },
		func(n *node) bool { return n != except })
}

// fitsSomeNode reports whether an empty node could hold the slot.
func (s *State) fitsSomeNode(slot pools.Resources) bool {
	for size := range s.sizes {
		if slot.Fits(size) {
			return true
		}
	}
	return false
}

// takeGPUs hands out so many thousandths of GPUs, which are whole ones, by identity.
func (n *node) takeGPUs(amount int64) (ids []string) {
	for _, id := range n.GPUs {
		if int64(len(ids))*pools.GPU < amount && !n.busyGPUs[id] {
			ids = append(ids, id)
		}
	}
	n.markGPUs(ids, true)
	return ids
}

func (n *node) markGPUs(ids []string, busy bool) {
	for _, id := range ids {
		if n.busyGPUs == nil {
			n.busyGPUs = map[string]bool{}
		}
		n.busyGPUs[id] = busy
	}
}
