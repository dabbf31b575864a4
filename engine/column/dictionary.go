package column

import (
	"math"
	"sync"
	"sync/atomic"
	"unsafe"
)

// EntryBytes is about the least that a dictionary takes for a string, besides the string.
const EntryBytes = 34

// maxEntries keeps the numbers of an index's words within 32 bits.
const maxEntries = 1 << 30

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
	return int64(len(e.slots))*int64(unsafe.Sizeof(slot{})) + e.entries.Size() + 4*int64(e.entries.Len())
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
	return append(make([]T, 0, n), s...)
}
