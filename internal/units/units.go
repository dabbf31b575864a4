// Package units reads amounts as people type them, and writes them so that they read back the same.
// Whatever could mean two things is refused with the mend. Nothing negative is accepted; zero always
// is, with or without a unit, so callers that need more must say so. Start reading at [ParseSize].
package units

import (
	"fmt"
	"math/big"
	"strconv"
	"strings"
)

// The largest amounts accepted: beyond any cluster, and small enough to multiply together.
const (
	MaxVCores = 1 << 31 * 1000 // in thousandths
	MaxSize   = 1 << 40        // in MiB
)

const (
	thousand  = 1000
	maxLength = 100 // of any text, which keeps the arithmetic cheap
	digits    = "0123456789"
)

// quantity is a kind of amount, as error messages speak of it.
type quantity struct{ noun, example string }

var (
	vcores  = quantity{"a number of vcores", "2 or 0.5"}
	size    = quantity{"a size", "512M or 4GiB"}
	percent = quantity{"a percentage", "90% or 12.5%"}
)

func (q quantity) invalid(text string) error {
	return fmt.Errorf("%.100q is not %s; write it like %s", text, q.noun, q.example)
}

// cut splits the number that text begins with from what follows it. Errors quote whole.
func (q quantity) cut(text, whole string) (number *big.Rat, rest string, err error) {
	text = strings.TrimSpace(text)
	rest = strings.TrimLeft(strings.TrimPrefix(text, "+"), digits+".")
	number, ok := new(big.Rat), len(whole) <= maxLength
	if ok {
		_, ok = number.SetString(text[:len(text)-len(rest)])
	}
	switch {
	case strings.HasPrefix(text, "-"):
		return nil, "", fmt.Errorf("%.100q is negative; write %s like %s", whole, q.noun, q.example)
	case !ok:
		return nil, "", q.invalid(whole)
	case len(rest) > 1 && rest[0] == ',' && strings.Contains(digits, rest[1:2]):
		return nil, "", fmt.Errorf("%q has a comma; use a point for decimals (1.5), and nothing between thousands (1500)", whole)
	}
	return number, strings.TrimSpace(rest), nil
}

// roundUp returns the least whole number that is not below n, if that is at most limit.
func roundUp(n *big.Rat, limit int64) (int64, bool) {
	whole := new(big.Int).Quo(n.Num(), n.Denom())
	if !n.IsInt() {
		whole.Add(whole, big.NewInt(1))
	}
	return whole.Int64(), whole.IsInt64() && whole.Int64() <= limit
}

// ParseVCores reads "2" or "0.5" as thousandths of a vcore, rounded to the nearest.
func ParseVCores(text string) (int64, error) {
	number, unit, err := vcores.cut(text, text)
	if err != nil {
		return 0, err
	}
	if unit = strings.ToLower(unit); unit != "" && unit != "vcore" && unit != "vcores" {
		return 0, vcores.invalid(text)
	}
	zero := number.Sign() == 0
	number.Mul(number, big.NewRat(thousand, 1))
	thousandths, err := strconv.ParseInt(number.FloatString(0), 10, 64)
	switch {
	case err != nil || thousandths > MaxVCores:
		return 0, fmt.Errorf("%q is too many vcores; the most is %s", text, FormatVCores(MaxVCores))
	case thousandths == 0 && !zero:
		return 0, fmt.Errorf("%q is too small a part of a vcore; the least is 0.001", text)
	}
	return thousandths, nil
}

// FormatVCores writes thousandths of a vcore as "2" or "0.5".
func FormatVCores(thousandths int64) string {
	return decimal(float64(thousandths) / thousand)
}

func decimal(n float64) string { return strconv.FormatFloat(n, 'f', -1, 64) }

// sizePrefixes are the multiples of a byte, each 1024 times the last.
const sizePrefixes = "KMGTP"

// ParseSize reads "512M", "4g", "4GiB" or "1.5 GB" as MiB, rounded up. Every unit is binary.
func ParseSize(text string) (int64, error) {
	number, unit, err := size.cut(text, text)
	if err != nil {
		return 0, err
	}
	if unit == "" && number.Sign() != 0 {
		return 0, fmt.Errorf("%q has no unit; write %[2]sM for MiB or %[2]sG for GiB", text, strings.TrimSpace(text))
	}
	bytes, ok := bytesIn(strings.ToUpper(unit))
	if !ok {
		return 0, size.invalid(text)
	}
	mib, ok := roundUp(number.Mul(number, big.NewRat(bytes, 1<<20)), MaxSize)
	if !ok {
		return 0, fmt.Errorf("%q is too large a size; the most is %s", text, FormatSize(MaxSize))
	}
	return mib, nil
}

func bytesIn(unit string) (int64, bool) {
	if unit == "" || unit == "B" {
		return 1, true
	}
	power, suffix := strings.IndexByte(sizePrefixes, unit[0])+1, unit[1:]
	return 1 << (10 * power), power > 0 && (suffix == "" || suffix == "B" || suffix == "I" || suffix == "IB")
}

// FormatSize writes MiB exactly, in the largest unit that takes no more than quarters: "1.5GiB", "1000MiB".
func FormatSize(mib int64) string {
	prefix, unit := strings.IndexByte(sizePrefixes, 'M'), int64(1)
	for prefix+1 < len(sizePrefixes) && mib >= unit<<10 && mib%(unit<<8) == 0 {
		prefix, unit = prefix+1, unit<<10
	}
	return decimal(float64(mib)/float64(unit)) + sizePrefixes[prefix:prefix+1] + "iB"
}

// IsPercent reports whether text is meant as a percentage, well written or not.
func IsPercent(text string) bool { return strings.Contains(text, "%") }

// ParsePercent reads "12.5%" as 12.5. It may be above 100.
func ParsePercent(text string) (float64, error) {
	number, unit, err := percent.cut(text, text)
	if err != nil {
		return 0, err
	}
	if unit != "%" && (unit != "" || number.Sign() != 0) {
		return 0, percent.invalid(text)
	}
	value, _ := number.Float64()
	return value, nil
}

// FormatPercent writes 12.5 as "12.5%".
func FormatPercent(value float64) string { return decimal(value) + "%" }
