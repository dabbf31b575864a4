package parquetfile

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"math"
	"slices"
	"time"
	"unicode/utf8"
	"unsafe"

	"github.com/allot/allot/engine/kernel"
	"github.com/allot/allot/engine/vector"
)

// A converter appends values of a fixed width, as the plain encoding lays them out, to dst.
// Strings may share raw's memory.
type converter func(dst *vector.Vector, raw []byte, width int) error

const microsInDay = int64(24 * time.Hour / time.Microsecond)

var (
	errUTF8    = errors.New("it holds text that is not valid UTF-8")
	errFarTime = errors.New("it holds a time too far from 1970 to count in microseconds")
	errMonths  = errors.New("it holds an interval of months, which have no fixed length")
)

// view returns raw as numbers. Like the kernels, it takes the processor to be little-endian.
func view[T any](raw []byte) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(raw))), len(raw)/int(unsafe.Sizeof(*new(T))))
}

func asString(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// extend lengthens s by n elements of any value, with a kernel's slack beyond, and returns them.
func extend[T any](s *[]T, n int) []T {
	had := len(*s)
	*s = slices.Grow(*s, n+kernel.Slack)[:had+n]
	return (*s)[had:]
}

func integers[T uint8 | int32 | uint32](dst *vector.Vector, raw []byte, _ int) error {
	values := view[T](raw)
	ints := extend(&dst.Ints, len(values))[:len(values)]
	for i, x := range values {
		ints[i] = int64(x)
	}
	return nil
}

func int64s(dst *vector.Vector, raw []byte, width int) error {
	copy(extend(&dst.Ints, len(raw)/width), view[int64](raw))
	return nil
}

func uint64s(dst *vector.Vector, raw []byte, _ int) error {
	for _, x := range view[uint64](raw) {
		appendDecimal(dst, vector.Int128{Low: x})
	}
	return nil
}

func doubles(dst *vector.Vector, raw []byte, width int) error {
	copy(extend(&dst.Floats, len(raw)/width), view[float64](raw))
	return nil
}

func singles(dst *vector.Vector, raw []byte, _ int) error {
	values := view[float32](raw)
	floats := extend(&dst.Floats, len(values))[:len(values)]
	for i, x := range values {
		floats[i] = float64(x)
	}
	return nil
}

func halves(dst *vector.Vector, raw []byte, _ int) error {
	for _, half := range view[uint16](raw) {
		exponent, fraction := int(half>>10&0x1F), float64(half&0x3FF)
		var size float64
		switch {
		case exponent == 0:
			size = math.Ldexp(fraction, -24)
		case exponent < 0x1F:
			size = math.Ldexp(1<<10+fraction, exponent-25)
		case fraction == 0:
			size = math.Inf(1)
		default:
			size = math.NaN()
		}
		dst.Floats = append(dst.Floats, math.Copysign(size, float64(int16(half))))
	}
	return nil
}

// inMicros makes a converter of integers count microseconds in place of unit.
func inMicros(convert converter, unit time.Duration) converter {
	if unit == time.Microsecond {
		return convert
	}
	return func(dst *vector.Vector, raw []byte, width int) error {
		had := len(dst.Ints)
		err := convert(dst, raw, width)
		ints := dst.Ints[had:]
		for i, x := range ints {
			switch {
			case unit == time.Nanosecond:
				ints[i] = x / 1000
			case x > math.MaxInt64/1000 || x < math.MinInt64/1000:
				return errFarTime
			default:
				ints[i] = x * 1000
			}
		}
		return err
	}
}

// each makes a converter out of a function of one value.
func each(convert func(raw []byte) (int64, error)) converter {
	return func(dst *vector.Vector, raw []byte, width int) (err error) {
		ints := extend(&dst.Ints, len(raw)/width)
		for i := 0; i < len(ints) && err == nil; i++ {
			ints[i], err = convert(raw[i*width:])
		}
		return err
	}
}

// int96 converts nanoseconds in the day and a Julian day. Spark lets the sum wrap round for the
// furthest years, so it must wrap back.
func int96(raw []byte) (int64, error) {
	const julian1970 = 2440588
	nanos, day := int64(binary.LittleEndian.Uint64(raw)), int64(int32(binary.LittleEndian.Uint32(raw[8:])))
	return (day-julian1970)*microsInDay + nanos/1000, nil
}

func intervalMicros(raw []byte) (int64, error) {
	parts := view[int32](raw[:12])
	months, days, millis := parts[0], int64(parts[1]), int64(uint32(parts[2]))
	if months != 0 {
		return 0, errMonths
	}
	micros, _ := vector.Product(days, microsInDay).Add(vector.Wide(millis * 1000))
	if !micros.IsInt64() {
		return 0, errFarTime
	}
	return int64(micros.Low), nil
}

func decimals(dst *vector.Vector, raw []byte, width int) error {
	for ; len(raw) > 0; raw = raw[width:] {
		if err := appendBigEndian(dst, raw[:width]); err != nil {
			return err
		}
	}
	return nil
}

// appendBigEndian appends a decimal that is written in two's complement, in any number of bytes.
func appendBigEndian(dst *vector.Vector, raw []byte) error {
	var x vector.Int128
	if len(raw) == 16 {
		x = vector.Int128{High: int64(binary.BigEndian.Uint64(raw)), Low: binary.BigEndian.Uint64(raw[8:])}
		raw = nil
	} else if len(raw) > 0 {
		x = vector.Wide(int64(int8(raw[0])) >> 7)
	}
	for _, b := range raw {
		if x.High>>55 != x.High>>63 {
			return damaged("a decimal has more than %d digits", vector.MaxDigits)
		}
		x = vector.Int128{High: x.High<<8 | int64(x.Low>>56), Low: x.Low<<8 | uint64(b)}
	}
	appendDecimal(dst, x)
	return nil
}

func appendDecimal(dst *vector.Vector, x vector.Int128) {
	if dst.IsWide() || !x.IsInt64() {
		dst.Widen()
		dst.High = append(dst.High, x.High)
	}
	dst.Ints = append(dst.Ints, int64(x.Low))
}

func uuids(dst *vector.Vector, raw []byte, width int) error {
	const length = 36
	text := make([]byte, 0, len(raw)/width*length)
	for ; len(raw) > 0; raw = raw[width:] {
		text = hex.AppendEncode(text, raw[:4])
		for _, part := range [...][]byte{raw[4:6], raw[6:8], raw[8:10], raw[10:16]} {
			text = hex.AppendEncode(append(text, '-'), part)
		}
		dst.Strings = append(dst.Strings, asString(text[len(text)-length:]))
	}
	return nil
}

func fixedStrings(dst *vector.Vector, raw []byte, width int) error {
	strings := extend(&dst.Strings, len(raw)/width)
	for i := range strings {
		strings[i] = asString(raw[i*width : (i+1)*width])
	}
	return checkText(dst.Type, strings)
}

func checkText(t vector.Type, values []string) error {
	if t.Kind == vector.Text && slices.ContainsFunc(values, func(s string) bool { return !utf8.ValidString(s) }) {
		return errUTF8
	}
	return nil
}
