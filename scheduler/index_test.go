package scheduler

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestAnIndexFindsWhatAScanWould(t *testing.T) {
	type item struct {
		entry entry[offer]
	}
	var x index[item, offer]
	items, random := make([]item, 3000), rand.New(rand.NewPCG(1, 2))
	for step := range uint64(5000) {
		it := &items[random.IntN(len(items))]
		own := offer{classes: 1 << random.IntN(40)}
		switch random.IntN(4) {
		case 0:
			x.remove(&it.entry)
		case 1:
			x.set(&it.entry, it, it.entry.key, own)
		default:
			x.set(&it.entry, it, key{a: random.Uint64N(50), d: step + 1}, own)
		}

		class := classSet(1) << random.IntN(40)
		has := func(o *offer) bool { return o.classes&class != 0 }
		var scanned, found, fromLast []key
		for i := range items {
			if e := &items[i].entry; e.isIn() && has(&e.own) {
				scanned = append(scanned, e.key)
			}
		}
		slices.SortFunc(scanned, func(a, b key) int { return slices.Compare([]uint64{a.a, a.d}, []uint64{b.a, b.d}) })
		x.find(has, func(it *item) bool { found = append(found, it.entry.key); return false })
		x.findLast(has, func(it *item) bool { fromLast = append(fromLast, it.entry.key); return false })
		slices.Reverse(fromLast)
		if all, _ := x.total(); !slices.Equal(found, scanned) || !slices.Equal(fromLast, scanned) || has(&all) != (len(scanned) > 0) {
			t.Fatalf("step %d: found %v, and %v from the end, but a scan gives %v", step, found, fromLast, scanned)
		}
	}
}
