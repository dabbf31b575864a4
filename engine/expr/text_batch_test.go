package expr_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/allot/allot/engine/expr"
	"github.com/allot/allot/engine/vector"
)

func TestTheHintOfASCIIChangesNoAnswer(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const count = 12
		hinted := drawRows(t, count)
		s, n := hinted[column("s").Column], rapid.IntRange(-2, 5).Draw(t, "n")
		for row := range count {
			if !s.IsNull(row) {
				s.Strings[row] = rapid.StringOfN(rapid.RuneFrom([]rune("@AZ[`az{-")), 0, 12, -1).Draw(t, "s")
			}
		}
		for _, e := range []*expr.Expr{
			call("length", "s"), call("upper", "s"), call("lower", call("left", "s", n)), call("right", "s", n), call("substr", "s", n),
			call("substr", "s", 2, max(n, 0)), call("length", call("||", "s", "u")), call("upper", call("||", "s", "'é'")),
			call("lower", call("split_part", "s", "'-'", max(n, 1))),
		} {
			s.ASCII = true
			got, _ := expr.NewEvaluator(e).Eval(hinted)
			s.ASCII = false
			want, _ := expr.NewEvaluator(e).Eval(hinted)
			for row := range count {
				if textOf(got, row) != textOf(want, row) {
					t.Fatalf("%s of %q is %q, not %q", e, s.Strings[row], textOf(got, row), textOf(want, row))
				}
			}
		}
	})
}

func TestALongSearchIsRefused(t *testing.T) {
	text := call("repeat", "'a'", 10_000_000)
	for _, e := range []*expr.Expr{
		call("like", text, expr.Literal("%"+strings.Repeat("a_", 1000)+"b%")),
		call("like", text, call("||", "s", expr.Literal("%"+strings.Repeat("a_", 1000)+"b%"))),
		call("~", text, "'(a?){500}[bc]'"),
		call("ltrim", text, call("repeat", "'é'", 1000)),
		call("translate", text, call("repeat", "'é'", 1000), "''"),
	} {
		if _, err := expr.NewEvaluator(e).Eval(benchmarkRows(1)); err == nil || !strings.Contains(err.Error(), "shorten the pattern") {
			t.Errorf("%.40s gives %v", e, err)
		}
	}
}

func TestAnEvaluatorIsInterruptedBetweenLongSearches(t *testing.T) {
	in := benchmarkRows(100)
	s := vector.New(vector.Of(vector.Text), in.Len())
	for row := range s.Strings {
		s.Strings[row] = strings.Repeat("a", 10_000)
	}
	in[column("s").Column] = s
	ev, asked := expr.NewEvaluator(call("~", "s", "'a+[bc]'")), 0
	ev.Interrupt = func() error {
		if asked++; asked < 5 {
			return nil
		}
		return context.Canceled
	}
	if _, err := ev.Eval(in); !errors.Is(err, context.Canceled) || asked != 5 {
		t.Errorf("got %v, after asking %d times", err, asked)
	}
}

func TestMuchTextIsReservedBeforeItIsMade(t *testing.T) {
	errFull, free := errors.New("full"), int64(4<<20)
	ev := expr.NewEvaluator(call("repeat", "s", 1000))
	ev.Reserve = func(bytes int64) error {
		if free -= bytes; free < 0 {
			return errFull
		}
		return nil
	}
	for range 10 { // each batch takes the place of the last
		eval(t, ev, benchmarkRows(100))
	}
	if _, err := ev.Eval(benchmarkRows(1000)); !errors.Is(err, errFull) {
		t.Errorf("got %v", err)
	}
}
