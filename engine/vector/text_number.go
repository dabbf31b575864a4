package vector

import (
	"math"
	"slices"
	"strconv"
	"strings"
)

func (t Type) floatBits() int {
	if t.Single {
		return 32
	}
	return 64
}

// appendFloat appends the fewest digits that read back as f.
func appendFloat(dst []byte, f float64, bits int) []byte {
	small, large := 1e-4, 1e15
	if bits == 32 {
		small, large = float64(float32(1e-4)), 1e6
	}
	switch size := math.Abs(f); {
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	case size >= large || size < small && size != 0:
		return strconv.AppendFloat(dst, f, 'e', -1, bits)
	}
	return strconv.AppendFloat(dst, f, 'f', -1, bits)
}

// AppendPadded appends n, which is not negative, with zeros before it to make width digits.
func AppendPadded(dst []byte, n int64, width int) []byte {
	for rest := n / 10; width > 1; width, rest = width-1, rest/10 {
		if rest == 0 {
			dst = append(dst, '0')
		}
	}
	return strconv.AppendInt(dst, n, 10)
}

// AppendDecimal appends x / 10^scale, with scale digits after the point.
func (x Int128) AppendDecimal(dst []byte, scale int) []byte {
	if x.High < 0 {
		dst = append(dst, '-')
	}
	dst = x.appendDigits(dst, scale+1)
	if scale > 0 {
		dst = slices.Insert(dst, len(dst)-scale, '.')
	}
	return dst
}

// appendDigits appends at least width digits, and no sign.
func (x Int128) appendDigits(dst []byte, width int) []byte {
	if size := x.Abs(); size.IsInt64() {
		return AppendPadded(dst, int64(size.Low), width)
	}
	upper, lower := x.Divide(Wide(1e18))
	return lower.appendDigits(upper.appendDigits(dst, width-18), 18)
}

// parseDecimal returns a number times 10^scale, rounded half away from zero.
func parseDecimal(text string, scale int) (Int128, error) {
	s := scanner{rest: text}
	negative := s.sign() < 0
	whole, fraction := s.digits(), ""
	if s.skip(".") {
		fraction = s.digits()
	}
	if s.skip("e") {
		scale += int(s.sign() * s.number(1, 4))
	}
	if !s.finished() || whole == "" && fraction == "" {
		return Int128{}, errSyntax
	}
	digits := strings.TrimLeft(whole+fraction, "0")
	kept := len(digits) - len(fraction) + scale
	if digits == "" || kept < 0 {
		return Int128{}, nil
	}
	if kept > MaxDigits {
		return Int128{}, errRange
	}
	var x Int128
	for i := range kept {
		x, _ = x.Multiply(Wide(10))
		if i < len(digits) {
			x, _ = x.Add(Wide(int64(digits[i] - '0')))
		}
	}
	if kept < len(digits) && digits[kept] >= '5' {
		if x, _ = x.Add(Wide(1)); !x.IsDecimal() {
			return Int128{}, errRange
		}
	}
	if negative {
		x = x.Negate()
	}
	return x, nil
}

// scanner reads a text from the left. After a mistake it goes on, and is never finished.
type scanner struct {
	rest  string
	wrong bool
}

func (s *scanner) finished() bool { return s.rest == "" && !s.wrong }

func (s *scanner) require(ok bool) { s.wrong = s.wrong || !ok }

// skip passes over word, in either case, if it comes next.
func (s *scanner) skip(word string) bool {
	found := len(s.rest) >= len(word) && strings.EqualFold(s.rest[:len(word)], word)
	if found {
		s.rest = s.rest[len(word):]
	}
	return found
}

func (s *scanner) spaces() { s.rest = strings.TrimLeft(s.rest, " \t\r\n") }

func (s *scanner) sign() int64 {
	if s.skip("-") {
		return -1
	}
	s.skip("+")
	return 1
}

// span takes the next bytes from low to high.
func (s *scanner) span(low, high byte) (taken string) {
	n := 0
	for n < len(s.rest) && low <= s.rest[n] && s.rest[n] <= high {
		n++
	}
	taken, s.rest = s.rest[:n], s.rest[n:]
	return taken
}

func (s *scanner) digits() string { return s.span('0', '9') }

// number reads from fewest to most digits.
func (s *scanner) number(fewest, most int) (n int64) {
	i := 0
	for ; i < min(most, len(s.rest)) && s.rest[i]-'0' <= 9; i++ {
		n = 10*n + int64(s.rest[i]-'0')
	}
	s.rest = s.rest[i:]
	s.require(i >= fewest)
	return n
}
