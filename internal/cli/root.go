// Package cli is the allot command.
//
// Results go to standard output and everything else to standard error. Input is checked before the
// server is asked for anything, and text that came from a user reaches a terminal only escaped.
// There is a file to each command or family of commands. Start reading at [Main].
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/allot/allot/client"
)

// Exit codes, beside a job's own.
const (
	exitFailure       = 1
	exitUsage         = 2
	exitTimedOut      = 124
	exitRunFailure    = 125 // `run` itself failed, as with env and timeout
	exitNotExecutable = 126
	exitNotFound      = 127
	exitSignal        = 128 // plus the signal's number
)

// An exitError ends the program with a code of its own, and silently if it has no cause.
type exitError struct {
	code  int
	cause error
}

func (e exitError) Error() string {
	if e.cause == nil {
		return ""
	}
	return e.cause.Error()
}

func (e exitError) Unwrap() error { return e.cause }

// Main runs the command line and returns the exit code.
func Main(args []string) int {
	return execute(context.Background(), args, os.Stdin, os.Stdout, os.Stderr)
}

func execute(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := newRootCommand()
	root.SetArgs(append([]string{}, args...)) // cobra takes nil to mean os.Args
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	err := root.ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	if text := err.Error(); text != "" {
		notify(stderr, "%s%s", text, advice(err))
	}
	if exit, ok := errors.AsType[exitError](err); ok {
		return exit.code
	}
	return exitFailure
}

// advice is the mend for those failures whose mend is a matter of the command line.
func advice(err error) string {
	if errors.Is(err, client.ErrNoServer) {
		return "\nStart one with `allot serve` (as root to serve every user), or set " + client.EnvAddress + " to where it runs."
	}
	return ""
}

func newRootCommand() *cobra.Command {
	root := newGroup("allot", "Share a machine fairly between the jobs of its users")
	root.Long = `Allot shares a machine fairly between the jobs of its users. Jobs run in slots of
CPU and memory, and pools take turns by weight.`
	root.Example = `  allot serve                              start the server
  allot run -- make test                   run a command in a slot, as if here
  allot submit -q high --vcores 4 -- ./train
  allot jobs                               see what runs and what waits
  allot demo                               watch a preemption on a throwaway server`
	root.Version = version()
	root.SetVersionTemplate("allot {{.Version}}\n")
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetFlagErrorFunc(flagError)

	addSection(root, "Jobs", newRunCommand(), newSubmitCommand(), newJobsCommand(), newShowCommand(), newWhyCommand(),
		newLogsCommand(), newWaitCommand(), newCancelCommand(), newMoveCommand())
	addSection(root, "Pools and users", newPoolsCommand(), newNodesCommand(), newUsageCommand(), newWhoamiCommand(),
		newTokenCommand(), newPoolCommand(), newConfigCommand(), newSimulateCommand())
	addSection(root, "Analytics", newSQLCommand(), newTableCommand(), newEngineCommand())
	addSection(root, "Server", append(serverCommands(), newDoctorCommand(), newShutdownCommand())...)
	root.AddCommand(newVersionCommand())
	return root
}

func addSection(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
	for _, command := range commands {
		command.GroupID = title
		root.AddCommand(command)
	}
}

// newGroup returns a command that only holds others. Unlike cobra's own, it fails on a word that
// names none of them.
func newGroup(name, short string, commands ...*cobra.Command) *cobra.Command {
	group := &cobra.Command{
		Use: name, Short: short, SuggestionsMinimumDistance: 2,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return nil
			}
			if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
				return usageError(cmd, "unknown command %q; did you mean %s?", args[0], strings.Join(near, " or "))
			}
			return usageError(cmd, "unknown command %q", args[0])
		},
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	group.AddCommand(commands...)
	return group
}

func usageError(cmd *cobra.Command, format string, args ...any) error {
	return exitError{exitUsage, fmt.Errorf("%s\nSee `%s --help`", fmt.Sprintf(format, args...), cmd.CommandPath())}
}

// connect returns a client of the user's server, which says so when it has to wait for a restart.
func connect(cmd *cobra.Command) (*client.Client, error) {
	c, err := client.FromEnvironment()
	if err != nil {
		return nil, err
	}
	c.OnLink = func(cause error) {
		switch stderr := cmd.ErrOrStderr(); {
		case !isTerminal(stderr):
		case cause != nil:
			notify(stderr, "lost the server; jobs carry on, and this command waits for it to come back")
		default:
			notify(stderr, "the server is back")
		}
	}
	return c, nil
}

// withClient makes the body of a command that needs the server.
func withClient(body func(*cobra.Command, *client.Client, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		c, err := connect(cmd)
		if err != nil {
			return err
		}
		defer c.Close()
		return body(cmd, c, args)
	}
}
