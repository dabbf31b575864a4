package plan

import (
	"path"
	"slices"
	"strings"

	"github.com/allot/allot/engine/expr"
	"github.com/allot/allot/engine/sql"
)

// from binds a FROM clause to a node that has no outputs yet, and the names of its columns.
func (p *planner) from(from sql.From, outer *scope) (*node, *scope) {
	if p.err == nil {
		switch from := from.(type) {
		case *sql.Table:
			return p.table(from, outer)
		case *sql.Derived:
			return p.derived(from.Pos, p.query(from.Query, outer), from.Alias, outer)
		case *sql.Join:
			return p.join(from, outer)
		}
	}
	return newNode(0), &scope{outer: outer}
}

func (p *planner) table(t *sql.Table, outer *scope) (*node, *scope) {
	alias := t.Alias
	if alias.Name == "" && !t.IsPath {
		alias.Ident = t.Ident
	}
	if t.With != nil {
		return p.derived(t.Pos, p.named[t.With], alias, outer)
	}
	name := tableName{t.Name, t.IsPath}
	if p.opened[name] == nil {
		snapshot, err := p.tables(t.Name, t.IsPath)
		if err != nil {
			p.fail(t.Pos, "%w", err)
			return p.from(nil, outer)
		}
		p.opened[name] = snapshot
	}
	s := &source{table: p.opened[name], name: t.Name}
	var fields []field
	for _, f := range s.table.Fields() {
		p.addColumn(s, f.Name, f.Type)
		fields = append(fields, field{name: f.Name, unsupported: f.Unsupported})
	}
	if alias.Name == "" { // a file goes by its name without the extension
		stem, _, _ := strings.Cut(path.Base(t.Name), ".")
		alias.Ident = sql.Ident{Pos: implied, Name: stem}
	}
	return p.expose(t.Pos, s, fields, alias, outer)
}

// implied is the position of a table's name that the query did not write, and that so may clash with another.
const implied sql.Pos = -1

func (p *planner) derived(at sql.Pos, r result, alias sql.Alias, outer *scope) (*node, *scope) {
	if p.err != nil {
		return p.from(nil, outer)
	}
	return p.expose(at, p.readAs(r.fields, r.node), r.fields, alias, outer)
}

// expose makes a FROM clause of one source.
func (p *planner) expose(at sql.Pos, s *source, fields []field, alias sql.Alias, outer *scope) (*node, *scope) {
	if len(p.origins) > MaxColumns {
		p.fail(at, "the query's tables and subqueries have more than %d columns in all", MaxColumns)
	}
	names := &scope{outer: outer}
	if alias.Name != "" {
		names.tables = []sql.Ident{alias.Ident}
	}
	for i, f := range p.rename(fields, alias) {
		names.columns = append(names.columns, scoped{field: f, table: alias.Name, value: s.columns[i]})
	}
	return newNode(at, s), names
}

// rename gives the first fields the names in alias.
func (p *planner) rename(fields []field, alias sql.Alias) []field {
	if len(alias.Columns) > len(fields) {
		p.fail(alias.Columns[len(fields)].Pos, "%q is given %d column names, but has only %d", alias.Name, len(alias.Columns), len(fields))
		return fields
	}
	fields = slices.Clone(fields)
	for i, name := range alias.Columns {
		fields[i].name = name.Name
	}
	return fields
}

func (p *planner) join(j *sql.Join, outer *scope) (*node, *scope) {
	left, leftNames := p.from(j.Left, outer)
	right, rightNames := p.from(j.Right, outer)
	for _, t := range rightNames.tables {
		if t.Pos != implied && slices.ContainsFunc(leftNames.tables, func(u sql.Ident) bool { return u.Name == t.Name }) {
			p.fail(t.Pos, "FROM has two tables named %q; give one an alias", t.Name)
		}
	}
	if p.err != nil {
		return left, leftNames
	}
	var nullable *source
	switch j.Kind {
	case sql.Left:
		right, nullable = p.nullable(right, rightNames)
	case sql.Right:
		left, nullable = p.nullable(left, leftNames)
	case sql.Inner:
	}
	merged, conditions := p.using(j, leftNames, rightNames)
	names := &scope{
		outer:   outer,
		tables:  slices.Concat(leftNames.tables, rightNames.tables),
		columns: slices.Concat(merged, leftNames.columns, rightNames.columns),
	}
	if j.On != nil {
		b := binder{planner: p, scope: names, clause: "ON", inOuterJoin: nullable != nil}
		conditions = append(conditions, b.filter(j.On).value)
	}
	n := newNode(j.Pos, slices.Concat(left.sources, right.sources)...)
	n.filters = slices.Concat(left.filters, right.filters)
	if nullable != nil {
		nullable.on = conditions
	} else {
		n.filters = append(n.filters, conditions...)
	}
	p.checkJoined(n)
	return n, names
}

func (p *planner) checkJoined(n *node) {
	if len(n.sources) > MaxJoined {
		p.fail(n.at, "this SELECT reads more than %d tables and subqueries", MaxJoined)
	}
}

// nullable makes one side of an outer join a single left source, and points its names at that.
func (p *planner) nullable(side *node, names *scope) (*node, *source) {
	s := side.sources[0]
	if len(side.sources) > 1 {
		for _, c := range names.columns {
			side.selects(c.value)
		}
		s = p.read(side)
		for i := range names.columns {
			names.columns[i].value = s.columns[i]
		}
	}
	s.left = true
	return newNode(side.at, s), s
}

// using returns the merged columns and the equalities of USING or NATURAL, and hides the columns merged.
func (p *planner) using(j *sql.Join, left, right *scope) (merged []scoped, equalities []*expr.Expr) {
	names := j.Using
	if j.Natural {
		for _, c := range left.columns {
			if !c.hidden && right.find(&sql.Column{Name: c.name}) != nil {
				names = append(names, sql.Ident{Pos: j.Pos, Name: c.name})
			}
		}
	}
	for _, name := range names {
		ref, build := &sql.Column{Pos: name.Pos, Name: name.Name}, p.at(name.Pos)
		if left.find(ref) == nil != (right.find(ref) == nil) {
			p.fail(name.Pos, "column %q is on only one side of the join", name.Name)
		}
		leftValue, rightValue := p.value(left, ref), p.value(right, ref)
		equalities = append(equalities, build.call(expr.OpEqual, leftValue, rightValue))
		if p.err != nil {
			break
		}
		l, r := p.resolve(left, ref), p.resolve(right, ref)
		l.hidden, r.hidden = true, true
		kept := l
		if j.Kind == sql.Right {
			kept = r
		}
		merged = append(merged, scoped{field: kept.field, value: build.cast(kept.value, build.common(leftValue, rightValue))})
	}
	return merged, equalities
}
