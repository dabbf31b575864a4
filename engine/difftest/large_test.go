package difftest

import "strings"

// large asks what takes another way through the executor once there are many rows: strings in no
// dictionary, tens of thousands of groups, and joins with a large side.
func (g *generator) large() query {
	largest := g.tables[len(g.tables)-1]
	g.scope = []source{{testTable: largest}}
	template := pick(g,
		"SELECT count(*), sum(id) FROM $ WHERE {unique test}",
		"SELECT count(*), sum(id) FROM $ WHERE {unique test} AND {test}",
		"SELECT count(*), sum(id) FROM $ WHERE NOT ({unique test} OR {unique test})",
		"SELECT count(*), sum(length(x)), min(x), max(x) FROM (SELECT {unique text} AS x FROM ${where}) AS s",
		"SELECT count(*), min(x), max(x), sum(n * least), max(a) FROM "+
			"(SELECT {many keys} AS x, count(*) AS n, min(id) AS least, {aggregate} AS a FROM ${where} GROUP BY 1{second key}) AS g",
		"SELECT {many keys} AS x, count(*) AS n, sum(m) FROM $ GROUP BY 1 ORDER BY n DESC, x{direction} LIMIT 10",
		"SELECT k, count(DISTINCT {many keys}) FROM ${where} GROUP BY k",
		"SELECT id, {unique} AS x FROM ${where} ORDER BY x{direction}, id {limit}",
		"SELECT count(*), sum(a.id), sum(b.w) FROM $ AS a {kind} JOIN $ AS b ON {large equality}",
		"SELECT count(*), count(b.id), sum(a.id), sum(b.w), max(b.url) FROM {little} AS a LEFT JOIN $ AS b ON {lopsided equality}{after join}",
	)
	return query{text: g.expand(strings.ReplaceAll(template, "$", largest.name))}
}
