package preemption

import "github.com/allot/allot/pools"

// Standing is what the rules know of a pool or a user.
type Standing struct {
	Weight float64
	Held   pools.Resources // a throttled task counts in proportion, and a suspended one not at all
	Gross  pools.Resources // Held, and the memory and GPUs that such tasks keep
	Min    pools.Resources
	Fair   pools.Resources // below Min if that is not wanted, or cannot be met
}

// Contest is a claim as seen at one fork of the tree, where the claimant's branch parts from those
// of some possible victims.
type Contest struct {
	Peers    bool // the branches are users of one pool
	Lossless bool // no task may be killed

	cluster    pools.Resources
	weight     float64
	after      pools.Rank
	guaranteed bool
}

// NewContest sets up the claim of a branch that would gain so much by it.
func NewContest(cluster pools.Resources, claimant Standing, gain pools.Resources) Contest {
	after, least := claimant.Held.Add(gain), claimant.Min.Min(claimant.Fair)
	return Contest{
		cluster:    cluster,
		weight:     claimant.Weight,
		after:      pools.RankOf(after.Dominant(cluster), claimant.Weight),
		guaranteed: !least.IsZero() && !after.Over(least),
	}
}

// Beats reports whether the claim may take from a branch of that rank.
func (c *Contest) Beats(victim pools.Rank) bool { return c.guaranteed || c.after < victim }

// Holder is a pool or a user on the way from a fork down to a possible victim.
type Holder struct {
	Standing
	parent  *Holder // nil at the fork
	branch  *Holder // the one at the fork
	contest *Contest
	depth   int

	// What a plan under way has left it.
	held, gross pools.Resources
	rank        pools.Rank
}

// Branch makes h the holder at the contest's fork.
func (h *Holder) Branch(c *Contest, s Standing) {
	*h = Holder{Standing: s, branch: h, contest: c, held: s.Held, gross: s.Gross}
	h.rank = h.rankOf(h.held)
}

// Beneath makes h a holder further down.
func (h *Holder) Beneath(parent *Holder, s Standing) {
	*h = Holder{
		Standing: s, parent: parent, branch: parent.branch, contest: parent.contest,
		depth: parent.depth + 1, held: s.Held, gross: s.Gross,
	}
	h.rank = h.rankOf(h.held)
}

func (h *Holder) rankOf(amount pools.Resources) pools.Rank {
	return pools.RankOf(amount.Dominant(h.contest.cluster), h.Weight)
}

// loss is what a holder gives up with one victim.
type loss struct {
	held, gross pools.Resources
	forMemory   bool // or for GPUs: then what idle tasks keep is at stake, and counts
}

// yields reports whether the rules let the claim take that from h, on top of what it has taken.
func (h *Holder) yields(l *loss) bool {
	for at := h; at != nil; at = at.parent {
		least := at.Min
		if h.contest.guaranteed { // between mins that do not both fit, each shrinks
			least = least.Min(at.Fair)
		}
		if !least.IsZero() && !at.left(l).Over(least) {
			return false
		}
	}
	b, c := h.branch, h.contest
	switch {
	case c.guaranteed:
		return true
	case c.weight > b.Weight && l.forMemory:
		return c.Beats(b.rankOf(b.Gross))
	case c.weight > b.Weight:
		// Measured once for the whole claim, so that one wide task can displace many small ones.
		return c.Beats(b.rankOf(b.Held))
	case l.forMemory:
		return c.Beats(b.rankOf(b.gross)) && (c.weight == b.Weight || !b.gross.Sub(l.gross).Under(b.Fair))
	default:
		return c.Beats(b.rank) && (c.weight == b.Weight || !b.held.Sub(l.held).Under(b.Fair))
	}
}

func (h *Holder) left(l *loss) pools.Resources {
	if l.forMemory {
		return h.gross
	}
	return h.held
}

// take books a loss, or with a sign of -1 takes it back.
func (h *Holder) take(l *loss, sign int64) {
	for at := h; at != nil; at = at.parent {
		at.held, at.gross = at.held.Sub(l.held.Times(sign)), at.gross.Sub(l.gross.Times(sign))
		at.rank = at.rankOf(at.held)
	}
}

// ranks returns the ranks of two holders where their own branches part.
func ranks(a, b *Holder) (pools.Rank, pools.Rank) {
	if a == nil || b == nil {
		return 0, 0
	}
	if a.branch != b.branch {
		return a.branch.rank, b.branch.rank
	}
	for a.depth > b.depth {
		a = a.parent
	}
	for b.depth > a.depth {
		b = b.parent
	}
	for a.parent != b.parent {
		a, b = a.parent, b.parent
	}
	return a.rank, b.rank
}
