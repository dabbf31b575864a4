package csvfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding"

	"github.com/allot/allot/engine/kernel"
)

const (
	window    = 64 << 10 // read at a time: little enough to be parsed from the processor's cache
	maxRecord = 16 << 20
)

// A dialect says how a file's bytes make fields.
type dialect struct {
	separator byte
	utf16     encoding.Encoding // nil for UTF-8
}

// sizeInFile returns how many bytes of the file gave text.
func (d dialect) sizeInFile(text []byte) int64 {
	if d.utf16 == nil {
		return int64(len(text))
	}
	units := 0
	for _, r := range string(text) {
		units += utf16.RuneLen(r)
	}
	return 2 * int64(units)
}

// A reader splits a file into records, from any offset at which one starts.
type reader struct {
	splitter
	source io.Reader
	memory []byte

	offset   int64 // of the next record
	nextLine int

	line   int // on which the record starts
	record []byte
}

func (d dialect) newReader(file io.ReaderAt, size, offset int64, line int) *reader {
	var source io.Reader = io.NewSectionReader(file, offset, size-offset)
	if d.utf16 != nil {
		source = d.utf16.NewDecoder().Reader(source)
	}
	r := &reader{dialect: d, source: source, offset: offset, nextLine: line}
	r.grow(int(max(0, min(window, size-offset))) + 1)
	r.load(r.memory[:0])
	return r
}

// grow makes room for n bytes of text, and may lose what was there.
func (r *reader) grow(n int) {
	if n > len(r.memory) {
		r.memory = kernel.Buffer(r.memory, n+1)[:n]
	}
}

// fill reads more, after what is unread.
func (r *reader) fill() error {
	unread := r.unread()
	if len(unread) > maxRecord {
		return r.errorAt(len(r.fields), "the row is longer than %d MiB; look for a quote that is never closed", maxRecord>>20)
	}
	r.grow(min(2*len(unread), maxRecord) + 1)
	kept := copy(r.memory, unread)
	n, err := io.ReadFull(r.source, r.memory[kept:])
	r.load(r.memory[:kept+n])
	if r.drained = errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF); r.drained {
		return nil
	}
	return err
}

// advance makes a record of what lies before end.
func (r *reader) advance(end int) {
	r.record = r.take(end)
	r.offset += r.sizeInFile(r.record)
}

// next moves to the next record, or returns io.EOF.
func (r *reader) next() error {
	r.line = r.nextLine
	for len(r.unread()) > 0 || !r.drained {
		end, lines, fault := r.split()
		if fault != "" {
			return r.errorAt(len(r.fields), "%s", fault)
		}
		if r.isFinal(end) {
			r.advance(end)
			r.nextLine += lines
			return nil
		}
		if err := r.fill(); err != nil {
			return err
		}
	}
	return io.EOF
}

// skipLine moves past the next line end, quoted or not, or else to limit.
func (r *reader) skipLine(limit int64) error {
	for r.offset < limit {
		stop := r.at + bytes.IndexAny(r.buffer[r.at:], "\r\n")
		if end := r.afterLineEnd(stop); r.isFinal(end) {
			r.advance(end)
			break
		}
		r.advance(stop)
		if err := r.fill(); err != nil {
			return err
		}
	}
	return nil
}

// raw returns field i with any quotes in it still doubled. A field past the record's last is empty.
func (r *reader) raw(i int) []byte {
	if i >= len(r.fields) {
		return nil
	}
	return r.buffer[r.fields[i].from:r.fields[i].to]
}

// value returns field i as a number or a date is read: without spaces round it, even inside quotes.
func (r *reader) value(i int) []byte {
	if r.isQuoted(i) {
		return bytes.TrimSpace(r.raw(i))
	}
	return r.raw(i)
}

// text returns field i as text is read.
func (r *reader) text(i int) []byte {
	if i < len(r.fields) && r.fields[i].doubled {
		return bytes.ReplaceAll(r.raw(i), []byte(`""`), []byte(`"`))
	}
	return r.raw(i)
}

func (r *reader) isQuoted(i int) bool { return i < len(r.fields) && r.fields[i].quoted }

// filled returns the number of fields up to the last that is not empty.
func (r *reader) filled() int {
	n := len(r.fields)
	for n > 0 && r.fields[n-1].from == r.fields[n-1].to {
		n--
	}
	return n
}

func (r *reader) checkEncoding() error {
	if utf8.Valid(r.record) {
		return nil
	}
	i := 0
	for i < len(r.fields)-1 && utf8.Valid(r.raw(i)) {
		i++
	}
	return r.errorAt(i, `%s is not UTF-8; save the file as "CSV UTF-8", or convert it with iconv`, quote(r.raw(i)))
}

func (r *reader) errorAt(field int, format string, args ...any) error {
	return &Error{Line: r.line, Column: field + 1, Cause: fmt.Sprintf(format, args...)}
}

// quote gives the start of a value, for a message.
func quote(value []byte) string {
	const most = 40
	if utf8.RuneCount(value) > most {
		return fmt.Sprintf("%.*q…", most, value)
	}
	return fmt.Sprintf("%q", value)
}
