package difftest

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// query is a statement in both dialects, and how its answers are compared.
type query struct {
	text      string
	ordered   bool // the order of its rows is settled
	estimates int  // so many of the last columns may be rounded differently; those before tell the rows apart
}

var dialects = regexp.MustCompile(`«(.*?)¦(.*?)»`)

func (q query) ours() string   { return dialects.ReplaceAllString(q.text, "$1") }
func (q query) theirs() string { return dialects.ReplaceAllString(q.text, "$2") }

func (g *generator) query() query {
	switch g.IntN(40) {
	case 0:
		return g.large()
	case 1, 2:
		return g.groupsOfCSV()
	}
	return pick(g,
		g.projection, g.projection, g.projection, g.count, g.count, g.count, g.totals, g.totals, g.groups, g.groups, g.groups, g.groups,
		g.topRows, g.topRows, g.distinct, g.join, g.join, g.join, g.nested, g.nested, g.combined, g.overflow,
	)()
}

// table picks a table of at most so many rows.
func (g *generator) table(maxRows int) *testTable {
	for {
		if t := pick(g, g.tables...); t.rows <= maxRows && g.IntN(40) < t.weight {
			return t
		}
	}
}

const anySize, moderate, few = 1 << 30, 10_000, 300

// from picks a table, and makes it the scope.
func (g *generator) from(maxRows int) *testTable {
	t := g.table(maxRows)
	g.scope = []source{{testTable: t}}
	return t
}

// sql expands a template, and then fills it in. A list is joined by commas.
func (g *generator) sql(template string, args ...any) string {
	for i, arg := range args {
		if list, ok := arg.([]string); ok {
			args[i] = strings.Join(list, ", ")
		}
	}
	return fmt.Sprintf(symbols.ReplaceAllStringFunc(template, func(symbol string) string {
		return strings.ReplaceAll(g.expand(symbol), "%", "%%")
	}), args...)
}

// named gives each item a name, such as k1, and returns the names too.
func named(prefix string, items []string) (list, names []string) {
	for i, item := range items {
		names = append(names, fmt.Sprint(prefix, i+1))
		list = append(list, item+" AS "+names[i])
	}
	return list, names
}

func (g *generator) directed(keys []string) []string {
	keys = slices.Clone(keys)
	for i := range keys {
		keys[i] += g.expand("{direction}")
	}
	return keys
}

func (g *generator) projection() query {
	t, where := g.from(anySize), ""
	if t.isLarge() {
		where = g.sql(" WHERE id %% %d = 1 AND {filter}", t.rows/100)
	} else if g.oneIn(2) {
		where = g.expand("{where}")
	}
	estimates := g.list("{approximate}", 0, 1)
	return query{text: g.sql("SELECT id, %s FROM %s%s", append(g.list("{value}", 1, 4), estimates...), t.name, where), estimates: len(estimates)}
}

func (g *generator) count() query {
	return query{text: g.sql("SELECT count(*), sum(id) FROM %s WHERE {filter}", g.from(anySize).name)}
}

func (g *generator) totals() query {
	t := g.from(anySize)
	exact, estimates := g.list("{aggregate}", 1, 3), g.list("{estimate}", 0, 2)
	return query{text: g.sql("SELECT %s FROM %s{where}", append(exact, estimates...), t.name), estimates: len(estimates)}
}

func (g *generator) groups() query {
	t := g.from(anySize)
	return g.grouped(t.name+g.expand("{where}"), t.isLarge())
}

func (g *generator) groupsOfCSV() query {
	g.scope = []source{{testTable: g.tables[slices.IndexFunc(g.tables, func(t *testTable) bool { return t.name == sheetOf })]}}
	return g.grouped(sheet()+g.expand("{where}"), false)
}

// grouped aggregates rows by keys. If there may be many groups, it keeps the first or sums them up.
func (g *generator) grouped(rows string, many bool) query {
	expressions := g.list("{key}", 1, pick(g, 1, 2, 3))
	keys, keyNames := named("k", expressions)
	exact, exactNames := named("a", g.list("{aggregate}", 1, 2))
	estimates := g.list("{estimate}", 0, 2)
	by := pick(g, keyNames, []string{"1", "2", "3"}[:len(keys)])
	having := g.expand(pick(g, "", "", "", " HAVING count(*) > {digit}", " HAVING sum({int column}) {compare} {int constant}", " HAVING a1 IS NOT NULL"))
	if many && g.oneIn(2) {
		return query{text: g.sql("SELECT count(*), count(k1), min(k1), max(k1), min(a1), max(a1), count(a1), sum(n * n), sum(n * least) "+
			"FROM (SELECT %s, %s, count(*) AS n, min(%sid) AS least FROM %s GROUP BY %s%s) AS g", keys, exact, g.scope[0].prefix, rows, by, having)}
	}
	q := query{text: g.sql("SELECT %s FROM %s GROUP BY %s%s", slices.Concat(keys, exact, estimates), rows, by, having), estimates: len(estimates)}
	if q.ordered = many || g.oneIn(3); q.ordered {
		q.text += g.sql(" ORDER BY %s {limit}", g.directed(append(exactNames[:g.IntN(2)], keyNames...)))
	}
	return q
}

