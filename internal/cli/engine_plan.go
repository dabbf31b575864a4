package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/allot/allot/client"
	"github.com/allot/allot/engine/result"
	"github.com/allot/allot/internal/sizing"
	"github.com/allot/allot/internal/units"
	"github.com/allot/allot/pools"
)

type planFlags struct {
	sizing.Target
	nodeVCores int64 // in thousandths
	query      string
	engines
}

func newEnginePlanCommand() *cobra.Command {
	f := planFlags{Latency: time.Second}
	cmd := &cobra.Command{
		Use:   "plan TABLE",
		Short: "Recommend vcores, memory and nodes, from a measured sample",
		Long: `Load the first rows of a table, or of a file, folder or glob, and time queries over them.
Then scale what was measured to a number of rows and a latency.

The server's engine is measured if it runs. Otherwise a path is measured in this process.`,
		Example: `  allot engine plan claims --rows 500M --latency 200ms
  allot engine plan claims.parquet --rows 2e9 --latency 1s --node-vcores 64 --node-memory 256G
  allot engine plan claims --rows 1B --query "SELECT zip, count(*) FROM claims GROUP BY 1"`,
		Args: arguments(1, 1, "the name of a table, or a path"),
		RunE: withClient(f.plan),
	}
	flags := cmd.Flags()
	flags.Var(parsed(&f.Rows, "N", sizing.ParseRows), "rows", "how many rows to plan for, such as 500M or 2e9 (default: as many as now)")
	flags.Var(durationFlag(&f.Latency), "latency", "how long a query may take (default 1s)")
	flags.StringVar(&f.query, "query", "", "the `SQL` to time (default: a filter, a breakdown and a top ten)")
	flags.Var(vcoresFlag(&f.nodeVCores), "node-vcores", "the vcores of one node (default: those of the machine measured)")
	flags.Var(sizeFlag(&f.Node.MemoryMB), "node-memory", "the memory of one node (default: that of the machine measured)")
	poolFlag(cmd, &f.pool, "the `POOL` to ask for, for the queries")
	return withJSON(cmd)
}

func (f *planFlags) plan(cmd *cobra.Command, c *client.Client, args []string) error {
	ctx := cmd.Context()
	f.server = c
	measured, err := f.measured(ctx)
	if err != nil {
		return err
	}
	described, err := f.describe(ctx, args[0])
	if err != nil {
		return err
	}
	if f.query != "" {
		const explain = "EXPLAIN " // which checks the query as it was written, without running it
		if _, err := measured.Query(ctx, explain+f.query); err != nil {
			return explainSQL(err, f.query, -len(explain))
		}
	}
	sample, err := sizing.Measure(ctx, measured, described, f.query)
	if err != nil {
		return err
	}
	f.Rows = cmp.Or(f.Rows, described.Rows)
	f.Node.VCores = cmp.Or(float64(f.nodeVCores)/pools.VCore, measured.node.VCores)
	f.Node.MemoryMB = cmp.Or(f.Node.MemoryMB, measured.node.MemoryMB)
	return show(cmd, sizing.Recommend(sample, f.Target), printPlan)
}

// A measuredEngine is the [sizing.Engine] to which queries go.
type measuredEngine struct {
	*engines
	remote bool
	vcores float64
	node   client.Resources // the machine that it runs on
}

func (e *engines) measured(ctx context.Context) (*measuredEngine, error) {
	status, err := e.server.Engine(ctx)
	if err != nil && !hasNoEngine(err) {
		return nil, err
	}
	if status.State != client.EngineRunning {
		own, err := e.ownEngine()
		if err != nil {
			return nil, err
		}
		machine := client.Resources{VCores: float64(own.threads), MemoryMB: own.memory >> 20}
		return &measuredEngine{engines: e, vcores: machine.VCores, node: machine}, nil
	}
	m := &measuredEngine{engines: e, remote: true, vcores: status.Slot.VCores, node: status.Slot}
	nodes, err := e.server.Nodes(ctx)
	for _, node := range nodes {
		if node.Capacity.VCores >= m.node.VCores {
			m.node = node.Capacity
		}
	}
	return m, err
}

