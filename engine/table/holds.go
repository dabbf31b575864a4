package table

import "slices"

// Holds reports whether some fields are cached in all of some segments, just now.
func (s *Snapshot) Holds(fields, segments []int) bool {
	l := s.newLoad(fields, segments)
	defer l.finish(false)
	s.cache.mu.Lock()
	defer s.cache.mu.Unlock()
	for i := range fields {
		l.collect(i)
	}
	return !slices.ContainsFunc(l.missing, func(rows int64) bool { return rows > 0 })
}
