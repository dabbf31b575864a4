package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/allot/allot/client"
	"github.com/allot/allot/pools"
)

// slotFlags are what `run` and `submit` share.
type slotFlags struct {
	pool, name     string
	vcores, memory int64
	gpus, priority int
	limit          time.Duration
	preemption     pools.Mode
}

func (f *slotFlags) register(cmd *cobra.Command) {
	modes := []pools.Mode{pools.Auto, pools.Suspend, pools.Requeue, pools.Fail}
	flags := cmd.Flags()
	flags.SetInterspersed(false) // what follows the command's name is the command's
	flags.SortFlags = false
	poolFlag(cmd, &f.pool, "the `POOL` to ask for; placement rules have the last word")
	flags.Var(vcoresFlag(&f.vcores), "vcores", "CPUs, to 0.001, as a hard limit (default 1, which may also borrow idle CPU)")
	flags.Var(sizeFlag(&f.memory), "memory", "hard limit on memory, such as 512M or 4G (default 1G for each vcore)")
	flags.Var(countFlag(&f.gpus), "gpus", "GPUs")
	flags.Var(durationFlag(&f.limit), "time", "time limit, such as 90s, 1h30m or 2d; time spent suspended is not counted")
	flags.StringVar(&f.name, "name", "", "`TEXT` to know the job by (default: the program's name)")
	flags.IntVar(&f.priority, "priority", 0, "among your own jobs, a higher `N` starts first")
	flags.Var(parsed(&f.preemption, "MODE", oneOf(modes...)), "preemption",
		"how to give way: auto, suspend, requeue or fail (default: as the pool says)")
	completeFlag(cmd, "preemption", words(modes)...)
	cmd.Args = arguments(1, many, "a command, as in `allot "+cmd.Name()+" -- make test`")
	cmd.DisableFlagsInUseLine = true
}

// submission describes a command as this process would run it.
func (f *slotFlags) submission(c *client.Client, argv []string) (client.Submission, error) {
	dir, err := os.Getwd()
	if !mayExecute(".") {
		dir = client.NoDirectory
	} else if err != nil {
		return client.Submission{}, fmt.Errorf("a job starts in the current directory, which cannot be found (%w); change to another", err)
	}
	if c.Local() { // another machine has other programs
		if err := findProgram(argv[0]); err != nil {
			return client.Submission{}, err
		}
	}
	// The server stores a job's environment, and must hold no token in the clear.
	env := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, client.EnvToken+"=") })
	return client.Submission{
		Name: f.name, Pool: f.pool,
		Argv: client.Texts(argv), Env: client.Texts(env), Dir: client.Text(dir), Umask: umask(),
		Slot:      client.Resources{VCores: float64(f.vcores) / pools.VCore, MemoryMB: f.memory, GPUs: float64(f.gpus)},
		TimeLimit: client.SecondsOf(f.limit), Priority: f.priority, Preemption: string(f.preemption),
	}, nil
}

// findProgram fails as a shell would, so that no job waits its turn only to find nothing to run.
func findProgram(name string) error {
	candidates, where := []string{name}, "no such file"
	if !strings.Contains(name, "/") {
		path, set := os.LookupEnv("PATH")
		if !set {
			return nil // the worker has a default
		}
		candidates, where = nil, "not found on PATH"
		for dir := range strings.SplitSeq(path, string(filepath.ListSeparator)) {
			// As in a shell, a directory on PATH that cannot be searched, or one of this name, is passed over.
			if info, err := os.Stat(filepath.Join(dir, name)); err == nil && !info.IsDir() {
				candidates = append(candidates, filepath.Join(dir, name))
			}
		}
	}
	var refusal error
	for _, candidate := range candidates {
		err := executable(candidate)
		if err == nil {
			return nil
		}
		if refusal == nil && !errors.Is(err, fs.ErrNotExist) {
			refusal = exitError{exitNotExecutable, fmt.Errorf("cannot run %q: %w", candidate, err)}
		}
	}
	if refusal != nil {
		return refusal
	}
	return exitError{exitNotFound, fmt.Errorf("cannot run %q: %s%s", name, where, programHint(name))}
}

func executable(path string) error {
	info, err := os.Stat(path)
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return failed.Err
	}
	if err != nil || !info.Mode().IsRegular() {
		return errors.New("it is a directory or a device, not a program")
	}
	if !mayExecute(path) {
		return errors.New("it is not executable; use `chmod +x`, or put its interpreter in front")
	}
	return nil
}

func programHint(name string) string {
	switch {
	case strings.ContainsAny(name, " |;&<>$*"):
		return "; for a line of shell, put `sh -c` in front"
	case strings.Contains(name, "="):
		return "; set variables before `allot`, or put `env` in front"
	case name != "" && executable(name) == nil:
		return fmt.Sprintf("; did you mean ./%s?", name)
	}
	return ""
}

// tellReceipt passes on what the user must know of a submission, on a terminal or not.
func tellReceipt(stderr io.Writer, r client.Receipt) {
	if p := r.Placement; p.Redirected {
		notify(stderr, "placed in %s instead of %s, because %s", p.Pool, p.Requested, p.Reason)
	}
	warn(stderr, r.Warnings)
}
