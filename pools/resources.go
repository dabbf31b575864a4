package pools

import (
	"math"
	"strconv"
)

// Resource is one of the things that a slot is made of.
type Resource int

// The resources. Range over [Kinds] to visit each.
const (
	VCores Resource = iota
	Memory
	GPUs
	Kinds
)

// Amounts are whole numbers of the smallest step that a share is rounded to.
const (
	VCore = 1000
	MiB   = 1
	GiB   = 1024 * MiB
	GPU   = 1000

	// Unlimited stands for no limit. It is small enough that sums of a few do not overflow.
	Unlimited = math.MaxInt64 / 8
)

// String gives the name that the resource has in a configuration.
func (r Resource) String() string {
	return [...]string{"vcores", "memory", "gpus"}[r]
}

// Format gives an amount of r as people write it: "1.5 vcores", "512 MiB", "1 GPU".
func (r Resource) Format(amount int64) string {
	number := func(n float64) string { return strconv.FormatFloat(n, 'f', -1, 64) }
	if r == Memory {
		if amount < GiB || amount%(GiB/4) != 0 {
			return number(float64(amount)) + " MiB"
		}
		return number(float64(amount)/GiB) + " GiB"
	}
	unit := " vcore"
	if r == GPUs {
		unit = " GPU"
	}
	if amount != r.whole() {
		unit += "s"
	}
	return number(float64(amount)/float64(r.whole())) + unit
}

// whole is the amount that makes one vcore, one MiB or one GPU.
func (r Resource) whole() int64 {
	return [...]int64{VCore, MiB, GPU}[r]
}

// Resources is an amount of each resource: thousandths of a vcore, MiB and thousandths of a GPU.
type Resources struct {
	VCores, Memory, GPUs int64
}

// NoLimit holds any slot.
var NoLimit = Resources{Unlimited, Unlimited, Unlimited}

// Each builds Resources from one amount per resource.
func Each(amount func(Resource) int64) Resources {
	return Resources{amount(VCores), amount(Memory), amount(GPUs)}
}

// Of returns the amount of one resource.
func (a Resources) Of(r Resource) int64 {
	switch r {
	case VCores:
		return a.VCores
	case Memory:
		return a.Memory
	default:
		return a.GPUs
	}
}

// Add returns a + b.
func (a Resources) Add(b Resources) Resources {
	return Resources{a.VCores + b.VCores, a.Memory + b.Memory, a.GPUs + b.GPUs}
}

// Sub returns a - b, which may be negative.
func (a Resources) Sub(b Resources) Resources {
	return Resources{a.VCores - b.VCores, a.Memory - b.Memory, a.GPUs - b.GPUs}
}

// Beyond returns how far a exceeds b in each resource, and 0 where it does not.
func (a Resources) Beyond(b Resources) Resources {
	return Resources{max(a.VCores-b.VCores, 0), max(a.Memory-b.Memory, 0), max(a.GPUs-b.GPUs, 0)}
}

// Times returns n times a.
func (a Resources) Times(n int64) Resources {
	return Resources{a.VCores * n, a.Memory * n, a.GPUs * n}
}

// Min returns the lesser amount of each resource.
func (a Resources) Min(b Resources) Resources {
	return Resources{min(a.VCores, b.VCores), min(a.Memory, b.Memory), min(a.GPUs, b.GPUs)}
}

// Max returns the greater amount of each resource.
func (a Resources) Max(b Resources) Resources {
	return Resources{max(a.VCores, b.VCores), max(a.Memory, b.Memory), max(a.GPUs, b.GPUs)}
}

// Part returns the same fraction of the whole slot a as vcores is of its vcores.
func (a Resources) Part(vcores int64) Resources {
	if vcores == a.VCores {
		return a
	}
	return Resources{vcores, a.Memory * vcores / a.VCores, a.GPUs * vcores / a.VCores}
}

// IsZero reports whether a is nothing at all.
func (a Resources) IsZero() bool { return a == Resources{} }

// Fits reports whether room holds a.
func (a Resources) Fits(room Resources) bool {
	return a.VCores <= room.VCores && a.Memory <= room.Memory && a.GPUs <= room.GPUs
}

// Holds reports whether a has room for slot.
func (a Resources) Holds(slot Resources) bool { return slot.Fits(a) }

// Exceeds returns the first resource of which a has more than room.
func (a Resources) Exceeds(room Resources) (Resource, bool) {
	for r := range Kinds {
		if a.Of(r) > room.Of(r) {
			return r, true
		}
	}
	return 0, false
}

// Under reports whether a is less than mark in every resource that mark has some of.
// Nothing is under a mark of zero.
func (a Resources) Under(mark Resources) bool {
	return !mark.IsZero() &&
		(mark.VCores == 0 || a.VCores < mark.VCores) &&
		(mark.Memory == 0 || a.Memory < mark.Memory) &&
		(mark.GPUs == 0 || a.GPUs < mark.GPUs)
}

// Over reports whether a is more than mark in some resource that mark has some of.
func (a Resources) Over(mark Resources) bool {
	return mark.VCores > 0 && a.VCores > mark.VCores ||
		mark.Memory > 0 && a.Memory > mark.Memory ||
		mark.GPUs > 0 && a.GPUs > mark.GPUs
}

// Dominant returns the largest fraction that a is of any resource in whole.
func (a Resources) Dominant(whole Resources) float64 {
	var most float64
	if whole.VCores > 0 {
		most = float64(a.VCores) / float64(whole.VCores)
	}
	if whole.Memory > 0 {
		if part := float64(a.Memory) / float64(whole.Memory); part > most {
			most = part
		}
	}
	if whole.GPUs > 0 {
		most = max(most, float64(a.GPUs)/float64(whole.GPUs))
	}
	return most
}

// String gives "2 vcores, 4 GiB", and the GPUs if there are any.
func (a Resources) String() string {
	text := VCores.Format(a.VCores) + ", " + Memory.Format(a.Memory)
	if a.GPUs != 0 {
		text += ", " + GPUs.Format(a.GPUs)
	}
	return text
}
