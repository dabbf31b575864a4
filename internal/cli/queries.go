package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/allot/allot/client"
)

type queriesFlags struct {
	filter   client.QueryFilter
	finished int
	by       []string
	since    string
}

func newQueriesCommand() *cobra.Command {
	f := queriesFlags{finished: 20}
	cmd := &cobra.Command{
		Use:   "queries",
		Short: "List queries, or add up their CPU time",
		Long: `List the queries under way and the latest to have ended: your own, and those in the pools
that you administer. With --by, add up all that have ever ended instead.`,
		Example: `  allot engine queries
  allot engine queries --user ann --finished 500 --json
  allot engine queries --by user --since 7d`,
		Args: noArguments,
		RunE: withClient(f.run),
	}
	flags := cmd.Flags()
	flags.StringVarP(&f.filter.User, "user", "u", "", "only this `USER`'s")
	poolFlag(cmd, &f.filter.Pool, "only those in or beneath this `POOL`")
	flags.Var(countFlag(&f.finished), "finished", "how many that have ended (default 20)")
	flags.Var(parsed(&f.by, "KEY,…", listOf(oneOf("user", "pool"))), "by", "add them up by user, pool or both")
	flags.StringVar(&f.since, "since", "", "with --by, from this `TIME` on, as for \"allot usage\"")
	completeFlag(cmd, "by", "user", "pool", "user,pool")
	for _, listOnly := range []string{"user", "queue", "finished"} {
		cmd.MarkFlagsMutuallyExclusive("by", listOnly)
	}
	return withJSON(cmd)
}

func (f *queriesFlags) run(cmd *cobra.Command, c *client.Client, _ []string) error {
	if f.by != nil {
		return f.addUp(cmd, c)
	}
	if f.since != "" {
		return usageError(cmd, "--since goes with --by; to list more queries, use --finished")
	}
	f.filter.Finished = &f.finished
	queries, err := c.Queries(cmd.Context(), f.filter)
	if err != nil {
		return err
	}
	return show(cmd, queries, printQueries)
}

func printQueries(w io.Writer, queries []client.Query) {
	if len(queries) == 0 {
		say(w, "No queries.")
		return
	}
	t := newTable(">ID", "USER", "POOL", "STATE", ">ROWS", ">WAIT", ">ELAPSED", ">CPU", ">PEAK", "SQL", "REASON")
	seconds := func(s client.Seconds) string { return strconv.FormatFloat(float64(s), 'f', 3, 64) + "s" }
	for _, q := range queries {
		rows, cpu, peak := none, none, none
		if q.State.Final() {
			rows, cpu, peak = humanize.Comma(q.Rows), seconds(client.Seconds(q.CPUSeconds)), roughSize(q.PeakMemoryMB)
		}
		t.add(q.ID, q.User, q.Pool, q.State, rows, seconds(q.Wait), seconds(q.Elapsed), cpu, peak,
			shorten(strings.Join(strings.Fields(q.SQL), " "), 50), shorten(q.Reason, 120))
	}
	t.print(w)
}

func (f *queriesFlags) addUp(cmd *cobra.Command, c *client.Client) error {
	since, err := parseTime(f.since, time.Now())
	if err != nil {
		return usageError(cmd, "--since: %v", err)
	}
	rows, err := c.QueryUsage(cmd.Context(), client.UsageQuery{By: f.by, Since: since})
	if err != nil {
		return err
	}
	return show(cmd, rows, func(w io.Writer, rows []client.QueryUsage) {
		t := newTable(append(strings.Fields(strings.ToUpper(strings.Join(f.by, " "))), ">QUERIES", ">CPU-SECONDS")...)
		for _, row := range rows {
			var cells []any
			for _, key := range usageKeys(f.by, client.Usage{User: row.User, Pool: row.Pool}) {
				cells = append(cells, key)
			}
			t.add(append(cells, humanize.Comma(row.Queries), humanize.FormatFloat("#,###.###", row.CPUSeconds))...)
		}
		t.print(w)
	})
}

func newQueryCancelCommand() *cobra.Command {
	return withJSON(&cobra.Command{
		Use:               "cancel ID",
		Short:             "Cancel a query",
		Example:           "  allot engine cancel 4711     # the id is in `allot engine queries`",
		Args:              arguments(1, 1, "a query's id, from `allot engine queries`"),
		ValidArgsFunction: firstArgument(completeQueries()),
		RunE: withClient(func(cmd *cobra.Command, c *client.Client, args []string) error {
			id, err := strconv.ParseUint(args[0], 10, 63)
			if err != nil {
				return usageError(cmd, "%q is not a query's id; `allot engine queries` lists them", args[0])
			}
			query, err := c.CancelQuery(cmd.Context(), client.QueryID(id))
			if err != nil {
				return err
			}
			return show(cmd, query, func(w io.Writer, q client.Query) {
				say(w, "Query %d has ended: %s", q.ID, cmp.Or(q.Reason, "it had already succeeded"))
			})
		}),
	})
}

func completeQueries() cobra.CompletionFunc {
	return fromServer(func(ctx context.Context, c *client.Client, _ []string, _ string) (offers []string) {
		queries, _ := c.Queries(ctx, client.QueryFilter{Finished: new(0)})
		for _, q := range queries {
			offers = append(offers, cobra.CompletionWithDesc(q.ID.String(), harmless(fmt.Sprint(q.State, " in ", q.Pool))))
		}
		return offers
	})
}
