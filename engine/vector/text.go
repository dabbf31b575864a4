package vector

import (
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// Why a text is not a value.
var (
	errSyntax = errors.New("invalid input syntax")
	errRange  = errors.New("value out of range")
)

// AppendText appends PostgreSQL's text form of a row that is not NULL, but for booleans, which are
// true and false.
func (v *Vector) AppendText(dst []byte, row int) []byte {
	switch t := v.Type; t.Kind {
	case Bool:
		return strconv.AppendBool(dst, v.Ints[row] != 0)
	case Int:
		return strconv.AppendInt(dst, v.Ints[row], 10)
	case Decimal:
		return v.Int128(row).AppendDecimal(dst, int(t.Scale))
	case Float:
		return appendFloat(dst, v.Floats[row], t.floatBits())
	case Text:
		return append(dst, v.Strings[row]...)
	case Bytes:
		return hex.AppendEncode(append(dst, `\x`...), []byte(v.Strings[row]))
	case Date:
		return appendEra(appendDate(dst, v.Ints[row]), v.Ints[row])
	case Time:
		return appendClock(dst, v.Ints[row], Micros)
	case Timestamp:
		return appendTimestamp(dst, v.Ints[row], t)
	case Interval:
		return appendInterval(dst, v.Ints[row])
	default:
		return dst
	}
}

// Parse stores in a row the value that text stands for in v's type. It undoes [Vector.AppendText], and
// takes the other common spellings too. Digits beyond the type's scale are rounded.
func (v *Vector) Parse(row int, text string) (err error) {
	trimmed := strings.TrimSpace(text)
	switch t := v.Type; t.Kind {
	case Text:
		v.Strings[row] = text
	case Bytes:
		v.Strings[row], err = parseBytes(text)
	case Bool:
		v.Ints[row], err = parseBool(trimmed)
	case Int:
		v.Ints[row], err = strconv.ParseInt(trimmed, 10, 64)
	case Decimal:
		var x Int128
		x, err = parseDecimal(trimmed, int(t.Scale))
		v.SetInt128(row, x)
	case Float:
		v.Floats[row], err = strconv.ParseFloat(trimmed, t.floatBits())
	case Date:
		v.Ints[row], err = parseDate(trimmed)
	case Time:
		v.Ints[row], err = parseTime(trimmed)
	case Timestamp:
		v.Ints[row], err = parseTimestamp(trimmed, t)
	case Interval:
		v.Ints[row], err = parseFixedInterval(trimmed)
	default:
		err = errSyntax
	}
	if err != nil {
		return newParseError(text, v.Type, err)
	}
	return nil
}

// parseError is worded only when it is read, since TRY_CAST may make one for every row.
type parseError struct {
	text  string
	as    Type
	cause error
}

func newParseError(text string, as Type, cause error) error {
	switch {
	case errors.Is(cause, strconv.ErrRange):
		cause = errRange
	case errors.Is(cause, strconv.ErrSyntax):
		cause = errSyntax
	}
	return &parseError{text: text, as: as, cause: cause}
}

func (e *parseError) Error() string {
	message := fmt.Sprintf("%v for type %s: %.100q", e.cause, e.as, e.text)
	examples := map[Kind]string{
		Bool: "true", Date: "2024-12-31", Time: "23:59:30", Timestamp: "2024-12-31 23:59:30", Interval: "2 days 3 hours",
	}
	if example, ok := examples[e.as.Kind]; ok && errors.Is(e.cause, errSyntax) {
		message += "; write it like '" + example + "'"
	}
	return message
}

func parseBool(text string) (int64, error) {
	switch strings.ToLower(text) {
	case "t", "true", "y", "yes", "on", "1":
		return 1, nil
	case "f", "false", "n", "no", "off", "0":
		return 0, nil
	}
	return 0, errSyntax
}

func parseBytes(text string) (string, error) {
	digits, isHex := strings.CutPrefix(text, `\x`)
	if !isHex {
		return text, nil
	}
	decoded, err := hex.DecodeString(digits)
	if err != nil {
		return "", errSyntax
	}
	return string(decoded), nil
}
