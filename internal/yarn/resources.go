package yarn

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/allot/allot/internal/units"
	"github.com/allot/allot/pools"
)

// limits reads resources in any of YARN's spellings. A resource that is left out stays unset.
func (e *element) limits() pools.Limits {
	if e == nil {
		return pools.Limits{}
	}
	parse := parseAmountsFirst
	if strings.Contains(e.value(), "=") {
		parse = parseNamesFirst
	}
	limits, err := parse(e.value())
	if err != nil {
		e.fail(`is %.100q: %v; write it like "1024 mb, 2 vcores", "memory-mb=1024, vcores=2" or "50%%"`, e.value(), err)
	}
	return limits
}

// parseNamesFirst reads "vcores=2, memory-mb=1024" and "vcores=25%".
func parseNamesFirst(text string) (limits pools.Limits, err error) {
	for part := range strings.SplitSeq(strings.TrimSuffix(text, ","), ",") {
		name, amount, _ := strings.Cut(part, "=")
		name, amount = strings.TrimSpace(name), strings.TrimSpace(amount)
		r, known := map[string]pools.Resource{"vcores": pools.VCores, "memory-mb": pools.Memory, "yarn.io/gpu": pools.GPUs}[name]
		switch {
		case !known:
			return limits, fmt.Errorf("%.60q is not vcores, memory-mb or yarn.io/gpu", name)
		case units.IsPercent(amount) != units.IsPercent(text):
			return limits, errors.New("it mixes percentages and amounts")
		case !units.IsPercent(amount) && strings.Contains(amount, "."):
			return limits, fmt.Errorf("%.60q is not a whole number", amount)
		}
		if limits[r], err = parseLimit(amount, r); err != nil {
			return limits, err
		}
	}
	return limits, nil
}

// parseAmountsFirst reads "1024 mb, 2 vcores", "50% memory, 25% cpu" and "50%".
func parseAmountsFirst(text string) (limits pools.Limits, err error) {
	names := [...]string{pools.VCores: "vcores", pools.Memory: "mb"}
	if units.IsPercent(text) {
		if percent, err := units.ParsePercent(text); err == nil {
			return pools.Limits{pools.VCores: pools.Percent(percent), pools.Memory: pools.Percent(percent)}, nil
		}
		names = [...]string{pools.VCores: "cpu", pools.Memory: "memory"}
	}
	text = strings.ToLower(text)
	first, second := pools.VCores, pools.Memory
	if strings.Index(text, names[second]) < strings.Index(text, names[first]) {
		first, second = second, first
	}
	if !strings.Contains(text, names[first]) {
		return limits, fmt.Errorf("it needs both %s and %s", names[pools.Memory], names[pools.VCores])
	}
	relative := units.IsPercent(text)
	for _, r := range []pools.Resource{first, second} {
		var amount string
		amount, text, _ = strings.Cut(text, names[r])
		if amount = strings.Trim(amount, ", \t\n"); units.IsPercent(amount) != relative {
			return limits, errors.New("it mixes percentages and amounts")
		}
		if limits[r], err = parseLimit(amount, r); err != nil {
			return limits, err
		}
	}
	if strings.Trim(text, ", ") != "" {
		return limits, fmt.Errorf("%.60q is left over", text)
	}
	return limits, nil
}

// parseLimit reads a percentage, or an amount whose fraction is dropped as YARN drops it.
func parseLimit(text string, r pools.Resource) (pools.Limit, error) {
	if units.IsPercent(text) {
		percent, err := units.ParsePercent(text)
		return pools.Percent(percent), err
	}
	whole, fraction, _ := strings.Cut(text, ".")
	amount, err := strconv.ParseInt(whole, 10, 32)
	if err != nil || amount < 0 || strings.Trim(fraction, "0123456789") != "" {
		return pools.Limit{}, fmt.Errorf("%.60q is not a number from 0 to %d", text, math.MaxInt32)
	}
	return pools.Amount(amount * [...]int64{pools.VCores: pools.VCore, pools.Memory: pools.MiB, pools.GPUs: pools.GPU}[r]), nil
}
