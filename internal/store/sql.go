//go:build linux

package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/ncruces/go-sqlite3"
)

// A column ties a name in the schema to a field of a record. Each record lists its columns once,
// and that list gives the SQL, the values to bind and the places to scan into.
type column struct {
	name  string
	field any // a pointer
}

func names(columns []column) []string {
	all := make([]string, len(columns))
	for i, c := range columns {
		all[i] = c.name
	}
	return all
}

func fields(columns []column) []any {
	all := make([]any, len(columns))
	for i, c := range columns {
		all[i] = c.field
	}
	return all
}

// conn is a connection that prepares each statement once. One goroutine uses it at a time.
type conn struct {
	*sqlite3.Conn
	prepared map[string]*sqlite3.Stmt
}

// statement returns the statement kept under key, with args bound. The first time, it is prepared
// from what build returns or, if build is nil, from key itself.
func (c *conn) statement(key string, build func() string, args []any) (*sqlite3.Stmt, error) {
	stmt := c.prepared[key]
	if stmt == nil {
		sql := key
		if build != nil {
			sql = build()
		}
		var err error
		if stmt, _, err = c.PrepareFlags(sql, sqlite3.PREPARE_PERSISTENT); err != nil {
			return nil, err
		}
		c.prepared[key] = stmt
	}
	for i, arg := range args {
		if err := bind(stmt, i+1, reflect.Indirect(reflect.ValueOf(arg))); err != nil {
			return nil, err
		}
	}
	return stmt, nil
}

func (c *conn) exec(sql string, args ...any) error {
	stmt, err := c.statement(sql, nil, args)
	if err != nil {
		return err
	}
	return stmt.Exec()
}

// insert adds a row to a table.
func (c *conn) insert(table string, columns []column) error { return c.upsert(table, columns, "") }

// upsert adds a row or, if it is there already, updates the column named changing and those after it.
func (c *conn) upsert(table string, columns []column, changing string) error {
	stmt, err := c.statement(table, func() string {
		all := names(columns)
		sql := fmt.Sprintf("INSERT INTO %s (%s) VALUES (?%s)", table, strings.Join(all, ", "), strings.Repeat(", ?", len(all)-1))
		var updates []string
		for _, name := range all {
			if name == changing || updates != nil {
				updates = append(updates, name+" = excluded."+name)
			}
		}
		if updates == nil {
			return sql
		}
		return sql + " ON CONFLICT DO UPDATE SET " + strings.Join(updates, ", ")
	}, fields(columns))
	if err != nil {
		return err
	}
	return stmt.Exec()
}

// scan fills in the columns from each row that "SELECT columns FROM rest" gives, and calls more,
// until that returns false.
func (c *conn) scan(columns []column, rest string, args []any, more func() bool) error {
	stmt, err := c.statement("SELECT "+strings.Join(names(columns), ", ")+" FROM "+rest, nil, args)
	if err != nil {
		return err
	}
	into := make([]reflect.Value, len(columns))
	for i, c := range columns {
		into[i] = reflect.ValueOf(c.field).Elem()
	}
	for stmt.Step() {
		for i, field := range into {
			if err := read(stmt, i, field); err != nil {
				return errors.Join(fmt.Errorf("%w: column %s: %w", sqlite3.CORRUPT, columns[i].name, err), stmt.Reset())
			}
		}
		if !more() {
			break
		}
	}
	err = stmt.Err()
	_ = stmt.Reset() // it only repeats that error
	return err
}

func (c *conn) close() error {
	for _, stmt := range c.prepared {
		_ = stmt.Close() // it only repeats the statement's last error
	}
	return c.Close()
}

// bind stores a list of strings as each followed by a NUL, which keeps bytes that are not UTF-8,
// and any other compound value as JSON. A zero compound value is NULL.
func bind(stmt *sqlite3.Stmt, param int, v reflect.Value) error {
	switch kind := v.Kind(); {
	case v.CanInt():
		return stmt.BindInt64(param, v.Int())
	case v.CanUint():
		return stmt.BindInt64(param, int64(v.Uint()))
	case v.CanFloat():
		return stmt.BindFloat(param, v.Float())
	case kind == reflect.Bool:
		return stmt.BindBool(param, v.Bool())
	case kind == reflect.String:
		return stmt.BindText(param, v.String())
	case v.IsZero() || kind == reflect.Slice && v.Len() == 0:
		return stmt.BindNull(param)
	}
	switch value := v.Interface().(type) {
	case []byte:
		return stmt.BindBlob(param, value)
	case []string:
		return stmt.BindBlob(param, []byte(strings.Join(value, "\x00")+"\x00"))
	default:
		return stmt.BindJSON(param, value)
	}
}

// read is the inverse of bind. It reuses no memory that v held before.
func read(stmt *sqlite3.Stmt, col int, v reflect.Value) error {
	switch kind := v.Kind(); {
	case v.CanInt():
		v.SetInt(stmt.ColumnInt64(col))
	case v.CanUint():
		v.SetUint(uint64(stmt.ColumnInt64(col)))
	case v.CanFloat():
		v.SetFloat(stmt.ColumnFloat(col))
	case kind == reflect.Bool:
		v.SetBool(stmt.ColumnBool(col))
	case kind == reflect.String:
		if text := stmt.ColumnRawText(col); v.String() != string(text) { // rows that repeat a name share it
			v.SetString(string(text))
		}
	case stmt.ColumnType(col) == sqlite3.NULL:
		v.SetZero()
	default:
		v.SetZero()
		switch field := v.Addr().Interface().(type) {
		case *[]byte:
			*field = stmt.ColumnBlob(col, nil)
		case *[]string:
			*field = strings.Split(strings.TrimSuffix(string(stmt.ColumnRawBlob(col)), "\x00"), "\x00")
		default:
			return json.Unmarshal(stmt.ColumnRawText(col), field)
		}
	}
	return nil
}
