package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/allot/allot/client"
	"github.com/allot/allot/engine/sql"
)

const formatTable = "table"

// maxScript bounds what is read from standard input, in case it is a data file or has no end.
const maxScript = 16 << 20

// A sqlSession runs statements and prints their results.
type sqlSession struct {
	engines
	format         string
	export         bool
	stdout, stderr io.Writer
}

func newSQLCommand() *cobra.Command {
	s := sqlSession{format: formatTable}
	cmd := &cobra.Command{
		Use:   "sql [QUERY]",
		Short: "Query Parquet and CSV files, and tables, with SQL",
		Long: `Run a query in PostgreSQL's dialect. The server's engine runs it if there is one. Otherwise
it runs here, and can read files but not tables.

With no QUERY, read statements from standard input, or at a prompt if that is a terminal.
A terminal is shown at most 10,000 rows. Output to a file or a pipe has no limit.`,
		Example: `  allot sql "SELECT state, count(*) FROM 'claims.parquet' GROUP BY 1 ORDER BY 2 DESC"
  allot sql --format csv "SELECT * FROM claims WHERE state = 'TX'" > texas.csv
  allot sql < report.sql`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) > 1 {
				return usageError(cmd, `the query must be one argument; put it in quotes, as in: allot sql "SELECT 1"`)
			}
			return nil
		},
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              withClient(s.start),
	}
	formats := []string{formatTable, client.FormatJSON, client.FormatCSV}
	poolFlag(cmd, &s.pool, "the `POOL` to ask for")
	cmd.Flags().Var(parsed(&s.format, "FORMAT", oneOf(formats...)), "format", "table, json or csv (default table)")
	cmd.Flags().BoolVar(&s.export, "export", false, "print any number of rows, even to a terminal")
	completeFlag(cmd, "format", formats...)
	return withJSON(cmd)
}

func (s *sqlSession) start(cmd *cobra.Command, c *client.Client, args []string) error {
	if wantsJSON(cmd) {
		if cmd.Flags().Changed("format") && s.format != client.FormatJSON {
			return usageError(cmd, "--json and --format %s disagree", s.format)
		}
		s.format = client.FormatJSON
	}
	s.server, s.stdout, s.stderr = c, cmd.OutOrStdout(), cmd.ErrOrStderr()
	s.export = s.export || !isTerminal(s.stdout)
	if len(args) == 1 {
		return s.runScript(cmd.Context(), args[0])
	}
	if isTerminal(cmd.InOrStdin()) {
		return s.prompt(cmd.Context())
	}
	script, err := io.ReadAll(io.LimitReader(cmd.InOrStdin(), maxScript+1))
	switch {
	case err != nil:
		return fmt.Errorf("cannot read standard input: %w", err)
	case len(script) > maxScript:
		return fmt.Errorf("standard input holds more than %d MiB of SQL; to query a file, name it in FROM 'path'", maxScript>>20)
	}
	return s.runScript(cmd.Context(), strings.TrimPrefix(string(script), "\uFEFF"))
}

// runScript stops at the first statement that fails. An interrupt needs no care here: it ends the
// process, and a server cancels the query of a client that has gone.
func (s *sqlSession) runScript(ctx context.Context, script string) error {
	statements, last := sql.Split(script)
	if last != "" {
		statements = append(statements, last)
	}
	if len(statements) == 0 {
		return exitError{exitUsage, errors.New(`there is no query to run; give one, as in: allot sql "SELECT 1"`)}
	}
	offset := 0
	for _, statement := range statements {
		offset += strings.Index(script[offset:], statement)
		if _, err := s.print(ctx, statement); err != nil {
			return explainSQL(err, script, offset)
		}
		offset += len(statement)
	}
	return nil
}

// print runs a statement. Both engines write JSON and CSV with the same code, and a table is made
// from the JSON, so the output does not depend on which of them ran it.
func (s *sqlSession) print(ctx context.Context, statement string) (client.Answer, error) {
	query, out := client.Statement{SQL: statement, Format: s.format, Export: s.export}, s.stdout
	end := func() error { return nil }
	if s.format == formatTable {
		grid := newGrid(out)
		query.Format, out, end = client.FormatJSON, grid.input(), grid.flush
	} else if isTerminal(out) {
		out = &escapingWriter{to: out}
	}
	answer, err := s.run(ctx, query, out)
	if err != nil {
		return answer, err
	}
	if answer.Redirected != "" {
		notify(s.stderr, "%s", answer.Redirected)
	} else if s.pool != "" && answer.Pool == "" {
		notify(s.stderr, "warning: no engine is running, so the query ran in this process and not in %s", s.pool)
	}
	return answer, end()
}

// explainSQL words the failure of the statement that starts at an offset of a script.
func explainSQL(err error, script string, offset int) error {
	refused, ok := errors.AsType[*client.Error](err)
	switch {
	case ok && refused.Code == client.CodeTooManyRows:
		return fmt.Errorf("the result is too large for a terminal, which is shown at most %s rows; "+
			"add a LIMIT, send the output to a file or a pipe, or pass --export", humanize.Comma(client.MaxRows))
	case !ok || refused.Position == nil:
		return err
	}
	at := refused.Position
	cause := strings.TrimPrefix(refused.Message, fmt.Sprintf("line %d, column %d: ", at.Line, at.Column))
	fault := sql.ErrorAt(script, sql.Pos(min(max(offset+at.Offset, 0), len(script))), errors.New(cause))
	return fmt.Errorf("%w\n%s", fault, fault.Excerpt(strings.ReplaceAll(script, "\t", " ")))
}