func (g *generator) topRows() query {
	t := g.from(anySize)
	keys, names := named("k", g.list(pick(g, "{column}", "{column}", "{key}"), 1, 3))
	switch {
	case g.oneIn(3): // rows that tie look alike
		return query{ordered: true, text: g.sql("SELECT %s FROM %s{where} ORDER BY %s {limit}", keys, t.name, g.directed(names))}
	case g.oneIn(8): // both keep the order of the files
		return query{ordered: true, text: g.sql("SELECT id, {column} FROM %s{where}«¦ ORDER BY id» {limit}", t.name)}
	case g.oneIn(10): // every row is sorted
		return query{ordered: true, text: g.sql("SELECT id, %s FROM %s ORDER BY %s, id OFFSET %d", keys, t.name, g.directed(names), t.rows*999/1000)}
	case !t.isLarge() && g.oneIn(2):
		return query{ordered: true, text: g.sql("SELECT *, %s FROM %s{where} ORDER BY %s, id", keys, t.name, g.directed(names))}
	}
	return query{ordered: true, text: g.sql("SELECT id, {value} AS v, %s FROM %s{where} ORDER BY %s, id{direction} {limit}", keys, t.name, g.directed(names))}
}

func (g *generator) distinct() query {
	t := g.from(anySize)
	keys, names := named("k", g.list("{key}", 1, 3))
	text := g.sql("SELECT DISTINCT %s FROM %s{where}", keys, t.name)
	switch {
	case g.oneIn(2):
		return query{ordered: true, text: g.sql("%s ORDER BY %s {limit}", text, g.directed(names))}
	case t.isLarge():
		return query{text: "SELECT count(*), count(k1), max(k1) FROM (" + text + ") AS d"}
	}
	return query{text: text}
}

// Conditions that match a row with few others, and with many.
var (
	selectiveJoins = []string{
		"a.id = b.id", "a.w = b.id", "a.id = b.w", "a.code = b.code", "a.uid = b.uid", "a.d = b.d", "a.price = b.price", "a.price = b.id",
		"a.amount = b.amount", "a.mixed = b.w", "a.long = b.long", "a.wide = b.wide", "a.ts = b.ts", "a.hourly = b.d", "a.id + 1 = b.id * 2",
		"a.k = b.k AND a.m = b.m", "a.tag = b.tag AND a.gaps = b.gaps", "upper(a.code) = upper(b.code)", "a.void = b.id", "a.top = b.top", "a.m = b.id",
	}
	broadJoins = []string{
		"a.k = b.k", "a.tag = b.tag", "a.word = b.word", "a.word = b.tag", "a.odd = b.odd", "a.edge = b.edge", "a.flag = b.flag",
		"a.k = b.m AND a.id < b.id", "a.m < b.k", "(a.k = b.k OR a.m = b.m)", "a.m IS NOT DISTINCT FROM b.m",
	}
)

func (g *generator) join() query {
	a, b, on := g.table(anySize), g.table(few), pick(g, selectiveJoins...)
	switch g.IntN(4) {
	case 0:
		a, on = g.table(few), pick(g, broadJoins...)
	case 1:
		a, b = g.table(moderate), g.table(moderate)
	case 2:
		a, b = b, a
	}
	g.scope = []source{{a, "a."}, {b, "b."}}
	on += g.expand(pick(g, "", "", " AND {test}", " AND {bool}"))
	rows := g.sql("%s AS a %s %s AS b ON %s", a.name, pick(g, "JOIN", "JOIN", "LEFT JOIN", "LEFT JOIN", "RIGHT JOIN"), b.name, on)
	ids := []string{"a.id", "b.id"}
	if g.oneIn(4) {
		c := g.table(moderate)
		g.scope, ids = append(g.scope, source{c, "c."}), append(ids, "c.id")
		rows += g.sql(" %s %s AS c ON c.id = %s", pick(g, "JOIN", "LEFT JOIN"), c.name, pick(g, "a.k", "b.gaps", "a.m + b.k"))
	}
	switch rows += g.expand("{where}"); g.IntN(3) {
	case 0:
		return g.grouped(rows, true)
	case 1:
		return query{text: g.sql("SELECT count(*), sum(a.id), sum(b.id), {aggregate}, {estimate} FROM %s", rows), estimates: 1}
	}
	return query{ordered: true, text: g.sql("SELECT %s, {column} AS u, {value} AS v FROM %s ORDER BY %[1]s {limit}", ids, rows)}
}

