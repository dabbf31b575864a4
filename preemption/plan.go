package preemption

import (
	"cmp"
	"math"
	"slices"

	"github.com/allot/allot/pools"
)

// Candidate is a task that might give way. T is the caller's own handle on it.
type Candidate[T any] struct {
	Task   T
	Holder *Holder // its owner; nil for a borrower, whom no rule protects
	Slot   pools.Resources
	VCores int64 // that it could give up
	Mode   pools.Mode

	Within uint32  // bit i is set if it takes up room where shortage i is
	Work   float64 // that a kill would lose
	Seq    uint64  // higher for a later start; among equals, the latest gives way
	Killed bool    // once before
	Chosen bool    // but not started yet, so that to take it back is no kill

	taken bool
}

// Eviction is what one victim gives up: its whole slot if Kill is set, or else so many vcores.
type Eviction[T any] struct {
	Task   T
	Kill   bool
	VCores int64
}

// cost orders plans: the fewest victims, then the least work lost, then from the highest share.
// Each part only gets worse as a plan grows, which is what lets the search cut off.
type cost struct {
	victims int
	lost    float64
	poorest pools.Rank
}

func (a cost) less(b cost) bool {
	return cmp.Or(cmp.Compare(a.victims, b.victims), cmp.Compare(a.lost, b.lost), cmp.Compare(b.poorest, a.poorest)) < 0
}

// patience bounds how many moves one claim weighs beyond its first choices. The best set of victims
// is a covering problem: with few tasks the search is complete, and with many it is greedy.
const patience = 20_000

// Planner looks for the best victims for one claim, over any number of places.
// Its zero value needs a [Planner.Reset].
type Planner[T any] struct {
	best     []Eviction[T]
	cost     cost
	patience int

	candidates []Candidate[T]
	short      []pools.Resources // a stack: the shortages left after each move so far
	width      int               // of one frame of that stack
	path       []Eviction[T]
	moves      []move // a stack of alternatives
	improved   bool
}

// move is one victim giving way.
type move struct {
	candidate int
	kill      bool
	loss      loss
	lost      float64
	hard      float64 // how much it covers of the memory and GPUs that are short
	soft      float64 // and of the vcores
}

// Reset begins a new claim.
func (p *Planner[T]) Reset() {
	clear(p.best)
	p.best, p.cost, p.patience = p.best[:0], cost{victims: math.MaxInt}, patience
}

// Evictions returns the best plan so far. It is valid until the next call of another method.
func (p *Planner[T]) Evictions() []Eviction[T] { return p.best }

// Unbeaten reports whether no plan with a victim from a branch of that rank could be better.
func (p *Planner[T]) Unbeaten(rank pools.Rank) bool { return !cost{1, 0, rank}.less(p.cost) }

// Outdone reports whether a plan with so many victims would beat the best so far for certain: by
// having fewer, or by killing nobody.
func (p *Planner[T]) Outdone(victims int, kills bool) bool {
	return victims < p.cost.victims || victims == p.cost.victims && !kills && p.cost.lost > 0
}

// Plan looks for victims who together cover every shortage: that of a node, and that of each max
// in the way. It reports whether it found a better plan than any since Reset.
func (p *Planner[T]) Plan(short []pools.Resources, candidates []Candidate[T]) bool {
	p.candidates, p.short, p.width, p.improved = candidates, append(p.short[:0], short...), len(short), false
	p.extend(cost{poorest: math.MaxUint64})
	return p.improved
}

// extend tries ways to complete the plan on p.path, the most promising first.
func (p *Planner[T]) extend(sofar cost) {
	short := p.short[len(p.short)-p.width:]
	more, hard, possible := p.bound(short)
	if !possible || !(cost{sofar.victims + more, sofar.lost, sofar.poorest}).less(p.cost) {
		return
	}
	if more == 0 {
		p.best, p.cost, p.improved = append(p.best[:0], p.path...), sofar, true
		return
	}
	base := len(p.moves)
	p.listMoves(short, hard)
	for first := true; len(p.moves) > base && (first || p.patience > 0); first = false {
		if !first {
			p.patience -= len(p.moves) - base
		}
		m := slices.MinFunc(p.moves[base:], p.prefer)
		p.moves = p.moves[:base+len(slices.DeleteFunc(p.moves[base:], func(o move) bool { return p.alike(&m, &o) }))]
		next := cost{sofar.victims + 1, sofar.lost + m.lost, sofar.poorest}
		if h := p.candidates[m.candidate].Holder; h != nil {
			next.poorest = min(next.poorest, h.branch.rank)
		}
		if (cost{sofar.victims + more, next.lost, next.poorest}).less(p.cost) {
			p.try(&m, next, first)
		}
	}
	p.moves = p.moves[:base]
}

