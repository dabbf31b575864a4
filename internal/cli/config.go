package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/allot/allot/client"
	"github.com/allot/allot/internal/config"
	"github.com/allot/allot/internal/yamlfile"
	"github.com/allot/allot/pools"
)

func newConfigCommand() *cobra.Command {
	return newGroup("config", "Show, check and change the configuration",
		newConfigShowCommand(), newConfigCheckCommand(), newConfigApplyCommand(), newConfigRollbackCommand(),
		newConfigImportCommand(),
		listing(&cobra.Command{
			Use:     "history",
			Short:   "List the versions of the configuration",
			Example: "  allot config history\n  diff <(allot config show 3) <(allot config show 4)",
		}, (*client.Client).ConfigHistory, printHistory))
}

func printHistory(w io.Writer, versions []client.ConfigVersion) {
	t := newTable(">VERSION", "WHEN", "WHO", "HOW", "WHAT")
	for _, v := range versions {
		t.add(v.Version, timeText(v.Time), cmp.Or(v.User, none), strings.TrimSpace(v.Source+" "+v.File), shorten(v.Summary, 100))
	}
	t.print(w)
}

func parseVersion(text string) (int64, error) {
	version, err := strconv.ParseInt(text, 10, 64)
	if err != nil || version < 1 {
		return 0, exitError{exitUsage, fmt.Errorf("%q is not a version; `allot config history` lists them", text)}
	}
	return version, nil
}

func newConfigShowCommand() *cobra.Command {
	return withJSON(&cobra.Command{
		Use:               "show [VERSION]",
		Short:             "Print the live configuration, as a file that apply takes back",
		Example:           "  allot config show > allot.yaml\n  $EDITOR allot.yaml\n  allot config apply allot.yaml",
		Args:              arguments(0, 1, ""),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              withClient(showConfig),
	})
}

func showConfig(cmd *cobra.Command, c *client.Client, args []string) (err error) {
	var version int64
	if len(args) > 0 {
		if version, err = parseVersion(args[0]); err != nil {
			return err
		}
	}
	shown, err := c.Config(cmd.Context(), version)
	if err != nil {
		return err
	}
	if drift := driftText(shown.ConfigFile); drift != "" {
		notify(cmd.ErrOrStderr(), "warning: %s", drift)
	}
	if wantsJSON(cmd) {
		settings, err := config.Parse("the server's configuration", []byte(shown.Text))
		if err != nil {
			return err
		}
		return printJSON(cmd.OutOrStdout(), struct {
			client.Config
			Settings json.Marshaler `json:"config"`
		}{shown, settings})
	}
	if shown.Schedule != "" && shown.Schedule != config.BaseSet {
		notify(cmd.ErrOrStderr(), "the scheduled set %q is in force", shown.Schedule)
	}
	if version == 0 {
		shown.Text = shown.Stamp() + "\n" + shown.Text
	}
	_, err = io.WriteString(cmd.OutOrStdout(), shown.Text)
	return err
}

// driftText says how the server's file differs from what is in force, if it does.
func driftText(file *client.ConfigFile) string {
	switch {
	case file == nil:
	case file.Error != "":
		return "the last good configuration stays in force, because the file is refused: " + file.Error
	case file.Differs:
		return file.Path + " differs from the live configuration; `allot config apply` it, or save `allot config show` over it"
	}
	return ""
}

// readConfigFile returns a file's name for the history, and its bytes. "-" is standard input.
func readConfigFile(cmd *cobra.Command, path string) (name string, data []byte, err error) {
	if path == "-" {
		name = "standard input"
		data, err = io.ReadAll(io.LimitReader(cmd.InOrStdin(), config.MaxFileSize<<20+1))
		return name, data, cmp.Or(err, yamlfile.CheckSize(name, data, config.MaxFileSize))
	}
	if data, err = config.ReadFile(path); err != nil {
		return "", nil, err
	}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return "a pipe", data, nil //nolint:nilerr // it was read, and only its name is in doubt
	}
	name, err = filepath.Abs(path)
	return name, data, err
}

func newConfigApplyCommand() *cobra.Command {
	var change changeFlags
	var force bool
	cmd := &cobra.Command{
		Use:   "apply FILE",
		Short: "Replace the live configuration",
		Long: `Replace the live configuration with a file, or with standard input if FILE is "-".
A file from "allot config show" is refused if somebody else has made a change since.`,
		Example: "  allot config apply --dry-run allot.yaml\n  allot config apply allot.yaml",
		Args:    arguments(1, 1, "a file"),
		RunE: withClient(func(cmd *cobra.Command, c *client.Client, args []string) error {
			name, data, err := readConfigFile(cmd, args[0])
			if err != nil {
				return err
			}
			if change.Base == 0 && !force {
				versions, err := c.ConfigHistory(cmd.Context())
				if err != nil {
					return err
				}
				change.Base = client.BaseOf(versions, name, string(data))
			}
			err = change.make(cmd, func(o client.ChangeOptions) (client.ConfigChange, error) {
				return c.ApplyConfig(cmd.Context(), client.Apply{Text: client.Text(data), File: name, ChangeOptions: o})
			})
			if client.CodeOf(err) == client.CodeStaleVersion {
				return fmt.Errorf("%w\nSee `allot config history`; to overwrite those changes, use --force", err)
			}
			return err
		}),
	}
	change.register(cmd)
	cmd.Flags().BoolVar(&force, "force", false, "apply it even if it was edited from an older version")
	cmd.MarkFlagsMutuallyExclusive("force", "base-version")
	return cmd
}

