package csvfile

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
)

// A shape says which records of a file are rows of its table.
type shape struct {
	dialect
	// A row has from least to most fields, of which only the first width may hold anything.
	// These differ only in a file with empty columns at its end.
	least, width, most int
}

// A head is what the first lines of a file show.
type head struct {
	shape
	header []string // nil if there is none
	offset int64    // of the first row
	line   int
}

// readHead finds a file's encoding, its separator and the start of its table.
func readHead(file io.ReaderAt, size int64) (head, error) {
	d, offset, err := readMark(file, size)
	if err != nil {
		return head{}, err
	}
	// In order of preference: text is likelier to hold commas than any of the others.
	separators, line := "\t;|,", 1
	if r := d.newReader(file, size, offset, line); r.next() == nil {
		first := strings.ToLower(strings.Trim(string(r.record), "\"\r\n"))
		if named, ok := strings.CutPrefix(first, "sep="); ok && named != "" && isSeparator(named[0]) && strings.Trim(named, named[:1]+",") == "" {
			separators, offset, line = named[:1], r.offset, r.nextLine
		}
	}
	var best *sample
	for _, d.separator = range []byte(separators) {
		s, err := takeSample(d.newReader(file, size, offset, line))
		if err != nil {
			return head{}, err
		}
		if best == nil || s.beats(best) {
			best = s
		}
	}
	return best.head()
}

func isSeparator(c byte) bool { return c < utf8.RuneSelf && c != '"' && !isLineEnd(c) }

// readMark reads the byte order mark, if there is one, and returns the offset after it.
func readMark(file io.ReaderAt, size int64) (d dialect, offset int64, err error) {
	mark, err := io.ReadAll(io.NewSectionReader(file, 0, min(size, 3)))
	d.separator = ','
	switch {
	case bytes.HasPrefix(mark, []byte("\xEF\xBB\xBF")):
		offset = 3
	case bytes.HasPrefix(mark, []byte("\xFF\xFE")):
		d.utf16, offset = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), 2
	case bytes.HasPrefix(mark, []byte("\xFE\xFF")):
		d.utf16, offset = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), 2
	}
	return d, offset, err
}

const (
	sampleRows  = 128
	sampleBytes = 1 << 20
)

// A sample is the first rows of a file that are not blank, as one separator splits them.
type sample struct {
	dialect
	rows   []row
	broken error // what kept the next row from being split
	width  int   // the commonest number of fields, but 1 only if there is no other
	agree  int   // rows of that width
	start  int   // the first row of the table: those before it are titles
}

func takeSample(r *reader) (*sample, error) {
	s, block, counts := &sample{dialect: r.dialect, width: 1}, 0, map[int]int{}
	for size := 0; len(s.rows) < sampleRows && size < sampleBytes; {
		offset := r.offset
		if s.broken = r.next(); s.broken != nil {
			break
		}
		if r.filled() == 0 {
			block++
			continue
		}
		s.rows, size = append(s.rows, newRow(r, offset, block)), size+len(r.record)
		n := len(r.fields)
		if counts[n]++; n > 1 && counts[n] > s.agree {
			s.width, s.agree = n, counts[n]
		}
	}
	if _, inText := errors.AsType[*Error](s.broken); !inText && s.broken != nil && !errors.Is(s.broken, io.EOF) {
		return nil, s.broken
	}
	s.start = s.skipTitles()
	return s, nil
}

// beats reports whether s's separator explains the file better than that of an earlier sample.
func (s *sample) beats(earlier *sample) bool {
	if s.splits() || earlier.splits() {
		return s.splits() && (!earlier.splits() || s.agree > earlier.agree)
	}
	// The file has one column. A comma in it is out of place, unless it is in a number.
	return s.separator != ',' || len(earlier.rows) < 2 || columnTraits(earlier.rows[1:], 0)&asNumber == 0
}

func (s *sample) splits() bool { return len(s.rows) > 0 && len(s.rows[s.start].cells) > 1 }

var errEmpty = errors.New("the file is empty: it has no header and no rows")

func (s *sample) head() (head, error) {
	switch {
	case len(s.rows) == 0 && errors.Is(s.broken, io.EOF):
		return head{}, errEmpty
	case len(s.rows) == 0:
		return head{}, s.broken
	}
	first := s.rows[s.start]
	if first.unreadable != nil {
		return head{}, first.unreadable
	}
	h := head{dialect: s.dialect, least: first.reach, width: len(first.cells), offset: first.offset, line: first.line}
	if h.most = h.width; 2*s.agree >= len(s.rows)-s.start {
		h.most = max(h.width, s.width)
	}
	if first.isNames() || s.standsOut(s.start) {
		last := first
		if s.isUnits(s.start + 1) {
			last = s.rows[s.start+1]
		} else if s.isSecondHeader(s.start + 1) {
			return head{}, &Error{Line: s.rows[s.start+1].line, Column: 1, Cause: "this row and the one above it both look like the header; delete one of them"}
		}
		h.header, h.offset, h.line = first.cells, last.end, last.nextLine
	}
	return h, nil
}
