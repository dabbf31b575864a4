package csvfile

import (
	"context"
	"errors"
	"io"

	"github.com/allot/allot/engine/work"
)

const (
	partBytes      = 8 << 20 // what one task scans
	maxSegmentRows = 128 << 10
	partsPerWorker = 8 // in one wave, after which an error is reported without reading further
)

// Scan reads a whole file, in parallel, and returns its layout. What is wrong with the text is an [*Error].
func Scan(ctx context.Context, team work.Team, r io.ReaderAt, size int64) (*Layout, error) {
	return scan(ctx, team, r, size, partBytes)
}

// A scanner cuts a file into parts of one size, each of which takes the records that start in it.
// Quotes may hold line ends, so where a part's first record starts is known only once the part
// before it is done. Each part guesses, and the few that guess wrong are scanned again.
type scanner struct {
	head
	file           io.ReaderAt
	size, partSize int64
	done           part // all the parts so far, as one
}

func scan(ctx context.Context, team work.Team, file io.ReaderAt, size, partSize int64) (*Layout, error) {
	h, err := readHead(file, size)
	if err != nil {
		return nil, err
	}
	s := &scanner{head: h, file: file, size: size, partSize: partSize}
	if err := s.scanAll(ctx, team); err != nil {
		return nil, err
	}
	if all := &s.done; all.totals == 1 && all.endsInTotal && all.rows > 2 {
		return s.withoutTotals(ctx, team)
	}
	return s.layout(), nil
}

func (s *scanner) scanAll(ctx context.Context, team work.Team) error {
	s.done = part{end: s.offset, lines: s.line, columns: newEvidence(s.width)}
	parts, wave := int((s.size-s.offset+s.partSize-1)/s.partSize), max(team.Size, 1)*partsPerWorker
	for first := 0; first < parts; first += wave {
		if err := s.scanWave(ctx, team, first, min(wave, parts-first)); err != nil {
			return err
		}
	}
	return nil
}

func (s *scanner) scanWave(ctx context.Context, team work.Team, first, n int) error {
	limit := func(i int) int64 { return s.offset + int64(first+i+1)*s.partSize }
	parts := make([]part, n)
	err := team.Each(ctx, n, func(_, i int) error {
		if i == 0 {
			parts[i] = s.scanPart(s.done.end, limit(i))
		} else {
			parts[i] = s.guessPart(limit(i-1), limit(i))
		}
		return nil
	})
	for i := 0; i < n && err == nil; i++ {
		if parts[i].start != s.done.end {
			err = team.Each(ctx, 1, func(int, int) error {
				parts[i] = s.scanPart(s.done.end, limit(i))
				return nil
			})
		}
		if err == nil {
			err = s.done.extend(&parts[i])
		}
	}
	return err
}

// guessPart scans from the first line at or after from that appears to start a row.
func (s *scanner) guessPart(from, limit int64) (p part) {
	const guesses, convincingLines = 16, 64
	lines := s.newReader(s.file, s.size, from-s.sizeInFile([]byte{'\n'}), 0)
	for range guesses {
		if err := lines.skipLine(limit); err != nil {
			return part{start: -1}
		}
		if p = s.scanPart(lines.offset, limit); p.err == nil || p.lines > convincingLines {
			break
		}
	}
	return p
}

// scanPart scans the records from start, which is where one starts, to the last that starts before limit.
func (s *scanner) scanPart(start, limit int64) part {
	p, r := part{start: start, columns: newEvidence(s.width)}, s.newReader(s.file, s.size, start, 0)
	for p.err == nil && r.offset < limit {
		offset := r.offset
		if p.err = r.next(); p.err == nil && s.isRow(r) {
			if p.err = s.check(r); p.err == nil {
				p.add(r, offset)
			}
		}
	}
	if errors.Is(p.err, io.EOF) {
		p.err = nil
	}
	p.end, p.lines = r.offset, r.nextLine
	return p
}

// isRow reports whether a record is a row. A blank one is not, unless it is how one column shows NULL.
func (s *shape) isRow(r *reader) bool { return r.filled() > 0 || s.most == 1 }

func (s *shape) check(r *reader) error {
	switch n := len(r.fields); {
	case n < s.least:
		return r.errorAt(n, "the row has %d of the table's %d fields; add what is missing, or delete it if it is a note", n, s.least)
	case n > s.most && r.filled() > 0 || n > s.width && r.filled() > s.width:
		return r.errorAt(s.width, "the row has %d fields, but the table has %d; put quotes round a value that holds %q", n, s.width, s.separator)
	}
	return r.checkEncoding()
}

func (s *scanner) layout() *Layout {
	all := &s.done
	all.dropTrailingBlanks()
	columns := all.columns
	for n := len(columns); n > s.least && columns[n-1].traits&unseen != 0 && !columns[n-1].markers; n-- {
		columns = columns[:n-1]
	}
	l := &Layout{Names: columnNames(s.header, len(columns)), Segments: all.segments, shape: s.shape, size: s.size}
	shown := conventions(columns, s.separator)
	for _, e := range columns {
		f, note := e.conclude(shown, s.separator)
		l.formats, l.Types, l.Notes = append(l.formats, f), append(l.Types, f.Type), append(l.Notes, note)
	}
	return l
}
