package plan

import (
	"cmp"

	"github.com/allot/allot/engine/sql"
)

// defaultName names an item that has no alias, as PostgreSQL does.
func (b *binder) defaultName(e sql.Expr) string {
	if name := b.ownName(e); name != "" {
		return name
	}
	switch e := e.(type) {
	case *sql.Cast:
		return internalTypeName(e.Type)
	case *sql.Case:
		return "case"
	case *sql.Interval:
		return "interval"
	}
	return "?column?"
}

// ownName returns the name of the column or function that gives e its value, or "".
func (b *binder) ownName(e sql.Expr) string {
	switch e := e.(type) {
	case *sql.Column:
		if found := b.scope.find(e); found != nil {
			return found[0].name
		}
		return e.Name
	case *sql.Call:
		return e.Name
	case *sql.Cast:
		return b.ownName(e.Arg)
	case *sql.Case:
		return b.ownName(e.Else)
	case *sql.Exists:
		return "exists"
	case *sql.Subquery:
		if s, ok := e.Query.Body.(*sql.Select); ok {
			return cmp.Or(s.Items[0].Alias, b.ownName(s.Items[0].Expr))
		}
	case *sql.Operator:
		if e.Op == "at time zone" {
			return "timezone"
		}
	}
	return ""
}

// internalTypeName returns the name under which PostgreSQL keeps a type.
func internalTypeName(name string) string {
	switch name {
	case "smallint":
		return "int2"
	case "int", "integer":
		return "int4"
	case "bigint":
		return "int8"
	case "real":
		return "float4"
	case "float", "double", "double precision":
		return "float8"
	case "decimal":
		return "numeric"
	case "boolean":
		return "bool"
	case "char", "character":
		return "bpchar"
	case "timestamp with time zone":
		return "timestamptz"
	}
	return name
}
