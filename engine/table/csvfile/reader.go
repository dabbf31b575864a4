package csvfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding"
)

const (
	window     = 128 << 10 // read at a time: little enough to be parsed from the processor's cache
	maxRecord  = 16 << 20
	maxColumns = 16 << 10 // as in a spreadsheet

	// padding follows the text in a reader's buffer, so that loops need not watch for its end.
	padding = "\n\n\n\n\n\n\n\n"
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

// A field is a part of a record, without its quotes and the spaces outside them.
type field struct {
	from, to int32
	quoted   bool
	doubled  bool // it holds quotes, each written twice
}

// A reader splits a file into records, from any offset at which one starts.
type reader struct {
	dialect
	source  io.Reader
	memory  []byte
	unread  []byte // in memory, where padding follows it
	drained bool   // the source has no more

	offset   int64 // of the next record
	nextLine int

	line   int // on which the record starts
	record []byte
	fields []field
}

func (d dialect) newReader(file io.ReaderAt, size, offset int64, line int) *reader {
	var source io.Reader = io.NewSectionReader(file, offset, size-offset)
	if d.utf16 != nil {
		source = d.utf16.NewDecoder().Reader(source)
	}
	memory := make([]byte, max(0, min(window, size-offset))+1+int64(len(padding)))
	copy(memory, padding)
	return &reader{dialect: d, source: source, memory: memory, unread: memory[:0], offset: offset, nextLine: line}
}

// fill reads more, after what is unread.
func (r *reader) fill() error {
	if len(r.unread) > maxRecord {
		return r.errorAt(len(r.fields), "the row is longer than %d MiB; look for a quote that is never closed", maxRecord>>20)
	}
	if need := min(2*len(r.unread), maxRecord) + 1 + len(padding); need > len(r.memory) {
		r.memory = make([]byte, need)
	}
	kept := copy(r.memory, r.unread)
	n, err := io.ReadFull(r.source, r.memory[kept:len(r.memory)-len(padding)])
	r.unread = r.memory[:kept+n]
	copy(r.memory[kept+n:], padding)
	if r.drained = errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF); r.drained {
		return nil
	}
	return err
}

func (r *reader) consume(n int) {
	r.record, r.unread = r.unread[:n], r.unread[n:]
	r.offset += r.sizeInFile(r.record)
}

// next moves to the next record, or returns io.EOF.
func (r *reader) next() error {
	r.line = r.nextLine
	for len(r.unread) > 0 || !r.drained {
		end, quotes, err := r.split()
		if err != nil {
			return err
		}
		if end < len(r.unread) || r.drained {
			r.consume(min(end, len(r.unread)))
			if r.nextLine++; quotes {
				r.nextLine += linesIn(bytes.TrimRight(r.record, "\r\n"))
			}
			return nil
		}
		if err := r.fill(); err != nil {
			return err
		}
	}
	return io.EOF
}

func linesIn(text []byte) int {
	if n := bytes.Count(text, []byte{'\n'}); n > 0 {
		return n
	}
	return bytes.Count(text, []byte{'\r'})
}

// skipLine moves past the next line end, quoted or not, or else to limit.
func (r *reader) skipLine(limit int64) error {
	for r.offset < limit {
		switch i := bytes.IndexAny(r.unread, "\r\n"); {
		case i < 0:
			r.consume(len(r.unread))
		case i+1 < len(r.unread) || r.drained:
			r.consume(min(afterLineEnd(r.padded(), i), len(r.unread)))
			return nil
		}
		if r.drained {
			break
		}
		if err := r.fill(); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) padded() []byte { return r.unread[:len(r.unread)+len(padding)] }

func afterLineEnd(text []byte, i int) int {
	if text[i] == '\r' && text[i+1] == '\n' {
		return i + 2
	}
	return i + 1
}

// split finds the fields of the first unread record, and its end. If that is not inside what is
// unread, the record may go on.
func (r *reader) split() (end int, quotes bool, err error) {
	text, separators := r.padded(), everyByte*uint64(r.separator)
	r.fields = r.fields[:0]
	for i := 0; len(r.fields) < maxColumns; i++ {
		for r.isSpace(text[i]) {
			i++
		}
		if text[i] == '"' {
			quotes = true
			if i, err = r.splitQuoted(text, i+1); err != nil {
				return 0, false, err
			}
		} else {
			from := i
			i = endOfField(text, i, separators)
			to := i
			for to > from && r.isSpace(text[to-1]) {
				to--
			}
			r.fields = append(r.fields, field{from: int32(from), to: int32(to)})
		}
		if text[i] != r.separator {
			return afterLineEnd(text, i), quotes, nil
		}
	}
	return 0, false, r.errorAt(maxColumns, "a row may have at most %d fields", maxColumns)
}

func (r *reader) isSpace(c byte) bool {
	return c <= ' ' && (c == ' ' || c == '\t' && r.separator != '\t')
}

// splitQuoted adds the field whose opening quote comes just before from, and returns its end.
func (r *reader) splitQuoted(text []byte, from int) (int, error) {
	f, i := field{from: int32(from), quoted: true}, from
	for {
		n := bytes.IndexByte(text[i:], '"')
		switch {
		case n < 0 && r.drained:
			return 0, r.errorAt(len(r.fields), "the quote that opens this field is never closed")
		case n < 0:
			return len(r.unread), nil
		}
		if i += n + 1; text[i] != '"' {
			break
		}
		i++
		f.doubled = true
	}
	f.to = int32(i - 1)
	for r.isSpace(text[i]) {
		i++
	}
	if c := text[i]; c != r.separator && c != '\n' && c != '\r' {
		return 0, r.errorAt(len(r.fields), `text follows the quote that closes this field; inside quotes, write a quote as ""`)
	}
	r.fields = append(r.fields, f)
	return i, nil
}

const everyByte = 0x0101010101010101

// endOfField finds the next separator or line end, eight bytes at a time.
func endOfField(text []byte, i int, separators uint64) int {
	for ; ; i += 8 {
		word := binary.LittleEndian.Uint64(text[i:])
		a, b, c := word^separators, word^everyByte*'\n', word^everyByte*'\r'
		// Taking 1 from each byte turns on the top bit of the first that is 0, and of none before it.
		if zeros := ((a-everyByte)&^a | (b-everyByte)&^b | (c-everyByte)&^c) & (everyByte * 0x80); zeros != 0 {
			return i + bits.TrailingZeros64(zeros)/8
		}
	}
}

// raw returns field i with any quotes in it still doubled. A field past the record's last is empty.
func (r *reader) raw(i int) []byte {
	if i >= len(r.fields) {
		return nil
	}
	return r.record[r.fields[i].from:r.fields[i].to]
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
