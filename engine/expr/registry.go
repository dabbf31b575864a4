package expr

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/allot/allot/engine/vector"
)

// table gives the forms of operators and functions. A key is a name followed by its synonyms, with
// commas between. The first form that fits the arguments is used.
type table map[string][]form

type function struct {
	op    Op
	forms []form
}

// The tables refer to Call, so sync.OnceValue would make an initialization cycle.
var (
	registered map[Op]function
	register   sync.Once
)

func registry() map[Op]function {
	register.Do(func() {
		registered = map[Op]function{}
		for _, t := range []table{
			logicTable(), conditionalTable(), comparisonTable(), arithmeticTable(), intervalTable(), roundingTable(),
			mathTable(), textTable(), substringTable(), likeTable(), regexpTable(), dateTable(), datePartTable(),
			dateFormatTable(), zoneTable(),
		} {
			for key, forms := range t {
				names := strings.Split(key, ",")
				for _, name := range names {
					registered[Op(name)] = function{op: Op(names[0]), forms: append(registered[Op(name)].forms, forms...)}
				}
			}
		}
	})
	return registered
}

// The kinds of parameters, by short names for the tables.
const (
	boolean   = vector.Bool
	integer   = vector.Int
	numeric   = vector.Decimal
	double    = vector.Float
	text      = vector.Text
	bytea     = vector.Bytes
	date      = vector.Date
	timeOfDay = vector.Time
	timestamp = vector.Timestamp
	interval  = vector.Interval

	anything vector.Kind = 100 + iota // taken as it is
	calendar                          // an interval that may have months
)

// form is one list of parameters that a function takes.
type form struct {
	params   []vector.Kind
	optional int  // how many of the last may be left out
	variadic bool // the last may be repeated
	build    builder
}

// builder makes a call from arguments that have been cast to a form's parameters.
type builder func(op Op, args []*Expr) (*Expr, error)

func takes(params ...vector.Kind) form { return form{params: params} }

func (f form) perhaps(params ...vector.Kind) form {
	f.params, f.optional = slices.Concat(f.params, params), len(params)
	return f
}

func (f form) andMore() form {
	f.variadic = true
	return f
}

func (f form) by(build builder) form {
	f.build = build
	return f
}

// gives completes a form with a strict routine that cannot fail.
func (f form) gives(result vector.Kind, run routine) form { return f.with(result, method{run: run}) }

// tries completes a form with a strict routine that may fail.
func (f form) tries(result vector.Kind, run routine) form {
	return f.with(result, method{run: run, fails: true})
}

func (f form) with(result vector.Kind, m method) form {
	return f.by(func(op Op, args []*Expr) (*Expr, error) {
		t := vector.Of(result)
		t.Zoned = result == timestamp && slices.ContainsFunc(args, func(e *Expr) bool { return e.Type.Zoned })
		return node(op, t, m, args...), nil
	})
}

// renamed builds a call of another function.
func renamed(op Op) builder {
	return func(_ Op, args []*Expr) (*Expr, error) { return Call(op, args...) }
}

// swapped builds a call of another function with the two arguments changed round.
func swapped(op Op) builder {
	return func(_ Op, args []*Expr) (*Expr, error) { return Call(op, args[1], args[0]) }
}

// Call applies an operator or a function, named in lower case. It casts the arguments as needed, and
// returns a constant if it can.
func Call(op Op, args ...*Expr) (*Expr, error) {
	f, ok := registry()[op]
	if !ok {
		return nil, fmt.Errorf("there is no operator or function %s", op)
	}
	// The second round lets in whole decimals, such as sums of integers, where only integers will do.
	for _, narrowing := range []bool{false, true} {
		for _, form := range f.forms {
			if fitted, ok := form.fit(args, narrowing); ok {
				return form.build(f.op, fitted)
			}
		}
	}
	return nil, f.mismatch(op, args)
}

// Functions returns the names that [Call] takes, in order.
func Functions() []string {
	var names []string
	for op := range maps.Keys(registry()) {
		names = append(names, string(op))
	}
	slices.Sort(names)
	return names
}

func (f form) fit(args []*Expr, narrowing bool) ([]*Expr, bool) {
	if len(args) < len(f.params)-f.optional || len(args) > len(f.params) && !f.variadic {
		return nil, false
	}
	fitted := make([]*Expr, len(args))
	for i, arg := range args {
		if fitted[i] = coerce(arg, f.params[min(i, len(f.params)-1)], narrowing); fitted[i] == nil {
			return nil, false
		}
	}
	return fitted, true
}

// coerce returns e as an argument of a kind, or nil if that needs an explicit cast.
func coerce(e *Expr, kind vector.Kind, narrowing bool) *Expr {
	switch {
	case e.Op == opMonths && kind != calendar:
		return nil
	case kind == anything:
		return e
	case kind == calendar:
		kind = interval
	}
	to, from := vector.Of(kind), e.Type.Kind
	switch {
	case kind == timestamp && from == timestamp:
		to.Zoned = e.Type.Zoned
	case from == kind:
		return e
	case e.literal && kind == numeric:
		number, err := Number(strings.TrimSpace(e.Value.Strings[0]))
		if err != nil {
			return nil
		}
		return coerce(number, kind, false)
	case e.isUntyped(), widens(from, kind), narrowing && kind == integer && e.Type == decimal(0):
	default:
		return nil
	}
	cast, _ := Cast(e, to) // nil for a literal of another kind
	return cast
}

func (f function) mismatch(name Op, args []*Expr) error {
	if slices.ContainsFunc(args, func(e *Expr) bool { return e.Op == opMonths }) {
		return errMonths
	}
	given := make([]string, len(args))
	for i, arg := range args {
		if given[i] = arg.Type.String(); arg.literal {
			given[i] = arg.String()
		}
	}
	wanted := make([]string, len(f.forms))
	for i, form := range f.forms {
		wanted[i] = form.String()
	}
	return fmt.Errorf("%s does not take (%s) but %s; change the arguments or cast them",
		name, strings.Join(given, ", "), strings.Join(wanted, " or "))
}

func (f form) String() string {
	names := make([]string, len(f.params))
	for i, kind := range f.params {
		switch kind {
		case anything:
			names[i] = "any"
		case calendar:
			names[i] = "interval"
		default:
			names[i] = vector.Of(kind).String()
		}
		if i >= len(f.params)-f.optional {
			names[i] = "[" + names[i] + "]"
		}
	}
	if f.variadic {
		names = append(names, "…")
	}
	return "(" + strings.Join(names, ", ") + ")"
}
