package column

import "unsafe"

// Strings is a list of strings, laid end to end. It only ever grows, so a copy stays valid.
type Strings struct {
	Data []byte
	Ends []uint32 // string i is Data[Ends[i]:Ends[i+1]]; Ends[0] is 0
}

// Len returns the number of strings.
func (s Strings) Len() int { return max(len(s.Ends)-1, 0) }

// At returns string i without copying it.
func (s Strings) At(i int) string { return view(s.Data)[s.Ends[i]:s.Ends[i+1]] }

func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// Add appends a copy of value. The caller sees to it that Data stays within the reach of Ends.
func (s *Strings) Add(value string) {
	s.Data = append(s.Data, value...)
	s.Ends = append(s.Ends, uint32(len(s.Data)))
}

// Size returns the bytes that s takes.
func (s Strings) Size() int64 { return int64(cap(s.Data)) + 4*int64(cap(s.Ends)) }

// gather writes the strings with the given numbers, without copying their bytes.
func (s Strings) gather(dst []string, numbers []uint32) {
	all, ends := view(s.Data), s.Ends
	for i, n := range numbers {
		dst[i] = all[ends[n]:ends[n+1]]
	}
}

// run writes the strings from the given number on, without copying their bytes.
func (s Strings) run(dst []string, from int) {
	all, start := view(s.Data), s.Ends[from]
	for i, end := range s.Ends[from+1:][:len(dst)] {
		dst[i], start = all[start:end], end
	}
}

// words returns the memory of Data, to prefetch from.
func (s Strings) words() []uint64 {
	return unsafe.Slice((*uint64)(unsafe.Pointer(unsafe.SliceData(s.Data))), len(s.Data)/8)
}
