//go:build !linux

package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/allot/allot/client"
)

func serverCommands() []*cobra.Command {
	return []*cobra.Command{{
		Use:                "serve",
		Aliases:            []string{"demo"},
		Short:              "Start the server (on Linux only)",
		DisableFlagParsing: true,
		RunE: func(*cobra.Command, []string) error {
			return errors.New("a server runs only on Linux; set " + client.EnvAddress + " to the URL of one")
		},
	}}
}

func engineProcesses() []*cobra.Command { return nil }

func (f *findings) examineMachine(context.Context) {
	f.add("machine", statusProblem, "a server runs only on Linux", "set "+client.EnvAddress+" to the URL of one")
}
