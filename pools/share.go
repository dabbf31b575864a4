package pools

import "math"

// Bid is one child's stake in the division of one resource. Min is at most Max.
type Bid struct {
	Weight, Min, Max float64
}

// Division is the outcome of [Divide]. It holds no list: each bid's portion follows from the bid
// alone, so the division still stands when a bid changes in a way that leaves its portion the same.
type Division struct {
	scale float64 // of the mins; under 1 if they do not fit
	level float64 // what one unit of weight gets
	spare float64 // what each bid of weight 0 gets, out of what nobody else wants
}

// Ample is the division in which every bid gets its max.
var Ample = Division{1, math.MaxFloat64, math.MaxFloat64}

// Portion returns what the bid gets.
func (d Division) Portion(b Bid) float64 {
	share := d.spare
	if b.Weight > 0 {
		share = b.Weight * d.level
	}
	switch least := b.Min * d.scale; {
	case share < least:
		return least
	case share > b.Max:
		return b.Max
	}
	return share
}

// Divide shares out total by weight, raising each bid to its min and cutting it to its max.
// It uses bids as scratch space.
func Divide(total float64, bids []Bid) Division {
	var mins, idleMins, weightedMaxes float64
	weighted := 0
	for i, b := range bids {
		mins += b.Min
		if b.Weight == 0 {
			idleMins += b.Min
			continue
		}
		weightedMaxes += b.Max
		bids[i], bids[weighted] = bids[weighted], b
		weighted++
	}
	switch {
	case mins > total:
		return Division{scale: total / mins}
	case weightedMaxes+idleMins > total:
		return Division{scale: 1, level: level(total-idleMins, bids[:weighted])}
	}
	rest := bids[weighted:]
	for i := range rest {
		rest[i].Weight = 1
	}
	return Division{scale: 1, level: Ample.level, spare: level(total-weightedMaxes, rest)}
}

// level finds the amount per unit of weight at which the bids add up to total. Each round guesses
// as if there were no bounds, then settles the side, mins or maxes, that the guess misses by more:
// the true level lies in the direction that keeps those bids at their bound.
func level(total float64, bids []Bid) float64 {
	for len(bids) > 0 {
		var weight, raised, cut float64
		for _, b := range bids {
			weight += b.Weight
		}
		guess := max(total, 0) / weight
		for _, b := range bids {
			raised += max(b.Min-b.Weight*guess, 0)
			cut += max(b.Weight*guess-b.Max, 0)
		}
		if raised == cut {
			return guess
		}
		open := bids[:0]
		for _, b := range bids {
			switch share := b.Weight * guess; {
			case raised > cut && share < b.Min:
				total -= b.Min
			case raised < cut && share > b.Max:
				total -= b.Max
			default:
				open = append(open, b)
			}
		}
		if len(open) == 0 && raised > cut {
			return 0
		}
		bids = open
	}
	return Ample.level
}

// SteadyShares returns what each declared pool gets if all are busy.
func (t *Tree) SteadyShares(cluster Resources) map[*Pool]Resources {
	shares := map[*Pool]Resources{t.Root: cluster.Min(t.Root.Max(cluster))}
	for p := range t.All() {
		for i, share := range Steady(shares[p], p.Children, cluster) {
			shares[p.Children[i]] = share
		}
	}
	return shares
}

// Steady divides a parent's share among its children as if all were busy.
func Steady(share Resources, children []*Pool, cluster Resources) []Resources {
	bid := func(p *Pool, r Resource) Bid {
		least := float64(p.Min(cluster).Of(r))
		if p.Weight == 0 {
			return Bid{0, least, least}
		}
		return Bid{p.Weight, least, float64(p.Max(cluster).Of(r))}
	}
	var divisions [Kinds]Division
	bids := make([]Bid, len(children))
	for r := range Kinds {
		for i, child := range children {
			bids[i] = bid(child, r)
		}
		divisions[r] = Divide(float64(share.Of(r)), bids)
	}
	shares := make([]Resources, len(children))
	for i, child := range children {
		shares[i] = Each(func(r Resource) int64 { return int64(math.Round(divisions[r].Portion(bid(child, r)))) })
	}
	return shares
}

// Rank is a weighted dominant share in a form that compares as an integer. Every rank of weight 0
// is above every other, and those compare unweighted.
type Rank uint64

// RankOf ranks the holder of a dominant fraction of the cluster.
func RankOf(dominant, weight float64) Rank {
	// The last bits are rounded away, so that 3/15 ties with 1/5 however each was reached.
	const noise = 1<<12 - 1
	var last Rank
	if weight == 0 {
		last, weight = 1<<63, 1
	}
	return last | Rank(math.Float64bits(dominant/weight)+noise/2)&^noise
}

// Value returns the weighted dominant share itself; for weight 0, the unweighted one.
func (r Rank) Value() float64 { return math.Float64frombits(uint64(r &^ (1 << 63))) }
