package expr_test

import (
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/allot/allot/engine/expr"
)

func TestRegularExpressionsMatchAsInGo(t *testing.T) {
	parts := rapid.SampledFrom([]string{
		"a", "b", "ab", "é", ".", "[ab]", "[^a]", "^", "$", `\b`, `\n`, "|", "a*", "b+", "(a|b)?", "(ab)+", "(^|a)", "(b|$)",
		"a[ab]{9}", "(?i)", "(?m)", "(?-s)", "K", `[^\x00-\x{10FFFF}]`,
	})
	texts := rapid.StringOfN(rapid.RuneFrom([]rune("aaaaabbbbbAk\né")), 0, 40, -1)
	rapid.Check(t, func(t *rapid.T) {
		source, in := strings.Join(rapid.SliceOfN(parts, 0, 5).Draw(t, "parts"), ""), benchmarkRows(60)
		s := in[column("s").Column].Strings
		for row := range s {
			s[row] = texts.Draw(t, "text")
		}
		got, err := expr.NewEvaluator(call("~", "s", expr.Literal(source))).Eval(in)
		if err != nil {
			t.Fatal(err)
		}
		re := regexp.MustCompile("(?s)" + source)
		for row, text := range s {
			if want := re.MatchString(text); (got.Ints[row] == 1) != want {
				t.Fatalf("%q ~ %q should be %t", text, source, want)
			}
		}
	})
}
