package sql

// Pos is a byte offset in a statement's text.
type Pos int

// At returns p, so that a node that embeds a Pos can tell where it is.
func (p Pos) At() Pos { return p }

// Ident is a name, in lower case unless it was quoted. A name that was left out is "".
type Ident struct {
	Pos
	Name string
}

// Statement is a query, and what to do with it.
type Statement struct {
	Text             string
	Query            *Query
	Explain, Analyze bool
	Describe         bool // list the columns of Query; DESCRIBE t has the Query SELECT * FROM t

	stored []*Table // those that are not WITH names
}

// Query is a source of rows, with the clauses that may go around any.
type Query struct {
	With          []*With
	Body          Body
	OrderBy       []Order
	Limit, Offset Expr // or nil
}

// With is a named query.
type With struct {
	Alias
	Query *Query
}

// Alias names a table, and perhaps its first columns.
type Alias struct {
	Ident
	Columns []Ident
}

// Order is one key of ORDER BY.
type Order struct {
	Expr                   Expr
	Descending, NullsFirst bool
}

// Body is a *Select, *Values, *Union, or a *Query in parentheses.
type Body interface{ body() }

// Select is a SELECT, up to HAVING. A clause that was left out is nil.
type Select struct {
	Pos
	Distinct bool
	Items    []Item
	From     From
	Where    Expr
	GroupBy  []Expr // GROUP BY () is empty, but not nil
	Having   Expr
}

// Item is one entry of a select list.
type Item struct {
	Expr  Expr
	Alias string
}

// Values is rows written out, all of one length.
type Values struct {
	Pos
	Rows [][]Expr
}

// Union is a chain of UNION and UNION ALL.
type Union struct {
	Arms     []Arm
	Distinct int // duplicates are removed from this many of the first Arms, taken together
}

// Arm is one query of a Union.
type Arm struct {
	Pos
	Body Body
}

func (*Select) body() {}
func (*Values) body() {}
func (*Union) body()  {}
func (*Query) body()  {}

// From is a *Table, *Derived or *Join.
type From interface{ from() }

// Table reads a table, a path or a named query.
type Table struct {
	Ident
	IsPath bool
	With   *With // the query that has this name, if any does
	Alias  Alias
}

// Derived is a subquery in FROM.
type Derived struct {
	Pos
	Query *Query
	Alias Alias
}

// JoinKind says which side of a Join keeps the rows that have no match.
type JoinKind uint8

// The kinds of Join. A comma or CROSS JOIN is an Inner join with no condition.
const (
	Inner JoinKind = iota
	Left
	Right
)

// Join pairs the rows of two tables, by at most one of On, Using and Natural.
type Join struct {
	Pos
	Kind        JoinKind
	Left, Right From
	On          Expr
	Using       []Ident
	Natural     bool
}

func (*Table) from()   {}
func (*Derived) from() {}
func (*Join) from()    {}

// Expr is an expression: a pointer to one of the types below. The position of an operator's node is
// that of the operator.
type Expr interface{ At() Pos }

// LiteralKind is how a Literal was written.
type LiteralKind uint8

// The kinds of Literal.
const (
	Null    LiteralKind = iota
	Boolean             // "true" or "false"
	Number              // in decimal, perhaps with a minus sign
	String              // without quotes or escapes
)

// Literal is a constant.
type Literal struct {
	Pos
	Kind LiteralKind
	Text string
}

// Interval is INTERVAL 'Text' Unit. Unit may be "".
type Interval struct {
	Pos
	Text, Unit string
}

// Column refers to a column. Table may be "".
type Column struct {
	Pos
	Table, Name string
}

// Star is * or Table.*, in a select list or count(*).
type Star struct {
	Pos
	Table   string
	Exclude []*Column
}

// All is the ALL of GROUP BY ALL or ORDER BY ALL.
type All struct{ Pos }

// Operator applies an operator, named in lower case: "+", "negate", "and", "is null", "like",
// "between", "in" and so on. A negated form, such as NOT IN, is "not" around the plain one.
// "and" and "or" have two or more Args.
type Operator struct {
	Pos
	Op   string
	Args []Expr
}

// Call applies a function or an aggregate. Special forms such as EXTRACT and TRIM become plain calls.
type Call struct {
	Pos
	Name        string
	Args        []Expr
	Distinct    bool
	WithinGroup *Order
	Filter      Expr
}

// Cast is CAST, TRY_CAST, :: or a typed literal such as DATE '2024-01-31'.
type Cast struct {
	Pos
	Arg       Expr
	Type      string // such as "double precision" or "timestamp with time zone"
	Modifiers []int
	Try       bool
}

// Case is a CASE, which compares Operand with each When.If if it has one.
type Case struct {
	Pos
	Operand Expr
	Whens   []When
	Else    Expr
}

// When is one branch of a Case.
type When struct{ If, Then Expr }

// Subquery is a query used for its one value.
type Subquery struct {
	Pos
	Query *Query
}

// Exists is EXISTS (Query).
type Exists struct {
	Pos
	Query *Query
}

// InQuery is Arg IN (Query).
type InQuery struct {
	Pos
	Arg   Expr
	Query *Query
}
