package expr_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/allot/allot/engine/expr"
	"github.com/allot/allot/engine/vector"
)

// benchmarkRows returns ordinary values, with NULLs in j and g.
func benchmarkRows(n int) rows {
	random := rand.New(rand.NewPCG(1, 2))
	in := make(rows, len(types))
	for id, t := range types {
		v := vector.New(t, n)
		for row := range n {
			switch t.Kind {
			case vector.Text:
				v.Strings[row] = fmt.Sprintf("Order %x of the day", random.Uint32())
			case vector.Float:
				v.Floats[row] = float64(random.Float32() * 1000)
			case vector.Bool:
				v.Ints[row] = random.Int64N(2)
			case vector.Timestamp:
				v.Ints[row] = random.Int64N(2000 * vector.Day)
			case vector.Date:
				v.Ints[row] = random.Int64N(2000)
			default:
				v.Ints[row] = random.Int64N(20_000)
			}
			if (names[id] == "j" || names[id] == "g") && random.IntN(10) == 0 {
				v.SetNull(row)
			}
		}
		in[id] = v
	}
	return in
}

func benchmarks() map[string]*expr.Expr {
	return map[string]*expr.Expr{
		"int add":          call("+", "i", "j"),
		"int multiply":     call("*", "i", "j"),
		"int by constant":  call("/", "i", 10),
		"int modulo":       call("%", "i", 10),
		"int guarded":      call("case", call("<>", call("%", "i", 5), 0), call("/", "j", call("%", "i", 5)), 0),
		"int less":         call("<", "i", "j"),
		"int in":           call("in", "i", 1, 50, 700, 9000),
		"int in sparse":    call("in", "i", 1, 50, 700, 9_000_000_000, 2, 3, 4, 5, 6, 7),
		"decimal discount": call("*", "p", call("-", 1, "q")),
		"decimal wide":     call("*", "p", "100000000000000000000"),
		"decimal round":    call("round", "q", 2),
		"decimal divide":   call("/", "p", 3),
		"float multiply":   call("*", "f", "g"),
		"float times int":  call("*", "f", "i"),
		"float bucket":     call("floor", call("/", "f", 100)),
		"float round":      call("round", "f", 2),
		"float less":       call("<", "f", "g"),
		"float equal":      call("=", "f", "g"),
		"float sqrt":       call("sqrt", "f"),
		"float to int":     must(expr.Cast(column("f"), vector.Of(vector.Int))),
		"logic or":         call("or", "b", call("<", "i", "j")),
		"logic case":       call("case", "b", "f", "g"),
		"logic coalesce":   call("coalesce", "g", 0),
		"logic greatest":   call("greatest", "f", "g"),
		"text equal":       call("=", "s", "u"),
		"text case":        call("case", "b", "'yes'", "'no'"),
		"text contains":    call("like", "s", "'%ab%'"),
		"text pieces":      call("like", "s", "'O%a_ of%y'"),
		"text ilike":       call("ilike", "s", "'%AB%'"),
		"text regexp":      call("~", "s", "'[a-c]{3}[0-9]'"),
		"text upper":       call("upper", "s"),
		"text length":      call("length", "s"),
		"text substr":      call("substr", "s", 7, 4),
		"text split":       call("split_part", "s", "' '", 2),
		"text concat":      call("||", "s", "u"),
		"date year":        call("year", "d"),
		"date month start": call("date_trunc", "'month'", "t"),
		"date hour start":  call("date_trunc", "'hour'", "t"),
		"date hour":        call("hour", "t"),
		"date of time":     call("date", "t"),
	}
}

func BenchmarkEval(b *testing.B) {
	batch := benchmarkRows(4096)
	batch[column("s").Column].ASCII = true
	in, cases := expr.Input(batch), benchmarks()
	for _, name := range slices.Sorted(maps.Keys(cases)) {
		b.Run(name, func(b *testing.B) {
			ev := expr.NewEvaluator(cases[name])
			for b.Loop() {
				eval(b, ev, in)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*in.Len()), "ns/row")
		})
	}
}

func BenchmarkNewEvaluatorForOneRow(b *testing.B) {
	in, e := expr.Input(benchmarkRows(1)), call("<", call("floor", call("/", "f", 100)), 5)
	for b.Loop() {
		eval(b, expr.NewEvaluator(e), in)
	}
}