// try makes a move, completes the plan from there, and takes the move back.
func (p *Planner[T]) try(m *move, next cost, first bool) {
	c := &p.candidates[m.candidate]
	for i := range p.width {
		left := p.short[len(p.short)-p.width]
		if c.Within&(1<<i) != 0 {
			left = left.Beyond(m.loss.gross)
		}
		p.short = append(p.short, left)
	}
	p.path = append(p.path, Eviction[T]{c.Task, m.kill, m.loss.gross.VCores})
	c.taken = true
	c.Holder.take(&m.loss, 1)
	if !first {
		p.patience -= len(p.candidates)
	}

	p.extend(next)

	c.Holder.take(&m.loss, -1)
	c.taken = false
	p.path, p.short = p.path[:len(p.path)-1], p.short[:len(p.short)-p.width]
}

// bound returns the fewest further victims that could do, and whether memory or GPUs are short.
func (p *Planner[T]) bound(short []pools.Resources) (more int, hard, possible bool) {
	for i, need := range short {
		if need.IsZero() {
			continue
		}
		var total, largest pools.Resources
		for k := range p.candidates {
			c := &p.candidates[k]
			if c.taken || c.Within&(1<<i) == 0 {
				continue
			}
			most := pools.Resources{VCores: c.VCores}
			if c.killable() {
				most = c.occupied()
			}
			total, largest = total.Add(most), largest.Max(most)
		}
		if !need.Fits(total) {
			return 0, false, false
		}
		more = max(more, int(math.Ceil(need.Dominant(largest))))
		hard = hard || need.Memory > 0 || need.GPUs > 0
	}
	return more, hard, true
}

// listMoves pushes the moves that help and that the rules allow. Kills for memory and GPUs come
// first, as the vcores that they free spare other tasks.
func (p *Planner[T]) listMoves(short []pools.Resources, hard bool) {
	for k := range p.candidates {
		c := &p.candidates[k]
		m := move{candidate: k, kill: hard || !c.Mode.Suspends()}
		if c.taken || m.kill && !c.killable() {
			continue
		}
		var vcores int64
		for i, need := range short {
			if c.Within&(1<<i) != 0 {
				m.hard += covers(c.Slot.Memory, need.Memory) + covers(c.Slot.GPUs, need.GPUs)
				m.soft += covers(c.VCores, need.VCores)
				vcores = max(vcores, min(c.VCores, need.VCores))
			}
		}
		if hard && m.hard == 0 || !hard && vcores == 0 {
			continue
		}
		if m.kill {
			m.loss, m.lost = loss{c.Slot.Part(c.VCores), c.occupied(), hard}, c.Work
		} else {
			m.loss = loss{held: c.Slot.Part(c.VCores).Sub(c.Slot.Part(c.VCores - vcores)), gross: pools.Resources{VCores: vcores}}
		}
		if c.Holder == nil || c.Holder.yields(&m.loss) {
			p.moves = append(p.moves, m)
		}
	}
}

func covers(amount, need int64) float64 {
	if need == 0 {
		return 0
	}
	return float64(min(amount, need)) / float64(need)
}

func (p *Planner[T]) prefer(a, b move) int {
	if order := cmp.Or(cmp.Compare(b.hard, a.hard), cmp.Compare(b.soft, a.soft), cmp.Compare(a.lost, b.lost)); order != 0 {
		return order
	}
	first, second := &p.candidates[a.candidate], &p.candidates[b.candidate]
	rankA, rankB := ranks(first.Holder, second.Holder)
	return cmp.Or(cmp.Compare(rankB, rankA), cmp.Compare(second.Seq, first.Seq))
}

// alike reports whether, once a has been tried, b could lead to nothing better.
func (p *Planner[T]) alike(a, b *move) bool {
	first, second := &p.candidates[a.candidate], &p.candidates[b.candidate]
	return a.loss == b.loss && a.lost <= b.lost && first.Holder == second.Holder && first.Within == second.Within
}

func (c *Candidate[T]) occupied() pools.Resources {
	return pools.Resources{VCores: c.VCores, Memory: c.Slot.Memory, GPUs: c.Slot.GPUs}
}

func (c *Candidate[T]) killable() bool {
	if c.Chosen {
		return true
	}
	if c.Holder == nil || !c.Mode.Kills() {
		return false
	}
	contest := c.Holder.contest
	return !contest.Lossless && (!contest.Peers || !c.Killed)
}
