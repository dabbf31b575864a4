package table

import (
	"context"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/allot/allot/engine/column"
)

const (
	// smallTable is the rows below which a dictionary is too cheap to question.
	smallTable = 250_000
	// sampleSize strings have some hundred pairs of equals if the column has ten million values.
	sampleSize = 1 << 16
	// sampleSegments bounds the reading for a sample, where segments are tiny or mostly NULL.
	sampleSegments = 32
)

// A stringPolicy is how the strings of a cached column are held. The first chunk decides.
type stringPolicy struct {
	mu         sync.Mutex
	cyclic     bool // an earlier load found that the strings come round again
	dictionary atomic.Pointer[column.Dictionary]
	expected   atomic.Int64 // the bytes that the dictionary should come to
	limit      int          // the entries at which the dictionary has proved a mistake
	landmark   *landmark    // if they are Packed
}

// dictionary returns the one for a run of place i in fields and j in segments, or nil if its strings
// are to be Packed. Then it also reports whether they show that to be a mistake.
func (l *load) dictionary(ctx context.Context, i, j int, run *column.Run) (_ *column.Dictionary, cycles bool) {
	p, values := &l.columns[i].strings, run.Values.Strings
	p.mu.Lock()
	defer p.mu.Unlock()
	undecided := p.dictionary.Load() == nil && p.landmark == nil
	if undecided && !p.choose(l.sample(ctx, i, j, run), l.listing.total, l.wantedRows(), l.cache.capacity) {
		p.landmark, values = newLandmark(values)
	}
	d := p.dictionary.Load()
	switch {
	case d == nil:
		return nil, p.landmark.isIn(values)
	case d.Strings().Len() > max(p.limit, int(l.listing.total/2)):
		return nil, false
	}
	return d, false
}

func (l *load) wantedRows() (rows int64) {
	for _, segment := range l.segments {
		rows += int64(l.listing.rows[segment])
	}
	return rows
}

// sample counts the strings of a run, and of other segments if that has too few.
func (l *load) sample(ctx context.Context, i, j int, run *column.Run) *sample {
	s := &sample{strings: column.NewDictionary()}
	if l.listing.total < smallTable {
		return s
	}
	s.add(run)
	others := min(sampleSegments, len(l.segments))
	for k := 1; k < others && s.size < sampleSize/2 && !s.saturated(); k++ {
		segment := l.segments[(j+k*len(l.segments)/others)%len(l.segments)]
		// An error here comes again when that segment is loaded.
		_ = l.decode(ctx, l.fields[i:i+1], segment, func(_ int, run *column.Run) { s.add(run) })
	}
	return s
}

// choose makes a dictionary, sized for the rows that are wanted now, unless most of the table's
// strings would be distinct. It reports whether it did. Short of that, a dictionary can double the
// time of the first query, but makes every later grouping about ten times faster.
func (p *stringPolicy) choose(s *sample, tableRows, wantedRows, capacity int64) bool {
	d, distinct := column.NewDictionary(), s.distinctIn(tableRows)
	switch {
	case p.cyclic || s.size == 0:
	case distinct > smallTable/2 && distinct > float64(tableRows)*float64(s.size)/float64(s.rows)/2:
		return false
	default:
		seen, wanted := s.strings.Strings(), s.distinctIn(wantedRows)
		length := float64(len(seen.Data)) / float64(seen.Len()-1)
		p.expected.Store(int64(wanted * (length + column.EntryBytes)))
		// The estimate errs low when some strings are commoner than others. This memory is taken
		// before the cache has made room for it, so it is kept to a part of the cache.
		room := min(1.3*wanted, float64(capacity/4)/(length+column.EntryBytes))
		d.Reserve(int(room), int(room*length))
		p.limit = 2 * int(distinct)
	}
	p.limit = max(p.limit, 4*smallTable)
	p.dictionary.Store(d)
	return true
}

// A sample is some of the strings of a column.
type sample struct {
	strings *column.Dictionary
	counts  []int32 // by code
	size    int     // the sum of counts
	rows    int     // that they came from, NULLs included
}

func (s *sample) add(run *column.Run) {
	present := run.Count()
	n := min(present, sampleSize-s.size)
	if n == 0 {
		s.rows += run.Rows
		return
	}
	s.rows, s.size = s.rows+int(int64(run.Rows)*int64(n)/int64(present)), s.size+n
	used := n
	if len(run.Picks) > 0 {
		used = int(slices.Max(run.Picks[:n])) + 1
	}
	codes := make([]uint32, used)
	s.strings.Reserve(used, 0)
	s.strings.Intern(codes, run.Values.Strings[:used])
	s.counts = append(s.counts, make([]int32, s.strings.Strings().Len()-len(s.counts))...)
	for row := range n {
		if len(run.Picks) > 0 {
			row = int(run.Picks[row])
		}
		s.counts[codes[row]]++
	}
}

// seen returns how many strings occur at all, once and twice.
func (s *sample) seen() (all, once, twice float64) {
	var occur [4]int
	for _, count := range s.counts {
		occur[min(count, 3)]++
	}
	return float64(len(s.counts) - occur[0]), float64(occur[1]), float64(occur[2])
}

// saturated reports whether more rows would hardly bring new strings.
func (s *sample) saturated() bool {
	_, once, _ := s.seen()
	return 100*(once+1) < float64(s.size)
}

// distinctIn estimates the distinct strings in so many rows. As with birthdays, how many occur twice
// for those that occur once tells how many have not come yet (Chao's estimator); each further row
// is then as likely to be new as the rest of those allow.
func (s *sample) distinctIn(rows int64) float64 {
	all, once, twice := s.seen()
	if once == 0 || rows <= int64(s.rows) {
		return all
	}
	unseen := once * once / (2 * (twice + 1))
	further := float64(rows)/float64(s.rows) - 1 // in samples
	if twice == 0 {
		return all + once*further
	}
	return all - unseen*math.Expm1(-further*once/unseen)
}
