package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/allot/allot/acl"
	"github.com/allot/allot/client"
)

const readersHelp = "A reader is a user's name, group:NAME or everyone."

func newTableCommand() *cobra.Command {
	return newGroup("table", "Add, share and drop the engine's tables",
		newTableAddCommand(),
		listing(&cobra.Command{
			Use:     "list",
			Short:   "List the tables that you may read or, for an admin, all",
			Example: "  allot table list",
		}, (*client.Client).Tables, printTables),
		onTable(&cobra.Command{
			Use:     "show NAME",
			Short:   "Show a table's columns, size and readers",
			Example: "  allot table show claims",
			Args:    arguments(1, 1, "a table's name"),
			RunE: withClient(func(cmd *cobra.Command, c *client.Client, args []string) error {
				described, err := c.Table(cmd.Context(), args[0])
				if err != nil {
					return err
				}
				return show(cmd, described, printTable)
			}),
		}),
		onTable(&cobra.Command{
			Use:     "drop NAME",
			Short:   "Drop a table, and leave its files",
			Example: "  allot table drop claims",
			Args:    arguments(1, 1, "a table's name"),
			RunE: withClient(func(cmd *cobra.Command, c *client.Client, args []string) error {
				if err := c.DropTable(cmd.Context(), args[0]); err != nil {
					return err
				}
				return show(cmd, map[string]string{"dropped": args[0]}, func(w io.Writer, _ map[string]string) { say(w, "Dropped table %s.", args[0]) })
			}),
		}),
		newReadersCommand("grant", "Let others read a table of yours", (*client.Client).GrantTable),
		newReadersCommand("revoke", "Take readers off a table", (*client.Client).RevokeTable))
}

// onTable completes a command whose first argument is a table.
func onTable(cmd *cobra.Command) *cobra.Command {
	cmd.ValidArgsFunction = firstArgument(fromServer(func(ctx context.Context, c *client.Client, _ []string, _ string) (offers []string) {
		tables, _ := c.Tables(ctx)
		for _, t := range tables {
			offers = append(offers, harmless(t.Name))
		}
		return offers
	}))
	return withJSON(cmd)
}

func newTableAddCommand() *cobra.Command {
	var readers []string
	cmd := &cobra.Command{
		Use:   "add NAME PATH",
		Short: "Give a name to a Parquet or CSV file, a folder or a glob",
		Long: `Give a name to a Parquet or CSV file, a folder or a glob. The table is yours, and private
until you grant it. Its files are read with your rights, so its readers need none of their own.
Nothing is copied, and no column is read until a query asks for it.

` + readersHelp,
		Example: `  allot table add claims claims.parquet
  allot table add events '/data/events/**/*.parquet' --read ann,group:analysts`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) > 2 {
				return usageError(cmd, "there are %d paths; put a glob in quotes, so that the shell leaves it alone", len(args)-1)
			}
			return arguments(2, 2, "a name and a path")(cmd, args)
		},
		RunE: withClient(func(cmd *cobra.Command, c *client.Client, args []string) error {
			if args[1] == "" {
				return usageError(cmd, "the path is empty")
			}
			path, err := filepath.Abs(args[1])
			if err != nil {
				return fmt.Errorf("cannot tell where %s is: %w; give its whole path", args[1], err)
			}
			added, err := c.AddTable(cmd.Context(), client.NewTable{Name: args[0], Path: client.Text(path), Read: readersOf(readers)})
			if err != nil {
				return err
			}
			for _, column := range added.Columns {
				if column.Unsupported != "" {
					notify(cmd.ErrOrStderr(), "warning: column %s is unsupported, as %s; the others work", column.Name, column.Unsupported)
				}
			}
			return show(cmd, added, func(w io.Writer, t client.Table) {
				say(w, "Added table %s: %s, %s. It may be read by %s.", t.Name, sizeOfTable(t), counted(len(t.Columns), "column"), readersText(t))
			})
		}),
	}
	cmd.Flags().StringSliceVar(&readers, "read", nil, "let these `READERS` query it")
	completeFlag(cmd, "read", "everyone", "group:")
	return withJSON(cmd)
}

func newReadersCommand(verb, short string, change func(*client.Client, context.Context, string, client.Readers) (client.Table, error)) *cobra.Command {
	return onTable(&cobra.Command{
		Use:     verb + " NAME READER…",
		Short:   short,
		Long:    short + ". It holds from the next query on.\n" + readersHelp,
		Example: "  allot table " + verb + " claims ann group:analysts",
		Args:    arguments(2, many, "a table's name, and a user, group:NAME or everyone"),
		RunE: withClient(func(cmd *cobra.Command, c *client.Client, args []string) error {
			changed, err := change(c, cmd.Context(), args[0], readersOf(strings.Split(strings.Join(args[1:], ","), ",")))
			if err != nil {
				return err
			}
			return show(cmd, changed, func(w io.Writer, t client.Table) { say(w, "Table %s may be read by %s.", t.Name, readersText(t)) })
		}),
	})
}

func readersOf(words []string) (r client.Readers) {
	for _, word := range words {
		word = strings.TrimSpace(word)
		if group, ok := strings.CutPrefix(word, "group:"); ok {
			r.Groups = append(r.Groups, group)
		} else if word == "everyone" {
			r.Everyone = true
		} else {
			r.Users = append(r.Users, strings.TrimPrefix(word, "user:"))
		}
	}
	return r
}

func readersText(t client.Table) string {
	switch readers := acl.List(t.Read); {
	case readers.IsEmpty():
		return t.Owner + " alone"
	case readers.Everyone:
		return readers.String()
	default:
		return t.Owner + ", and " + readers.String()
	}
}

func sizeOfTable(t client.Table) string {
	return fmt.Sprintf("%s in %s", counted(int(t.Rows), "row"), counted(t.Files, "file"))
}

func printTables(w io.Writer, tables []client.Table) {
	if len(tables) == 0 {
		say(w, "No tables. Add one with `allot table add NAME PATH`.")
		return
	}
	t := newTable("NAME", "OWNER", "READ BY", "PATH")
	for _, one := range tables {
		t.add(one.Name, one.Owner, shorten(readersText(one), 60), cmp.Or(one.Path, none))
	}
	t.print(w)
}

func printTable(w io.Writer, shown client.Table) {
	t := newTable()
	t.add("Table", shown.Name)
	t.add("Path", shown.Path)
	t.add("Size", sizeOfTable(shown))
	t.add("Owner", shown.Owner)
	t.add("Read by", readersText(shown))
	t.add("Added", timeText(shown.Created))
	t.print(w)

	fmt.Fprintln(w)
	t = newTable("COLUMN", "TYPE")
	for _, column := range shown.Columns {
		if column.Unsupported != "" {
			column.Type += ": " + column.Unsupported
		}
		t.add(column.Name, column.Type)
	}
	t.print(w)
}