// nested reads a table, $1, and in a subquery a smaller one, $2. The symbols in brackets are over the latter.
func (g *generator) nested() query {
	template := pick(g,
		"SELECT count(*), sum(id) FROM $1 WHERE m {not}IN (SELECT m FROM $2[{where}])",
		"SELECT count(*), sum(id) FROM $1 WHERE {test} OR code {not}IN (SELECT code FROM $2[{where}])",
		"SELECT k, count(*) FROM $1 WHERE {int} IN (SELECT [{int}] FROM $2[{where}]) GROUP BY k",
		"SELECT id, w IN (SELECT w FROM $2[{where}]) FROM $1 WHERE id < 200",
		"SELECT count(*) FROM $1 WHERE {not}EXISTS (SELECT * FROM $2[{where}])",
		"SELECT count(*), sum(id) FROM $1 WHERE {int column} {compare} (SELECT max([{int column}]) FROM $2[{where}])",
		"SELECT id, (SELECT [{aggregate}] FROM $2[{where}]) FROM $1 WHERE id < 5",
		"SELECT id, (SELECT [{column}] FROM $2 WHERE id = 7) FROM $1 WHERE id < 5",
		"SELECT {aggregate}, {aggregate} FROM (SELECT * FROM $1{where}) AS s{where}",
		"SELECT {aggregate} FROM (SELECT * FROM $1{where} ORDER BY {column}{direction}, id {limit}) AS s{where}",
		"SELECT n, count(*), min(x) FROM (SELECT {key} AS x, count(*) AS n FROM $1{where} GROUP BY 1) AS s WHERE x IS NOT NULL GROUP BY n",
		"SELECT count(*), sum(y) FROM (SELECT {int} AS x, {decimal} AS y FROM $1{where}) AS s WHERE x {compare} {int constant}",
		"SELECT count(*), sum(x), sum(n) FROM (SELECT {int column} AS x, count(*) AS n FROM $1 GROUP BY 1) AS s WHERE x > 3 AND n {compare} 2",
		"WITH s AS (SELECT * FROM $1{where}) SELECT tag, {aggregate} FROM s GROUP BY ALL",
		"WITH s AS (SELECT m, count(*) AS n FROM $1{where} GROUP BY m) SELECT a.m, a.n, b.n FROM s AS a LEFT JOIN s AS b ON a.m = b.m + 1",
		"WITH s(tag, most) AS (SELECT tag, max([{int column}]) FROM $2[{where}] GROUP BY tag) SELECT tag, most, count(*) FROM $1 LEFT JOIN s USING (tag){where} GROUP BY 1, 2",
		"SELECT x, count(*), sum(id) FROM $1 LEFT JOIN (SELECT DISTINCT m AS y, 1 AS x FROM $2[{where}]) AS s ON y = m GROUP BY x",
		"SELECT count(*), sum(x) FROM $1, (SELECT id AS x FROM $2[{where}]) AS s WHERE x = w AND {filter}",
		"SELECT count(*), sum(id) FROM $1 WHERE gaps = ANY (SELECT w FROM $2[{where}]) OR d <> ALL (SELECT added FROM $2[{where}])",
		"SELECT tag, count(*) FROM $1 GROUP BY tag HAVING count(*) {compare} (SELECT count(*) / 5 FROM $2[{where}])",
		"SELECT k, count(*), sum(n) FROM $1 NATURAL JOIN (SELECT k, flag, count(*) AS n FROM $2[{where}] GROUP BY k, flag) AS s{where} GROUP BY k",
		"SELECT m, count(id) FROM $1 RIGHT JOIN (SELECT DISTINCT m FROM $2[{where}]) AS s USING (m) GROUP BY m",
		"SELECT {int} AS x, x + 1 AS y, count(*) AS n FROM $1 WHERE x < 20 AND x > -20 GROUP BY x HAVING n > 1",
		"SELECT * EXCLUDE (uid, wide) FROM $1{where} ORDER BY ALL OFFSET 2 FETCH FIRST 3 ROWS ONLY",
		"SELECT tag, {aggregate} FROM (SELECT * FROM $1{where} UNION ALL TABLE $2) AS u{where} GROUP BY tag",
		"SELECT count(*), sum(x) FROM (SELECT {int} AS x FROM $1{where} UNION SELECT [{decimal}] FROM $2[{where}]) AS u",
		"SELECT {aggregate} FROM «'$1'¦$1» AS f{where}",
		"SELECT x, {aggregate} FROM $1 CROSS JOIN (VALUES (1), (2), (NULL)) AS v(x) WHERE k <> x OR {test} GROUP BY x",
	)
	inner := g.from(moderate)
	template = regexp.MustCompile(`\[\{.*?\}\]`).ReplaceAllStringFunc(template, func(s string) string { return g.expand(s[1 : len(s)-1]) })
	outer := g.from(anySize)
	return query{text: strings.NewReplacer("$1", outer.name, "$2", inner.name).Replace(g.expand(template))}
}

func (g *generator) combined() query {
	items := pick(g, "{int}, {text}", "{int column}", "{text column}, {date column}", "{decimal column}", "{float column}, {bool}")
	side := func() string { return g.sql("SELECT "+items+" FROM %s{where}", g.from(few).name) }
	return query{text: side() + pick(g, " UNION ALL ", " UNION ") + side()}
}

// overflow computes on one row, so that there is no doubt about whether it must fail.
func (g *generator) overflow() query {
	t := g.from(few)
	return query{text: g.sql("SELECT {overflow} FROM %s WHERE id = %d", t.name, g.IntN(t.rows+1))}
}
