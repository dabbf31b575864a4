// Package sizing says how large an engine must be to answer queries over a table of some size in
// some time. It measures a sample through SQL alone, so the engine may be anywhere, and scales what
// it finds. Start reading at [Measure], then [Recommend].
package sizing

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/allot/allot/client"
)

// What a recommendation takes for granted.
const (
	Efficiency    = 0.7 // of a core's measured speed, how much is left when many work at once
	CacheFraction = 0.8 // of an engine's memory, as it starts by default

	mebibyte   = 1 << 20
	memoryStep = 256 // MiB
	maxRows    = 1e15
)

// ProgramMB is the memory that an engine needs beside its cache and its queries: for its code, its garbage
// and the kernel, and for the buffers in which each thread decodes a segment of a file.
func ProgramMB(threads int64) int64 { return 24 + 16*threads }

// Target is what the engine should manage.
type Target struct {
	Rows    int64
	Latency time.Duration
	Node    client.Resources // the size of one machine
}

// Plan is a recommendation, with all that it rests on.
type Plan struct {
	VCores   int64 `json:"vcores"`
	MemoryMB int64 `json:"memory_mb"`
	Nodes    int64 `json:"nodes"`

	Rows    int64            `json:"rows"`
	Latency client.Seconds   `json:"latency_s"`
	Node    client.Resources `json:"node"`

	BytesPerRow       float64  `json:"bytes_per_row"`        // of all columns, at that size
	RowsPerCoreSecond float64  `json:"rows_per_core_second"` // of the slowest query
	Sample            Sample   `json:"sample"`
	Assumptions       []string `json:"assumptions"`
}

// Recommend scales a sample to a target.
func Recommend(s Sample, t Target) Plan {
	p := Plan{Rows: t.Rows, Latency: client.SecondsOf(t.Latency), Node: t.Node, Sample: s, RowsPerCoreSecond: math.Inf(1)}
	for _, c := range s.Columns {
		p.BytesPerRow += c.BytesPerRowAt(t.Rows)
	}
	for _, q := range s.Queries {
		p.RowsPerCoreSecond = min(p.RowsPerCoreSecond, q.RowsPerCoreSecond)
	}
	rows := float64(t.Rows)
	p.VCores = atLeastOne(rows / p.RowsPerCoreSecond / t.Latency.Seconds() / Efficiency)
	p.MemoryMB = memoryStep * atLeastOne((rows*p.BytesPerRow/CacheFraction/mebibyte+float64(ProgramMB(p.VCores)))/memoryStep)
	p.Nodes = atLeastOne(max(float64(p.VCores)/t.Node.VCores, float64(p.MemoryMB)/float64(t.Node.MemoryMB)))

	p.Assumptions = []string{
		"The first rows are like the rest, and new strings turn up at the pace seen in them.",
		"Time grows in step with the rows. That errs high for very many groups, and low for sorts of all rows.",
		"Every column is cached, one query runs at a time, and no file is skipped by its statistics.",
		fmt.Sprintf("Cores are as fast as those measured, and keep %.0f%% of that speed when they work together.", 100*Efficiency),
	}
	if s.Rows < trustedRows {
		p.Assumptions = append(p.Assumptions, "The sample is so small that fixed costs swamp it; the figures are upper bounds.")
	}
	if p.Nodes > 1 {
		p.Assumptions = append(p.Assumptions, "An engine runs on one node: use a larger one, or divide the table between several engines.")
	}
	return p
}

func atLeastOne(n float64) int64 { return int64(min(max(math.Ceil(n), 1), 1<<50)) }

// ParseRows reads a count as people type it: 500M, 2e9, 1.5 billion, 1_000_000 or 1,000,000.
func ParseRows(text string) (int64, error) {
	form := regexp.MustCompile(`^([0-9][0-9_]*|[1-9][0-9]{0,2}(?:,[0-9]{3})+)((?:\.[0-9]+)?(?:e\+?[0-9]+)?) *([a-z]*)$`)
	powers := map[string]int{
		"": 0, "k": 3, "thousand": 3, "m": 6, "million": 6, "b": 9, "bn": 9, "g": 9, "billion": 9, "t": 12, "trillion": 12,
	}
	if parts := form.FindStringSubmatch(strings.ToLower(strings.TrimSpace(text))); parts != nil {
		n, err := strconv.ParseFloat(strings.NewReplacer("_", "", ",", "").Replace(parts[1])+parts[2], 64)
		power, known := powers[parts[3]]
		n *= math.Pow10(power)
		grouped := strings.HasSuffix(parts[0], ".000") // 500.000 is not 500 to all who write it
		switch whole := math.Round(n); {
		case known && (err != nil || n > maxRows):
			return 0, fmt.Errorf("%.100q is too many rows; the most is %g", text, maxRows)
		case known && whole >= 1 && math.Abs(n-whole) < 1e-3+n*1e-15 && !grouped:
			return int64(whole), nil
		}
	}
	return 0, fmt.Errorf("%.100q is not a number of rows; write it like 500M, 2e9 or 1_000_000", text)
}
