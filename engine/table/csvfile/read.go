package csvfile

import (
	"errors"
	"io"
	"time"
	"unsafe"

	"github.com/allot/allot/engine/vector"
)

// Read decodes some columns of a segment of the file that was scanned. Each is read as the type
// given for it: its own, or a wider one that other files of the table need.
func (l *Layout) Read(file io.ReaderAt, segment int, columns []int, as []vector.Type) ([]vector.Vector, error) {
	s := l.Segments[segment]
	vectors, decoders := make([]vector.Vector, len(columns)), make([]decoder, len(columns))
	for i, column := range columns {
		vectors[i].Reset(as[i], s.Rows)
		decoders[i] = decoder{format: l.formats[column], column: column, into: &vectors[i]}
	}
	r := l.newReader(file, l.size, s.offset, s.line)
	for row := 0; row < s.Rows && len(columns) > 0; {
		if err := r.next(); errors.Is(err, io.EOF) {
			return nil, r.errorAt(0, "the file ends early; it has changed while being read")
		} else if err != nil {
			return nil, err
		}
		if !l.isRow(r) {
			continue
		}
		for i := range decoders {
			if d := &decoders[i]; !d.decode(r, row) {
				return nil, r.errorAt(d.column, "%s cannot be read as %s", quote(r.raw(d.column)), as[i])
			}
		}
		row++
	}
	return vectors, nil
}

// A decoder fills a vector from one column.
type decoder struct {
	format
	column int
	into   *vector.Vector

	// A block holds many strings, to spare an allocation for each. What is used of it never changes.
	block []byte
	used  int
}

func (d *decoder) decode(r *reader, row int) bool {
	if d.Kind == vector.Text {
		if text := r.text(d.column); len(text) > 0 || d.hasEmpty && r.isQuoted(d.column) {
			return d.setText(row, text)
		}
	} else if value := r.value(d.column); len(value) > 0 && (isDigit(value[0]) || !isNullMarker(value)) {
		return d.set(row, value)
	}
	d.into.SetNull(row)
	return true
}

func (d *decoder) set(row int, value []byte) bool {
	switch d.into.Type.Kind {
	case vector.Int, vector.Decimal, vector.Float:
		return d.setNumber(row, value)
	case vector.Date, vector.Timestamp:
		return d.setMoment(row, value)
	case vector.Time:
		clock, ok := parseClock(value)
		d.into.Ints[row] = clock.Microseconds()
		return ok
	case vector.Bool:
		truth, ok := parseBool(value)
		if truth {
			d.into.Ints[row] = 1
		}
		return ok
	default:
		return d.setText(row, value)
	}
}

func (d *decoder) setText(row int, text []byte) bool {
	if !d.into.Type.InStrings() {
		return false
	}
	if len(d.block)-d.used < len(text) {
		const largestBlock = 64 << 10
		d.block, d.used = make([]byte, max(len(text), min(2*len(d.block), largestBlock))), 0
	}
	if len(text) > 0 {
		d.into.Strings[row] = unsafe.String(&d.block[d.used], len(text))
		d.used += copy(d.block[d.used:], text)
	}
	return true
}

func (d *decoder) setNumber(row int, value []byte) bool {
	var n number
	if !n.parse(value, d.mark) {
		return false
	}
	var err error
	switch d.into.Type.Kind {
	case vector.Float:
		d.into.Floats[row], err = n.float(value, d.mark)
	case vector.Int:
		d.into.Ints[row] = n.int()
		return n.whole && n.fitsInt()
	default:
		err = d.into.Parse(row, n.plain(value, d.mark))
	}
	return err == nil
}

func (d *decoder) setMoment(row int, value []byte) bool {
	var m moment
	ok := m.parse(value, d.monthFirst)
	switch t := d.into.Type; {
	case t.Kind == vector.Date:
		d.into.Ints[row] = m.days
	case t.Scale == vector.Nanos:
		d.into.Ints[row], ok = m.in(time.Nanosecond), ok && m.fitsNanos()
	default:
		d.into.Ints[row] = m.in(time.Microsecond)
	}
	return ok
}
