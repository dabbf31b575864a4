package main

import (
	"strings"
	"testing"
)

func TestOnlyRoundingAndSpellingMayDiffer(t *testing.T) {
	rows := func(text string) (rows [][]any) {
		if err := exactDecoder(strings.NewReader(text)).Decode(&rows); err != nil {
			t.Fatal(err)
		}
		return rows
	}
	for _, c := range []struct {
		got, want string
		same      bool
	}{
		{`[[1, "a", null, true]]`, `[[1, "a", null, true]]`, true},
		{`[[100]]`, `[[100.00000000001]]`, true},
		{`[["2024-01-01"]]`, `[["2024-01-01T00:00:00"]]`, true},
		{`[["2024-01-01T00:00:00.5Z"]]`, `[["2024-01-01T00:00:00.500000+00:00"]]`, true},
		{`[[100]]`, `[[100.001]]`, false},
		{`[[9007199254740993]]`, `[[9007199254740992]]`, false},
		{`[["2024-01-01"]]`, `[["2024-01-02"]]`, false},
		{`[[0]]`, `[[null]]`, false},
		{`[[1]]`, `[["1"]]`, false},
		{`[[1], [2]]`, `[[2], [1]]`, false},
		{`[[1]]`, `[[1, 2]]`, false},
		{`[]`, `[[1]]`, false},
	} {
		if err := difference(rows(c.got), rows(c.want)); (err == nil) != c.same {
			t.Errorf("%s against %s: %v", c.got, c.want, err)
		}
	}
}
