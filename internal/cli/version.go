package cli

import (
	"io"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// version is that of the module, which the go command takes from the repository's tags.
func version() string {
	if build, ok := debug.ReadBuildInfo(); ok && build.Main.Version != "" {
		return build.Main.Version
	}
	return "(devel)"
}

func newVersionCommand() *cobra.Command {
	type build struct {
		Version  string `json:"version"`
		Go       string `json:"go"`
		Platform string `json:"platform"`
	}
	return withJSON(&cobra.Command{
		Use:     "version",
		Short:   "Print the version of this program",
		Example: "  allot version --json",
		Args:    noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			this := build{version(), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
			return show(cmd, this, func(w io.Writer, b build) { say(w, "allot %s (%s, %s)", b.Version, b.Go, b.Platform) })
		},
	})
}
