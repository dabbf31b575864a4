package yamlfile

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/allot/allot/internal/units"
)

// Value reads a single value with parse, whose error becomes a fault in the node.
// wanted names what is expected there: "a number".
func Value[T any](n *Node, wanted string, parse func(string) (T, error)) T {
	var zero T
	if !n.expect(scalar, wanted) {
		return zero
	}
	value, err := parse(n.text)
	if err != nil {
		n.Failf("%v", err)
		return zero
	}
	return value
}

// Text returns a single value as it was written.
func (n *Node) Text() string {
	return Value(n, "a single value", func(text string) (string, error) { return text, nil })
}

// Texts reads a list of single values, or one value as a list of one.
func (n *Node) Texts() []string {
	if n != nil && n.kind == scalar {
		if strings.Contains(n.text, ",") {
			n.Failf("%.60q has a comma; put a list in brackets, as in [a, b]", n.text)
		}
		return []string{n.text}
	}
	var texts []string
	for _, item := range n.List() {
		texts = append(texts, item.Text())
	}
	return texts
}

// OneOf reads a word that must be among the choices.
func OneOf[T ~string](n *Node, choices ...T) T {
	words := make([]string, len(choices))
	for i, choice := range choices {
		words[i] = string(choice)
	}
	return Value(n, "one of "+strings.Join(words, ", "), func(text string) (T, error) {
		i := slices.IndexFunc(words, n.Is)
		if i < 0 {
			return "", fmt.Errorf("%.60q is not known; %s", text, Suggest(text, words))
		}
		return choices[i], nil
	})
}

// Bool reads true, yes or on, and false, no or off.
func (n *Node) Bool() bool {
	return Value(n, "true or false", func(text string) (bool, error) {
		switch strings.ToLower(text) {
		case "true", "yes", "on":
			return true, nil
		case "false", "no", "off":
			return false, nil
		}
		return false, fmt.Errorf("%.60q is neither true nor false", text)
	})
}

// Float reads a finite decimal number.
func (n *Node) Float() float64 { return Value(n, "a number", parseFloat) }

func parseFloat(text string) (float64, error) {
	value, err := strconv.ParseFloat(text, 64)
	switch {
	case strings.Contains(text, ","):
		return 0, fmt.Errorf("%.60q has a comma; use a point for decimals (1.5), and nothing between thousands (1500)", text)
	case errors.Is(err, strconv.ErrRange):
		return 0, fmt.Errorf("%.60q is too large a number", text)
	case err != nil || strings.Trim(text, "0123456789+-.eE") != "":
		return 0, fmt.Errorf("%.60q is not a number; write it like 2 or 0.5", text)
	}
	return value, nil
}

// Int reads a whole decimal number that fits 32 bits. It may be negative.
func (n *Node) Int() int {
	return Value(n, "a whole number", func(text string) (int, error) {
		value, err := parseFloat(text)
		switch {
		case err != nil:
			return 0, err
		case value != math.Trunc(value):
			return 0, fmt.Errorf("%.60q is not a whole number", text)
		case math.Abs(value) > math.MaxInt32:
			return 0, fmt.Errorf("%.60q is too large; the most is %d", text, math.MaxInt32)
		}
		return int(value), nil
	})
}

// Count reads a whole number that is not negative.
func (n *Node) Count() int {
	count := n.Int()
	if count < 0 {
		n.Failf("is %d, but cannot be negative", count)
	}
	return max(count, 0)
}

// VCores reads a number of vcores, as thousandths.
func (n *Node) VCores() int64 { return Value(n, "a number of vcores", units.ParseVCores) }

// Size reads a size, as MiB.
func (n *Node) Size() int64 { return Value(n, "a size such as 4GiB", units.ParseSize) }

// Duration reads a duration.
func (n *Node) Duration() time.Duration {
	return Value(n, "a duration such as 90s", units.ParseDuration)
}
