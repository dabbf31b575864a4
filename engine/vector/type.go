// Package vector holds the engine's types, and runs of values of one type in the form that
// expressions compute on. Start reading at [Vector].
package vector

import "fmt"

// Kind is a family of types that share a representation and their operators.
type Kind uint8

// The kinds, with the field of [Vector] that holds their values.
const (
	Null      Kind = iota // a bare NULL, before it meets a type; Ints
	Bool                  // Ints: 0 or 1
	Int                   // Ints
	Decimal               // Ints and High: the value times 10^Scale, in 128 bits
	Float                 // Floats
	Text                  // Strings, in UTF-8
	Bytes                 // Strings
	Date                  // Ints: days since 1970-01-01
	Time                  // Ints: microseconds since midnight
	Timestamp             // Ints: 10^-Scale seconds since 1970-01-01; Scale is Micros or Nanos
	Interval              // Ints: microseconds
)

// The scales of a Timestamp.
const (
	Micros = 6
	Nanos  = 9
)

// MaxDigits is how many digits a Decimal holds.
const MaxDigits = 38

// Type is the type of a column or an expression.
type Type struct {
	Kind   Kind
	Scale  uint8 // digits after the point, of a Decimal or a Timestamp
	Single bool  // a Float whose values are all exact in 32 bits, and print so
	Zoned  bool  // a Timestamp that is an instant; the engine's zone is UTC
}

// Of returns the plain type of a kind.
func Of(k Kind) Type {
	if k == Timestamp {
		return Type{Kind: k, Scale: Micros}
	}
	return Type{Kind: k}
}

// IsNumber reports whether arithmetic applies.
func (t Type) IsNumber() bool { return t.Kind == Int || t.Kind == Decimal || t.Kind == Float }

// InStrings reports whether values of the type are held in [Vector.Strings].
func (t Type) InStrings() bool { return t.Kind == Text || t.Kind == Bytes }

// InInts reports whether values of the type are held in [Vector.Ints].
func (t Type) InInts() bool { return t.Kind != Float && !t.InStrings() }

var kindNames = [...]string{
	Null: "text", Bool: "boolean", Int: "bigint", Decimal: "numeric", Float: "double precision", Text: "text",
	Bytes: "bytea", Date: "date", Time: "time", Timestamp: "timestamp", Interval: "interval",
}

// String gives PostgreSQL's name for the type.
func (t Type) String() string {
	switch {
	case t.Single:
		return "real"
	case t.Zoned:
		return "timestamptz"
	case t.Kind == Decimal && t.Scale > 0:
		return fmt.Sprintf("numeric(%d,%d)", MaxDigits, t.Scale)
	}
	return kindNames[t.Kind]
}
