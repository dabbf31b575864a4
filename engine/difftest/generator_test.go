package difftest

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
)

// generator writes random SQL from the [grammar].
type generator struct {
	*rand.Rand
	tables []*testTable
	scope  []source // what the expression being written may read
	depth  int      // of the expression being written
}

// source is a table in a FROM clause.
type source struct {
	*testTable
	prefix string // of its columns
}

func pick[T any](g *generator, from ...T) T { return from[g.IntN(len(from))] }

func (g *generator) oneIn(n int) bool { return g.IntN(n) == 0 }

var symbols = regexp.MustCompile(`\{[a-z][a-z ]*\}`)

func (g *generator) expand(template string) string {
	return symbols.ReplaceAllStringFunc(template, func(braced string) string {
		symbol := strings.Trim(braced, "{}")
		if grammar[symbol] == nil {
			return g.special(symbol)
		}
		if grammar[symbol+" constant"] == nil {
			return g.expand(pick(g, grammar[symbol]...))
		}
		const maxDepth = 3
		if g.IntN(maxDepth) < g.depth {
			return g.expand("{" + symbol + pick(g, " column}", " column}", " column}", " constant}"))
		}
		g.depth++
		defer func() { g.depth-- }()
		return g.expand(pick(g, grammar[symbol]...))
	})
}

// list expands a template from least to most times.
func (g *generator) list(template string, least, most int) []string {
	items := make([]string, least+g.IntN(most-least+1))
	for i := range items {
		items[i] = g.expand(template)
	}
	return items
}

func (g *generator) special(symbol string) string {
	switch symbol {
	case "test":
		return "(" + g.test() + ")"
	case "guarded division":
		return fmt.Sprintf("CASE WHEN %s <> 0 THEN %s / %[1]s END", g.expand("{int column}"), g.expand("{int}"))
	}
	name, _, _ := g.column(strings.TrimSpace(strings.TrimSuffix(symbol, "column")))
	return name
}

// column picks a column of a class, or of any if that is empty.
func (g *generator) column(class string) (name string, c column, samples []string) {
	from := pick(g, g.scope...)
	c = pick(g, slices.DeleteFunc(slices.Clone(columns), func(c column) bool { return class != "" && c.class != class })...)
	return from.prefix + c.name, c, from.samples[c.name]
}

// test compares a column, or a function of it, with constants at and around the values that it holds.
func (g *generator) test() string {
	name, c, samples := g.column("")
	if len(samples) == 0 || g.oneIn(12) {
		return name + g.expand(" IS {not}NULL")
	}
	f := "$"
	if functions := monotone[c.class]; functions != nil && g.oneIn(3) {
		f = g.expand(pick(g, functions...))
	}
	subject := strings.ReplaceAll(f, "$", name)
	constant := func() string {
		exact, near := g.literals(c.class, pick(g, samples...))
		if f != "$" {
			return strings.ReplaceAll(f, "$", exact)
		}
		return pick(g, append(near, exact, exact)...)
	}
	switch g.IntN(9) {
	case 0:
		return fmt.Sprint(subject, g.expand(" {not}BETWEEN "), constant(), " AND ", constant())
	case 1, 2:
		items := make([]string, pick(g, 1, 2, 3, 5, 12))
		for i := range items {
			items[i] = constant()
		}
		if g.oneIn(10) {
			items = append(items, "NULL")
		}
		return subject + g.expand(" {not}IN (") + strings.Join(items, ", ") + ")"
	case 3:
		return constant() + g.expand(" {compare} ") + subject
	case 4:
		if c.class == "text" {
			return subject + g.expand(pick(g, " {not}LIKE {pattern}", " ILIKE {pattern}"))
		}
		return subject + g.expand(pick(g, " = ", " IS {not}DISTINCT FROM ")) + constant()
	}
	return subject + g.expand(" {compare} ") + constant()
}

// monotone gives functions of a column, $, that mostly keep or reverse its order.
var monotone = map[string][]string{
	"int":       {"($ + 3)", "(10 - $)", "($ * -2)", "($ / {count})", "($ / -3)", "(- $)", "($ * 0)", "($ * 1.5)", "$::double precision", "($ % 5)", "abs($)"},
	"bigint":    {"($ / 1000)", "$::double precision"},
	"decimal":   {"($ * 100)", "round($, 1)", "floor($)", "(1 - $)", "$::bigint"},
	"finite":    {"($ * 1.1)", "($ / 3)", "floor($ / {count})", "ceil($)", "round($, 1)", "(5 - $)", "$::bigint", "trunc($ * -10)"},
	"float":     {"($ + 1)", "(- $)", "floor($)", "($ * 0)", "($ / -2)"},
	"text":      {"upper($)", "left($, 2)", "($ || 'x')"},
	"date":      {"date_trunc('{dateunit}', $)", "extract(year FROM $)", "extract(month FROM $)", "($ + 30)", "($ + {span})", "$::timestamp"},
	"timestamp": {"date_trunc('{timeunit}', $)", "$::date", "year($)", "($ - {span})"},
}

// literals writes a value of a class as a constant of the column's type, and as others at or near it.
func (g *generator) literals(class, value string) (exact string, near []string) {
	quoted := "'" + strings.ReplaceAll(value, "'", "''") + "'"
	switch class {
	case "int", "bigint":
		n, _ := new(big.Int).SetString(value, 10)
		next := fmt.Sprintf("(%d)", n.Add(n, big.NewInt(pick[int64](g, -1, 1))))
		return quoted + "::bigint", []string{"(" + value + ")", next, "(" + value + ".5)", "(" + value + ".0)"}
	case "decimal", "bigdecimal":
		whole, _, _ := strings.Cut(value, ".")
		return "(" + value + ")", []string{"(" + value + "1)", "(" + whole + ")"}
	case "finite", "real":
		if near = []string{"(" + strings.Split(value, ".")[0] + ")"}; len(value) < 10 && !strings.Contains(value, "e") {
			near = append(near, "("+value+")", "("+value+")", "("+value+"1)")
		}
		if class == "real" {
			return quoted + "::real", near
		}
		return quoted + "::double precision", near
	case "float", "bigfloat":
		return quoted + "::double precision", []string{"0", "1.5"}
	case "text":
		return quoted + "::text", []string{quoted, quoted, strings.TrimSuffix(quoted, "'") + "a'", "left(" + quoted + ", 2)"}
	case "date":
		return "DATE " + quoted, []string{"(DATE " + quoted + " - 1)", "TIMESTAMP '" + value + " 00:00:00'", "TIMESTAMP '" + value + " 00:00:01'"}
	case "timestamp":
		return "TIMESTAMP " + quoted, []string{"DATE '" + value[:len("2024-12-31")] + "'", "(TIMESTAMP " + quoted + " + INTERVAL '1 microsecond')"}
	case "instant":
		return "TIMESTAMPTZ " + quoted, []string{quoted}
	case "time":
		return "TIME " + quoted, nil
	}
	return quoted, nil
}
