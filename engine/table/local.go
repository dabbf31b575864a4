package table

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// Local returns the file, folder or glob at path, as this process may read it.
func Local(path string) Source {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	return local(path)
}

type local string

var errNotRegular = errors.New("not a regular file")

func (l local) Path() string { return string(l) }

func (l local) Open(_ context.Context, path string) (*os.File, error) { return openRegular(path) }

// openRegular does not wait, as opening a FIFO otherwise would.
func openRegular(path string) (*os.File, error) {
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil, err
	}
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		f.Close()
		return nil, &fs.PathError{Op: "open", Path: path, Err: errNotRegular}
	}
	return f, nil
}

func (l local) List(ctx context.Context) ([]File, error) {
	path := string(l)
	info, err := os.Stat(path)
	var files []File
	switch root, pattern := splitGlob(path); {
	case err == nil && info.Mode().IsRegular():
		files = []File{{Path: path, Version: versionOf(info)}}
	case err == nil && info.IsDir():
		if files, err = search(ctx, path, nil); err == nil {
			files, err = ofOneFormat(path, files)
		}
	case err == nil:
		err = &fs.PathError{Op: "read", Path: path, Err: errNotRegular}
	case len(pattern) > 0:
		files, err = search(ctx, root, pattern)
	}
	if err != nil {
		return nil, err
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("%s has no Parquet or CSV files: %w", path, fs.ErrNotExist)
	}
	for _, f := range files {
		if err := checkReadable(f.Path); err != nil {
			return nil, &fs.PathError{Op: "open", Path: f.Path, Err: err}
		}
	}
	slices.SortFunc(files, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
	return files, nil
}

// ofOneFormat leaves a folder's notes out of its table, and refuses to guess between two formats.
func ofOneFormat(folder string, files []File) ([]File, error) {
	data := slices.DeleteFunc(slices.Clone(files), func(f File) bool { return extension(f.Path) == ".txt" })
	if len(data) == 0 {
		return files, nil
	}
	for _, f := range data {
		if namedCSV(f.Path) != namedCSV(data[0].Path) {
			return nil, fmt.Errorf("%s holds both Parquet and CSV files (%s and %s); choose with a glob, such as %s",
				folder, data[0].Path, f.Path, filepath.Join(folder, anyDepth, "*.parquet"))
		}
	}
	return data, nil
}

func extension(path string) string { return strings.ToLower(filepath.Ext(path)) }

func namedCSV(path string) bool {
	return slices.Contains([]string{".csv", ".tsv", ".txt"}, extension(path))
}

func namedParquet(path string) bool {
	return slices.Contains([]string{".parquet", ".parq", ".pq"}, extension(path))
}
