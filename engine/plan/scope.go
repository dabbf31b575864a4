package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/allot/allot/engine/expr"
	"github.com/allot/allot/engine/sql"
)

// scope is the names that a FROM clause provides.
type scope struct {
	tables  []sql.Ident
	columns []scoped
	outer   *scope // of the query that this one is an expression in

	byName map[string][]*scoped // in lower case; made by the first look-up
}

// scoped is a column in a scope.
type scoped struct {
	field
	table  string
	value  *expr.Expr
	hidden bool // USING merged it with another, so it is reached only through its table's name
}

// bestMatches returns the items that have the name exactly, or else those that have it in another case.
func bestMatches[T any](items []T, name string, nameOf func(T) string) []T {
	var exact, loose []T
	for _, item := range items {
		switch has := nameOf(item); {
		case has == name:
			exact = append(exact, item)
		case strings.EqualFold(has, name):
			loose = append(loose, item)
		}
	}
	if exact != nil {
		return exact
	}
	return loose
}

// table returns the name of a table as the scope spells it, or "" if it has none such.
func (s *scope) table(name string) string {
	if found := bestMatches(s.tables, name, func(t sql.Ident) string { return t.Name }); found != nil {
		return found[0].Name
	}
	return ""
}

// visible reports whether c is among the columns of table, or of the whole FROM clause if that is "".
func (c *scoped) visible(table string) bool {
	if table == "" {
		return !c.hidden
	}
	return c.table == table
}

// find returns the columns that a reference could mean.
func (s *scope) find(ref *sql.Column) []*scoped {
	table := ""
	if ref.Table != "" {
		if table = s.table(ref.Table); table == "" {
			return nil
		}
	}
	if s.byName == nil {
		s.byName = make(map[string][]*scoped, len(s.columns))
		for i, c := range s.columns {
			name := strings.ToLower(c.name)
			s.byName[name] = append(s.byName[name], &s.columns[i])
		}
	}
	candidates := slices.DeleteFunc(slices.Clone(s.byName[strings.ToLower(ref.Name)]), func(c *scoped) bool { return !c.visible(table) })
	return bestMatches(candidates, ref.Name, func(c *scoped) string { return c.name })
}

// resolve returns the one column that a reference means, or fails and returns nil.
func (p *planner) resolve(s *scope, ref *sql.Column) *scoped {
	found := s.find(ref)
	switch {
	case p.err != nil:
	case len(found) == 1:
		return found[0]
	case len(found) == 0:
		p.failUnknown(s, ref)
	case found[0].table != found[1].table && found[0].table != "" && found[1].table != "":
		p.fail(ref.Pos, "column %q is ambiguous; write %s or %s", ref.Name, found[0].qualified(), found[1].qualified())
	case found[0].name != found[1].name:
		p.fail(ref.Pos, "column %q is ambiguous; write %q or %q", ref.Name, found[0].name, found[1].name)
	default:
		p.fail(ref.Pos, "column %q is ambiguous; give one of the columns with that name an alias", ref.Name)
	}
	return nil
}

func (c *scoped) qualified() string { return sql.Quote(c.table) + "." + sql.Quote(c.name) }

// value returns the value of the column that a reference means.
func (p *planner) value(s *scope, ref *sql.Column) *expr.Expr {
	c := p.resolve(s, ref)
	if c == nil {
		return expr.Null()
	}
	if c.unsupported != "" {
		p.fail(ref.Pos, "column %q is %w: %s", c.name, sql.ErrUnsupported, c.unsupported)
	}
	return c.value
}

func (p *planner) failUnknown(s *scope, ref *sql.Column) {
	for outer := s.outer; outer != nil; outer = outer.outer {
		if outer.find(ref) != nil {
			p.fail(ref.Pos, "a correlated subquery is %w: %q belongs to an outer query; use a join or IN", sql.ErrUnsupported, ref.Name)
		}
	}
	table := p.qualifier(s, ref.Pos, ref.Table)
	var names []string
	for _, c := range s.columns {
		if c.visible(table) {
			names = append(names, c.name)
		}
	}
	hint := didYouMean(ref.Name, names)
	if hint == "" && ref.Table == "" && p.text[ref.Pos] == '"' {
		hint = "; for text, use single quotes"
	}
	if ref.Table != "" {
		p.fail(ref.Pos, "table %q has no column %q%s", table, ref.Name, hint)
	}
	p.fail(ref.Pos, "column %q does not exist%s", ref.Name, hint)
}

// qualifier checks the table's name that comes before a dot, if there is one, and returns it as s spells it.
func (p *planner) qualifier(s *scope, at sql.Pos, name string) string {
	table := s.table(name)
	if name == "" || table != "" {
		return table
	}
	if column := (&sql.Column{Pos: at, Name: name}); s.find(column) != nil {
		p.value(s, column) // a field of a struct fails here, as unsupported
	}
	var names []string
	for _, t := range s.tables {
		names = append(names, t.Name)
	}
	hint := didYouMean(name, names)
	if hint == "" && len(names) == 1 {
		hint = suggest(names[0])
	}
	p.fail(at, "there is no table %q in FROM%s", name, hint)
	return ""
}

// didYouMean suggests the candidate that is nearest to name, as the end of a sentence, if any is near.
func didYouMean(name string, candidates []string) string {
	const longest = 100 // the distance takes quadratic time
	best, least := "", 2+len(name)/4
	for _, c := range candidates {
		if len(name) > longest || len(c) > longest {
			continue
		}
		if d := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(c)); d < least && d < len(name) {
			best, least = c, d
		}
	}
	if best == "" {
		return ""
	}
	return suggest(best)
}

func suggest(name string) string { return fmt.Sprintf("; did you mean %q?", name) }
