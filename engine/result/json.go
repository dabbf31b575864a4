package result

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"time"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/allot/allot/engine"
	"github.com/allot/allot/engine/vector"
)

// JSON writes {"columns":[{"name","type"}],"rows":[[…]]}, with a line to each row. Numbers are
// numbers, with all their digits, but NaN and the infinities are strings. Dates and timestamps are
// in ISO 8601. Nothing is written until 64 KiB are ready or the document ends.
type JSON struct {
	document
	begun, hasRows bool
	scratch        []byte
}

// NewJSON starts a document, which [JSON.Close] or [JSON.Fail] ends.
func NewJSON(w io.Writer) *JSON { return &JSON{to: w} }

// Columns implements [engine.Sink].
func (j *JSON) Columns(columns []engine.Column) error {
	j.begin(columns)
	return nil
}

func (j *JSON) begin(columns []engine.Column) {
	j.begun = true
	j.text = append(j.text, `{"columns":[`...)
	for i, column := range columns {
		if i > 0 {
			j.text = append(j.text, ',')
		}
		j.text = appendJSONString(append(j.text, `{"name":`...), column.Name)
		j.text = append(appendJSONString(append(j.text, `,"type":`...), column.Type.String()), '}')
	}
	j.text = append(j.text, `],"rows":[`...)
}

// Rows implements [engine.Sink].
func (j *JSON) Rows(columns []vector.Vector) error {
	for row := range rowsIn(columns) {
		text := j.text
		if j.hasRows {
			text = append(text, ',')
		}
		text = append(text, '\n', '[')
		for i := range columns {
			text = append(j.appendValue(text, &columns[i], row), ',')
		}
		text[len(text)-1] = ']'
		j.text, j.hasRows = text, true
		if err := j.endRow(); err != nil {
			return err
		}
	}
	return nil
}

// Close ends a whole result.
func (j *JSON) Close() error { return j.end(nil) }

// Fail ends a result that is not whole with an "error" member, whose value is problem as JSON.
func (j *JSON) Fail(problem any) error {
	value, err := json.Marshal(problem)
	if err != nil {
		return err
	}
	return j.end(append([]byte(`,"error":`), value...))
}

func (j *JSON) end(lastMember []byte) error {
	if !j.begun {
		j.begin(nil)
	}
	if j.hasRows {
		j.text = append(j.text, '\n')
	}
	j.text = append(append(append(j.text, ']'), lastMember...), '}', '\n')
	return j.flush()
}

func (j *JSON) appendValue(dst []byte, v *vector.Vector, row int) []byte {
	if v.IsNull(row) {
		return append(dst, "null"...)
	}
	switch v.Type.Kind {
	case vector.Bool, vector.Int, vector.Decimal:
		return v.AppendText(dst, row)
	case vector.Float:
		if f := v.Floats[row]; !math.IsNaN(f) && !math.IsInf(f, 0) {
			return v.AppendText(dst, row)
		}
	case vector.Text:
		return appendJSONString(dst, v.Strings[row])
	case vector.Date, vector.Timestamp:
		return append(appendISO8601(append(dst, '"'), v.Type, v.Ints[row]), '"')
	default:
	}
	j.scratch = v.AppendText(j.scratch[:0], row)
	return appendJSONString(dst, string(j.scratch))
}

func appendISO8601(dst []byte, t vector.Type, value int64) []byte {
	const secondsInDay = 24 * 60 * 60
	var moment time.Time
	switch {
	case t.Kind == vector.Date:
		moment = time.Unix(value*secondsInDay, 0)
	case t.Scale == vector.Nanos:
		moment = time.Unix(0, value)
	default:
		moment = time.UnixMicro(value)
	}
	// The time package writes this one layout several times faster than any other.
	dst = moment.UTC().AppendFormat(dst, time.RFC3339Nano)
	switch {
	case t.Kind == vector.Date:
		return bytes.TrimSuffix(dst, []byte("T00:00:00Z"))
	case t.Zoned:
		return dst
	}
	return bytes.TrimSuffix(dst, []byte("Z"))
}

// appendJSONString also escapes the invisible characters that JSON allows raw, as a terminal may obey them.
func appendJSONString(dst []byte, s string) []byte {
	dst = append(dst, '"')
	copied := 0
	for i := 0; i < len(s); {
		if c := s[i]; ' ' <= c && c <= '~' && c != '"' && c != '\\' {
			i++
			continue
		}
		r, size := utf8.DecodeRuneInString(s[i:])
		if size == 1 || !unicode.IsGraphic(r) {
			dst = appendEscape(append(dst, s[copied:i]...), r)
			copied = i + size
		}
		i += size
	}
	return append(append(dst, s[copied:]...), '"')
}

func appendEscape(dst []byte, r rune) []byte {
	switch r {
	case '"', '\\':
		return append(dst, '\\', byte(r))
	case '\n':
		return append(dst, `\n`...)
	case '\t':
		return append(dst, `\t`...)
	}
	for _, unit := range utf16.AppendRune(nil, r) {
		dst = fmt.Appendf(dst, `\u%04x`, unit)
	}
	return dst
}
