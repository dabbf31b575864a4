package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"strings"
)

// A set-up's name is that of its contender, then the options that peers.py reads.
const (
	allot            = "allot"
	duckDB           = "duckdb"
	polars           = "polars"
	duckDBOnParquet  = "duckdb-parquet"
	duckDBCompressed = "duckdb-compressed"
)

// peerSetups are those for warm queries. No one of them is the fastest at every query.
var peerSetups = []string{
	duckDBCompressed, "duckdb-compressed-enum", "duckdb-plain", "duckdb-plain-enum", "duckdb-plain-enum-decimal",
	"polars-in-memory", "polars-streaming",
}

func contenderOf(setup string) string {
	name, _, _ := strings.Cut(setup, "-")
	return name
}

// A peer is a running peers.py with its tables loaded.
type peer struct {
	process    *exec.Cmd
	in         io.WriteCloser
	out        *json.Decoder
	complaints bytes.Buffer
	size       struct{ Bytes float64 } // of the tables, by its own count
}

func startPeer(ctx context.Context, t *trial, setup string) (_ *peer, err error) {
	p := &peer{process: exec.CommandContext(ctx, filepath.Join(t.peers, "bin", "python"), "-B", filepath.Join(home, "peers.py"))}
	p.process.Stderr = &p.complaints
	if p.in, err = p.process.StdinPipe(); err != nil {
		return nil, err
	}
	out, err := p.process.StdoutPipe()
	if err != nil {
		return nil, err
	}
	p.out = exactDecoder(out)
	if err := p.process.Start(); err != nil {
		return nil, fmt.Errorf("%w; `make bin/peers` installs the peers", err)
	}
	return p, p.call(map[string]any{
		"setup": setup, "threads": threads, "tables": t.files, "queries": t.suite.queries,
		"polars": t.suite.polars, "enums": t.suite.Enums, "decimals": t.suite.Decimals,
	}, &p.size)
}

// call ends the peer if it fails.
func (p *peer) call(request, reply any) error {
	if json.NewEncoder(p.in).Encode(request) == nil && p.out.Decode(reply) == nil {
		return nil
	}
	p.stop()
	cause := p.process.ProcessState.String()
	for line := range strings.Lines(p.complaints.String()) {
		if strings.Contains(line, "Error: ") { // the end of Python's traceback
			cause = strings.TrimSpace(line)
		}
	}
	return peerFailure(cause)
}

// A peerFailure is most often a lack of memory. It is reported, and the benchmark goes on.
type peerFailure string

func (f peerFailure) Error() string { return string(f) }

func (p *peer) ask(_ context.Context, query int) (a answer, err error) {
	err = p.call(query, &a)
	return a, err
}

func (p *peer) stop() {
	_ = p.in.Close()
	_ = p.process.Wait()
}
