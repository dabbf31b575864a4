package csvfile

import (
	"bytes"
	"math"
	"net/netip"
	"strconv"
)

// A number is what [number.parse] found in a field.
type number struct {
	mantissa uint64 // the digits as an integer, if there are at most exactDigits
	digits   int
	places   int // digits after the decimal mark
	negative bool
	whole    bool   // it has no decimal mark and no exponent
	marked   bool   // it has a point or a comma
	dress    traits // the currency that it names, and whether it is bracketed
	unusual  bool   // it has an exponent or hundreds of digits, or is NaN or an infinity
}

const (
	exactDigits = 19  // always fit in a uint64
	safeDigits  = 300 // never overflow a float
)

const typographicMinus = "−"

// parse reads a number whose decimal mark is a point or a comma. The other of the two, an apostrophe
// or a space may group its thousands. What is more likely a code is refused, so as to stay text.
func (n *number) parse(text []byte, mark byte) bool {
	return n.parseBare(text, mark) || n.parseMoney(text, mark)
}

var currencies = [...]struct {
	sign string
	traits
}{{"$", inDollars}, {"€", inEuros}, {"£", inPounds}, {"¥", inYen}}

// parseMoney reads a number as accountants write it: $5, 5 €, or for a loss -$5, (5) or 5-.
func (n *number) parseMoney(text []byte, mark byte) bool {
	var dress traits
	bare, negative := text, true
	switch first, last := text[0], text[len(text)-1]; {
	case first == '(' && last == ')':
		bare, dress = text[1:len(text)-1], bracketed
	case first == '-':
		bare = text[1:]
	case last == '-':
		bare, dress = text[:len(text)-1], bracketed
	default:
		negative = false
	}
	for _, c := range currencies {
		if rest := bytes.TrimSuffix(bytes.TrimPrefix(bare, []byte(c.sign)), []byte(c.sign)); len(rest) == len(bare)-len(c.sign) {
			bare, dress = bytes.TrimSpace(rest), dress|c.traits
			break
		}
	}
	if dress == 0 || len(bare) == 0 || !n.parseBare(bare, mark) || n.unusual || n.negative && negative {
		return false
	}
	n.negative, n.dress = n.negative || negative, dress
	return true
}

func (n *number) parseBare(text []byte, mark byte) bool {
	*n = number{}
	rest := text
	switch {
	case text[0] == '-' || text[0] == '+':
		n.negative, rest = text[0] == '-', text[1:]
	case text[0] > 0x7F:
		rest, n.negative = bytes.CutPrefix(text, []byte(typographicMinus))
	}
	padded := len(rest) > 0 && rest[0] == '0'
	rest = n.takeDigits(rest)
	if len(rest) > 0 && rest[0] != mark && 1 <= n.digits && n.digits <= 3 {
		rest = n.takeGroups(rest, mark)
	}
	if padded && n.digits > 1 {
		return false
	}
	if len(rest) == 0 {
		n.whole = true
		return n.digits > 0 && (n.digits < shortestCode || n.digits <= safeDigits && !isCode(text, n.digits))
	}
	if rest[0] == mark {
		before := n.digits
		rest = n.takeDigits(rest[1:])
		n.places, n.marked = n.digits-before, true
	}
	if len(rest) == 0 && n.digits <= safeDigits {
		return n.digits > 0
	}
	n.unusual = true
	return n.isUnusual(text, rest, mark)
}

func (n *number) takeDigits(text []byte) (rest []byte) {
	mantissa, i := n.mantissa, 0
	for ; i < len(text) && isDigit(text[i]); i++ {
		mantissa = mantissa*10 + uint64(text[i]-'0')
	}
	n.mantissa, n.digits = mantissa, n.digits+i
	return text[i:]
}

func isDigit(c byte) bool { return c-'0' <= 9 }

var groupSeparators = [...]string{",", ".", " ", "'", "’", "\u00a0", "\u202f", "\u2009"}

// takeGroups takes groups of three digits, each after the same separator.
func (n *number) takeGroups(text []byte, mark byte) (rest []byte) {
	for _, separator := range groupSeparators {
		size := len(separator)
		for separator[0] != mark && len(text) >= size+3 && string(text[:size]) == separator {
			longer := *n
			if rest = longer.takeDigits(text[size:]); longer.digits != n.digits+3 {
				break
			}
			*n, text = longer, rest
			n.marked = separator == "," || separator == "."
		}
		if n.digits > 3 {
			break
		}
	}
	return text
}

const shortestCode = 7

// isCode reports whether what reads as a long whole number is a telephone number or an IP address.
func isCode(text []byte, digits int) bool {
	if len(text) == digits {
		return false
	}
	if text[0] == '+' || digits == 9 && bytes.Count(text, []byte{' '}) == 2 {
		return true
	}
	_, err := netip.ParseAddr(string(text))
	return err == nil
}

// isUnusual reports whether rest, which follows the digits of text, makes it a float.
func (n *number) isUnusual(text, rest []byte, mark byte) bool {
	switch {
	case n.digits > 0:
		if len(rest) > 0 && !isExponent(rest) {
			return false
		}
	case n.marked || len(rest) > len("infinity"):
		return false
	}
	_, err := strconv.ParseFloat(n.plain(text, mark), 64)
	return err == nil
}

func isExponent(text []byte) bool {
	_, err := strconv.Atoi(string(text[1:]))
	return text[0]|0x20 == 'e' && err == nil
}

// plain returns the text that n was parsed from, as a program would write it.
func (n *number) plain(text []byte, mark byte) string {
	if n.digits == 0 {
		return string(text)
	}
	plain := make([]byte, 0, 32)
	if n.negative {
		plain = append(plain, '-')
	}
	for _, c := range text {
		switch {
		case c == mark:
			plain = append(plain, '.')
		case isDigit(c) || c|0x20 == 'e' || c == '-' && len(plain) > 0 && plain[len(plain)-1]|0x20 == 'e':
			plain = append(plain, c)
		}
	}
	return string(plain)
}

func (n *number) fitsInt() bool {
	return n.digits <= exactDigits && (n.mantissa <= math.MaxInt64 || n.negative && n.mantissa == -math.MinInt64)
}

func (n *number) int() int64 {
	if n.negative {
		return -int64(n.mantissa)
	}
	return int64(n.mantissa)
}

// float returns the nearest float to the text that n was parsed from.
func (n *number) float(text []byte, mark byte) (float64, error) {
	if n.unusual || n.digits > exactDigits || n.mantissa > 1<<53 {
		return strconv.ParseFloat(n.plain(text, mark), 64)
	}
	// Both operands are exact, so the quotient is rounded just once.
	f := float64(n.mantissa) / math.Pow10(n.places)
	if n.negative {
		return -f, nil
	}
	return f, nil
}
