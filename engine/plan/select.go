package plan

import (
	"slices"
	"strconv"
	"strings"

	"github.com/allot/allot/engine/expr"
	"github.com/allot/allot/engine/sql"
)

// selectList is the bound items of a SELECT, which other clauses may refer to by name or position.
type selectList struct {
	items  []*term
	byName map[string][]*term // in lower case, and without repeats, which would slow every look-up
	seen   map[namedValue]bool
}

type namedValue struct {
	name string
	id   int
}

func (b *binder) addItem(t *term) {
	l, key := b.list, namedValue{t.name, b.id(t.value)}
	if l.items = append(l.items, t); !l.seen[key] {
		name := strings.ToLower(t.name)
		l.seen[key], l.byName[name] = true, append(l.byName[name], t)
	}
}

// item returns the item that a bare name refers to, or nil.
func (b *binder) item(ref *sql.Column) *term {
	if b.list == nil || ref.Table != "" {
		return nil
	}
	found := bestMatches(b.list.byName[strings.ToLower(ref.Name)], ref.Name, func(t *term) string { return t.name })
	if found == nil {
		return nil
	}
	if slices.ContainsFunc(found, func(t *term) bool { return b.id(t.value) != b.id(found[0].value) }) {
		b.fail(ref.Pos, "%q is ambiguous: the select list has two columns of that name", ref.Name)
	}
	b.checkReadable([]field{found[0].field})
	return found[0]
}

func (p *planner) selection(s *sql.Select, orderBy []sql.Order, outer *scope) result {
	from, names := p.from(s.From, outer)
	from.at = s.Pos
	return p.selectFrom(from, names, s, orderBy)
}

// selectFrom binds the clauses of s that follow FROM.
func (p *planner) selectFrom(n *node, names *scope, s *sql.Select, orderBy []sql.Order) result {
	if p.err != nil {
		return emptyResult()
	}
	g := p.newGrouping(n)
	b := binder{planner: p, scope: names, group: g, list: &selectList{byName: map[string][]*term{}, seen: map[namedValue]bool{}}}
	b.items(s.Items)
	b.within("WHERE").where(n, s.Where)
	b.within("GROUP BY").groupBy(g, s.GroupBy)
	b.afterGrouping = true
	var having *term
	if s.Having != nil {
		having = b.filter(s.Having)
	}
	order := b.orderBy(orderBy)

	final := func(t *term) *expr.Expr { return t.value }
	if s.GroupBy != nil || having != nil || len(g.node.outputs) > 0 {
		n, final = g.reader(), g.regroup
	}
	var fields []field
	for _, t := range b.list.items {
		n.selects(final(t))
		fields = append(fields, t.field)
	}
	if having != nil {
		n.filters = append(n.filters, final(having))
	}
	if s.Distinct {
		p.checkReadable(fields)
		n, final = p.distinctOrder(n, final)
	}
	for _, key := range order {
		n.order = append(n.order, Order{final(key.term), key.Descending, key.NullsFirst})
	}
	return result{n, fields}
}

// distinctOrder applies DISTINCT to n, and extends final to give a key of ORDER BY in terms of what is left.
func (p *planner) distinctOrder(n *node, final func(*term) *expr.Expr) (*node, func(*term) *expr.Expr) {
	reader, g := p.distinct(n)
	return reader, func(t *term) *expr.Expr {
		return g.inTermsOfKeys(final(t), func(*expr.Expr) {
			p.fail(t.at, "with SELECT DISTINCT, what ORDER BY sorts by must be in the select list")
		})
	}
}

func (b *binder) items(items []sql.Item) {
	for _, item := range items {
		if star, ok := item.Expr.(*sql.Star); ok {
			b.star(star)
		} else {
			t := b.term(item.Expr)
			if t.name = item.Alias; t.name == "" {
				t.name = b.defaultName(item.Expr)
			}
			b.addItem(t)
		}
		if len(b.list.items) > MaxOutputs {
			b.fail(item.Expr.At(), "the select list has more than %d columns", MaxOutputs)
		}
		if b.err != nil {
			return
		}
	}
}

func (b *binder) star(star *sql.Star) {
	table := b.qualifier(b.scope, star.Pos, star.Table)
	excluded := map[*scoped]bool{}
	for _, ref := range star.Exclude {
		if ref.Table == "" {
			ref = &sql.Column{Pos: ref.Pos, Table: table, Name: ref.Name}
		}
		found := b.scope.find(ref)
		if found == nil {
			b.failUnknown(b.scope, ref)
			return
		}
		for _, c := range found {
			excluded[c] = true
		}
	}
	before := len(b.list.items)
	for i := range b.scope.columns {
		if c := &b.scope.columns[i]; c.visible(table) && !excluded[c] {
			b.addItem(&term{field: field{c.name, star.Pos, c.unsupported}, value: c.value})
		}
	}
	switch {
	case len(b.scope.columns) == 0:
		b.fail(star.Pos, "* needs a FROM clause with columns")
	case len(b.list.items) == before:
		b.fail(star.Pos, "EXCLUDE leaves no columns")
	}
}

// where adds a WHERE clause to n.
func (b *binder) where(n *node, where sql.Expr) {
	switch e := where.(type) {
	case nil:
		return
	case *sql.InQuery: // where NULL is as good as false, IN is a plain join
		set, probe := b.set(b.term(e.Arg).value, e)
		n.sources = append(n.sources, set)
		n.filters = append(n.filters, b.at(e.Pos).call(expr.OpEqual, probe, set.columns[0]))
		return
	case *sql.Operator:
		if e.Op == "and" {
			for _, arg := range e.Args {
				b.where(n, arg)
			}
			return
		}
	}
	n.filters = append(n.filters, b.filter(where).value)
}

func (b *binder) groupBy(g *grouping, keys []sql.Expr) {
	for _, key := range keys {
		_, all := key.(*sql.All)
		for _, t := range b.keyTerms(key) {
			switch {
			case all && (t.aggregated || isConst(t.value)):
			case t.aggregated:
				b.fail(key.At(), "aggregates are not allowed in GROUP BY")
			default:
				g.addKey(t.value)
			}
		}
	}
}

// sortKey is a bound key of ORDER BY.
type sortKey struct {
	sql.Order
	term *term
}

func (b *binder) orderBy(orderBy []sql.Order) (keys []sortKey) {
	for _, order := range orderBy {
		if ref, ok := order.Expr.(*sql.Column); ok {
			if t := b.item(ref); t != nil { // here an output's name hides a column's
				keys = append(keys, sortKey{order, t})
				continue
			}
		}
		for _, t := range b.keyTerms(order.Expr) {
			keys = append(keys, sortKey{order, t})
		}
	}
	return keys
}

// keyTerms binds a key of GROUP BY or ORDER BY: ALL, a position in the select list, or an expression.
func (b *binder) keyTerms(key sql.Expr) []*term {
	items := b.list.items
	switch key := key.(type) {
	case *sql.All:
	case *sql.Literal:
		n, err := strconv.Atoi(key.Text)
		switch {
		case key.Kind != sql.Number || err != nil:
			b.fail(key.Pos, "a constant here must be a position in the select list; a column's name takes double quotes or none")
		case n < 1 || n > len(items):
			b.fail(key.Pos, "position %d is not in the select list, which ends at %d", n, len(items))
		default:
			items = items[n-1 : n]
		}
	default:
		return []*term{b.term(key)}
	}
	if b.err != nil {
		return nil
	}
	for _, t := range items {
		b.checkReadable([]field{t.field})
	}
	return items
}
