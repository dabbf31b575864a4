package expr_test

import (
	"math/big"
	"regexp"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/allot/allot/engine/expr"
	"github.com/allot/allot/engine/vector"
)

func TestShapesThatTheExecutorSees(t *testing.T) {
	for want, e := range map[string]*expr.Expr{
		"i < 3":                         call("<", "i", "2.5"),
		"i > 2":                         call(">=", "i", "2.25e0"),
		"2 < i":                         call("<=", "2.25", "i"),
		"p = 1.50":                      call("=", "p", "1.5"),
		"i IN (1, 3)":                   call("in", "i", 1, "2.5", "3.0"),
		"(i = 1) OR (i = j)":            call("in", "i", 1, "j"),
		"r = 0.1":                       call("=", "r", "0.1"),
		"d <= DATE '2024-01-01'":        call("<", "d", "TIMESTAMP '2024-01-01 10:00'"),
		"b AND (i > 0) AND (s IS NULL)": call("and", call("and", "b", "true", call(">", "i", 0)), call("is null", "s")),
		"CASE WHEN b THEN 1 ELSE 2 END": call("case", "false", 0, "b", 1, "true", 2, 3),
		"coalesce(s, 'it''s')":          call("ifnull", "NULL", "s", "'it''s'", "u"),
		"date_part('dow', d)":           call("dayofweek", "d"),
		"date_trunc('month', d)":        call("datetrunc", "'Months'", "d"),
		"NOT (s LIKE 'a%' ESCAPE '!')":  call("not", call("like", "s", "'a%'", "'!'")),
		"-(i % 2)":                      call("negate", call("mod", "i", 2)),
		"TRY_CAST(s AS numeric(5,2))":   must(expr.CastNamed(column("s"), "decimal", []int{5, 2}, true)),
	} {
		if e.String() != want {
			t.Errorf("got %s, want %s", e, want)
		}
	}
}

func TestCommonShapesCannotFail(t *testing.T) {
	for _, e := range []*expr.Expr{
		call("/", "i", 10), call("floor", call("/", "f", 100)), call("+", "f", 1), call("round", "f", 2), call("year", "d"),
		call("substr", call("upper", "s"), 1, 3), call("like", "s", "'%a'"), call("<", "i", "p"),
	} {
		if e.CanFail() {
			t.Errorf("%s can fail", e)
		}
	}
}

// A large batch takes the path that remembers days, and these are more than it has room for.
func TestDatePartsOfALargeBatch(t *testing.T) {
	days := vector.New(vector.Of(vector.Date), 20_000)
	for row := range days.Ints {
		days.Ints[row] = int64(row%9000 - 4096)
	}
	got := eval(t, expr.NewEvaluator(call("week", expr.Column(0, "d", days.Type))), rows{days})
	for row, day := range days.Ints {
		if _, want := time.Unix(day*86400, 0).UTC().ISOWeek(); got.Ints[row] != int64(want) {
			t.Fatalf("%s is in week %d, want %d", textOf(days, row), got.Ints[row], want)
		}
	}
}

func exactValue(v *vector.Vector) *big.Rat {
	return new(big.Rat).SetFrac(v.Int128(0).Big(), vector.Pow10(int(v.Type.Scale)).Big())
}

func truncated(x *big.Rat) *big.Rat { return new(big.Rat).SetInt(new(big.Int).Quo(x.Num(), x.Denom())) }

// fits reports whether x is a value of an Int or a Decimal.
func fits(x *big.Rat, t vector.Type) bool {
	scaled := new(big.Rat).Mul(x, new(big.Rat).SetInt(vector.Pow10(int(t.Scale)).Big())).Num()
	return scaled.IsInt64() || t.Kind == vector.Decimal && scaled.CmpAbs(vector.Pow10(vector.MaxDigits).Big()) < 0
}

// exactly returns what an operator gives, or nil for a division by zero.
func exactly(op expr.Op, a, b *big.Rat) *big.Rat {
	switch result := new(big.Rat); {
	case op == "+":
		return result.Add(a, b)
	case op == "-":
		return result.Sub(a, b)
	case op == "*":
		return result.Mul(a, b)
	case b.Sign() == 0:
		return nil
	case op == "div":
		return truncated(result.Quo(a, b))
	default:
		return result.Sub(a, result.Mul(b, exactly("div", a, b)))
	}
}

