package cli

import (
	"github.com/spf13/cobra"

	"github.com/allot/allot/internal/worker"
)

func serverCommands() []*cobra.Command {
	return []*cobra.Command{newDemoCommand(), newWorkerCommand()}
}

func newWorkerCommand() *cobra.Command {
	var stateDir string
	cmd := &cobra.Command{
		Use:    "worker",
		Short:  "Run the tasks of a server, which starts this itself",
		Hidden: true,
		Args:   noArguments,
		RunE:   func(cmd *cobra.Command, _ []string) error { return worker.Run(cmd.Context(), stateDir) },
	}
	cmd.Flags().StringVar(&stateDir, "state-dir", "", "the server's state `DIR`")
	_ = cmd.MarkFlagRequired("state-dir")
	return cmd
}
