package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"time"

	"github.com/allot/allot/engine/sql"
)

const promptHelp = `End a statement with a semicolon. It may have several lines.

  SELECT * FROM 'claims.parquet' LIMIT 5;    a file, a folder or a glob
  SELECT * FROM claims LIMIT 5;              a table of the server's

  \d           list the tables
  \d NAME      list the columns of a table, or of 'path'
  \q           leave, as Ctrl-D does
  Ctrl-C       cancel the query, or drop what has been typed
  Up, Down     bring back earlier statements`

// prompt runs what is typed until the user leaves. A statement that fails does not end it.
func (s *sqlSession) prompt(ctx context.Context) error {
	// Interrupts that come between queries must not end the session.
	between := make(chan os.Signal, 1)
	signal.Notify(between, os.Interrupt)
	defer signal.Stop(between)

	past := loadHistory(s.stderr)
	keys := newKeyboard(os.Stdin, s.stderr, past)
	say(s.stderr, `End a statement with a semicolon. Type help for more, and \q to leave.`)
	for typed := ""; ; {
		prompt := "sql> "
		if typed != "" {
			prompt = "  -> "
		}
		line, err := keys.readLine(prompt)
		word := strings.TrimSuffix(strings.TrimSpace(line), ";")
		switch {
		case errors.Is(err, io.EOF), typed == "" && (word == "quit" || word == "exit"), word == `\q`:
			return nil
		case errors.Is(err, errLineDropped):
			typed = ""
		case err != nil:
			return err
		case typed == "" && (strings.HasPrefix(word, `\`) || strings.EqualFold(word, "help")):
			past.remember(line)
			s.attempt(ctx, func(ctx context.Context) error { return s.obey(ctx, word) })
		default:
			var statements []string
			statements, typed = sql.Split(typed + line + "\n")
			s.runTyped(ctx, statements, past)
		}
	}
}

func (s *sqlSession) runTyped(ctx context.Context, statements []string, past *history) {
	for _, statement := range statements {
		past.remember(oneLine(statement) + ";")
	}
	s.attempt(ctx, func(ctx context.Context) error {
		for _, statement := range statements {
			began := time.Now()
			answer, err := s.print(ctx, statement)
			if err != nil {
				return explainSQL(err, statement, 0)
			}
			where := "in this process"
			if answer.Pool != "" {
				where = "in " + answer.Pool
			}
			say(s.stderr, "(%s, %s, %s)", counted(int(answer.Rows), "row"), briefDuration(time.Since(began)), where)
		}
		return nil
	})
}

// briefDuration keeps three digits: "1.25ms", "31.2s".
func briefDuration(d time.Duration) string {
	unit := time.Duration(1)
	for d/unit >= 1000 {
		unit *= 10
	}
	return d.Round(unit).String()
}

// attempt does something that Ctrl-C cancels, and reports its failure.
func (s *sqlSession) attempt(ctx context.Context, do func(context.Context) error) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt)
	defer stop()
	switch err := do(ctx); {
	case err == nil:
	case ctx.Err() != nil:
		fmt.Fprintln(s.stderr) // past the ^C that the terminal echoed
		notify(s.stderr, "the query was cancelled")
	default:
		notify(s.stderr, "%v%s", err, advice(err))
	}
}

// obey carries out a command of the prompt's own.
func (s *sqlSession) obey(ctx context.Context, command string) error {
	verb, name, _ := strings.Cut(command, " ")
	switch name = strings.TrimSpace(name); {
	case verb == `\?` || verb == `\h` || strings.EqualFold(verb, "help"):
		fmt.Fprintln(s.stderr, promptHelp)
		return nil
	case verb != `\d` && verb != `\dt`:
		return fmt.Errorf("there is no command %s; help lists them", verb)
	case name == "":
		tables, err := s.server.Tables(ctx)
		if err == nil {
			printTables(s.stdout, tables)
		}
		return err
	}
	described, err := s.describe(ctx, name)
	if err != nil {
		return err
	}
	t := newTable("COLUMN", "TYPE", "")
	for _, column := range described.Columns {
		if column.Unsupported != "" {
			t.add(column.Name, none, "cannot be read: "+column.Unsupported)
		} else {
			t.add(column.Name, column.Type, "")
		}
	}
	t.print(s.stdout)
	say(s.stdout, "%s", sizeOfTable(described))
	return nil
}