func newConfigRollbackCommand() *cobra.Command {
	var change changeFlags
	return change.register(&cobra.Command{
		Use:               "rollback VERSION",
		Short:             "Return to an earlier configuration, as a new version",
		Example:           "  allot config rollback 3",
		Args:              arguments(1, 1, "a version, from `allot config history`"),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: withClient(func(cmd *cobra.Command, c *client.Client, args []string) error {
			version, err := parseVersion(args[0])
			if err != nil {
				return err
			}
			return change.make(cmd, func(o client.ChangeOptions) (client.ConfigChange, error) {
				return c.RollbackConfig(cmd.Context(), client.Rollback{To: version, ChangeOptions: o})
			})
		}),
	})
}

func newConfigCheckCommand() *cobra.Command {
	var cluster pools.Resources
	cmd := &cobra.Command{
		Use:   "check FILE",
		Short: "Check a configuration file; needs no server",
		Long: `Check a configuration file, and warn of what is allowed but probably not meant. Mins and
maxes are judged against --vcores and --memory, or else the server's capacity if one runs.`,
		Example: "  allot config check allot.yaml\n  allot config check --vcores 64 --memory 256G allot.yaml",
		Args:    arguments(1, 1, "a file"),
		RunE:    func(cmd *cobra.Command, args []string) error { return checkConfig(cmd, args[0], cluster) },
	}
	cmd.Flags().Var(vcoresFlag(&cluster.VCores), "vcores", "the vcores of the cluster that it is for")
	cmd.Flags().Var(sizeFlag(&cluster.Memory), "memory", "the memory of that cluster")
	return withJSON(cmd)
}

func checkConfig(cmd *cobra.Command, path string, cluster pools.Resources) error {
	type verdict struct {
		Valid    bool             `json:"valid"`
		Error    string           `json:"error,omitempty"`
		Warnings []config.Warning `json:"warnings"`
	}
	var checked *config.Config
	name, data, err := readConfigFile(cmd, path)
	if err == nil {
		if path != "-" {
			name = path
		}
		checked, err = config.Parse(name, data)
	}
	if err != nil {
		return cmp.Or(show(cmd, verdict{Error: err.Error(), Warnings: []config.Warning{}}, func(io.Writer, verdict) {}), err)
	}
	if cluster.IsZero() {
		cluster = liveCapacity(cmd.Context())
	}
	return show(cmd, verdict{Valid: true, Warnings: orEmpty(checked.Warnings(cluster))}, func(w io.Writer, v verdict) {
		warn(cmd.ErrOrStderr(), words(v.Warnings))
		say(w, "%s is valid, with %s", name, counted(len(v.Warnings), "warning"))
	})
}

// liveCapacity is that of the user's server, or nothing if none answers promptly.
func liveCapacity(ctx context.Context) pools.Resources {
	c, err := client.FromEnvironment()
	if err != nil {
		return pools.Resources{}
	}
	defer c.Close()
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	status, _ := c.Status(ctx)
	return resourcesOf(status.Capacity)
}

func newConfigImportCommand() *cobra.Command {
	var site string
	cmd := &cobra.Command{
		Use:   "import FILE",
		Short: "Print YARN's fair-scheduler.xml as a configuration; needs no server",
		Long: `Print the configuration that equals YARN's allocation file. Who may submit where stays as
it was. Whatever is dropped, or was a trap in YARN, is reported with its line.`,
		Example: "  allot config import fair-scheduler.xml --yarn-site yarn-site.xml > allot.yaml",
		Args:    arguments(1, 1, "YARN's fair-scheduler.xml"),
		RunE: func(cmd *cobra.Command, args []string) error {
			imported, err := config.Import(args[0], site)
			if err != nil {
				return err
			}
			warn(cmd.ErrOrStderr(), words(imported.Warnings(pools.Resources{})))
			if wantsJSON(cmd) {
				return printJSON(cmd.OutOrStdout(), imported)
			}
			_, err = cmd.OutOrStdout().Write(imported.Marshal())
			return err
		},
	}
	cmd.Flags().StringVar(&site, "yarn-site", "", "the cluster's yarn-site.xml `FILE`, for preemption and placement settings")
	return withJSON(cmd)
}
