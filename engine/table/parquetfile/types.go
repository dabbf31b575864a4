package parquetfile

import (
	"fmt"
	"time"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/allot/allot/engine/vector"
)

// Column is a top-level column of a file.
type Column struct {
	Name        string
	Type        vector.Type
	Unsupported string // if set, why it cannot be read

	leaf     int // its place among a row group's chunks
	optional bool
	physical format.Type
	width    int       // the bytes of a value, a boolean taking one; 0 if they vary
	convert  converter // nil for strings of varying length, which need none
	order    order
}

// order says which statistics bound a column's values.
type order uint8

const (
	signedOrder order = iota // those of any age
	ownOrder                 // only the newer ones, as old writers compared everything as signed
	noOrder
)

func columnOf(e *format.SchemaElement, leaf int) Column {
	c := Column{
		Name: e.Name, Type: vector.Of(vector.Text), Unsupported: nesting(e), leaf: leaf,
		optional: e.RepetitionType.V == format.Optional, physical: e.Type.V,
	}
	if c.Unsupported != "" {
		return c
	}
	logical := logicalType(e)
	switch c.physical {
	case format.Boolean:
		c.width, c.Type, c.convert = 1, vector.Of(vector.Bool), integers[uint8]
	case format.Int32:
		c.width = 4
		c.typeInt32(logical)
	case format.Int64:
		c.width = 8
		c.typeInt64(logical)
	case format.Int96:
		c.width, c.Type, c.convert, c.order = 12, vector.Of(vector.Timestamp), each(int96), noOrder
	case format.Float:
		c.width, c.Type, c.convert = 4, vector.Type{Kind: vector.Float, Single: true}, singles
	case format.Double:
		c.width, c.Type, c.convert = 8, vector.Of(vector.Float), doubles
	case format.ByteArray:
		c.typeBytes(logical)
	case format.FixedLenByteArray:
		c.width = int(e.TypeLength.V)
		c.typeFixed(logical, e.ConvertedType.Valid && e.ConvertedType.V == deprecated.Interval)
	default:
		c.Unsupported = fmt.Sprintf("it has the unknown physical type %d", c.physical)
	}
	if _, ok := logical.(*format.NullType); ok && c.physical == format.Int32 {
		c.Type = vector.Of(vector.Null)
	}
	return c
}

// nesting says how a column is nested, if it is.
func nesting(e *format.SchemaElement) string {
	if isLeaf(e) && e.RepetitionType.V != format.Repeated {
		return ""
	}
	switch logicalType(e).(type) {
	case *format.MapType:
		return "it is a map"
	case *format.ListType:
		return "it is a list"
	case *format.VariantType:
		return "it is a variant"
	}
	if e.RepetitionType.V == format.Repeated {
		return "it is a list"
	}
	return "it is a struct"
}

// logicalType returns an element's annotation, in today's terms if it has only the older kind.
func logicalType(e *format.SchemaElement) format.LogicalTypeValue {
	if e.LogicalType.Value != nil || !e.ConvertedType.Valid {
		return e.LogicalType.Value
	}
	millis, micros := format.TimeUnit{Value: &format.MilliSeconds{}}, format.TimeUnit{Value: &format.MicroSeconds{}}
	switch e.ConvertedType.V {
	case deprecated.UTF8, deprecated.Enum, deprecated.Json:
		return &format.StringType{}
	case deprecated.Map, deprecated.MapKeyValue:
		return &format.MapType{}
	case deprecated.List:
		return &format.ListType{}
	case deprecated.Decimal:
		return &format.DecimalType{Scale: e.Scale.V, Precision: e.Precision.V}
	case deprecated.Date:
		return &format.DateType{}
	case deprecated.TimeMillis:
		return &format.TimeType{Unit: millis}
	case deprecated.TimeMicros:
		return &format.TimeType{Unit: micros}
	case deprecated.TimestampMillis:
		return &format.TimestampType{Unit: millis}
	case deprecated.TimestampMicros:
		return &format.TimestampType{Unit: micros}
	case deprecated.Uint8, deprecated.Uint16, deprecated.Uint32, deprecated.Uint64:
		return &format.IntType{}
	default:
		return nil
	}
}

func (c *Column) typeInt32(logical format.LogicalTypeValue) {
	c.Type, c.convert = vector.Of(vector.Int), integers[int32]
	switch t := logical.(type) {
	case *format.IntType:
		if !t.IsSigned {
			c.convert, c.order = integers[uint32], ownOrder
		}
	case *format.DecimalType:
		c.typeDecimal(t)
	case *format.DateType:
		c.Type = vector.Of(vector.Date)
	case *format.TimeType:
		c.Type, c.convert = vector.Of(vector.Time), inMicros(c.convert, time.Millisecond)
	}
}

func (c *Column) typeInt64(logical format.LogicalTypeValue) {
	c.Type, c.convert = vector.Of(vector.Int), int64s
	switch t := logical.(type) {
	case *format.IntType:
		if !t.IsSigned {
			c.Type, c.convert, c.order = vector.Of(vector.Decimal), uint64s, ownOrder
		}
	case *format.DecimalType:
		c.typeDecimal(t)
	case *format.TimeType:
		c.Type, c.convert = vector.Of(vector.Time), inMicros(int64s, c.unit(t.Unit))
	case *format.TimestampType:
		c.Type = vector.Type{Kind: vector.Timestamp, Scale: vector.Nanos, Zoned: t.IsAdjustedToUTC}
		if unit := c.unit(t.Unit); unit != time.Nanosecond {
			c.Type.Scale, c.convert = vector.Micros, inMicros(int64s, unit)
		}
	}
}

func (c *Column) unit(u format.TimeUnit) time.Duration {
	if u.Value == nil {
		c.Unsupported = "it has an unknown unit of time"
		return time.Microsecond
	}
	return u.Value.Duration()
}

func (c *Column) typeBytes(logical format.LogicalTypeValue) {
	c.Type, c.order = vector.Of(vector.Bytes), ownOrder
	switch t := logical.(type) {
	case *format.StringType, *format.EnumType, *format.JsonType:
		c.Type = vector.Of(vector.Text)
	case *format.DecimalType:
		c.typeDecimal(t)
	case *format.GeometryType, *format.GeographyType:
		c.order = noOrder
	}
}

func (c *Column) typeFixed(logical format.LogicalTypeValue, interval bool) {
	c.typeBytes(logical)
	_, isUUID := logical.(*format.UUIDType)
	_, isHalf := logical.(*format.Float16Type)
	switch {
	case c.width <= 0:
		c.Unsupported = fmt.Sprintf("its values claim to have %d bytes", c.width)
	case isUUID && c.width == 16:
		c.Type, c.convert = vector.Of(vector.Text), uuids
	case isHalf && c.width == 2:
		c.Type, c.convert = vector.Type{Kind: vector.Float, Single: true}, halves
	case interval && c.width == 12:
		c.Type, c.convert, c.order = vector.Of(vector.Interval), each(intervalMicros), noOrder
	case c.Type.Kind == vector.Decimal:
		c.convert = decimals
	default:
		c.convert = fixedStrings
	}
}

func (c *Column) typeDecimal(t *format.DecimalType) {
	if t.Precision > vector.MaxDigits || t.Scale < 0 || t.Scale > vector.MaxDigits {
		c.Unsupported = fmt.Sprintf("it is a decimal(%d,%d), and %d digits are the most", t.Precision, t.Scale, vector.MaxDigits)
		return
	}
	c.Type = vector.Type{Kind: vector.Decimal, Scale: uint8(t.Scale)}
}
