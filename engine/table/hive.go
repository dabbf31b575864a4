package table

import (
	"net/url"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/allot/allot/engine/vector"
)

// A partition is a folder named key=value.
type partition struct{ key, value string }

// partitionsOf returns those of a file in the table at path: the ones within the table, and the
// ones directly above it, so that a part of a table has the columns of the whole.
func partitionsOf(path, file string) (partitions []partition) {
	root, _ := splitGlob(path)
	if !strings.HasPrefix(file, path+separator) && file != path {
		path = root
	}
	if file == path {
		path = filepath.Dir(file)
	}
	for strings.Contains(filepath.Base(path), "=") {
		path = filepath.Dir(path)
	}
	for name := range strings.SplitSeq(strings.TrimPrefix(filepath.Dir(file), path), separator) {
		if key, value, ok := strings.Cut(name, "="); ok && key != "" && utf8.ValidString(name) {
			partitions = append(partitions, partition{key: unescape(key), value: unescape(value)})
		}
	}
	return partitions
}

func unescape(s string) string {
	if plain, err := url.PathUnescape(s); err == nil && utf8.ValidString(plain) {
		return plain
	}
	return s
}

// parse returns a partition's value as one row of type t, or nil for NULL.
func (p partition) parse(t vector.Type) (_ *vector.Vector, ok bool) {
	if p.value == "__HIVE_DEFAULT_PARTITION__" || p.value == "NULL" {
		return nil, true
	}
	v := vector.New(t, 1)
	return v, v.Parse(0, p.value) == nil
}

// partitionType returns the type of a key with the given values. It is the one that the files give
// a column of that name, if any. Else it must print each value as it is written, so that 007 is text.
func partitionType(inFiles vector.Type, values []partition) vector.Type {
	suits := func(t vector.Type, exactly bool) bool {
		some := !exactly
		for _, p := range values {
			v, ok := p.parse(t)
			if !ok || exactly && v != nil && string(v.AppendText(nil, 0)) != p.value {
				return false
			}
			some = some || v != nil
		}
		return some
	}
	switch {
	case inFiles.Kind != vector.Null && suits(inFiles, false):
		return inFiles
	case suits(vector.Of(vector.Int), true):
		return vector.Of(vector.Int)
	case suits(vector.Of(vector.Date), true):
		return vector.Of(vector.Date)
	}
	return vector.Of(vector.Text)
}
