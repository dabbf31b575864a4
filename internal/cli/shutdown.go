package cli

import (
	"github.com/spf13/cobra"

	"github.com/allot/allot/client"
)

func newShutdownCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "shutdown",
		Short: "Cancel every job, and stop the server and its worker",
		Long: `Cancel every job, stop the server and its worker, and remove their cgroups. The history
stays in the state directory. To stop the server and leave jobs running, send it SIGTERM.`,
		Example: "  sudo allot shutdown",
		Args:    noArguments,
		RunE:    withClient(func(cmd *cobra.Command, c *client.Client, _ []string) error { return c.Shutdown(cmd.Context()) }),
	}
}