func (m *measuredEngine) VCores() float64 { return m.vcores }

func (m *measuredEngine) Query(ctx context.Context, statement string) (rows [][]string, err error) {
	_, err = m.run(ctx, client.Statement{SQL: statement}, &result.Cells{
		Headings: func([]result.Heading) {},
		Row: func(cells []result.Cell) error {
			row := make([]string, len(cells))
			for i, cell := range cells {
				row[i] = cell.Text
			}
			rows = append(rows, row)
			return nil
		},
	})
	return rows, err
}

func (m *measuredEngine) Cached(ctx context.Context) (columns []client.CachedColumn, _ error) {
	if !m.remote {
		for _, u := range m.own.Cache().Usage() {
			columns = append(columns, client.CachedColumn{Table: u.Path, Column: u.Column, Bytes: u.Bytes, Rows: u.Rows})
		}
		return columns, nil
	}
	tables, err := m.server.Tables(ctx)
	if err != nil {
		return nil, err
	}
	paths := map[string]string{}
	for _, t := range tables {
		paths[t.Name] = string(t.Path)
	}
	cache, err := m.server.EngineCache(ctx)
	for i, c := range cache.Columns {
		cache.Columns[i].Table = cmp.Or(paths[c.Table], c.Table)
	}
	return cache.Columns, err
}

func printPlan(w io.Writer, p sizing.Plan) {
	latency, memory, rows := units.FormatDuration(p.Latency.Duration()), roughSize(float64(p.MemoryMB)), humanize.Comma(p.Rows)
	say(w, "For %s rows in %s: %s and %s of memory, on %s.", rows, latency,
		counted(int(p.VCores), "vcore"), memory, counted(int(p.Nodes), "node"))

	say(w, "")
	say(w, "Measured on %s of %s, with %s vcores:", humanize.Comma(p.Sample.Rows), counted(int(p.Sample.TableRows), "row"), rounded(p.Sample.VCores, 3))
	say(w, "")
	t := newTable("COLUMN", "TYPE", ">BYTES A ROW", ">AT FULL SIZE")
	measured := 0.0
	for _, c := range p.Sample.Columns {
		t.add(c.Name, c.Type, fmt.Sprintf("%.2f", c.BytesPerRow), fmt.Sprintf("%.2f", c.BytesPerRowAt(p.Rows)))
		measured += c.BytesPerRow
	}
	t.add("(total)", "", fmt.Sprintf("%.2f", measured), fmt.Sprintf("%.2f", p.BytesPerRow))
	t.print(w)
	say(w, "")
	t = newTable(">TIME", ">ROWS A SECOND A CORE", "QUERY")
	for _, q := range p.Sample.Queries {
		t.add(briefDuration(q.Time.Duration()), humanize.Comma(int64(q.RowsPerCoreSecond)), strings.Join(strings.Fields(q.SQL), " "))
	}
	t.print(w)

	say(w, "")
	t = newTable()
	t.add("vcores", fmt.Sprintf("%s rows / %s a second a core / %s / %g efficiency, rounded up = %d",
		rows, humanize.Comma(int64(p.RowsPerCoreSecond)), latency, sizing.Efficiency, p.VCores))
	t.add("memory", fmt.Sprintf("%s rows * %.2f bytes / %g for the cache + %s for the program, rounded up = %s",
		rows, p.BytesPerRow, sizing.CacheFraction, roughSize(float64(sizing.ProgramMB(p.VCores))), memory))
	t.add("nodes", fmt.Sprintf("the greater of %d / %s vcores and %s / %s, rounded up = %d",
		p.VCores, rounded(p.Node.VCores, 3), memory, roughSize(float64(p.Node.MemoryMB)), p.Nodes))
	t.print(w)

	say(w, "")
	say(w, "Assumed:")
	for _, assumption := range p.Assumptions {
		say(w, "- %s", assumption)
	}
}
