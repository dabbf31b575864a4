package exec

import (
	"github.com/allot/allot/engine/kernel"
	"github.com/allot/allot/engine/vector"
)

// tally counts rows and sums the codes of a field, both in one addition. Sums of floats come out exact.
type tally struct {
	nullCounts
	field     *field
	ungrouped bool

	// A word holds a count above a sum. Before either can overflow, they are moved to spilled.
	tallies []uint64
	spilled map[uint32]*total
	totals  []total // what was merged in, or added if ungrouped
}

type total struct {
	rows  int64
	codes vector.Int128
}

// hasSpilled is a bit that no sum of fewer than 2^15 codes reaches.
const hasSpilled = 1 << (kernel.TallyShift - 1)

func (t *total) add(rows int64, codes vector.Int128) {
	t.rows += rows
	t.codes, _ = t.codes.Add(codes) // 32 bits a row cannot fill 128
}

func (t *total) addWord(word uint64) {
	t.add(int64(word>>kernel.TallyShift), vector.Int128{Low: word & (hasSpilled - 1)})
}

func (t *tally) add(b *batch, groups []uint32) error {
	codes := b.codes(t.field)
	if t.field.nullable {
		mask := b.fullMask()
		kernel.KeepRange(mask, kernel.AsCodes(codes), 0, 0)
		t.count(b, groups, mask)
	}
	if t.ungrouped {
		t.totals = extend(t.totals, 1)
		t.totals[0].add(int64(b.n), vector.Int128{Low: kernel.Sum(codes)})
		return nil
	}
	t.tallies = extend(t.tallies, t.groups)
	for len(groups) > 0 {
		done := kernel.Tally(t.tallies, groups, codes)
		if last := groups[done-1]; int64(t.tallies[last]) < 0 {
			t.spill(last)
		}
		groups, codes = groups[done:], codes[done:]
	}
	return nil
}

func (t *tally) spill(group uint32) {
	if t.spilled == nil {
		t.spilled = map[uint32]*total{}
	}
	if t.spilled[group] == nil {
		t.spilled[group] = new(total)
	}
	t.spilled[group].addWord(t.tallies[group])
	t.tallies[group] = hasSpilled
}

func (t *tally) merge(other accumulator, from, to []uint32) {
	o := other.(*tally)
	t.mergeNulls(&o.nullCounts, from, to)
	t.totals = extend(t.totals, t.groups)
	for _, sum := range o.totals {
		t.totals[0].add(sum.rows, sum.codes)
	}
	for i, group := range from {
		if int(group) >= len(o.tallies) {
			continue
		}
		word, sum := o.tallies[group], &t.totals[to[i]]
		sum.addWord(word)
		if word&hasSpilled != 0 {
			sum.add(o.spilled[group].rows, o.spilled[group].codes)
		}
	}
}

func (t *tally) words() []uint64 { return t.tallies }

func (t *tally) rows(group int) int64 {
	if group < len(t.totals) {
		return t.totals[group].rows
	}
	return 0
}

func (t *tally) sums(v *vector.Vector) error {
	unit := kernel.Power10(t.field.digits)
	for group, total := range t.totals {
		// Each value is lo + code - 1.
		values := total.rows - t.nulls(group)
		sum, _ := total.codes.Add(vector.Wide(-values))
		sum, _ = sum.Add(vector.Product(t.field.lo, values))
		if v.Type.Kind == vector.Float {
			v.Floats[group] = sum.Float(0) / unit
		} else if err := setSum(v, group, sum); err != nil {
			return err
		}
	}
	return nil
}
