package cli

import (
	"github.com/spf13/cobra"

	"github.com/allot/allot/client"
	"github.com/allot/allot/internal/analytics"
	"github.com/allot/allot/internal/api"
	"github.com/allot/allot/internal/enginehost"
	"github.com/allot/allot/internal/opener"
	"github.com/allot/allot/internal/worker"
)

func serverCommands() []*cobra.Command {
	return []*cobra.Command{newServeCommand(), newDemoCommand(), newWorkerCommand(), newOpenerCommand()}
}

// engineProcesses are the subcommands of `allot engine` that only a server runs.
func engineProcesses() []*cobra.Command {
	var options enginehost.Options
	cmd := &cobra.Command{
		Use:    analytics.EngineCommand,
		Short:  "Be the engine of a server, which starts this itself",
		Hidden: true,
		Args:   noArguments,
		RunE:   func(cmd *cobra.Command, _ []string) error { return enginehost.Run(cmd.Context(), options) },
	}
	cmd.Flags().StringVar(&options.Socket, "socket", "", "the `PATH` to listen on")
	cmd.Flags().Var(vcoresFlag(&options.Slot.VCores), "vcores", "of its slot")
	cmd.Flags().Var(sizeFlag(&options.Slot.Memory), "memory", "of its slot")
	cmd.Flags().Float64Var(&options.Cache, "cache", enginehost.DefaultCache, "the `FRACTION` of that which caches columns")
	for _, name := range []string{"socket", "vcores", "memory"} {
		_ = cmd.MarkFlagRequired(name)
	}
	return []*cobra.Command{cmd}
}

func newOpenerCommand() *cobra.Command {
	return &cobra.Command{
		Use:    opener.Command,
		Short:  "Open one user's files for a server, which starts this itself",
		Hidden: true,
		Args:   noArguments,
		RunE:   func(cmd *cobra.Command, _ []string) error { return opener.Serve(cmd.Context()) },
	}
}

func newServeCommand() *cobra.Command {
	var options api.Options
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Start the server",
		Long: `Start the server, in the foreground. It needs no configuration. As root it runs every
user's jobs; otherwise only your own.

SIGTERM and Ctrl-C stop it and leave jobs running, for the next server to pick up.
SIGHUP reloads --config. To end the jobs too, use "allot shutdown".`,
		Example: `  sudo allot serve
  sudo allot serve --config /etc/allot.yaml --vcores 60 --memory 240G
  allot serve --state-dir ~/trial --listen 127.0.0.1:0`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			options.Version, options.Out, options.Log = version(), cmd.OutOrStdout(), cmd.ErrOrStderr()
			return api.Serve(cmd.Context(), options)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&options.ConfigFile, "config", "", "the configuration `FILE`: YAML, or YARN's fair-scheduler.xml")
	flags.StringVar(&options.StateDir, "state-dir", "",
		"the `DIR` for its socket, store and jobs' output (default "+client.SystemStateDir+" for root, else ~/.local/state/allot)")
	flags.StringVar(&options.Listen, "listen", "", "the `HOST:PORT` for callers with a token; port 0 picks one (default "+client.DefaultListen+")")
	flags.Var(vcoresFlag(&options.VCores), "vcores", "the vcores to hand out (default: the machine's)")
	flags.Var(sizeFlag(&options.Memory), "memory", "the memory to hand out (default: from the machine's)")
	flags.StringVar(&options.TLSCert, "tls-cert", "", "a certificate `FILE` in PEM, needed to listen beyond loopback")
	flags.StringVar(&options.TLSKey, "tls-key", "", "the `FILE` of its key")
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	_ = cmd.MarkFlagDirname("state-dir")
	return cmd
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
