package cli

import (
	"encoding/csv"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/allot/allot/client"
	"github.com/allot/allot/engine/result"
	"github.com/allot/allot/internal/units"
)

type usageFlags struct {
	by           []string
	since, until string
	zone         *time.Location
	format       string
}

func newUsageCommand() *cobra.Command {
	f := usageFlags{by: []string{"user"}, zone: time.Local, format: "table"}
	cmd := &cobra.Command{
		Use:   "usage",
		Short: "Report the vcore-seconds and memory-seconds that were held",
		Long: `Report what was allocated, used, and lost to preemption. Jobs that cross the edges of
the period, or still run, count in part, so periods add up to the whole.

A time is a month (2027-03), a day (2027-03-14), a moment ("2027-03-14 09:30", or RFC 3339),
now, today, yesterday, or how long ago (7d). --until is not part of the period.`,
		Example: `  allot usage --by user --since 7d
  allot usage --by user,pool --since 2027-01 --until 2027-02 --tz Europe/Paris --format csv`,
		Args: noArguments,
		RunE: withClient(f.report),
	}
	formats := []string{"table", "json", "csv"}
	flags := cmd.Flags()
	flags.Var(parsed(&f.by, "KEY,…", listOf(oneOf("user", "pool"))), "by", "what to group by: user, pool or both (default user)")
	flags.StringVar(&f.since, "since", "", "the `TIME` at which the period begins")
	flags.StringVar(&f.until, "until", "", "the `TIME` at which it ends (default now)")
	flags.Var(parsed(&f.zone, "ZONE", parseZone), "tz", "the time zone of those, such as UTC or Europe/Paris (default: local)")
	flags.Var(parsed(&f.format, "FORMAT", oneOf(formats...)), "format", "table, json or csv (default table)")
	completeFlag(cmd, "by", "user", "pool", "user,pool")
	completeFlag(cmd, "format", formats...)
	return withJSON(cmd)
}

func (f *usageFlags) report(cmd *cobra.Command, c *client.Client, _ []string) (err error) {
	if wantsJSON(cmd) {
		if cmd.Flags().Changed("format") && f.format != "json" {
			return usageError(cmd, "--json and --format %s disagree", f.format)
		}
		f.format = "json"
	}
	query, now := client.UsageQuery{By: f.by}, time.Now().In(f.zone)
	if query.Since, err = parseTime(f.since, now); err != nil {
		return usageError(cmd, "--since: %v", err)
	}
	if query.Until, err = parseTime(f.until, now); err != nil {
		return usageError(cmd, "--until: %v", err)
	}
	if !query.Until.IsZero() && query.Until.Before(query.Since) {
		return usageError(cmd, "--until (%s) comes before --since (%s)", query.Until.Format(time.RFC3339), query.Since.Format(time.RFC3339))
	}
	rows, err := c.Usage(cmd.Context(), query)
	switch {
	case err != nil:
		return err
	case f.format == "json":
		return printJSON(cmd.OutOrStdout(), orEmpty(rows))
	case f.format == "csv":
		return writeUsageCSV(cmd.OutOrStdout(), f.by, rows)
	}
	return show(cmd, rows, func(w io.Writer, rows []client.Usage) { printUsage(w, f.by, rows) })
}

func parseZone(name string) (*time.Location, error) {
	zone, err := time.LoadLocation(name)
	if err != nil || name == "" {
		return nil, fmt.Errorf("%q is not a time zone; write one such as UTC or America/New_York", name)
	}
	return zone, nil
}

// parseTime reads a moment in the zone of now. Empty text gives the zero time.
func parseTime(text string, now time.Time) (time.Time, error) {
	year, month, day := now.Date()
	switch text {
	case "":
		return time.Time{}, nil
	case "now":
		return now, nil
	case "today":
		return time.Date(year, month, day, 0, 0, 0, 0, now.Location()), nil
	case "yesterday":
		return time.Date(year, month, day-1, 0, 0, 0, 0, now.Location()), nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly, "2006-01"} {
		if t, err := time.ParseInLocation(layout, strings.Replace(text, " ", "T", 1), now.Location()); err == nil {
			return t, nil
		}
	}
	if ago, err := units.ParseDuration(strings.TrimSuffix(text, " ago")); err == nil {
		return now.Add(-ago), nil
	}
	return time.Time{}, fmt.Errorf(`%q is not a time; write 2027-03-14, "2027-03-14 09:30", today, or 7d for a week ago`, text)
}

func usageKeys(by []string, row client.Usage) (keys []string) {
	for _, key := range by {
		keys = append(keys, map[string]string{"user": row.User, "pool": row.Pool}[key])
	}
	return keys
}

func printUsage(w io.Writer, by []string, rows []client.Usage) {
	if len(rows) == 0 {
		say(w, "Nothing ran in that period.")
		return
	}
	headings := strings.Fields(strings.ToUpper(strings.Join(by, " ")))
	headings = append(headings, ">VCORE-SECONDS", ">MEMORY-MB-SECONDS", ">CPU-SECONDS USED", ">VCORE-SECONDS LOST")
	if slices.ContainsFunc(rows, func(row client.Usage) bool { return row.GPUSeconds > 0 }) {
		headings = append(headings, ">GPU-SECONDS")
	}
	t, totals := newTable(headings...), make([]float64, len(headings)-len(by))
	add := func(keys []string, figures []float64) {
		var cells []any
		for _, key := range keys {
			cells = append(cells, key)
		}
		for _, figure := range figures {
			cells = append(cells, humanize.FormatFloat("#,###.#", figure))
		}
		t.add(cells...)
	}
	for _, row := range rows {
		figures := []float64{row.VCoreSeconds, row.MemoryMBSeconds, row.CPUSeconds, row.LostVCoreSeconds, row.GPUSeconds}[:len(totals)]
		add(usageKeys(by, row), figures)
		for i, figure := range figures {
			totals[i] += figure
		}
	}
	if len(rows) > 1 {
		add(append([]string{"(total)"}, make([]string, len(by)-1)...), totals)
	}
	t.print(w)
}

func writeUsageCSV(w io.Writer, by []string, rows []client.Usage) error {
	records := [][]string{slices.Concat(by, []string{
		"vcore_seconds", "memory_mb_seconds", "gpu_seconds", "cpu_seconds", "peak_memory_mb",
		"lost_vcore_seconds", "lost_memory_mb_seconds",
	})}
	for _, row := range rows {
		var record []string
		for _, key := range usageKeys(by, row) {
			record = append(record, spreadsheetText(key))
		}
		for _, figure := range []float64{
			row.VCoreSeconds, row.MemoryMBSeconds, row.GPUSeconds, row.CPUSeconds, row.PeakMemoryMB,
			row.LostVCoreSeconds, row.LostMemoryMBSeconds,
		} {
			record = append(record, strconv.FormatFloat(figure, 'f', -1, 64))
		}
		records = append(records, record)
	}
	return csv.NewWriter(w).WriteAll(records)
}

// spreadsheetText keeps a spreadsheet from taking a name for a formula.
func spreadsheetText(text string) string {
	text = harmless(text)
	if result.IsFormula(text) {
		return "'" + text
	}
	return text
}
