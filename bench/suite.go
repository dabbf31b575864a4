package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/allot/allot/engine/sql"
)

// home is this folder, from the root of the repository.
const home = "bench"

// A suite is some tables and the queries over them. The exported fields are its suite.json.
type suite struct {
	Rows    []string
	Targets struct { // for warm queries, as Allot's speed over a peer's; 0 is none
		MeanOverBetterPeer float64 `json:"mean_over_better_peer"`
		MeanOverDuckDB     float64 `json:"mean_over_duckdb"`
		LeastOverDuckDB    float64 `json:"least_over_duckdb"`
		LeastOverPolars    float64 `json:"least_over_polars"`
	}
	Enums    []string          // columns that a peer may hold as enums
	Decimals map[string]string // columns that DuckDB may hold as decimals, with the type

	name, generator string
	queries         []string
	polars          string // the path of its queries for Polars, if it has any
}

func readSuites(names []string) ([]*suite, error) {
	if names == nil {
		found, _ := filepath.Glob(filepath.Join(home, "*", "suite.json")) // the pattern is well formed
		if found == nil {
			return nil, errors.New("no suites found; run this from the root of the repository")
		}
		for _, path := range found {
			names = append(names, filepath.Base(filepath.Dir(path)))
		}
	}
	var suites []*suite
	for _, name := range names {
		s, err := readSuite(name)
		if err != nil {
			return nil, fmt.Errorf("cannot read the suite %s: %w", name, err)
		}
		suites = append(suites, s)
	}
	return suites, nil
}

func readSuite(name string) (*suite, error) {
	dir := filepath.Join(home, name)
	settings, err1 := os.ReadFile(filepath.Join(dir, "suite.json"))
	generator, err2 := os.ReadFile(filepath.Join(dir, "gen.sql"))
	queries, err3 := os.ReadFile(filepath.Join(dir, "queries.sql"))
	if err := errors.Join(err1, err2, err3); err != nil {
		return nil, err
	}
	s := &suite{name: name, generator: string(generator), Enums: []string{}, Decimals: map[string]string{}}
	s.queries, _ = sql.Split(string(queries))
	if path := filepath.Join(dir, "queries.py"); exists(path) {
		s.polars = path
	}
	decoder := json.NewDecoder(bytes.NewReader(settings))
	decoder.DisallowUnknownFields()
	return s, decoder.Decode(s)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// tables returns the file or folder of each table by its name, and generates them the first time.
func (s *suite) tables(ctx context.Context, o options, size string) (map[string]string, error) {
	path, err := filepath.Abs(filepath.Join(o.data, s.name+size))
	if err != nil {
		return nil, err
	}
	several := strings.Contains(s.generator, "'out_dir'")
	if !several {
		path += ".parquet"
	}
	if !exists(path) {
		if err := s.generate(ctx, o, size, path, several); err != nil {
			return nil, fmt.Errorf("cannot generate %s: %w", path, err)
		}
	}
	if !several {
		return map[string]string{s.name: path}, nil
	}
	entries, err := os.ReadDir(path)
	tables := map[string]string{}
	for _, entry := range entries {
		tables[strings.TrimSuffix(entry.Name(), ".parquet")] = filepath.Join(path, entry.Name())
	}
	return tables, err
}

func (s *suite) generate(ctx context.Context, o options, size, path string, several bool) error {
	rows, err := humanize.ParseBytes(size) // which reads k and m as powers of ten
	if err != nil {
		return fmt.Errorf("%q is not a number of rows, such as 1m or 500k", size)
	}
	log.Printf("generating %s", path)
	part := path + ".part"
	variable, dir := "out_path", filepath.Dir(part)
	if several {
		variable, dir = "out_dir", part
	}
	if err := errors.Join(os.RemoveAll(part), os.MkdirAll(dir, 0o755)); err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, filepath.Join(o.peers, "bin", "duckdb"), "-bail",
		"-cmd", fmt.Sprintf("SET VARIABLE n_rows = %d", rows),
		"-cmd", fmt.Sprintf("SET VARIABLE %s = '%s'", variable, strings.ReplaceAll(part, "'", "''")))
	cmd.Stdin, cmd.Stderr = strings.NewReader(s.generator), os.Stderr
	if err := cmd.Run(); err != nil {
		return err
	}
	return os.Rename(part, path)
}

// filesOf returns the files of a table.
func filesOf(table string) (files []string, err error) {
	err = filepath.WalkDir(table, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files = append(files, path)
		}
		return err
	})
	return files, err
}

// readThrough brings a file into the page cache.
func readThrough(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(io.Discard, file)
	return err
}
