// Package table reads Parquet and CSV files as tables, and caches their columns. It opens no path
// itself: a [Source] lists and opens the files. Start reading at [Cache.Open].
package table

import (
	"context"
	"os"

	"github.com/allot/allot/engine/vector"
)

// Source is a file, a folder or a glob, as someone may read it.
type Source interface {
	// Path is the absolute path or glob. Sources with the same Path share cached columns.
	Path() string
	// List returns the files as they are now, in order of Path. It is called for every query, and
	// fails unless there is at least one and all may be read.
	List(ctx context.Context) ([]File, error)
	// Open opens a file that List returned, which may have changed since. The caller closes it.
	Open(ctx context.Context, path string) (*os.File, error)
}

// File is one version of one file.
type File struct {
	Path    string
	Version Version
}

// Version differs whenever a file's contents may.
type Version struct {
	Device, Inode     uint64
	Size              int64
	Modified, Changed int64 // mtime and ctime, in nanoseconds
}

// Field is a column of a table.
type Field struct {
	Name        string
	Type        vector.Type
	Unsupported string // if set, why the column cannot be read, such as "it is a list"
	Note        string // if set, why a column of a CSV file is text and not numbers or dates
}

// Bounds is what is known of a column in each segment without reading it.
type Bounds struct {
	// No value of segment i is below row i of Min or above that of Max, in SQL's order, in which NaN is
	// the greatest float. NULL means unknown.
	Min, Max  vector.Vector
	NoNulls   []bool // known to hold no NULL
	OnlyNulls []bool // known to hold nothing else
}
