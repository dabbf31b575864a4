package pools_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/allot/allot/pools"
)

func portions(total float64, bids ...pools.Bid) (all []float64) {
	division := pools.Divide(total, slices.Clone(bids))
	for _, b := range bids {
		all = append(all, division.Portion(b))
	}
	return all
}

func near(a, b float64) bool { return math.Abs(a-b) < 1e-6 }

func TestDivide(t *testing.T) {
	type bids = []pools.Bid
	bid := func(weight, least, most float64) pools.Bid { return pools.Bid{Weight: weight, Min: least, Max: most} }
	for name, c := range map[string]struct {
		bids bids
		want []float64
	}{
		"by weight":                            {bids{bid(1, 0, 999), bid(3, 0, 999)}, []float64{25, 75}},
		"a min is a floor, not a bonus":        {bids{bid(1, 40, 999), bid(1, 0, 999)}, []float64{50, 50}},
		"what one cannot use goes to others":   {bids{bid(8, 0, 10), bid(1, 0, 999), bid(2, 0, 999)}, []float64{10, 30, 60}},
		"mins that do not fit shrink":          {bids{bid(1, 150, 999), bid(1, 50, 999), bid(9, 0, 999)}, []float64{75, 25, 0}},
		"weight 0 gets its min":                {bids{bid(0, 10, 999), bid(1, 0, 999)}, []float64{10, 90}},
		"and what nobody wants, in equal cuts": {bids{bid(0, 0, 999), bid(0, 10, 999), bid(1, 0, 20)}, []float64{40, 40, 20}},
	} {
		if got := portions(100, c.bids...); !slices.EqualFunc(got, c.want, near) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestDivideAgreesWithBisection(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		var bids []pools.Bid
		var mins float64
		for range 1 + random.IntN(8) {
			least := float64(random.IntN(2) * random.IntN(30))
			bids = append(bids, pools.Bid{Weight: float64(1+random.IntN(40)) / 10, Min: least, Max: least + float64(random.IntN(60))})
			mins += least
		}
		total := mins + float64(random.IntN(2)*random.IntN(200))
		at := func(level float64) (all []float64, sum float64) {
			for _, b := range bids {
				all = append(all, min(max(b.Weight*level, b.Min), b.Max))
				sum += all[len(all)-1]
			}
			return all, sum
		}
		low, high := 0.0, 1e4
		for range 60 {
			if _, sum := at((low + high) / 2); sum > total {
				high = (low + high) / 2
			} else {
				low = (low + high) / 2
			}
		}
		if want, _ := at(low); !slices.EqualFunc(portions(total, bids...), want, near) {
			t.Fatalf("%v among %v: got %v, want %v", total, bids, portions(total, bids...), want)
		}
	}
}

func TestRanksTieWhenEqualAndWeightZeroIsLast(t *testing.T) {
	for held := 1.0; held < 500; held++ {
		if pools.RankOf(3*held/4400, 0.3) != pools.RankOf(held/4400, 0.1) {
			t.Fatalf("%v at weight 0.3 does not tie with %v at 0.1", 3*held, held)
		}
	}
	if ranks := []pools.Rank{pools.RankOf(0, 1), pools.RankOf(1, 2), pools.RankOf(1, 1e-9), pools.RankOf(0, 0), pools.RankOf(0.1, 0)}; !slices.IsSorted(ranks) {
		t.Fatalf("out of order: %v", ranks)
	}
}
