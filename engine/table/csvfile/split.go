package csvfile

import (
	"bytes"

	"github.com/allot/allot/engine/kernel"
)

const maxColumns = 16 << 10 // as in a spreadsheet

// Why a record cannot be split.
const (
	faultTooWide    = "a row may have at most 16384 fields"
	faultUnclosed   = "the quote that opens this field is never closed"
	faultAfterQuote = `text follows the quote that closes this field; inside quotes, write a quote as ""`
)

// A field is a place in a splitter's buffer, without the quotes round it or the spaces outside them.
type field struct {
	from, to uint32
	quoted   bool
	doubled  bool // it holds quotes, each written twice
}

// A splitter finds fields. Vector kernels first list every byte at which one may stop, so that
// the bytes inside a field are never looked at one by one.
type splitter struct {
	dialect
	buffer  []byte // the text and one more line feed, so that loops need not watch for its end
	drained bool   // no more text will follow
	at      int    // the start of the next record
	fields  []field

	stops       []uint32 // where the separators and line ends are
	nextStop    int
	mask, found []uint64
}

// load starts on text, which must have room for a byte and a [kernel.Slack] more.
func (s *splitter) load(text []byte) {
	text = append(text, '\n')
	s.buffer, s.at, s.nextStop = text, 0, 0
	words := (len(s.buffer) + 63) / 64
	s.mask, s.found = kernel.Buffer(s.mask, words), kernel.Buffer(s.found, words)
	clear(s.found)
	for _, stop := range [...]byte{s.separator, '\n', '\r'} {
		kernel.Fill(s.mask, len(s.buffer))
		kernel.KeepRange(s.mask, kernel.Codes{Width: 1, Data: s.buffer}, uint32(stop), uint32(stop))
		kernel.Or(s.found, s.mask)
	}
	s.stops = kernel.Buffer(s.stops, 2*kernel.Count(s.found))
	s.stops = s.stops[:kernel.Indexes(s.stops, s.found, 0)]
}

func (s *splitter) unread() []byte { return s.buffer[s.at : len(s.buffer)-1] }

// isFinal reports whether more text could not change a record that ends at end.
func (s *splitter) isFinal(end int) bool { return end < len(s.buffer)-1 || s.drained }

func (s *splitter) take(end int) []byte {
	from := s.at
	s.at = min(end, len(s.buffer)-1)
	return s.buffer[from:s.at]
}

func (s *splitter) afterLineEnd(i int) int {
	if s.buffer[i] == '\r' && s.buffer[i+1] == '\n' {
		return i + 2
	}
	return i + 1
}

// split finds the fields of the next record, where it ends, and how many lines it has.
func (s *splitter) split() (end, lines int, fault string) {
	from, next := uint32(s.at), s.nextStop
	for s.stops[next] < from {
		next++
	}
	for s.fields = s.fields[:0]; ; next++ {
		if from, next = s.splitPlain(from, next); len(s.fields) >= maxColumns {
			s.fields = s.fields[:maxColumns]
			return 0, 0, faultTooWide
		}
		f := s.trim(field{from: from, to: s.stops[next]})
		if f.from < f.to && s.buffer[f.from] == '"' {
			var inside int
			if f, next, inside, fault = s.unquote(f.from+1, next); fault != "" {
				return 0, 0, fault
			}
			lines += inside
		}
		stop := s.stops[next]
		if isLineEnd(s.buffer[stop]) {
			if s.nextStop = next; s.isFinal(int(stop)) {
				s.fields = append(s.fields, f)
			}
			return s.afterLineEnd(int(stop)), lines + 1, ""
		}
		s.fields, from = append(s.fields, f), stop+1
	}
}

// splitPlain is the inner loop. It adds fields up to one that ends the record, or may have quotes
// or spaces, or for which there is no room. It returns where that starts, and its stop.
func (s *splitter) splitPlain(from uint32, next int) (uint32, int) {
	text, separator := s.buffer, s.separator
	stops, room := s.stops[next:], s.fields[len(s.fields):cap(s.fields)]
	n := 0
	for ; n < len(stops) && n < len(room); n++ {
		to := stops[n]
		if text[to] != separator || from < to && (text[from] <= '"' || text[to-1] <= ' ') {
			break
		}
		room[n], from = field{from: from, to: to}, to+1
	}
	s.fields = s.fields[:len(s.fields)+n]
	return from, next + n
}

func isLineEnd(c byte) bool { return c == '\n' || c == '\r' }

func isSpace(c byte) bool { return c == ' ' || c == '\t' }

func (s *splitter) trim(f field) field {
	for f.from < f.to && isSpace(s.buffer[f.from]) {
		f.from++
	}
	for f.from < f.to && isSpace(s.buffer[f.to-1]) {
		f.to--
	}
	return f
}

// unquote finds the field whose opening quote comes just before from. It returns the first stop
// after the field, looking from next on, and the line ends that it passed.
func (s *splitter) unquote(from uint32, next int) (f field, stop, lines int, fault string) {
	f = field{from: from, to: from, quoted: true}
	for {
		n := bytes.IndexByte(s.buffer[f.to:], '"')
		switch {
		case n < 0 && s.drained:
			return f, 0, 0, faultUnclosed
		case n < 0:
			return f, len(s.stops) - 1, 0, ""
		}
		if f.to += uint32(n); s.buffer[f.to+1] != '"' {
			break
		}
		f.to, f.doubled = f.to+2, true
	}
	for ; s.stops[next] < f.to; next++ {
		if i := int(s.stops[next]); isLineEnd(s.buffer[i]) && s.afterLineEnd(i) == i+1 {
			lines++
		}
	}
	if after := s.trim(field{from: f.to + 1, to: s.stops[next]}); after.from < after.to {
		fault = faultAfterQuote
	}
	return f, next, lines, fault
}
