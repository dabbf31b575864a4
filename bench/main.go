// Command bench measures the analytics engine through a real server's HTTP API, side by side with
// DuckDB and Polars, and prints the figures as Markdown. It fails if an answer differs from DuckDB's,
// but only reports a target that is missed. `make bench-engine` runs it; README.md has the method.
// Start reading at [trial].
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/spf13/pflag"
)

// threads is what every contender is given.
const threads = 2

type options struct {
	suites, rows, parts, contenders []string
	queries                         []int
	allot, peers, data              string
	memoryGiB                       int64
}

// parts are in the order in which they run.
var parts = []struct {
	name string
	run  func(*trial, context.Context) error
}{
	{"warm", (*trial).warm},
	{"first", (*trial).firstTouch},
	{"memory", (*trial).memory},
	{"users", (*trial).tenUsers},
	{"batch", (*trial).besideBatch},
}

func main() {
	log.SetFlags(log.Ltime)
	var o options
	var all []string
	for _, part := range parts {
		all = append(all, part.name)
	}
	pflag.StringSliceVar(&o.suites, "suites", nil, "folders of bench/ (default all)")
	pflag.StringSliceVar(&o.rows, "rows", nil, "sizes, such as 1m or 500k (default the suite's)")
	pflag.StringSliceVar(&o.parts, "parts", all, "what to measure")
	pflag.StringSliceVar(&o.contenders, "contenders", []string{allot, duckDB, polars},
		fmt.Sprint("who runs; also any of the set-ups ", peerSetups))
	pflag.IntSliceVar(&o.queries, "queries", nil, "numbers, from 1 (default all)")
	pflag.StringVar(&o.allot, "allot", "bin/allot", "the program to measure")
	pflag.StringVar(&o.peers, "peers", "bin/peers", "a conda environment with DuckDB and Polars")
	pflag.StringVar(&o.data, "data", "bin/data", "where the generated tables are kept")
	pflag.Int64Var(&o.memoryGiB, "memory", 12, "the engine's slot, in GiB")
	pflag.Parse()

	err := errors.Join(known("part", o.parts, all),
		known("contender", o.contenders, append([]string{allot, duckDB, polars, duckDBOnParquet}, peerSetups...)))
	if err == nil {
		err = run(o)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func known(kind string, names, all []string) error {
	for _, name := range names {
		if !slices.Contains(all, name) {
			return fmt.Errorf("there is no %s %q; choose from %v", kind, name, all)
		}
	}
	return nil
}

func run(o options) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	suites, err := readSuites(o.suites)
	if err != nil {
		return err
	}
	for _, s := range suites {
		if o.rows != nil {
			s.Rows = o.rows
		}
		for _, size := range s.Rows {
			if failure := runTrial(ctx, o, s, size); failure != nil {
				err = errors.Join(err, fmt.Errorf("%s at %s: %w", s.name, size, failure))
			}
			if ctx.Err() != nil {
				return err
			}
		}
	}
	return err
}
