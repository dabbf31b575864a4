package scheduler

import (
	"math"
	"math/bits"

	"github.com/allot/allot/pools"
)

// classSet has a bit for each class of slot, and two for other facts that are summed the same way.
// With it, a search for a job that fits some room skips every part of the tree that has none.
type classSet uint64

const (
	classCount = 62
	anySlot    = classSet(1)<<classCount - 1

	resumes = classSet(1) << classCount // a throttled or suspended task may find vcores on its node
	wants   = resumes << 1              // some task waits and may run, whether or not it could now
)

// classes sorts the slots of unfinished jobs into classes. While there are few enough sizes, each
// has a class to itself and the sets are exact. Further sizes join the nearest class, which costs
// searches some false leads and never changes what they find.
type classes struct {
	floors [classCount]pools.Resources // no slot of the class is smaller in any resource
	shapes [classCount]roster[shape]
	bySlot map[pools.Resources]*shape
	inUse  classSet
}

// shape is one size of slot.
type shape struct {
	slot  pools.Resources
	class int
	jobs  int
	place place
}

func (sh *shape) bit() classSet { return 1 << sh.class }

// acquire returns the shape of a job's slot.
func (c *classes) acquire(slot pools.Resources) *shape {
	sh := c.bySlot[slot]
	if sh == nil {
		sh = &shape{slot: slot, class: bits.TrailingZeros64(uint64(^c.inUse))}
		if sh.class < classCount {
			c.floors[sh.class] = slot
		} else {
			sh.class = c.nearest(slot)
			c.floors[sh.class] = c.floors[sh.class].Min(slot)
		}
		c.bySlot[slot] = sh
		c.shapes[sh.class].keep(sh, &sh.place, true)
		c.inUse |= sh.bit()
	}
	sh.jobs++
	return sh
}

func (c *classes) release(sh *shape) {
	if sh.jobs--; sh.jobs > 0 {
		return
	}
	delete(c.bySlot, sh.slot)
	c.shapes[sh.class].keep(sh, &sh.place, false)
	if len(c.shapes[sh.class].items) == 0 {
		c.inUse &^= sh.bit()
	}
}

// isAlone reports whether no other size of slot shares the shape's class.
func (c *classes) isAlone(sh *shape) bool { return len(c.shapes[sh.class].items) == 1 }

// nearest returns the class whose first member differs from slot by the smallest factor.
func (c *classes) nearest(slot pools.Resources) (nearest int) {
	least := math.Inf(1)
	for class := range classCount {
		factor := 1.0
		for r := range pools.Kinds {
			a, b := float64(slot.Of(r)+1), float64(c.shapes[class].items[0].slot.Of(r)+1)
			factor *= max(a/b, b/a)
		}
		if factor < least {
			nearest, least = class, factor
		}
	}
	return nearest
}

// fitting returns those of the classes in among that may have a slot that room holds.
func (c *classes) fitting(room pools.Resources, among classSet) (fit classSet) {
	if room.VCores == 0 {
		return 0
	}
	for rest := among & c.inUse; rest != 0; rest &= rest - 1 {
		if class := bits.TrailingZeros64(uint64(rest)); c.floors[class].Fits(room) {
			fit |= 1 << class
		}
	}
	return fit
}

// having returns those of the classes in among that have a slot for which holds is true.
func (c *classes) having(among classSet, holds func(pools.Resources) bool) (found classSet) {
	for rest := among & c.inUse; rest != 0; rest &= rest - 1 {
		class := bits.TrailingZeros64(uint64(rest))
		shapes := c.shapes[class].items
		if len(shapes) > 1 && !holds(c.floors[class]) {
			continue
		}
		for _, sh := range shapes {
			if holds(sh.slot) {
				found |= 1 << class
				break
			}
		}
	}
	return found
}
