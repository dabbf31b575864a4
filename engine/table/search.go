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
)

const (
	anyDepth  = "**"
	separator = string(filepath.Separator)
	// maxVisits ends the search of a whole machine, or of a maze of links.
	maxVisits = 1_000_000
)

// splitGlob returns the folders of path before its first wildcard, and the names from there on.
func splitGlob(path string) (root string, pattern []string) {
	wildcard := strings.IndexAny(path, "*?[")
	if wildcard < 0 {
		return path, nil
	}
	root, _ = filepath.Split(path[:wildcard])
	return filepath.Clean(root), strings.Split(path[len(root):], separator)
}

// A searcher finds the data files that match a pattern, or lie beneath a folder that does.
// It enters only the folders that can lead to a match, each once.
type searcher struct {
	pattern []string
	above   []fs.FileInfo // the folders that it is in, which a link must not lead back to
	visits  int
	found   []File
}

func search(ctx context.Context, root string, pattern []string) ([]File, error) {
	for _, name := range pattern {
		if _, err := filepath.Match(name, ""); err != nil {
			return nil, fmt.Errorf("%q in a glob: %w", name, err)
		}
	}
	info, err := os.Stat(root)
	if err != nil {
		return nil, err
	}
	s := searcher{pattern: pattern}
	err = s.enter(ctx, root, info, s.reach(nil, 0))
	return s.found, err
}

// reach adds a place in the pattern to places, and those that follow it if ** matches no folder.
func (s *searcher) reach(places []int, place int) []int {
	if slices.Contains(places, place) {
		return places
	}
	places = append(places, place)
	if place < len(s.pattern) && s.pattern[place] == anyDepth {
		return s.reach(places, place+1)
	}
	return places
}

// step returns the places in the pattern that a name leads to. Names that start with a dot or an
// underscore hold what writers keep for themselves, and match only a pattern that starts likewise.
func (s *searcher) step(places []int, name string) (next []int) {
	hidden := name[0] == '.' || name[0] == '_' && !strings.Contains(name, "=")
	for _, place := range places {
		if place == len(s.pattern) || s.pattern[place] == anyDepth {
			if !hidden {
				next = s.reach(next, place)
			}
		} else if matches, _ := filepath.Match(s.pattern[place], name); matches && (!hidden || s.pattern[place][0] == name[0]) {
			next = s.reach(next, place+1)
		}
	}
	return next
}

func (s *searcher) enter(ctx context.Context, folder string, info fs.FileInfo, places []int) error {
	if slices.ContainsFunc(s.above, func(above fs.FileInfo) bool { return os.SameFile(above, info) }) {
		return nil
	}
	s.above = append(s.above, info)
	defer func() { s.above = s.above[:len(s.above)-1] }()

	entries, err := os.ReadDir(folder)
	if s.visits += len(entries); s.visits > maxVisits {
		return fmt.Errorf("there are over %d files to look through, at %s; name a smaller folder", maxVisits, folder)
	}
	for i := 0; i < len(entries) && err == nil; i++ {
		if next := s.step(places, entries[i].Name()); len(next) > 0 {
			err = s.visit(ctx, filepath.Join(folder, entries[i].Name()), next)
		}
	}
	return err
}

func (s *searcher) visit(ctx context.Context, path string, places []int) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	info, err := os.Stat(path)
	switch {
	case err != nil:
	case info.IsDir():
		err = s.enter(ctx, path, info, places)
	case info.Mode().IsRegular() && slices.Contains(places, len(s.pattern)):
		var isData bool
		if isData, err = holdsData(path); isData {
			s.found = append(s.found, File{Path: path, Version: versionOf(info)})
		}
	}
	if errors.Is(err, fs.ErrNotExist) { // removed a moment ago, or a link to nothing
		return nil
	}
	return err
}

// holdsData goes by a file's name, or else by its first bytes: Hive gives its files no extension.
func holdsData(path string) (bool, error) {
	if namedParquet(path) || namedCSV(path) {
		return true, nil
	}
	f, err := openRegular(path)
	if err != nil {
		return false, err
	}
	defer f.Close()
	return startsAsParquet(f), nil
}
