package main

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"time"
)

// tolerance is how far two floats may differ, relatively. Sums depend on the order of their terms.
const tolerance = 1e-9

type answer struct {
	Seconds float64
	Rows    [][]any
}

// exactDecoder keeps numbers as text, so that large integers lose nothing.
func exactDecoder(r io.Reader) *json.Decoder {
	decoder := json.NewDecoder(r)
	decoder.UseNumber()
	return decoder
}

// difference describes the first way in which got is not want.
func difference(got, want [][]any) error {
	if len(got) != len(want) {
		return fmt.Errorf("%d rows, want %d", len(got), len(want))
	}
	for i := range want {
		if !slices.EqualFunc(got[i], want[i], sameValue) {
			return fmt.Errorf("row %d is %v, want %v", i+1, got[i], want[i])
		}
	}
	return nil
}

func sameValue(a, b any) bool {
	x, isNumber := a.(json.Number)
	y, bothAre := b.(json.Number)
	if isNumber && bothAre && strings.ContainsAny(string(x+y), ".eE") {
		f, _ := x.Float64()
		g, _ := y.Float64()
		return math.Abs(f-g) <= tolerance*max(math.Abs(f), math.Abs(g))
	}
	return asInstant(a) == asInstant(b)
}

// asInstant makes the spellings of a date or a timestamp alike, and leaves other values as they are.
func asInstant(value any) any {
	text, _ := value.(string)
	for _, layout := range []string{time.DateOnly, "2006-01-02T15:04:05", time.RFC3339} {
		if instant, err := time.Parse(layout, text); err == nil {
			return instant.UTC()
		}
	}
	return value
}
