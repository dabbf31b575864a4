package column

import "github.com/allot/allot/engine/kernel"

const (
	// internBatch is how many strings pass through each stage of a look-up before the next stage.
	internBatch = 256
	// stride is how many lines of the index are asked for at once. More would stall the processor.
	stride = 8
	// lead is how many strings ahead of their use the lines are asked for.
	lead = 2 * stride
	// nearBytes of entries stay in the processor's cache without being asked for.
	nearBytes = 64 << 10
)

// Intern stores the code of each value in codes, and copies in those that are new.
// It reports false if the dictionary is full: it holds 4 GiB.
func (d *Dictionary) Intern(codes []uint32, values []string) bool {
	var b batch
	for len(values) > 0 {
		n := min(len(values), internBatch)
		missing := b.find(d.now.Load(), codes[:n], values[:n])
		if len(missing) > 0 && !d.add(codes, values, b.keys[:], missing) {
			return false
		}
		codes, values = codes[n:], values[n:]
	}
	return true
}

// A batch is the working memory of a look-up. A large dictionary misses the processor's cache on
// every string, so the work is laid out for the misses to overlap.
type batch struct {
	keys    [internBatch]key
	words   [internBatch]uint32 // twice the home of each key
	guesses [internBatch]string
	starts  [internBatch]uint32 // the word where each guess starts
	missing [internBatch]uint8
}

// find stores the codes of the values that e has, and returns the places of the others.
func (b *batch) find(e *edition, codes []uint32, values []string) (missing []uint8) {
	var tails uint32
	for from, n := 0, len(values); from < n+lead; from += stride {
		if to := min(from+stride, n); from < n {
			for i := from; i < to; i++ {
				k := e.keyOf(values[i])
				b.keys[i], b.words[i], tails = k, 2*e.home(k), max(tails, k.tail)
			}
			kernel.Prefetch(e.words(), b.words[from:to])
		}
		for i := max(from-lead, 0); i < min(from-lead+stride, n); i++ {
			codes[i] = e.glance(b.keys[i], b.words[i]/2)
		}
	}
	if tails == longTail {
		b.confirm(&e.entries, codes, values)
	}
	// A code beyond e's entries was given by a batch that has not been published yet.
	missing, last := b.missing[:0], uint32(e.entries.Len()-1)
	for i, code := range codes {
		if code-1 < last {
			continue
		}
		if codes[i], _ = e.probe(b.keys[i], b.words[i]/2, values[i], &e.entries); codes[i]-1 >= last {
			missing = append(missing, uint8(i))
		}
	}
	return missing
}

// confirm zeroes the codes that were guessed wrongly.
func (b *batch) confirm(entries *Strings, codes []uint32, values []string) {
	count := uint32(entries.Len())
	for i, code := range codes {
		if code >= count {
			codes[i] = 0
		}
	}
	entries.gather(b.guesses[:], codes)
	if len(entries.Data) > nearBytes {
		for i, code := range codes {
			b.starts[i] = entries.Ends[code] / 8
		}
		kernel.Prefetch(entries.words(), b.starts[:len(codes)])
	}
	for i, s := range values {
		if b.guesses[i] != s {
			codes[i] = 0
		}
	}
}

// add gives codes to the values at the places in missing.
func (d *Dictionary) add(codes []uint32, values []string, keys []key, missing []uint8) bool {
	d.adding.Lock()
	defer d.adding.Unlock()
	e := *d.now.Load()
	defer d.now.Store(&e)
	for _, i := range missing {
		s, count := values[i], e.entries.Len()
		if count > e.room() || len(e.entries.Ends) == cap(e.entries.Ends) {
			e.reserve(min(2*count, maxEntries), 0)
		}
		code, free := e.probe(keys[i], e.home(keys[i]), s, &e.entries)
		if code == 0 {
			if len(s) > d.maxBytes-len(e.entries.Data) || count >= maxEntries {
				return false
			}
			if need := len(e.entries.Data) + len(s); need > cap(e.entries.Data) {
				e.reserve(0, min(need+need/2, d.maxBytes))
			}
			code = uint32(count)
			e.entries.Add(s)
			e.fill(free, keys[i], code)
		}
		codes[i] = code
	}
	return true
}