// eachPair calls check with two exact columns of a row that are not NULL, and then with each as a constant.
func eachPair(t *rapid.T, check func(a, b *expr.Expr, x, y *big.Rat, row rows)) {
	row := drawRows(t, 1)
	for _, pair := range []string{"ij", "ji", "ip", "pi", "pq", "qp", "pp", "qi"} {
		a, b := column(pair[:1]), column(pair[1:])
		x, y := row[a.Column], row[b.Column]
		x.Nulls, y.Nulls = nil, nil
		check(a, b, exactValue(x), exactValue(y), row)
		check(a, expr.Const(y), exactValue(x), exactValue(y), row)
		check(expr.Const(x), b, exactValue(x), exactValue(y), row)
	}
}

func TestArithmeticIsExactOrFails(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		eachPair(t, func(a, b *expr.Expr, x, y *big.Rat, row rows) {
			common, _ := expr.Common(a.Type, b.Type)
			for _, op := range []expr.Op{"+", "-", "*", "div", "%"} {
				e, want := call(op, a, b), exactly(op, x, y)
				possible := want != nil && fits(want, e.Type) && (op == "*" || fits(x, common) && fits(y, common))
				got, err := expr.NewEvaluator(e).Eval(row)
				if (err == nil) != possible || possible && exactValue(got).Cmp(want) != 0 {
					t.Fatalf("%v %s %v gives %v, %v; want %v", x, op, y, got, err, want)
				}
			}
		})
	})
}

func TestComparisonsAreExact(t *testing.T) {
	holds := map[expr.Op][3]bool{
		"<": {true, false, false}, "<=": {true, true, false}, "=": {false, true, false},
		">": {false, false, true}, ">=": {false, true, true}, "<>": {true, false, true},
	}
	rapid.Check(t, func(t *rapid.T) {
		eachPair(t, func(a, b *expr.Expr, x, y *big.Rat, row rows) {
			for op, byOrder := range holds {
				got, err := expr.NewEvaluator(call(op, a, b)).Eval(row)
				if err != nil || (got.Ints[0] == 1) != byOrder[x.Cmp(y)+1] {
					t.Fatalf("%v %s %v gives %v, %v", x, op, y, got, err)
				}
			}
		})
	})
}

func TestInFindsWhatEqualsFinds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		in := drawRows(t, 30)
		for _, name := range []string{"i", "p", "f", "s", "b", "d"} {
			list, tests := []any{name}, []any{}
			for row := range rapid.IntRange(1, 20).Draw(t, "items") {
				item := expr.Const(in.row(row)[column(name).Column])
				list, tests = append(list, item), append(tests, call("=", name, item))
			}
			got, _ := expr.NewEvaluator(call("in", list...)).Eval(in)
			want, _ := expr.NewEvaluator(call("or", tests...)).Eval(in)
			for row := range in.Len() {
				if textOf(got, row) != textOf(want, row) {
					t.Fatalf("%s is %s in row %d", call("in", list...), textOf(got, row), row)
				}
			}
		}
	})
}

func TestLikeIsARegularExpression(t *testing.T) {
	asRegexp := strings.NewReplacer(`\%`, "%", "%", ".*", "_", ".")
	piece := rapid.SampledFrom([]string{"a", "a", "É", "%", "%", "_", `\%`})
	texts := rapid.SliceOfN(rapid.StringOfN(rapid.RuneFrom([]rune("aaAéÉ%")), 0, 6, -1), 50, 50)
	rapid.Check(t, func(t *rapid.T) {
		in := rows{{Type: vector.Of(vector.Text), Strings: texts.Draw(t, "texts")}}
		for range 20 {
			pattern := strings.Join(rapid.SliceOfN(piece, 0, 6).Draw(t, "pattern"), "")
			for op, flags := range map[expr.Op]string{expr.OpLike: "", expr.OpILike: "(?i)"} {
				want := regexp.MustCompile(flags + "^" + asRegexp.Replace(pattern) + "$")
				got, _ := expr.NewEvaluator(call(op, expr.Column(0, "s", in[0].Type), expr.Literal(pattern))).Eval(in)
				for row, s := range in[0].Strings {
					if (got.Ints[row] == 1) != want.MatchString(s) {
						t.Fatalf("%q %s %q is %s", s, op, pattern, textOf(got, row))
					}
				}
			}
		}
	})
}
