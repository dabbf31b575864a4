package column

import (
	"math"
	"sync"
	"sync/atomic"
	"unsafe"
)

const (
	// maxEntries keeps the numbers of an index's slots within 32 bits.
	maxEntries = 1 << 30
	// internBatch is how many strings have their slots fetched from memory at once.
	internBatch = 128
)

// Dictionary gives each distinct string a code, from 1 in order of arrival; 0 is for NULL. A code
// never changes. It is safe for concurrent use, and finding a string that is there takes no lock.
type Dictionary struct {
	now      atomic.Pointer[edition]
	adding   sync.Mutex
	maxBytes int // what [Strings.Ends] can reach

	ranking sync.Mutex
	ranks   []uint32
}

// An edition is a dictionary at one moment. Its index may hold later keys too.
type edition struct {
	index
	entries Strings
}

// NewDictionary returns a dictionary with no strings.
func NewDictionary() *Dictionary {
	d := &Dictionary{maxBytes: min(math.MaxUint32, math.MaxInt)}
	d.now.Store(&edition{index: newIndex(), entries: Strings{Ends: []uint32{0, 0}}})
	return d
}

// Strings returns the entries so far, by code. Entry 0 is "".
func (d *Dictionary) Strings() Strings { return d.now.Load().entries }

// Size returns the bytes that the dictionary takes, with its ranks whether or not they were asked for.
func (d *Dictionary) Size() int64 {
	e := d.now.Load()
	return int64(len(e.slots))*int64(unsafe.Sizeof(slot{})) + e.entries.size() + 4*int64(e.entries.Len())
}

// Find returns the code of s, if it has one.
func (d *Dictionary) Find(s string) (code uint32, ok bool) {
	e := d.now.Load()
	k := e.keyOf(s)
	code, _ = e.probe(k, e.home(k), s, &e.entries)
	if code == 0 || int(code) >= e.entries.Len() {
		return 0, false
	}
	return code, true
}

// Reserve makes room for so many strings of so many bytes in all, to spare the work of growing.
func (d *Dictionary) Reserve(strings, bytes int) {
	d.adding.Lock()
	defer d.adding.Unlock()
	e := *d.now.Load()
	e.reserve(min(strings, maxEntries), min(bytes, d.maxBytes))
	d.now.Store(&e)
}

func (e *edition) reserve(strings, bytes int) {
	if strings > e.room() {
		e.index = e.grown(strings)
	}
	e.entries.Ends = withCapacity(e.entries.Ends, strings+2)
	e.entries.Data = withCapacity(e.entries.Data, bytes)
}

func withCapacity[T any](s []T, n int) []T {
	if cap(s) >= n {
		return s
	}
	return append(Large[T](n)[:0], s...)
}

// Intern stores the code of each value in codes, and copies in those that are new.
// It reports false if the dictionary is full: it holds 4 GiB.
func (d *Dictionary) Intern(codes []uint32, values []string) bool {
	var (
		keys  [internBatch]key
		homes [internBatch]uint32
		fresh [internBatch]uint8
	)
	for len(values) > 0 {
		batch := values[:min(len(values), internBatch)]
		e := d.now.Load()
		for i, s := range batch {
			keys[i] = e.keyOf(s)
			homes[i] = e.home(keys[i])
		}
		e.prefetch(homes[:len(batch)])
		missing := fresh[:0]
		for i, s := range batch {
			codes[i], _ = e.probe(keys[i], homes[i], s, &e.entries)
			if codes[i]-1 >= uint32(e.entries.Len()-1) { // absent, or added by a batch that is not published yet
				missing = append(missing, uint8(i))
			}
		}
		if len(missing) > 0 && !d.add(codes, batch, keys[:], missing) {
			return false
		}
		codes, values = codes[len(batch):], values[len(batch):]
	}
	return true
}

// add gives codes to the values at the places in missing.
func (d *Dictionary) add(codes []uint32, values []string, keys []key, missing []uint8) bool {
	d.adding.Lock()
	defer d.adding.Unlock()
	e := *d.now.Load()
	defer d.now.Store(&e)
	for _, i := range missing {
		s, count := values[i], e.entries.Len()
		if len(s) > d.maxBytes-len(e.entries.Data) || count > maxEntries {
			return false
		}
		if count > e.room() || len(e.entries.Ends) == cap(e.entries.Ends) {
			e.reserve(min(2*count, maxEntries), 0)
		}
		code, free := e.probe(keys[i], e.home(keys[i]), s, &e.entries)
		if code == 0 {
			if need := len(e.entries.Data) + len(s); need > cap(e.entries.Data) {
				e.reserve(0, min(need+need/2, d.maxBytes))
			}
			code = uint32(count)
			e.entries.add(s)
			e.fill(free, keys[i], code)
		}
		codes[i] = code
	}
	return true
}
