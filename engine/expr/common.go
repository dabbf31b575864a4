package expr

import (
	"fmt"
	"slices"
	"strings"

	"github.com/allot/allot/engine/vector"
)

// widens reports whether one kind becomes another without being asked to.
func widens(from, to vector.Kind) bool {
	return from == vector.Null || from == integer && to == numeric || from == date && to == timestamp ||
		(from == integer || from == numeric) && to == double
}

// Common returns the type that all of types become when they meet, if there is one.
func Common(types ...vector.Type) (vector.Type, bool) {
	var common vector.Type
	for _, t := range types {
		switch {
		case t.Kind == common.Kind:
			common.Scale = max(common.Scale, t.Scale)
			common.Single, common.Zoned = common.Single && t.Single, common.Zoned || t.Zoned
		case widens(common.Kind, t.Kind):
			common = t
		case !widens(t.Kind, common.Kind):
			return vector.Type{}, false
		}
	}
	return common, true
}

// meet returns args with their literals read as the type of the rest, and the type of them all.
func meet(op Op, args []*Expr) ([]*Expr, vector.Type, error) {
	var t vector.Type
	for _, arg := range args {
		if arg.literal {
			continue
		}
		next, ok := Common(t, arg.Type)
		if !ok {
			return nil, t, fmt.Errorf("%s cannot mix %s with %s; cast one to the other's type", strings.ToUpper(string(op)), t, arg.Type)
		}
		t = next
	}
	args = slices.Clone(args)
	common := t
	for i, arg := range args {
		if arg.literal {
			var err error
			if args[i], err = readAs(arg, t); err != nil {
				return nil, t, err
			}
			common, _ = Common(common, args[i].Type)
		}
	}
	return args, common, nil
}

// readAs reads a literal that has met a type. It keeps digits that the type has no room for.
func readAs(literal *Expr, t vector.Type) (*Expr, error) {
	switch t.Kind {
	case vector.Null:
		return Cast(literal, vector.Of(text))
	case numeric:
		return Number(strings.TrimSpace(literal.Value.Strings[0]))
	case timestamp:
		if e, err := Cast(literal, t); err == nil {
			return e, nil
		}
		t.Scale = vector.Micros // it may be beyond the years of Nanos
	default:
	}
	return Cast(literal, t)
}

// unify casts args to their common type.
func unify(op Op, args []*Expr) ([]*Expr, error) {
	args, t, err := meet(op, args)
	if err != nil {
		return nil, err
	}
	return castAll(args, t)
}

func castAll(args []*Expr, t vector.Type) (cast []*Expr, err error) {
	cast = make([]*Expr, len(args))
	for i, arg := range args {
		if cast[i], err = Cast(arg, t); err != nil {
			return nil, err
		}
	}
	return cast, nil
}
