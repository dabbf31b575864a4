package main

import (
	"fmt"
	"math"
	"strings"
)

// header starts a Markdown table.
func header(names ...string) {
	fmt.Printf("| %s |\n|---|%s\n", strings.Join(names, " | "), strings.Repeat("--:|", len(names)-1))
}

func row(cells ...any) {
	for _, cell := range cells {
		if number, ok := cell.(float64); ok {
			cell = figure(number)
		}
		fmt.Printf("| %v ", cell)
	}
	fmt.Println("|")
}

// figure gives at least three significant digits from 1 up.
func figure(v float64) string {
	switch {
	case math.IsNaN(v):
		return "–"
	case v >= 100:
		return fmt.Sprintf("%.0f", v)
	case v >= 10:
		return fmt.Sprintf("%.1f", v)
	}
	return fmt.Sprintf("%.2f", v)
}

// A verdict is a figure against its target, which is 0 if there is none.
type verdict struct {
	what, side    string
	value, target float64
	met           bool
}

func atLeast(what string, value, target float64) verdict {
	return verdict{what, "at least", value, target, value >= target}
}

func atMost(what string, value, target float64) verdict {
	return verdict{what, "at most", value, target, value <= target}
}

// verdicts ends a part's table with another.
func verdicts(all ...verdict) {
	fmt.Println()
	header("Figure", "Ratio", "Target", "Met")
	for _, v := range all {
		target, met := fmt.Sprint(v.side, " ", v.target), "**no**"
		switch {
		case v.target == 0:
			target, met = "", ""
		case math.IsNaN(v.value):
			met = "not measured"
		case v.met:
			met = "yes"
		}
		row(v.what, v.value, target, met)
	}
	fmt.Println()
}
